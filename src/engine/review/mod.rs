//! Decides which calls a person must see before they run.

mod command;
mod subject;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::subject::Subject;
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
        /// An object that is merged over the call's arguments, in which null removes one.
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
    let tool = effect.tool.as_str();
    let subject = Subject::of(config, call, effect);
    let rules = || config.options.permission_rules.iter().chain(granted);
    let reason = match config.reviewer.as_ref().or(config.strategies.get(&call.name)) {
        Some(reviewer) => reviewer.review(call),
        None if is_command(tool) => {
            // Typed input may go to any program, in which `ls` need not be harmless.
            let frees_readers = tool != "bash_stdin";
            command::review(&subject.written, frees_readers, &|text| ruling(rules(), tool, &Subject::plain(text)))
        }
        None => match ruling(rules(), tool, &subject) {
            Some(Behavior::Allow) => None,
            Some(_) => Some(BY_RULE.into()),
            None => (effect.changes && config.reviews_changes).then(|| "it can change something".into()),
        },
    };
    reason.or_else(|| {
        let parts = if is_command(tool) { command::parts(&subject.written) } else { Vec::new() };
        let mut subjects = parts.iter().map(|part| Subject::plain(part)).chain([subject]);
        let pauses = |subject| ruling(own.iter(), tool, &subject).is_some_and(|own| own != Behavior::Allow);
        subjects.any(pauses).then(|| BY_RULE.into())
    })
}

/// The rule that an approval with `always` adds.
pub(super) fn standing_rule(config: &Config, call: &Call, effect: &Effect) -> PermissionRule {
    let is_specific = is_command(&effect.tool) || effect.tool == "call_api";
    let pattern = is_specific.then(|| literal(&Subject::of(config, call, effect).names[0]));
    // A grant of a whole tool covers calls that nobody has seen, so it yields to every configured rule.
    let priority = Some(if is_specific { i32::MAX } else { i32::MIN });
    PermissionRule { tool_name: effect.tool.clone(), behavior: Behavior::Allow, pattern, priority }
}

/// What is typed into a running shell is a command too.
fn is_command(tool: &str) -> bool {
    matches!(tool, "bash" | "bash_start" | "bash_stdin")
}

fn literal(text: &str) -> String {
    globset::escape(text).replace('\\', "\\\\")
}

fn ruling<'a>(rules: impl Iterator<Item = &'a PermissionRule>, tool: &str, subject: &Subject) -> Option<Behavior> {
    let applies = |rule: &&PermissionRule| {
        let names_it = names_tool(&rule.tool_name, tool) || super::selectors::kind_of(tool) == Some(&rule.tool_name);
        let allows = rule.behavior == Behavior::Allow;
        let mut names = subject.names.iter().chain((!allows).then_some(&subject.written));
        names_it
            && rule.pattern.as_deref().is_none_or(|pattern| {
                names.any(|name| {
                    pattern == literal(name) || ((!allows || is_plain(tool, name)) && fits(tool, pattern, name))
                })
            })
    };
    let strongest =
        rules.filter(applies).max_by_key(|rule| (rule.priority.unwrap_or(0), rule.behavior != Behavior::Allow));
    strongest.map(|rule| rule.behavior)
}

/// A wildcard allows neither a path that climbs out of it nor a chain of commands.
fn is_plain(tool: &str, name: &str) -> bool {
    !name.split('/').any(|part| part == "..") && (!is_command(tool) || command::is_single(name))
}

/// A path is the same with or without a leading `./`. For a command, a pattern that has one needs it.
fn fits(tool: &str, pattern: &str, name: &str) -> bool {
    let is_in_workspace = !is_command(tool) && !name.starts_with(['/', '~', '@']);
    let pattern = if is_in_workspace { pattern.trim_start_matches("./") } else { pattern };
    let Ok(glob) = globset::Glob::new(pattern).map(|glob| glob.compile_matcher()) else { return false };
    glob.is_match(name) || glob.is_match(name.trim_start_matches("./"))
}
