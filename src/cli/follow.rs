//! Reads a task's events to its end, through any number of cut connections.

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use futures::StreamExt;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use super::client::{Client, ClientError};
use super::response::has_ended;
use crate::net::{self, Backoff, is_event_stream};

/// How long a server may be away.
pub const TIMEOUT: Duration = Duration::from_secs(120);
/// The last event holds the whole response.
const MAX_EVENT_BYTES: usize = 256 << 20;

pub struct Follower<'a> {
    client: &'a Client,
    /// Known from the first event, if not before.
    pub response_id: Option<String>,
    last_seen: Option<u64>,
}

impl<'a> Follower<'a> {
    pub fn new(client: &'a Client, response_id: Option<&str>) -> Self {
        Self { client, response_id: response_id.map(str::to_owned), last_seen: None }
    }

    /// Shows each event once, beginning with those of `opened`, and returns the final response. If this is
    /// dropped, it can be called again to carry on.
    pub async fn follow(
        &mut self,
        mut opened: Option<Response>,
        show: &mut impl FnMut(&Value) -> std::io::Result<()>,
    ) -> anyhow::Result<Value> {
        let mut backoff = Backoff::up_to(Duration::from_secs(1));
        let mut last_contact = Instant::now();
        loop {
            match match opened.take() {
                Some(answer) => Ok(answer),
                None => self.reopen().await?,
            } {
                Ok(answer) => {
                    if let Some(response) = self.read(answer, show).await? {
                        return Ok(response);
                    }
                    last_contact = Instant::now();
                }
                Err(failure) if !failure.may_pass() => return Err(failure.into()),
                Err(failure) if last_contact.elapsed() > TIMEOUT => {
                    bail!(
                        "{failure}. The task goes on: uhpctl logs -f {}",
                        self.response_id.as_deref().unwrap_or_default()
                    )
                }
                Err(_) => {}
            }
            backoff.pause().await;
        }
    }

    async fn reopen(&self) -> anyhow::Result<Result<Response, ClientError>> {
        let id = self.response_id.as_deref().context("the server's answer ended before it named the task")?;
        let after = self.last_seen.map(|number| number.to_string()).unwrap_or_default();
        let query = [("stream", "true"), ("starting_after", &after)];
        Ok(self.client.send(self.client.request(Method::GET, &["responses", id], &query)).await)
    }

    /// A server that cannot resume a stream answers with the response as it stands, and so is polled.
    async fn read(
        &mut self,
        answer: Response,
        show: &mut impl FnMut(&Value) -> std::io::Result<()>,
    ) -> anyhow::Result<Option<Value>> {
        if !is_event_stream(&answer) {
            let event = json!({"response": answer.json::<Value>().await.unwrap_or_default()});
            return Ok(self.take(event, show)?);
        }
        let mut events = pin!(net::events(answer, MAX_EVENT_BYTES));
        while let Some((_, data)) = events.next().await {
            if let Ok(event) = serde_json::from_slice(&data)
                && let Some(response) = self.take(event, show)?
            {
                return Ok(Some(response));
            }
        }
        Ok(None)
    }

    fn take(
        &mut self,
        event: Value,
        show: &mut impl FnMut(&Value) -> std::io::Result<()>,
    ) -> std::io::Result<Option<Value>> {
        let number = event["sequence_number"].as_u64();
        if number.is_some() && number <= self.last_seen {
            return Ok(None);
        }
        self.last_seen = number.or(self.last_seen);
        self.response_id = self.response_id.take().or(event["response"]["id"].as_str().map(str::to_owned));
        show(&event)?;
        Ok(has_ended(&event["response"]).then(|| event["response"].clone()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use axum::http::{StatusCode, header};
    use axum::response::IntoResponse;
    use parking_lot::Mutex;

    use super::*;
    use crate::cli::text;

    fn stream(numbers: std::ops::Range<u64>) -> axum::response::Response {
        let events: String =
            numbers.map(|number| format!("data: {}\r\n\r\n", json!({"sequence_number": number}))).collect();
        ([(header::CONTENT_TYPE, "text/event-stream")], events).into_response()
    }

    #[tokio::test]
    async fn a_server_that_replays_or_does_not_stream_still_gives_each_event_once() {
        let standing = |status| axum::Json(json!({"id": "r", "status": status})).into_response();
        let away = StatusCode::BAD_GATEWAY.into_response();
        let answers = [stream(0..2), away, stream(0..3), standing("in_progress"), standing("completed")];
        let answers = Arc::new(Mutex::new(answers.into_iter()));
        let server = axum::Router::new().fallback(move || std::future::ready(answers.lock().next().unwrap()));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, server).into_future());

        let client = Client::new(net::client().no_proxy(), &url, None, None).unwrap();
        let mut seen = Vec::new();
        let mut show = |event: &Value| {
            seen.extend(event["sequence_number"].as_u64());
            Ok(())
        };
        let response = Follower::new(&client, Some("r")).follow(None, &mut show).await.unwrap();
        assert_eq!((text(&response["status"]), seen), ("completed", vec![0, 1, 2]));
    }
}
