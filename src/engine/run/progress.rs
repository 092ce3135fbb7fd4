//! How far an agent has come. A suspended run is stored in this form, with its subagents inside.

use serde::{Deserialize, Serialize};

use crate::engine::config::Config;
use crate::engine::tools::Plan;
use crate::engine::{Call, CallResult, Decision, Message, Pending, ToolFailure, Transcript};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Progress {
    pub transcript: Transcript,
    pub has_begun: bool,
    pub turn: u32,
    pub limit: u32,
    pub outcomes: Vec<Vec<Option<ToolFailure>>>,
    pub plan: Plan,
    /// The calls of the latest response, until all have their results.
    pub batch: Vec<Item>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Item {
    /// Unique, which a provider's id need not be across subagents.
    pub id: String,
    pub call: Call,
    /// Why it needs review.
    pub reason: Option<String>,
    pub decision: Option<Decision>,
    /// Is appended to its result.
    pub remark: String,
    pub result: Option<CallResult>,
    pub is_reported: bool,
    pub children: Vec<Child>,
}

/// A subagent at work on a task.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Child {
    pub agent: String,
    pub heading: String,
    pub progress: Progress,
    pub report: Option<Result<String, String>>,
}

impl Item {
    pub fn new(call: Call) -> Self {
        let id = format!("call_{}", uuid::Uuid::new_v4().simple());
        let remark = String::new();
        Self { id, call, reason: None, decision: None, remark, result: None, is_reported: false, children: Vec::new() }
    }

    pub fn is_undecided(&self) -> bool {
        self.reason.is_some() && self.decision.is_none()
    }

    pub fn settle(&mut self, result: Result<String, String>) {
        let is_error = result.is_err();
        let output = match result {
            Ok(output) if output.trim().is_empty() => "(no output)".to_owned(),
            Ok(output) => output,
            Err(error) => format!("Error: {error}"),
        };
        self.result = Some(CallResult { id: self.call.id.clone(), name: self.call.name.clone(), output, is_error });
    }
}

impl Progress {
    /// `pinned` ends in the prompt.
    pub(in crate::engine) fn new(pinned: Vec<Message>, config: &Config) -> Self {
        let limit = config.options.max_turns().min(config.options.hard_max_turns());
        Self { transcript: Transcript { pinned, ..Transcript::default() }, limit, ..Self::default() }
    }

    pub fn prompt(&self) -> Option<&str> {
        match self.transcript.pinned.last()? {
            Message::User { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn undecided(&mut self) -> Vec<&mut Item> {
        let mut found = Vec::new();
        for item in &mut self.batch {
            if item.is_undecided() {
                found.push(item);
            } else {
                found.extend(item.children.iter_mut().flat_map(|child| child.progress.undecided()));
            }
        }
        found
    }

    pub fn pending(&mut self) -> Vec<Pending> {
        let pending = |item: &mut Item| Pending {
            id: item.id.clone(),
            tool: item.call.name.clone(),
            arguments: item.call.arguments.clone(),
            reason: item.reason.clone().unwrap_or_default(),
        };
        self.undecided().into_iter().map(pending).collect()
    }
}
