//! The edits of a model request that concern how the model thinks.

use serde::{Deserialize, Serialize};

use super::Request;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    /// The nearest level from `Low` to `highest`.
    pub(super) fn up_to(self, highest: Self) -> Self {
        if self < Self::Low {
            Self::Low
        } else if self > highest {
            highest
        } else {
            self
        }
    }
}

impl Request {
    /// Sets the effort in the API's own way. Anthropic and Gemini have fewer levels than OpenAI, and get the nearest.
    pub fn set_effort(&mut self, effort: Effort) {
        self.api.dialect().set_effort(self, effort);
    }

    /// The tokens that a request to Anthropic sets aside for thinking, if it names a number.
    pub fn thinking_budget(&self) -> Option<u64> {
        self.get("thinking")["budget_tokens"].as_u64()
    }

    /// Turns thinking off, and with it `context_management`, whose way of clearing old thoughts needs it.
    pub fn forgo_thinking(&mut self) {
        self.remove("thinking");
        self.remove("context_management");
    }

    /// Makes up for the thoughts that an approved call lacks.
    ///
    /// Some thinking models refuse a turn in which a call has no thoughts before it, as one that was
    /// written in their place does not. Adaptive thinking has no such rule.
    pub fn excuse_unreasoned_call(&mut self) -> Option<()> {
        self.api.dialect().excuse_unreasoned_call(self)
    }

    /// Asks for reasoning in a form that the CLI can send back.
    pub fn ask_for_portable_reasoning(&mut self) {
        self.api.dialect().ask_for_portable_reasoning(self);
    }
}

#[cfg(test)]
mod tests {
    use super::super::rewrite::tests::edited;
    use serde_json::{Value, json};

    use super::*;
    use crate::provider::{Api, Thinking};

    fn thinking_as(request: &mut Request, form: Option<Thinking>) -> &mut Request {
        request.model.thinking = form;
        request
    }

    #[test]
    fn a_call_without_thoughts_is_made_acceptable_and_adaptive_thinking_stays_on() {
        let excused = |api, body| edited(api, body, |request| _ = request.excuse_unreasoned_call());
        assert_eq!(excused(Api::AnthropicMessages, json!({"thinking": {"budget_tokens": 1024}})), json!({}));
        let adaptive = json!({"thinking": {"type": "adaptive", "display": "summarized"}});
        assert_eq!(excused(Api::AnthropicMessages, adaptive.clone()), adaptive);
        let thinking = json!({"messages": [{"reasoning_content": "a"}, {"tool_calls": []}]});
        assert!(excused(Api::OpenaiChat, thinking)["messages"][1]["reasoning_content"].is_string());
        let plain = json!({"messages": [{"tool_calls": []}]});
        assert_eq!(excused(Api::OpenaiChat, plain.clone()), plain);
    }

    #[test]
    fn an_effort_replaces_that_of_a_system_message_at_the_models_nearest_level() {
        let body = json!({"messages": [{"role": "user"}, {"role": "system", "output_config": {"effort": "medium"}}]});
        for (form, asked, sent) in [
            (Thinking::Adaptive, Effort::Xhigh, "xhigh"),
            (Thinking::Adaptive, Effort::Minimal, "low"),
            (Thinking::AdaptiveOrBudget, Effort::Xhigh, "high"),
            (Thinking::AdaptiveOrBudget, Effort::Max, "max"),
        ] {
            let after = edited(Api::AnthropicMessages, body.clone(), |request| {
                thinking_as(request, Some(form)).set_effort(asked)
            });
            assert_eq!(
                [&after["output_config"]["effort"], &after["messages"][1]["output_config"]["effort"]],
                [sent; 2]
            );
            assert_eq!(after["messages"][0], body["messages"][0]);
        }
        let after = edited(Api::Gemini, json!({}), |request| {
            thinking_as(request, Some(Thinking::Level)).set_effort(Effort::Max)
        });
        assert_eq!(after["generationConfig"]["thinkingConfig"]["thinkingLevel"], "high");
    }

    #[test]
    fn thinking_is_asked_for_in_the_models_own_form() {
        let fitted = |kind, form| {
            let body = json!({"thinking": {"type": kind}});
            edited(Api::AnthropicMessages, body, |request| {
                Api::AnthropicMessages.dialect().fit_thinking(thinking_as(request, form))
            })["thinking"]["type"]
                .clone()
        };
        assert_eq!(fitted("enabled", Some(Thinking::Adaptive)), "adaptive");
        assert_eq!(fitted("adaptive", Some(Thinking::Budget)), Value::Null);
        assert_eq!([fitted("enabled", Some(Thinking::AdaptiveOrBudget)), fitted("enabled", None)], ["enabled"; 2]);
    }
}
