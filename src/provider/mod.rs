//! The model APIs: their paths, credentials, errors and usage figures.

mod attempts;
mod betas;
mod call;
mod calls;
mod chat_delta;
mod error;
mod event_stream;
mod facts;
mod ghost;
mod history;
mod hosted;
pub(crate) mod image;
mod meter;
mod offer;
mod opening;
mod price;
mod repair;
mod rewrite;
mod stop;
mod thinking;

pub use self::image::Image;
pub use attempts::{Attempt, Attempts};
pub use betas::{keep_betas, take_betas};
pub use call::{Call, MAX_BODY_BYTES, forwarded_request_headers, forwarded_response_headers};
pub use calls::{Calls, Form, Seen, ToolCall};
pub use chat_delta::normalize_chat_chunk;
pub use error::{Complaint, ErrorAnswer, error_body, error_message, error_response, is_transient};
pub use event_stream::EventStream;
pub use facts::{Capabilities, ModelFacts, Thinking};
pub use ghost::{Ghost, Said};
pub use history::{History, ImageEdit, UNSIGNED};
pub use hosted::Hosted;
pub use meter::{Reading, Tokens, metered};
pub use offer::Tool;
pub use opening::surface_early_error;
pub use price::{Allowance, Cost, Price, Spend};
pub use repair::{Change, Repairs};
pub use rewrite::Request;
pub use stop::Stop;
pub use thinking::Effort;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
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

    /// Bytes that keep a silent stream open, and that the API's clients pass over.
    pub fn keep_alive(self) -> &'static str {
        match self {
            Self::AnthropicMessages => "event: ping\ndata: {\"type\":\"ping\"}\n\n",
            Self::OpenaiResponses | Self::OpenaiChat => ": keep-alive\n\n",
            // Google's SDKs take a comment for a broken event.
            Self::Gemini => "\n",
        }
    }

    /// Whether an error answer says that the key itself is wrong.
    pub fn rejects_key(self, status: StatusCode, body: &str) -> bool {
        status == StatusCode::UNAUTHORIZED || (self == Self::Gemini && body.contains("API_KEY_INVALID"))
    }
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
