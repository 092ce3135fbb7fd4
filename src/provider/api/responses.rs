//! OpenAI's Responses API.

use reqwest::RequestBuilder;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::{Dialect, EditTools, Route, to_stream};
use crate::provider::history::is_from_model;
use crate::provider::json::{count, each, text};
use crate::provider::stub::{arguments_text, new_id, parsed_arguments};
use crate::provider::{Calls, Effort, Form, Reading, Request, Said, Stop, Stub, Tokens, Tool, ToolCall};

const LEAST_OUTPUT_LIMIT: u64 = 16;
/// The calls that the client carries out, as opposed to the provider.
const CLIENT_CALLS: [&str; 7] = [
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "shell_call",
    "apply_patch_call",
    "computer_call",
    "tool_search_call",
];

pub struct Responses;

impl Dialect for Responses {
    fn vendor_url(&self) -> &'static str {
        "https://api.openai.com"
    }

    /// OpenAI's SDKs add no version, so any path is taken to have one.
    fn has_version(&self, base_path: &str) -> bool {
        !base_path.is_empty()
    }

    fn route(&self, path: &str) -> Option<Route> {
        matches!(path, "responses" | "responses/compact").then_some(Route::GENERATE)
    }

    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.bearer_auth(key)
    }

    fn add_instructions(&self, request: &mut Request, text: &str) -> Option<()> {
        match request.get("instructions") {
            Value::String(first) => request.set("instructions", &format!("{first}\n\n{text}")),
            _ => {
                let message = json!({"type": "message", "role": "developer", "content": [self.text_part(text)]});
                request.insert_before_dialogue("input", &message)
            }
        }
    }

    fn output_limit(&self, request: &Request) -> Option<u64> {
        request.get("max_output_tokens").as_u64()
    }

    fn set_output_limit(&self, request: &mut Request, limit: u64) {
        request.set("max_output_tokens", &limit.max(LEAST_OUTPUT_LIMIT));
    }

    fn set_effort(&self, request: &mut Request, effort: Effort) {
        request.set_within("reasoning", "effort", json!(effort));
    }

    /// Without this, a CLI that sends its reasoning back names items that the provider never stored.
    fn ask_for_portable_reasoning(&self, request: &mut Request) {
        if request.get("store") == false && request.get("include").is_null() {
            request.set("include", &["reasoning.encrypted_content"]);
        }
    }

    fn add_tool(&self, tools: &mut Vec<Value>, Tool { name, description, parameters }: &Tool) {
        tools.push(json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false}));
    }

    /// Codex offers its tools inside the input for some models.
    fn edit_tools_in_input(&self, request: &mut Request, edit: &mut EditTools<'_>) -> Option<()> {
        if let Some(mut items) = request.items("input").filter(|items| items.iter().any(|item| is_offer(item))) {
            for item in items.iter_mut().filter(|item| is_offer(item)) {
                let mut offer: Value = serde_json::from_str(item.get()).ok()?;
                let tools = serde_json::from_value(offer["tools"].take()).ok()?;
                offer["tools"] = edit(tools).into();
                *item = to_raw_value(&offer).ok()?;
            }
            request.set("input", &items);
        }
        Some(())
    }

    fn messages_field(&self) -> &'static str {
        "input"
    }

    fn text_part(&self, text: &str) -> Value {
        json!({"type": "input_text", "text": text})
    }

    fn drop_reasoning_items(&self, items: &mut Vec<Value>, is_dropped: &mut dyn FnMut(&Value) -> bool) -> bool {
        let mut lost_reasoning = false;
        items.retain_mut(|item| {
            let is_kept = !is_dropped(item);
            lost_reasoning = is_from_model(item) && (lost_reasoning || !is_kept);
            // An item that has its id is refused without the reasoning that came before it.
            if let Some(fields) = item.as_object_mut().filter(|_| lost_reasoning) {
                fields.shift_remove("id");
            }
            is_kept
        });
        true
    }

    fn read_usage(&self, event: &Value) -> Reading {
        let response = event.get("response").unwrap_or(event);
        let usage = &response["usage"];
        let error = if event["type"] == "error" { &event["message"] } else { &response["error"]["message"] };
        Reading {
            tokens: Tokens {
                input: count(&usage["input_tokens"]),
                output: count(&usage["output_tokens"]),
                cache_read: count(&usage["input_tokens_details"]["cached_tokens"]),
                cache_write: count(&usage["input_tokens_details"]["cache_write_tokens"]),
                reasoning: count(&usage["output_tokens_details"]["reasoning_tokens"]),
            },
            calls_tool: each(&response["output"])
                .chain([&event["item"]])
                .any(|item| CLIENT_CALLS.iter().any(|kind| item["type"] == *kind)),
            finished: matches!(
                event["type"].as_str(),
                Some("response.completed" | "response.incomplete" | "response.failed")
            ),
            error: error.as_str().map(str::to_owned),
            ..Reading::default()
        }
    }

    fn read_stop(&self, event: &Value) -> Option<Stop> {
        let reason = event.get("response").unwrap_or(event)["incomplete_details"]["reason"].as_str();
        Stop::from_reason(match event["type"].as_str() {
            Some("response.refusal.delta") => Some("refusal"),
            Some("response.incomplete") => reason.or(Some("length")),
            _ => reason,
        })
    }

    fn read_calls(&self, calls: &mut Calls, event: &Value) {
        let output = &event.get("response").unwrap_or(event)["output"];
        let single = event.get("item").map(|item| (event["output_index"].as_u64().unwrap_or_default(), item));
        for (position, item) in
            (0..).zip(each(output)).chain(single).filter(|(_, item)| CLIENT_CALLS.contains(&text(&item["type"])))
        {
            let (form, name, arguments) = match text(&item["type"]) {
                "function_call" => (Form::Function, text(&item["name"]), text(&item["arguments"]).to_owned()),
                "custom_tool_call" => (Form::Custom, text(&item["name"]), text(&item["input"]).to_owned()),
                kind => (Form::Item, kind.trim_end_matches("_call"), item.to_string()),
            };
            // The final list of items need not be in the order in which they were streamed.
            let id = text(&item["call_id"]);
            let known = calls.seen.iter().find(|seen| seen.id == id).map(|seen| seen.position);
            let is_taken = calls.seen.iter().any(|seen| seen.position == position);
            let seen =
                calls.at(known.unwrap_or(if is_taken { position + 1000 * calls.seen.len() as u64 } else { position }));
            seen.id = id.into();
            seen.call =
                ToolCall { name: name.into(), arguments, namespace: item["namespace"].as_str().map(Into::into), form };
        }
        if matches!(
            text(&event["type"]),
            "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta"
        ) {
            calls.extend(&event["output_index"], &event["delta"]);
        }
    }

    fn is_preamble(&self, event: &Value) -> bool {
        matches!(event["type"].as_str(), Some("response.created" | "response.queued" | "response.in_progress"))
    }

    fn error_event(&self, error: Value) -> String {
        let response = json!({"object": "response", "status": "failed", "error": error});
        to_stream([json!({"type": "response.failed", "sequence_number": 0, "response": response})])
    }

    fn stub_whole(&self, stub: &Stub<'_>) -> Value {
        response(stub, item(stub).into_iter().collect())
    }

    fn stub_head(&self, stub: &Stub<'_>) -> String {
        let mut response = response(stub, Vec::new());
        response["status"] = json!("in_progress");
        to_stream([json!({"type": "response.created", "sequence_number": 0, "response": response})])
    }

    fn stub_tail(&self, stub: &Stub<'_>) -> String {
        let item = item(stub);
        let mut events = item.as_ref().map(|item| item_events(stub, item)).unwrap_or_default();
        events.push(json!({"type": "response.completed", "response": response(stub, item.into_iter().collect())}));
        let first = count(&stub.original["sequence_number"]) + 1;
        for (number, event) in (first..).zip(&mut events) {
            event["sequence_number"] = json!(number);
        }
        to_stream(events)
    }
}

