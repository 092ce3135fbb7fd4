//! Decides which calls a person must see before they run.

mod command;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config::Config;
use super::tools::Effect;
use super::{Behavior, Call, PermissionRule};
use crate::link::names_tool;

/// A call that waits for a decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Pending {
    /// What [`Engine::decide`](super::Engine::decide) takes.
    pub id: String,
    /// The tool.
    pub tool: String,
    /// Its arguments.
    pub arguments: Value,
    /// Why it was paused.
    pub reason: String,
}

/// What a person says of a call. It holds for that one call, once.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Runs it.
    Approve {
        /// An object that is merged over the call's arguments.
        arguments: Option<Value>,
        /// Also allows the same command, or for other tools any call, from now on.
        always: bool,
        /// Is appended to the result.
        comment: Option<String>,
    },
    /// Goes on without it. The comment becomes its result.
    Skip(Option<String>),
    /// Ends the run with the comment. Among several flagged calls, it is a skip.
    Reject(Option<String>),
}

impl Decision {
    /// A plain approval.
    pub const APPROVE: Self = Self::Approve { arguments: None, always: false, comment: None };
}

/// Says whether a call needs review.
pub trait Reviewer: Send + Sync {
    /// The reason to pause, or `None` to let it run.
    fn review(&self, call: &Call) -> Option<String>;
}

impl<F: Fn(&Call) -> Option<String> + Send + Sync> Reviewer for F {
    fn review(&self, call: &Call) -> Option<String> {
        self(call)
    }
}

const BY_RULE: &str = "a permission rule asks for review";

/// `granted` are rules from approvals. `own` are those of subagents, which can only add pauses.
pub(super) fn review(
    config: &Config,
    granted: &[PermissionRule],
    own: &[PermissionRule],
    call: &Call,
    effect: &Effect,
) -> Option<String> {
    let subject = subject(call, effect);
    let rules = || config.options.permission_rules.iter().chain(granted);
    let reason = match config.reviewer.as_ref().or(config.strategies.get(&call.name)) {
        Some(reviewer) => reviewer.review(call),
        None if is_command(&effect.tool) => command::review(subject, &|text| ruling(rules(), &effect.tool, text)),
        None => match ruling(rules(), &effect.tool, subject) {
            Some(Behavior::Allow) => None,
            Some(_) => Some(BY_RULE.into()),
            // What is typed into a running shell is a command too.
            None if effect.changes && (config.reviews_changes || effect.tool == "bash_stdin") => {
                Some("it can change something".into())
            }
            None => None,
        },
    };
    reason.or_else(|| {
        ruling(own.iter(), &effect.tool, subject).filter(|own| *own != Behavior::Allow).map(|_| BY_RULE.into())
    })
}

/// The rule that an approval with `always` adds.
pub(super) fn standing_rule(call: &Call, effect: &Effect) -> PermissionRule {
    let is_specific = is_command(&effect.tool) || matches!(&*effect.tool, "call_api" | "bash_stdin");
    let pattern = is_specific.then(|| literal(subject(call, effect)));
    PermissionRule { tool_name: effect.tool.clone(), behavior: Behavior::Allow, pattern, priority: Some(i32::MAX) }
}

fn is_command(tool: &str) -> bool {
    matches!(tool, "bash" | "bash_start")
}

fn subject<'a>(call: &'a Call, effect: &Effect) -> &'a str {
    let field = match &*effect.tool {
        "bash" | "bash_start" => "command",
        "bash_stdin" => "chars",
        "read" | "write" | "edit" => "file_path",
        "call_api" => "api_name",
        "webfetch" => "url",
        _ => "path",
    };
    call.arguments[field].as_str().unwrap_or_default().trim()
}

fn literal(text: &str) -> String {
    globset::escape(text).replace('\\', "\\\\")
}

/// A wildcard allows neither a path that climbs out of it nor a chain of commands.
fn ruling<'a>(rules: impl Iterator<Item = &'a PermissionRule>, tool: &str, subject: &str) -> Option<Behavior> {
    let is_plain = !subject.split('/').any(|part| part == "..") && (!is_command(tool) || command::is_single(subject));
    let applies = |rule: &&PermissionRule| {
        let names_it = names_tool(&rule.tool_name, tool) || super::selectors::kind_of(tool) == Some(&rule.tool_name);
        names_it
            && rule.pattern.as_deref().is_none_or(|pattern| {
                let glob = || {
                    globset::Glob::new(pattern).is_ok_and(|glob| {
                        glob.compile_matcher().is_match(subject.trim_start_matches("./"))
                            || glob.compile_matcher().is_match(subject)
                    })
                };
                pattern == literal(subject) || ((is_plain || rule.behavior != Behavior::Allow) && glob())
            })
    };
    let strongest =
        rules.filter(applies).max_by_key(|rule| (rule.priority.unwrap_or(0), rule.behavior != Behavior::Allow));
    strongest.map(|rule| rule.behavior)
}
