//! What goes into a run, what it reports on the way, and how it ends.

use serde_json::Value;
use tokio::sync::mpsc;

use super::{Image, Pending, Tokens};

/// A prompt. An empty one resumes a suspended run.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// What the user says.
    pub text: String,
    /// What the user shows.
    pub images: Vec<Image>,
    /// The name of the model for this run, and for subagents that name none.
    pub model: Option<String>,
    /// Gets the run's events. The run waits while the channel is full.
    pub events: Option<mpsc::Sender<Event>>,
}

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The subagent that it happened in, or `None` for the main agent.
    pub subagent: Option<String>,
    /// What happened.
    pub kind: EventKind,
}

/// The kinds of [`Event`].
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields say what they are")]
pub enum EventKind {
    /// More of a message.
    Text(String),
    /// More of the model's reasoning.
    Reasoning(String),
    /// The response broke off, and another takes its place.
    Cut,
    /// A model response is complete, and cost this much.
    ResponseEnd(Tokens),
    /// A tool is about to run.
    ToolCall { id: String, name: String, arguments: Value },
    /// The call of this id is over.
    ToolResult { id: String, output: String, is_error: bool },
    /// The run goes ahead without this MCP or API server.
    ServerDown { name: String, why: String },
}

/// How a run came to rest.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// With the model's final answer.
    Answered(String),
    /// Early and with this message, by a rejection or an interceptor.
    Stopped(String),
    /// Until each of these calls is decided and the run is resumed.
    Suspended(Vec<Pending>),
}

/// The result of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// How it came to rest.
    pub ending: Ending,
    /// What it cost, with its subagents and summaries.
    pub usage: Tokens,
}
