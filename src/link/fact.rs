//! The entries of a turn's log. The ledger stores them, so old forms must stay readable.

use serde::{Deserialize, Serialize};

use super::{ActivityKind, Check, EnvironmentReport, Failure, Outcome, Publication};
use crate::provider::{Cost, Spend, Tokens};
use crate::uhp::{Citation, Question};

/// What a runner reports. `item` is the adapter's name for an output item while that is open.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Frame {
    /// Extends a message, opening it if need be.
    Text {
        item: String,
        delta: String,
    },
    /// Extends a reasoning summary, opening it if need be.
    Reasoning {
        item: String,
        delta: String,
    },
    ToolCall {
        item: String,
        call_id: String,
        name: String,
    },
    Arguments {
        item: String,
        delta: String,
    },
    Done {
        item: String,
    },
    /// The model's answer broke off: the open items will never be finished.
    Cut,
    ToolResult {
        call_id: String,
        output: String,
    },
    /// The question that the turn is about to end on.
    Ask {
        question: Question,
    },
    /// The turn goes ahead without this MCP server.
    ServerDown {
        name: String,
        why: String,
    },
    /// A part of the request that the harness turns out not to honour.
    Ignored {
        field: String,
    },
    /// A sentence on a restriction that the Pod cannot enforce.
    NotEnforced {
        what: String,
    },
    /// A sentence on how a request that the provider refused was changed.
    Repaired {
        what: String,
    },
    /// Every call to the broker has failed for [`BROKER_TIMEOUT`](super::BROKER_TIMEOUT).
    BrokerUnreachable {
        why: String,
    },
    /// The last that the CLI wrote to its standard error, before a turn that fails.
    Stderr {
        tail: String,
    },
    /// The session's setup command has ended.
    SetUp {
        result: Check,
    },
    Checked {
        check: Check,
    },
    /// What the task's owner should know of its repository, such as that nothing was pushed.
    GitNote {
        text: String,
    },
    /// An environment has been imported or built.
    Environment {
        report: EnvironmentReport,
    },
    /// The runner turns to other work than the agent's, or back to that.
    Stage {
        kind: ActivityKind,
    },
    End {
        outcome: Outcome,
    },
    /// From a newer runner.
    #[serde(other)]
    Unknown,
}

/// A session's Pod. The UID is its epoch: tokens and keys are derived from it, so those of a Pod
/// that was given up fit no other.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Binding {
    pub pod_name: String,
    pub pod_uid: String,
    pub runner_key: String,
}

/// Where and when a turn began.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Dispatch {
    pub binding: Binding,
    /// Unix milliseconds.
    pub at: i64,
    /// Whether the session had a checkpoint to fall back on.
    pub restorable: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// The turn has begun, and from here on it is never run again.
    Dispatched(Dispatch),
    /// `cursor` is the number of the journal line after the frame.
    Frame {
        frame: Frame,
        cursor: u64,
    },
    /// Tokens that the broker has seen since it last said so.
    Usage(Tokens),
    /// What those cost.
    Cost(Cost),
    /// What calls are thought to have used beyond what providers reported. Only budgets count it.
    Estimate(Spend),
    Refused(Refusal),
    Published(Publication),
    /// The operator ends the turn because of this budget.
    OverBudget(String),
    ModelAnswered {
        called_tool: bool,
    },
    ModelFailed {
        message: String,
    },
    /// The turn's checkpoint is durable, with these artifacts new or changed.
    Saved(Vec<Citation>),
    /// Milliseconds since the task was accepted. It goes before a fact that ends the turn.
    Elapsed(i64),
    /// The same, before facts that may change what the turn is doing.
    Clock(i64),
    /// The operator ends the turn.
    End(Outcome),
    /// The operator ends the turn and gives up its Pod.
    PodLost(Failure),
    /// From a newer replica. It has no effect, and is stored as this, so that the turn folds alike everywhere.
    Unknown,
}

impl Fact {
    /// Whether it only adds to a text, and so concerns nobody but the stream's readers.
    pub fn is_delta(&self) -> bool {
        matches!(
            self,
            Self::Frame { frame: Frame::Text { .. } | Frame::Reasoning { .. } | Frame::Arguments { .. }, .. }
        )
    }

    /// Whether it may change what the turn is doing, so that its time matters.
    pub fn is_timed(&self) -> bool {
        matches!(
            self,
            Self::Dispatched(_)
                | Self::Frame { frame: Frame::Stage { .. } | Frame::Done { .. } | Frame::ToolResult { .. }, .. }
        )
    }

    pub fn is_terminal(&self) -> bool {
        matches!(
            self,
            Self::End(_) | Self::PodLost(_) | Self::OverBudget(_) | Self::Frame { frame: Frame::End { .. }, .. }
        )
    }
}

/// A host or a repository that the broker kept the turn from.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Refusal {
    pub target: String,
    pub reason: String,
}

/// What the broker has found out about a turn, besides its tokens.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Findings {
    pub cost: Option<Cost>,
    /// How many of the model's answers called tools.
    pub steps: u32,
    pub refusals: Vec<Refusal>,
    pub git: Option<Publication>,
    pub git_note: Option<String>,
    pub spent_budget: Option<String>,
    pub repairs: Option<String>,
    pub not_enforced: Option<String>,
}

impl Findings {
    const MAX_REFUSALS: usize = 32;

    pub fn would_note(&self, refusal: &Refusal) -> bool {
        self.refusals.len() < Self::MAX_REFUSALS && !self.refusals.contains(refusal)
    }
}
