//! A task's `input`: what is kept of it, and what the harness is told.

use serde_json::{Value, json};

use super::{Answer, ApiError, FileSource, InputFile};

const MAX_FILES: usize = 256;

#[derive(Debug, Default)]
pub struct Input {
    /// The messages, in the form that `input_items` returns.
    pub items: Vec<Value>,
    /// What the user has said since the last answer.
    pub prompt: String,
    /// The exchanges before the last user message.
    pub history: Vec<Exchange>,
    pub files: Vec<InputFile>,
    /// The texts of `system` and `developer` messages.
    pub instructions: Vec<String>,
    /// The input is a `resume` item, and the prompt is its note.
    pub is_resume: bool,
    /// The answer to a question. It is not among the items, since only its question says whether it may be stored.
    pub answer: Option<Answer>,
    /// The paths of items that had no effect.
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exchange {
    pub user: String,
    pub assistant: String,
}

struct Message {
    role: String,
    /// The parts as they are stored: files by name, without their bytes.
    parts: Vec<Value>,
}

impl Input {
    pub fn from_text(text: &str) -> Self {
        let message = Message { role: "user".into(), parts: vec![text_part("user", text)] };
        Self { items: vec![message.to_item()], prompt: text.to_owned(), ..Self::default() }
    }

    pub fn resume(note: &str) -> Self {
        let item = json!({"type": "resume", "note": (!note.is_empty()).then_some(note)});
        Self { items: vec![item], prompt: note.to_owned(), is_resume: true, ..Self::default() }
    }

    /// Reads a request's `input`. History that `opens_session` becomes turns of its own, and so is left out of the
    /// items.
    pub fn parse(input: &Value, opens_session: bool) -> Result<Self, ApiError> {
        let parsed = match input {
            Value::String(text) => Self::from_text(text),
            Value::Array(items) if items.iter().any(|item| item["type"] == "resume") => {
                return match (&items[..], &items[0]["note"]) {
                    ([_], Value::Null) => Ok(Self::resume("")),
                    ([_], Value::String(note)) => Ok(Self::resume(note)),
                    ([_], _) => Err(ApiError::invalid_field("input[0].note", "must be a string")),
                    _ => Err(ApiError::invalid_field("input", "can have nothing beside a resume item")),
                };
            }
            Value::Array(items) => Self::from_items(items, opens_session)?,
            _ => return Err(ApiError::invalid_field("input", "must be a string or an array of items")),
        };
        if parsed.prompt.trim().is_empty() && parsed.files.is_empty() && parsed.answer.is_none() {
            return Err(ApiError::invalid_field("input", "must end with a user message that has text or a file"));
        }
        if parsed.files.len() > MAX_FILES {
            return Err(ApiError::invalid_field("input", &format!("can have at most {MAX_FILES} files")));
        }
        Ok(parsed)
    }

    fn from_items(items: &[Value], opens_session: bool) -> Result<Self, ApiError> {
        let mut input = Self::default();
        let mut messages: Vec<Message> = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let path = format!("input[{index}]");
            match (item.is_object(), item["type"].as_str()) {
                (false, _) => return Err(ApiError::invalid_field(&path, "must be an object")),
                (_, None | Some("message")) => messages.push(Message::parse(item, &path, &mut input.files)?),
                // Items of an earlier response's output that a client sent back.
                (_, Some("reasoning" | "function_call" | "function_call_output")) => input.ignored.push(path),
                (_, Some("input_response")) => {
                    let text = |field| {
                        item[field]
                            .as_str()
                            .ok_or_else(|| ApiError::invalid_field(&format!("{path}.{field}"), "must be a string"))
                    };
                    let answer = Answer {
                        request_id: Some(text("input_request_id")?.into()),
                        text: text("answer")?.into(),
                        is_secret: false,
                        arguments: serde_json::from_value(item["uhpop_arguments"].clone()).map_err(|_| {
                            ApiError::invalid_field(&format!("{path}.uhpop_arguments"), "must be an object")
                        })?,
                        always: serde_json::from_value::<Option<bool>>(item["uhpop_always"].clone())
                            .map_err(|_| {
                                ApiError::invalid_field(&format!("{path}.uhpop_always"), "must be true or false")
                            })?
                            .unwrap_or(false),
                    };
                    if input.answer.replace(answer).is_some() {
                        return Err(ApiError::invalid_field("input", "can have only one input_response"));
                    }
                }
                // A part on its own belongs to the user's message before it.
                (_, Some(_)) => {
                    let part = parse_part("user", item, &path, &mut input.files)?;
                    match messages.last_mut().filter(|message| message.role == "user") {
                        Some(message) => message.parts.push(part),
                        None => messages.push(Message { role: "user".into(), parts: vec![part] }),
                    }
                }
            }
        }

        if messages.is_empty() && input.answer.is_some() {
            return Ok(input);
        }
        let last = messages.iter().rposition(Message::is_dialogue).filter(|last| messages[*last].role == "user");
        let last = last.ok_or_else(|| ApiError::invalid_field("input", "must end with a user message"))?;
        for (index, message) in messages.iter().enumerate() {
            let text = text_of(&message.parts);
            let is_history = message.is_dialogue() && index < last;
            match (message.role.as_str(), input.history.last_mut()) {
                ("user", _) => input.history.push(Exchange { user: text, ..Exchange::default() }),
                ("assistant", Some(exchange)) if exchange.assistant.is_empty() => exchange.assistant = text,
                ("assistant", Some(exchange)) => exchange.assistant += &format!("\n\n{text}"),
                ("assistant", None) => input.history.push(Exchange { assistant: text, ..Exchange::default() }),
                _ => input.instructions.push(text),
            }
            if !(is_history && opens_session) {
                input.items.push(message.to_item());
            }
        }
        // A message that got no answer is history to UHP, but still work to the harness.
        let unanswered = &input.history[input.answered().len()..];
        input.prompt = unanswered.iter().map(|exchange| exchange.user.as_str()).collect::<Vec<_>>().join("\n\n");
        input.history.pop();
        Ok(input)
    }

