//! A task's `input`: what is kept of it, and what the harness is told.

use serde_json::{Value, json};

use super::Refusal;

#[derive(Debug, Default)]
pub struct Input {
    /// The messages, in the form that `input_items` returns.
    pub items: Vec<Value>,
    pub prompt: String,
    /// The texts of `system` and `developer` messages.
    pub instructions: Vec<String>,
    /// The paths of items that had no effect.
    pub ignored: Vec<String>,
}

struct Message {
    role: String,
    texts: Vec<String>,
}

impl Input {
    pub fn from_text(text: &str) -> Self {
        let message = Message { role: "user".into(), texts: vec![text.to_owned()] };
        Self { items: vec![message.to_item()], prompt: text.to_owned(), ..Self::default() }
    }

    pub fn parse(input: &Value) -> Result<Self, Refusal> {
        let parsed = match input {
            Value::String(text) => Self::from_text(text),
            Value::Array(items) => Self::from_items(items)?,
            _ => return Err(Refusal::invalid_field("input", "must be a string or an array of items")),
        };
        if parsed.prompt.trim().is_empty() {
            return Err(Refusal::invalid_field("input", "must end with a user message that has text"));
        }
        Ok(parsed)
    }

    fn from_items(items: &[Value]) -> Result<Self, Refusal> {
        let mut input = Self::default();
        let mut conversation = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let path = format!("input[{index}]");
            let Some(message) = Message::parse(item, &path)? else {
                input.ignored.push(path);
                continue;
            };
            input.items.push(message.to_item());
            match message.role.as_str() {
                "system" | "developer" => input.instructions.extend(message.texts),
                _ => conversation.push(message),
            }
        }
        input.prompt = prompt(&conversation);
        Ok(input)
    }
}

/// The user's closing messages, after a transcript of any exchange before them.
fn prompt(conversation: &[Message]) -> String {
    let last_answer = conversation.iter().rposition(|message| message.role == "assistant");
    let (history, work) = conversation.split_at(last_answer.map_or(0, |index| index + 1));
    let work = work.iter().map(Message::text).collect::<Vec<_>>().join("\n\n");
    if history.is_empty() || work.trim().is_empty() {
        return work;
    }
    // JSON keeps one speaker's text from passing as another's.
    let transcript: Vec<_> =
        history.iter().map(|message| json!({"role": message.role, "text": message.text()}).to_string()).collect();
    format!("The conversation so far, one message per line:\n{}\n\nThe user now says:\n{work}", transcript.join("\n"))
}

impl Message {
    /// `None` is an item of an earlier response's output that a client sent back.
    fn parse(item: &Value, path: &str) -> Result<Option<Self>, Refusal> {
        if !item.is_object() {
            return Err(Refusal::invalid_field(path, "must be an object"));
        }
        match item["type"].as_str() {
            None | Some("message") => {}
            Some("reasoning" | "function_call" | "function_call_output") => return Ok(None),
            Some(_) => return Ok(Some(Self { role: "user".into(), texts: vec![part_text(item, path)?] })),
        }
        let Some(role @ ("user" | "assistant" | "system" | "developer")) = item["role"].as_str() else {
            let problem = "must be user, assistant, system or developer";
            return Err(Refusal::invalid_field(&format!("{path}.role"), problem));
        };
        let path = format!("{path}.content");
        let texts = match &item["content"] {
            Value::String(text) => vec![text.clone()],
            Value::Array(parts) => parts
                .iter()
                .enumerate()
                .map(|(index, part)| part_text(part, &format!("{path}[{index}]")))
                .collect::<Result<_, _>>()?,
            _ => return Err(Refusal::invalid_field(&path, "must be a string or an array of parts")),
        };
        Ok(Some(Self { role: role.to_owned(), texts }))
    }

    fn text(&self) -> String {
        self.texts.join("\n")
    }

    fn to_item(&self) -> Value {
        let part = |text| match self.role.as_str() {
            "assistant" => json!({"type": "output_text", "text": text, "annotations": []}),
            _ => json!({"type": "input_text", "text": text}),
        };
        json!({"type": "message", "role": self.role, "content": self.texts.iter().map(part).collect::<Vec<_>>()})
    }
}

fn part_text(part: &Value, path: &str) -> Result<String, Refusal> {
    let unsupported = |kind: &str, capability: &str| {
        Err(Refusal::invalid_field(
            path,
            &format!("has type {kind}, but this server lacks the {capability} capability"),
        ))
    };
    match part["type"].as_str() {
        Some("input_text" | "output_text" | "text") => part["text"]
            .as_str()
            .map(str::to_owned)
            .ok_or_else(|| Refusal::invalid_field(&format!("{path}.text"), "must be a string")),
        Some(kind @ ("input_file" | "input_image")) => unsupported(kind, "files_input"),
        Some(kind @ "input_response") => unsupported(kind, "input_requests"),
        Some(kind @ "resume") => unsupported(kind, "resume"),
        _ => Err(Refusal::invalid_field(&format!("{path}.type"), "must be input_text")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn system_messages_become_instructions() {
        let input = Input::parse(&json!([
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [{"type": "input_text", "text": "a"}, {"type": "input_text", "text": "b"}]},
            {"type": "input_text", "text": "c"},
        ]))
        .unwrap();
        assert_eq!(input.instructions, ["Be brief."]);
        assert_eq!(input.prompt, "a\nb\n\nc");
        assert_eq!(input.items.len(), 3);
    }

    #[test]
    fn earlier_messages_reach_the_harness_as_a_transcript() {
        let input = Input::parse(&json!([
            {"role": "user", "content": "one\ntwo"},
            {"type": "reasoning", "summary": []},
            {"role": "assistant", "content": [{"type": "output_text", "text": "ok"}]},
            {"role": "user", "content": "three"},
        ]))
        .unwrap();
        assert!(input.prompt.contains(r#"{"role":"user","text":"one\ntwo"}"#));
        assert!(input.prompt.ends_with("\nthree"));
        assert_eq!(input.ignored, ["input[1]"]);
    }

    #[test]
    fn a_refusal_names_the_offending_part() {
        for (input, param) in [
            (json!(" "), "input"),
            (json!([]), "input"),
            (json!(7), "input"),
            (json!([{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]), "input"),
            (json!(["a"]), "input[0]"),
            (json!([{"type": "resume"}]), "input[0]"),
            (json!([{"role": "tool", "content": "a"}]), "input[0].role"),
            (json!([{"role": "user"}]), "input[0].content"),
            (json!([{"role": "user", "content": [{"type": "input_file"}]}]), "input[0].content[0]"),
            (json!([{"role": "user", "content": [{"type": "input_text", "text": 1}]}]), "input[0].content[0].text"),
        ] {
            assert_eq!(Input::parse(&input).unwrap_err().error.param.as_deref(), Some(param), "{input}");
        }
    }
}
