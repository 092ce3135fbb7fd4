//! Tells a harness of turns that its own state lacks. What was said goes in as JSON, so that one
//! speaker's text cannot pass for another's.

use serde_json::{Value, json};

use crate::memory_budget::{MEMORY, Purpose};
use crate::store::{self, Ledger, Marker, Record, Turn};
use crate::text::clip;
use crate::uhp::Exchange;

/// About 50,000 tokens, which leaves most of any model's context to the work.
const MAX_BYTES: usize = 200_000;
/// A client that sends its own history means all of it to count, so it gets more.
const MAX_INPUT_BYTES: usize = 2 * MAX_BYTES;
const MAX_TEXT_BYTES: usize = 40_000;
const MAX_TOOL_CALLS: usize = 30;
const MAX_ARGUMENT_BYTES: usize = 300;

pub const BRANCH: &str = "The conversation so far follows, one turn per line. The working directory is as it was at the end of the last of them.";
pub const HANDOFF: &str = "You are taking over from another agent. A summary of its work follows, one turn per line, and the working directory is as it left it.";
const LOST: &str = "The turns below took place, one per line, but their changes to the working directory were lost. Their effects elsewhere may remain.";

/// As many of the last exchanges as fit.
pub fn of_input(history: &[Exchange]) -> String {
    let mut lines = Vec::new();
    let mut bytes = 0;
    for (read, Exchange { user, assistant }) in history.iter().rev().enumerate() {
        let line = json!({"user": clip(user, MAX_INPUT_BYTES / 2), "assistant": clip(assistant, MAX_INPUT_BYTES / 2)});
        bytes += line.to_string().len();
        if bytes > MAX_INPUT_BYTES && read > 0 {
            lines.push(json!({"turns_left_out": history.len() - read}));
            break;
        }
        lines.push(line);
    }
    lines.reverse();
    section("The conversation so far follows, one turn per line.", &lines)
}

/// The first turn, which tends to state the goal, and as many of the last as fit.
async fn of_turns(ledger: &Ledger, tenant: &str, introduction: &str, turns: &[Marker]) -> store::Result<String> {
    let share = MEMORY.share(tenant, Purpose::Task);
    let mut lines = Vec::new();
    let mut bytes = 0;
    for (read, marker) in turns.iter().take(1).chain(turns.iter().skip(1).rev()).enumerate() {
        let Some(line) = ledger.record(&marker.id, &share).await?.map(line) else { continue };
        bytes += line.to_string().len();
        let is_full = bytes > MAX_BYTES && read > 1;
        lines.insert(lines.len().min(1), if is_full { json!({"turns_left_out": turns.len() - read}) } else { line });
        if is_full {
            break;
        }
    }
    Ok(section(introduction, &lines))
}

/// For a branch or a handoff. It starts with what the source began with, unless its turns have that.
pub async fn for_fork(ledger: &Ledger, introduction: &str, source: &Turn, turns: &[Marker]) -> store::Result<String> {
    let opening = ledger.opening(&source.session_id).await?.0.filter(|_| !turns.iter().any(|turn| turn.imported));
    let opening = clip(&opening.unwrap_or_default(), MAX_BYTES);
    Ok([opening, of_turns(ledger, &source.tenant, introduction, turns).await?].join("\n\n").trim().to_owned())
}

/// What the session began with, and the turns whose Pod was lost before it saved them.
pub async fn for_new_pod(ledger: &Ledger, turn: &Turn) -> store::Result<String> {
    let ((opening, saved_up_to), mut lost) =
        tokio::try_join!(ledger.opening(&turn.session_id), ledger.history(&turn.session_id))?;
    let opening = opening.filter(|_| saved_up_to == 0);
    lost.retain(|turn| turn.number > saved_up_to && turn.started_at.is_some() && turn.finished_at.is_some());
    Ok([opening.unwrap_or_default(), of_turns(ledger, &turn.tenant, LOST, &lost).await?].join("\n\n").trim().to_owned())
}

/// The prompt of a turn that resumes the one that was asked for `request`.
pub fn resumption(request: &str, note: &str) -> String {
    let note = if note.trim().is_empty() { String::new() } else { format!("\n\nThe user adds:\n{note}") };
    format!(
        "Your last turn was cut off by the server, not by the user. A step may have been left half done, so check before you repeat one. Finish the work on this request:\n{request}{note}"
    )
}

/// The prompt of a turn that follows one which was cancelled before its harness got `unheard`.
pub fn after_unheard(unheard: &str, request: &str) -> String {
    format!(
        "The user sent this earlier and stopped it before you saw it. It is background, and no request any more:\n{}\n\nThe user now says:\n{request}",
        clip(unheard, MAX_BYTES)
    )
}

fn line(Record { exchange, tools, changes, messages, response, .. }: Record) -> Value {
    let mut line = json!({"user": clip(&exchange.user, MAX_TEXT_BYTES)});
    if !messages.is_empty() {
        line["user_added"] = clip(&messages.join("\n\n"), MAX_TEXT_BYTES).into();
    }
    let call =
        |call: &Value| json!([call["name"], clip(call["arguments"].as_str().unwrap_or_default(), MAX_ARGUMENT_BYTES)]);
    if !tools.is_empty() {
        line["last_tool_calls"] = tools[tools.len().saturating_sub(MAX_TOOL_CALLS)..].iter().map(call).collect();
    }
    if !changes.named.is_empty() {
        line["files_written"] = changes.named.iter().map(|file| clip(&file.filename, MAX_ARGUMENT_BYTES)).collect();
    }
    line["assistant"] = clip(&exchange.assistant, MAX_TEXT_BYTES).into();
    line["status"] = response["status"].clone();
    line
}

fn section(introduction: &str, lines: &[Value]) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let lines: Vec<_> = lines.iter().map(Value::to_string).collect();
    format!("{introduction}\n{}\nThat ends the record.", lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_keeps_its_end() {
        let exchange = |number: usize| Exchange { user: "x".repeat(9000), assistant: format!("answer {number}") };
        let recap = of_input(&(0..500).map(exchange).collect::<Vec<_>>());
        assert!(recap.len() < MAX_INPUT_BYTES + 1000);
        assert!(recap.contains("answer 499") && recap.contains(r#"{"turns_left_out":456}"#));
    }
}
