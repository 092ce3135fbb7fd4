//! Notices a model that keeps making the same mistake.

use serde::{Deserialize, Serialize};

use super::{StopLoop, prompts};

/// A failed call. Two are identical if the tool and the error are.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ToolFailure {
    /// The tool.
    pub tool: String,
    /// The start of the error.
    pub error: String,
}

/// Is asked after each turn with tool calls.
pub trait LoopGuard: Send + Sync {
    /// `turns` has the window's turns, oldest first, each with its calls: `None` for one that worked.
    /// A message goes to the model and clears the window.
    fn check(&self, turns: &[Vec<Option<ToolFailure>>]) -> Option<String>;
}

impl LoopGuard for StopLoop {
    fn check(&self, turns: &[Vec<Option<ToolFailure>>]) -> Option<String> {
        let repeats = self.max_repeats.unwrap_or(3) as usize;
        let calls: Vec<_> = turns.iter().flatten().collect();
        let run = calls.chunk_by(|one, next| one == next).find(|run| run.len() >= repeats && run[0].is_some())?;
        run[0].as_ref().map(|failure| prompts::change_course(&failure.tool, run.len()))
    }
}
