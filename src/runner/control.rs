//! The routes that the operator calls. TLS has already shown that the caller is the operator.
//! Every one of them can be repeated safely.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, put};
use axum::{Json, Router};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use super::Session;
use super::turn::Turn;
use crate::link::{Credentials, FrameKey, JOURNAL_HEARTBEAT, Transport, TurnOrder};

/// Turns wait only while a cancelled one winds down.
pub const QUEUE_LENGTH: usize = 16;

struct Control {
    session: Arc<Session>,
    queue: mpsc::Sender<Arc<Turn>>,
    turns: Mutex<Turns>,
}

#[derive(Default)]
struct Turns {
    /// Ids that were accepted or released, and so will not start again.
    spent: HashSet<String>,
    latest: Option<Arc<Turn>>,
}

pub fn router(session: Arc<Session>, queue: mpsc::Sender<Arc<Turn>>) -> Router {
    Router::new()
        .route("/v1/binding", put(bind))
        .route("/v1/turns/{id}", put(start).delete(release))
        .route("/v1/turns/{id}/journal", get(journal))
        .layer(DefaultBodyLimit::disable())
        .with_state(Arc::new(Control { session, queue, turns: Mutex::default() }))
}

async fn bind(State(control): State<Arc<Control>>, Json(credentials): Json<Credentials>) -> StatusCode {
    let bound = control.session.credentials.get_or_init(|| credentials.clone());
    if bound.token == credentials.token { StatusCode::NO_CONTENT } else { StatusCode::CONFLICT }
}

async fn start(
    State(control): State<Arc<Control>>,
    Path(id): Path<String>,
    Json(order): Json<TurnOrder>,
) -> StatusCode {
    let Some(credentials) = control.session.credentials.get() else { return StatusCode::CONFLICT };
    let Ok(place) = control.queue.try_reserve() else { return StatusCode::SERVICE_UNAVAILABLE };
    let mut turns = control.turns.lock();
    if !turns.spent.insert(id.clone()) {
        return StatusCode::NO_CONTENT;
    }
    let turn = Arc::new(Turn::new(id, order, FrameKey::new(&credentials.frame_key)));
    // The ledger admits one turn at a time, so a new one means that the last is over.
    if let Some(previous) = turns.latest.replace(turn.clone()) {
        previous.release();
    }
    if turn.order.terms.transport == Transport::Log {
        tokio::spawn(copy_to_stdout(turn.clone()));
    }
    place.send(turn);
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

async fn release(State(control): State<Arc<Control>>, Path(id): Path<String>) -> StatusCode {
    let mut turns = control.turns.lock();
    if let Some(turn) = turns.latest.take_if(|turn| turn.id == id) {
        turn.release();
    }
    turns.spent.insert(id);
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
