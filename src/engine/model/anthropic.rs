//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Delta, ModelRequest, append, text};
use crate::engine::{Call, Message, Reply};

/// The API needs a limit, and every current model takes this one.
const MAX_TOKENS: u32 = 32_000;
/// The API takes four, and the system prompt has one.
const MESSAGE_BREAKPOINTS: usize = 3;

pub fn encode(request: &ModelRequest<'_>) -> Value {
    let mut messages: Vec<_> = request.messages.iter().map(|message| encode_message(request, message)).collect();
    let mut system = json!({"type": "text", "text": request.system});
    if let Some(cache) = request.cache {
        let mark =
            json!({"type": cache.kind.as_deref().unwrap_or("ephemeral"), "ttl": cache.ttl.as_deref().unwrap_or("5m")});
        let last_blocks = messages.iter_mut().rev().filter_map(|message| message["content"].as_array_mut()?.last_mut());
        let markable = last_blocks.filter(|block| !text(&block["type"]).ends_with("thinking"));
        for block in markable.take(MESSAGE_BREAKPOINTS).chain([&mut system]) {
            block["cache_control"] = mark.clone();
        }
    }
    let tools = request.tools.iter();
    let tools =
        tools.map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}));
    json!({
        "model": request.model.id,
        "max_tokens": MAX_TOKENS,
        "stream": true,
        "system": [system],
        "tools": tools.collect::<Vec<_>>(),
        "messages": messages,
    })
}

fn encode_message(request: &ModelRequest<'_>, message: &Message) -> Value {
    let (role, mut blocks): (_, Vec<_>) = match message {
        Message::User { text, images } => {
            let sources = images
                .iter()
                .map(|image| json!({"type": "base64", "media_type": image.media_type, "data": image.base64}));
            let images = sources.map(|source| json!({"type": "image", "source": source}));
            ("user", images.chain([json!({"type": "text", "text": text})]).collect())
        }
        Message::Assistant(reply) => ("assistant", reply_blocks(request, reply)),
        Message::Results(results) => {
            let blocks = results.iter().map(|result| {
                json!({"type": "tool_result", "tool_use_id": result.id, "content": result.output, "is_error": result.is_error})
            });
            ("user", blocks.collect())
        }
    };
    blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
    json!({"role": role, "content": blocks})
}

/// Thinking must come back unchanged and in its place among the calls.
fn reply_blocks(request: &ModelRequest<'_>, reply: &Reply) -> Vec<Value> {
    let block = |call: &Call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.object()});
    let mut calls = reply.calls.iter().map(block);
    match request.native(reply) {
        Some(blocks) => blocks
            .iter()
            .filter_map(|block| if block["type"] == "tool_use" { calls.next() } else { Some(block.clone()) })
            .collect(),
        None => [json!({"type": "text", "text": reply.text})].into_iter().chain(calls).collect(),
    }
}

pub fn decode(event: &Value, blocks: &mut Vec<Value>) -> Vec<Delta> {
    if event["content_block"].is_object() {
        blocks.push(event["content_block"].clone());
        return vec![Delta::Text(text(&event["content_block"]["text"]).into())];
    }
    let delta = &event["delta"];
    let (field, piece) = match text(&delta["type"]) {
        "text_delta" => ("text", Some(Delta::Text(text(&delta["text"]).into()))),
        "thinking_delta" => ("thinking", Some(Delta::Reasoning(text(&delta["thinking"]).into()))),
        "signature_delta" => ("signature", None),
        _ => return Vec::new(),
    };
    if let Some(block) = blocks.last_mut() {
        append(&mut block[field], &delta[field]);
    }
    piece.into_iter().collect()
}
