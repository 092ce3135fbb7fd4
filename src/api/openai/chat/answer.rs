//! A response and its events, both in OpenAI's form, as a chat completion and its chunks.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::api::openai::view;
use crate::uhp::{ApiError, ErrorEnvelope, id};

/// What stands between two of the agent's messages, since a completion has only one.
const SEPARATOR: &str = "\n\n";

pub fn completion(response: &Value) -> Result<Value, ApiError> {
    let finish_reason = finish_reason(response)?;
    let output = || response["output"].as_array().into_iter().flatten();
    let of_type = |kind: &'static str| output().filter(move |item| item["type"] == kind);
    let joined = |items: Vec<&Value>, field: &str| {
        let texts = items.iter().filter_map(|item| item[field][0]["text"].as_str()).filter(|text| !text.is_empty());
        Some(texts.collect::<Vec<_>>().join(SEPARATOR)).filter(|text| !text.is_empty())
    };
    let messages = view::kept_in_chat(&of_type("message").collect::<Vec<_>>());
    let mut message = json!({"role": "assistant", "content": joined(messages, "content"), "refusal": null});
    if let Some(reasoning) = joined(of_type("reasoning").collect(), "summary") {
        message["reasoning_content"] = json!(reasoning);
    }
    match of_type("function_call").next() {
        Some(call) => message["tool_calls"] = json!([tool_call(call)]),
        None if message["content"].is_null() => message["content"] = json!(""),
        None => {}
    }
    let mut completion = head(response, "chat.completion");
    completion["choices"] = json!([{"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": null}]);
    completion["usage"] = usage(response);
    completion["uhpop_steps"] = of_type("mcp_call").cloned().collect();
    Ok(completion)
}

fn head(response: &Value, object: &str) -> Value {
    let session_id = response["metadata"]["session_id"].as_str().unwrap_or_default();
    json!({
        "id": response["id"].as_str().unwrap_or_default().replacen(id::RESPONSE_PREFIX, "chatcmpl-", 1),
        "object": object,
        "created": response["created_at"],
        "model": response["model"],
        "uhpop_response_id": response["id"],
        "uhpop_session_id": session_id,
        "uhpop_container_id": id::container(session_id),
    })
}

/// A completion cannot say that it failed, so that is an error.
fn finish_reason(response: &Value) -> Result<&'static str, ApiError> {
    let last_item = response["output"].as_array().and_then(|output| output.last());
    let error = match response["status"].as_str() {
        Some("completed") if last_item.is_some_and(|item| item["type"] == "function_call") => return Ok("tool_calls"),
        Some("completed") => return Ok("stop"),
        Some("incomplete") => return Ok("length"),
        Some("cancelled") => ApiError::new(StatusCode::CONFLICT, "uhpop_cancelled", "The task was cancelled."),
        _ => {
            let [code, message] =
                ["uhpop_code", "message"].map(|field| response["error"][field].as_str().unwrap_or_default());
            ApiError::new(StatusCode::BAD_GATEWAY, code, message)
        }
    };
    Err(error.detail(json!({"response_id": response["id"]})))
}

fn tool_call(call: &Value) -> Value {
    json!({"id": call["call_id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}})
}

fn usage(response: &Value) -> Value {
    let usage = &response["usage"];
    json!({
        "prompt_tokens": usage["input_tokens"],
        "completion_tokens": usage["output_tokens"],
        "total_tokens": usage["total_tokens"],
        "prompt_tokens_details": {"cached_tokens": usage["input_tokens_details"]["cached_tokens"]},
        "completion_tokens_details": usage["output_tokens_details"],
    })
}

/// Writes a stream's chunks.
pub struct Chunks {
    head: Value,
    wants_usage: bool,
    /// The message that the latest text belonged to.
    last_message: Option<Value>,
}

impl Chunks {
    pub fn new(wants_usage: bool) -> Self {
        Self { head: json!({}), wants_usage, last_message: None }
    }

    /// What one event becomes, as server-sent events.
    pub fn encode(&mut self, mut event: Value) -> String {
        let kind = event["type"].take();
        let item = &event["item"];
        let chunk = match kind.as_str().unwrap_or_default() {
            "response.created" => {
                self.head = head(&event["response"], "chat.completion.chunk");
                self.chunk(json!({"role": "assistant", "content": ""}), None)
            }
            "response.output_text.delta" => {
                let earlier = self.last_message.replace(event["item_id"].clone());
                let separator = if earlier.is_some_and(|id| id != event["item_id"]) { SEPARATOR } else { "" };
                self.chunk(
                    json!({"content": format!("{separator}{}", event["delta"].as_str().unwrap_or_default())}),
                    None,
                )
            }
            "response.reasoning_summary_text.delta" => self.chunk(json!({"reasoning_content": event["delta"]}), None),
            "response.output_item.done" if item["type"] == "function_call" => {
                let mut call = tool_call(item);
                call["index"] = json!(0);
                self.chunk(json!({"tool_calls": [call]}), None)
            }
            "response.output_item.done" if item["type"] == "mcp_call" => {
                let mut chunk = self.chunk(json!({}), None);
                chunk["uhpop_steps"] = json!([item]);
                chunk
            }
            "response.completed" | "response.incomplete" | "response.failed" => return self.end(&event["response"]),
            _ => return String::new(),
        };
        data(&chunk)
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        let mut chunk = self.head.clone();
        chunk["choices"] = json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]);
        chunk
    }

    fn end(&self, response: &Value) -> String {
        let mut text = match finish_reason(response) {
            Ok(reason) => data(&self.chunk(json!({}), Some(reason))),
            Err(error) => return data(&json!(ErrorEnvelope { error: *error.error })),
        };
        if self.wants_usage {
            let mut chunk = self.head.clone();
            chunk["choices"] = json!([]);
            chunk["usage"] = usage(response);
            text += &data(&chunk);
        }
        text + "data: [DONE]\n\n"
    }
}

fn data(chunk: &Value) -> String {
    format!("data: {}\n\n", view::write(chunk))
}
