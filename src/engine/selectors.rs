//! Which tools a list of selectors grants.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::link::{Policy, Verdict, names_tool};

/// Each kind with its tools. The first [`PUBLIC`] are those of `*`.
const KINDS: [(&str, &[&str]); 21] = [
    ("read", &["read"]),
    ("write", &["write"]),
    ("edit", &["edit"]),
    ("bash", &["bash", "bash_start", "bash_wait", "bash_stdin", "bash_stop"]),
    ("ls", &["ls"]),
    ("grep", &["grep"]),
    ("glob", &["glob"]),
    ("todo", &["todoread", "todowrite", "create_plan", "update_plan_progress", "revise_plan"]),
    ("skill", &["skillread", "skillsearch", "skilllist", "skillrefresh"]),
    ("task", &["task", "multitask"]),
    ("code", &[]),
    ("codesearch", &["codesearch"]),
    ("websearch", &["websearch"]),
    ("webfetch", &["webfetch"]),
    ("clock", &["now", "wait"]),
    ("memory", &["memory_extract", "memory_search", "memory_recall", "memory_prune", "memory_consolidate"]),
    ("hitl", &[]),
    ("generate", &["generate"]),
    ("restapi", &["call_api", "get_api_detail", "search_apis"]),
    ("mcp", &["call_tool", "get_tool_detail", "search_tools"]),
    ("lsp", &["lsp"]),
];
const PUBLIC: usize = 16;

/// What is granted and what is denied.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolLists {
    /// Selectors.
    pub tools: Vec<String>,
    /// Names of kinds, of tools or of MCP tools.
    pub disallowed_tools: Vec<String>,
}

/// Lists that may change while a run is active. They can withdraw a tool, but never add one.
#[async_trait]
pub trait GrantSource: Send + Sync {
    /// The lists right now, or `None` if they cannot be had, in which case the run's own hold.
    async fn current(&self) -> Option<ToolLists>;
}

/// Every kind of tool, which is what a selector names, with the tools that belong to it.
pub fn tool_kinds() -> &'static [(&'static str, &'static [&'static str])] {
    &KINDS
}

/// The built-in tools that the lists permit. A run offers those that have something to work on.
pub fn tool_names(tools: &[String], disallowed_tools: &[String]) -> Vec<&'static str> {
    let lists = ToolLists { tools: tools.to_vec(), disallowed_tools: disallowed_tools.to_vec() };
    KINDS.iter().flat_map(|(_, names)| names.iter().copied()).filter(|name| lists.permit(name)).collect()
}

pub(super) fn canonical(name: &str) -> String {
    match name.trim().to_lowercase().as_str() {
        "list" => "ls",
        "subagent" => "task",
        "openapi" => "restapi",
        "todoread" | "todowrite" => "todo",
        other => other,
    }
    .to_owned()
}

/// `None` for the tool of an extension.
pub(super) fn kind_of(name: &str) -> Option<&'static str> {
    let known = KINDS.iter().find(|(kind, names)| *kind == name || names.contains(&name));
    known.map(|(kind, _)| *kind).or(name.starts_with("mcp__").then_some("mcp"))
}

impl ToolLists {
    /// `name` is a tool or a kind. An extension's tool needs no grant, but can be denied.
    pub(super) fn permit(&self, name: &str) -> bool {
        let kind = kind_of(name);
        let grants = |kind: &str, selector: &String| match canonical(selector).as_str() {
            "**" => true,
            "*" => KINDS[..PUBLIC].iter().any(|(public, _)| *public == kind),
            "pi" => matches!(kind, "read" | "write" | "edit" | "bash"),
            "edit" => matches!(kind, "read" | "write" | "edit"),
            lowered if kind == "mcp" && lowered.starts_with("mcp__") => grants_mcp_tool(selector.trim(), name),
            selector => selector == kind || selector.eq_ignore_ascii_case(name),
        };
        kind.is_none_or(|kind| self.tools.iter().any(|selector| grants(kind, selector))) && !self.deny(name, kind)
    }

    /// Whether any tool of the server may be granted, which is not known for sure until it has listed them.
    fn reach_mcp_server(&self, server: &str) -> bool {
        let prefix = format!("mcp__{server}__").to_lowercase();
        let names_a_tool = self.tools.iter().any(|selector| canonical(selector).starts_with(&prefix));
        self.permit("mcp") || (names_a_tool && !self.deny("mcp", Some("mcp")))
    }

