//! Turns a harness's `tools`, `disabledTools` and `hitlEnabled` into a policy for its base.

use crate::config::Base;
use crate::crd::{BlockedTool, Enforcement, HarnessSpec, MountType};
use crate::link::{ASK_TOOL, Policy, Verdict, names_tool};

/// The common names of tools that change nothing, and so need no approval.
const HARMLESS: [&str; 7] = ["read", "ls", "grep", "glob", "todo", "skill", "search"];
const SELECTORS: [&str; 4] = ["pi", "list", "subagent", "openapi"];
/// What a CLI needs in order to call any tool.
const MACHINERY: [&str; 2] = ["search", "runtime"];

/// A common name stands for all of the base's tools of that kind.
fn expand(base: &Base, name: &str) -> Vec<String> {
    let kinds = base.tools.iter().filter(|(kind, _)| names_tool(name, kind));
    [name.to_owned()].into_iter().chain(kinds.flat_map(|(_, tools)| tools.clone())).collect()
}

fn selected(selector: &str) -> Vec<&str> {
    match selector {
        "pi" => vec!["read", "write", "edit", "bash"],
        "edit" => vec!["read", "write", "edit"],
        "list" => vec!["ls"],
        "subagent" => vec!["task"],
        name => vec![name],
    }
}

pub fn policy(base: &Base, spec: &HarnessSpec, servers: Vec<String>) -> Policy {
    let of_kinds =
        |kinds: &[&str]| kinds.iter().filter_map(|kind| base.tools.get(*kind)).flatten().cloned().collect::<Vec<_>>();
    let allowed = spec.tools.as_ref().map(|tools| {
        let named = tools.iter().flat_map(|selector| selected(selector)).flat_map(|name| expand(base, name));
        named.chain(of_kinds(&MACHINERY)).collect()
    });
    // Nobody is there to answer a CLI's own question tool.
    let own_questions = of_kinds(&["ask"]).into_iter().filter(|name| name != ASK_TOOL);
    let disabled = spec.disabled_tools.iter().flat_map(|name| expand(base, name)).chain(own_questions).collect();
    let native = base.tools.values().flatten().cloned().collect();
    Policy {
        allowed,
        disabled,
        servers,
        native,
        is_in_text: base.text_tool_calls,
        ungated: spec.needs_approval().then(|| of_kinds(&HARMLESS)),
        functions: Vec::new(),
    }
}

/// On a base whose profile does not name its shell, any restriction might be meant for that.
pub fn has_free_shell(base: &Base, spec: &HarnessSpec, policy: &Policy) -> bool {
    match base.tools.get("bash").and_then(|tools| tools.first()) {
        Some(shell) => policy.judge(shell) == Verdict::Run,
        None => spec.tools.is_none() && spec.disabled_tools.is_empty() && !spec.needs_approval(),
    }
}

/// Each tool that the harness withholds, and how firmly.
pub fn blocks(base: &Base, spec: &HarnessSpec, policy: &Policy) -> Vec<BlockedTool> {
    let own = || base.tools.iter().filter(|(kind, _)| *kind != "ask").flat_map(|(_, tools)| tools);
    let foreign = spec.disabled_tools.iter().filter(|name| !is_known(base, name) && !policy.servers.is_empty());
    let blocked = |name: &String| {
        let is_hard = !base.text_tool_calls && base.hard_tools.as_ref().is_none_or(|hard| hard.contains(name));
        BlockedTool {
            name: name.clone(),
            enforcement: if is_hard { Enforcement::Hard } else { Enforcement::Instruction },
        }
    };
    own().filter(|name| policy.judge(name) == Verdict::Block).chain(foreign).map(blocked).collect()
}

fn is_known(base: &Base, name: &str) -> bool {
    name == ASK_TOOL
        || base.tools.iter().flat_map(|(kind, tools)| tools.iter().chain([kind])).any(|tool| names_tool(name, tool))
}

