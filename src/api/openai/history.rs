//! The conversation in a request's `input`, and the hashes by which its beginnings are recognised.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::view::kept_in_chat;
use crate::checkpoint::Digest;
use crate::uhp::{ApiError, id};

#[derive(Debug, Default)]
pub struct History {
    pub entries: Vec<Entry>,
    /// The texts of `system` and `developer` messages.
    pub instructions: Vec<String>,
}

#[derive(Debug)]
pub enum Entry {
    /// The parts of a message.
    User(Vec<Value>),
    Assistant(Reply),
    /// What one of the caller's functions returned.
    Output {
        call_id: String,
        parts: Vec<Value>,
    },
}

/// The output of one earlier response, as far as the client has kept it.
#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    /// The response that the ids of its items point to.
    pub response_id: Option<String>,
    /// Its `function_call` items.
    pub calls: Vec<Value>,
}

impl History {
    pub fn parse(input: Value) -> Result<Self, ApiError> {
        let items = match input {
            Value::String(_) => vec![json!({"role": "user", "content": input})],
            Value::Array(items) => items,
            _ => return Err(ApiError::invalid_field("input", "must be a string or an array of items")),
        };
        let mut history = Self::default();
        for (index, item) in items.into_iter().enumerate() {
            history.add(item, &format!("input[{index}]"))?;
        }
        Ok(history)
    }

    fn add(&mut self, mut item: Value, path: &str) -> Result<(), ApiError> {
        let refuse = |field: &str, problem| ApiError::invalid_field(&format!("{path}{field}"), problem);
        if !item.is_object() {
            return Err(refuse("", "must be an object"));
        }
        let kind = item["type"].as_str().map(str::to_owned);
        let role = item["role"].as_str().map(str::to_owned);
        let mut parts = |field: &str| match item[field].take() {
            Value::String(text) => Ok(vec![json!({"type": "input_text", "text": text})]),
            Value::Array(parts) => Ok(parts),
            _ => Err(refuse(&format!(".{field}"), "must be a string or an array of parts")),
        };
        match (kind.as_deref(), role.as_deref()) {
            (None | Some("message"), Some("user")) => self.entries.push(Entry::User(parts("content")?)),
            (None | Some("message"), Some("system" | "developer")) => {
                self.instructions.push(text_of(&parts("content")?))
            }
            (None | Some("message"), Some("assistant")) => {
                let text = text_of(&parts("content")?);
                let text = without_reasoning(&text);
                let reply = self.reply(&item);
                if !reply.text.is_empty() && !text.trim().is_empty() {
                    reply.text.push_str("\n\n");
                }
                reply.text.push_str(text.trim());
            }
            (Some("function_call_output"), _) => {
                let parts = parts("output")?;
                let call_id = item["call_id"].as_str().ok_or_else(|| refuse(".call_id", "must be a string"))?;
                self.entries.push(Entry::Output { call_id: call_id.to_owned(), parts });
            }
            (Some("function_call"), _) => self.reply(&item).calls.push(item),
            (None, None) if item["id"].is_string() => _ = self.reply(&item),
            // What a server ran, here or at OpenAI.
            (Some(kind), _)
                if matches!(kind, "reasoning" | "item_reference" | "mcp_list_tools") || kind.ends_with("_call") =>
            {
                self.reply(&item);
            }
            (None | Some("message"), _) => return Err(refuse(".role", "must be user, assistant, system or developer")),
            (Some(_), _) => {
                return Err(refuse(".type", "must be that of a message, a function's output, or an earlier output"));
            }
        }
        Ok(())
    }

    /// The reply that an item of an earlier output belongs to.
    fn reply(&mut self, item: &Value) -> &mut Reply {
        if !matches!(self.entries.last(), Some(Entry::Assistant(_))) {
            self.entries.push(Entry::Assistant(Reply::default()));
        }
        let Some(Entry::Assistant(reply)) = self.entries.last_mut() else { unreachable!("it has just been added") };
        let named = ["id", "call_id"].iter().find_map(|field| id::response_of_item(item[field].as_str()?));
        reply.response_id = named.or(reply.response_id.take());
        reply
    }

    /// For each number of entries from none to all, a hash of `caller` and that many.
    pub fn hashes(&self, caller: &Value) -> Vec<String> {
        let chain = |earlier: &str, next: &Value| Digest::of(format!("{earlier}{next}").as_bytes()).to_string();
        let mut hashes = vec![chain("", caller)];
        for entry in &self.entries {
            hashes.push(chain(&hashes[hashes.len() - 1], &entry.essence()));
        }
        hashes
    }
}

impl Entry {
    /// What stays the same however a client writes it.
    fn essence(&self) -> Value {
        let of_part = |part: &Value| match part["text"].as_str() {
            Some(text) => json!(text.trim()),
            None => json!(["file_id", "file_data", "image_url", "filename"].map(|field| &part[field])),
        };
        match self {
            Self::User(parts) => json!({"user": parts.iter().map(of_part).collect::<Value>()}),
            Self::Output { call_id, parts } => {
                json!({"call": call_id, "output": parts.iter().map(of_part).collect::<Value>()})
            }
            Self::Assistant(reply) if reply.text.is_empty() => json!({"response": reply.response_id}),
            Self::Assistant(reply) => json!({"assistant": without_spaces(&reply.text)}),
        }
    }
}

impl Reply {
    /// Whether it is what a client may have kept of a response with this output. One that stopped reading has only the
    /// start, and some keep only the last message.
    pub fn is_copy_of(&self, output: &[Value]) -> bool {
        let messages: Vec<_> = output.iter().filter(|item| item["type"] == "message").collect();
        let text = without_spaces(&self.text);
        [&messages[..], &kept_in_chat(&messages), &messages[messages.len().saturating_sub(1)..]].into_iter().any(
            |kept| {
                let said: String =
                    kept.iter().filter_map(|item| item["content"][0]["text"].as_str()).map(without_reasoning).collect();
                without_spaces(&said).starts_with(&text)
            },
        )
    }
}

pub fn text_of(parts: &[Value]) -> String {
    parts.iter().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect::<Vec<_>>().join("\n")
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Some clients, such as Pydantic AI, send a response's reasoning back as a part of its text.
fn without_reasoning(text: &str) -> Cow<'_, str> {
    static TAGGED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?s)<think>.*?</think>").expect("a test has compiled it"));
    TAGGED.replace_all(text, "")
}
