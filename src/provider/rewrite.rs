//! The edits that are made to a model request on its way.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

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

    /// Names the model, if the API has it in the body.
    pub fn set_model(&mut self, model: &str) {
        self.api.dialect().set_model(self, model);
    }

    /// Adds `text` to the end of the system prompt.
    pub fn add_instructions(&mut self, text: &str) -> Option<()> {
        self.api.dialect().add_instructions(self, text)
    }

    /// Changes what the model is known to refuse, for a CLI that does not know the model.
    pub fn fit_to(&mut self, model: Capabilities) {
        self.model = model;
        self.api.dialect().fit_thinking(self);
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
        self.api.dialect().output_limit(self)
    }

    /// Keeps the answer within the `left` tokens of a task's budget, which may be far above what the model takes.
    pub fn limit_output(&mut self, left: u64) {
        let usual = self.output_limit().unwrap_or(self.model.answer_tokens().into());
        self.set_output_limit(usual.min(left));
    }

    /// Sets the limit, or the least one that the API takes.
    fn set_output_limit(&mut self, limit: u64) {
        self.api.dialect().set_output_limit(self, limit);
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

    /// Gives the output limit the name that newer models want. Returns whether it had the older one.
    pub fn rename_output_limit(&mut self) -> bool {
        self.api.dialect().rename_output_limit(self)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }

    /// Returns whether the request had the field.
    pub(super) fn rename(&mut self, name: &str, new_name: &str) -> bool {
        let Some(value) = self.fields.remove(name) else { return false };
        self.fields.insert(new_name.to_owned(), value);
        true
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

    pub(super) fn insert_before_dialogue(&mut self, name: &str, message: &Value) -> Option<()> {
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
    use serde_json::json;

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
