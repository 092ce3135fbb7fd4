//! Reads server-sent events.
//!
//! The parser of the `sse-stream` crate cannot do this job. It has no bound on an event, fails at a
//! field that it does not know, and does not keep the bytes that the relay passes on.

use bytes::Bytes;
use futures::Stream;
use reqwest::header;
use serde_json::Value;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn is_event_stream(answer: &reqwest::Response) -> bool {
    answer.headers().get(header::CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
}

/// The name and the data of each event that has data, until the answer ends or breaks off.
/// Events that are larger than `max_event_bytes` are dropped.
pub fn events(mut answer: reqwest::Response, max_event_bytes: usize) -> impl Stream<Item = (String, Bytes)> {
    async_stream::stream! {
        let mut parser = Parser::new(max_event_bytes);
        while let Ok(Some(chunk)) = answer.chunk().await {
            for event in parser.feed(&chunk).into_iter().flatten() {
                if !event.data.is_empty() {
                    yield (event.name, event.data);
                }
            }
        }
    }
}

/// The lines of a stream up to a blank one. They may be comments only.
#[derive(Debug, PartialEq)]
pub struct Event {
    /// The value of its `event` field, or nothing.
    pub name: String,
    /// Its `data` lines, joined with newlines.
    pub data: Bytes,
    /// The bytes that it came in, with its blank line.
    pub raw: Bytes,
}

impl Event {
    fn parse(raw: Bytes) -> Self {
        let mut name = String::new();
        let mut data = Vec::new();
        let text = raw.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&raw);
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\r', b'\n', text).chain([text.len()]) {
            match field(&text[start..end]) {
                (b"event", value) => name = String::from_utf8_lossy(value.trim_ascii()).into_owned(),
                (b"data", value) => data.push(raw.slice_ref(value)),
                _ => {}
            }
            start = end + 1;
        }
        let data = match data.as_slice() {
            [only] => only.clone(),
            lines => lines.join(&b'\n').into(),
        };
        Self { name, data, raw }
    }

    /// The JSON in its data. Some servers leave out the blank line between events, so data that is
    /// not one document is read line by line, as lenient clients read it.
    pub fn json(&self) -> Vec<Value> {
        match serde_json::from_slice(&self.data) {
            Ok(document) => vec![document],
            Err(_) => self.data_lines().filter_map(|line| serde_json::from_slice(line).ok()).collect(),
        }
    }

    pub fn data_lines(&self) -> impl Iterator<Item = &[u8]> {
        self.data.split(|byte| *byte == b'\n')
    }
}

/// The name and the value of the field on a line. A comment has no name.
fn field(line: &[u8]) -> (&[u8], &[u8]) {
    let Some(colon) = memchr::memchr(b':', line) else { return (line, &[]) };
    let value = &line[colon + 1..];
    (&line[..colon], value.strip_prefix(b" ").unwrap_or(value))
}

/// Stands in the place of an event that outgrew the parser's bound.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("an event is too large")]
pub struct TooLarge;

/// Cuts a stream into events, however it arrives and whichever of CRLF, LF and CR ends its lines.
pub struct Parser {
    max_event_bytes: usize,
    /// The start of the current event, or `None` while one that is too large is passed over.
    pending: Option<Vec<u8>>,
    line_is_blank: bool,
    /// Whether the last byte was a CR, to which an LF would belong.
    is_after_cr: bool,
    /// Whether the last line ended in CRLF.
    uses_crlf: bool,
    /// Whether the current event is whole but for the LF of its blank line's CRLF.
    awaits_lf: bool,
}

impl Parser {
    pub fn new(max_event_bytes: usize) -> Self {
        Self {
            max_event_bytes,
            pending: Some(Vec::new()),
            line_is_blank: true,
            is_after_cr: false,
            uses_crlf: false,
            awaits_lf: false,
        }
    }

    /// The events that `chunk` completes. One that is too large is reported as soon as it is.
    pub fn feed(&mut self, mut chunk: &[u8]) -> Vec<Result<Event, TooLarge>> {
        let mut found = Vec::new();
        while let Some(&first) = chunk.first() {
            if std::mem::take(&mut self.is_after_cr) {
                self.uses_crlf = first == b'\n';
                if self.uses_crlf {
                    found.extend(self.keep(b"\n").err().map(Err));
                    chunk = &chunk[1..];
                }
                if std::mem::take(&mut self.awaits_lf) {
                    found.extend(self.end_event().map(Ok));
                }
                continue;
            }
            let Some(end) = memchr::memchr2(b'\r', b'\n', chunk) else {
                self.line_is_blank = false;
                found.extend(self.keep(chunk).err().map(Err));
                break;
            };
            found.extend(self.keep(&chunk[..=end]).err().map(Err));
            self.is_after_cr = chunk[end] == b'\r';
            self.uses_crlf &= self.is_after_cr;
            if self.line_is_blank && end == 0 {
                // Whoever passes an event on must not leave half of its line ending behind.
                self.awaits_lf = self.uses_crlf;
                if !self.awaits_lf {
                    found.extend(self.end_event().map(Ok));
                }
            }
            self.line_is_blank = true;
            chunk = &chunk[end + 1..];
        }
        found
    }

