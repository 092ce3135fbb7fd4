//! The two edits that are made to a model request on its way. Each returns `None` for "no change".

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::Api;

/// Adds `text` to the end of the system prompt of a request that offers tools. Requests without
/// tools are a CLI's own chores, such as summarising, and are left alone.
pub fn with_instructions(api: Api, body: &[u8], text: &str) -> Option<Vec<u8>> {
    let mut request = Request::parse(body)?;
    // Codex offers its tools inside the input for some models.
    if !request.0.contains_key("tools") && api != Api::OpenaiResponses {
        return None;
    }
    match api {
        Api::AnthropicMessages => {
            let mut blocks = match request.get("system") {
                Value::Array(blocks) => blocks,
                Value::String(first) if !first.is_empty() => vec![json!({"type": "text", "text": first})],
                _ => Vec::new(),
            };
            blocks.push(json!({"type": "text", "text": text}));
            request.set("system", &blocks)?;
        }
        Api::OpenaiResponses => match request.get("instructions") {
            Value::String(first) => request.set("instructions", &format!("{first}\n\n{text}"))?,
            _ => {
                let content = json!([{"type": "input_text", "text": text}]);
                request.insert_before_dialogue(
                    "input",
                    &json!({"type": "message", "role": "developer", "content": content}),
                )?;
            }
        },
        Api::OpenaiChat => request.insert_before_dialogue("messages", &json!({"role": "system", "content": text}))?,
        Api::Gemini => {
            let mut parts = request.get("systemInstruction")["parts"].as_array().cloned().unwrap_or_default();
            parts.push(json!({"text": text}));
            request.set("systemInstruction", &json!({"parts": parts}))?;
        }
    }
    serde_json::to_vec(&request.0).ok()
}

/// Chat Completions streams report usage only when asked to.
pub fn with_streamed_usage(api: Api, body: &[u8]) -> Option<Vec<u8>> {
    if api != Api::OpenaiChat {
        return None;
    }
    let mut request =
        Request::parse(body).filter(|request| request.0.get("stream").is_some_and(|raw| raw.get() == "true"))?;
    request.set("stream_options", &json!({"include_usage": true}))?;
    serde_json::to_vec(&request.0).ok()
}

/// A request's top-level fields. Those that are not edited keep their bytes.
struct Request(BTreeMap<String, Box<RawValue>>);

impl Request {
    fn parse(body: &[u8]) -> Option<Self> {
        serde_json::from_slice(body).ok().map(Self)
    }

    fn get(&self, name: &str) -> Value {
        self.0.get(name).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    fn set(&mut self, name: &str, value: &impl serde::Serialize) -> Option<()> {
        self.0.insert(name.to_owned(), to_raw_value(value).ok()?);
        Some(())
    }

    fn insert_before_dialogue(&mut self, name: &str, message: &Value) -> Option<()> {
        let mut messages: Vec<Box<RawValue>> = serde_json::from_str(self.0.get(name)?.get()).ok()?;
        let is_preamble = |raw: &RawValue| {
            Self::parse(raw.get().as_bytes())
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

    fn instructed(api: Api, body: Value) -> Value {
        serde_json::from_slice(&with_instructions(api, body.to_string().as_bytes(), "B").unwrap()).unwrap()
    }

    #[test]
    fn instructions_follow_the_system_prompt_of_each_api() {
        let body = instructed(Api::AnthropicMessages, json!({"tools": [], "system": "A"}));
        assert_eq!(body["system"], json!([{"type": "text", "text": "A"}, {"type": "text", "text": "B"}]));

        assert_eq!(instructed(Api::OpenaiResponses, json!({"instructions": "A"}))["instructions"], "A\n\nB");

        let body = instructed(Api::OpenaiResponses, json!({"input": [{"role": "developer"}, {"role": "user"}]}));
        assert_eq!(body["input"][1]["content"][0]["text"], "B");

        let body =
            instructed(Api::OpenaiChat, json!({"tools": [], "messages": [{"role": "system"}, {"role": "user"}]}));
        assert_eq!(body["messages"][1], json!({"role": "system", "content": "B"}));

        let body = instructed(Api::Gemini, json!({"tools": [], "systemInstruction": {"parts": [{"text": "A"}]}}));
        assert_eq!(body["systemInstruction"]["parts"], json!([{"text": "A"}, {"text": "B"}]));
    }

    #[test]
    fn other_fields_keep_their_bytes() {
        let body = br#"{"tools":[],"messages":["\ud83d",1.50]}"#;
        let edited = String::from_utf8(with_instructions(Api::AnthropicMessages, body, "B").unwrap()).unwrap();
        assert!(edited.contains(r#"["\ud83d",1.50]"#));
    }

    #[test]
    fn a_request_without_tools_is_left_alone() {
        assert_eq!(with_instructions(Api::AnthropicMessages, br#"{"system":"A"}"#, "B"), None);
    }

    #[test]
    fn only_chat_streams_are_asked_for_usage() {
        let edited = with_streamed_usage(Api::OpenaiChat, br#"{"stream":true}"#).unwrap();
        assert_eq!(edited, br#"{"stream":true,"stream_options":{"include_usage":true}}"#);
        assert_eq!(with_streamed_usage(Api::OpenaiChat, br#"{"stream":false}"#), None);
        assert_eq!(with_streamed_usage(Api::OpenaiResponses, br#"{"stream":true}"#), None);
    }
}
