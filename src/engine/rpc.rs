//! A JSON-RPC client for language servers, whose framing `rmcp` does not have.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::server_process::ServerProcess;

const QUEUE_LENGTH: usize = 64;
const MAX_MESSAGE_BYTES: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("the server is gone")]
    Unsent,
    #[error("the server ended before it answered")]
    Closed,
    #[error("the server did not answer in time")]
    TimedOut,
    #[error("{0}")]
    Refused(String),
}

/// The callers that wait for an answer, by the id of their request.
type Waiting = Arc<Mutex<HashMap<u64, oneshot::Sender<Value>>>>;

/// A connection to a server's process, which is killed when this is dropped.
pub struct Peer {
    outbox: mpsc::Sender<Value>,
    waiting: Waiting,
    next_id: AtomicU64,
    _transport: AbortOnDropHandle<()>,
}

impl Peer {
    /// Starts the server. `serve` gets its notifications and requests, and returns the result of one that it knows.
    pub fn spawn(
        command: &mut Command,
        serve: impl Fn(&str, &Value) -> Option<Value> + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let (process, stdin, stdout) = ServerProcess::spawn(command)?;
        let (outbox, queue) = mpsc::channel(QUEUE_LENGTH);
        let waiting = Waiting::default();
        let replies = outbox.clone();
        let callers = waiting.clone();
        let transport = tokio::spawn(async move {
            let _process = process;
            tokio::select! {
                _ = write(stdin, queue) => {}
                () = read(stdout, serve, replies, &callers) => {}
            }
            callers.lock().clear();
        });
        Ok(Self { outbox, waiting, next_id: AtomicU64::new(1), _transport: AbortOnDropHandle::new(transport) })
    }

    pub fn is_alive(&self) -> bool {
        !self.outbox.is_closed()
    }

    pub async fn request(&self, method: &str, params: Value, time_limit: Duration) -> Result<Value, Failure> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (caller, answer) = oneshot::channel();
        self.waiting.lock().retain(|_, caller| !caller.is_closed());
        self.waiting.lock().insert(id, caller);
        let exchange = async {
            let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            self.outbox.send(request).await.map_err(|_| Failure::Unsent)?;
            answer.await.map_err(|_| Failure::Closed)
        };
        let mut answer = tokio::time::timeout(time_limit, exchange).await.map_err(|_| Failure::TimedOut)??;
        match answer.get("error").filter(|error| !error.is_null()) {
            Some(error) => Err(Failure::Refused(error["message"].as_str().unwrap_or("the server failed").to_owned())),
            None => Ok(answer["result"].take()),
        }
    }

    pub fn notify(&self, method: &str, params: Value) -> Result<(), Failure> {
        self.outbox.try_send(json!({"jsonrpc": "2.0", "method": method, "params": params})).map_err(|_| Failure::Unsent)
    }
}

async fn write(mut stdin: ChildStdin, mut queue: mpsc::Receiver<Value>) -> std::io::Result<()> {
    while let Some(message) = queue.recv().await {
        let json = message.to_string();
        stdin.write_all(format!("Content-Length: {}\r\n\r\n{json}", json.len()).as_bytes()).await?;
    }
    Ok(())
}

/// Hands each of the server's messages to `serve`, or to the caller whom it answers.
async fn read(
    stdout: ChildStdout,
    serve: impl Fn(&str, &Value) -> Option<Value>,
    replies: mpsc::Sender<Value>,
    callers: &Waiting,
) {
    let mut messages = pin!(messages(BufReader::new(stdout)));
    while let Some(message) = messages.next().await {
        let Some(method) = message["method"].as_str() else {
            if let Some(caller) = message["id"].as_u64().and_then(|id| callers.lock().remove(&id)) {
                let _ = caller.send(message);
            }
            continue;
        };
        let result = serve(method, &message["params"]);
        if let Some(id) = message.get("id") {
            let _ = replies.try_send(match result {
                Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}}),
            });
        }
    }
}

fn messages(mut reader: BufReader<ChildStdout>) -> impl Stream<Item = Value> {
    async_stream::stream! {
        let mut length = 0;
        let mut header = String::new();
        while let Ok(1..) = (&mut reader).take(1024).read_line(&mut header).await {
            if let Some(number) = header.to_lowercase().strip_prefix("content-length:") {
                length = number.trim().parse().unwrap_or(0).min(MAX_MESSAGE_BYTES);
            } else if header.trim().is_empty() {
                let mut body = vec![0; std::mem::take(&mut length)];
                if reader.read_exact(&mut body).await.is_ok()
                    && let Ok(message) = serde_json::from_slice(&crate::text::mend_surrogates(&body))
                {
                    yield message;
                }
            }
            header.clear();
        }
    }
}
