//! What the operator and the runner say to each other, and the fold that turns it into UHP.

mod fact;
mod fold;
mod line;
mod outcome;

pub use fact::{Binding, Dispatch, Fact, Frame};
pub use fold::{Fold, Head};
pub use line::{Accepted, Assembler, FrameKey, MAX_LINE_BYTES, hello_line, parse_hello};
pub use outcome::{Budget, Cause, Failure, Outcome};

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::checkpoint::{Chunk, Root, Size};

/// The version of the link: its routes, its messages and its lines.
pub const VERSION: u32 = 1;
pub const RUNNER_PORT: u16 = 7070;
/// The name of the runner's container.
pub const CONTAINER: &str = "session";
/// The variable in a Pod's spec that holds its [`Profile`].
pub const PROFILE_VARIABLE: &str = "UHP_RUNNER_PROFILE";
/// Names the turn that a model call belongs to.
pub const TURN_HEADER: &str = "uhp-turn";
/// A followed journal sends an empty line after this much silence.
pub const JOURNAL_HEARTBEAT: Duration = Duration::from_secs(5);
/// How long a runner calls the broker in vain before it says so. It keeps trying all the same.
pub const BROKER_PATIENCE: Duration = Duration::from_secs(15);
/// The volume that holds the workspace and the home folder.
pub const SESSION_DIR: &str = "/session";

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AdapterKind {
    ClaudeCode,
    Codex,
}

/// What a runner is born with. Nothing in it names a session or is secret.
#[derive(Debug, Deserialize, Serialize)]
pub struct Profile {
    pub operator_key: String,
    pub adapter: AdapterKind,
    pub command: Vec<String>,
    /// The model that the CLI starts with, before the first turn names one.
    pub model: String,
}

/// The body of `PUT /v1/binding`.
#[derive(Deserialize, Serialize)]
pub struct Assignment {
    pub broker_url: String,
    pub token: String,
    pub frame_key: String,
    /// For the workspace and the home folder together.
    pub size_limit: Size,
    /// What to restore before the first turn.
    pub checkpoint: Option<Root>,
    /// The part of the conversation that the harness's own state lacks.
    pub recap: String,
}

/// The body of the broker's `PUT /uhp/v1/checkpoint`.
#[derive(Deserialize, Serialize)]
pub struct Commit {
    /// The latest turn that ran in the Pod.
    pub turn: String,
    pub root: Root,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// Frames go to the Pod's log, and the journal repairs what the log loses.
    #[default]
    Log,
    /// Frames are read from the journal alone.
    Direct,
}

/// How a turn is to run.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Terms {
    pub model: String,
    pub max_step: Option<u32>,
    pub timeout_seconds: u32,
    pub stall_seconds: u32,
    pub max_output_bytes: usize,
    pub transport: Transport,
}

/// What the harness is told.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Prompt {
    pub text: String,
    pub instructions: Option<String>,
    pub attachments: Vec<Attachment>,
}

/// A file to put in the workspace before the turn.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Attachment {
    /// A relative path without `.` or `..` in it.
    pub path: String,
    pub chunks: Vec<Chunk>,
    /// Whether the model is to see it, and not only hear of it.
    pub is_image: bool,
}

/// The body of `PUT /v1/turns/{id}`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct TurnOrder {
    pub terms: Terms,
    pub prompt: Prompt,
}
