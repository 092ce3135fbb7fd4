//! OpenAI's Chat Completions API, which most other vendors and gateways have too.

use reqwest::RequestBuilder;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::{Dialect, Route, SignaturePlace, UNSIGNED, to_stream};
use crate::provider::json::{count, each, text};
use crate::provider::stub::{arguments_text, new_id};
use crate::provider::{Calls, Effort, Reading, Request, Said, Stop, Stub, Tokens, Tool};

pub struct ChatCompletions;

impl Dialect for ChatCompletions {
    fn vendor_url(&self) -> &'static str {
        "https://api.openai.com"
    }

    /// OpenAI's SDKs add no version, so any path is taken to have one.
    fn has_version(&self, base_path: &str) -> bool {
        !base_path.is_empty()
    }

    fn route(&self, path: &str) -> Option<Route> {
        (path == "chat/completions").then_some(Route::GENERATE)
    }

    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.bearer_auth(key)
    }

    /// It extends the first system message, since some chat templates refuse a second.
    fn add_instructions(&self, request: &mut Request, text: &str) -> Option<()> {
        let mut messages = request.items("messages")?;
        let first = messages.first().and_then(|first| serde_json::from_str::<Value>(first.get()).ok());
        let Some(mut first) = first.filter(|first| first["role"] == "system" || first["role"] == "developer") else {
            return request.insert_before_dialogue("messages", &json!({"role": "system", "content": text}));
        };
        match &mut first["content"] {
            Value::Array(parts) => parts.push(self.text_part(text)),
            content => *content = json!(format!("{}\n\n{text}", content.as_str().unwrap_or_default())),
        }
        messages[0] = to_raw_value(&first).ok()?;
        request.set("messages", &messages)
    }

    fn output_limit(&self, request: &Request) -> Option<u64> {
        request.get(output_limit_name(request)).as_u64()
    }

    fn set_output_limit(&self, request: &mut Request, limit: u64) {
        request.set(output_limit_name(request), &limit);
    }

    /// OpenAI's reasoning models refuse `max_tokens`.
    fn rename_output_limit(&self, request: &mut Request) -> bool {
        request.rename("max_tokens", "max_completion_tokens")
    }

    fn set_effort(&self, request: &mut Request, effort: Effort) {
        request.set("reasoning_effort", &effort);
    }

    fn excuse_unreasoned_call(&self, request: &mut Request) -> Option<()> {
        const THOUGHTS: &str = "reasoning_content";
        let Value::Array(mut messages) = request.get("messages") else { return None };
        messages.iter().find(|message| message.get(THOUGHTS).is_some())?;
        for message in messages.iter_mut().filter(|message| message.get("tool_calls").is_some()) {
            message.as_object_mut()?.entry(THOUGHTS).or_insert(json!("The user approved this call."));
        }
        request.set("messages", &messages)
    }

    fn may_refuse_reasoning_with_tools(&self) -> bool {
        true
    }

    fn add_tool(&self, tools: &mut Vec<Value>, tool: &Tool) {
        tools.push(json!({"type": "function", "function": tool}));
    }

    fn signature_place(&self) -> Option<SignaturePlace> {
        Some(SignaturePlace {
            list: "tool_calls",
            pointer: "/extra_content/google/thought_signature",
            sign: |call| call["extra_content"] = json!({"google": {"thought_signature": UNSIGNED}}),
        })
    }

    fn read_usage(&self, event: &Value) -> Reading {
        let usage = &event["usage"];
        let input = count(&usage["prompt_tokens"]);
        Reading {
            tokens: Tokens {
                input,
                // xAI leaves reasoning out of `completion_tokens`, and has it in the total.
                output: count(&usage["completion_tokens"]).max(count(&usage["total_tokens"]).saturating_sub(input)),
                cache_read: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                cache_write: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
                reasoning: count(&usage["completion_tokens_details"]["reasoning_tokens"]),
            },
            calls_tool: each(&event["choices"]).any(|choice| {
                each(&choice["delta"]["tool_calls"]).chain(each(&choice["message"]["tool_calls"])).count() > 0
            }),
            ..Reading::default()
        }
    }

    fn read_stop(&self, event: &Value) -> Option<Stop> {
        let choice = &event["choices"][0];
        let refusal = choice.get("message").unwrap_or(&choice["delta"])["refusal"].as_str();
        let refusal = refusal.filter(|text| !text.is_empty()).map(|_| "refusal");
        Stop::from_reason(refusal.or(choice["finish_reason"].as_str()))
    }

    fn read_calls(&self, calls: &mut Calls, event: &Value) {
        for choice in each(&event["choices"]) {
            for call in each(&choice["delta"]["tool_calls"]).chain(each(&choice["message"]["tool_calls"])) {
                // Some servers give every call the index 0, or none.
                let id = text(&call["id"]);
                let next = calls.seen.iter().map(|seen| seen.position + 1).max().unwrap_or(0);
                let position = match calls.seen.iter().find(|seen| seen.id == id && !id.is_empty()) {
                    Some(known) => known.position,
                    None if !id.is_empty() => next,
                    None => call["index"].as_u64().filter(|index| *index > 0).unwrap_or(next.saturating_sub(1)),
                };
                let seen = calls.at(position);
                if !id.is_empty() {
                    seen.id = id.into();
                }
                if seen.call.name != text(&call["function"]["name"]) {
                    seen.call.name += text(&call["function"]["name"]);
                }
                seen.call.arguments += text(&call["function"]["arguments"]);
            }
        }
    }

    fn is_preamble(&self, event: &Value) -> bool {
        event["usage"].is_null() && each(&event["choices"]).all(has_only_a_role)
    }

    fn stub_whole(&self, stub: &Stub<'_>) -> Value {
        completion(stub, "chat.completion", "message", message(stub))
    }

    fn stub_tail(&self, stub: &Stub<'_>) -> String {
        let mut said = completion(stub, "chat.completion.chunk", "delta", message(stub));
        said["choices"][0]["finish_reason"] = Value::Null;
        said["usage"] = Value::Null;
        to_stream([said, completion(stub, "chat.completion.chunk", "delta", None)]) + "data: [DONE]\n\n"
    }
}

fn output_limit_name(request: &Request) -> &'static str {
    if request.has("max_tokens") { "max_tokens" } else { "max_completion_tokens" }
}

fn has_only_a_role(choice: &Value) -> bool {
    let mut fields = choice["delta"].as_object().into_iter().flatten();
    choice["finish_reason"].is_null() && fields.all(|(name, value)| name == "role" || value.is_null() || value == "")
}

/// What a stub says, as a message or a delta.
fn message(stub: &Stub<'_>) -> Option<Value> {
    match &stub.said {
        Said::Text(text) => Some(json!({"role": "assistant", "content": text})),
        Said::Call(call) => {
            let function = json!({"name": call.name, "arguments": arguments_text(call)});
            let call = json!({"index": stub.position, "id": new_id("call"), "type": "function", "function": function});
            Some(json!({"role": "assistant", "tool_calls": [call]}))
        }
        Said::NoMore => None,
    }
}

fn completion(stub: &Stub<'_>, object: &str, field: &str, said: Option<Value>) -> Value {
    let finish_reason = if stub.ends_in_calls() { "tool_calls" } else { "stop" };
    json!({
        "id": stub.original["id"].as_str().unwrap_or("chatcmpl-uhp"), "object": object, "created": 1, "model": stub.model,
        "choices": [{"index": 0, field: said.unwrap_or(json!({})), "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": stub.tokens.input, "completion_tokens": stub.tokens.output, "total_tokens": stub.tokens.total()},
    })
}
