//! Translations between a CLI's own protocol and frames. They do no I/O on the CLI, so recorded
//! transcripts can test them.

mod claude;
mod codex;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use serde_json::Value;

use super::attachments::Image;
use crate::link::{AdapterKind, Frame, Outcome};

/// Where the CLI lives and whom it calls.
pub struct Place {
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub relay_url: String,
}

#[derive(Default)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
    /// Variables that the base or the harness may set otherwise.
    pub defaults: Vec<(&'static str, String)>,
    pub greeting: Vec<Value>,
}

/// What the user says in a turn.
#[derive(Default)]
pub struct Message {
    pub text: String,
    pub images: Vec<Image>,
}

/// What follows from one message of the CLI.
#[derive(Default)]
pub struct Reaction {
    pub frames: Vec<Frame>,
    pub replies: Vec<Value>,
}

impl Reaction {
    /// A tool call that is known whole.
    fn tool_call(&mut self, call_id: &str, name: &str, arguments: &Value) {
        let item = || call_id.to_owned();
        self.frames.extend([
            Frame::ToolCall { item: item(), call_id: item(), name: name.to_owned() },
            Frame::Arguments { item: item(), delta: arguments.to_string() },
            Frame::Done { item: item() },
        ]);
    }

    fn end(&mut self, outcome: Outcome) {
        self.frames.push(Frame::End { outcome });
    }
}

pub trait Adapter {
    /// Prepares for a new process, which carries on the conversation of the last one.
    fn launch(&mut self, place: &Place, model: &str) -> Launch;

    /// The harness's id for the conversation that it keeps in its home folder.
    fn conversation(&self) -> Option<String>;

    fn adopt(&mut self, conversation: String);

    /// Whether the running process can take a turn with `model`.
    fn can_use(&self, model: &str) -> bool;

    /// Begins a turn, which lasts until a reaction holds [`Frame::End`].
    fn prompt(&mut self, model: &str, message: Message) -> Vec<Value>;

    /// Asks for the turn to end soon. `None` means that it is over, as the CLI never got it.
    fn interrupt(&mut self) -> Option<Vec<Value>>;

    fn receive(&mut self, message: &Value) -> Reaction;

    /// The names, as in `/proc/PID/comm`, of children that the CLI needs across turns.
    fn helpers(&self) -> &'static [&'static str] {
        &[]
    }
}

pub fn new(kind: AdapterKind) -> Box<dyn Adapter> {
    match kind {
        AdapterKind::ClaudeCode => Box::new(claude::ClaudeCode::new()),
        AdapterKind::Codex => Box::new(codex::Codex::default()),
    }
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A tool's result as text: a string as it is, and of content blocks their text or their type.
fn result_text(content: &Value) -> String {
    let block = |block: &Value| match block["text"].as_str() {
        Some(text) => text.to_owned(),
        None => format!("[{}]", string(&block["type"])),
    };
    match content {
        Value::Array(blocks) => blocks.iter().map(block).collect::<Vec<_>>().join("\n"),
        other => string(other),
    }
}
