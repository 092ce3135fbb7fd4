//! The workspace as a git repository: its clone, a reviewer's commits, the session's diff, and the push.
//!
//! ```text
//! turn ─▶ clone, follow_up ─▶ (the agent) ─▶ publish ─▶ diff
//!                                  │            │
//!                           relay ─┴─▶ guard ◀──┘
//! ```

mod clone;
mod command;
mod diff;
mod follow_up;
mod guard;
mod history;
mod intercept;
mod publish;
mod record;
mod submodules;
#[cfg(test)]
mod tests;
mod turn;

pub use intercept::Interceptor;
pub use turn::{Ending, check_in, check_out};

use self::command::Shell;
use super::launcher::Launcher;
use crate::link::GitOrder;

/// The commit that the session started from.
const BASE: &str = "refs/uhp/base";
const DIFF_FILE: &str = "uhp-changes.diff";

/// The workspace's repository, during one turn.
pub struct Git<'a> {
    shell: Shell,
    order: &'a GitOrder,
}

impl<'a> Git<'a> {
    pub fn new(launcher: &Launcher, order: &'a GitOrder) -> Self {
        Self { shell: Shell::new(launcher), order }
    }
}

/// The ref that remembers where a branch of `origin` was last seen.
fn tracking(branch: &str) -> String {
    format!("refs/remotes/origin/{branch}")
}
