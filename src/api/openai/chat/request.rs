//! A request of Chat Completions as one of the Responses API.

use serde_json::{Map, Value, json};

use crate::uhp::ApiError;

pub fn as_responses(mut fields: Map<String, Value>) -> Result<Map<String, Value>, ApiError> {
    let mut take = |name: &str| fields.shift_remove(name).filter(|value| !value.is_null());
    if take("n").is_some_and(|count| count != 1) {
        return Err(ApiError::invalid_field("n", "must be 1, since an agent's actions cannot be taken several times"));
    }
    if take("functions").is_some() {
        return Err(ApiError::invalid_field("functions", "is not served; send them as tools"));
    }
    let Some(Value::Array(messages)) = take("messages") else {
        return Err(ApiError::invalid_field("messages", "must be an array"));
    };
    let mut input = Vec::new();
    for (index, message) in messages.into_iter().enumerate() {
        input.extend(items(message, &format!("messages[{index}]"))?);
    }
    let tools = take("tools").map(|tools| match tools {
        Value::Array(tools) => tools.into_iter().map(|tool| flatten(tool, "function")).collect(),
        other => other,
    });
    let renamed = [
        ("input", Some(input.into())),
        ("tools", tools),
        ("tool_choice", take("tool_choice").map(|choice| flatten(choice, "function"))),
        ("text", take("response_format").map(|format| json!({"format": flatten(format, "json_schema")}))),
        ("reasoning", take("reasoning_effort").map(|effort| json!({"effort": effort}))),
        ("max_output_tokens", take("max_completion_tokens").or(take("max_tokens"))),
    ];
    fields.extend(renamed.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    Ok(fields)
}

/// Moves the fields of the object under `name` up into `outer`. That is most of what tells the two APIs apart.
fn flatten(mut outer: Value, name: &str) -> Value {
    if let Some(fields) = outer.as_object_mut()
        && let Some(Value::Object(inner)) = fields.shift_remove(name)
    {
        fields.extend(inner);
    }
    outer
}

fn items(mut message: Value, path: &str) -> Result<Vec<Value>, ApiError> {
    let refuse = |field: &str, problem| ApiError::invalid_field(&format!("{path}.{field}"), problem);
    let Some(role @ ("user" | "assistant" | "system" | "developer" | "tool")) = message["role"].as_str() else {
        return Err(refuse("role", "must be user, assistant, system, developer or tool"));
    };
    let role = role.to_owned();
    let content = match message["content"].take() {
        Value::Array(parts) => parts.into_iter().map(part).collect(),
        text @ Value::String(_) => text,
        Value::Null if matches!(role.as_str(), "assistant" | "tool") => json!(""),
        _ => return Err(refuse("content", "must be a string or an array of parts")),
    };
    if role == "tool" {
        let call_id = message["tool_call_id"].as_str().ok_or_else(|| refuse("tool_call_id", "must be a string"))?;
        return Ok(vec![json!({"type": "function_call_output", "call_id": call_id, "output": content})]);
    }
    let call = |call: &Value| {
        let [name, arguments] = [&call["function"]["name"], &call["function"]["arguments"]];
        json!({"type": "function_call", "call_id": call["id"], "name": name, "arguments": arguments})
    };
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(call);
    Ok([json!({"role": role, "content": content})].into_iter().chain(calls).collect())
}

fn part(part: Value) -> Value {
    let (kind, mut part) = match part["type"].as_str() {
        Some("image_url") => ("input_image", part),
        Some("file") => ("input_file", flatten(part, "file")),
        _ => return part,
    };
    part["type"] = json!(kind);
    part
}
