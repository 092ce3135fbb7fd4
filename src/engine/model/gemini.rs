//! Google's Gemini API.

use serde_json::{Value, json};

use super::{Delta, ModelRequest, append, each, text};
use crate::engine::{CallResult, Message, Reply};
use crate::provider::UNSIGNED;

/// Starts the id of a call to which the provider gave none.
pub const MADE_UP_ID: &str = "call_x";

pub fn encode(request: &ModelRequest<'_>) -> Value {
    let contents: Vec<_> = request.messages.iter().map(|message| content(request, message)).collect();
    let functions = request.tools.iter().map(
        |tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}),
    );
    let thinks = !["gemini-1", "gemini-2.0", "gemma"].iter().any(|family| request.model.id.starts_with(family));
    json!({
        "systemInstruction": {"parts": [{"text": request.system}]},
        "generationConfig": thinks.then(|| json!({"thinkingConfig": {"includeThoughts": true}})),
        "tools": [{"functionDeclarations": functions.collect::<Vec<_>>()}],
        "contents": contents,
    })
}

fn content(request: &ModelRequest<'_>, message: &Message) -> Value {
    let (role, parts): (_, Vec<_>) = match message {
        Message::User { text, images } => {
            let images =
                images.iter().map(|image| json!({"inlineData": {"mimeType": image.media_type, "data": image.base64}}));
            ("user", images.chain((!text.is_empty()).then(|| json!({"text": text}))).collect())
        }
        Message::Assistant(reply) => ("model", request.native(reply).map_or_else(|| foreign(reply), <[Value]>::to_vec)),
        Message::Results(results) => ("user", results.iter().map(response).collect()),
    };
    json!({"role": role, "parts": parts})
}

fn foreign(reply: &Reply) -> Vec<Value> {
    let calls = reply.calls.iter().map(|call| {
        json!({"functionCall": with_id(json!({"name": call.name, "args": call.object()}), &call.id), "thoughtSignature": UNSIGNED})
    });
    (!reply.text.is_empty()).then(|| json!({"text": reply.text})).into_iter().chain(calls).collect()
}

fn response(result: &CallResult) -> Value {
    let field = if result.is_error { "error" } else { "output" };
    json!({"functionResponse": with_id(json!({"name": result.name, "response": {field: result.output}}), &result.id)})
}

fn with_id(mut object: Value, id: &str) -> Value {
    if !id.starts_with(MADE_UP_ID) {
        object["id"] = id.into();
    }
    object
}

/// A part with a signature goes back exactly as it came. Plain pieces of text are joined.
pub fn decode(event: &Value, parts: &mut Vec<Value>) -> Vec<Delta> {
    let is_plain = |part: &Value| part["text"].is_string() && part.as_object().is_some_and(|fields| fields.len() == 1);
    let mut deltas = Vec::new();
    for part in each(&event["candidates"][0]["content"]["parts"]) {
        let piece = text(&part["text"]).to_owned();
        let is_thought = part["thought"] == true;
        match parts.last_mut() {
            _ if is_thought && part.get("thoughtSignature").is_none() => {}
            Some(last) if is_plain(last) && is_plain(part) => append(&mut last["text"], &part["text"]),
            _ if is_plain(part) && piece.is_empty() => {}
            _ => parts.push(part.clone()),
        }
        deltas.push(if is_thought { Delta::Reasoning(piece) } else { Delta::Text(piece) });
    }
    deltas
}