    fn deny(&self, name: &str, kind: Option<&str>) -> bool {
        let denied = self.disallowed_tools.iter().map(|entry| canonical(entry));
        let denied: Vec<_> = denied.filter(|entry| !matches!(entry.as_str(), "*" | "**" | "pi")).collect();
        if denied.iter().any(|entry| Some(entry.as_str()) == kind || names_tool(entry, name)) {
            return true;
        }
        // An MCP tool is denied in all the spellings that hold for the other bases.
        name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")).is_some_and(|(server, _)| {
            Policy { disabled: denied, servers: vec![server.to_owned()], ..Policy::default() }.judge(name)
                == Verdict::Block
        })
    }
}

/// `selector` is an MCP tool's full name, or its start and `*`. It brings the gateway, which offers only what is granted.
fn grants_mcp_tool(selector: &str, name: &str) -> bool {
    match selector.strip_suffix('*') {
        _ if !name.starts_with("mcp__") => name != "mcp",
        Some(start) => name.to_lowercase().starts_with(&start.to_lowercase()),
        None => selector.eq_ignore_ascii_case(name) || super::mcp::offered_name(selector) == name,
    }
}

/// The lists of an agent and of all above it, so that a subagent never holds more than its parent.
#[derive(Clone, Default)]
pub(super) struct Grants(Vec<ToolLists>);

impl Grants {
    pub fn narrowed(&self, lists: ToolLists) -> Self {
        Self(self.0.iter().cloned().chain([lists]).collect())
    }

    pub fn permit(&self, name: &str) -> bool {
        self.0.iter().all(|lists| lists.permit(name))
    }

    pub fn reach_mcp_server(&self, server: &str) -> bool {
        self.0.iter().all(|lists| lists.reach_mcp_server(server))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::config::strings;

    fn lists(tools: &[&str], denied: &[&str]) -> ToolLists {
        ToolLists { tools: strings(tools.iter().copied()), disallowed_tools: strings(denied.iter().copied()) }
    }

    fn names(tools: &[&str], denied: &[&str]) -> Vec<&'static str> {
        let lists = lists(tools, denied);
        tool_names(&lists.tools, &lists.disallowed_tools)
    }

    #[test]
    fn selectors_expand_before_denials_are_subtracted() {
        assert_eq!(names(&["edit"], &["write"]), ["read", "edit"]);
        assert_eq!(names(&["read", "write", "edit"], &["edit"]), ["read", "write"]);
        assert_eq!(names(&["pi"], &["Bash", "*", "pi"]), ["read", "write", "edit"]);
        assert_eq!(names(&["list", "subagent", "nonesuch"], &["multitask"]), ["ls", "task"]);
        assert!(names(&[], &[]).is_empty() && names(&["todo"], &["todoread"]).is_empty());
        let private: Vec<_> =
            names(&["**"], &[]).into_iter().filter(|name| !names(&["*"], &[]).contains(name)).collect();
        assert_eq!(
            private.join(" "),
            "generate call_api get_api_detail search_apis call_tool get_tool_detail search_tools lsp"
        );
    }

    #[test]
    fn an_mcp_tool_is_denied_in_any_spelling() {
        for denied in ["drop", "mcp__my-db__drop", "mcp__my-db__*", "mcp"] {
            assert!(!lists(&["mcp"], &[denied]).permit("mcp__my-db__drop"), "{denied}");
        }
        assert!(lists(&["mcp"], &["drop"]).permit("mcp__my-db__list") && !lists(&["*"], &[]).permit("mcp__a__b"));
    }

    fn some_names() -> impl Strategy<Value = Vec<&'static str>> {
        let names: Vec<_> = KINDS.iter().map(|(kind, _)| *kind).chain(["*", "**", "pi", "list"]).collect();
        prop::collection::vec(prop::sample::select(names), 0..4)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_denial_wins_and_a_child_holds_no_more(tools in some_names(), denied in some_names(), child in some_names()) {
            let granted = names(&tools, &denied);
            prop_assert!(granted.iter().all(|name| !denied.contains(&kind_of(name).unwrap())));
            let child = Grants::default().narrowed(lists(&tools, &denied)).narrowed(lists(&child, &[]));
            prop_assert!(names(&["**"], &[]).iter().all(|name| !child.permit(name) || granted.contains(name)));
        }
    }
}
