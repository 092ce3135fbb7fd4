//! Connections to MCP servers, which are made when needed and made again when they break.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use super::remote::Remote;
use crate::engine::outage::Outage;
use crate::engine::rpc::{Failure, Framing, Peer};
use crate::engine::run::Run;
use crate::engine::{McpServer, McpTransport, http};

const GREETING_PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const MAX_PAGES: usize = 100;

type Listing = Arc<Mutex<Option<Vec<Value>>>>;

#[derive(Default)]
struct Slot {
    peer: tokio::sync::Mutex<Option<Arc<Peer>>>,
    tools: Listing,
    outage: Outage,
}

#[derive(Default)]
pub struct Connections(Mutex<HashMap<String, Arc<Slot>>>);

impl Connections {
    pub fn close(&self, name: &str) {
        self.0.lock().remove(name);
    }

    pub fn forget_tools(&self, name: &str) {
        if let Some(slot) = self.0.lock().get(name) {
            slot.tools.lock().take();
            slot.outage.forget();
        }
    }

    /// A run that has outlived a server's entry gets a connection that nobody else uses or keeps.
    fn slot(&self, run: &Run, server: &McpServer) -> Arc<Slot> {
        if !run.engine.config().mcp_servers.contains(server) {
            return Arc::default();
        }
        self.0.lock().entry(server.name.clone()).or_default().clone()
    }

    pub async fn tools(&self, run: &Run, server: &McpServer) -> anyhow::Result<Vec<Value>> {
        let slot = self.slot(run, server);
        slot.outage.attempt(slot.list(run, server)).await
    }

    /// A call that may have arrived is made again only if its tool says that this does no harm.
    pub async fn call(
        &self,
        run: &Run,
        server: &McpServer,
        params: Value,
        is_repeatable: bool,
    ) -> anyhow::Result<Value> {
        let (slot, mut retry) =
            (self.slot(run, server), run.config.retry(run.config.options.mcp_retries()).up_to(LONGEST_PAUSE));
        loop {
            let (error, may_repeat) = match slot.peer(run, server).await {
                Err(error) => (error, true),
                Ok(peer) => match peer.request("tools/call", params.clone(), server.timeout).await {
                    Ok(result) => return Ok(result),
                    Err(Failure::Unsent) => (Failure::Unsent.into(), true),
                    Err(failure) => (failure.into(), is_repeatable),
                },
            };
            if !may_repeat || !retry.again().await {
                return Err(error.context(format!("the MCP server {} failed", server.name)));
            }
        }
    }
}

impl Slot {
    async fn list(&self, run: &Run, server: &McpServer) -> anyhow::Result<Vec<Value>> {
        let peer = self.peer(run, server).await?;
        if let Some(tools) = self.tools.lock().clone() {
            return Ok(tools);
        }
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let page = peer.request("tools/list", params, server.timeout).await?;
            tools.extend(
                page["tools"].as_array().into_iter().flatten().filter(|tool| tool["name"].is_string()).cloned(),
            );
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            params = json!({"cursor": cursor});
        }
        *self.tools.lock() = Some(tools.clone());
        Ok(tools)
    }

    async fn peer(&self, run: &Run, server: &McpServer) -> anyhow::Result<Arc<Peer>> {
        let mut known = self.peer.lock().await;
        if let Some(peer) = known.as_ref().filter(|peer| peer.is_alive()) {
            return Ok(peer.clone());
        }
        let peer = open(run, server, self.tools.clone())?;
        let client = json!({"name": "uhp-engine", "version": env!("CARGO_PKG_VERSION")});
        let greeting = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        peer.request("initialize", greeting, GREETING_PATIENCE).await?;
        peer.notify("notifications/initialized", json!({}))?;
        Ok(known.insert(Arc::new(peer)).clone())
    }
}

fn open(run: &Run, server: &McpServer, tools: Listing) -> anyhow::Result<Peer> {
    let serve = move |method: &str, _: &Value| {
        if method == "notifications/tools/list_changed" {
            tools.lock().take();
        }
        (method == "ping").then(|| json!({}))
    };
    let remote = |url: &str, headers, deliver| {
        let url = Url::parse(url)?;
        anyhow::Ok(Remote { http: run.engine.0.http.client(&url)?, url, headers: http::headers(headers)?, deliver })
    };
    Ok(match &server.transport {
        McpTransport::Stdio { command, args, env } => {
            let mut command = tokio::process::Command::new(command);
            Peer::spawn(command.args(args).envs(env).current_dir(&run.config.workspace), Framing::Lines, serve)?
        }
        McpTransport::Http { url, headers } => {
            let bridge = |messages, inbox| {
                let remote = remote(url, headers, inbox);
                async move { remote?.over_http(messages).await }
            };
            Peer::over(bridge, serve)
        }
        McpTransport::Sse { url, headers } => {
            let bridge = |messages, inbox| {
                let remote = remote(url, headers, inbox);
                async move { remote?.over_sse(messages, on_same_origin).await }
            };
            Peer::over(bridge, serve)
        }
    })
}

/// The configured headers go to the endpoint, so a server may not name another's.
fn on_same_origin(url: &Url, endpoint: &str) -> anyhow::Result<Url> {
    let target = url.join(endpoint)?;
    anyhow::ensure!(target.origin() == url.origin(), "the server's endpoint is on another host");
    Ok(target)
}
