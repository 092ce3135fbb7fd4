//! Rewrites the streams of servers that only resemble OpenAI's Chat Completions into its own shape.

use serde_json::{Value, json};

use crate::provider::json::each;

/// Makes a chunk's deltas such as OpenAI sends. Returns whether that changed anything.
pub fn normalize_chat_chunk(chunk: &mut Value) -> bool {
    let choices = chunk.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten();
    let deltas = choices.filter_map(|choice| choice.get_mut("delta"));
    deltas.fold(false, |has_changed, delta| flatten_content(delta) | drop_blank_names(delta) | has_changed)
}

/// Mistral's reasoning models send `content` as a list of text and thinking parts.
fn flatten_content(delta: &mut Value) -> bool {
    let Some(parts) = delta.get("content").filter(|content| content.is_array()) else { return false };
    let texts = |parts: &Value| each(parts).filter_map(|part| part["text"].as_str()).collect::<String>();
    let reasoning: String = each(parts).map(|part| texts(&part["thinking"])).collect();
    delta["content"] = json!(texts(parts));
    if !reasoning.is_empty() {
        delta["reasoning"] = json!(reasoning);
    }
    true
}

/// Some servers repeat a call's id and name as empty strings, which clients take for new values.
fn drop_blank_names(delta: &mut Value) -> bool {
    let drop_blank = |object: Option<&mut Value>, name: &str| {
        let fields =
            object.and_then(Value::as_object_mut).filter(|fields| fields.get(name).is_some_and(|value| value == ""));
        fields.and_then(|fields| fields.shift_remove(name)).is_some()
    };
    let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
    calls.fold(false, |has_changed, call| {
        drop_blank(call.get_mut("function"), "name")
            | drop_blank(Some(call), "id")
            | drop_blank(Some(call), "type")
            | has_changed
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalized(delta: Value) -> Option<Value> {
        let mut chunk = json!({"choices": [{"delta": delta}]});
        normalize_chat_chunk(&mut chunk).then(|| chunk["choices"][0]["delta"].take())
    }

    #[test]
    fn lists_and_blank_names_become_what_openai_sends() {
        let parts =
            json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "a"}]);
        assert_eq!(normalized(json!({"content": parts})), Some(json!({"content": "a", "reasoning": "hm"})));
        let call = json!({"index": 0, "id": "", "function": {"name": "", "arguments": ""}});
        assert_eq!(
            normalized(json!({"tool_calls": [call]})),
            Some(json!({"tool_calls": [{"index": 0, "function": {"arguments": ""}}]}))
        );
        assert_eq!(normalized(json!({"content": "", "tool_calls": [{"id": "a", "function": {"name": "b"}}]})), None);
    }
}
