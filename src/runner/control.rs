//! The routes that the operator calls. TLS has already shown that the caller is the operator.
//! Every one of them can be repeated safely.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use axum::{Json, Router};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::Session;
use super::supervisor::Job;
use super::turn::Turn;
use super::uplink::Uplink;
use crate::link::{
    BindRequest, Cause, Failure, FrameKey, IsolationProbe, JOURNAL_HEARTBEAT, Outcome, Transport, TurnRequest,
    WarmUpRequest,
};
use crate::net::Destination;

/// Jobs wait only while a cancelled turn winds down.
pub const QUEUE_LENGTH: usize = 16;
/// How long a terminating runner stays for the operator to collect the last frames.
const FAREWELL: Duration = Duration::from_secs(3);

pub struct Control {
    session: Arc<Session>,
    broker: reqwest::Client,
    jobs: mpsc::Sender<Job>,
    assignment: OnceLock<Arc<BindRequest>>,
    turns: Mutex<Turns>,
}

#[derive(Default)]
struct Turns {
    /// Ids that were accepted or released, and so will not start again.
    spent: HashSet<String>,
    latest: Option<Arc<Turn>>,
    /// The Pod has been told to stop.
    is_closing: bool,
}

impl Control {
    pub fn new(session: Arc<Session>, broker: reqwest::Client, jobs: mpsc::Sender<Job>) -> Arc<Self> {
        Arc::new(Self { session, broker, jobs, assignment: OnceLock::new(), turns: Mutex::default() })
    }

    pub fn router(self: Arc<Self>) -> Router {
        Router::new()
            .route("/v1/preparation", put(prepare))
            .route("/v1/binding", put(bind))
            .route("/v1/ready", get(ready))
            .route("/v1/isolation", post(is_isolated))
            .route("/v1/landlock", get(async || Json(crate::engine::has_landlock())))
            .route("/v1/checkpoint", put(save))
            .route("/v1/messages", post(announce_messages))
            .route("/v1/turns/{id}", put(start).delete(release))
            .route("/v1/turns/{id}/journal", get(journal))
            .layer(DefaultBodyLimit::disable())
            .with_state(self)
    }

    /// Interrupts the running turn, saves the session, and lets the operator read the turn's end.
    pub async fn close(&self) {
        let latest = {
            let mut turns = self.turns.lock();
            turns.is_closing = true;
            turns.latest.clone()
        };
        latest.inspect(|turn| turn.stop(interrupted()));
        let _ = self.save().await;
        let latest = self.turns.lock().latest.clone();
        if let Some(turn) = latest {
            let _ = timeout(FAREWELL, turn.released()).await;
        }
    }

    async fn save(&self) -> Result<(), Failure> {
        let (done, saved) = oneshot::channel();
        let _ = self.jobs.send(Job::Save(done)).await;
        saved.await.unwrap_or_else(|_| Err(Failure::new(Cause::CheckpointFailed, "The runner is stopping.")))
    }
}

fn interrupted() -> Outcome {
    Outcome::failed(Cause::Interrupted, "The session's Pod was told to stop.")
}

async fn prepare(State(control): State<Arc<Control>>, Json(preparation): Json<Box<WarmUpRequest>>) -> StatusCode {
    if control.assignment.get().is_some() {
        return StatusCode::CONFLICT;
    }
    *control.session.warm_access.lock() = preparation.broker.clone().map(|access| (access, control.broker.clone()));
    let (done, prepared) = oneshot::channel();
    let _ = control.jobs.send(Job::Prepare(preparation, done)).await;
    prepared.await.map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::NO_CONTENT)
}

async fn bind(State(control): State<Arc<Control>>, Json(assignment): Json<BindRequest>) -> StatusCode {
    if control.turns.lock().is_closing {
        return StatusCode::GONE;
    }
    // Whatever the answer, the first model call finds a connection that is open.
    let greeting = control.broker.head(&assignment.broker_url).timeout(FAREWELL).send();
    tokio::spawn(greeting);
    let session_id = assignment.session_id.clone();
    let bound = control.assignment.get_or_init(|| Arc::new(assignment));
    if bound.session_id == session_id { StatusCode::NO_CONTENT } else { StatusCode::CONFLICT }
}

async fn ready(State(control): State<Arc<Control>>) -> StatusCode {
    if control.turns.lock().is_closing { StatusCode::GONE } else { StatusCode::NO_CONTENT }
}

