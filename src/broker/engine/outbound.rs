//! Calls a harness's APIs and webhooks for its engine, with credentials that the Pod never has.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use url::Url;

use super::{Broker, BrokerError, EngineCall, missing, receive};
use crate::broker::identity::{self, Identity};
use crate::crd::SecretKeyRef;
use crate::engine::{ApiServer, SecretRef};
use crate::link::TURN_HEADER;
use crate::redact::{Redactor, is_sensitive};
use crate::text::root_cause;

const MAX_REQUEST_BYTES: usize = 4 * 1024 * 1024;
const MAX_ANSWER_BYTES: usize = 16 * 1024 * 1024;
/// The Pod's own, and those that would change where a request goes or how its answer reads.
const WITHHELD: [&str; 7] =
    ["accept-encoding", "authorization", "connection", "content-length", "host", "transfer-encoding", TURN_HEADER];

struct Target<'a> {
    url: Option<Url>,
    headers: &'a BTreeMap<String, String>,
    token: Option<&'a SecretRef>,
    time_limit: Duration,
}

impl<'a> Target<'a> {
    fn of(server: &'a ApiServer, url: Option<Url>) -> Self {
        Self { url, headers: &server.headers, token: server.auth_secret_ref.as_ref(), time_limit: server.time_limit() }
    }
}

impl EngineCall {
    fn api(&self, name: &str) -> Result<&ApiServer, BrokerError> {
        self.plan()?.apis.iter().find(|server| server.name == name).ok_or_else(|| missing("such API"))
    }
}

pub async fn document(
    State(broker): State<Arc<Broker>>,
    Path(name): Path<String>,
    request: Request,
) -> Result<Response, BrokerError> {
    let call = EngineCall::of(&broker, request.headers()).await?;
    let server = call.api(&name)?;
    forward(&broker, &call, Target::of(server, server.doc_url.parse().ok()), request).await
}

pub async fn call(
    State(broker): State<Arc<Broker>>,
    Path(parts): Path<HashMap<String, String>>,
    request: Request,
) -> Result<Response, BrokerError> {
    let call = EngineCall::of(&broker, request.headers()).await?;
    let server = call.api(&parts["name"])?;
    // From the URI, since the extractor decodes escapes that the API must see.
    let rest =
        request.uri().path_and_query().and_then(|whole| whole.as_str().splitn(8, '/').nth(7)).unwrap_or_default();
    forward(&broker, &call, Target::of(server, address(server, rest)), request).await
}

pub async fn hook(
    State(broker): State<Arc<Broker>>,
    Path(name): Path<String>,
    request: Request,
) -> Result<Response, BrokerError> {
    let call = EngineCall::of(&broker, request.headers()).await?;
    let hook = call.plan()?.hooks.iter().find(|hook| hook.name == name).ok_or_else(|| missing("such webhook"))?;
    let url = hook.url.as_ref().and_then(|url| url.parse().ok());
    let headers = &BTreeMap::new();
    forward(
        &broker,
        &call,
        Target { url, headers, token: hook.auth_secret_ref.as_ref(), time_limit: hook.time_limit() },
        request,
    )
    .await
}

/// `None` unless `rest` leads to a place under the API's base.
fn address(server: &ApiServer, rest: &str) -> Option<Url> {
    let mut base: Url = server.api_base_url.as_ref().unwrap_or(&server.doc_url).parse().ok()?;
    base.set_path(&format!("{}/", if server.api_base_url.is_some() { base.path().trim_end_matches('/') } else { "" }));
    let url = base.join(&format!("./{rest}")).ok()?;
    (url.origin() == base.origin() && url.path().starts_with(base.path())).then_some(url)
}

