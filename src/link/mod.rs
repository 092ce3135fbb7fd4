//! What the operator and the runner say to each other, and the fold that turns it into UHP.

mod check;
mod environment;
mod fact;
mod fold;
mod git;
mod launch;
mod line;
mod outcome;
mod policy;
mod question;
mod setup;

pub use check::{Check, CheckOptions, end_of};
pub use environment::{
    BuildOrder, ENVIRONMENT_VOLUME_DIR, ENVIRONMENTS_DIR, EnvironmentFetch, EnvironmentMount, EnvironmentOrder,
    EnvironmentReport, FETCH_VARIABLE, InstalledPackage, LOGIN_SCRIPT, PackageLists, is_in_dependency_folder,
};
pub use fact::{Binding, Dispatch, Fact, Findings, Frame, Refusal};
pub use fold::{
    Activity, ActivityKind, CHECK_KEY, Fold, Head, MAX_STDERR_BYTES, Progress, SETUP_KEY, STDERR_KEY, Span, Timeline,
    Total,
};
pub use git::{
    Author, GitOrder, LFS_ACTION_HEADER, LFS_BATCH_ROUTE, LFS_TRANSFER_ROUTE, LFS_URL_HEADER, PUSH_RESULT_TYPE,
    Publication, PushCommands, Pushed, REPOSITORY_HEADER, RefUpdate, https_form, is_object_id, is_ref_name,
    matches_repository, repository_stem, route_stem,
};
pub use launch::{AdapterKind, LaunchProfile, Model, Profile};
pub use line::{Accepted, Assembler, FrameKey, MAX_LINE_BYTES, hello_line, parse_hello};
pub use outcome::{Budget, Cause, Failure, Outcome};
pub use policy::{ASK_TOOL, Policy, Verdict, names_tool};
pub use question::{Reply, Ruling, ask_tool};
pub use setup::{
    BundleFile, EngineMount, EngineMountKind, EngineServer, EngineSetup, MAX_PATH_BYTES, Package, PackageFiles,
    ServerKind, StoredFolder, ToolServer, Toolset,
};

use std::collections::BTreeMap;
use std::time::Duration;

use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Chunk, Digest, Root, Size};
use crate::provider::{Api, Capabilities, Effort, Hosted};

/// The version of the link: its routes, its messages and its lines.
pub const VERSION: u32 = 1;
pub const RUNNER_PORT: u16 = 7070;
/// The name of the runner's container.
pub const CONTAINER: &str = "session";
/// The variable in a Pod's spec that holds its [`Profile`].
pub const PROFILE_VARIABLE: &str = "UHP_RUNNER_PROFILE";
/// Names the turn that a model call belongs to.
pub const TURN_HEADER: &str = "uhp-turn";
/// Marks an error of the broker's that will pass once the ledger is back.
pub const LEDGER_DOWN_HEADER: &str = "uhp-ledger-down";
/// What a connection to the broker is upgraded to, to carry one of the proxy's.
pub const TUNNEL_PROTOCOL: &str = "uhp-tunnel";
/// A followed journal sends an empty line after this much silence.
pub const JOURNAL_HEARTBEAT: Duration = Duration::from_secs(5);
/// How long a runner calls the broker in vain before it says so. It keeps trying all the same.
pub const BROKER_TIMEOUT: Duration = Duration::from_secs(15);
/// The volume that holds the workspace and the home folder.
pub const SESSION_DIR: &str = "/session";

/// Where a base's image has all of its CLI.
pub const HARNESS_DIR: &str = "/opt/harness";
/// Where the runner is put in an image that lacks it.
pub const INJECTED_RUNNER: &str = "/uhp/uhp-runner";

/// What a harness's status and its tasks' say where base `builtin` cannot confine its commands.
pub const NO_LANDLOCK: &str = "sandboxSystemRestrict is not enforced, since the Pod's kernel has no Landlock or one \
    from before Linux 5.19. Commands can write wherever the Pod can.";

/// The headers that travel with an MCP message, in either direction.
pub fn mcp_headers(headers: &HeaderMap) -> HeaderMap {
    keep(headers, |name| name.starts_with("mcp-") || ["accept", "content-type"].contains(&name))
}

/// The same for git's.
pub fn git_headers(headers: &HeaderMap) -> HeaderMap {
    keep(headers, |name| ["accept", "content-encoding", "content-type", "git-protocol", "user-agent"].contains(&name))
}

fn keep(headers: &HeaderMap, is_kept: impl Fn(&str) -> bool) -> HeaderMap {
    headers
        .iter()
        .filter(|(name, _)| is_kept(name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// The body of `PUT /v1/preparation`: what a warm Pod's first turn is likely to ask for.
#[derive(Clone, Deserialize, Serialize)]
pub struct WarmUpRequest {
    pub model: Model,
    pub setup: Toolset,
    /// The packs of the stored skills and plugins, in base64, which only a session could fetch.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub packs: BTreeMap<Digest, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<WarmAccess>,
}

/// How a Pod without a session greets its harness's MCP servers.
#[derive(Clone, Deserialize, Serialize)]
pub struct WarmAccess {
    pub broker_url: String,
    pub token: String,
}

/// The body of `POST /v1/isolation`.
#[derive(Deserialize, Serialize)]
pub struct IsolationProbe {
    pub broker_url: String,
    /// One that the broker's host listens on, and that the Pod's NetworkPolicy closes.
    pub closed_port: u16,
}

/// The body of `PUT /v1/binding`.
#[derive(Deserialize, Serialize)]
pub struct BindRequest {
    pub session_id: String,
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
pub struct TurnOptions {
    pub model: String,
    pub api: Api,
    pub effort: Option<Effort>,
    pub max_output_tokens: Option<u32>,
    pub max_step: Option<u32>,
    /// How long a provider that keeps failing is tried.
    pub retry_seconds: u32,
    pub timeout_seconds: u32,
    pub stall_seconds: u32,
    pub max_output_bytes: usize,
    pub transport: Transport,
    #[serde(default)]
    pub hosted: Hosted,
    #[serde(default)]
    pub capabilities: Capabilities,
}

impl TurnOptions {
    pub fn to_model(&self) -> Model {
        Model { name: self.model.clone(), api: self.api, capabilities: self.capabilities }
    }
}

#[cfg(test)]
impl TurnOptions {
    pub fn for_tests() -> Self {
        Self {
            model: "sonnet".into(),
            api: Api::AnthropicMessages,
            effort: None,
            max_output_tokens: None,
            max_step: None,
            retry_seconds: 1,
            timeout_seconds: 60,
            stall_seconds: 60,
            max_output_bytes: 1 << 20,
            transport: Transport::Log,
            hosted: Hosted::default(),
            capabilities: Capabilities::default(),
        }
    }
}

/// What the harness is told and given.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Prompt {
    pub text: String,
    /// The harness's instructions, and those of this task alone.
    pub standing: Vec<String>,
    pub instructions: Vec<String>,
    pub attachments: Vec<Attachment>,
    pub setup: Toolset,
    pub policy: Policy,
    /// A JSON schema for the answer.
    pub format: Option<serde_json::Value>,
    pub reply: Option<Reply>,
    pub git: Option<GitOrder>,
    /// A shell command to run in the workspace once the turn has completed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    #[serde(default)]
    pub check_options: CheckOptions,
    /// A shell command to run in the workspace before the session's agent first does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup_command: Option<String>,
    /// If it is set, no agent runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment_order: Option<EnvironmentOrder>,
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
pub struct TurnRequest {
    #[serde(rename = "terms")]
    pub options: TurnOptions,
    pub prompt: Prompt,
}
