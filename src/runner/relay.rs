//! The loopback server that the CLI takes for its model provider.
//!
//! It adds the session token and the turn's instructions, waits while the broker is away, and
//! holds back the tool call that would exceed `max_step`, so that the CLI never runs it.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use tokio::time::timeout;

use super::Session;
use super::turn::Turn;
use crate::link::{Budget, Outcome, TURN_HEADER};
use crate::provider::{self, Api, Call};

/// How long an answer past the step budget may run on, so that the broker sees its usage.
const METERING_PATIENCE: Duration = Duration::from_secs(2);

pub fn router(session: Arc<Session>) -> Router {
    Router::new().fallback(relay).layer(DefaultBodyLimit::max(provider::MAX_BODY_BYTES)).with_state(session)
}

async fn relay(
    State(session): State<Arc<Session>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let Some(call) = Call::recognise(&method, &uri) else {
        return provider::error_response(StatusCode::NOT_FOUND, "Only model calls are relayed.");
    };
    let no_turn = || provider::error_response(StatusCode::BAD_REQUEST, "No task is running in this session.");
    let running = session.running.lock().clone();
    let Some(uplink) = running.filter(|uplink| uplink.turn.stop_requested().is_none()) else { return no_turn() };
    let turn = uplink.turn.clone();
    let instructions = turn.order.prompt.instructions.as_deref();
    let body =
        instructions.and_then(|text| provider::with_instructions(call.api, &body, text)).map_or(body, Bytes::from);

    let request = || {
        (uplink.request(Method::POST, &uri.to_string()))
            .headers(provider::forwarded_request_headers(&headers))
            .header(TURN_HEADER, &turn.id)
            .body(body.clone())
    };
    let Ok(answer) = uplink.send(request, || turn.stop_requested().is_none()).await else { return no_turn() };

    let (status, headers) = (answer.status(), provider::forwarded_response_headers(answer.headers()));
    if !status.is_success() {
        return (status, headers, Body::from_stream(answer.bytes_stream())).into_response();
    }
    turn.note_heard();
    (status, headers, Body::from_stream(within_step_budget(turn, call.api, answer))).into_response()
}

fn within_step_budget(turn: Arc<Turn>, api: Api, answer: reqwest::Response) -> impl Stream<Item = io::Result<Bytes>> {
    async_stream::try_stream! {
        let mut chunks = pin!(provider::metered(api, answer));
        let mut is_step = false;
        while let Some(chunk) = chunks.next().await {
            turn.touch();
            if chunk.is_err() && is_step {
                turn.return_step();
            }
            let (bytes, reading) = chunk?;
            if reading.calls_tool && !is_step {
                is_step = turn.take_step();
                if !is_step {
                    let _ = timeout(METERING_PATIENCE, chunks.as_mut().count()).await;
                    turn.stop(Outcome::Incomplete(Budget::MaxSteps));
                    // Closing now would make the CLI ask again before the interrupt reaches it.
                    turn.journal.ended().await;
                    return;
                }
            }
            yield bytes;
        }
    }
}
