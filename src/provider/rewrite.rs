//! The edits that are made to a model request on its way.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::Api;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
}

/// A request's top-level fields. Those that are not edited keep their bytes.
pub struct Request {
    pub(super) api: Api,
    fields: BTreeMap<String, Box<RawValue>>,
}

impl Request {
    pub fn parse(api: Api, body: &[u8]) -> Option<Self> {
        Some(Self { api, fields: serde_json::from_slice(body).ok()? })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&self.fields).expect("the keys are strings")
    }

    pub fn is_streamed(&self) -> bool {
        self.get("stream") == true
    }

    /// Gemini's API has the model in the path.
    pub fn set_model(&mut self, model: &str) {
        if self.api != Api::Gemini {
            self.set("model", &model);
        }
    }

    /// Adds `text` to the end of the system prompt.
    pub fn add_instructions(&mut self, text: &str) -> Option<()> {
        match self.api {
            Api::AnthropicMessages => {
                let mut blocks = match self.get("system") {
                    Value::Array(blocks) => blocks,
                    Value::String(first) if !first.is_empty() => vec![json!({"type": "text", "text": first})],
                    _ => Vec::new(),
                };
                blocks.push(json!({"type": "text", "text": text}));
                self.set("system", &blocks)
            }
            Api::OpenaiResponses => match self.get("instructions") {
                Value::String(first) => self.set("instructions", &format!("{first}\n\n{text}")),
                _ => {
                    let content = json!([{"type": "input_text", "text": text}]);
                    self.insert_before_dialogue(
                        "input",
                        &json!({"type": "message", "role": "developer", "content": content}),
                    )
                }
            },
            // Some chat templates refuse a second system message.
            Api::OpenaiChat => {
                let mut messages = self.items("messages")?;
                let first = messages.first().and_then(|first| serde_json::from_str::<Value>(first.get()).ok());
                let Some(mut first) = first.filter(|first| first["role"] == "system" || first["role"] == "developer")
                else {
                    return self.insert_before_dialogue("messages", &json!({"role": "system", "content": text}));
                };
                match &mut first["content"] {
                    Value::Array(parts) => parts.push(json!({"type": "text", "text": text})),
                    content => *content = json!(format!("{}\n\n{text}", content.as_str().unwrap_or_default())),
                }
                messages[0] = to_raw_value(&first).ok()?;
                self.set("messages", &messages)
            }
            Api::Gemini => {
                let mut parts = self.get("systemInstruction")["parts"].as_array().cloned().unwrap_or_default();
                parts.push(json!({"text": text}));
                self.set("systemInstruction", &json!({"parts": parts}))
            }
        }
    }

    fn forgo_thinking(&mut self) {
        self.fields.retain(|name, _| name != "thinking" && name != "context_management");
    }

    /// A thinking model refuses a turn in which a call has no thoughts before it, as one that was
    /// written in its place does not.
    pub fn excuse_unreasoned_call(&mut self) -> Option<()> {
        const THOUGHTS: &str = "reasoning_content";
        match self.api {
            Api::AnthropicMessages => self.forgo_thinking(),
            Api::OpenaiChat => {
                let Value::Array(mut messages) = self.get("messages") else { return None };
                messages.iter().find(|message| message.get(THOUGHTS).is_some())?;
                for message in messages.iter_mut().filter(|message| message.get("tool_calls").is_some()) {
                    message.as_object_mut()?.entry(THOUGHTS).or_insert(json!("The user approved this call."));
                }
                self.set("messages", &messages);
            }
            Api::OpenaiResponses | Api::Gemini => {}
        }
        Some(())
    }

    /// Without it, a CLI that sends its reasoning back names items that the provider never stored.
    pub fn ask_for_portable_reasoning(&mut self) {
        if self.api == Api::OpenaiResponses && self.get("store") == false && self.get("include").is_null() {
            self.set("include", &["reasoning.encrypted_content"]);
        }
    }

    /// Lowers the limit on the answer's tokens to `max`, or to the least that the API takes.
    pub fn limit_output(&mut self, max: u64) {
        let lowered = |limit: &Value| limit.as_u64().map_or(max, |limit| limit.min(max));
        match self.api {
            Api::AnthropicMessages => {
                let limit = lowered(&self.get("max_tokens"));
                self.set("max_tokens", &limit);
                // A thinking budget must be below the limit.
                if self.get("thinking")["budget_tokens"].as_u64().is_some_and(|budget| budget >= limit) {
                    self.forgo_thinking();
                }
            }
            Api::OpenaiResponses => _ = self.set("max_output_tokens", &lowered(&self.get("max_output_tokens")).max(16)),
            Api::OpenaiChat => {
                let name = if self.fields.contains_key("max_tokens") { "max_tokens" } else { "max_completion_tokens" };
                self.set(name, &lowered(&self.get(name)));
            }
            Api::Gemini => {
                let limit = lowered(&self.get("generationConfig")["maxOutputTokens"]);
                self.set_within("generationConfig", "maxOutputTokens", json!(limit));
            }
        }
    }

    /// Anthropic and Gemini have fewer levels than OpenAI, and get the nearest.
    pub fn set_effort(&mut self, effort: Effort) {
        let nearest = json!(if effort < Effort::Low {
            Effort::Low
        } else if effort > Effort::High {
            Effort::High
        } else {
            effort
        });
        match self.api {
            Api::AnthropicMessages => self.set_within("output_config", "effort", nearest),
            Api::OpenaiResponses => self.set_within("reasoning", "effort", json!(effort)),
            Api::OpenaiChat => _ = self.set("reasoning_effort", &effort),
            Api::Gemini => {
                let budget = [128, 512, 1024, 8192, 24_576, 24_576][effort as usize];
                self.set_within(
                    "generationConfig",
                    "thinkingConfig",
                    json!({"includeThoughts": true, "thinkingBudget": budget}),
                );
            }
        }
    }

    pub(super) fn get(&self, name: &str) -> Value {
        self.fields.get(name).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    pub(super) fn items(&self, name: &str) -> Option<Vec<Box<RawValue>>> {
        serde_json::from_str(self.fields.get(name)?.get()).ok()
    }

    pub fn remove(&mut self, name: &str) {
        self.fields.remove(name);
    }

    pub fn set(&mut self, name: &str, value: &impl Serialize) -> Option<()> {
        self.fields.insert(name.to_owned(), to_raw_value(value).ok()?);
        Some(())
    }

    fn set_within(&mut self, name: &str, field: &str, value: Value) {
        let mut object = self.get(name).as_object().cloned().unwrap_or_default();
        object.insert(field.to_owned(), value);
        self.set(name, &object);
    }

    fn insert_before_dialogue(&mut self, name: &str, message: &Value) -> Option<()> {
        let mut messages = self.items(name)?;
        let is_preamble = |raw: &RawValue| {
            Self::parse(self.api, raw.get().as_bytes())
                .is_some_and(|message| matches!(message.get("role").as_str(), Some("system" | "developer")))
        };
        let index = messages.iter().take_while(|raw| is_preamble(raw)).count();
        messages.insert(index, to_raw_value(message).ok()?);
        self.set(name, &messages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(api: Api, body: Value, edit: impl FnOnce(&mut Request)) -> Value {
        let mut request = Request::parse(api, body.to_string().as_bytes()).unwrap();
        edit(&mut request);
        serde_json::from_slice(&request.to_bytes()).unwrap()
    }

    #[test]
    fn instructions_follow_the_system_prompt_of_each_api() {
        let instructed = |api, body| edited(api, body, |request| request.add_instructions("B").unwrap());
        let body = instructed(Api::AnthropicMessages, json!({"system": "A"}));
        assert_eq!(body["system"], json!([{"type": "text", "text": "A"}, {"type": "text", "text": "B"}]));

        assert_eq!(instructed(Api::OpenaiResponses, json!({"instructions": "A"}))["instructions"], "A\n\nB");

        let body = instructed(Api::OpenaiResponses, json!({"input": [{"role": "developer"}, {"role": "user"}]}));
        assert_eq!(body["input"][1]["content"][0]["text"], "B");

        let body = instructed(Api::OpenaiChat, json!({"messages": [{"role": "system", "content": "A"}]}));
        assert_eq!(body["messages"], json!([{"role": "system", "content": "A\n\nB"}]));
        let body = instructed(Api::OpenaiChat, json!({"messages": [{"role": "user"}]}));
        assert_eq!(body["messages"][0], json!({"role": "system", "content": "B"}));

        let body = instructed(Api::Gemini, json!({"systemInstruction": {"parts": [{"text": "A"}]}}));
        assert_eq!(body["systemInstruction"]["parts"], json!([{"text": "A"}, {"text": "B"}]));
    }

    #[test]
    fn a_call_without_thoughts_is_made_acceptable() {
        let excused = |api, body| edited(api, body, |request| _ = request.excuse_unreasoned_call());
        assert_eq!(excused(Api::AnthropicMessages, json!({"thinking": {}})), json!({}));
        let thinking = json!({"messages": [{"reasoning_content": "a"}, {"tool_calls": []}]});
        assert!(excused(Api::OpenaiChat, thinking)["messages"][1]["reasoning_content"].is_string());
        let plain = json!({"messages": [{"tool_calls": []}]});
        assert_eq!(excused(Api::OpenaiChat, plain.clone()), plain);
    }

    #[test]
    fn other_fields_keep_their_bytes() {
        let mut request = Request::parse(Api::AnthropicMessages, br#"{"messages":["\ud83d",1.50]}"#).unwrap();
        request.add_instructions("B");
        assert!(String::from_utf8(request.to_bytes()).unwrap().contains(r#"["\ud83d",1.50]"#));
    }

    #[test]
    fn an_output_limit_only_lowers_and_leaves_the_request_valid() {
        let limited = |api, body| edited(api, body, |request| request.limit_output(10));
        let thinking = json!({"max_tokens": 9000, "thinking": {"budget_tokens": 1024}});
        assert_eq!(limited(Api::AnthropicMessages, thinking), json!({"max_tokens": 10}));
        assert_eq!(limited(Api::OpenaiChat, json!({"max_tokens": 5})), json!({"max_tokens": 5}));
        assert_eq!(limited(Api::OpenaiResponses, json!({})), json!({"max_output_tokens": 16}));
    }
}
