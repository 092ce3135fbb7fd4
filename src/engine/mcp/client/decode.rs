//! Reads a server's messages more leniently than `rmcp`, for which half a surrogate pair, one odd
//! tool or one unknown kind of content spoils the whole message.

use rmcp::model::{ContentBlock, ServerJsonRpcMessage, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::text::mend_surrogates;

/// The message in `bytes`, or `None` if they hold none.
pub fn message(bytes: &[u8]) -> Option<ServerJsonRpcMessage> {
    let mut message: Value = serde_json::from_slice(&mend_surrogates(bytes)).ok()?;
    // Some servers send both `result` and `error`, one of them null.
    let fields = message.as_object_mut()?;
    fields.retain(|name, value| name != "error" || !value.is_null());
    if fields.contains_key("error") {
        fields.shift_remove("result");
    }
    if let Some(Value::Array(tools)) = message.pointer_mut("/result/tools") {
        tools.retain(|tool| tool["name"].is_string());
        for tool in tools.iter_mut().filter(|tool| Tool::deserialize(&**tool).is_err()) {
            *tool = plain_tool(tool);
        }
    }
    if let Some(Value::Array(blocks)) = message.pointer_mut("/result/content") {
        for block in blocks.iter_mut().filter(|block| ContentBlock::deserialize(&**block).is_err()) {
            *block = json!({"type": "text", "text": text_of(block)});
        }
    }
    serde_json::from_value(message).ok()
}

/// What a model can read of a block of content: its text, else its address, else its kind.
pub fn text_of(block: &Value) -> String {
    match block["text"].as_str().or(block["resource"]["text"].as_str()).or(block["uri"].as_str()) {
        Some(text) => text.to_owned(),
        None => format!("[{}]", block["type"].as_str().unwrap_or("content")),
    }
}

/// A tool with only what is needed to call it, and to tell whether a call may be repeated.
fn plain_tool(tool: &Value) -> Value {
    let schema = if tool["inputSchema"].is_object() { tool["inputSchema"].clone() } else { json!({"type": "object"}) };
    let hints = &tool["annotations"];
    json!({
        "name": tool["name"],
        "description": tool["description"].as_str(),
        "inputSchema": schema,
        "annotations": {"readOnlyHint": hints["readOnlyHint"].as_bool(), "idempotentHint": hints["idempotentHint"].as_bool()},
    })
}

#[cfg(test)]
mod tests {
    use rmcp::model::{JsonRpcMessage, ServerResult};

    use super::*;

    fn result(json: &str) -> ServerResult {
        match message(format!(r#"{{"jsonrpc": "2.0", "id": 1, "error": null, "result": {json}}}"#).as_bytes()) {
            Some(JsonRpcMessage::Response(response)) => response.result,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn an_odd_tool_does_not_spoil_the_list() {
        let list = result(r#"{"tools": [{"name": "bare"}, 7, {"name": "odd", "inputSchema": {}, "icons": 1}]}"#);
        let ServerResult::ListToolsResult(list) = list else { panic!("{list:?}") };
        assert_eq!(list.tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>(), ["bare", "odd"]);
    }

    #[test]
    fn half_a_surrogate_pair_and_unknown_content_do_not_spoil_a_result() {
        let called = result(r#"{"content": [{"type": "text", "text": "a\ud83d"}, {"type": "hologram"}]}"#);
        let ServerResult::CallToolResult(called) = called else { panic!("{called:?}") };
        let texts: Vec<_> = called.content.iter().map(|block| text_of(&json!(block))).collect();
        assert_eq!(texts, ["a\u{fffd}", "[hologram]"]);
    }
}
