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
use tokio::time::{Instant, timeout};

use super::Session;
use super::turn::Turn;
use crate::link::{BROKER_PATIENCE, Budget, Frame, Outcome, TURN_HEADER};
use crate::net::Backoff;
use crate::provider::{self, Api, Call};
use crate::text::root_cause;

/// How long an answer past the step budget may run on, so that the broker sees its usage.
const METERING_PATIENCE: Duration = Duration::from_secs(2);

struct Relay {
    session: Arc<Session>,
    broker: reqwest::Client,
}

pub fn router(session: Arc<Session>, broker: reqwest::Client) -> Router {
    Router::new()
        .fallback(relay)
        .layer(DefaultBodyLimit::max(provider::MAX_BODY_BYTES))
        .with_state(Arc::new(Relay { session, broker }))
}

async fn relay(State(relay): State<Arc<Relay>>, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let Some(call) = Call::recognise(&method, &uri) else {
        return provider::error_response(StatusCode::NOT_FOUND, "Only model calls are relayed.");
    };
    let no_turn = || provider::error_response(StatusCode::BAD_REQUEST, "No task is running in this session.");
    let (Some(credentials), Some(turn)) = (relay.session.credentials.get(), relay.session.running.lock().clone())
    else {
        return no_turn();
    };
    let instructions = turn.order.prompt.instructions.as_deref();
    let body =
        instructions.and_then(|text| provider::with_instructions(call.api, &body, text)).map_or(body, Bytes::from);

    let request = || {
        (relay.broker.post(format!("{}{uri}", credentials.broker_url)))
            .headers(provider::forwarded_request_headers(&headers))
            .bearer_auth(&credentials.token)
            .header(TURN_HEADER, &turn.id)
            .body(body.clone())
    };
    let Some(answer) = send_patiently(&turn, request).await else { return no_turn() };

    let (status, headers) = (answer.status(), provider::forwarded_response_headers(answer.headers()));
    if !status.is_success() {
        return (status, headers, Body::from_stream(answer.bytes_stream())).into_response();
    }
    (status, headers, Body::from_stream(within_step_budget(turn, call.api, answer))).into_response()
}

/// Waits for the broker until the turn is stopped. Only the operator can tell its own absence from
/// a blocked network, so it is told and decides.
async fn send_patiently(turn: &Turn, request: impl Fn() -> reqwest::RequestBuilder) -> Option<reqwest::Response> {
    let mut backoff = Backoff::up_to(Duration::from_millis(500));
    let mut failing_since = None;
    while turn.stop_requested().is_none() {
        // Waiting for the operator is no fault of the harness, so it does not count as a stall.
        turn.touch();
        let error = match request().send().await {
            Ok(answer) => return Some(answer),
            Err(error) => error,
        };
        if failing_since.get_or_insert_with(Instant::now).elapsed() > BROKER_PATIENCE {
            failing_since = None;
            let _ = turn.journal.append(&Frame::BrokerUnreachable { why: root_cause(&error) });
        }
        backoff.pause().await;
    }
    None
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
