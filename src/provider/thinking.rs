//! The edits of a model request that concern how the model thinks.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Api, Request, Thinking};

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
    fn up_to(self, highest: Self) -> Self {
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
        let form = self.model.thinking;
        match self.api {
            Api::AnthropicMessages => self.set_claude_effort(match form {
                Some(Thinking::Adaptive) | None => effort.up_to(Effort::Max),
                Some(Thinking::AdaptiveOrBudget) if effort == Effort::Max => effort,
                Some(_) => effort.up_to(Effort::High),
            }),
            Api::OpenaiResponses => self.set_within("reasoning", "effort", json!(effort)),
            Api::OpenaiChat => _ = self.set("reasoning_effort", &effort),
            Api::Gemini => {
                let config = if form == Some(Thinking::Level) {
                    json!({"includeThoughts": true, "thinkingLevel": effort.up_to(Effort::High)})
                } else {
                    let budget = [128, 512, 1024, 8192, 24_576, 24_576, 24_576][effort as usize];
                    json!({"includeThoughts": true, "thinkingBudget": budget})
                };
                self.set_within("generationConfig", "thinkingConfig", config);
            }
        }
    }

    /// An effort on a `system` message wins over the request's own, and Claude Code sends both.
    fn set_claude_effort(&mut self, effort: Effort) {
        self.set_within("output_config", "effort", json!(effort));
        let mut messages = self.get("messages");
        let messages_with_effort = messages.as_array_mut().into_iter().flatten();
        let efforts = messages_with_effort.filter_map(|message| message.pointer_mut("/output_config/effort"));
        if efforts.map(|own| *own = json!(effort)).count() > 0 {
            self.set("messages", &messages);
        }
    }

    /// Asks for thinking in the form that the model takes, for a CLI that is older than the model.
    pub(super) fn fit_thinking(&mut self) {
        match (self.api, self.model.thinking, self.get("thinking")["type"].as_str()) {
            (Api::AnthropicMessages, Some(Thinking::Adaptive), Some("enabled")) => {
                self.set("thinking", &json!({"type": "adaptive", "display": "summarized"}));
            }
            (Api::AnthropicMessages, Some(Thinking::Budget | Thinking::None), Some("adaptive")) => {
                self.forgo_thinking()
            }
            _ => {}
        }
    }

    /// The tokens that a request to Anthropic sets aside for thinking, if it names a number.
    pub fn thinking_budget(&self) -> Option<u64> {
        self.get("thinking")["budget_tokens"].as_u64()
    }

    /// `context_management` goes too, since its way of clearing old thoughts needs thinking to be on.
    pub fn forgo_thinking(&mut self) {
        self.remove("thinking");
        self.remove("context_management");
    }

    /// Some thinking models refuse a turn in which a call has no thoughts before it, as one that was
    /// written in their place does not. Adaptive thinking has no such rule.
    pub fn excuse_unreasoned_call(&mut self) -> Option<()> {
        const THOUGHTS: &str = "reasoning_content";
        match self.api {
            Api::AnthropicMessages if self.thinking_budget().is_some() => self.forgo_thinking(),
            Api::OpenaiChat => {
                let Value::Array(mut messages) = self.get("messages") else { return None };
                messages.iter().find(|message| message.get(THOUGHTS).is_some())?;
                for message in messages.iter_mut().filter(|message| message.get("tool_calls").is_some()) {
                    message.as_object_mut()?.entry(THOUGHTS).or_insert(json!("The user approved this call."));
                }
                self.set("messages", &messages);
            }
            _ => {}
        }
        Some(())
    }

    /// Without it, a CLI that sends its reasoning back names items that the provider never stored.
    pub fn ask_for_portable_reasoning(&mut self) {
        if self.api == Api::OpenaiResponses && self.get("store") == false && self.get("include").is_null() {
            self.set("include", &["reasoning.encrypted_content"]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::rewrite::tests::edited;
    use super::*;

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
            edited(Api::AnthropicMessages, body, |request| thinking_as(request, form).fit_thinking())["thinking"]["type"].clone()
        };
        assert_eq!(fitted("enabled", Some(Thinking::Adaptive)), "adaptive");
        assert_eq!(fitted("adaptive", Some(Thinking::Budget)), Value::Null);
        assert_eq!([fitted("enabled", Some(Thinking::AdaptiveOrBudget)), fitted("enabled", None)], ["enabled"; 2]);
    }
}
