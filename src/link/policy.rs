//! Which tools a model may call. The runner applies it on the model's wire, so it holds for any CLI.

use serde::{Deserialize, Serialize};

use crate::provider::{Form, Tool, ToolCall};
use crate::text::matches;

/// The tool that every harness is given for putting a question to its user.
pub const ASK_TOOL: &str = "ask_user";

/// Names are patterns in which `*` stands for anything.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Policy {
    /// `None` allows all. The tools of `servers` are allowed either way.
    pub allowed: Option<Vec<String>>,
    pub disabled: Vec<String>,
    pub servers: Vec<String>,
    /// The base's own tools, which a server's name must not make look like that server's.
    pub native: Vec<String>,
    /// The base describes its tools in the prompt, so that its requests offer none.
    pub is_in_text: bool,
    /// If calls need approval, the tools whose calls do not.
    pub ungated: Option<Vec<String>>,
    /// The caller's own functions. They run outside the Pod, so nothing above applies to them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Tool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Run,
    Block,
    /// Only once the user has approved the call.
    Review,
    Ask,
    /// The caller runs it.
    Return,
}

impl Policy {
    /// `offered` is what the request offered. Some CLIs take any other name for the nearest tool
    /// that they have, disabled or not.
    pub fn judge_call(&self, call: &ToolCall, offered: Option<&[String]>) -> Verdict {
        let name = call.full_name();
        if self.functions.iter().any(|function| function.name == name) {
            return Verdict::Return;
        }
        let is_restrictive = self.allowed.is_some() || self.ungated.is_some() || !self.disabled.is_empty();
        let is_known = name != call.name
            || call.form == Form::Item
            || name == ASK_TOOL
            || offered.is_none_or(|offered| offered.iter().chain(&self.native).any(|known| *known == name));
        if is_known || !is_restrictive { self.judge(&name) } else { Verdict::Block }
    }

    pub fn judge(&self, tool: &str) -> Verdict {
        let name = plain(tool);
        // CLIs join a server's name to its tools' each in their own way.
        let served = self.servers.iter().find_map(|server| name.strip_prefix(&format!("{}_", plain(server))));
        let served = served.filter(|_| !self.native.iter().any(|native| native == tool));
        let is_in = |patterns: &[String], name: &str| patterns.iter().any(|pattern| matches(&plain(pattern), name));
        // For some models a CLI puts a tool of its own in a namespace.
        let unqualified =
            tool.rsplit_once("__").map(|(_, own)| own).filter(|own| self.native.iter().any(|native| native == own));
        let other_name = served.map(str::to_owned).or(unqualified.map(plain));
        if is_in(&self.disabled, &name) || other_name.is_some_and(|other| is_in(&self.disabled, &other)) {
            Verdict::Block
        } else if tool == ASK_TOOL {
            Verdict::Ask
        } else if served.is_none() && self.allowed.as_ref().is_some_and(|allowed| !is_in(allowed, &name)) {
            Verdict::Block
        } else if self.ungated.as_ref().is_some_and(|ungated| !ungated.iter().any(|name| name == tool)) {
            Verdict::Review
        } else {
            Verdict::Run
        }
    }
}

/// Whether two names, or a pattern and a name, mean the same tool.
pub fn names_tool(pattern: &str, tool: &str) -> bool {
    matches(&plain(pattern), &plain(tool))
}

/// Lower case, with single underscores between words and without an `mcp` prefix.
fn plain(name: &str) -> String {
    let name = name.to_lowercase();
    let words: Vec<_> =
        name.split(|letter: char| !letter.is_alphanumeric() && letter != '*').filter(|word| !word.is_empty()).collect();
    words.strip_prefix(&["mcp"]).filter(|rest| !matches!(rest, [] | ["*"])).unwrap_or(&words).join("_")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn names(names: &[&str]) -> Vec<String> {
        names.iter().map(|name| (*name).to_owned()).collect()
    }

    #[test]
    fn an_mcp_tool_is_known_in_every_clis_spelling() {
        for disabled in ["drop", "mcp__my-db__drop", "mcp__my-db__*"] {
            let policy = Policy { disabled: names(&[disabled]), servers: names(&["my-db"]), ..Policy::default() };
            for tool in ["mcp__my-db__drop", "mcp_my_db_drop", "my-db_drop"] {
                assert_eq!(policy.judge(tool), Verdict::Block, "{disabled} {tool}");
            }
            assert_eq!(policy.judge("dropbox"), Verdict::Run);
        }
    }

    #[test]
    fn an_allow_list_leaves_servers_and_questions_and_a_denial_wins() {
        let policy = Policy {
            allowed: Some(names(&["read", "bash", "write"])),
            disabled: names(&["write"]),
            servers: names(&["db", "web"]),
            native: names(&["web_fetch"]),
            is_in_text: false,
            ungated: Some(names(&["Read"])),
            functions: Vec::new(),
        };
        let verdicts = ["Read", "Bash", "Write", "Novel", "mcp__db__read", ASK_TOOL].map(|tool| policy.judge(tool));
        use Verdict::*;
        assert_eq!(["web_fetch", "new_db_tool"].map(|tool| policy.judge(tool)), [Block, Block]);
        assert_eq!(verdicts, [Run, Review, Block, Block, Review, Ask]);
    }

    #[test]
    fn a_name_that_was_not_offered_cannot_stand_for_a_disabled_tool() {
        let policy = Policy { disabled: names(&["terminal"]), ..Policy::default() };
        let judged = |name: &str, namespace: Option<&str>| {
            let call = ToolCall { name: name.into(), namespace: namespace.map(Into::into), ..ToolCall::default() };
            policy.judge_call(&call, Some(&names(&["read"])))
        };
        assert_eq!([judged("terminl", None), judged("terminal", Some("functions"))], [Verdict::Block; 2]);
        assert_eq!([judged("read", Some("functions")), judged("found", Some("deferred"))], [Verdict::Run; 2]);
    }

    #[test]
    fn a_callers_function_goes_back_to_the_caller_whatever_is_allowed() {
        let function = Tool { name: "bash".into(), description: String::new(), parameters: serde_json::json!({}) };
        let policy = Policy { disabled: names(&["*"]), functions: vec![function], ..Policy::default() };
        let judged = |name: &str| policy.judge_call(&ToolCall { name: name.into(), ..ToolCall::default() }, Some(&[]));
        assert_eq!([judged("bash"), judged("Bash")], [Verdict::Return, Verdict::Block]);
    }

    #[test]
    fn a_disabled_tool_stays_disabled_in_a_namespace() {
        let policy =
            Policy { disabled: names(&["spawn_agent"]), native: names(&["spawn_agent", "wait"]), ..Policy::default() };
        assert_eq!(["team__spawn_agent", "team__wait"].map(|tool| policy.judge(tool)), [Verdict::Block, Verdict::Run]);
    }

    fn by_definition(pattern: &[u8], name: &[u8]) -> bool {
        match (pattern, name) {
            ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| by_definition(rest, &name[skipped..])),
            ([first, rest @ ..], [other, left @ ..]) => first == other && by_definition(rest, left),
            _ => pattern.is_empty() && name.is_empty(),
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_star_stands_for_anything(pattern in "[ab*]{0,6}", name in "[ab]{0,6}") {
            prop_assert_eq!(matches(&pattern, &name), by_definition(pattern.as_bytes(), name.as_bytes()));
        }
    }
}
