//! The text of a pull request.

use crate::link::{Check, Pushed};
use crate::text::clip;

/// The agent's last message, the check's result, and a link to the session.
pub fn default_body(pushed: &Pushed, session_url: &str) -> String {
    let summary = clip(pushed.summary.replace('\0', "").trim(), Pushed::MAX_SUMMARY_BYTES);
    let link = format!("[The session that made this change]({session_url})");
    let parts = [Some(summary), pushed.check.as_ref().map(check_result), Some(link)];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n---\n\n")
}

fn check_result(check: &Check) -> String {
    let verdict = match check.exit_code() {
        Some(0) => "The check passed.".to_owned(),
        Some(code) => format!("**The check failed** with exit code {code}."),
        None => "**The check failed**, since it did not run to its end.".to_owned(),
    };
    let output = check.output().replace(['\0', '\r'], "");
    if output.trim().is_empty() {
        return verdict;
    }
    // Longer than any run of backticks in the output, so that nothing there ends the block.
    let fence = "`".repeat(output.split(|letter| letter != '`').map(str::len).max().unwrap_or_default().max(2) + 1);
    format!("{verdict}\n\n{fence}text\n{}\n{fence}", output.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checks_output_cannot_end_its_block() {
        let pushed =
            Pushed { summary: "Done.\n".into(), check: Some(Check::new(Some(2), "```\n# x\n")), ..Pushed::default() };
        assert_eq!(
            default_body(&pushed, "https://a.example/s"),
            "Done.\n\n---\n\n**The check failed** with exit code 2.\n\n````text\n```\n# x\n````\n\n---\n\n\
             [The session that made this change](https://a.example/s)"
        );
    }
}
