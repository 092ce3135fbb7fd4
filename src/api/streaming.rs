//! Server-sent events.

use std::fmt::Write;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use tokio::time::timeout;

use super::Server;
use crate::uhp::{Event, Refusal};

const LAST_EVENT_ID: &str = "last-event-id";

/// One newline only: after an `id:` line, the OpenAI Python SDK takes a comment followed by a
/// blank line for an event, and fails to parse it.
const KEEP_ALIVE: &str = ": keep-alive\n";

/// The stream of a response from event number `from`.
pub fn stream(server: &Server, id: String, from: u64) -> Response {
    let quiet = Duration::from_secs(server.config.api.keep_alive_seconds);
    let mut feed = server.hub.clone().feed(id, from).boxed();
    let body = async_stream::stream! {
        loop {
            match timeout(quiet, feed.next()).await {
                // An error breaks the connection, which tells the client to resume.
                Ok(Some(events)) => yield events.map(|events| encode(&events)),
                Ok(None) => return,
                Err(_) => yield Ok(KEEP_ALIVE.to_owned()),
            }
        }
    };
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(body)).into_response()
}

fn encode(events: &[Event]) -> String {
    events.iter().fold(String::new(), |mut text, Event { sequence_number, kind, json }| {
        // These three are legal in JSON, but clients that split on Unicode line ends would break at them.
        let json = json.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
        let _ = write!(text, "id: {sequence_number}\nevent: {kind}\ndata: {json}\n\n");
        text
    })
}

/// The number of the last event that a reconnecting client saw.
pub fn last_event_id(headers: &HeaderMap) -> Result<Option<i64>, Refusal> {
    let Some(value) = headers.get(LAST_EVENT_ID).filter(|value| !value.is_empty()) else { return Ok(None) };
    let number = value.to_str().ok().and_then(|text| text.parse().ok());
    number.map(Some).ok_or_else(|| Refusal::invalid_field("Last-Event-ID", "must be an event's sequence_number"))
}
