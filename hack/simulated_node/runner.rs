//! A runner that speaks the real link, and refuses what the real one refuses. A script stands in for its CLI.
//!
//! It stops at once when its Pod is deleted, so it never answers 410 as a real one does while it saves.

use std::collections::HashSet;
use std::convert::Infallible;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Path, Query, State};
use axum::http::{Method, StatusCode};
use axum::routing::{get, put};
use axum::{Json, Router};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use tempfile::TempDir;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uhp_operator::checkpoint::Tree;
use uhp_operator::link::{BindRequest, Frame, FrameKey, JOURNAL_HEARTBEAT, TURN_HEADER, TurnRequest, WarmUpRequest};
use uhp_operator::net;

use crate::script;

/// All Pods call from one address, for which the broker takes a limited number of connections.
const BROKER_CALLS: usize = 64;

#[derive(Clone)]
pub struct Broker {
    http: reqwest::Client,
    calls: Arc<Semaphore>,
}

pub struct Runner {
    broker: Broker,
    binding: OnceLock<BindRequest>,
    pub workspace: TempDir,
    /// `None` until the session's checkpoint has been restored. A turn holds it while it runs.
    pub tree: tokio::sync::Mutex<Option<Tree>>,
    /// Ids that were accepted or released, and so will not start again.
    spent: Mutex<HashSet<String>>,
    latest: Mutex<Option<Arc<Turn>>>,
    /// The Pod has been deleted.
    pub stopped: CancellationToken,
}

pub struct Turn {
    pub id: String,
    pub order: TurnRequest,
    pub released: CancellationToken,
    key: FrameKey,
    /// The lines, and whether the last of them ends the turn.
    journal: watch::Sender<(Vec<Bytes>, bool)>,
}

impl Broker {
    pub fn new(operator: net::PublicKey) -> Self {
        Self { http: net::anonymous_client(operator), calls: Arc::new(Semaphore::new(BROKER_CALLS)) }
    }
}

impl Runner {
    pub fn new(broker: Broker) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            broker,
            binding: OnceLock::new(),
            workspace: TempDir::new()?,
            tree: tokio::sync::Mutex::default(),
            spent: Mutex::default(),
            latest: Mutex::default(),
            stopped: CancellationToken::new(),
        }))
    }

    pub fn router(self: Arc<Self>) -> Router {
        let done = async || StatusCode::NO_CONTENT;
        Router::new()
            .route("/v1/preparation", put(prepare))
            .route("/v1/binding", put(bind))
            .route("/v1/ready", get(done))
            // Nothing changes between turns, and each turn tries to save until it has.
            .route("/v1/checkpoint", put(done))
            .route("/v1/turns/{id}", put(start).delete(release))
            .route("/v1/turns/{id}/journal", get(journal))
            .with_state(self)
    }

    pub fn binding(&self) -> &BindRequest {
        self.binding.get().expect("no turn starts before the binding")
    }

    /// Calls the broker, and waits out its outages.
    pub async fn call(&self, turn: &Turn, method: Method, path: &str, body: Bytes) -> io::Result<Bytes> {
        let BindRequest { broker_url, token, .. } = self.binding();
        loop {
            let permit = self.broker.calls.acquire().await;
            let request = self.broker.http.request(method.clone(), format!("{broker_url}{path}")).bearer_auth(token);
            let request = request.header(TURN_HEADER, &turn.id).header("anthropic-version", "2023-06-01");
            let request = request.header("content-type", "application/json").timeout(Duration::from_secs(20));
            if let Ok(answer) = request.body(body.clone()).send().await {
                let status = answer.status();
                match answer.bytes().await {
                    Ok(body) if status.is_success() => return Ok(body),
                    Ok(body) if status.is_client_error() => {
                        return Err(io::Error::other(String::from_utf8_lossy(&body)));
                    }
                    _ => {}
                }
            }
            drop(permit);
            sleep(Duration::from_millis(300)).await;
        }
    }
}

impl Turn {
    pub fn write(&self, frame: &Frame) {
        self.journal.send_modify(|(lines, has_ended)| {
            lines.extend(self.key.encode(&self.id, lines.len() as u64, frame));
            *has_ended = matches!(frame, Frame::End { .. });
        });
    }
}

type Shared = State<Arc<Runner>>;

async fn prepare(State(runner): Shared, _: Json<Box<WarmUpRequest>>) -> StatusCode {
    if runner.binding.get().is_some() { StatusCode::CONFLICT } else { StatusCode::NO_CONTENT }
}

async fn bind(State(runner): Shared, Json(binding): Json<BindRequest>) -> StatusCode {
    let session_id = binding.session_id.clone();
    let bound = runner.binding.get_or_init(|| binding);
    if bound.session_id == session_id { StatusCode::NO_CONTENT } else { StatusCode::CONFLICT }
}

async fn start(State(runner): Shared, Path(id): Path<String>, Json(order): Json<TurnRequest>) -> StatusCode {
    let Some(binding) = runner.binding.get() else { return StatusCode::CONFLICT };
    if runner.spent.lock().insert(id.clone()) {
        let key = FrameKey::new(&binding.frame_key);
        let turn =
            Arc::new(Turn { id, order, key, released: CancellationToken::new(), journal: watch::Sender::default() });
        runner.latest.lock().replace(turn.clone()).inspect(|previous| previous.released.cancel());
        tokio::spawn(runner.stopped.clone().run_until_cancelled_owned(script::run(runner.clone(), turn)));
    }
    StatusCode::NO_CONTENT
}

async fn release(State(runner): Shared, Path(id): Path<String>) -> StatusCode {
    runner.spent.lock().insert(id.clone());
    let Some(turn) = runner.latest.lock().clone().filter(|turn| turn.id == id) else { return StatusCode::NO_CONTENT };
    turn.released.cancel();
    if timeout(JOURNAL_HEARTBEAT, turn.journal.subscribe().wait_for(|(_, has_ended)| *has_ended)).await.is_err() {
        return StatusCode::ACCEPTED;
    }
    runner.latest.lock().take_if(|turn| turn.id == id);
    StatusCode::NO_CONTENT
}

#[derive(Deserialize)]
struct From {
    from: usize,
}

async fn journal(
    State(runner): Shared,
    Path(id): Path<String>,
    Query(From { mut from }): Query<From>,
) -> Result<Body, StatusCode> {
    let turn = runner.latest.lock().clone().filter(|turn| turn.id == id).ok_or(StatusCode::NOT_FOUND)?;
    let mut journal = turn.journal.subscribe();
    let chunks = async_stream::stream! {
        loop {
            let grown = journal.wait_for(|(lines, has_ended)| lines.len() > from || *has_ended);
            let fresh = match timeout(JOURNAL_HEARTBEAT, grown).await {
                Ok(Ok(journal)) if journal.0.len() > from => Some(journal.0[from..].to_vec()),
                Ok(_) => return,
                Err(_) => None,
            };
            from += fresh.as_ref().map_or(0, Vec::len);
            yield Ok::<_, Infallible>(fresh.map_or(b"\n".to_vec(), |lines| lines.concat()));
        }
    };
    Ok(Body::from_stream(chunks.take_until(runner.stopped.clone().cancelled_owned())))
}
