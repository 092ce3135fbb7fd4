//! The operator's side of a runner's control routes.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::RequestBuilder;
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use crate::link::{
    BindRequest, IsolationProbe, JOURNAL_HEARTBEAT, MAX_LINE_BYTES, RUNNER_PORT, TurnRequest, WarmUpRequest,
};
use crate::net::{self, Identity, PublicKey};
use crate::provider::error_body;
use crate::text::{clip, root_cause};

const TIMEOUT: Duration = Duration::from_secs(15);
/// The time that a runner gets for restoring and saving, beyond a turn's own.
pub const TRANSFER_ALLOWANCE: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Runner {
    http: reqwest::Client,
    url: String,
}

impl Runner {
    pub fn new(operator: &Identity, address: IpAddr, key: PublicKey) -> Self {
        Self { http: operator.client(key), url: format!("https://{}/v1", SocketAddr::new(address, RUNNER_PORT)) }
    }

    pub async fn bind(&self, assignment: &BindRequest) -> reqwest::Result<()> {
        send(self.http.put(format!("{}/binding", self.url)).json(assignment)).await
    }

    /// Returns once the CLI is started. False if the runner has a session.
    pub async fn prepare(&self, preparation: &WarmUpRequest) -> reqwest::Result<bool> {
        let answer =
            self.http.put(format!("{}/preparation", self.url)).json(preparation).timeout(TIMEOUT).send().await?;
        Ok(answer.status() != reqwest::StatusCode::CONFLICT && answer.error_for_status().map(|_| true)?)
    }

    /// The runner accepts an id once, so this can be repeated.
    pub async fn start(&self, id: &str, order: &TurnRequest) -> reqwest::Result<()> {
        send(self.http.put(format!("{}/turns/{id}", self.url)).json(order)).await
    }

    /// Says that the broker has messages for the running turn.
    pub async fn announce_messages(&self) -> reqwest::Result<()> {
        send(self.http.post(format!("{}/messages", self.url))).await
    }

    pub async fn is_isolated(&self, probe: &IsolationProbe) -> reqwest::Result<bool> {
        self.http
            .post(format!("{}/isolation", self.url))
            .json(probe)
            .timeout(TIMEOUT)
            .send()
            .await?
            .error_for_status()?
            .json()
            .await
    }

    pub async fn has_landlock(&self) -> reqwest::Result<bool> {
        self.http.get(format!("{}/landlock", self.url)).timeout(TIMEOUT).send().await?.error_for_status()?.json().await
    }

    /// False if the Pod has been told to stop.
    pub async fn is_ready(&self) -> reqwest::Result<bool> {
        Ok(self.http.get(format!("{}/ready", self.url)).timeout(TIMEOUT).send().await?.status().is_success())
    }

    /// Stops the turn if it is running, or keeps it from starting, and drops its journal.
    /// False while the turn is still saving its checkpoint.
    pub async fn release(&self, id: &str) -> reqwest::Result<bool> {
        let answer = self.http.delete(format!("{}/turns/{id}", self.url)).timeout(TIMEOUT).send().await?;
        Ok(answer.error_for_status()?.status() != reqwest::StatusCode::ACCEPTED)
    }

    /// Has the runner save whatever its last checkpoint lacks.
    pub async fn save(&self) -> Result<(), String> {
        let answer = self.http.put(format!("{}/checkpoint", self.url)).timeout(TRANSFER_ALLOWANCE).send().await;
        match answer.map_err(|error| root_cause(&error))? {
            answer if answer.status().is_success() => Ok(()),
            answer => Err(clip(&error_body(answer).await, 1024)),
        }
    }

    /// The journal's lines from number `from`, until the turn ends or the connection fails.
    pub fn journal(&self, id: &str, from: u64) -> impl Stream<Item = Bytes> + use<> {
        let request = self.http.get(format!("{}/turns/{id}/journal?from={from}", self.url));
        async_stream::stream! {
            let Ok(Ok(answer)) = timeout(TIMEOUT, async { request.send().await?.error_for_status() }).await else { return };
            let body = StreamReader::new(answer.bytes_stream().map_err(io::Error::other));
            let mut lines = std::pin::pin!(net::lines(body, MAX_LINE_BYTES));
            while let Ok(Some(line)) = timeout(3 * JOURNAL_HEARTBEAT, lines.next()).await {
                yield line;
            }
        }
    }
}

async fn send(request: RequestBuilder) -> reqwest::Result<()> {
    request.timeout(TIMEOUT).send().await?.error_for_status().map(drop)
}
