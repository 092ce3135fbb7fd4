//! The model APIs: their paths, credentials, errors and usage figures.

mod call;
mod calls;
mod event_stream;
mod ghost;
mod hosted;
mod meter;
mod offer;
mod price;
mod rewrite;

pub use call::{Call, MAX_BODY_BYTES, forwarded_request_headers, forwarded_response_headers};
pub use calls::{Calls, Form, Seen, ToolCall};
pub use event_stream::EventStream;
pub use ghost::{Ghost, Said};
pub use hosted::Hosted;
pub use meter::{Reading, Tokens, metered};
pub use offer::Tool;
pub use price::{Allowance, Cost, Price, Spend};
pub use rewrite::{Effort, Request};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    AnthropicMessages,
    OpenaiResponses,
    OpenaiChat,
    Gemini,
}

impl Api {
    /// The address of `endpoint` at a provider. A base URL means what it does to the vendor's SDK,
    /// and may also have or lack the version segment where that is unambiguous.
    pub fn url(self, base: Option<&Url>, endpoint: &str) -> String {
        let (vendor, version) = match self {
            Self::AnthropicMessages => ("https://api.anthropic.com", "v1"),
            Self::OpenaiResponses | Self::OpenaiChat => ("https://api.openai.com", "v1"),
            Self::Gemini => ("https://generativelanguage.googleapis.com", "v1beta"),
        };
        let path = base.map_or("", |base| base.path().trim_end_matches('/'));
        let versioned = match self {
            Self::OpenaiResponses | Self::OpenaiChat => !path.is_empty(),
            Self::AnthropicMessages | Self::Gemini => path.ends_with("/v1") || path.ends_with("/v1beta"),
        };
        let base = base.map_or(vendor, |base| base.as_str().trim_end_matches('/'));
        if versioned { format!("{base}/{endpoint}") } else { format!("{base}/{version}/{endpoint}") }
    }

    pub fn authorize(self, request: reqwest::RequestBuilder, key: Option<&str>) -> reqwest::RequestBuilder {
        match (self, key) {
            (_, None) => request,
            (Self::AnthropicMessages, Some(key)) => request.header("x-api-key", key),
            (Self::OpenaiResponses | Self::OpenaiChat, Some(key)) => request.bearer_auth(key),
            (Self::Gemini, Some(key)) => request.header("x-goog-api-key", key),
        }
    }

    /// Whether an error answer says that the key itself is wrong.
    pub fn rejects_key(self, status: StatusCode, body: &str) -> bool {
        status == StatusCode::UNAUTHORIZED || (self == Self::Gemini && body.contains("API_KEY_INVALID"))
    }
}

/// An error in a shape that clients of all four APIs read.
pub fn error_response(status: StatusCode, message: &str) -> Response {
    let kind = if status.is_server_error() { "api_error" } else { "invalid_request_error" };
    (status, Json(json!({"type": "error", "error": {"type": kind, "message": message}}))).into_response()
}

/// The start of an error answer.
pub async fn error_body(mut answer: reqwest::Response) -> String {
    const ENOUGH: usize = 64 * 1024;
    let mut body = Vec::new();
    while body.len() < ENOUGH
        && let Ok(Some(chunk)) = answer.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}

/// The explanation in a provider's error body, if it is JSON and has one.
pub fn error_message(body: &str) -> Option<String> {
    let body: Value = serde_json::from_str(body).ok()?;
    [&body["error"]["message"], &body["error"], &body["message"]]
        .iter()
        .find_map(|value| value.as_str())
        .map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_urls_work_with_and_without_the_version() {
        for (api, base, expected) in [
            (Api::AnthropicMessages, None, "https://api.anthropic.com/v1/x"),
            (Api::AnthropicMessages, Some("http://g/anthropic/"), "http://g/anthropic/v1/x"),
            (Api::AnthropicMessages, Some("http://g/v1"), "http://g/v1/x"),
            (Api::OpenaiResponses, None, "https://api.openai.com/v1/x"),
            (Api::OpenaiChat, Some("http://ollama:11434"), "http://ollama:11434/v1/x"),
            (Api::OpenaiChat, Some("http://g/v1beta/openai/"), "http://g/v1beta/openai/x"),
            (Api::Gemini, Some("http://g"), "http://g/v1beta/x"),
        ] {
            assert_eq!(api.url(base.map(|base| base.parse().unwrap()).as_ref(), "x"), expected);
        }
    }
}
