//! Connections to MCP servers, which are made when needed and made again when they break.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use futures::TryFutureExt;
use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, CallToolResult, ClientConfig, Implementation, ProtocolVersion, Tool};
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, RoleClient};
use url::Url;

use super::client::{self, Client, Endpoint, Remote};
use crate::engine::outage::Outage;
use crate::engine::run::Run;
use crate::engine::{McpServer, McpTransport, http};

const GREETING_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const MAX_PAGES: usize = 100;

/// A server's tools, as it last listed them.
struct Listing {
    tools: Vec<Tool>,
    /// Set for a server that will not say when they change.
    expires: Option<Instant>,
}

/// The engine as a server sees it. It holds the server's listing, to forget it when told to.
#[derive(Clone, Default)]
struct Handler {
    listing: Arc<Mutex<Option<Listing>>>,
}

impl ClientHandler for Handler {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.listing.lock().take();
    }

    /// From 2025-11-25 a server may close a call's stream and expect the client to resume it, which this one does not.
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), Implementation::new("uhp-engine", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::V_2025_06_18)
    }
}

/// What is kept for one server.
#[derive(Default)]
struct Slot {
    client: tokio::sync::Mutex<Option<Arc<Client<Handler>>>>,
    handler: Handler,
    outage: Outage,
}

/// An engine's connections, by the server's name.
#[derive(Default)]
pub struct Connections(Mutex<HashMap<String, Arc<Slot>>>);

impl Connections {
    pub fn close(&self, name: &str) {
        self.0.lock().remove(name);
    }

    pub fn forget_tools(&self, name: &str) {
        if let Some(slot) = self.0.lock().get(name) {
            slot.handler.listing.lock().take();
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

    pub async fn tools(&self, run: &Run, server: &McpServer) -> anyhow::Result<Vec<Tool>> {
        let slot = self.slot(run, server);
        slot.outage.attempt(slot.list(run, server)).await
    }

    /// A call that may have arrived is made again only if its tool says that this does no harm.
    pub async fn call(
        &self,
        run: &Run,
        server: &McpServer,
        params: CallToolRequestParams,
        is_repeatable: bool,
    ) -> anyhow::Result<CallToolResult> {
        let slot = self.slot(run, server);
        let mut retry = run.config.retry(run.config.options.mcp_retries()).up_to(LONGEST_PAUSE);
        loop {
            let (error, may_repeat) = match slot.client(run, server).await {
                Err(error) => (error, true),
                Ok(client) => {
                    match within(server.timeout, client.call_tool(params.clone()).map_err(client::explain)).await {
                        Ok(result) => return Ok(result),
                        Err(error) => (error, is_repeatable),
                    }
                }
            };
            if !may_repeat || !retry.again().await {
                return Err(error.context(format!("the MCP server {} failed", server.name)));
            }
        }
    }
}

impl Slot {
    async fn list(&self, run: &Run, server: &McpServer) -> anyhow::Result<Vec<Tool>> {
        let client = self.client(run, server).await?;
        if let Some(listing) = &*self.handler.listing.lock()
            && listing.expires.is_none_or(|expires| Instant::now() < expires)
        {
            return Ok(listing.tools.clone());
        }
        let list =
            within(server.timeout, client.list_all_tools_with_max_pages(MAX_PAGES).map_err(client::explain)).await?;
        let lifetime = Duration::from_millis(list.ttl_ms.unwrap_or(0));
        let expires = Instant::now().checked_add(lifetime).filter(|_| client::is_stateless(&client));
        *self.handler.listing.lock() = Some(Listing { tools: list.items.clone(), expires });
        Ok(list.items)
    }

    async fn client(&self, run: &Run, server: &McpServer) -> anyhow::Result<Arc<Client<Handler>>> {
        let mut known = self.client.lock().await;
        if let Some(client) = known.as_ref().filter(|client| !client.is_transport_closed()) {
            return Ok(client.clone());
        }
        let endpoint = endpoint(run, server)?;
        let client = within(GREETING_TIMEOUT, endpoint.connect(self.handler.clone())).await?;
        Ok(known.insert(Arc::new(client)).clone())
    }
}

async fn within<T>(time_limit: Duration, request: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::time::timeout(time_limit, request).await.map_err(|_| anyhow!("the server did not answer in time"))?
}

fn endpoint(run: &Run, server: &McpServer) -> anyhow::Result<Endpoint> {
    let remote = |url: &str, headers| {
        let url = Url::parse(url)?;
        anyhow::Ok(Remote { http: run.engine.0.http.client(&url)?, url, headers: http::headers(headers)? })
    };
    Ok(match &server.transport {
        McpTransport::Stdio { command, args, env } => Endpoint::Stdio {
            command: command.clone(),
            args: args.clone(),
            env: env.clone(),
            folder: run.config.workspace.clone(),
        },
        McpTransport::Http { url, headers } => Endpoint::Http(remote(url, headers)?),
        McpTransport::Sse { url, headers } => Endpoint::Sse(remote(url, headers)?, on_same_origin),
    })
}

/// The configured headers go to the endpoint, so a server may not name another's.
fn on_same_origin(url: &Url, endpoint: &str) -> anyhow::Result<Url> {
    let target = url.join(endpoint)?;
    anyhow::ensure!(target.origin() == url.origin(), "the server's endpoint is on another host");
    Ok(target)
}
