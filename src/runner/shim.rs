//! The runner as a CLI's stdio MCP server: a plugin's process, or a bridge to a remote server.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, HeaderMap};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::BufReader;
use tokio_util::io::StreamReader;

use crate::net;
use crate::provider::{self, MAX_BODY_BYTES};

const SESSION_HEADER: &str = "mcp-session-id";

#[derive(Deserialize, Serialize)]
pub struct Process {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
}

pub fn exec(encoded: &str) -> anyhow::Result<()> {
    let Process { command, args, env, cwd } = serde_json::from_slice(&hex::decode(encoded)?)?;
    let _ = std::fs::create_dir_all(&cwd);
    Err(std::process::Command::new(&command).args(args).envs(env).current_dir(cwd).exec())
        .with_context(|| format!("cannot start '{command}'"))
}

/// Streamable HTTP: each message is a POST, and its answer is JSON or a stream of events.
pub async fn bridge_http(url: &str) -> anyhow::Result<()> {
    let bridge = Arc::new(HttpBridge {
        http: client()?,
        url: url.to_owned(),
        headers: Mutex::default(),
        greeting: Mutex::default(),
    });
    let mut messages = std::pin::pin!(messages());
    while let Some(message) = messages.next().await {
        let (bridge, is_request) = (bridge.clone(), is_request(&message));
        let exchange = async move {
            if let Err(error) = bridge.exchange(&message).await {
                refuse(&message, &error);
            }
        };
        // Requests may take long and overlap. A notification must arrive before what follows it.
        if is_request { drop(tokio::spawn(exchange)) } else { exchange.await }
    }
    Ok(())
}

struct HttpBridge {
    http: reqwest::Client,
    url: String,
    /// The session's id and protocol version.
    headers: Mutex<HeaderMap>,
    greeting: Mutex<Option<Value>>,
}

impl HttpBridge {
    async fn exchange(&self, message: &Value) -> anyhow::Result<()> {
        if message["method"] == "initialize" {
            *self.greeting.lock() = Some(message.clone());
        }
        let mut answer = self.post(message).await?;
        let greeting = self.greeting.lock().clone();
        // The server has forgotten the session, which the CLI knows nothing of.
        if let Some(greeting) =
            greeting.filter(|_| answer.status() == 404 && self.headers.lock().remove(SESSION_HEADER).is_some())
        {
            self.post(&greeting).await?.bytes().await?;
            self.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;
            answer = self.post(message).await?;
        }
        let answer = successful(answer).await?;
        let mut replies = match provider::is_event_stream(&answer) {
            true => events(answer).map(|(_, data)| data).boxed(),
            false => futures::stream::iter([answer.bytes().await?]).boxed(),
        };
        while let Some(reply) = replies.next().await {
            let Ok(reply) = serde_json::from_slice::<Value>(&reply) else { continue };
            if let Some(version) = reply["result"]["protocolVersion"].as_str().and_then(|version| version.parse().ok())
            {
                self.headers.lock().insert("mcp-protocol-version", version);
            }
            println!("{reply}");
            if reply.get("method").is_none() && reply["id"] == message["id"] {
                return Ok(());
            }
        }
        anyhow::bail!("the server gave no answer")
    }

    async fn post(&self, message: &Value) -> reqwest::Result<reqwest::Response> {
        let headers = self.headers.lock().clone();
        let answer = self
            .http
            .post(&self.url)
            .headers(headers)
            .header(ACCEPT, "application/json, text/event-stream")
            .json(message)
            .send()
            .await?;
        if let Some(session) = answer.headers().get(SESSION_HEADER).filter(|_| answer.status().is_success()) {
            self.headers.lock().insert(SESSION_HEADER, session.clone());
        }
        Ok(answer)
    }
}

