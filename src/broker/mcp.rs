//! Forwards a Pod's MCP messages to the remote servers of its session, with their credentials.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use serde::Deserialize;
use tokio::time::timeout;
use url::Url;

use super::storage::{given_up, receive};
use super::{Broker, Rejection};
use crate::cluster::{Tenant, is_sealed};
use crate::crd::{MAX_MCP_SERVERS, McpServer, McpTransport};
use crate::link::mcp_headers;
use crate::redact::{Redactor, is_sensitive};
use crate::text::root_cause;

const MAX_MESSAGE_BYTES: usize = 4 * 1024 * 1024;
/// Messages that one Pod can be sending at once.
const SENDING: u32 = 8;
/// Answers that it can be waiting for. An SSE server's stream is one for as long as it lasts.
const OPEN: u32 = 2 * MAX_MCP_SERVERS as u32;

#[derive(Deserialize)]
pub struct Target {
    /// Where an SSE server has said that it takes messages.
    endpoint: Option<String>,
}

pub async fn forward(
    State(broker): State<Arc<Broker>>,
    Path(name): Path<String>,
    Query(target): Query<Target>,
    method: Method,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Rejection> {
    let pod_uid = broker.pod_uid(&headers)?;
    let claim = broker.ledger.pod_with_uid(pod_uid).await?.ok_or_else(given_up)?;
    let tenant = broker.tenants.get(&claim.tenant).ok_or_else(given_up)?;
    // The latest turn's, so that a server which was removed or disabled is out of reach at once.
    let plan = broker.ledger.latest_turn(&claim.tenant, &claim.session_id).await?.ok_or_else(given_up)?.plan;
    let server =
        plan.servers.iter().find(|server| server.name == name).filter(|_| matches!(method, Method::GET | Method::POST));
    let server = server.ok_or_else(|| Rejection(StatusCode::NOT_FOUND, "the session has no such server".into()))?;

    let failed = |why: &str| Rejection(StatusCode::BAD_GATEWAY, why.to_owned());
    let url =
        address(server, target.endpoint.as_deref()).ok_or_else(|| failed("its endpoint is not at its own origin"))?;
    let reach = broker.catalog.reach(&tenant, &url).map_err(failed)?;
    let (credentials, redactor) =
        credentials(&broker, &tenant, server).ok_or_else(|| failed("its credential is missing"))?;
    let request = reach.client().await.map_err(failed)?.request(method, url).headers(mcp_headers(&headers));
    let request = credentials.into_iter().fold(request, |request, (name, value)| request.header(name, value));

    let open = broker.lanes.enter(&format!("open {pod_uid}"), OPEN, 1).await;
    let sending = broker.lanes.enter(&format!("sending {pod_uid}"), SENDING, 1).await;
    let sent = request.body(receive(body, MAX_MESSAGE_BYTES).await?).send();
    let answer = timeout(Duration::from_secs(plan.terms.timeout_seconds.into()), sent)
        .await
        .map_err(|_| failed("it did not answer"))?;
    let answer = answer.map_err(|error| failed(&format!("it cannot be reached: {}", root_cause(&error))))?;
    drop(sending);
    if !answer.status().is_success() {
        // Not quoted, since it may repeat the credential.
        return Err(Rejection(answer.status(), format!("it answered HTTP {}", answer.status().as_u16())));
    }
    let (status, headers) = (answer.status(), mcp_headers(answer.headers()));
    // A tool may echo its request.
    Ok((status, headers, Body::from_stream(redactor.mask_stream(answer.bytes_stream()).inspect(move |_| _ = &open)))
        .into_response())
}

fn address(server: &McpServer, endpoint: Option<&str>) -> Option<Url> {
    let url = Url::parse(&server.url).ok()?;
    match endpoint.filter(|_| server.transport == Some(McpTransport::Sse)) {
        Some(endpoint) => url.join(endpoint).ok().filter(|target| target.origin() == url.origin()),
        None => Some(url),
    }
}

/// The headers to add, and what in them is secret.
fn credentials(broker: &Broker, tenant: &Tenant, server: &McpServer) -> Option<(Vec<(String, String)>, Redactor)> {
    let open = |value: &String| {
        if is_sealed(value) {
            broker.keyring.unseal(&tenant.namespace, &server.url, value)
        } else {
            Some(value.clone())
        }
    };
    let (mut headers, mut secrets) = (Vec::new(), Vec::new());
    for (name, stored) in server.headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("host")) {
        let value = open(stored)?;
        secrets.extend(is_sensitive(name).then(|| value.trim_start_matches("Bearer ").to_owned()));
        headers.push((name.clone(), value));
    }
    let token = match (&server.auth, &server.auth_secret_ref) {
        (Some(sealed), _) => Some(open(sealed)?.trim_start_matches("Bearer ").to_owned()),
        (None, Some(reference)) => Some(tenant.secret(reference)?),
        (None, None) => None,
    };
    headers.extend(token.iter().map(|token| ("authorization".to_owned(), format!("Bearer {token}"))));
    Some((headers, Redactor::new(secrets.into_iter().chain(token))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_can_aim_a_credential_at_no_other_origin() {
        let target = |transport: &str, endpoint| {
            let server = serde_json::json!({"name": "s", "url": "https://a.example/sse", "transport": transport});
            address(&serde_json::from_value(server).unwrap(), Some(endpoint)).map(String::from)
        };
        assert_eq!(target("sse", "/messages?id=1").unwrap(), "https://a.example/messages?id=1");
        assert_eq!([target("sse", "//b.example/"), target("sse", "http://a.example/")], [None, None]);
        assert_eq!(target("http", "/admin").unwrap(), "https://a.example/sse");
    }
}