/// Fails if the broker's own port is out of reach too, which shows nothing.
async fn is_isolated(Json(probe): Json<IsolationProbe>) -> Result<Json<bool>, StatusCode> {
    let broker = probe.broker_url.parse().ok().and_then(|url| Destination::of(&url)).ok_or(StatusCode::BAD_REQUEST)?;
    let reaches = async |port| {
        timeout(FAREWELL, TcpStream::connect((broker.host.as_str(), port))).await.is_ok_and(|made| made.is_ok())
    };
    let is_isolated = !reaches(probe.closed_port).await;
    if reaches(broker.port).await { Ok(Json(is_isolated)) } else { Err(StatusCode::SERVICE_UNAVAILABLE) }
}

async fn save(State(control): State<Arc<Control>>) -> Result<(), (StatusCode, String)> {
    control.save().await.map_err(|failure| (StatusCode::CONFLICT, failure.message))
}

async fn announce_messages(State(control): State<Arc<Control>>) -> StatusCode {
    control.session.messages.notify_one();
    StatusCode::NO_CONTENT
}

async fn start(
    State(control): State<Arc<Control>>,
    Path(id): Path<String>,
    Json(order): Json<TurnRequest>,
) -> StatusCode {
    let Some(assignment) = control.assignment.get().cloned() else { return StatusCode::CONFLICT };
    let Ok(place) = control.jobs.try_reserve() else { return StatusCode::SERVICE_UNAVAILABLE };
    let mut turns = control.turns.lock();
    if !turns.spent.insert(id.clone()) {
        return StatusCode::NO_CONTENT;
    }
    let turn = Arc::new(Turn::new(id, order, FrameKey::new(&assignment.frame_key)));
    if turns.is_closing {
        turn.stop(interrupted());
    }
    // The ledger admits one turn at a time, so a new one means that the last is over.
    if let Some(previous) = turns.latest.replace(turn.clone()) {
        previous.release();
    }
    if turn.order.options.transport == Transport::Log {
        tokio::spawn(copy_to_stdout(turn.clone()));
    }
    place.send(Job::Turn(Uplink { http: control.broker.clone(), assignment, turn }));
    StatusCode::NO_CONTENT
}

/// The log is one more reader of the journal, so a blocked log holds nothing else up.
async fn copy_to_stdout(turn: Arc<Turn>) {
    static ONE_WRITER: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _writing = ONE_WRITER.lock().await;
    let mut stdout = tokio::io::stdout();
    let mut chunks = std::pin::pin!(turn.journal.follow(0, Duration::MAX));
    while let Some(chunk) = chunks.next().await {
        if stdout.write_all(&chunk).await.is_err() || stdout.flush().await.is_err() {
            return;
        }
    }
}

/// 202 means that the turn is still winding down and saving.
async fn release(State(control): State<Arc<Control>>, Path(id): Path<String>) -> StatusCode {
    let latest = control.turns.lock().latest.clone().filter(|turn| turn.id == id);
    control.turns.lock().spent.insert(id.clone());
    let Some(turn) = latest else { return StatusCode::NO_CONTENT };
    turn.release();
    if timeout(JOURNAL_HEARTBEAT, turn.journal.ended()).await.is_err() {
        return StatusCode::ACCEPTED;
    }
    control.turns.lock().latest.take_if(|turn| turn.id == id);
    StatusCode::NO_CONTENT
}

#[derive(Deserialize)]
struct From {
    from: usize,
}

async fn journal(
    State(control): State<Arc<Control>>,
    Path(id): Path<String>,
    Query(From { from }): Query<From>,
) -> Result<Body, StatusCode> {
    let turn = control.turns.lock().latest.clone().filter(|turn| turn.id == id).ok_or(StatusCode::NOT_FOUND)?;
    let chunks = turn.journal.follow(from, JOURNAL_HEARTBEAT);
    Ok(Body::from_stream(chunks.map(|chunk| Ok::<_, Infallible>(if chunk.is_empty() { "\n".into() } else { chunk }))))
}

#[cfg(test)]
mod tests {
    use tokio::net::{TcpListener, TcpSocket};

    use super::*;

    #[tokio::test]
    async fn a_pod_is_isolated_if_it_reaches_the_broker_and_not_the_other_port() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let [open, shut] = [listener.local_addr(), socket.local_addr()].map(|address| address.unwrap().port());
        let probe = async |broker, closed_port| {
            is_isolated(Json(IsolationProbe { broker_url: format!("https://127.0.0.1:{broker}"), closed_port }))
                .await
                .ok()
                .map(|json| json.0)
        };
        assert_eq!(
            [probe(open, shut).await, probe(open, open).await, probe(shut, shut).await],
            [Some(true), Some(false), None]
        );
    }
}