/// The older transport: answers come on one long stream, which first says where to POST.
pub async fn bridge_sse(url: &str) -> anyhow::Result<()> {
    let (http, mut messages) = (client()?, std::pin::pin!(messages()));
    let (mut link, mut greeting, mut unanswered) = (None::<SseLink>, None, Vec::<Value>::new());
    loop {
        tokio::select! {
            message = messages.next() => {
                let Some(message) = message else { return Ok(()) };
                let sent = async {
                    let link = match &mut link {
                        Some(link) => link,
                        closed => closed.insert(SseLink::open(&http, url, greeting.as_ref()).await?),
                    };
                    link.post(&message).await
                };
                match sent.await {
                    Err(error) => refuse(&message, &error),
                    Ok(()) if message["method"] == "initialize" => greeting = Some(message),
                    Ok(()) => unanswered.extend(Some(message).filter(is_request)),
                }
            }
            Some(reply) = async { Some(link.as_mut()?.receive().await) } => match reply {
                Some(reply) => {
                    unanswered.retain(|request| reply.get("method").is_some() || request["id"] != reply["id"]);
                    println!("{reply}");
                }
                None => {
                    link = None;
                    unanswered.drain(..).for_each(|request| refuse(&request, &anyhow::anyhow!("the server closed its stream")));
                }
            },
        }
    }
}

struct SseLink {
    http: reqwest::Client,
    target: reqwest::Url,
    events: BoxStream<'static, (String, Bytes)>,
}

impl SseLink {
    /// `greeting` is the CLI's, if it greeted an earlier stream and so will not greet this one.
    async fn open(http: &reqwest::Client, url: &str, greeting: Option<&Value>) -> anyhow::Result<Self> {
        let mut events =
            events(successful(http.get(url).header(ACCEPT, "text/event-stream").send().await?).await?).boxed();
        let (_, endpoint) =
            events.next().await.filter(|(kind, _)| kind == "endpoint").context("the server named no endpoint")?;
        let target = reqwest::Url::parse_with_params(url, [("endpoint", String::from_utf8_lossy(&endpoint))])?;
        let mut link = Self { http: http.clone(), target, events };
        if let Some(greeting) = greeting {
            link.post(greeting).await?;
            link.receive().await.context("the server closed its stream")?;
            link.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;
        }
        Ok(link)
    }

    async fn post(&self, message: &Value) -> anyhow::Result<()> {
        successful(self.http.post(self.target.clone()).json(message).send().await?).await.map(drop)
    }

    async fn receive(&mut self) -> Option<Value> {
        loop {
            if let Ok(reply) = serde_json::from_slice(&self.events.next().await?.1) {
                return Some(reply);
            }
        }
    }
}

/// For loopback alone, so it needs no certificates, which a team's own image may lack.
fn client() -> reqwest::Result<reqwest::Client> {
    net::client().no_proxy().tls_certs_only([]).build()
}

fn messages() -> impl Stream<Item = Value> {
    net::lines(BufReader::new(tokio::io::stdin()), MAX_BODY_BYTES)
        .filter_map(|line| std::future::ready(serde_json::from_slice(&line).ok()))
}

fn is_request(message: &Value) -> bool {
    message.get("method").is_some() && message.get("id").is_some()
}

fn refuse(message: &Value, error: &anyhow::Error) {
    if is_request(message) {
        println!(
            "{}",
            json!({"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32603, "message": error.root_cause().to_string()}})
        );
    }
}

async fn successful(answer: reqwest::Response) -> anyhow::Result<reqwest::Response> {
    let status = answer.status();
    if status.is_success() {
        return Ok(answer);
    }
    let why = provider::error_message(&provider::error_body(answer).await);
    anyhow::bail!(why.unwrap_or_else(|| format!("the server answered HTTP {}", status.as_u16())))
}

/// The name and the data of each server-sent event.
fn events(answer: reqwest::Response) -> impl Stream<Item = (String, Bytes)> {
    async_stream::stream! {
        let (mut kind, mut data) = (String::new(), Vec::new());
        for await line in net::lines(StreamReader::new(answer.bytes_stream().map_err(io::Error::other)), MAX_BODY_BYTES) {
            if let Some(name) = line.strip_prefix(b"event:") {
                kind = String::from_utf8_lossy(name.trim_ascii()).into_owned();
            } else if let Some(more) = line.strip_prefix(b"data:") {
                data.extend_from_slice(more.trim_ascii());
            } else if line.trim_ascii().is_empty() && !data.is_empty() {
                yield (std::mem::take(&mut kind), std::mem::take(&mut data).into());
            }
        }
    }
}
