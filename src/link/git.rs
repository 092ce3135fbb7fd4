//! What operator and runner say about a session's repository, and the part of a push that names its refs.

use serde::{Deserialize, Serialize};

/// Enough for thousands of refs.
const MAX_COMMAND_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct GitOrder {
    /// The workspace's repository, then those that may only be read. The broker knows each by its position.
    pub urls: Vec<String>,
    pub start: Option<String>,
    pub depth: Option<u32>,
    /// The branch that the agent works on.
    pub branch: String,
    /// Set if the changes are to be committed and pushed.
    pub commit_message: Option<String>,
}

/// The body of the broker's `POST /uhp/v1/pushed`.
#[derive(Deserialize, Serialize)]
pub struct Pushed {
    pub commit: String,
}

/// Where a task's changes went.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Publication {
    pub branch: String,
    pub commit: String,
    pub pull_request_url: Option<String>,
}

/// The commands at the start of a `git-receive-pack` request.
#[derive(Debug, Default, PartialEq)]
pub struct PushCommands {
    pub refs: Vec<String>,
    capabilities: Vec<String>,
}

impl PushCommands {
    /// `None` until the last of them has arrived. What is not plainly a command is refused, since
    /// the server might read it otherwise.
    pub fn parse(mut body: &[u8]) -> Result<Option<Self>, &'static str> {
        const MALFORMED: &str = "the push is malformed, or signed";
        let (mut commands, whole) = (Self::default(), body.len());
        while let Some((head, rest)) = body.split_first_chunk::<4>() {
            let digits = str::from_utf8(head).ok().filter(|_| head.iter().all(u8::is_ascii_hexdigit));
            let length = digits.and_then(|digits| usize::from_str_radix(digits, 16).ok()).ok_or(MALFORMED)?;
            if length == 0 {
                return Ok(Some(commands));
            }
            let Some((line, rest)) = rest.split_at_checked(length.checked_sub(4).ok_or(MALFORMED)?) else { break };
            let line = str::from_utf8(line).map_err(|_| MALFORMED)?;
            let line = line.strip_suffix('\n').unwrap_or(line);
            let (command, capabilities) = line.split_once('\0').unwrap_or((line, ""));
            commands.capabilities.extend(capabilities.split_whitespace().map(str::to_owned));
            match command.split(' ').collect::<Vec<_>>()[..] {
                ["shallow", id] if is_object_id(id) => {}
                [old, new, name] if is_object_id(old) && is_object_id(new) => commands.refs.push(name.to_owned()),
                _ => return Err(MALFORMED),
            }
            body = rest;
        }
        if whole > MAX_COMMAND_BYTES { Err("the push names too many refs") } else { Ok(None) }
    }

    /// Why the push may not go ahead, if so.
    pub fn refusal(&self, branch_prefix: &str) -> Option<String> {
        let is_allowed = |name: &String| {
            name.strip_prefix("refs/heads/")
                .is_some_and(|branch| branch.starts_with(branch_prefix) && is_ref_name(branch))
        };
        if !self.refs.iter().all(is_allowed) {
            return Some(format!("only branches that start with {branch_prefix} may be pushed"));
        }
        // GitLab opens and merges requests on their word.
        self.has("push-options").then(|| "push options are not allowed".to_owned())
    }

    /// The answer of a server that refuses every ref.
    pub fn report(&self, why: &str) -> String {
        let line = |text: &str| format!("{:04x}{text}", text.len() + 4);
        let refused = self.refs.iter().map(|name| line(&format!("ng {} {why}\n", crate::text::clip(name, 512))));
        let lines = [line("unpack ok\n")].into_iter().chain(refused).chain(["0000".to_owned()]);
        if self.has("side-band-64k") || self.has("side-band") {
            lines.map(|inner| line(&format!("\x01{inner}"))).chain(["0000".to_owned()]).collect()
        } else {
            lines.collect()
        }
    }

    fn has(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|asked| asked.split('=').next() == Some(capability))
    }
}

/// What the spellings of a repository's URL have in common.
pub fn repository_stem(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches(".git")
}

pub fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// A part of what git allows, in which nothing is an option, a refspec or a way up.
pub fn is_ref_name(name: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with('.') && !part.ends_with(".lock");
    name.len() <= 255
        && !name.starts_with(['-', '+'])
        && !name.contains("..")
        && name.split('/').all(is_part)
        && name.chars().all(|letter| letter.is_alphanumeric() || "._-/+#".contains(letter))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn push(lines: &[&str]) -> Vec<u8> {
        let id = "a".repeat(40);
        let lines =
            lines.iter().map(|line| line.replace("ID", &id)).map(|line| format!("{:04x}{line}", line.len() + 4));
        (lines.collect::<String>() + "0000PACK").into_bytes()
    }

    #[test]
    fn every_ref_must_be_a_branch_under_the_prefix() {
        let refusal = |lines: &[&str]| match PushCommands::parse(&push(lines)) {
            Ok(commands) => commands.unwrap().refusal("uhp/"),
            Err(why) => Some(why.to_owned()),
        };
        let good = "ID ID refs/heads/uhp/a\0 report-status side-band-64k";
        assert_eq!(refusal(&["shallow ID\n", good, "ID ID refs/heads/uhp/b\n"]), None);
        for bad in [
            "ID ID refs/heads/main",
            "ID ID refs/tags/uhp/a",
            "ID ID refs/heads/uhp/../main",
            "ID ID refs/heads/uhp/a\nID ID refs/heads/main",
            "ID ID refs/heads/uhp/a\0 push-options",
            "push-cert\0",
        ] {
            assert!(refusal(&[good, bad]).is_some(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_part_of_the_commands_is_never_taken_for_all(cut in 0usize..208) {
            let body = push(&["ID ID refs/heads/uhp/a", "ID ID refs/heads/main"]);
            prop_assert_eq!(PushCommands::parse(&body[..cut]), Ok(None));
        }
    }
}
