//! The default review of shell commands.

use super::BY_RULE;
use crate::engine::Behavior;
use crate::engine::sandbox::shell::{self, Simple};

const RISKY_TEXT: [&str; 11] =
    ["`", "$(", "/dev/", "../", "..\\", "/etc/", "/var/", "/root/", "~/.ssh/", "~/.bashrc", "~/.zshrc"];
const RISKY_WORDS: [&str; 7] = ["sudo", "su", "chown", "chmod", "chgrp", "passwd", "visudo"];
/// No argument makes these write or run anything.
const READERS: [&str; 26] = [
    "basename", "cat", "cd", "cmp", "cut", "df", "diff", "dirname", "du", "echo", "grep", "head", "id", "ls", "nl",
    "ps", "pwd", "readlink", "realpath", "stat", "tail", "tr", "uname", "wc", "which", "whoami",
];
const GIT_READERS: [&str; 7] = ["status", "log", "diff", "show", "blame", "ls-files", "rev-parse"];

/// The reason to pause, if there is one. `ruling` applies the permission rules to a command.
pub fn review(command: &str, frees_readers: bool, ruling: &dyn Fn(&str) -> Option<Behavior>) -> Option<String> {
    let script = shell::parse(command);
    // Quotes must not hide a risk, as in /e"tc"/.
    let unquoted: Vec<_> = script.commands.iter().flat_map(Simple::texts).chain([command]).collect();
    let words =
        || unquoted.iter().flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    let risk = RISKY_TEXT.into_iter().find(|risk| unquoted.iter().any(|text| text.contains(risk)));
    if let Some(risk) = risk.or_else(|| words().find(|word| RISKY_WORDS.contains(word))) {
        return Some(format!("the command contains '{risk}'"));
    }
    if frees_readers && !script.is_intricate && script.commands.iter().all(only_reads) {
        return None;
    }
    if command.ends_with(['|', ';']) || command.ends_with("&&") {
        return Some("the command is incomplete".into());
    }
    let parts = script.commands.iter().filter(|simple| !frees_readers || !only_reads(simple));
    let parts: Vec<_> = parts.map(|simple| (simple.redirects, ruling(&line(simple)))).collect();
    let whole = ruling(command);
    if parts
        .iter()
        .map(|(_, part)| part)
        .chain([&whole])
        .any(|said| matches!(said, Some(Behavior::Deny | Behavior::Ask)))
    {
        return Some(BY_RULE.into());
    }
    let is_each_allowed =
        !script.is_intricate && !parts.is_empty() && parts.iter().all(|part| *part == (false, Some(Behavior::Allow)));
    (whole.is_none() && !is_each_allowed).then(|| "the command can change something".into())
}

/// The commands of a chain.
pub fn parts(command: &str) -> Vec<String> {
    shell::parse(command).commands.iter().map(line).collect()
}

fn line(simple: &Simple) -> String {
    simple.texts().collect::<Vec<_>>().join(" ")
}

pub fn is_single(command: &str) -> bool {
    let script = shell::parse(command);
    !script.is_intricate && matches!(&script.commands[..], [only] if !only.redirects)
}

fn only_reads(simple: &Simple) -> bool {
    let words: Vec<_> = simple.texts().collect();
    // An expansion could turn into any flag.
    let lacks = |flags: &[&str]| {
        !words.iter().any(|word| word.contains(['$', '{']) || flags.iter().any(|flag| word.starts_with(flag)))
    };
    !simple.redirects
        && match words[..] {
            ["git", verb, ..] => GIT_READERS.contains(&verb) && lacks(&["--ou", "--ext"]),
            ["find", ..] => lacks(&["-exec", "-ok", "-delete", "-fprint", "-fls"]),
            ["rg", ..] => lacks(&["--pre", "--hostname-bin"]),
            ["sort", ..] => lacks(&["--"]) && !words.iter().any(|word| word.starts_with('-') && word.contains('o')),
            [program, ..] => READERS.contains(&program),
            [] => false,
        }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::PermissionRule;
    use crate::engine::review::{Subject, ruling};

    fn pauses(command: &str) -> bool {
        let rule = |pattern: &str, behavior, priority| PermissionRule {
            tool_name: "bash".into(),
            behavior,
            pattern: Some(pattern.into()),
            priority,
        };
        let rules = [rule("cargo *", Behavior::Allow, None), rule("cargo publish*", Behavior::Deny, Some(1))];
        review(command, true, &|text| ruling(rules.iter(), "bash", &Subject::plain(text))).is_some()
    }

    #[test]
    fn the_first_step_that_matches_decides() {
        for command in [
            "ls -l",
            "git status && cat a | grep 'x > y' 2>&1",
            "find . -name '*.rs'",
            "cargo test | tail -3",
            "cat suite",
        ] {
            assert!(!pauses(command), "{command}");
        }
        for command in [
            "cat `x`",
            "cat ../a",
            "cat /e\"tc\"/a",
            "cargo run sudo",
            "echo a > b",
            "find . -delete",
            "git push",
            "rm -r a",
            "cargo test &&",
            "cargo publish",
            "ls; cargo publish",
            "cargo test > a",
            "cat <(touch a)",
            "A=b ls",
            "sort -ro a b",
        ] {
            assert!(pauses(command), "{command}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn nothing_rides_along_with_a_free_command(
            free in prop::sample::select(vec!["ls", "cat 'a;b'", "cargo test", "echo \"a\\\"\"", "ls # it's\nls"]),
            joint in prop::sample::select(vec![";", " && ", "||", "|", " & ", "\n"]),
        ) {
            let [after, before] = [format!("{free}{joint}touch a"), format!("touch a{joint}{free}")];
            prop_assert!(!pauses(free) && pauses(&after) && pauses(&before));
        }

        #[test]
        fn every_word_starts_within_the_line(line in "[a é'\"\\\\<>&|#$(\n1-]{0,24}") {
            prop_assert!(shell::parse(&line).commands.iter().flat_map(|simple| &simple.words).all(|word| line.is_char_boundary(word.start)));
        }
    }
}
