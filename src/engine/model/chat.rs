//! OpenAI's Chat Completions API, which most other servers speak too.

use serde_json::{Value, json};

use super::{Delta, ModelRequest, append, each, text};
use crate::engine::{Message, Reply};

pub fn encode(request: &ModelRequest<'_>) -> Value {
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for message in request.messages.iter().flat_map(|message| encode_message(request, message)) {
        match messages.last_mut().filter(|last| joins(last, &message)) {
            Some(last) => extend(&mut last["content"], &message["content"]),
            None => messages.push(message),
        }
    }
    let tools = request.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
    json!({
        "model": request.model.id,
        "stream": true,
        "stream_options": {"include_usage": true},
        "prompt_cache_key": request.cache.and_then(|cache| cache.prompt_cache_key.as_ref()),
        "tools": tools.collect::<Vec<_>>(),
        "messages": messages,
    })
}

/// Strict chat templates refuse a user's message after another, or after a tool's, which holds only text.
fn joins(last: &Value, next: &Value) -> bool {
    next["role"] == "user" && (last["role"] == "user" || (last["role"] == "tool" && next["content"].is_string()))
}

fn extend(content: &mut Value, more: &Value) {
    let parts =
        |content: &Value| content.as_array().cloned().unwrap_or_else(|| vec![json!({"type": "text", "text": content})]);
    *content = match (content.as_str(), more.as_str()) {
        (Some(start), Some(more)) => format!("{start}\n\n{more}").into(),
        _ => [parts(content), parts(more)].concat().into(),
    };
}

fn encode_message(request: &ModelRequest<'_>, message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, images } if images.is_empty() => vec![json!({"role": "user", "content": text})],
        Message::User { text, images } => {
            let images =
                images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
            vec![
                json!({"role": "user", "content": images.chain([json!({"type": "text", "text": text})]).collect::<Vec<_>>()}),
            ]
        }
        Message::Assistant(reply) => vec![encode_reply(request, reply)],
        Message::Results(results) => results
            .iter()
            .map(|result| json!({"role": "tool", "tool_call_id": result.id, "content": result.output}))
            .collect(),
    }
}

/// Servers that reason between calls want back the fields that they sent, and others refuse them.
fn encode_reply(request: &ModelRequest<'_>, reply: &Reply) -> Value {
    let sent = request.native(reply).and_then(<[Value]>::first).unwrap_or(&Value::Null);
    let mut message = json!({"role": "assistant", "content": reply.text});
    if sent["reasoning_content"].is_string() {
        message["reasoning_content"] = sent["reasoning_content"].clone();
    }
    let calls = reply.calls.iter().map(|call| {
        let function = json!({"name": call.name, "arguments": call.object().to_string()});
        let mut encoded = json!({"id": call.id, "type": "function", "function": function});
        if let Some(extra) = sent["extra_content"].get(&call.id) {
            encoded["extra_content"] = extra.clone();
        }
        encoded
    });
    if !reply.calls.is_empty() {
        message["tool_calls"] = calls.collect();
    }
    message
}

pub fn decode(event: &Value, parts: &mut Vec<Value>) -> Vec<Delta> {
    let delta = &event["choices"][0]["delta"];
    parts.resize(1, json!({}));
    if delta["reasoning_content"].is_string() {
        append(&mut parts[0]["reasoning_content"], &delta["reasoning_content"]);
    }
    for call in each(&delta["tool_calls"]).filter(|call| call["extra_content"].is_object()) {
        parts[0]["extra_content"][text(&call["id"])] = call["extra_content"].clone();
    }
    let reasoning = delta["reasoning_content"].as_str().unwrap_or(text(&delta["reasoning"]));
    vec![Delta::Reasoning(reasoning.into()), Delta::Text([text(&delta["content"]), text(&delta["refusal"])].concat())]
}
