//! A model's answer as a text for people to read.
//!
//! The deltas of a stream are joined. That makes it short, and lets a secret be found that came in several.

use serde_json::Value;

use crate::net::sse::Parser;

/// Where the events of the four APIs have a piece of a text.
const DELTAS: [&str; 8] = [
    "/delta",
    "/delta/text",
    "/delta/thinking",
    "/delta/partial_json",
    "/choices/0/delta/content",
    "/choices/0/delta/reasoning_content",
    "/choices/0/delta/tool_calls/0/function/arguments",
    "/candidates/0/content/parts/0/text",
];
/// What an event can have, beside a delta, that is worth keeping.
const NEWS: [&str; 5] = [
    "/usage",
    "/choices/0/finish_reason",
    "/choices/0/delta/tool_calls/0/id",
    "/candidates/0/finishReason",
    "/candidates/0/content/parts/1",
];

pub struct AnswerText {
    /// `None` if the answer is no stream.
    parser: Option<Parser>,
    text: Vec<u8>,
    /// The event that deltas are being added to, with their place in it.
    open: Option<(Value, &'static str)>,
    /// The bytes that it may still take.
    room: usize,
}

impl AnswerText {
    pub fn whole(max_bytes: usize) -> Self {
        Self { parser: None, text: Vec::new(), open: None, room: max_bytes }
    }

    pub fn of_stream(max_bytes: usize) -> Self {
        Self { parser: Some(Parser::new(max_bytes)), ..Self::whole(max_bytes) }
    }

    pub fn add(&mut self, chunk: &[u8]) {
        match &mut self.parser {
            Some(parser) if self.room > 0 => {
                let events = parser.feed(chunk).into_iter().flatten();
                events.flat_map(|event| event.json()).for_each(|event| self.add_event(event));
            }
            _ => self.push(chunk),
        }
    }

    /// The text, and whether its end is missing.
    pub fn finish(mut self) -> (String, bool) {
        let last = self.parser.as_mut().and_then(Parser::finish).filter(|_| self.room > 0);
        last.iter().flat_map(|event| event.json()).for_each(|event| self.add_event(event));
        self.close();
        (String::from_utf8_lossy(&self.text).into_owned(), self.room == 0)
    }

    fn add_event(&mut self, mut event: Value) {
        let has_text = |place: &&str| event.pointer(place).and_then(Value::as_str).is_some_and(|text| !text.is_empty());
        let place = DELTAS.into_iter().find(has_text);
        let has_news = NEWS.iter().any(|place| event.pointer(place).is_some_and(|news| !news.is_null()));
        if let Some((open, open_place)) = &mut self.open
            && place == Some(*open_place)
            && open["type"] == event["type"]
            && event.pointer("/choices/0/delta/tool_calls/0/id").is_none_or(Value::is_null)
            && let (Some(Value::String(text)), Some(Value::String(delta))) =
                (open.pointer_mut(open_place), event.pointer_mut(open_place))
        {
            self.room = self.room.saturating_sub(delta.len());
            text.push_str(&std::mem::take(delta));
            if has_news {
                self.close();
                self.push(format!("{event}\n").as_bytes());
            }
            return;
        }
        // A ping can come between two deltas.
        if event["type"] == "ping" {
            return;
        }
        self.close();
        match place {
            Some(place) => {
                self.room = self.room.saturating_sub(event.to_string().len());
                self.open = Some((event, place));
            }
            None => self.push(format!("{event}\n").as_bytes()),
        }
    }

    fn close(&mut self) {
        self.text.extend(self.open.take().into_iter().flat_map(|(event, _)| format!("{event}\n").into_bytes()));
    }

    fn push(&mut self, bytes: &[u8]) {
        let kept = &bytes[..bytes.len().min(self.room)];
        self.room -= kept.len();
        self.text.extend(kept);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn transcribe(events: &[Value], max_bytes: usize) -> (String, bool) {
        let mut answer = AnswerText::of_stream(max_bytes);
        let stream: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
        stream.as_bytes().chunks(7).for_each(|chunk| answer.add(chunk));
        answer.finish()
    }

    #[test]
    fn a_text_is_whole_however_each_api_cuts_it() {
        let deltas: [fn(&str) -> Value; 5] = [
            |text| json!({"type": "content_block_delta", "delta": {"text": text}}),
            |text| json!({"type": "response.output_text.delta", "delta": text, "sequence_number": text.len()}),
            |text| json!({"choices": [{"delta": {"content": text}, "finish_reason": null}]}),
            |text| json!({"choices": [{"delta": {"tool_calls": [{"function": {"arguments": text}}]}}]}),
            |text| json!({"candidates": [{"content": {"parts": [{"text": text}]}}]}),
        ];
        for delta in deltas {
            let events = [delta("the-"), json!({"type": "ping"}), delta("sec"), delta("ret"), json!({"type": "end"})];
            let (text, is_cut) = transcribe(&events, 1000);
            assert!(text.contains("\"the-secret\"") && text.lines().count() == 2 && !is_cut, "{text}");
        }
    }

    #[test]
    fn the_reason_for_stopping_is_kept_and_a_long_answer_is_cut() {
        let chunk = |text, reason: Value| json!({"choices": [{"delta": {"content": text}, "finish_reason": reason}]});
        let (text, _) = transcribe(&[chunk("a", Value::Null), chunk("b", json!("length"))], 1000);
        assert!(text.contains("\"ab\"") && text.contains("length"), "{text}");
        let (text, is_cut) = transcribe(&vec![chunk("0123456789", Value::Null); 1000], 200);
        assert!(is_cut && text.len() < 300, "{text}");
    }
}
