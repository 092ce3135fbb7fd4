//! `uhpctl status`: what a task is doing, and where its time and money have gone.

use clap::Args;
use jiff::Timestamp;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::client::{Client, has_status};
use super::connection::Target;
use super::lookup::{self, Found};
use super::output::{self, Format, Formatting, Stream, cell, dollars, one_line, seconds, table};
use super::{items, progress, text};

#[derive(Args)]
pub struct Options {
    /// A task's name, or the id of a response or a session
    id: String,
    #[command(flatten)]
    formatting: Formatting,
}

pub async fn show(client: &Client, target: &Target, options: Options) -> anyhow::Result<()> {
    let found = lookup::find(client, target, &options.id).await?;
    // The resource says what a pending task waits for, and has Kubernetes's own words for a failure.
    let (task, summary) = match &found {
        Found::Task(task) => (task.status.clone(), Some(task.summary())),
        _ => (Value::Null, None),
    };
    let mut response = Value::Null;
    let mut timeline = Value::Null;
    if summary.is_none() || task["responseId"].is_string() {
        response = found.latest_response(client).await?;
        timeline = read_timeline(client, text(&response["id"])).await?;
    }
    if options.formatting.format == Format::Json {
        return Ok(output::print_json(&json!({"task": task, "response": response, "timeline": timeline}))?);
    }
    if let Some(summary) = summary {
        output::print(&format!("{summary}\n"))?;
    }
    if !response.is_null() {
        progress::report_to(Stream::Out, &response)?;
    }
    if let Some(activity) = activity(&timeline) {
        output::print(&format!("{activity}\n"))?;
    }
    if !items(&timeline["spans"]).is_empty() {
        output::print(&format!("\n{}", tables(&timeline)))?;
    }
    Ok(())
}

/// Null from a server that has no timelines.
pub async fn read_timeline(client: &Client, response_id: &str) -> anyhow::Result<Value> {
    match client.get(&["responses", response_id, "timeline"]).await {
        Err(error) if has_status(&error, StatusCode::NOT_FOUND) => Ok(Value::Null),
        timeline => timeline,
    }
}

/// What a running task is doing and has used so far, on two lines.
pub fn activity(timeline: &Value) -> Option<String> {
    let activity = Some(&timeline["activity"]).filter(|activity| activity.is_object())?;
    let doing = match text(&activity["kind"]) {
        "waiting" => "Waiting for a Pod".into(),
        "setup" => "Setting up the workspace".into(),
        "model" => "Waiting for the model".into(),
        "tool" => format!("Running {}", text(&activity["name"])),
        "check" => "Running the check".into(),
        "finishing" => "Finishing".into(),
        other => other.to_owned(),
    };
    // The server's clock can be ahead of this one.
    let elapsed = Timestamp::now().as_second().saturating_sub(activity["since"].as_i64()?).max(0);
    let detail = match text(&activity["detail"]) {
        "" => String::new(),
        detail => format!(": {}", progress::command_or_arguments(detail)),
    };
    let steps = if timeline["steps"] == 1 { "1 step".into() } else { format!("{} steps", timeline["steps"]) };
    let cost = timeline["cost_usd"].as_f64().map(|cost| format!(" · {}", dollars(Some(cost)))).unwrap_or_default();
    let now = one_line(&format!("{doing} for {elapsed} s{detail}"));
    Some(format!("{now}\nSo far: {steps} · {} tokens{cost}", timeline["total_tokens"]))
}

/// Each span, and then the sums of each kind.
fn tables(timeline: &Value) -> String {
    let figures = |part: &Value| {
        let tokens = part["total_tokens"].as_u64().filter(|tokens| *tokens > 0);
        let cost = part["cost_usd"].as_f64().filter(|cost| *cost > 0.0);
        [seconds(&part["duration_ms"]), tokens.map(|tokens| tokens.to_string()).unwrap_or_default(), dollars(cost)]
    };
    let span = |span: &Value| {
        let [time, tokens, cost] = figures(span);
        [seconds(&span["start_ms"]), cell(&span["kind"]), cell(&span["name"]), time, tokens, cost]
    };
    let total = |total: &Value| {
        let [time, tokens, cost] = figures(total);
        [cell(&total["kind"]), time, tokens, cost]
    };
    let spans = table(["START", "KIND", "NAME", "TIME", "TOKENS", "COST"], items(&timeline["spans"]).iter().map(span));
    spans + "\n" + &table(["IN ALL", "TIME", "TOKENS", "COST"], items(&timeline["totals"]).iter().map(total))
}
