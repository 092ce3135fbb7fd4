//! Shows a task's work to a person.

use std::collections::HashMap;
use std::io;

use serde_json::Value;

use super::output::{Stream, Tone, cell, dollars, one_line, seconds};
use super::response::{has_ended, joined, question, status_and_cause};
use super::{items, text};
use crate::text::clip;

const RESULT_LINES: usize = 5;
const LINE_BYTES: usize = 200;

pub struct Progress {
    stream: Stream,
    /// Tool calls and their results are not cut short.
    is_whole: bool,
    /// How many bytes of each item have been shown.
    shown: HashMap<String, usize>,
    /// The item whose line is unfinished.
    open: Option<String>,
}

impl Progress {
    pub fn new(stream: Stream, is_whole: bool) -> Self {
        Self { stream, is_whole, shown: HashMap::new(), open: None }
    }

    pub fn event(&mut self, event: &Value) -> io::Result<()> {
        let id = text(&event["item_id"]);
        let delta = text(&event["delta"]);
        match text(&event["type"]) {
            "response.output_text.delta" => self.extend(id, Tone::Plain, delta),
            "response.reasoning_summary_text.delta" => self.extend(id, Tone::Faint, delta),
            "response.output_item.done" => self.item(&event["item"]),
            _ if has_ended(&event["response"]) => self.response(&event["response"]),
            _ => Ok(()),
        }
    }

    /// Whatever of it has not been shown.
    pub fn response(&mut self, response: &Value) -> io::Result<()> {
        items(&response["output"]).iter().try_for_each(|item| self.item(item))?;
        self.end_line()
    }

    /// A remark on a line of its own, between the task's words.
    pub fn aside(&mut self, line: &str) -> io::Result<()> {
        self.end_line()?;
        Stream::Err.show(Tone::Warning, &format!("{line}\n"))
    }

    fn item(&mut self, item: &Value) -> io::Result<()> {
        let id = text(&item["id"]);
        let (tone, whole) = match text(&item["type"]) {
            "message" => (Tone::Plain, joined(&item["content"])),
            "reasoning" => (Tone::Faint, joined(&item["summary"])),
            "function_call" => (Tone::Strong, self.call(item)),
            "function_call_output" => (Tone::Faint, self.result(&cell(&item["output"]))),
            _ => return Ok(()),
        };
        let rest = whole.get(self.shown.get(id).copied().unwrap_or(0)..).unwrap_or_default();
        self.extend(id, tone, rest)
    }

    fn call(&self, item: &Value) -> String {
        let line = format!("> {} {}", text(&item["name"]), command_or_arguments(text(&item["arguments"])));
        if self.is_whole { line } else { clip(&one_line(&line), LINE_BYTES) }
    }

    fn result(&self, output: &str) -> String {
        let (most_lines, most_bytes) =
            if self.is_whole { (usize::MAX, usize::MAX) } else { (RESULT_LINES, LINE_BYTES) };
        let lines = output.lines().take(most_lines).map(|line| format!("  {}\n", clip(line, most_bytes)));
        let left_out = output.lines().count().saturating_sub(most_lines);
        lines.chain((left_out > 0).then(|| format!("  … and {left_out} more\n"))).collect()
    }

    fn extend(&mut self, id: &str, tone: Tone, more: &str) -> io::Result<()> {
        if more.is_empty() {
            return Ok(());
        }
        if self.open.as_deref() != Some(id) {
            self.end_line()?;
        }
        *self.shown.entry(id.to_owned()).or_default() += more.len();
        self.open = (!more.ends_with('\n')).then(|| id.to_owned());
        self.stream.show(tone, more)
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.open.take().map_or(Ok(()), |_| self.stream.show(Tone::Plain, "\n"))
    }
}

/// How the task ended, what it used, and the ids to carry on with.
pub fn report(response: &Value) {
    let _ = report_to(Stream::Err, response);
}

pub fn report_to(stream: Stream, response: &Value) -> io::Result<()> {
    let usage = &response["usage"];
    let metadata = &response["metadata"];
    let tone = match text(&response["status"]) {
        "completed" => Tone::Good,
        "failed" => Tone::Bad,
        _ => Tone::Warning,
    };
    let facts = [
        seconds(&response["uhpop_duration_ms"]),
        usage["total_tokens"].as_u64().map(|tokens| format!("{tokens} tokens")).unwrap_or_default(),
        dollars(usage["uhpop_cost_usd"].as_f64()),
        cell(&response["id"]),
        cell(&metadata["session_id"]),
    ];
    let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    let mut lines = vec![(tone, status_and_cause(response))];
    lines.extend(findings(metadata));
    if let Some(options) = question(response).map(|question| items(&question["options"])) {
        lines.extend(
            options
                .iter()
                .map(|option| (Tone::Plain, format!("  {}: {}", text(&option["id"]), text(&option["label"])))),
        );
    }
    lines.push((Tone::Faint, facts.join(" · ")));
    lines.into_iter().try_for_each(|(tone, line)| stream.show(tone, &format!("{line}\n")))
}

/// A tool call's arguments as they read best.
pub fn command_or_arguments(arguments: &str) -> String {
    let parsed = serde_json::from_str::<Value>(arguments).unwrap_or_default();
    parsed["command"].as_str().or(parsed["cmd"].as_str()).unwrap_or(arguments).to_owned()
}

/// How a check or a setup command failed, to follow its name.
pub fn failure(result: &Value) -> String {
    // A resource's status spells it differently from a response.
    let exit_code = result["exit_code"].as_i64().or(result["exitCode"].as_i64());
    match (text(&result["output"]).trim_end(), exit_code) {
        ("", Some(code)) => format!("failed with exit code {code} and no output."),
        ("", None) => "failed with no output.".to_owned(),
        (output, _) => format!("failed:\n{output}"),
    }
}

/// What a response's metadata says of the work around the agent's.
fn findings(metadata: &Value) -> Vec<(Tone, String)> {
    let mut lines = Vec::new();
    for (what, result) in [("setup", &metadata["uhpop_setup"]), ("check", &metadata["uhpop_check"])] {
        if result["passed"] == false {
            lines.push((Tone::Bad, format!("The {what} {}", failure(result))));
        }
    }
    for refusal in items(&metadata["uhpop_refusals"]) {
        lines.push((Tone::Warning, format!("Refused {}: {}", text(&refusal["target"]), text(&refusal["reason"]))));
    }
    let ignored = items(&metadata["ignored_fields"]).iter().map(text).collect::<Vec<_>>().join(", ");
    for (tone, label, value) in [
        (Tone::Warning, "The server ignored ", ignored.as_str()),
        (Tone::Warning, "", text(&metadata["uhpop_budget"])),
        (Tone::Faint, "The agent's standard error:\n", text(&metadata["uhpop_stderr"]).trim_end()),
        (Tone::Plain, "Pushed to ", text(&metadata["uhpop_git"]["branch"])),
        (Tone::Plain, "Pull request: ", text(&metadata["uhpop_git"]["pull_request_url"])),
        (Tone::Plain, "", text(&metadata["uhpop_git_note"])),
    ] {
        lines.extend((!value.is_empty()).then(|| (tone, format!("{label}{value}"))));
    }
    lines
}