    /// The history that the prompt does not repeat.
    pub fn answered(&self) -> &[Exchange] {
        let last = self.history.iter().rposition(|exchange| !exchange.assistant.is_empty());
        &self.history[..last.map_or(0, |last| last + 1)]
    }
}

/// The user's last words in stored input items.
pub fn said(items: &[Value]) -> String {
    let words = |item: &Value| match item["content"].as_array() {
        Some(parts) => (item["role"] == "user").then(|| text_of(parts)),
        None => item["note"].as_str().or(item["answer"].as_str()).map(str::to_owned),
    };
    items.iter().rev().find_map(words).unwrap_or_default()
}

impl Message {
    fn parse(item: &Value, path: &str, files: &mut Vec<InputFile>) -> Result<Self, ApiError> {
        let Some(role @ ("user" | "assistant" | "system" | "developer")) = item["role"].as_str() else {
            let problem = "must be user, assistant, system or developer";
            return Err(ApiError::invalid_field(&format!("{path}.role"), problem));
        };
        let path = format!("{path}.content");
        let parts = match &item["content"] {
            Value::String(text) => vec![text_part(role, text)],
            Value::Array(parts) => (parts.iter().enumerate())
                .map(|(index, part)| parse_part(role, part, &format!("{path}[{index}]"), files))
                .collect::<Result<_, _>>()?,
            _ => return Err(ApiError::invalid_field(&path, "must be a string or an array of parts")),
        };
        Ok(Self { role: role.to_owned(), parts })
    }

    fn is_dialogue(&self) -> bool {
        matches!(self.role.as_str(), "user" | "assistant")
    }

    fn to_item(&self) -> Value {
        json!({"type": "message", "role": self.role, "content": self.parts})
    }
}

fn text_of(parts: &[Value]) -> String {
    parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
}

fn text_part(role: &str, text: &str) -> Value {
    match role {
        "assistant" => json!({"type": "output_text", "text": text, "annotations": []}),
        _ => json!({"type": "input_text", "text": text}),
    }
}

fn parse_part(role: &str, part: &Value, path: &str, files: &mut Vec<InputFile>) -> Result<Value, ApiError> {
    match part["type"].as_str() {
        Some("input_text" | "output_text" | "text") => (part["text"].as_str().map(|text| text_part(role, text)))
            .ok_or_else(|| ApiError::invalid_field(&format!("{path}.text"), "must be a string")),
        Some(kind @ ("input_file" | "input_image")) => {
            let file = InputFile::parse(part, path)?;
            let mut stored = json!({"type": kind, "filename": file.filename});
            if let FileSource::Upload(id) = &file.source {
                stored["file_id"] = json!(id);
            }
            files.push(file);
            Ok(stored)
        }
        _ => Err(ApiError::invalid_field(&format!("{path}.type"), "must be input_text, input_file or input_image")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn system_messages_become_instructions_and_loose_parts_join_the_message() {
        let items = json!([
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [{"type": "input_text", "text": "a"}, {"type": "input_file", "file_data": "aGk="}]},
            {"type": "input_text", "text": "b"},
        ]);
        let input = Input::parse(&items, true).unwrap();
        assert_eq!(input.instructions, ["Be brief."]);
        assert_eq!((input.prompt.as_str(), said(&input.items).as_str()), ("a\nb", "a\nb"));
        assert_eq!(input.items[1]["content"][1], json!({"type": "input_file", "filename": "file"}));
        assert_eq!((input.history.len(), input.files.len()), (0, 1));
    }

    #[test]
    fn messages_before_the_last_are_history() {
        let items = json!([
            {"role": "user", "content": "one"},
            {"type": "reasoning", "summary": []},
            {"role": "assistant", "content": [{"type": "output_text", "text": "ok"}]},
            {"role": "user", "content": "two"},
            {"role": "user", "content": "three"},
        ]);
        let input = Input::parse(&items, true).unwrap();
        let exchange = |user: &str, assistant: &str| Exchange { user: user.into(), assistant: assistant.into() };
        assert_eq!(input.history, [exchange("one", "ok"), exchange("two", "")]);
        assert_eq!((input.answered().len(), input.prompt.as_str()), (1, "two\n\nthree"));
        assert_eq!((input.items.len(), said(&input.items).as_str()), (1, "three"));
        assert_eq!(input.ignored, ["input[1]"]);
        assert_eq!(Input::parse(&items, false).unwrap().items.len(), 4);
    }

    #[test]
    fn a_refusal_names_the_offending_part() {
        for (input, param) in [
            (json!(" "), "input"),
            (json!([]), "input"),
            (json!(7), "input"),
            (json!([{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]), "input"),
            (json!(["a"]), "input[0]"),
            (json!([{"type": "resume"}, {"type": "resume"}]), "input"),
            (json!([{"role": "user", "content": "a"}, {"type": "resume"}]), "input"),
            (json!([{"type": "resume", "note": 1}]), "input[0].note"),
            (json!([{"role": "tool", "content": "a"}]), "input[0].role"),
            (json!([{"role": "user"}]), "input[0].content"),
            (json!([{"role": "user", "content": [{"type": "input_file"}]}]), "input[0].content[0]"),
            (json!([{"role": "user", "content": [{"type": "input_text", "text": 1}]}]), "input[0].content[0].text"),
        ] {
            assert_eq!(Input::parse(&input, true).unwrap_err().error.param.as_deref(), Some(param), "{input}");
        }
    }
}
