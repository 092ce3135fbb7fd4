//! Forwards a Pod's MCP messages to the remote servers of its session, with their credentials.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::identity::{self, Identity};
use super::storage::{given_up, receive};
use super::{Broker, BrokerError, memories, warm};
use crate::cluster::{Tenant, is_sealed};
use crate::crd::{MAX_MCP_SERVERS, McpServer, McpTransport};
use crate::link::mcp_headers;
use crate::redact::{Redactor, is_sensitive};
use crate::store::{MemoryPlan, Turn};
use crate::text::root_cause;
use crate::{net, provider};

const MAX_MESSAGE_BYTES: usize = 4 * 1024 * 1024;
const GREETING_TIMEOUT: Duration = Duration::from_secs(30);
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// Messages that one Pod can be sending at once.
const SENDING: u32 = 8;
/// Answers that it can be waiting for. An SSE server's stream is one for as long as it lasts.
const OPEN: u32 = 2 * MAX_MCP_SERVERS as u32;

#[derive(Deserialize)]
pub struct Target {
    /// Where an SSE server has said that it takes messages.
    endpoint: Option<String>,
}

/// The Pod that sends a message, and the servers that it may send it to.
struct Caller {
    /// Its UID, or a warm one's name.
    pod: String,
    tenant: Arc<Tenant>,
    servers: Vec<McpServer>,
    memory: Option<MemoryPlan>,
    /// The latest of its session.
    turn: Option<Arc<Turn>>,
    time_limit: Duration,
    identity: Identity,
}

impl Caller {
    async fn identify(broker: &Broker, headers: &HeaderMap) -> Result<Self, BrokerError> {
        if let Some(pod) = net::bearer_token(headers).and_then(|token| broker.keyring.verify_warm(token)) {
            let tenant = broker.tenants.get(pod.tenant).ok_or_else(given_up)?;
            let (servers, memory) = broker.servers_of_warm_pod(&tenant, &pod).await?;
            return Ok(Self {
                pod: pod.name.to_owned(),
                tenant,
                servers,
                memory,
                turn: None,
                time_limit: GREETING_TIMEOUT,
                identity: Identity { tenant: pod.tenant.into(), harness: pod.harness.into(), ..Identity::default() },
            });
        }
        let pod_uid = broker.pod_uid(headers)?;
        let session = broker.ledger.session_of_pod(pod_uid).await?.ok_or_else(given_up)?;
        let tenant = broker.tenants.get(&session.tenant).ok_or_else(given_up)?;
        // The latest turn's, so that a server which was removed or disabled is out of reach at once.
        let turn = broker.ledger.latest_turn(&session.tenant, &session.session_id).await?.ok_or_else(given_up)?;
        let time_limit = Duration::from_secs(turn.plan.options.timeout_seconds.into());
        let identity = Identity::of(&turn);
        let servers = turn.plan.servers.clone();
        let memory = turn.plan.memory.clone();
        Ok(Self { pod: pod_uid.to_owned(), tenant, servers, memory, turn: Some(Arc::new(turn)), time_limit, identity })
    }
}

pub async fn forward(
    State(broker): State<Arc<Broker>>,
    Path(name): Path<String>,
    Query(target): Query<Target>,
    method: Method,
    headers: HeaderMap,
    request: Request,
) -> Result<Response, BrokerError> {
    let Caller { pod, tenant, servers, memory, turn, time_limit, identity } =
        Caller::identify(&broker, &headers).await?;
    if let Some(MemoryPlan { may_write, .. }) = memory.filter(|memory| memory.server == name) {
        return memories::Handler { broker, tenant, may_write, turn }.serve(&pod, request).await;
    }
    let server =
        servers.iter().find(|server| server.name == name).filter(|_| matches!(method, Method::GET | Method::POST));
    let server =
        server.ok_or_else(|| BrokerError::new(StatusCode::NOT_FOUND, "the session has no such server".into()))?;

    let failed = |why: &str| BrokerError::new(StatusCode::BAD_GATEWAY, why.to_owned());
    let url =
        address(server, target.endpoint.as_deref()).ok_or_else(|| failed("its endpoint is not at its own origin"))?;
    let reach = broker.catalog.reach(&tenant, &url).map_err(failed)?;
    let client = reach.client().await.map_err(failed)?;

    let open = broker.semaphores.acquire(&format!("open {pod}"), OPEN, 1).await;
    let sending = broker.semaphores.acquire(&format!("sending {pod}"), SENDING, 1).await;
    let message = receive(request.into_body(), MAX_MESSAGE_BYTES).await?;
    if identity.session.is_none() && !warm::is_greeting(&message) {
        return Err(BrokerError::new(StatusCode::FORBIDDEN, "the Pod has no session yet".into()));
    }
    let mut refused_token = None;
    let (answer, redactor) = loop {
        let access_token = broker.access_token(&tenant, server, refused_token.as_deref()).await?;
        let issued = Issued { access_token: access_token.clone(), identity: broker.identity_token(&identity, &url) };
        let (credentials, redactor) =
            credentials(&broker, &tenant, server, issued).ok_or_else(|| failed("its credential is missing"))?;
        let request = client.request(method.clone(), url.clone()).headers(mcp_headers(&headers));
        let request = credentials.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let answer = timeout(time_limit, request.body(message.clone()).send()).await;
        let answer = answer.map_err(|_| failed("it did not answer"))?;
        let answer = answer.map_err(|error| failed(&format!("it cannot be reached: {}", root_cause(&error))))?;
        // An access token can be revoked early. A server that refuses it has not acted on the message.
        if answer.status() != StatusCode::UNAUTHORIZED || access_token.is_none() || refused_token.is_some() {
            break (answer, redactor);
        }
        refused_token = access_token;
    };
    drop(sending);
    if !answer.status().is_success() {
        return refusal(answer, &redactor).await;
    }
    let status = answer.status();
    let headers = mcp_headers(answer.headers());
    // A tool may echo its request.
    Ok((status, headers, Body::from_stream(redactor.mask_stream(answer.bytes_stream()).inspect(move |_| _ = &open)))
        .into_response())
}

