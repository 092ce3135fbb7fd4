//! Network plumbing shared by the operator and the runner.

mod certificate;
mod guard;
mod hosts;
mod lines;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod mcp;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod oauth;
mod renewed;
mod retry;
mod scope;
#[cfg(target_os = "linux")]
mod serve;
pub mod sse;
mod tls;
mod tunnel;

pub use certificate::Certificate;
pub use guard::{Guard, Reach};
pub use hosts::Destination;
pub use lines::lines;
#[cfg(all(feature = "operator", target_os = "linux"))]
pub use mcp::answer_mcp;
#[cfg(all(feature = "operator", target_os = "linux"))]
pub use oauth::OAuthHttp;
pub use renewed::Renewed;
pub use retry::{Backoff, Transient, retry};
pub use scope::PrivateRanges;
#[cfg(target_os = "linux")]
pub use serve::{Drain, listen, serve};
pub use sse::{events, is_event_stream};
pub use tls::{Identity, PublicKey, anonymous_client};

use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use axum::http::{HeaderMap, Request, Response, header};

/// An HTTP client that follows no redirect, so that a credential goes only where it was aimed,
/// and that notices a peer which vanished without closing its connection.
pub fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        // Web application firewalls refuse a request that has none.
        .user_agent(concat!("uhp-operator/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
        .pool_idle_timeout(Duration::from_secs(50))
        .tcp_keepalive(Duration::from_secs(10))
        .tcp_keepalive_interval(Duration::from_secs(5))
        .tcp_keepalive_retries(3)
}

/// Sends a request and reads its answer up to a MiB, for a library that brings no HTTP client of its own.
pub async fn exchange(http: &reqwest::Client, request: Request<Vec<u8>>) -> reqwest::Result<Response<Vec<u8>>> {
    let mut request = reqwest::Request::try_from(request)?;
    *request.timeout_mut() = Some(Duration::from_secs(10));
    let mut answer = http.execute(request).await?;
    let mut response = Response::new(Vec::new());
    *response.status_mut() = answer.status();
    *response.headers_mut() = answer.headers().clone();
    while response.body().len() < 1 << 20
        && let Some(chunk) = answer.chunk().await?
    {
        response.body_mut().extend_from_slice(&chunk);
    }
    Ok(response)
}

/// The token of an `Authorization: Bearer` header.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// 256 random bits, in hex.
pub fn random_token() -> String {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a random source");
    hex::encode(bytes)
}

/// What is stored of an API key.
pub fn token_hash(token: &str) -> String {
    hex::encode(digest(&SHA256, token.as_bytes()))
}

/// Resolves when the process is asked to stop.
#[cfg(target_os = "linux")]
pub async fn termination() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    signal(SignalKind::terminate())?.recv().await;
    Ok(())
}
