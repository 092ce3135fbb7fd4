//! The runner's calls to the broker, which outlast an operator's restart.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::{Method, RequestBuilder, Response};
use tokio::time::Instant;

use super::turn::Turn;
use crate::checkpoint::{Blob, Digest};
use crate::link::{BROKER_TIMEOUT, BindRequest, Commit, Frame};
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

impl Uplink {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.assignment.broker_url)).bearer_auth(&self.assignment.token)
    }

    /// Waits for the broker for as long as `is_wanted`. Only the operator can tell its own absence
    /// from a blocked network, so it is told and decides.
    pub async fn send(
        &self,
        request: impl Fn() -> RequestBuilder,
        is_wanted: impl Fn(&reqwest::Error) -> bool,
    ) -> reqwest::Result<Response> {
        let mut backoff = Backoff::up_to(Duration::from_millis(500));
        let mut failing_since = None;
        loop {
            // Waiting for the operator is no fault of the harness, so it does not count as a stall.
            self.turn.touch();
            let error = match request().send().await {
                Err(error) if is_wanted(&error) => error,
                result => return result,
            };
            if failing_since.get_or_insert_with(Instant::now).elapsed() > BROKER_TIMEOUT {
                failing_since = None;
                let _ = self.turn.journal.append(&Frame::BrokerUnreachable { why: root_cause(&error) });
            }
            backoff.pause().await;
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
        let is_wanted = |_: &reqwest::Error| !self.turn.is_released() || started.elapsed() < STORAGE_TIMEOUT;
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