/// What the Pod learns of an answer with an error status. Since 2026-07-28, a server's JSON-RPC errors
/// come with 400 or 404, and are masked like any result. Other bodies are not quoted, since a gateway's
/// page may repeat the credential in any form.
async fn refusal(answer: reqwest::Response, redactor: &Redactor) -> Result<Response, BrokerError> {
    let status = answer.status();
    if matches!(status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND) {
        let body = timeout(ERROR_BODY_TIMEOUT, provider::error_body(answer)).await.unwrap_or_default();
        let reply: Value = serde_json::from_str(&body).unwrap_or_default();
        if reply["jsonrpc"] == "2.0" && reply["error"]["code"].is_i64() {
            let mut body = body.into_bytes();
            redactor.mask(&mut body);
            return Ok((status, [(header::CONTENT_TYPE, "application/json")], body).into_response());
        }
    }
    Err(BrokerError::new(status, format!("it answered HTTP {}", status.as_u16())))
}

fn address(server: &McpServer, endpoint: Option<&str>) -> Option<Url> {
    let url = Url::parse(&server.url).ok()?;
    match endpoint.filter(|_| server.transport == Some(McpTransport::Sse)) {
        Some(endpoint) => url.join(endpoint).ok().filter(|target| target.origin() == url.origin()),
        None => Some(url),
    }
}

/// The tokens that are made for one request.
struct Issued {
    access_token: Option<String>,
    identity: String,
}

/// The headers to add, and what in them is secret.
fn credentials(
    broker: &Broker,
    tenant: &Tenant,
    server: &McpServer,
    issued: Issued,
) -> Option<(Vec<(String, String)>, Redactor)> {
    let open = |value: &String| {
        if is_sealed(value) {
            broker.keyring.unseal(&tenant.namespace, &server.url, value)
        } else {
            Some(value.clone())
        }
    };
    let mut headers = vec![(identity::HEADER.to_owned(), issued.identity.clone())];
    let mut secrets = vec![issued.identity];
    let is_reserved = |name: &str| ["host", identity::HEADER].iter().any(|ours| name.eq_ignore_ascii_case(ours));
    for (name, stored) in server.headers.iter().filter(|(name, _)| !is_reserved(name)) {
        let value = open(stored)?;
        secrets.extend(is_sensitive(name).then(|| value.trim_start_matches("Bearer ").to_owned()));
        headers.push((name.clone(), value));
    }
    let token = match (&server.auth, &server.auth_secret_ref) {
        (Some(sealed), _) => Some(open(sealed)?.trim_start_matches("Bearer ").to_owned()),
        (None, Some(reference)) => Some(tenant.secret(reference)?),
        (None, None) => issued.access_token,
    };
    headers.extend(token.iter().map(|token| ("authorization".to_owned(), format!("Bearer {token}"))));
    Some((headers, Redactor::new(secrets.into_iter().chain(token))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The body that a Pod gets for a server's error.
    async fn passed_on(status: u16, body: &str) -> String {
        let answer = axum::http::Response::builder().status(status).body(body.to_owned()).unwrap();
        let response = refusal(answer.into(), &Redactor::new(["the-secret-token".to_owned()])).await.into_response();
        assert_eq!(response.status(), status);
        String::from_utf8(axum::body::to_bytes(response.into_body(), 1000).await.unwrap().into()).unwrap()
    }

    #[tokio::test]
    async fn only_a_protocol_error_is_quoted_and_without_the_credential() {
        let error = r#"{"jsonrpc": "2.0", "id": 1, "error": {"code": -32022, "message": "no the-secret-token"}}"#;
        for status in [400, 404] {
            let body = passed_on(status, error).await;
            assert_eq!(serde_json::from_str::<Value>(&body).unwrap()["error"]["code"], -32022);
            assert!(!body.contains("the-secret-token"), "{body}");
        }
        for (status, body) in [(401, error), (500, error), (400, "no the-secret-token")] {
            let message = provider::error_message(&passed_on(status, body).await);
            assert_eq!(message, Some(format!("it answered HTTP {status}")));
        }
    }

    #[test]
    fn the_headers_of_every_version_are_forwarded_and_the_pods_token_is_not() {
        let needed = ["mcp-session-id", "mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-region"];
        let sent = needed
            .iter()
            .chain(&["authorization", identity::HEADER])
            .map(|name| (name.parse().unwrap(), "x".parse().unwrap()));
        assert_eq!(mcp_headers(&sent.collect()).keys().collect::<Vec<_>>(), needed);
    }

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
