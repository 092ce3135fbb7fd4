//! OpenAI's Responses API, with nothing stored at the provider.

use serde_json::{Value, json};

use super::{Delta, ModelRequest, text};
use crate::engine::{Call, Message, Reply};

pub fn encode(request: &ModelRequest<'_>) -> Value {
    let input: Vec<_> = request.messages.iter().flat_map(|message| items(request, message)).collect();
    let tools = request.tools.iter().map(|tool| {
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
    });
    // The older models refuse a request for reasoning that they do not have.
    let reasons = !["gpt-3", "gpt-4", "chatgpt"].iter().any(|family| request.model.id.starts_with(family));
    json!({
        "model": request.model.id,
        "stream": true,
        "store": false,
        "include": reasons.then_some(["reasoning.encrypted_content"]),
        "prompt_cache_key": request.cache.and_then(|cache| cache.prompt_cache_key.as_ref()),
        "instructions": request.system,
        "tools": tools.collect::<Vec<_>>(),
        "input": input,
    })
}

fn items(request: &ModelRequest<'_>, message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, images } => {
            let images = images.iter().map(|image| json!({"type": "input_image", "image_url": image.data_url()}));
            let content: Vec<_> = images.chain([json!({"type": "input_text", "text": text})]).collect();
            vec![json!({"type": "message", "role": "user", "content": content})]
        }
        Message::Assistant(reply) => reply_items(request, reply),
        Message::Results(results) => results
            .iter()
            .map(|result| json!({"type": "function_call_output", "call_id": result.id, "output": result.output}))
            .collect(),
    }
}

fn reply_items(request: &ModelRequest<'_>, reply: &Reply) -> Vec<Value> {
    let item = |call: &Call| json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.object().to_string()});
    let mut calls = reply.calls.iter().map(item);
    let mut items: Vec<_> = match request.native(reply) {
        Some(items) => items
            .iter()
            .filter_map(|item| if item["type"] == "function_call" { calls.next() } else { Some(item.clone()) })
            .collect(),
        None if reply.text.is_empty() => Vec::new(),
        None => vec![
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}),
        ],
    };
    items.extend(calls);
    items
}

pub fn decode(event: &Value, items: &mut Vec<Value>) -> Vec<Delta> {
    let piece = || text(&event["delta"]).to_owned();
    match text(&event["type"]) {
        "response.output_text.delta" | "response.refusal.delta" => return vec![Delta::Text(piece())],
        "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
            return vec![Delta::Reasoning(piece())];
        }
        "response.output_item.done" => {
            // An id, or reasoning without its content, would refer to something that was not stored.
            let is_whole = |item: &&Value| item["type"] != "reasoning" || item["encrypted_content"].is_string();
            if let Some(mut item) = event.get("item").filter(is_whole).and_then(Value::as_object).cloned() {
                item.retain(|field, _| field != "id" && field != "status");
                items.push(item.into());
            }
        }
        _ => {}
    }
    Vec::new()
}