fn is_offer(item: &RawValue) -> bool {
    #[derive(serde::Deserialize)]
    struct Typed<'a> {
        r#type: &'a str,
    }
    serde_json::from_str::<Typed<'_>>(item.get()).is_ok_and(|item| item.r#type == "additional_tools")
}

/// What a stub says, as an item of output.
fn item(stub: &Stub<'_>) -> Option<Value> {
    match &stub.said {
        Said::Text(text) => {
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            Some(
                json!({"type": "message", "id": new_id("msg"), "role": "assistant", "status": "completed", "content": content}),
            )
        }
        Said::Call(call) => Some(call_item(call)),
        Said::NoMore => None,
    }
}

fn call_item(call: &ToolCall) -> Value {
    let mut item = match call.form {
        Form::Function => {
            json!({"type": "function_call", "id": new_id("fc"), "name": call.name, "arguments": arguments_text(call)})
        }
        Form::Custom => {
            json!({"type": "custom_tool_call", "id": new_id("ctc"), "name": call.name, "input": call.arguments})
        }
        Form::Item => Some(parsed_arguments(call)).filter(Value::is_object).unwrap_or(json!({})),
    };
    item["call_id"] = json!(new_id("call"));
    item["status"] = json!("completed");
    if let Some(namespace) = &call.namespace {
        item["namespace"] = json!(namespace);
    }
    item
}

fn response(stub: &Stub<'_>, items: Vec<Value>) -> Value {
    let original = stub.original.get("response").unwrap_or(&stub.original);
    let earlier = original["output"].as_array().into_iter().flatten().take(stub.position as usize).cloned();
    let Tokens { input, output, cache_read, reasoning, .. } = stub.tokens;
    json!({
        "id": original["id"].as_str().map_or_else(|| new_id("resp"), str::to_owned), "object": "response", "status": "completed",
        "created_at": original["created_at"].as_u64().unwrap_or(1), "model": stub.model, "output": earlier.chain(items).collect::<Vec<_>>(),
        "usage": {
            "input_tokens": input, "output_tokens": output, "total_tokens": stub.tokens.total(),
            "input_tokens_details": {"cached_tokens": cache_read}, "output_tokens_details": {"reasoning_tokens": reasoning},
        },
    })
}

fn item_events(stub: &Stub<'_>, item: &Value) -> Vec<Value> {
    let event = |kind: &str, field: &str, value: &Value| json!({"type": format!("response.{kind}"), "output_index": stub.position, "item_id": item["id"], "content_index": 0, field: value});
    let mut opened = item.clone();
    opened["status"] = json!("in_progress");
    let middle = match item["type"].as_str() {
        Some("message") => {
            let part = &item["content"][0];
            opened["content"] = json!([]);
            vec![
                event("content_part.added", "part", &json!({"type": "output_text", "text": "", "annotations": []})),
                event("output_text.delta", "delta", &part["text"]),
                event("output_text.done", "text", &part["text"]),
                event("content_part.done", "part", part),
            ]
        }
        Some("function_call") => {
            opened["arguments"] = json!("");
            let arguments = &item["arguments"];
            vec![
                event("function_call_arguments.delta", "delta", arguments),
                event("function_call_arguments.done", "arguments", arguments),
            ]
        }
        _ => Vec::new(),
    };
    [vec![event("output_item.added", "item", &opened)], middle, vec![event("output_item.done", "item", item)]].concat()
}
