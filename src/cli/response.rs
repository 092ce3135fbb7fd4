//! What a response says.

use serde_json::Value;

use super::output::cell;
use super::{items, text};

pub fn has_ended(response: &Value) -> bool {
    matches!(text(&response["status"]), "completed" | "incomplete" | "failed" | "cancelled")
}

/// Whether it completed, and passed its check if it was given one.
pub fn has_succeeded(response: &Value, was_checked: bool) -> bool {
    response["status"] == "completed" && (!was_checked || response["metadata"]["uhpop_check"]["passed"] == true)
}

pub fn joined(parts: &Value) -> String {
    items(parts).iter().map(|part| text(&part["text"])).collect()
}

/// The last message that has any text.
pub fn answer(response: &Value) -> String {
    let messages = items(&response["output"]).iter().rev().filter(|item| item["type"] == "message");
    messages.map(|message| joined(&message["content"])).find(|text| !text.is_empty()).unwrap_or_default()
}

/// The question that the task ended on.
pub fn question(response: &Value) -> Option<&Value> {
    items(&response["output"]).last().filter(|item| item["type"] == "input_request")
}

/// Why it did not complete, or nothing.
pub fn cause(response: &Value) -> String {
    match &response["error"] {
        Value::Null => cell(&response["incomplete_details"]["reason"]),
        error => format!("{} ({})", text(&error["message"]), text(&error["code"])),
    }
}

/// Its status, and why it did not complete.
pub fn status_and_cause(response: &Value) -> String {
    format!("{}: {}", text(&response["status"]), cause(response)).trim_end_matches(": ").to_owned()
}

/// The status of a session's latest response, or `input_required` where the server tells that apart.
pub fn state_of(session: &Value) -> &str {
    session["uhpop_state"].as_str().unwrap_or(text(&session["status"]))
}
