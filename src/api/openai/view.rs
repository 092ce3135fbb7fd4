//! A UHP response as OpenAI's.
//!
//! UHP shows the agent's own calls as `function_call` items, which a client would run again. Here each is an `mcp_call`
//! with its output, which clients know that the server ran.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use crate::link::ASK_TOOL;
use crate::net::random_token;
use crate::store::{OpenaiClient, Turn};
use crate::uhp::{PIECE_MARK, Question, id};

/// The `server_label` of the agent's steps.
const SERVER_LABEL: &str = "harness";

/// Stands for [`PIECE_MARK`], which no JSON parser takes, while JSON is worked on. Nobody can know it, so no text has it.
static STAND_IN: LazyLock<String> = LazyLock::new(random_token);

/// Reads stored JSON. Its texts keep their references to pieces, so that no long one is ever held whole.
pub fn parse(json: &str) -> Value {
    serde_json::from_str(&json.replace(PIECE_MARK, &STAND_IN)).unwrap_or_default()
}

/// Undoes [`parse`].
pub fn write(value: &Value) -> String {
    value.to_string().replace(&*STAND_IN, &PIECE_MARK.to_string())
}

pub struct View(pub OpenaiClient);

impl View {
    pub fn of(turn: &Turn) -> Self {
        let plain = || OpenaiClient { model: turn.plan.harness.clone(), takes_questions: false };
        Self(turn.plan.openai_client.clone().unwrap_or_else(plain))
    }

    pub fn response(&self, mut response: Value) -> Value {
        let Some(fields) = response.as_object_mut() else { return response };
        let mut take = |name: &str| fields.get_mut(name).map(Value::take).unwrap_or_default();
        let items = take("output");
        let metadata = take("metadata");
        let error = take("error");
        let usage = take("usage");
        let reason = take("incomplete_details")["reason"].take();
        let has_ended = response["status"] != "in_progress";
        response["output"] = self.output(items, has_ended).into();
        if reason == "input_required" {
            response["status"] = json!("completed");
        } else if !reason.is_null() {
            // OpenAI has no other reason that fits a limit.
            response["incomplete_details"] = json!({"reason": "max_output_tokens", "uhpop_reason": reason});
        }
        if !error.is_null() {
            response["error"] =
                json!({"code": "server_error", "message": error["message"], "uhpop_code": error["code"]});
        }
        response["usage"] = if has_ended && usage.is_null() { no_usage() } else { usage };
        response["metadata"] = as_texts(metadata);
        response["uhpop_model"] = response["model"].take();
        response["model"] = json!(self.0.model);
        response["tools"] = json!([]);
        response["tool_choice"] = json!("auto");
        response["parallel_tool_calls"] = json!(false);
        response
    }

    fn output(&self, items: Value, has_ended: bool) -> Vec<Value> {
        let Value::Array(items) = items else { return Vec::new() };
        let mut output = Vec::new();
        let mut open_steps = HashMap::new();
        for mut item in items {
            match item["type"].as_str() {
                Some("function_call") => {
                    open_steps.insert(item["call_id"].to_string(), output.len());
                    output.push(step(&item, if has_ended { "incomplete" } else { "in_progress" }));
                }
                Some("function_call_output") => {
                    if let Some(index) = open_steps.remove(&item["call_id"].to_string()) {
                        finish_step(&mut output[index], item["output"].take());
                    }
                }
                Some("input_request") => output.extend(self.question(&item)),
                _ => output.push(with_logprobs(item)),
            }
        }
        output
    }

    /// What an `input_request` becomes: the call of one of the caller's functions, or else a message with the answers
    /// that it takes. The question itself is in the message before it.
    pub fn question(&self, item: &Value) -> Option<Value> {
        let question: Question = serde_json::from_value(item.clone()).ok()?;
        let response_id = id::response_of_item(item["id"].as_str()?)?;
        let item_id = |prefix| format!("{prefix}_{}_asked", response_id.trim_start_matches(id::RESPONSE_PREFIX));
        let (name, arguments) = match &question.function {
            Some(call) if call.arguments.is_empty() => (call.name.as_str(), "{}".to_owned()),
            Some(call) => (call.name.as_str(), call.arguments.clone()),
            None if self.0.takes_questions => (ASK_TOOL, question.outline().to_string()),
            None if question.answers().is_empty() => return None,
            None => {
                let labelled = |id: &str| match question.options.iter().find(|option| option.id == id) {
                    Some(option) if !option.label.eq_ignore_ascii_case(id) => format!("{id} ({})", option.label),
                    _ => id.to_owned(),
                };
                let answers: Vec<_> = question.answers().into_iter().map(labelled).collect();
                let text = format!("Reply with one of: {}.", answers.join(", "));
                let content = json!([{"type": "output_text", "text": text, "annotations": [], "logprobs": []}]);
                return Some(
                    json!({"id": item_id("msg"), "type": "message", "status": "completed", "role": "assistant", "content": content}),
                );
            }
        };
        Some(json!({
            "id": item_id("fc"),
            "type": "function_call",
            "status": "completed",
            "call_id": id::function_call(&response_id),
            "name": name,
            "arguments": arguments,
        }))
    }
}

/// One of the agent's calls, without its output.
pub fn step(call: &Value, status: &str) -> Value {
    let text = call["arguments"].as_str().unwrap_or_default();
    // Clients parse them, and a call that was cut off has only their start.
    let arguments = match (text.contains(&*STAND_IN), call["status"] == "completed") {
        (true, true) => text.to_owned(),
        (false, _) if serde_json::from_str::<Map<String, Value>>(text).is_ok() => text.to_owned(),
        (false, true) => json!({"input": text}).to_string(),
        (_, false) => "{}".to_owned(),
    };
    json!({
        "id": call["id"].as_str().unwrap_or_default().replacen("fc_", "mcp_", 1),
        "type": "mcp_call",
        "status": status,
        "server_label": SERVER_LABEL,
        "name": call["name"],
        "arguments": arguments,
        "output": null,
        "error": null,
    })
}

pub fn finish_step(step: &mut Value, output: Value) {
    step["status"] = json!("completed");
    step["output"] = output;
}

/// OpenAI's schema requires the field in each part of a message.
pub fn with_logprobs(mut item: Value) -> Value {
    for part in item.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten() {
        part["logprobs"] = json!([]);
    }
    item
}

/// OpenAI's metadata has only strings, so any other value is given as its JSON.
fn as_texts(metadata: Value) -> Value {
    let Value::Object(fields) = metadata else { return json!({}) };
    fields
        .into_iter()
        .map(|(key, value)| (key, if value.is_string() { value } else { value.to_string().into() }))
        .collect()
}

fn no_usage() -> Value {
    json!({
        "input_tokens": 0,
        "output_tokens": 0,
        "total_tokens": 0,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    })
}

/// The messages that a chat completion has. One that was cut and begun again is left out.
pub fn kept_in_chat<'a>(messages: &[&'a Value]) -> Vec<&'a Value> {
    let is_kept = |(index, message): &(usize, &Value)| message["status"] == "completed" || index + 1 == messages.len();
    messages.iter().copied().enumerate().filter(is_kept).map(|(_, message)| message).collect()
}