/// What is wrong with a name that the base does not know. `None` if it may well be that of a server's tool.
fn why_unknown(base: &Base, name: &str, has_servers: bool) -> Option<String> {
    if name.contains('(') {
        return Some(format!("'{name}' names no tool, since a rule cannot depend on a call's arguments"));
    }
    let is_misspelling = |tool: &String| strsim::damerau_levenshtein(&name.to_lowercase(), &tool.to_lowercase()) == 1;
    let is_doubtful =
        !has_servers || base.tools.iter().flat_map(|(kind, tools)| tools.iter().chain([kind])).any(is_misspelling);
    is_doubtful.then(|| format!("the base has no tool '{name}'"))
}

/// Settings that have no effect on this base.
pub fn unhonoured(base: &Base, spec: &HarnessSpec, has_servers: bool) -> Vec<String> {
    let has_servers = has_servers || spec.engine.as_ref().is_some_and(|engine| !engine.mcp_servers.is_empty());
    let lists = [("tools", spec.tools.as_deref().unwrap_or_default()), ("disabledTools", &spec.disabled_tools)];
    let unknown = lists.into_iter().flat_map(|(field, names)| {
        let unknown = names.iter().filter(|name| !SELECTORS.contains(&name.as_str()) && !is_known(base, name));
        unknown.filter_map(move |name| Some(format!("{field}: {}", why_unknown(base, name, has_servers)?)))
    });
    let steps = (base.text_tool_calls && spec.max_step.is_some())
        .then(|| "maxStep: the base's tool calls cannot be counted".to_owned());
    let has_typed_mount = spec.enabled_mounts().any(|mount| mount.kind.unwrap_or_default() != MountType::Files);
    let for_engine = [("engine", spec.engine.is_some()), ("mounts.type", has_typed_mount)];
    let for_engine = for_engine.into_iter().filter(|(_, is_set)| *is_set && !base.is_builtin());
    unknown.chain(steps).chain(for_engine.map(|(field, _)| format!("{field}: only base builtin reads it"))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn blocked(spec: Value) -> (Vec<String>, Vec<String>) {
        let tools = json!({"bash": ["exec_command", "write_stdin"], "edit": ["apply_patch"], "read": ["view"], "runtime": ["exec"]});
        let base = json!({"label": "", "image": "", "adapter": "codex", "command": [], "apis": [], "tools": tools, "hardTools": ["exec_command"]});
        let base = serde_json::from_value(base).unwrap();
        let spec = serde_json::from_value(spec).unwrap();
        let policy = policy(&base, &spec, Vec::new());
        let blocks =
            blocks(&base, &spec, &policy).into_iter().map(|tool| format!("{} {:?}", tool.name, tool.enforcement));
        (blocks.collect(), unhonoured(&base, &spec, false))
    }

    #[test]
    fn another_bases_name_for_a_tool_blocks_this_bases_own() {
        let (blocks, unhonoured) = blocked(json!({"base": "", "tools": ["*"], "disabledTools": ["Bash", "Nonesuch"]}));
        assert_eq!(blocks, ["exec_command Hard", "write_stdin Instruction"]);
        assert_eq!(unhonoured, ["disabledTools: the base has no tool 'Nonesuch'"]);
    }

    #[test]
    fn beside_a_server_only_a_rule_on_arguments_and_a_misspelling_are_known_to_be_wrong() {
        let base = json!({"label": "", "image": "", "adapter": "codex", "command": [], "apis": [], "tools": {"bash": ["Bash"]}});
        let base = serde_json::from_value(base).unwrap();
        let is_wrong = ["Bash(rm:*)", "bsah", "create_issue"].map(|name| why_unknown(&base, name, true).is_some());
        assert_eq!(is_wrong, [true, true, false]);
    }

    #[test]
    fn an_allow_list_blocks_the_rest_but_not_the_clis_machinery() {
        assert_eq!(blocked(json!({"base": "", "tools": ["bash", "read"]})).0, ["apply_patch Instruction"]);
        assert_eq!(blocked(json!({"base": "", "tools": ["pi"]})), (Vec::new(), Vec::new()));
    }
}
