//! Why an answer stopped, in the words of each API.

use serde_json::Value;

use super::Api;

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Complete,
    /// At a limit of its length. Asking the model to go on may finish it.
    Truncated,
    /// By the model or a filter, for this reason.
    Refused(String),
    /// By a fault of the provider's, which another attempt may not have.
    Failed(String),
}

impl Stop {
    /// The stop that a stream's event, or a whole answer, reports.
    pub(super) fn in_event(api: Api, event: &Value) -> Option<Self> {
        let reason = match api {
            Api::AnthropicMessages => event.get("delta").unwrap_or(event)["stop_reason"].as_str(),
            Api::OpenaiChat => {
                let choice = &event["choices"][0];
                let refusal = choice.get("message").unwrap_or(&choice["delta"])["refusal"].as_str();
                refusal.filter(|text| !text.is_empty()).map(|_| "refusal").or(choice["finish_reason"].as_str())
            }
            Api::OpenaiResponses => {
                let reason = event.get("response").unwrap_or(event)["incomplete_details"]["reason"].as_str();
                match event["type"].as_str() {
                    Some("response.refusal.delta") => Some("refusal"),
                    Some("response.incomplete") => reason.or(Some("length")),
                    _ => reason,
                }
            }
            Api::Gemini => match event["promptFeedback"]["blockReason"].as_str() {
                Some(reason) => return Some(Self::Refused(reason.to_owned())),
                None => event["candidates"][0]["finishReason"].as_str(),
            },
        };
        reason.filter(|reason| !reason.is_empty()).map(Self::named)
    }

    /// Vendors keep adding reasons, so only those that are known to mean an end count as one.
    fn named(reason: &str) -> Self {
        match reason.to_lowercase().as_str() {
            "end_turn" | "stop_sequence" | "tool_use" | "stop" | "tool_calls" | "tool_call" | "function_call"
            | "eos" | "eos_token" | "end" | "complete" | "completed" => Self::Complete,
            "length"
            | "model_length"
            | "max_tokens"
            | "max_output_tokens"
            | "model_context_window_exceeded"
            | "max_messages"
            | "reasoning_deadline_exceeded"
            | "pause_turn"
            | "continuation" => Self::Truncated,
            "refusal"
            | "content_filter"
            | "safety"
            | "image_safety"
            | "recitation"
            | "image_recitation"
            | "language"
            | "blocklist"
            | "prohibited_content"
            | "image_prohibited_content"
            | "spii"
            | "escalation"
            | "model_armor"
            | "pup_limited_disabled"
            | "guardrail_intervened" => Self::Refused(reason.to_owned()),
            _ => Self::Failed(reason.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_known_end_is_a_finished_answer() {
        let gemini = |reason| Stop::in_event(Api::Gemini, &json!({"candidates": [{"finishReason": reason}]}));
        assert_eq!(
            [gemini("STOP"), gemini("CONTINUATION"), gemini("")],
            [Some(Stop::Complete), Some(Stop::Truncated), None]
        );
        for reason in ["ESCALATION", "MODEL_ARMOR"] {
            assert_eq!(gemini(reason), Some(Stop::Refused(reason.into())));
        }
        for reason in ["MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "MISSING_THOUGHT_SIGNATURE", "OTHER", "NEXT_YEARS"]
        {
            assert_eq!(gemini(reason), Some(Stop::Failed(reason.into())));
        }
    }

    #[test]
    fn a_reason_is_read_from_a_stream_and_from_a_whole_answer() {
        let details = json!({"incomplete_details": {"reason": "max_messages"}});
        for (api, event) in [
            (Api::AnthropicMessages, json!({"delta": {"stop_reason": "pause_turn"}})),
            (Api::AnthropicMessages, json!({"stop_reason": "max_tokens"})),
            (Api::OpenaiResponses, json!({"type": "response.incomplete", "response": details})),
            (Api::OpenaiResponses, details),
            (Api::OpenaiChat, json!({"choices": [{"message": {"refusal": null}, "finish_reason": "length"}]})),
        ] {
            assert_eq!(Stop::in_event(api, &event), Some(Stop::Truncated), "{event}");
        }
    }
}
