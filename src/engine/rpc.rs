//! A JSON-RPC client, for MCP servers and language servers.

use std::collections::HashMap;
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Context;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdout, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::sandbox::Tree;

const QUEUE_LENGTH: usize = 64;
const MAX_MESSAGE_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Lines,
    ContentLength,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The request never left, so it is safe to make again.
    #[error("the server is gone")]
    Unsent,
    #[error("the server ended before it answered")]
    Closed,
    #[error("the server did not answer in time")]
    TimedOut,
    #[error("{0}")]
    Refused(String),
}

/// Takes the server's messages.
pub type Inbox = Arc<dyn Fn(Value) + Send + Sync>;
type Waiting = Arc<Mutex<HashMap<u64, oneshot::Sender<Value>>>>;

pub struct Peer {
    outbox: mpsc::Sender<Value>,
    waiting: Waiting,
    next_id: AtomicU64,
    transport: JoinHandle<()>,
}

impl Peer {
    /// `serve` gets the server's notifications and requests, and returns the result of one that it knows.
    pub fn over<F: Future<Output = anyhow::Result<()>> + Send + 'static>(
        transport: impl FnOnce(BoxStream<'static, Value>, Inbox) -> F,
        serve: impl Fn(&str, &Value) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        let ((outbox, mut queue), waiting) = (mpsc::channel(QUEUE_LENGTH), Waiting::default());
        let (replies, callers) = (outbox.clone(), waiting.clone());
        let inbox = move |message: Value| match (message["method"].as_str(), message.get("id")) {
            (Some(method), id) => {
                let reply = match serve(method, &message["params"]) {
                    Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                    None => {
                        json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
                    }
                };
                let _ = id.map(|_| replies.try_send(reply));
            }
            (None, id) => {
                let caller = id.and_then(Value::as_u64).and_then(|id| callers.lock().remove(&id));
                let _ = caller.map(|caller| caller.send(message));
            }
        };
        let work = transport(futures::stream::poll_fn(move |task| queue.poll_recv(task)).boxed(), Arc::new(inbox));
        let callers = waiting.clone();
        let transport = tokio::spawn(async move {
            let failure = work.await.err().map(|error| json!({"error": {"message": error.root_cause().to_string()}}));
            for (_, caller) in callers.lock().drain() {
                let _ = failure.clone().map(|failure| caller.send(failure));
            }
        });
        Self { outbox, waiting, next_id: AtomicU64::new(1), transport }
    }

    /// The process is killed when the peer is dropped.
    pub fn spawn(
        command: &mut Command,
        framing: Framing,
        serve: impl Fn(&str, &Value) -> Option<Value> + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let program = command.as_std().get_program().display().to_string();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        let mut child = command.spawn().with_context(|| format!("cannot start '{program}'"))?;
        let tree = Tree::of(&child).killed_on_drop();
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        let transport = move |mut outgoing: BoxStream<'static, Value>, inbox: Inbox| async move {
            let _process = (tree, child);
            let write = async {
                while let Some(json) = outgoing.next().await.map(|message| message.to_string()) {
                    let framed = if framing == Framing::Lines {
                        json + "\n"
                    } else {
                        format!("Content-Length: {}\r\n\r\n{json}", json.len())
                    };
                    stdin.write_all(framed.as_bytes()).await?;
                }
                Ok(())
            };
            let mut incoming = pin!(bodies(BufReader::new(stdout), framing));
            let read = async {
                while let Some(body) = incoming.next().await {
                    let _ = serde_json::from_slice(&crate::text::mend_surrogates(&body)).map(&*inbox);
                }
                Ok(())
            };
            tokio::select! { result = write => result, result = read => result }
        };
        Ok(Self::over(transport, serve))
    }

    pub fn is_alive(&self) -> bool {
        !self.outbox.is_closed()
    }

    pub async fn request(&self, method: &str, params: Value, patience: Duration) -> Result<Value, Failure> {
        let (id, (caller, answer)) = (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.waiting.lock().retain(|_, caller| !caller.is_closed());
        self.waiting.lock().insert(id, caller);
        let exchange = async {
            let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            self.outbox.send(request).await.map_err(|_| Failure::Unsent)?;
            answer.await.map_err(|_| Failure::Closed)
        };
        let mut answer = tokio::time::timeout(patience, exchange).await.map_err(|_| Failure::TimedOut)??;
        match answer.get("error").filter(|error| !error.is_null()) {
            Some(error) => Err(Failure::Refused(error["message"].as_str().unwrap_or("the server failed").to_owned())),
            None => Ok(answer["result"].take()),
        }
    }

    pub fn notify(&self, method: &str, params: Value) -> Result<(), Failure> {
        self.outbox.try_send(json!({"jsonrpc": "2.0", "method": method, "params": params})).map_err(|_| Failure::Unsent)
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.transport.abort();
    }
}

fn bodies(mut reader: BufReader<ChildStdout>, framing: Framing) -> impl Stream<Item = bytes::Bytes> {
    if framing == Framing::Lines {
        return crate::net::lines(reader, MAX_MESSAGE_BYTES).left_stream();
    }
    let framed = async_stream::stream! {
        let (mut length, mut header) = (0, String::new());
        while let Ok(1..) = (&mut reader).take(1024).read_line(&mut header).await {
            if let Some(number) = header.to_lowercase().strip_prefix("content-length:") {
                length = number.trim().parse().unwrap_or(0).min(MAX_MESSAGE_BYTES);
            } else if header.trim().is_empty() {
                let mut body = vec![0; std::mem::take(&mut length)];
                if reader.read_exact(&mut body).await.is_ok() {
                    yield body.into();
                }
            }
            header.clear();
        }
    };
    framed.right_stream()
}
