//! The runner's calls to the broker, which outlast an operator's restart and an outage of the ledger.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::{Method, RequestBuilder, Response};
use tokio::time::Instant;

use super::turn::Turn;
use crate::checkpoint::{Blob, Digest};
use crate::link::{BROKER_TIMEOUT, BindRequest, Commit, Frame, LEDGER_DOWN_HEADER};
use crate::net::Backoff;
use crate::provider::{error_body, error_message};
use crate::text::root_cause;

/// How long a failing blob store is tried, and how long a broker that no turn waits for.
const STORAGE_TIMEOUT: Duration = Duration::from_secs(15);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(120);

/// The broker, as one turn sees it.
#[derive(Clone)]
pub struct Uplink {
    pub http: reqwest::Client,
    pub assignment: Arc<BindRequest>,
    pub turn: Arc<Turn>,
}

/// Whether the broker may have acted on a call that failed.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Impossible,
    Possible,
}

impl Delivery {
    fn after(error: &reqwest::Error) -> Self {
        if error.is_connect() { Self::Impossible } else { Self::Possible }
    }
}

impl Uplink {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.assignment.broker_url)).bearer_auth(&self.assignment.token)
    }

    /// Waits for the broker and its ledger for as long as `is_wanted`. Only the operator can tell its own absence
    /// from a blocked network, so it is told and decides.
    pub async fn send(
        &self,
        request: impl Fn() -> RequestBuilder,
        is_wanted: impl Fn(Delivery) -> bool,
    ) -> reqwest::Result<Response> {
        let mut broker_backoff = Backoff::up_to(Duration::from_millis(500));
        let mut ledger_backoff = Backoff::up_to(Duration::from_secs(2));
        let mut unreachable_since = None;
        loop {
            // Waiting for the operator is no fault of the harness, so it does not count as a stall.
            self.turn.touch();
            match request().send().await {
                Ok(answer) if answer.headers().contains_key(LEDGER_DOWN_HEADER) && is_wanted(Delivery::Possible) => {
                    unreachable_since = None;
                    ledger_backoff.pause().await;
                }
                Err(error) if is_wanted(Delivery::after(&error)) => {
                    if unreachable_since.get_or_insert_with(Instant::now).elapsed() > BROKER_TIMEOUT {
                        unreachable_since = None;
                        let _ = self.turn.journal.append(&Frame::BrokerUnreachable { why: root_cause(&error) });
                    }
                    broker_backoff.pause().await;
                }
                result => return result,
            }
        }
    }

    pub async fn fetch(&self, digest: Digest) -> io::Result<Bytes> {
        self.transfer(|| self.request(Method::GET, &format!("/uhp/v1/blobs/{digest}"))).await
    }

    pub async fn store(&self, blob: Blob) -> io::Result<()> {
        let path = format!("/uhp/v1/blobs/{}", blob.digest);
        self.transfer(|| self.request(Method::PUT, &path).body(blob.bytes.clone())).await.map(drop)
    }

    pub async fn commit(&self, commit: &Commit) -> io::Result<()> {
        self.transfer(|| self.request(Method::PUT, "/uhp/v1/checkpoint").json(commit)).await.map(drop)
    }

    async fn transfer(&self, request: impl Fn() -> RequestBuilder) -> io::Result<Bytes> {
        let started = Instant::now();
        let is_wanted = |_| !self.turn.is_released() || started.elapsed() < STORAGE_TIMEOUT;
        let mut backoff = Backoff::up_to(Duration::from_secs(2));
        let mut failing_since = None;
        loop {
            let answer = self.send(|| request().timeout(TRANSFER_TIMEOUT), is_wanted).await;
            let answer = answer.map_err(|error| io::Error::other(root_cause(&error)))?;
            let status = answer.status();
            let problem = if status.is_success() {
                match answer.bytes().await {
                    Ok(body) => return Ok(body),
                    Err(error) => root_cause(&error),
                }
            } else {
                error_message(&error_body(answer).await).unwrap_or_else(|| status.to_string())
            };
            if status == reqwest::StatusCode::PAYLOAD_TOO_LARGE {
                return Err(io::Error::new(io::ErrorKind::QuotaExceeded, problem));
            }
            if status.is_client_error() || failing_since.get_or_insert_with(Instant::now).elapsed() > STORAGE_TIMEOUT {
                return Err(io::Error::other(problem));
            }
            backoff.pause().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use axum::http::StatusCode;
    use axum::response::IntoResponse;

    use super::*;
    use crate::link::{FrameKey, Prompt, TurnOptions, TurnRequest};
    use crate::net;

    /// A turn whose broker has no ledger for its first two calls.
    async fn uplink_in_outage() -> Uplink {
        let calls = Arc::new(AtomicU32::new(0));
        let broker = move || async move {
            match calls.fetch_add(1, Ordering::Relaxed) {
                0 | 1 => (StatusCode::SERVICE_UNAVAILABLE, [(LEDGER_DOWN_HEADER, "true")]).into_response(),
                _ => StatusCode::OK.into_response(),
            }
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let assignment = BindRequest {
            broker_url: format!("http://{}", listener.local_addr().unwrap()),
            session_id: "s".into(),
            token: "token".into(),
            frame_key: String::new(),
            size_limit: Default::default(),
            checkpoint: None,
            recap: String::new(),
        };
        tokio::spawn(net::serve(listener, None, axum::Router::new().fallback(broker)));
        let order = TurnRequest { options: TurnOptions::for_tests(), prompt: Prompt::default() };
        Uplink {
            http: crate::runner::shim::client().unwrap(),
            assignment: assignment.into(),
            turn: Turn::new("t".into(), order, FrameKey::new("k")).into(),
        }
    }

    #[tokio::test]
    async fn a_call_waits_for_the_ledger() {
        let uplink = uplink_in_outage().await;
        let answer = uplink.send(|| uplink.request(Method::POST, "/"), |_| true).await;
        assert_eq!(answer.unwrap().status(), StatusCode::OK);
    }

    #[tokio::test]
    async fn a_call_that_must_not_run_twice_gets_the_outage_as_its_answer() {
        let uplink = uplink_in_outage().await;
        let answer = uplink.send(|| uplink.request(Method::POST, "/"), |delivery| delivery == Delivery::Impossible);
        assert_eq!(answer.await.unwrap().status(), StatusCode::SERVICE_UNAVAILABLE);
    }
}
