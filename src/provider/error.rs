//! A provider's error answers, and what they complain of.

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Api, forwarded_response_headers};

/// Optional fields that only some models or servers take.
const OPTIONAL_FIELDS: [&str; 7] =
    ["temperature", "top_p", "top_k", "reasoning_content", "prompt_cache_key", "parallel_tool_calls", "thinking"];

/// An answer with an error status, read whole.
#[derive(Clone, Debug)]
pub struct ErrorAnswer {
    pub status: StatusCode,
    /// Only those that may be passed on.
    pub headers: HeaderMap,
    pub body: String,
}

impl ErrorAnswer {
    pub async fn read(answer: reqwest::Response) -> Self {
        let status = answer.status();
        let headers = forwarded_response_headers(answer.headers());
        Self { status, headers, body: error_body(answer).await }
    }

    /// What the provider finds wrong with the request, or `None` if the fault lies elsewhere.
    pub fn complaint(&self) -> Option<Complaint> {
        let complaint = Complaint::in_text(&self.body);
        match self.status.as_u16() {
            400 if is_out_of_credit(&self.body) => None,
            413 => Some(Complaint::RequestSize),
            400 | 422 => Some(complaint),
            // OpenRouter's status for a model that takes no images.
            404 if complaint == Complaint::Image => Some(complaint),
            _ => None,
        }
    }

    /// The answer to a streamed call of the Responses API. OpenAI reports an overflow inside the
    /// stream, and Codex compacts its conversation only if it finds the error there.
    pub fn into_responses_stream(self) -> Response {
        if self.error()["code"] != "context_length_exceeded" {
            return self.into_response();
        }
        ([(header::CONTENT_TYPE, "text/event-stream")], self.to_event(Api::OpenaiResponses)).into_response()
    }

    /// The error as `api` sends one inside a stream.
    pub fn to_event(&self, api: Api) -> String {
        api.dialect().error_event(self.error())
    }

    fn error(&self) -> Value {
        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let message = || error_message(&self.body).unwrap_or_else(|| self.status.to_string());
        let own = body.get("error").filter(|error| error.is_object()).cloned();
        own.unwrap_or_else(|| json!({"type": "api_error", "message": message()}))
    }
}

impl IntoResponse for ErrorAnswer {
    fn into_response(self) -> Response {
        (self.status, self.headers, self.body).into_response()
    }
}

/// Whether the same request may succeed later.
pub fn is_transient(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status.as_u16(), 408 | 429)
}

/// What a provider finds wrong with a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Complaint {
    /// Earlier reasoning has a signature that is invalid here.
    Signature,
    /// A tool call lacks Gemini's signature, or has an invalid one.
    CallSignature,
    Image,
    /// The conversation, or a text in it, has too many tokens.
    Overflow,
    /// The request has too many bytes.
    RequestSize,
    /// The output limit is above the model's, or above what the input leaves of the context.
    OutputLimit,
    /// The model takes its output limit as `max_completion_tokens`.
    OutputLimitName,
    /// The model takes no reasoning effort, or none beside tools.
    Effort,
    /// The model does not take this optional field.
    Field(&'static str),
    Other,
}

impl Complaint {
    /// No two providers share their error codes, so this goes by the words of their messages.
    pub fn in_text(error: &str) -> Self {
        let text = error.to_lowercase().replace('_', " ");
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let names_limit = has(&["max tokens", "max completion tokens", "max output tokens", "maxoutputtokens"]);
        if has(&["thought signature", "thoughtsignature"]) {
            Self::CallSignature
        } else if has(&["signature", "encrypted content", "thinking` blocks", "'reasoning' item"]) {
            Self::Signature
        } else if has(&["image"]) {
            Self::Image
        } else if has(&["use 'max completion tokens'"]) {
            Self::OutputLimitName
        } else if names_limit
            && has(&["too large", "maximum allowed", "supported range", "above max", "less than or equal"])
        {
            Self::OutputLimit
        } else if has(&["in the completion)"]) {
            // vLLM counts the output limit against the context.
            Self::OutputLimit
        } else if has(&OVERFLOW_PHRASES) {
            Self::Overflow
        } else if has(&["reasoning effort", "reasoning.effort"]) {
            Self::Effort
        } else {
            OPTIONAL_FIELDS.into_iter().find(|field| error.contains(field)).map_or(Self::Other, Self::Field)
        }
    }
}

const OVERFLOW_PHRASES: [&str; 11] = [
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "input is too long",
    "input too long",
    "input token count",
    "input tokens exceed",
    "too many tokens",
    "string too long",
];

/// Anthropic answers 400 once an account's credit or its own spend limit is used up.
fn is_out_of_credit(body: &str) -> bool {
    ["API usage limits", "credit balance is too low"].iter().any(|phrase| body.contains(phrase))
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
    // Google's streaming routes put the error in a list.
    let body = body.get(0).unwrap_or(&body);
    [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]]
        .iter()
        .find_map(|value| value.as_str())
        .map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(status: u16, message: &str) -> Option<Complaint> {
        let body = json!({"error": {"type": "invalid_request_error", "message": message}}).to_string();
        ErrorAnswer { status: StatusCode::from_u16(status).unwrap(), headers: HeaderMap::new(), body }.complaint()
    }

    #[test]
    fn the_providers_own_messages_are_understood() {
        use Complaint::*;
        for (expected, message) in [
            (Signature, "Invalid `signature` in `thinking` block. The block is bound to a different conversation"),
            (Signature, "The encrypted content gAAA could not be verified."),
            (CallSignature, "Function call is missing a thought_signature in functionCall parts."),
            (Image, "At least one of the image dimensions exceed max allowed size: 8000 pixels"),
            (Overflow, "prompt is too long: 210000 tokens > 200000 maximum"),
            (Overflow, "Input is too long for requested model."),
            (Overflow, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."),
            (Overflow, "request (40000 tokens) exceeds the available context size (32768 tokens)"),
            (Overflow, "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"),
            (OutputLimit, "max_tokens: 9999999 > 128000, which is the maximum allowed number of output tokens"),
            (OutputLimit, "max_tokens is too large: 32000. This model supports at most 16384 completion tokens"),
            (OutputLimit, "it has a maxOutputTokens value of 65537 but the supported range is from 1 to 65537"),
            (OutputLimitName, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
            (Effort, "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions."),
            (Field("temperature"), "`temperature` is deprecated for this model."),
            (Other, "messages: at least one message is required"),
        ] {
            assert_eq!(complaint(400, message), Some(expected), "{message}");
        }
    }

    #[test]
    fn a_fault_of_the_account_or_the_provider_is_no_complaint_about_the_request() {
        assert_eq!(complaint(400, "You have reached your specified API usage limits."), None);
        assert_eq!([complaint(429, "too many tokens"), complaint(404, "no such model")], [None; 2]);
        assert_eq!(complaint(413, ""), Some(Complaint::RequestSize));
    }

    #[test]
    fn an_error_in_a_list_is_read() {
        assert_eq!(error_message(r#"[{"error": {"code": 400, "message": "why"}}]"#).as_deref(), Some("why"));
    }
}
