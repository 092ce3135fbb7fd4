//! OpenAI's Chat Completions API, which most other servers speak too.

use serde_json::{Value, json};

use super::{Delta, ModelRequest, append, each, text};
use crate::engine::{Message, Reply};

pub fn encode(request: &ModelRequest<'_>) -> Value {
    let system = json!({"role": "system", "content": request.system});
    let messages = request.messages.iter().flat_map(|message| encode_message(request, message));
    let tools = request.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
    json!({
        "model": request.model.id,
        "stream": true,
        "stream_options": {"include_usage": true},
        "prompt_cache_key": request.cache.and_then(|cache| cache.prompt_cache_key.as_ref()),
        "tools": tools.collect::<Vec<_>>(),
        "messages": std::iter::once(system).chain(messages).collect::<Vec<_>>(),
    })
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
