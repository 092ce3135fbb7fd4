//! Server-sent events.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::time::timeout;

use super::Server;
use crate::store::Turn;
use crate::uhp::{ApiError, Event};

const LAST_EVENT_ID: &str = "last-event-id";

/// The comment that keeps a quiet stream open. It has one newline only: after an `id:` line, the OpenAI Python SDK
/// takes a comment followed by a blank line for an event, and fails to parse it.
const KEEP_ALIVE: &str = ": keep-alive\n";

/// The stream of a response from event number `from`.
pub fn stream(server: &Server, id: String, from: u64) -> Response {
    let encode = |events: Vec<Event>| {
        events
            .iter()
            .map(|event| format!("id: {}\n{}", event.sequence_number, encode(&event.kind, &event.json)))
            .collect()
    };
    respond(server, server.hub.clone().feed(id, from).map(encode).boxed())
}

/// The streams of all of a harness's stored tasks, mixed, with each event saying whose it is.
/// It has no end of its own, so it ends with the first event after the credential in `headers` is revoked.
pub fn harness_feed(server: &Arc<Server>, headers: HeaderMap, tenant: String, harness: String) -> Response {
    let asker = Arc::new((server.clone(), headers, tenant.clone()));
    let is_allowed = move || {
        let asker = asker.clone();
        async move {
            let (server, headers, namespace) = &*asker;
            super::auth::authenticate(server, headers, false)
                .await
                .is_ok_and(|(principal, _)| principal.tenant.namespace == *namespace)
        }
    };
    let is_chosen =
        move |turn: &Turn| turn.tenant == tenant && turn.plan.harness == harness && turn.stored && !turn.deleted;
    let feed = server.hub.clone().feed_all(is_chosen).take_while(move |_| is_allowed()).map(|(turn, events)| {
        let owner = format!(r#"{{"response_id":"{}","session_id":"{}","#, turn.id, turn.session_id);
        events.iter().map(|event| encode(&event.kind, &event.json.replacen('{', &owner, 1))).collect()
    });
    // Some proxies hold the headers back until the body begins.
    respond(server, futures::stream::iter([KEEP_ALIVE.to_owned()]).chain(feed).boxed())
}

fn respond(server: &Server, mut feed: BoxStream<'static, String>) -> Response {
    let quiet = Duration::from_secs(server.config.api.keep_alive_seconds);
    let body = async_stream::stream! {
        loop {
            match timeout(quiet, feed.next()).await {
                Ok(Some(text)) => yield Ok::<_, std::convert::Infallible>(text),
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

fn encode(kind: &str, json: &str) -> String {
    // These three are legal in JSON, but clients that split on Unicode line ends would break at them.
    let json = json.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
    format!("event: {kind}\ndata: {json}\n\n")
}

/// The number of the last event that a reconnecting client saw.
pub fn last_event_id(headers: &HeaderMap) -> Result<Option<i64>, ApiError> {
    let Some(value) = headers.get(LAST_EVENT_ID).filter(|value| !value.is_empty()) else { return Ok(None) };
    let number = value.to_str().ok().and_then(|text| text.parse().ok());
    number.map(Some).ok_or_else(|| ApiError::invalid_field("Last-Event-ID", "must be an event's sequence_number"))
}
