//! Anthropic's Messages API.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Dialect, Route, to_stream};
use crate::provider::json::{count, each, text};
use crate::provider::stub::{new_id, parsed_arguments};
use crate::provider::{Calls, Effort, Reading, Request, Said, Stop, Stub, Thinking, Tokens, Tool};

pub struct Messages;

impl Dialect for Messages {
    fn vendor_url(&self) -> &'static str {
        "https://api.anthropic.com"
    }

    fn route(&self, path: &str) -> Option<Route> {
        match path {
            "messages" => Some(Route::GENERATE),
            "messages/count_tokens" => Some(Route::COUNT_TOKENS),
            _ => None,
        }
    }

    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.header("x-api-key", key)
    }

    fn add_instructions(&self, request: &mut Request, text: &str) -> Option<()> {
        let mut blocks = match request.get("system") {
            Value::Array(blocks) => blocks,
            Value::String(first) if !first.is_empty() => vec![self.text_part(&first)],
            _ => Vec::new(),
        };
        blocks.push(self.text_part(text));
        request.set("system", &blocks)
    }

    fn output_limit(&self, request: &Request) -> Option<u64> {
        request.get("max_tokens").as_u64()
    }

    fn set_output_limit(&self, request: &mut Request, limit: u64) {
        request.set("max_tokens", &limit);
    }

    fn set_effort(&self, request: &mut Request, effort: Effort) {
        let effort = match request.model.thinking {
            Some(Thinking::Adaptive) | None => effort.up_to(Effort::Max),
            Some(Thinking::AdaptiveOrBudget) if effort == Effort::Max => effort,
            Some(_) => effort.up_to(Effort::High),
        };
        request.set_within("output_config", "effort", json!(effort));
        // An effort on a `system` message wins over the request's own, and Claude Code sends both.
        let mut messages = request.get("messages");
        let mut has_changed = false;
        for message in messages.as_array_mut().into_iter().flatten() {
            if let Some(own) = message.pointer_mut("/output_config/effort") {
                *own = json!(effort);
                has_changed = true;
            }
        }
        if has_changed {
            request.set("messages", &messages);
        }
    }

    fn fit_thinking(&self, request: &mut Request) {
        match (request.model.thinking, request.get("thinking")["type"].as_str()) {
            (Some(Thinking::Adaptive), Some("enabled")) => {
                request.set("thinking", &json!({"type": "adaptive", "display": "summarized"}));
            }
            (Some(Thinking::Budget | Thinking::None), Some("adaptive")) => request.forgo_thinking(),
            _ => {}
        }
    }

    fn excuse_unreasoned_call(&self, request: &mut Request) -> Option<()> {
        if request.thinking_budget().is_some() {
            request.forgo_thinking();
        }
        Some(())
    }

    fn add_tool(&self, tools: &mut Vec<Value>, Tool { name, description, parameters }: &Tool) {
        // First, since a CLI puts its cache mark on the last tool.
        tools.insert(0, json!({"name": name, "description": description, "input_schema": parameters}));
    }

    fn read_usage(&self, event: &Value) -> Reading {
        let usage = &event.get("message").unwrap_or(event)["usage"];
        let cache_read = count(&usage["cache_read_input_tokens"]);
        let cache_write = count(&usage["cache_creation_input_tokens"]);
        Reading {
            tokens: Tokens {
                input: count(&usage["input_tokens"]).saturating_add(cache_read).saturating_add(cache_write),
                output: count(&usage["output_tokens"]),
                cache_read,
                cache_write,
                reasoning: count(&usage["output_tokens_details"]["thinking_tokens"]),
            },
            calls_tool: each(&event["content"])
                .chain([&event["content_block"]])
                .any(|block| block["type"] == "tool_use"),
            finished: event["type"] == "message_delta",
            cache_write_1h: count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]),
            ..Reading::default()
        }
    }

    fn read_stop(&self, event: &Value) -> Option<Stop> {
        Stop::from_reason(event.get("delta").unwrap_or(event)["stop_reason"].as_str())
    }

    fn read_calls(&self, calls: &mut Calls, event: &Value) {
        let started = event["index"].as_u64().zip(event.get("content_block"));
        for (position, block) in
            (0..).zip(each(&event["content"])).chain(started).filter(|(_, block)| block["type"] == "tool_use")
        {
            let seen = calls.at(position);
            seen.id = text(&block["id"]).into();
            seen.call.name = text(&block["name"]).into();
            if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
                seen.call.arguments = block["input"].to_string();
            }
        }
        calls.extend(&event["index"], &event["delta"]["partial_json"]);
    }

    fn is_preamble(&self, event: &Value) -> bool {
        matches!(event["type"].as_str(), Some("message_start" | "ping"))
    }

    fn keep_alive(&self) -> &'static str {
        "event: ping\ndata: {\"type\":\"ping\"}\n\n"
    }

    fn error_event(&self, error: Value) -> String {
        to_stream([json!({"type": "error", "error": error})])
    }

    fn stub_whole(&self, stub: &Stub<'_>) -> Value {
        message(stub, block(stub).into_iter().collect())
    }

    fn stub_head(&self, stub: &Stub<'_>) -> String {
        let mut message = message(stub, Vec::new());
        message["stop_reason"] = Value::Null;
        to_stream([json!({"type": "message_start", "message": message})])
    }

    fn stub_tail(&self, stub: &Stub<'_>) -> String {
        let message = message(stub, Vec::new());
        let delta = json!({"stop_reason": message["stop_reason"], "stop_sequence": null});
        let end = [
            json!({"type": "message_delta", "delta": delta, "usage": message["usage"]}),
            json!({"type": "message_stop"}),
        ];
        to_stream(block(stub).into_iter().flat_map(|block| block_events(stub, block)).chain(end))
    }
}

/// What a stub says, as a block of content.
fn block(stub: &Stub<'_>) -> Option<Value> {
    match &stub.said {
        Said::Text(text) => Some(json!({"type": "text", "text": text})),
        Said::Call(call) => {
            Some(json!({"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": parsed_arguments(call)}))
        }
        Said::NoMore => None,
    }
}

fn message(stub: &Stub<'_>, content: Vec<Value>) -> Value {
    let Tokens { input, output, cache_read, cache_write, .. } = stub.tokens;
    json!({
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": stub.model, "content": content,
        "stop_reason": if stub.ends_in_calls() { "tool_use" } else { "end_turn" }, "stop_sequence": null,
        "usage": {
            "input_tokens": input.saturating_sub(cache_read).saturating_sub(cache_write), "output_tokens": output,
            "cache_read_input_tokens": cache_read, "cache_creation_input_tokens": cache_write,
        },
    })
}

fn block_events(stub: &Stub<'_>, mut block: Value) -> [Value; 3] {
    let delta = match block["type"].as_str() {
        Some("text") => json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))}),
        _ => {
            json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string()})
        }
    };
    let index = stub.position;
    [
        json!({"type": "content_block_start", "index": index, "content_block": block}),
        json!({"type": "content_block_delta", "index": index, "delta": delta}),
        json!({"type": "content_block_stop", "index": index}),
    ]
}
