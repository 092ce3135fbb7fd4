//! Requests to a UHP server.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{ClientBuilder, Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::{items, text};
use crate::text::{clip, root_cause};

pub const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Client {
    http: reqwest::Client,
    base: Url,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach {server}: {}", root_cause(.cause))]
    Unreachable { server: String, cause: reqwest::Error },
    #[error("{message}")]
    Refused { status: StatusCode, message: String },
}

impl ClientError {
    pub fn has_status(&self, wanted: StatusCode) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }

    /// As while a server restarts, behind a proxy or not.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Unreachable { .. } => true,
            Self::Refused { status, .. } => matches!(status.as_u16(), 502..=504),
        }
    }
}

impl Client {
    /// `url` may end in `/v1`, as the OpenAI SDKs want it.
    pub fn new(builder: ClientBuilder, url: &str, key: Option<&str>, tenant: Option<&str>) -> anyhow::Result<Self> {
        let base = Url::parse(url.trim().trim_end_matches('/').trim_end_matches("/v1")).ok();
        let base = base.filter(|base| matches!(base.scheme(), "http" | "https"));
        let base = base.with_context(|| format!("'{url}' is not an http or https URL"))?;
        let mut headers = HeaderMap::new();
        if let Some(key) = key {
            let mut bearer = HeaderValue::try_from(format!("Bearer {key}"))
                .map_err(|_| anyhow!("the API key has a character that no key can have"))?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        if let Some(tenant) = tenant {
            headers.insert(crate::uhp::TENANT_HEADER, tenant.try_into().context("the namespace is not valid")?);
        }
        let agent = concat!("uhpctl/", env!("CARGO_PKG_VERSION"));
        Ok(Self { http: builder.default_headers(headers).user_agent(agent).build()?, base })
    }

    /// Each of `path` is one segment after `/v1`, whatever it holds.
    pub fn request(&self, method: Method, path: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().push("v1").extend(path);
        for (name, value) in query.iter().filter(|(_, value)| !value.is_empty()) {
            url.query_pairs_mut().append_pair(name, value);
        }
        self.http.request(method, url)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        let answer = request.send().await.map_err(|cause| self.unreachable(cause))?;
        let status = answer.status();
        if status.is_success() {
            return Ok(answer);
        }
        let body = answer.text().await.unwrap_or_default();
        let error = serde_json::from_str::<Value>(&body).unwrap_or_default()["error"].clone();
        let message = match text(&error["message"]) {
            "" => format!("the server answered {status}: {}", clip(body.trim(), 200)),
            message => format!("{message} ({})", text(&error["code"])),
        };
        Err(ClientError::Refused { status, message })
    }

    pub async fn json(&self, request: RequestBuilder) -> anyhow::Result<Value> {
        let body = self.send(request).await?.bytes().await.map_err(|cause| self.unreachable(cause))?;
        let value: Value = serde_json::from_slice(&body).unwrap_or_default();
        ensure!(value.is_object(), "{} did not answer as a UHP server does", self.server());
        Ok(value)
    }

    pub async fn call(&self, method: Method, path: &[&str], query: &[(&str, &str)]) -> anyhow::Result<Value> {
        self.json(self.request(method, path, query).timeout(TIMEOUT)).await
    }

    pub async fn get(&self, path: &[&str]) -> anyhow::Result<Value> {
        self.call(Method::GET, path, &[]).await
    }

    pub async fn post(&self, path: &[&str], body: &Value) -> anyhow::Result<Value> {
        self.json(self.request(Method::POST, path, &[]).json(body).timeout(TIMEOUT)).await
    }

    /// All that a listing has under `field`, from each of its pages.
    pub async fn get_all(&self, path: &[&str], query: &[(&str, &str)], field: &str) -> anyhow::Result<Vec<Value>> {
        self.get_pages(path, &[query, &[("limit", "1000")]].concat(), field, "next_cursor").await
    }

    /// The same, for a listing that has the next page's cursor under `next`.
    pub async fn get_pages(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        field: &str,
        next: &str,
    ) -> anyhow::Result<Vec<Value>> {
        let mut all = Vec::new();
        let mut cursor = String::new();
        loop {
            let page = self.call(Method::GET, path, &[query, &[("cursor", &cursor)]].concat()).await?;
            all.extend_from_slice(items(&page[field]));
            cursor = text(&page[next]).to_owned();
            if cursor.is_empty() {
                return Ok(all);
            }
        }
    }

    fn unreachable(&self, cause: reqwest::Error) -> ClientError {
        ClientError::Unreachable { server: self.server(), cause }
    }

    fn server(&self) -> String {
        self.base.origin().ascii_serialization()
    }
}

/// Whether the call is worth repeating, as while a server restarts.
pub fn may_pass(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(ClientError::may_pass)
}

pub fn has_status(error: &anyhow::Error, status: StatusCode) -> bool {
    error.downcast_ref::<ClientError>().is_some_and(|failure| failure.has_status(status))
}
