//! Connects to an MCP server with `rmcp`, for the engine and for the runner's bridge to other CLIs.
//!
//! `rmcp` has the protocol: its versions, handshakes, sessions, headers and cancellation. The
//! modules here carry its messages, and each says why one of its own transports does not.

mod decode;
mod duplex;
mod http;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use anyhow::anyhow;
use reqwest::header::HeaderMap;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, Peer, RoleClient, Service, ServiceError};
use url::Url;

pub use self::decode::text_of;
use self::duplex::Duplex;
use crate::provider;
use crate::text::root_cause;

const ENDED: &str = "the server ended before it answered";

/// A connection, whose server's requests and notifications go to an `S`. Dropping it closes it.
pub type Client<S> = RunningService<RoleClient, S>;

/// Makes a URL of the endpoint that the SSE server at the given address has named.
pub type ResolveEndpoint = fn(&Url, &str) -> anyhow::Result<Url>;

/// Where a server is, and its transport.
pub enum Endpoint {
    Stdio { command: PathBuf, args: Vec<String>, env: BTreeMap<String, String>, folder: PathBuf },
    Http(Remote),
    Sse(Remote, ResolveEndpoint),
}

/// A server that is reached over HTTP.
#[derive(Clone)]
pub struct Remote {
    pub http: reqwest::Client,
    pub url: Url,
    /// Sent with every request.
    pub headers: HeaderMap,
}

impl Endpoint {
    /// Greets the server with `initialize`, and if it refuses that, with the `server/discover` of 2026-07-28.
    /// In the other order, an older server that ignores unknown methods would hold up every start.
    pub async fn connect<S: Service<RoleClient> + Clone>(&self, service: S) -> anyhow::Result<Client<S>> {
        let client = match self.start(service.clone(), ClientLifecycleMode::Initialize).await? {
            Ok(client) => client,
            Err(refusal @ ClientInitializeError::JsonRpcError(_)) => {
                let discover =
                    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
                self.start(service, discover).await?.map_err(|_| explain_greeting(refusal))?
            }
            Err(error) => return Err(explain_greeting(error)),
        };
        // The engine and the CLIs keep their own lists, and must see it when a server fails.
        client.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(client)
    }

    /// Opens a new transport and greets the server on it. The outer error is the transport's.
    async fn start<S: Service<RoleClient>>(
        &self,
        service: S,
        greeting: ClientLifecycleMode,
    ) -> anyhow::Result<Result<Client<S>, ClientInitializeError>> {
        let duplex = match self {
            Self::Http(remote) => return Ok(service.serve_with_lifecycle(http::transport(remote), greeting).await),
            Self::Sse(remote, resolve) => Duplex::over_sse(remote, *resolve).await?,
            Self::Stdio { command, args, env, folder } => {
                Duplex::over_stdio(tokio::process::Command::new(command).args(args).envs(env).current_dir(folder))?
            }
        };
        Ok(service.serve_with_lifecycle(duplex, greeting).await)
    }
}

/// Whether the server speaks 2026-07-28 or later, and so sends no requests or notifications of its own accord.
pub fn is_stateless(server: &Peer<RoleClient>) -> bool {
    server.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
}

/// Why a request failed, in words for a model or a user.
pub fn explain(error: ServiceError) -> anyhow::Error {
    match error {
        ServiceError::McpError(error) => anyhow!(error.message),
        ServiceError::TransportClosed => anyhow!(ENDED),
        error => anyhow!(root_cause(&error)),
    }
}

fn explain_greeting(error: ClientInitializeError) -> anyhow::Error {
    match error {
        ClientInitializeError::JsonRpcError(error) => anyhow!(error.message),
        ClientInitializeError::ConnectionClosed(_) => anyhow!(ENDED),
        ClientInitializeError::TransportError { error, .. } => anyhow!(root_cause(&error)),
        ClientInitializeError::ExpectedInitResult(_) => anyhow!("its answer is not MCP"),
        error => anyhow!(error.to_string()),
    }
}

/// The error for an HTTP answer that is no success.
fn status_error(status: reqwest::StatusCode, body: &str) -> io::Error {
    let why = provider::error_message(body);
    io::Error::other(why.unwrap_or_else(|| format!("the server answered HTTP {}", status.as_u16())))
}

/// The error for a request that got no answer. It leaves out the URL, which may hold a credential.
fn network_error(error: reqwest::Error) -> io::Error {
    io::Error::other(root_cause(&error.without_url()))
}