    /// What is left when the stream has ended: an event that lacks its blank line, if there is one.
    pub fn finish(&mut self) -> Option<Event> {
        self.end_event().filter(|event| !event.raw.is_empty())
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<(), TooLarge> {
        let Some(pending) = &mut self.pending else { return Ok(()) };
        if pending.len() + bytes.len() > self.max_event_bytes {
            self.pending = None;
            return Err(TooLarge);
        }
        pending.extend_from_slice(bytes);
        Ok(())
    }

    fn end_event(&mut self) -> Option<Event> {
        self.pending.replace(Vec::new()).map(|raw| Event::parse(raw.into()))
    }
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    /// Each event of `stream` as `name=data`.
    async fn read(stream: &str, max_event_bytes: usize) -> Vec<String> {
        let answer = axum::http::Response::new(stream.to_owned()).into();
        let show = |(name, data): (String, Bytes)| format!("{name}={}", String::from_utf8_lossy(&data));
        events(answer, max_event_bytes).map(show).collect().await
    }

    #[tokio::test]
    async fn an_event_of_many_short_lines_is_bounded() {
        let stream = "data: 0123456789\n".repeat(10) + "\ndata: next\n\n";
        assert_eq!(read(&stream, 50).await, ["=next"]);
    }

    #[tokio::test]
    async fn data_lines_are_joined_with_a_newline() {
        assert_eq!(read("data: 1\ndata:2\n\n", 50).await, ["=1\n2"]);
    }

    #[tokio::test]
    async fn the_name_of_an_event_without_data_ends_with_it() {
        assert_eq!(read("event: ping\n\ndata: 1\n\n", 50).await, ["=1"]);
    }

    #[tokio::test]
    async fn other_fields_a_byte_order_mark_and_an_unfinished_event_are_passed_over() {
        assert_eq!(read("\u{feff}data: 1\n: note\nid: 7\nodd\n\ndata: cut\n", 50).await, ["=1"]);
    }

    #[test]
    fn an_endless_event_is_reported_once_and_before_it_ends() {
        let mut parser = Parser::new(10);
        assert_eq!(parser.feed(b"data: 0123456789"), [Err(TooLarge)]);
        assert_eq!(parser.feed(b"0123456789\ndata: 0123456789"), []);
        assert_eq!(parser.finish(), None);
    }

    #[test]
    fn json_may_span_lines_or_lack_the_blank_line_between_documents() {
        let json = |raw: &'static str| Event::parse(raw.into()).json();
        assert_eq!(json("data: [1,\ndata: 2]\n\n"), [json!([1, 2])]);
        assert_eq!(json("data: [1]\ndata: odd\ndata: [2]\n\n"), [json!([1]), json!([2])]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_cutting_and_any_line_ending_give_the_same_events(
            sent in prop::collection::vec(("[a-z]{0,3}", prop::collection::vec("[a: é]{0,12}", 0..4)), 0..6),
            ending in prop::sample::select(vec!["\n", "\r\n", "\r"]),
            sizes in prop::collection::vec(1usize..30, 1..8),
        ) {
            const MAX_EVENT_BYTES: usize = 60;
            let mut stream = String::new();
            let mut expected = Vec::new();
            for (name, lines) in sent {
                let data: String = lines.iter().map(|line| format!("data: {line}\n")).collect();
                let raw = format!(":\nevent: {name}\n{data}\n").replace('\n', ending);
                stream += &raw;
                let event = Event { name, data: lines.join("\n").into(), raw: raw.into() };
                expected.push(if event.raw.len() > MAX_EVENT_BYTES { Err(TooLarge) } else { Ok(event) });
            }

            let mut parser = Parser::new(MAX_EVENT_BYTES);
            let mut found = Vec::new();
            let mut rest = stream.as_bytes();
            for size in sizes.into_iter().cycle().take(stream.len()) {
                let (chunk, after) = rest.split_at(size.min(rest.len()));
                found.extend(parser.feed(chunk));
                rest = after;
            }
            prop_assert_eq!(found, expected);
            prop_assert_eq!(parser.finish(), None);
        }
    }
}
