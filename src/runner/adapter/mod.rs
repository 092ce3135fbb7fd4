//! Translations between a CLI's own protocol and frames. They do no I/O on the CLI, so recorded
//! transcripts can test them.

mod acp;
mod builtin;
mod claude;
mod codex;
mod pi;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::launcher::Launcher;
use super::wire::Wire;
use crate::link::{AdapterKind, EngineSetup, Frame, Outcome, Reply};
use crate::provider::{Api, Capabilities, Image};

/// Where the CLI lives and whom it calls.
#[derive(Clone)]
pub struct Place {
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub relay_url: String,
    pub plugins: PathBuf,
    /// This program.
    pub runner: PathBuf,
}

#[derive(Clone, PartialEq)]
pub struct StdioServer {
    pub name: String,
    pub command: PathBuf,
    pub args: Vec<String>,
}

impl StdioServer {
    /// The value of `mcpServers` in the settings of most CLIs.
    pub fn by_name(servers: &[Self]) -> Value {
        let entry = |server: &Self| (server.name.clone(), json!({"command": server.command, "args": server.args}));
        Value::Object(servers.iter().map(entry).collect())
    }
}

/// What a new process is to start with.
#[derive(Default)]
pub struct Start<'a> {
    pub model: &'a str,
    pub api: Option<Api>,
    pub capabilities: Capabilities,
    pub model_id: Option<String>,
    pub servers: &'a [StdioServer],
    pub disabled_tools: &'a [String],
    pub engine: Option<&'a EngineSetup>,
    /// What starts the agent's commands, if its profile offers it ACP's terminals.
    pub terminal_launcher: Option<&'a Launcher>,
}

#[derive(Default)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
    /// Variables that the base or the harness may set otherwise.
    pub defaults: Vec<(&'static str, String)>,
    /// By their paths in the home folder.
    pub files: Vec<(&'static str, String)>,
    pub greeting: Vec<Value>,
}

/// What the user says in a turn.
#[derive(Default)]
pub struct Message {
    pub text: String,
    pub images: Vec<Image>,
    /// The conversation so far, to go before the text if the harness has lost its own record of it.
    pub earlier: String,
    /// The user's decision, for a harness that holds the reviewed call itself.
    pub reply: Option<Reply>,
}

/// What follows from one message of the CLI.
#[derive(Default)]
pub struct Reaction {
    pub frames: Vec<Frame>,
    pub replies: Vec<Value>,
    /// A reply that may have to wait, as for a command's exit.
    pub deferred_reply: Option<BoxFuture<'static, Value>>,
    /// The numbers of the steering messages that the CLI has taken in.
    pub heard: Vec<usize>,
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
    fn launch(&mut self, place: &Place, start: &Start<'_>) -> Launch;

    /// The harness's id for the conversation that it keeps in its home folder.
    fn conversation(&self) -> Option<String>;

    fn adopt(&mut self, conversation: String);

    /// Makes the next launch begin a new conversation.
    fn forget(&mut self) {}

    /// Whether a running process can take a turn with another model.
    fn switches_model(&self) -> bool {
        false
    }

    /// Opens a conversation ahead of the first prompt.
    fn warm_up(&mut self, _model: &str) -> Vec<Value> {
        Vec::new()
    }

    /// Whether a prompt would have to wait for the CLI.
    fn is_starting(&self) -> bool;

    /// Whether the CLI, if it were killed now, would leave its home folder fit for its next start.
    fn may_be_killed(&self) -> bool {
        true
    }

    /// Begins a turn, which lasts until a reaction holds [`Frame::End`].
    fn prompt(&mut self, model: &str, message: Message) -> Vec<Value>;

    /// Whether the CLI can take a message in the middle of a turn.
    fn can_steer(&self) -> bool {
        false
    }

    /// Adds a message to a turn of which the CLI has reported something. By the turn's end the CLI must have either
    /// heard it, or dropped it for good.
    fn steer(&mut self, _number: usize, _text: &str) -> Vec<Value> {
        Vec::new()
    }

    /// Asks for the turn to end soon. `None` means that it is over, as the CLI never got it.
    fn interrupt(&mut self) -> Option<Vec<Value>>;

    fn receive(&mut self, message: &Value, wire: &Wire) -> Reaction;

    /// The names, as in `/proc/PID/comm`, of children that the CLI needs across turns.
    fn helpers(&self) -> &'static [&'static str] {
        &[]
    }
}

pub fn new(kind: AdapterKind) -> Box<dyn Adapter> {
    match kind {
        AdapterKind::ClaudeCode => Box::new(claude::ClaudeCode::new()),
        AdapterKind::Codex => Box::new(codex::Codex::default()),
        AdapterKind::Pi => Box::new(pi::Pi::new()),
        AdapterKind::Builtin => Box::new(builtin::Builtin::default()),
        AdapterKind::Acp => Box::new(acp::Acp::default()),
    }
}

/// CLIs take a leading `/` for one of their own commands, and some a `!` for the shell's.
fn never_a_command(text: &str) -> String {
    if text.trim_start().starts_with(['/', '!', '$']) { format!("The user says:\n{text}") } else { text.to_owned() }
}

/// Whether some folder in `folder` has a file whose name ends so.
fn has_transcript(folder: &std::path::Path, ending: &str) -> bool {
    let children = |folder: &std::path::Path| folder.read_dir().into_iter().flatten().flatten();
    children(folder)
        .flat_map(|project| children(&project.path()))
        .any(|file| file.file_name().as_encoded_bytes().ends_with(ending.as_bytes()))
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
