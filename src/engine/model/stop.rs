//! Why a response stopped, in the words of each API.

use serde_json::Value;

use super::text;
use crate::engine::Api;

#[derive(Debug, PartialEq)]
pub enum Stop {
    Complete,
    /// At the limit of its output.
    Truncated,
    /// By the model or a filter, for this reason.
    Refused(String),
    /// By a fault of the provider's, which another attempt may not have.
    Failed(String),
}

/// The stop that `event` reports, if any.
pub fn of(api: Api, event: &Value) -> Option<Stop> {
    let reason = match api {
        Api::AnthropicMessages => text(&event["delta"]["stop_reason"]),
        Api::OpenaiChat if !text(&event["choices"][0]["delta"]["refusal"]).is_empty() => "refusal",
        Api::OpenaiChat => text(&event["choices"][0]["finish_reason"]),
        Api::OpenaiResponses => match text(&event["type"]) {
            "response.refusal.delta" => "refusal",
            "response.incomplete" => event["response"]["incomplete_details"]["reason"].as_str().unwrap_or("length"),
            _ => "",
        },
        Api::Gemini => match event["promptFeedback"]["blockReason"].as_str() {
            Some(reason) => return Some(Stop::Refused(reason.to_owned())),
            None => text(&event["candidates"][0]["finishReason"]),
        },
    };
    Some(match reason {
        "" => return None,
        "length"
        | "model_length"
        | "max_tokens"
        | "max_output_tokens"
        | "model_context_window_exceeded"
        | "MAX_TOKENS" => Stop::Truncated,
        "refusal" | "content_filter" | "SAFETY" | "IMAGE_SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST"
        | "PROHIBITED_CONTENT" | "SPII" => Stop::Refused(reason.to_owned()),
        "error" | "MALFORMED_FUNCTION_CALL" => Stop::Failed(reason.to_owned()),
        _ => Stop::Complete,
    })
}
