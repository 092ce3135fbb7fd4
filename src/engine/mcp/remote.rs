//! MCP's two transports over HTTP, for the engine and for the runner's bridge to other CLIs.

use std::pin::pin;
use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Method, Url};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::net;
use crate::provider::{self, MAX_BODY_BYTES};

const SESSION_HEADER: &str = "mcp-session-id";

pub struct Remote {
    pub http: reqwest::Client,
    pub url: Url,
    pub headers: HeaderMap,
    /// Takes the server's messages.
    pub deliver: Arc<dyn Fn(Value) + Send + Sync>,
}

impl Remote {
    /// Streamable HTTP: each message is a POST, and its answer is JSON or a stream of events.
    pub async fn over_http(self, messages: impl Stream<Item = Value>) -> anyhow::Result<()> {
        let bridge = Arc::new(HttpBridge { remote: self, headers: Mutex::default(), greeting: Mutex::default() });
        let (mut messages, mut requests) = (pin!(messages), JoinSet::new());
        while let Some(message) = messages.next().await {
            while requests.try_join_next().is_some() {}
            let (bridge, is_request) = (bridge.clone(), is_request(&message));
            let exchange = async move {
                if let Err(error) = bridge.exchange(&message).await {
                    bridge.remote.refuse(&message, &error);
                }
            };
            // Requests may take long and overlap. A notification must arrive before what follows it.
            if is_request { drop(requests.spawn(exchange)) } else { exchange.await }
        }
        Ok(())
    }

    /// The older transport: answers come on one long stream, which first says where to POST.
    pub async fn over_sse(
        self,
        messages: impl Stream<Item = Value>,
        locate: fn(&Url, &str) -> anyhow::Result<Url>,
    ) -> anyhow::Result<()> {
        let mut messages = pin!(messages);
        let (mut link, mut greeting, mut unanswered) = (None::<SseLink>, None, Vec::<Value>::new());
        loop {
            tokio::select! {
                message = messages.next() => {
                    let Some(message) = message else { return Ok(()) };
                    let sent = async {
                        let link = match &mut link {
                            Some(link) => link,
                            closed => closed.insert(self.open_stream(locate, greeting.as_ref()).await?),
                        };
                        self.post(&link.target, &message).await
                    };
                    match sent.await {
                        Err(error) => self.refuse(&message, &error),
                        Ok(()) if message["method"] == "initialize" => greeting = Some(message),
                        Ok(()) => unanswered.extend(Some(message).filter(is_request)),
                    }
                }
                Some(reply) = async { Some(link.as_mut()?.receive().await) } => match reply {
                    Some(reply) => {
                        unanswered.retain(|request| reply.get("method").is_some() || request["id"] != reply["id"]);
                        (self.deliver)(reply);
                    }
                    None => {
                        link = None;
                        let closed = anyhow::anyhow!("the server closed its stream");
                        unanswered.drain(..).for_each(|request| self.refuse(&request, &closed));
                    }
                },
            }
        }
    }

    /// `greeting` is the client's, if it greeted an earlier stream and so will not greet this one.
    async fn open_stream(
        &self,
        locate: fn(&Url, &str) -> anyhow::Result<Url>,
        greeting: Option<&Value>,
    ) -> anyhow::Result<SseLink> {
        let stream = self.request(Method::GET, &self.url).header(ACCEPT, "text/event-stream").send().await?;
        let mut events = net::events(successful(stream).await?, MAX_BODY_BYTES).boxed();
        let (_, endpoint) =
            events.next().await.filter(|(kind, _)| kind == "endpoint").context("the server named no endpoint")?;
        let mut link = SseLink { target: locate(&self.url, &String::from_utf8_lossy(&endpoint))?, events };
        if let Some(greeting) = greeting {
            self.post(&link.target, greeting).await?;
            link.receive().await.context("the server closed its stream")?;
            self.post(&link.target, &json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;
        }
        Ok(link)
    }

    async fn post(&self, target: &Url, message: &Value) -> anyhow::Result<()> {
        successful(self.request(Method::POST, target).json(message).send().await?).await.map(drop)
    }

    fn request(&self, method: Method, url: &Url) -> reqwest::RequestBuilder {
        self.http.request(method, url.clone()).headers(self.headers.clone())
    }

    fn refuse(&self, message: &Value, error: &anyhow::Error) {
        if is_request(message) {
            let error = json!({"code": -32603, "message": error.root_cause().to_string()});
            (self.deliver)(json!({"jsonrpc": "2.0", "id": message["id"], "error": error}));
        }
    }
}

struct SseLink {
    target: Url,
    events: futures::stream::BoxStream<'static, (String, Bytes)>,
}

impl SseLink {
    async fn receive(&mut self) -> Option<Value> {
        loop {
            if let Ok(reply) = serde_json::from_slice(&crate::text::mend_surrogates(&self.events.next().await?.1)) {
                return Some(reply);
            }
        }
    }
}

struct HttpBridge {
    remote: Remote,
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
        // The server has forgotten the session, which the client knows nothing of.
        if let Some(greeting) =
            greeting.filter(|_| answer.status() == 404 && self.headers.lock().remove(SESSION_HEADER).is_some())
        {
            self.post(&greeting).await?.bytes().await?;
            self.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;
            answer = self.post(message).await?;
        }
        let answer = successful(answer).await?;
        let mut replies = match net::is_event_stream(&answer) {
            true => net::events(answer, MAX_BODY_BYTES).map(|(_, data)| data).boxed(),
            false => futures::stream::iter([answer.bytes().await?]).boxed(),
        };
        while let Some(reply) = replies.next().await {
            let Ok(reply) = serde_json::from_slice::<Value>(&crate::text::mend_surrogates(&reply)) else { continue };
            if let Some(version) = reply["result"]["protocolVersion"].as_str().and_then(|version| version.parse().ok())
            {
                self.headers.lock().insert("mcp-protocol-version", version);
            }
            let is_answer = reply.get("method").is_none() && reply["id"] == message["id"];
            (self.remote.deliver)(reply);
            if is_answer {
                return Ok(());
            }
        }
        anyhow::bail!("the server gave no answer")
    }

    async fn post(&self, message: &Value) -> reqwest::Result<reqwest::Response> {
        let headers = self.headers.lock().clone();
        let answer = self
            .remote
            .request(Method::POST, &self.remote.url)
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

fn is_request(message: &Value) -> bool {
    message.get("method").is_some() && message.get("id").is_some()
}

async fn successful(answer: reqwest::Response) -> anyhow::Result<reqwest::Response> {
    let status = answer.status();
    if status.is_success() {
        return Ok(answer);
    }
    let why = provider::error_message(&provider::error_body(answer).await);
    anyhow::bail!(why.unwrap_or_else(|| format!("the server answered HTTP {}", status.as_u16())))
}