async fn forward(
    broker: &Broker,
    call: &EngineCall,
    target: Target<'_>,
    request: Request,
) -> Result<Response, BrokerError> {
    let failed = |why: &str| BrokerError::new(StatusCode::BAD_GATEWAY, why.to_owned());
    let tenant = broker.tenants.get(&call.live.turn.tenant).ok_or_else(BrokerError::turn_over)?;
    let url =
        target.url.ok_or_else(|| BrokerError::new(StatusCode::BAD_REQUEST, "the path leads out of the API".into()))?;
    let token = target.token.map(|reference| {
        tenant.secret(&SecretKeyRef::from(reference)).ok_or_else(|| failed("its credential is missing"))
    });
    let token = token.transpose()?;

    let (head, body) = request.into_parts();
    let mut headers: HeaderMap = head
        .headers
        .iter()
        .filter(|(name, _)| !WITHHELD.contains(&name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    let bearer = token.as_ref().map(|token| ("authorization".to_owned(), format!("Bearer {token}")));
    let caller = broker.identity_token(&Identity::of(&call.live.turn), &url);
    let added = target.headers.clone().into_iter().chain(bearer).chain([(identity::HEADER.to_owned(), caller.clone())]);
    for (name, value) in added.filter(|(name, _)| !name.eq_ignore_ascii_case("host")) {
        let (name, value) = header::HeaderName::try_from(name)
            .ok()
            .zip(HeaderValue::try_from(value).ok())
            .ok_or_else(|| failed("a header is not valid"))?;
        headers.insert(name, value);
    }
    let reach = broker.catalog.reach(&tenant, &url).map_err(failed)?;
    let client = reach.client().await.map_err(failed)?;
    let sent = client
        .request(head.method, url)
        .headers(headers)
        .body(receive(body, MAX_REQUEST_BYTES).await?)
        .timeout(target.time_limit);
    let unreachable =
        |error: reqwest::Error| failed(&format!("it cannot be reached: {}", root_cause(&error.without_url())));
    let answer = match sent.send().await {
        Ok(answer) => answer,
        // The engine tries such a call again, unlike one that the API itself answered with 502.
        Err(error) => return Ok(([("uhp-unreachable", "1")], unreachable(error)).into_response()),
    };

    let status = answer.status();
    let kind = answer.headers().get(header::CONTENT_TYPE).cloned();
    let mut chunks = answer.bytes_stream();
    let mut whole = Vec::new();
    while let Some(chunk) = chunks.next().await {
        whole.extend_from_slice(&chunk.map_err(unreachable)?);
        if whole.len() > MAX_ANSWER_BYTES {
            return Err(failed(&format!("its answer has over {MAX_ANSWER_BYTES} bytes")));
        }
    }
    // Some APIs repeat a request's headers, above all in errors.
    let in_headers = target
        .headers
        .iter()
        .filter(|(name, _)| is_sensitive(name))
        .map(|(_, value)| value.trim_start_matches("Bearer ").to_owned());
    Redactor::new(in_headers.chain(token).chain([caller])).mask(&mut whole);
    Ok((status, kind.map(|kind| [(header::CONTENT_TYPE, kind)]), Body::from(whole)).into_response())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_can_aim_a_credential_at_nothing_outside_the_api() {
        let target = |base: Option<&str>, rest| {
            let server = ApiServer {
                doc_url: "https://a.example/docs/api.json?v=2".into(),
                api_base_url: base.map(Into::into),
                ..ApiServer::default()
            };
            address(&server, rest).map(String::from)
        };
        let base = Some("https://b.example/v1");
        assert_eq!(target(None, "pets/a%2Fb?q=1").unwrap(), "https://a.example/pets/a%2Fb?q=1");
        assert_eq!(target(base, "/c.example/x").unwrap(), "https://b.example/v1//c.example/x");
        assert_eq!(target(base, "https://c.example").unwrap(), "https://b.example/v1/https://c.example");
        assert_eq!(["../admin", "%2e%2E/admin", "..\\admin"].map(|rest| target(base, rest)), [None, None, None]);
    }
}
