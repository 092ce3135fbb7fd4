//! The edits that are made to a model request on its way.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::{Api, Capabilities, Thinking};

/// A request's top-level fields. Those that are not edited keep their bytes.
#[derive(Clone)]
pub struct Request {
    pub api: Api,
    fields: BTreeMap<String, Box<RawValue>>,
    /// What is known of its model.
    pub(super) model: Capabilities,
}

impl Request {
    pub fn parse(api: Api, body: &[u8]) -> Option<Self> {
        let fields = serde_json::from_slice(&crate::text::mend_surrogates(body)).ok()?;
        Some(Self { api, fields, model: Capabilities::default() })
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

    /// Changes what the model is known to refuse, for a CLI that does not know the model.
    pub fn fit_to(&mut self, model: Capabilities) {
        self.model = model;
        self.fit_thinking();
        if let Some(max) = model.max_output_tokens {
            self.lower_output_limit(max.into());
        }
        if model.thinking == Some(Thinking::Effort) {
            self.rename_output_limit();
        }
        if model.thinking == Some(Thinking::Level)
            && let Some(mut history) = self.history()
            && history.sign_calls(&mut |_| false)
        {
            self.set_history(&history);
        }
    }

    /// The limit on the answer's tokens, if the request has one.
    pub fn output_limit(&self) -> Option<u64> {
        match self.api {
            Api::Gemini => self.get("generationConfig")[self.output_limit_name()].as_u64(),
            _ => self.get(self.output_limit_name()).as_u64(),
        }
    }

    /// Keeps the answer within the `left` tokens of a task's budget, which may be far above what the model takes.
    pub fn limit_output(&mut self, left: u64) {
        let usual = self.output_limit().unwrap_or(self.model.answer_tokens().into());
        self.set_output_limit(usual.min(left));
    }

    /// Sets the limit, or the least one that the API takes.
    fn set_output_limit(&mut self, limit: u64) {
        let name = self.output_limit_name();
        match self.api {
            Api::Gemini => self.set_within("generationConfig", name, json!(limit)),
            Api::OpenaiResponses => _ = self.set(name, &limit.max(16)),
            Api::AnthropicMessages | Api::OpenaiChat => _ = self.set(name, &limit),
        }
        // A thinking budget must be below the limit.
        if self.thinking_budget().is_some_and(|budget| budget >= limit) {
            self.forgo_thinking();
        }
    }

    /// Returns whether the request had a limit above `max`.
    pub fn lower_output_limit(&mut self, max: u64) -> bool {
        let is_above = self.output_limit().is_some_and(|limit| limit > max);
        if is_above {
            self.set_output_limit(max);
        }
        is_above
    }

    /// OpenAI's reasoning models refuse `max_tokens` on Chat Completions. Returns whether the request had it.
    pub fn rename_output_limit(&mut self) -> bool {
        let limit = (self.api == Api::OpenaiChat).then(|| self.fields.remove("max_tokens")).flatten();
        limit.map(|limit| self.fields.insert("max_completion_tokens".into(), limit)).is_some()
    }

    fn output_limit_name(&self) -> &'static str {
        match self.api {
            Api::OpenaiChat if !self.fields.contains_key("max_tokens") => "max_completion_tokens",
            Api::AnthropicMessages | Api::OpenaiChat => "max_tokens",
            Api::OpenaiResponses => "max_output_tokens",
            Api::Gemini => "maxOutputTokens",
        }
    }

    pub(super) fn get(&self, name: &str) -> Value {
        self.fields.get(name).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    pub(super) fn items(&self, name: &str) -> Option<Vec<Box<RawValue>>> {
        serde_json::from_str(self.fields.get(name)?.get()).ok()
    }

    /// Returns whether the request had the field.
    pub fn remove(&mut self, name: &str) -> bool {
        self.fields.remove(name).is_some()
    }

    pub fn set(&mut self, name: &str, value: &impl Serialize) -> Option<()> {
        self.fields.insert(name.to_owned(), to_raw_value(value).ok()?);
        Some(())
    }

    pub(super) fn set_within(&mut self, name: &str, field: &str, value: Value) {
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
pub(super) mod tests {
    use super::*;

    pub fn edited(api: Api, body: Value, edit: impl FnOnce(&mut Request)) -> Value {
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
    fn other_fields_keep_their_bytes_but_for_half_a_character() {
        let mut request = Request::parse(Api::AnthropicMessages, br#"{"messages":["\ud83d",1.50]}"#).unwrap();
        request.add_instructions("B");
        assert!(String::from_utf8(request.to_bytes()).unwrap().contains(r#"["\ufffd",1.50]"#));
    }

    #[test]
    fn an_output_limit_leaves_the_request_valid() {
        let limited = |api, body| edited(api, body, |request| request.limit_output(10));
        let thinking = json!({"max_tokens": 9000, "thinking": {"budget_tokens": 1024}});
        assert_eq!(limited(Api::AnthropicMessages, thinking), json!({"max_tokens": 10}));
        assert_eq!(limited(Api::OpenaiResponses, json!({})), json!({"max_output_tokens": 16}));
    }

    #[test]
    fn a_generous_budget_is_not_sent_as_one_calls_limit() {
        let limit = |model, body| {
            let edit = |request: &mut Request| {
                request.fit_to(crate::provider::ModelFacts::well_known(model).capabilities());
                request.limit_output(900_000);
            };
            edited(Api::OpenaiResponses, body, edit)["max_output_tokens"].clone()
        };
        assert_eq!([limit("gpt-4o", json!({})), limit("unknown", json!({}))], [16_384, 32_000]);
        assert_eq!(limit("gpt-4o", json!({"max_output_tokens": 500})), 500);
    }

    #[test]
    fn a_request_is_fitted_to_what_is_known_of_its_model() {
        let fitted = |api, model, body| {
            edited(api, body, |request| request.fit_to(crate::provider::ModelFacts::well_known(model).capabilities()))
        };
        let generous = json!({"max_tokens": 200_000});
        assert_eq!(fitted(Api::AnthropicMessages, "claude-opus-5-5", generous.clone()), json!({"max_tokens": 128_000}));
        assert_eq!(fitted(Api::OpenaiChat, "gpt-5.4", generous.clone()), json!({"max_completion_tokens": 128_000}));
        assert_eq!(fitted(Api::OpenaiChat, "unknown", generous.clone()), generous);
        assert_eq!(fitted(Api::OpenaiChat, "gpt-4o", json!({"max_tokens": 5})), json!({"max_tokens": 5}));
        let unsigned = json!({"messages": [{"tool_calls": [{"function": {}}]}]});
        assert!(fitted(Api::OpenaiChat, "gemini-3.8-flash", unsigned).to_string().contains("thought_signature"));
    }
}
