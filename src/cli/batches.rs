//! `uhpctl batches`.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::client::{Client, may_pass};
use super::follow::TIMEOUT;
use super::output::{self, Formatting, Stream, TableFormat, cell, dollars, local_time, one_line};
use super::text;
use crate::text::clip;

const POLL_PERIOD: Duration = Duration::from_millis(500);

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    formatting: Formatting,
}

#[derive(Subcommand)]
enum Action {
    /// List the tenant's batches, which is also what no subcommand does
    List(Formatting),
    /// Show a batch's progress until it ends. Fails unless every item completes
    Watch { name: String },
    /// Print a table of a batch's items, with their pull requests
    Results {
        name: String,
        /// Only the items in this state
        #[arg(long, value_parser = ["waiting", "running", "completed", "failed", "cancelled"])]
        state: Option<String>,
        /// The form of the output
        #[arg(long = "output", short = 'o', value_enum, default_value = "text")]
        format: TableFormat,
    },
    /// Run each failed item once more
    Retry { name: String },
    /// Start no more tasks until it is resumed
    Suspend { name: String },
    /// Let a suspended batch go on
    Resume { name: String },
    /// Cancel its running tasks, and start no more
    Cancel { name: String },
    /// Delete it and its tasks. Their sessions stay
    Delete { name: String },
}

pub async fn manage(client: &Client, options: Options) -> anyhow::Result<ExitCode> {
    match options.action.unwrap_or(Action::List(options.formatting)) {
        Action::List(Formatting { format }) => {
            let batches = client.get_all(&["batches"], &[], "batches").await?;
            output::list(
                format,
                &batches,
                ["NAME", "PHASE", "TOTAL", "ACTIVE", "COMPLETED", "FAILED", "COST", "CREATED"],
                |batch| {
                    let [name, phase, total, active, completed, failed] =
                        ["name", "phase", "total", "active", "completed", "failed"].map(|field| cell(&batch[field]));
                    [
                        name,
                        phase,
                        total,
                        active,
                        completed,
                        failed,
                        dollars(batch["cost_usd"].as_f64()),
                        local_time(&batch["created_at"]),
                    ]
                },
            )?;
        }
        Action::Watch { name } => {
            let has_completed = follow(client, &name).await?["phase"] == "Completed";
            return Ok(if has_completed { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        Action::Results { name, state, format } => {
            let items =
                client.get_all(&["batches", &name, "items"], &[("state", &state.unwrap_or_default())], "items").await?;
            print_results(&items, format)?;
        }
        Action::Retry { name } => steer(client, &name, "retry").await?,
        Action::Suspend { name } => steer(client, &name, "suspend").await?,
        Action::Resume { name } => steer(client, &name, "resume").await?,
        Action::Cancel { name } => steer(client, &name, "cancel").await?,
        Action::Delete { name } => {
            client.call(Method::DELETE, &["batches", &name], &[]).await?;
            output::print(&format!("{name} deleted\n"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn steer(client: &Client, name: &str, action: &str) -> anyhow::Result<()> {
    let batch = client.call(Method::POST, &["batches", name, "actions", action], &[]).await?;
    Ok(output::print(&format!("{}\n", progress(&batch)))?)
}

/// Shows the batch's progress on standard error until it has ended, and returns it then.
pub async fn follow(client: &Client, name: &str) -> anyhow::Result<Value> {
    let mut shown = String::new();
    let show = |batch: &Value| {
        let line = progress(batch);
        if line != shown {
            if Stream::Err.is_terminal() && !shown.is_empty() {
                output::erase_last_note();
            }
            output::note(&line);
            shown = line;
        }
    };
    let batch = await_end(client, name, show).await?;
    output::note(&one_line(text(&batch["message"])));
    Ok(batch)
}

/// Reads the batch until it has ended, and returns it then. It waits out a restart of the server.
pub async fn await_end(client: &Client, name: &str, mut show: impl FnMut(&Value)) -> anyhow::Result<Value> {
    let mut answered = Instant::now();
    loop {
        match client.get(&["batches", name]).await {
            Ok(batch) => {
                answered = Instant::now();
                show(&batch);
                if matches!(text(&batch["phase"]), "Completed" | "Failed" | "Cancelled") {
                    return Ok(batch);
                }
            }
            Err(error) if may_pass(&error) && answered.elapsed() < TIMEOUT => {}
            Err(error) => return Err(error),
        }
        tokio::time::sleep(POLL_PERIOD).await;
    }
}

fn progress(batch: &Value) -> String {
    let [total, active, completed, failed] =
        ["total", "active", "completed", "failed"].map(|field| cell(&batch[field]));
    let state = [text(&batch["reason"]), text(&batch["phase"])].into_iter().find(|word| !word.is_empty());
    let cost = dollars(batch["cost_usd"].as_f64());
    format!("{}: {completed}/{total} completed, {failed} failed, {active} running, {cost}", state.unwrap_or_default())
}

fn print_results(items: &[Value], format: TableFormat) -> anyhow::Result<()> {
    let row = |item: &Value| {
        let values: Vec<_> = item["item"].as_object().into_iter().flat_map(Map::values).map(text).collect();
        let [reason, pull_request, response] =
            ["reason", "pull_request_url", "response_id"].map(|field| cell(&item["details"][field]));
        let cost = dollars(item["details"]["cost_usd"].as_f64());
        [cell(&item["number"]), clip(&values.join(" "), 60), cell(&item["state"]), reason, cost, response, pull_request]
    };
    match format {
        TableFormat::Json => output::print_json(&items.into())?,
        TableFormat::Csv => output::print(&output::csv(&flatten(items))?)?,
        TableFormat::Text => {
            let headings = ["#", "ITEM", "STATE", "REASON", "COST", "RESPONSE", "PULL REQUEST"];
            output::print(&output::table(headings, items.iter().map(row)))?;
        }
    }
    Ok(())
}

/// Gives each item the same columns, with one for each key that any of them has.
fn flatten(items: &[Value]) -> Vec<Value> {
    let keys: BTreeSet<_> = items.iter().filter_map(|item| item["item"].as_object()).flat_map(Map::keys).collect();
    let row = |item: &Value| {
        let values = keys.iter().map(|key| (format!("item.{key}"), item["item"][key].clone()));
        let own = ["state", "attempt", "task"].map(|field| (field.to_owned(), item[field].clone()));
        let details = item["details"].as_object().cloned().unwrap_or_default();
        [("number".to_owned(), json!(item["number"]))].into_iter().chain(values).chain(own).chain(details).collect()
    };
    items.iter().map(row).collect()
}
