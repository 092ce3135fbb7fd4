//! The tool `bash`, and its asynchronous forms.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::jobs::Job;
use super::{Tool, ToolContext, schema};
use crate::text::without_middle;

const TIMEOUT_MS: u64 = 120_000;
const MAX_TIMEOUT_MS: u64 = 24 * 3600 * 1000;
const MAX_YIELD_MS: u64 = 300_000;
const OUTPUT_CHARS: usize = 64_000;

pub fn tools(with_async: bool) -> Vec<Tool> {
    let command = ("command", "string", "The shell command.");
    let id = ("session_id", "string", "From bash_start.");
    let size = ("max_output_chars?", "integer", "Default 64000.");
    let yield_time = ("yield_time_ms?", "integer", "How long to wait for it to end. Default 1000.");
    let mut tools = vec![Tool::new(
        "bash",
        "Runs a command in a new, non-interactive shell in the workspace, and returns its output and exit code. Neither the folder nor variables carry over. Use it for builds, tests and git; to read, search or change files, prefer the tools for that. It refuses exit, and rm -rf on absolute paths.",
        schema(&[command, ("timeout?", "integer", "In milliseconds. Default 120000."), size]),
        run,
    )];
    if with_async {
        let folder = ("workdir?", "string", "Default: the workspace.");
        let limit = (
            "hard_timeout_ms?",
            "integer",
            "When it is killed, with all that it started. Default 120000, at most a day.",
        );
        tools.extend([
            Tool::new(
                "bash_start",
                "Starts a command that runs on, such as a server or one that needs input, and returns its session_id.",
                schema(&[command, folder, yield_time, limit, size]),
                start,
            ),
            Tool::new(
                "bash_wait",
                "Returns the status and the new output of a started command.",
                schema(&[id, yield_time, size]),
                report,
            )
            .read_only(),
            Tool::new(
                "bash_stdin",
                "Types into a started command, and returns its new output.",
                schema(&[id, ("chars", "string", "The input. End a line with a newline."), yield_time, size]),
                type_in,
            ),
            Tool::new(
                "bash_stop",
                "Stops a started command with all of its processes.",
                schema(&[id, ("reason?", "string", "Why."), size]),
                stop,
            )
            .read_only(),
        ]);
    }
    tools
}

#[derive(Deserialize)]
struct Starting {
    command: String,
    workdir: Option<String>,
    #[serde(alias = "hard_timeout_ms")]
    timeout: Option<u64>,
    yield_time_ms: Option<u64>,
    max_output_chars: Option<usize>,
}

#[derive(Deserialize)]
struct Started {
    session_id: String,
    chars: Option<String>,
    yield_time_ms: Option<u64>,
    max_output_chars: Option<usize>,
}

impl Starting {
    fn job(&self, context: &ToolContext, is_interactive: bool) -> anyhow::Result<Arc<Job>> {
        let limit =
            Duration::from_millis(self.timeout.filter(|limit| *limit > 0).unwrap_or(TIMEOUT_MS).min(MAX_TIMEOUT_MS));
        Job::start(
            &context.run.engine.config(),
            &self.command,
            self.workdir.as_deref().unwrap_or("."),
            limit,
            is_interactive,
        )
    }
}

impl Started {
    fn job(&self, context: &ToolContext) -> anyhow::Result<Arc<Job>> {
        context.run.engine.0.jobs.get(context.session(), &self.session_id)
    }
}

/// Ties a job to the run, so that a run which is cancelled or fails kills all that is left of it.
fn entrust(context: &ToolContext, job: Arc<Job>) {
    let mut jobs = context.run.jobs.lock();
    jobs.retain(|job| job.has_processes());
    jobs.push(job);
}

async fn run(context: ToolContext, arguments: Starting) -> anyhow::Result<String> {
    let job = arguments.job(&context, false)?;
    entrust(&context, job.clone());
    let end = job.wait(Duration::from_millis(2 * MAX_TIMEOUT_MS)).await.context("the command does not end")?;
    let output = without_middle(&job.take_output(), arguments.max_output_chars.unwrap_or(OUTPUT_CHARS));
    let newline = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
    ensure!(end.is_success, "the command failed\n{output}{newline}[{}]", end.how);
    Ok(format!("{output}{newline}[{}]", end.how))
}

async fn start(context: ToolContext, arguments: Starting) -> anyhow::Result<String> {
    let session_id = context.run.engine.0.jobs.add(context.session(), || arguments.job(&context, true))?;
    entrust(&context, context.run.engine.0.jobs.get(context.session(), &session_id)?);
    let Starting { yield_time_ms, max_output_chars, .. } = arguments;
    report(context, Started { session_id, chars: None, yield_time_ms, max_output_chars }).await
}

async fn report(context: ToolContext, arguments: Started) -> anyhow::Result<String> {
    let job = arguments.job(&context)?;
    let end = job.wait(Duration::from_millis(arguments.yield_time_ms.unwrap_or(1000).min(MAX_YIELD_MS))).await;
    let output = job.take_output();
    let excess = output.chars().count().saturating_sub(arguments.max_output_chars.unwrap_or(OUTPUT_CHARS));
    let notice = if excess > 0 { format!("[… {excess} characters left out …]\n") } else { String::new() };
    let status = end.map_or_else(|| "running".to_owned(), |end| format!("finished. {}", end.how));
    Ok(format!(
        "session_id: {}\nstatus: {status}\n{notice}{}",
        arguments.session_id,
        output.chars().skip(excess).collect::<String>()
    ))
}

async fn type_in(context: ToolContext, arguments: Started) -> anyhow::Result<String> {
    arguments.job(&context)?.type_in(arguments.chars.as_deref().context("chars is missing")?).await?;
    report(context, arguments).await
}

async fn stop(context: ToolContext, arguments: Started) -> anyhow::Result<String> {
    arguments.job(&context)?.stop().await;
    report(context, arguments).await
}
