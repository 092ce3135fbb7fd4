//! The tool calls that the relay has passed to the CLI. ACP agents report a call by a title, or
//! without its arguments, and this is where their true form is found.

use parking_lot::Mutex;
use serde_json::Value;

use crate::provider::{Seen, ToolCall};

/// The calls that nobody has claimed yet, by their ids.
#[derive(Default)]
pub struct Wire(Mutex<Vec<Seen>>);

impl Wire {
    /// `seen` are the calls of one answer so far, of which the first `known` were reported before.
    pub fn update(&self, seen: &[Seen], known: usize) {
        let mut open = self.0.lock();
        if known == 0 {
            // The CLI has dealt with the last answer, or that was a subagent's.
            open.clear();
        }
        for entry in open.iter_mut() {
            if let Some(now) = seen.iter().find(|now| now.position == entry.position) {
                entry.call.arguments += now.call.arguments.get(entry.call.arguments.len()..).unwrap_or_default();
            }
        }
        open.extend_from_slice(&seen[known..]);
    }

    pub fn replay(&self, call: &ToolCall) {
        *self.0.lock() = vec![Seen { id: String::new(), position: 0, call: call.clone() }];
    }

    /// Whether the oldest call, if there is one, has all of its arguments.
    pub fn is_first_whole(&self) -> Option<bool> {
        self.0.lock().first().map(|seen| serde_json::from_str::<serde::de::IgnoredAny>(&seen.call.arguments).is_ok())
    }

    /// The call that has this id in its name, or these arguments, or else the oldest.
    pub fn claim(&self, id: &str, arguments: Option<&Value>) -> Option<ToolCall> {
        let mut open = self.0.lock();
        let by_id = open.iter().position(|seen| !seen.id.is_empty() && id.contains(&seen.id));
        let by_arguments = || {
            open.iter().position(|seen| serde_json::from_str::<Value>(&seen.call.arguments).ok().as_ref() == arguments)
        };
        let index = by_id.or_else(by_arguments).unwrap_or(0);
        (index < open.len()).then(|| open.remove(index).call)
    }
}
