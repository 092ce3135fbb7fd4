//! Which requests are model calls, and what of them may travel on.

use axum::http::{HeaderMap, Method, Uri};
use serde::Deserialize;

use super::Api;
use super::api::Route;

/// The largest request that the vendors accept.
pub const MAX_BODY_BYTES: usize = 32 * 1024 * 1024;

/// A recognised model call.
#[derive(Debug, PartialEq)]
pub struct Call {
    pub api: Api,
    /// The path below the API version, with its query. Built from known parts, not copied.
    pub endpoint: String,
    /// False for a token count, which costs nothing and says nothing about the turn.
    pub generates: bool,
    model_in_path: Option<String>,
}

impl Call {
    pub fn recognise(method: &Method, uri: &Uri) -> Option<Self> {
        if method != Method::POST {
            return None;
        }
        let (version, path) = uri.path().strip_prefix('/')?.split_once('/')?;
        // CLIs disagree on whether a base URL has the version in it.
        let (version, path) = match (version, path.split_once('/')) {
            ("v1", Some(inner @ ("v1" | "v1beta", _))) => inner,
            ("models", _) => ("v1beta", &uri.path()[1..]),
            _ => (version, path),
        };
        let mut candidates = Api::ALL.into_iter().filter(|api| api.dialect().version() == version);
        let (api, Route { generates, model_in_path }) =
            candidates.find_map(|api| Some((api, api.dialect().route(path)?)))?;
        let query = uri.query().unwrap_or_default().split('&').find(|pair| matches!(*pair, "beta=true" | "alt=sse"));
        let endpoint = query.map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"));
        Some(Self { api, endpoint, generates, model_in_path })
    }

    /// The broker's path for this call, with `model` in it where the API has one there.
    pub fn path_for(&self, model: &str) -> String {
        format!("/{}/{}", self.api.dialect().version(), self.endpoint_for(model))
    }

    pub fn endpoint_for(&self, model: &str) -> String {
        let with_model = |named| self.endpoint.replacen(&format!("models/{named}"), &format!("models/{model}"), 1);
        self.model_in_path.as_ref().map_or_else(|| self.endpoint.clone(), with_model)
    }

    /// The model that the call asks for. A body that names two is not read.
    pub fn model(&self, body: &[u8]) -> Option<String> {
        #[derive(Deserialize)]
        struct Named {
            model: String,
        }
        self.model_in_path.clone().or_else(|| serde_json::from_slice::<Named>(body).ok().map(|named| named.model))
    }
}

/// The headers of a call that reach the provider. It is an allow-list, because gateways take
/// routing and account choices from headers.
pub fn forwarded_request_headers(headers: &HeaderMap) -> HeaderMap {
    const NAMES: [&str; 11] = [
        "accept",
        "anthropic-beta",
        "anthropic-version",
        "content-type",
        "openai-beta",
        "originator",
        "session-id",
        "user-agent",
        "x-app",
        "x-claude-code-session-id",
        "x-openai-internal-codex-responses-lite",
    ];
    keep(headers, &NAMES)
}

pub fn forwarded_response_headers(headers: &HeaderMap) -> HeaderMap {
    const NAMES: [&str; 6] =
        ["content-type", "request-id", "retry-after", "retry-after-ms", "x-request-id", "x-should-retry"];
    keep(headers, &NAMES)
}

fn keep(headers: &HeaderMap, names: &[&str]) -> HeaderMap {
    headers
        .iter()
        .filter(|(name, _)| names.contains(&name.as_str()) || name.as_str().starts_with("x-codex-"))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(uri: &str) -> Option<Call> {
        Call::recognise(&Method::POST, &uri.parse().unwrap())
    }

    #[test]
    fn only_model_calls_are_recognised() {
        for uri in ["/v1/files", "/v1/messages/batches", "/v1/responses/../files", "/v1beta/models/m:predict", "/"] {
            assert_eq!(post(uri), None, "{uri}");
        }
        assert_eq!(Call::recognise(&Method::GET, &"/v1/responses".parse().unwrap()), None);
        assert!(!post("/v1/messages/count_tokens").unwrap().generates);
    }

    #[test]
    fn unknown_query_parameters_are_dropped() {
        let call = post("/v1beta/models/gemini-2.5-pro:streamGenerateContent?key=x&alt=sse").unwrap();
        assert_eq!(call.endpoint, "models/gemini-2.5-pro:streamGenerateContent?alt=sse");
        assert_eq!(call.model(b"{}").as_deref(), Some("gemini-2.5-pro"));
    }

    #[test]
    fn a_doubled_or_missing_version_and_another_model_are_put_right() {
        assert_eq!(post("/v1/v1/messages").unwrap().path_for("m"), "/v1/messages");
        assert_eq!(post("/models/other:generateContent").unwrap().path_for("m"), "/v1beta/models/m:generateContent");
    }

    #[test]
    fn a_body_must_name_one_model() {
        let call = post("/v1/messages?beta=true").unwrap();
        assert_eq!(call.model(br#"{"model":"a"}"#).as_deref(), Some("a"));
        assert_eq!(call.model(br#"{"model":"a","model":"b"}"#), None);
    }

    #[test]
    fn credentials_and_routing_headers_are_dropped() {
        let headers: HeaderMap = ["authorization", "x-api-key", "openai-project", "host", "anthropic-beta"]
            .into_iter()
            .map(|name| (name.parse().unwrap(), "x".parse().unwrap()))
            .collect();
        assert_eq!(forwarded_request_headers(&headers).keys().collect::<Vec<_>>(), ["anthropic-beta"]);
    }
}
