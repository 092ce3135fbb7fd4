//! The runner as a CLI's stdio MCP server: a plugin's process, or a bridge to a remote server.

mod bridge;

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use anyhow::Context;
use futures::{Stream, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::BufReader;
use url::Url;

use crate::engine::mcp::client::{Endpoint, Remote};
use crate::net;
use crate::provider::MAX_BODY_BYTES;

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

/// Serves the CLI in the name of the Streamable HTTP server that the relay has at `url`.
pub async fn bridge_http(url: &str) -> anyhow::Result<()> {
    serve(Endpoint::Http(remote(url)?)).await;
    Ok(())
}

/// The same for an SSE server. The broker knows its address, and so is the one to resolve its endpoint.
pub async fn bridge_sse(url: &str) -> anyhow::Result<()> {
    let resolve = |url: &Url, endpoint: &str| Ok(Url::parse_with_params(url.as_str(), [("endpoint", endpoint)])?);
    serve(Endpoint::Sse(remote(url)?, resolve)).await;
    Ok(())
}

async fn serve(endpoint: Endpoint) {
    bridge::run(endpoint, messages(MAX_BODY_BYTES), |message| println!("{message}")).await;
}

fn remote(url: &str) -> anyhow::Result<Remote> {
    Ok(Remote { http: client()?, url: url.parse()?, headers: Default::default() })
}

/// An HTTP client for loopback alone, so it needs no certificates, which a team's own image may lack.
pub(super) fn client() -> reqwest::Result<reqwest::Client> {
    net::client().no_proxy().tls_certs_only([]).build()
}

/// The JSON lines on stdin.
pub(super) fn messages<T: DeserializeOwned>(max_bytes: usize) -> impl Stream<Item = T> {
    net::lines(BufReader::new(tokio::io::stdin()), max_bytes)
        .filter_map(|line| std::future::ready(serde_json::from_slice(&crate::text::mend_surrogates(&line)).ok()))
}
