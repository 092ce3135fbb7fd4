//! Server-sent events.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::time::timeout;

use super::Server;
use crate::cluster::Tenant;
use crate::memory_budget::{MEMORY, Purpose, Reservation, Share};
use crate::store::{self, EventPage, Turn};
use crate::uhp::{ApiError, Event, MAX_PIECE_BYTES, has_pieces};

const LAST_EVENT_ID: &str = "last-event-id";

/// The comment that keeps a quiet stream open. It has one newline only: after an `id:` line, the OpenAI Python SDK
/// takes a comment followed by a blank line for an event, and fails to parse it.
const KEEP_ALIVE: &str = ": keep-alive\n";

/// Whole events of one response, as they are sent but for the pieces that they may refer to.
#[derive(Default)]
struct Encoded {
    response_id: String,
    text: String,
    memory: Reservation,
}

impl Encoded {
    fn new(response_id: &str, page: EventPage, encode: impl FnMut(&Event) -> String) -> Self {
        Self {
            response_id: response_id.to_owned(),
            text: page.events.iter().map(encode).collect(),
            memory: page.memory,
        }
    }
}

/// The stream of a response from event number `from`.
pub fn stream(server: &Server, tenant: &Tenant, id: String, from: u64) -> Response {
    encoded_stream(server, tenant, id, from, numbered)
}

/// The same, with what `encode` makes of each event.
pub fn encoded_stream(
    server: &Server,
    tenant: &Tenant,
    id: String,
    from: u64,
    mut encode: impl FnMut(&Event) -> String + Send + 'static,
) -> Response {
    let share = MEMORY.share(&tenant.namespace, Purpose::Answer);
    let feed = server.hub.clone().feed(id.clone(), from, share.clone());
    let feed = feed.map(move |page| Encoded::new(&id, page, &mut encode));
    respond(server, share, feed.filter(|encoded| std::future::ready(!encoded.text.is_empty())).boxed())
}

/// An event in a stream that can be resumed.
pub fn numbered(Event { sequence_number, kind, json }: &Event) -> String {
    format!("id: {sequence_number}\nevent: {kind}\ndata: {json}\n\n")
}

/// The streams of all of a harness's stored tasks, mixed, with each event saying whose it is.
/// It has no end of its own, so it ends with the first event after the credential in `headers` is revoked.
pub fn harness_feed(server: &Arc<Server>, headers: HeaderMap, tenant: String, harness: String) -> Response {
    let share = MEMORY.share(&tenant, Purpose::Answer);
    let asker = Arc::new((server.clone(), headers, tenant.clone()));
    let is_allowed = move || {
        let asker = asker.clone();
        async move {
            let (server, headers, namespace) = &*asker;
            super::auth::authenticate(server, headers, false)
                .await
                .is_ok_and(|(principal, _)| principal.tenant.namespace == *namespace && principal.scope.is_none())
        }
    };
    let is_chosen =
        move |turn: &Turn| turn.tenant == tenant && turn.plan.harness == harness && turn.stored && !turn.deleted;
    let feed = server.hub.clone().feed_all(is_chosen, share.clone()).take_while(move |_| is_allowed());
    let feed = feed.map(|(turn, page)| {
        let owner = format!(r#"{{"response_id":"{}","session_id":"{}","#, turn.id, turn.session_id);
        let encode =
            |Event { kind, json, .. }: &Event| format!("event: {kind}\ndata: {}\n\n", json.replacen('{', &owner, 1));
        Encoded::new(&turn.id, page, encode)
    });
    // Some proxies hold the headers back until the body begins.
    let opening = Encoded { text: KEEP_ALIVE.to_owned(), ..Encoded::default() };
    respond(server, share, futures::stream::iter([opening]).chain(feed).boxed())
}

fn respond(server: &Server, share: Share, mut feed: BoxStream<'static, Encoded>) -> Response {
    let quiet = Duration::from_secs(server.config.api.keep_alive_seconds);
    let ledger = server.ledger.clone();
    let body = async_stream::try_stream! {
        loop {
            let Ok(next) = timeout(quiet, feed.next()).await else {
                yield Bytes::from_static(KEEP_ALIVE.as_bytes());
                continue;
            };
            let Some(Encoded { response_id, text, memory }) = next else { break };
            let memory = Arc::new(memory);
            if text.len() <= MAX_PIECE_BYTES && !has_pieces(&text) {
                yield memory.attach(escape_line_ends(text));
                continue;
            }
            let mut parts = ledger.expand(&response_id, text, &share).boxed();
            while let Some(part) = parts.try_next().await? {
                yield memory.attach(escape_line_ends(part));
            }
        }
    };
    let body = body.inspect_err(|error: &store::Error| tracing::warn!(%error, "a stream broke off"));
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(body)).into_response()
}

/// These three are legal in JSON, but clients that split on Unicode line ends would break at them.
fn escape_line_ends(text: String) -> String {
    if text.is_ascii() {
        return text;
    }
    text.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// The number of the last event that a reconnecting client saw.
pub fn last_event_id(headers: &HeaderMap) -> Result<Option<i64>, ApiError> {
    let Some(value) = headers.get(LAST_EVENT_ID).filter(|value| !value.is_empty()) else { return Ok(None) };
    let number = value.to_str().ok().and_then(|text| text.parse().ok());
    number.map(Some).ok_or_else(|| ApiError::invalid_field("Last-Event-ID", "must be an event's sequence_number"))
}

/// The number of the first event that a client lacks.
pub fn first_unseen(headers: &HeaderMap, starting_after: Option<i64>) -> Result<u64, ApiError> {
    // An EventSource repeats its first URL when it reconnects, so the header is the newer of the two.
    let seen = last_event_id(headers)?.or(starting_after);
    Ok(seen.and_then(|number| u64::try_from(number).ok()).map_or(0, |number| number + 1))
}
