//! The objects inside a response, and the frame around an event.

use serde::Serialize;
use utoipa::ToSchema;

/// The request's metadata, and what the server adds.
#[derive(ToSchema)]
pub struct ResponseMetadata {
    pub session_id: String,
    #[schema(nullable = false)]
    pub harness_id: Option<String>,
    /// The id of the environment that the task read.
    #[schema(nullable = false)]
    pub environment: Option<String>,
    #[schema(nullable = false)]
    pub uhpop_environment_version: Option<i64>,
    /// The id of the memory that the session's task named.
    #[schema(nullable = false)]
    pub memory: Option<String>,
    /// About how many tokens of each memory's standing records the agent was given, by the memory's id.
    #[schema(nullable = false)]
    pub uhpop_primed_tokens: Option<std::collections::BTreeMap<String, u64>>,
    /// The fields of the request that had no effect.
    #[schema(nullable = false)]
    pub ignored_fields: Option<Vec<String>>,
    /// The id of the response that this one branched from.
    #[schema(nullable = false)]
    pub branched_from: Option<String>,
    /// The id of the response that was handed off.
    #[schema(nullable = false)]
    pub handed_off_from: Option<String>,
    /// The questions that this task passed over.
    #[schema(nullable = false)]
    pub voided_input_requests: Option<Vec<String>>,
    /// The MCP servers that the task went without.
    #[schema(nullable = false)]
    pub uhpop_mcp_unavailable: Option<Vec<UnavailableServer>>,
    /// A restriction of the harness that its Pod could not enforce.
    #[schema(nullable = false)]
    pub uhpop_not_enforced: Option<String>,
    /// How requests that the model's provider refused were changed, so that the task could go on.
    #[schema(nullable = false)]
    pub uhpop_repairs: Option<String>,
    /// The hosts and repositories that the task was kept from.
    #[schema(nullable = false)]
    pub uhpop_refusals: Option<Vec<RefusedTarget>>,
    #[schema(nullable = false)]
    pub uhpop_setup: Option<CommandResult>,
    #[schema(nullable = false)]
    pub uhpop_check: Option<CommandResult>,
    /// The budget that ended the task.
    #[schema(nullable = false)]
    pub uhpop_budget: Option<String>,
    #[schema(nullable = false)]
    pub uhpop_git: Option<GitResult>,
    /// What else happened in the repository, such as that nothing was pushed.
    #[schema(nullable = false)]
    pub uhpop_git_note: Option<String>,
    /// The end of what the harness wrote to its standard error.
    #[schema(nullable = false)]
    pub uhpop_stderr: Option<String>,
}

#[derive(ToSchema)]
pub struct UnavailableServer {
    pub name: String,
    pub reason: String,
}

#[derive(ToSchema)]
pub struct RefusedTarget {
    pub target: String,
    pub reason: String,
}

/// How a setup or a check ended.
#[derive(ToSchema)]
pub struct CommandResult {
    pub passed: bool,
    #[schema(required)]
    pub exit_code: Option<i32>,
    pub output: String,
    /// How many failures of a check went back to the agent. It is absent if none did.
    #[schema(nullable = false)]
    pub retries: Option<u32>,
}

/// What a task pushed.
#[derive(ToSchema)]
pub struct GitResult {
    pub branch: String,
    pub commit: String,
    #[schema(required)]
    pub pull_request_url: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum IncompleteReason {
    MaxSteps,
    Timeout,
    MaxOutputTokens,
    InputRequired,
    UhpopOutputLimit,
    UhpopBudgetExhausted,
}

#[derive(ToSchema)]
pub struct InputTokensDetails {
    #[schema(nullable = false)]
    pub cached_tokens: Option<u64>,
    #[schema(nullable = false)]
    pub cache_write_tokens: Option<u64>,
}

#[derive(ToSchema)]
pub struct OutputTokensDetails {
    #[schema(nullable = false)]
    pub reasoning_tokens: Option<u64>,
}

/// A call that a turn made.
#[derive(ToSchema)]
pub struct ToolCall {
    pub name: String,
    pub arguments: String,
}

/// A call that waits for approval, or for its output.
#[derive(ToSchema)]
pub struct PendingCall {
    pub name: String,
    pub arguments: String,
    #[schema(nullable = false)]
    pub namespace: Option<String>,
}

/// One event of a stream. Comment lines keep a quiet stream open.
#[derive(ToSchema)]
pub struct ServerSentEvent {
    /// The event's `sequence_number`.
    #[schema(nullable = false)]
    pub id: Option<String>,
    /// The event's type.
    pub event: String,
    #[schema(content_media_type = "application/json")]
    pub data: String,
}
