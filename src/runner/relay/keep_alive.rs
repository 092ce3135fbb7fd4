//! Keeps a silent stream open. Claude Code gives up after five minutes, and asks again at the same cost.

use std::io;
use std::pin::pin;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use tokio::time::timeout;

use crate::provider::{Api, ErrorAnswer, MAX_BODY_BYTES};

pub const PERIOD: Duration = Duration::from_secs(15);
/// Long enough for nearly every error to reach the CLI with its status.
pub const HEADER_TIMEOUT: Duration = Duration::from_secs(45);

/// Some gateways send no headers before the model's first token. If `response` takes longer than
/// `time_limit`, this begins the stream in its place, so that there is one to ping.
pub async fn with_early_headers(
    response: impl Future<Output = Response> + Send + 'static,
    api: Api,
    time_limit: Duration,
) -> Response {
    let mut response = Box::pin(response);
    if let Ok(response) = timeout(time_limit, &mut response).await {
        return response;
    }
    let events = async_stream::try_stream! {
        let (head, body) = response.await.into_parts();
        if head.status.is_success() {
            for await chunk in body.into_data_stream() {
                yield chunk.map_err(io::Error::other)?;
            }
        } else {
            let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(io::Error::other)?;
            let body = String::from_utf8_lossy(&body).into_owned();
            yield Bytes::from(ErrorAnswer { status: head.status, headers: head.headers, body }.to_event(api));
        }
    };
    ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(with_pings(events, api, PERIOD))).into_response()
}

/// `events` with a ping after each `period` of silence. Every item of `events` must end an event.
pub fn with_pings(
    events: impl Stream<Item = io::Result<Bytes>>,
    api: Api,
    period: Duration,
) -> impl Stream<Item = io::Result<Bytes>> {
    async_stream::stream! {
        let mut events = pin!(events);
        loop {
            match timeout(period, events.next()).await {
                Ok(Some(event)) => yield event,
                Ok(None) => return,
                Err(_) => yield Ok(Bytes::from_static(api.keep_alive().as_bytes())),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_answer_that_begins_late_joins_a_stream_that_is_open_already() {
        let refusal = crate::provider::error_response(axum::http::StatusCode::BAD_REQUEST, "why");
        for (late, start) in [("data: 1\n\n".into_response(), "data: 1"), (refusal, "event: error\n")] {
            let (sender, receiver) = tokio::sync::oneshot::channel();
            let early =
                with_early_headers(async { receiver.await.unwrap() }, Api::AnthropicMessages, Duration::ZERO).await;
            sender.send(late).unwrap();
            assert!(early.status().is_success());
            assert!(to_bytes(early.into_body(), 1000).await.unwrap().starts_with(start.as_bytes()));
        }
    }

    #[tokio::test]
    async fn pings_fill_a_silence_and_the_events_still_arrive() {
        let (sender, events) = futures::channel::mpsc::unbounded();
        let mut stream = pin!(with_pings(events, Api::AnthropicMessages, Duration::from_millis(1)));
        for _ in 0..2 {
            assert!(stream.next().await.unwrap().unwrap().starts_with(b"event: ping\n"));
        }
        sender.unbounded_send(Ok("late".into())).unwrap();
        drop(sender);
        assert_eq!(stream.map(Result::unwrap).collect::<Vec<_>>().await, ["late"]);
    }
}
