//! How a turn ends.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::text::clip;
use crate::uhp::{ErrorBody, ErrorType, Status};

const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Incomplete(Budget),
    Failed(Failure),
    Cancelled,
}

impl Outcome {
    pub fn failed(cause: Cause, message: impl AsRef<str>) -> Self {
        Self::Failed(Failure::new(cause, message))
    }

    pub fn cause(&self) -> Option<Cause> {
        match self {
            Self::Failed(failure) => Some(failure.cause),
            _ => None,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Completed => Status::Completed,
            Self::Incomplete(_) => Status::Incomplete,
            Self::Failed(_) => Status::Failed,
            Self::Cancelled => Status::Cancelled,
        }
    }
}

/// What a turn ran out of.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Budget {
    MaxSteps,
    Timeout,
    OutputLimit,
    MaxOutputTokens,
    BudgetExhausted,
    /// No budget, but UHP reports it as it does one.
    InputRequired,
}

impl Budget {
    /// The reason in a resource's condition, and in metrics.
    pub fn condition_reason(self) -> &'static str {
        match self {
            Self::MaxSteps => "MaxSteps",
            Self::Timeout => "Timeout",
            Self::OutputLimit => "OutputLimit",
            Self::MaxOutputTokens => "MaxOutputTokens",
            Self::BudgetExhausted => "BudgetExhausted",
            Self::InputRequired => "InputRequired",
        }
    }

    /// The value of `incomplete_details.reason`.
    pub fn reason(self) -> &'static str {
        match self {
            Self::MaxSteps => "max_steps",
            Self::MaxOutputTokens => "max_output_tokens",
            Self::BudgetExhausted => "uhpop_budget_exhausted",
            Self::InputRequired => "input_required",
            Self::Timeout => "timeout",
            Self::OutputLimit => "uhpop_output_limit",
        }
    }
}

/// Why a turn failed.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Cause {
    ProviderError,
    Stalled,
    InvalidOutput,
    OOMKilled,
    Interrupted,
    CheckpointFailed,
    WorkspaceTooLarge,
    RestoreFailed,
    ImagePullFailed,
    SecretNotFound,
    Unschedulable,
    AdmissionRefused,
    PodStartFailed,
    BrokerUnreachable,
    GitFailed,
    SetupFailed,
    CheckFailed,
    /// Also stands for a cause that only a newer version knows.
    #[serde(other)]
    HarnessError,
}

impl Cause {
    /// The reason in a resource's condition, and in metrics.
    pub fn condition_reason(self) -> &'static str {
        match self {
            Self::ProviderError => "ProviderError",
            Self::Stalled => "Stalled",
            Self::InvalidOutput => "InvalidOutput",
            Self::OOMKilled => "OOMKilled",
            Self::Interrupted => "Interrupted",
            Self::CheckpointFailed => "CheckpointFailed",
            Self::WorkspaceTooLarge => "WorkspaceTooLarge",
            Self::RestoreFailed => "RestoreFailed",
            Self::ImagePullFailed => "ImagePullFailed",
            Self::SecretNotFound => "SecretNotFound",
            Self::Unschedulable => "Unschedulable",
            Self::AdmissionRefused => "AdmissionRefused",
            Self::PodStartFailed => "PodStartFailed",
            Self::BrokerUnreachable => "BrokerUnreachable",
            Self::GitFailed => "GitFailed",
            Self::SetupFailed => "SetupFailed",
            Self::CheckFailed => "CheckFailed",
            Self::HarnessError => "HarnessError",
        }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

impl Failure {
    pub fn new(cause: Cause, message: impl AsRef<str>) -> Self {
        Self { cause, message: clip(message.as_ref().trim(), MAX_MESSAGE_BYTES) }
    }

    /// The failure as a UHP client sees it. Kubernetes's own messages name registries, nodes and
    /// policies, so they stay in the `HarnessTask` and the client gets the cause alone.
    ///
    /// `workspace` is UHP's word for what is left of the files of an interrupted turn.
    pub fn to_error(&self, workspace: &str) -> ErrorBody {
        use ErrorType::{HarnessError as Harness, ServerError as Server};
        let own = self.message.as_str();
        let (kind, code, message) = match self.cause {
            Cause::HarnessError => (Harness, "harness_error", own),
            Cause::ProviderError => (Harness, "provider_error", own),
            Cause::InvalidOutput => (Harness, "uhpop_invalid_output", own),
            Cause::GitFailed => (Harness, "uhpop_git_failed", own),
            Cause::SetupFailed => (Harness, "uhpop_setup_failed", own),
            Cause::CheckFailed => (Harness, "uhpop_check_failed", own),
            Cause::Stalled => (Harness, "uhpop_stalled", own),
            Cause::OOMKilled => (Harness, "uhpop_oom_killed", own),
            Cause::WorkspaceTooLarge => (Harness, "uhpop_workspace_too_large", own),
            Cause::CheckpointFailed => (
                Server,
                "uhpop_checkpoint_failed",
                "The task's files could not be saved. They are still in the session, and its next task tries again.",
            ),
            Cause::RestoreFailed => (Server, "uhpop_restore_failed", "The task's files could not be brought to it."),
            Cause::Interrupted => (Server, "uhpop_interrupted", "The session's Pod was lost during the task."),
            Cause::ImagePullFailed => (Server, "uhpop_image_pull_failed", "The harness's image cannot be pulled."),
            Cause::SecretNotFound => (Server, "uhpop_secret_not_found", "A Secret that the harness needs is missing."),
            Cause::Unschedulable => (Server, "uhpop_unschedulable", "No node can take the session's Pod."),
            Cause::AdmissionRefused => {
                (Server, "uhpop_admission_refused", "A cluster policy or quota refused the task.")
            }
            Cause::PodStartFailed => (Server, "uhpop_pod_start_failed", "The session's Pod did not start."),
            Cause::BrokerUnreachable => {
                (Server, "uhpop_broker_unreachable", "The session's Pod cannot reach the server.")
            }
        };
        let detail = (self.cause == Cause::Interrupted)
            .then(|| json!({"reason": "interrupted", "workspace": workspace, "effects_may_repeat": true}));
        ErrorBody { kind, code: code.to_owned(), message: message.to_owned(), param: None, detail }
    }
}
