//! Why an answer stopped, in the words of each API.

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
    /// The stop that an API's word for it stands for, if it has sent one.
    pub(super) fn from_reason(reason: Option<&str>) -> Option<Self> {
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
    use crate::provider::Api;

    #[test]
    fn only_a_known_end_is_a_finished_answer() {
        let gemini = |reason| Api::Gemini.dialect().read_stop(&json!({"candidates": [{"finishReason": reason}]}));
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
            assert_eq!(api.dialect().read_stop(&event), Some(Stop::Truncated), "{event}");
        }
    }
}
