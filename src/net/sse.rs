//! Reads server-sent events.

use std::io;

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use reqwest::header;
use tokio_util::io::StreamReader;

pub fn is_event_stream(answer: &reqwest::Response) -> bool {
    answer.headers().get(header::CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
}

/// The name and the data of each event, until the answer ends or breaks off.
pub fn events(answer: reqwest::Response, max_line_bytes: usize) -> impl Stream<Item = (String, Bytes)> {
    async_stream::stream! {
        let (mut kind, mut data) = (String::new(), Vec::new());
        for await line in super::lines(StreamReader::new(answer.bytes_stream().map_err(io::Error::other)), max_line_bytes) {
            if let Some(name) = line.strip_prefix(b"event:") {
                kind = String::from_utf8_lossy(name.trim_ascii()).into_owned();
            } else if let Some(more) = line.strip_prefix(b"data:") {
                data.extend_from_slice(more.trim_ascii());
            } else if line.trim_ascii().is_empty() && !data.is_empty() {
                yield (std::mem::take(&mut kind), std::mem::take(&mut data).into());
            }
        }
    }
}
