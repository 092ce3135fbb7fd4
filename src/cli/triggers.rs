//! `uhpctl triggers`.

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use super::client::{Client, TIMEOUT};
use super::output::{self, Formatting, cell, local_time_with_zone, one_line};
use super::render::read_event;
use super::{items, text};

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
    /// List the tenant's triggers, which is also what no subcommand does
    List(Formatting),
    /// List a trigger's latest firings, and why any was ignored
    Firings {
        name: String,
        /// How many
        #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=1000))]
        limit: u16,
        #[command(flatten)]
        formatting: Formatting,
    },
    /// Fire a trigger now, and print the name of its task or batch
    Run {
        name: String,
        /// A file with the event, in JSON. It needs the role admin
        #[arg(long, value_name = "PATH")]
        event: Option<PathBuf>,
    },
    /// Keep it from firing until it is resumed
    Suspend { name: String },
    /// End a suspension, or a pause after failures
    Resume { name: String },
}

pub async fn manage(client: &Client, options: Options) -> anyhow::Result<()> {
    match options.action.unwrap_or(Action::List(options.formatting)) {
        Action::List(Formatting { format }) => {
            let listing = client.get(&["triggers"]).await?;
            output::list(
                format,
                items(&listing["triggers"]),
                ["NAME", "SOURCE", "STATE", "ACTIVE", "WAITING", "NEXT"],
                |trigger| {
                    let [name, cron, webhook, reason, active, waiting] =
                        ["name", "cron", "webhook", "reason", "active", "waiting"].map(|field| cell(&trigger[field]));
                    let next = local_time_with_zone(&trigger["next_schedule_time"]);
                    [name, cron + &webhook, reason, active, waiting, next]
                },
            )?;
        }
        Action::Firings { name, limit, formatting } => {
            let path = ["triggers", &namespace_of(client, &name).await?, &name, "firings"];
            let listing = client.call(Method::GET, &path, &[("limit", &limit.to_string())]).await?;
            let headings = ["#", "TIME", "CAUSE", "STATE", "NAME", "RESULT"];
            output::list(formatting.format, items(&listing["firings"]), headings, |firing| {
                let [number, cause, kind, state, name] =
                    ["number", "cause", "event_type", "state", "name"].map(|field| cell(&firing[field]));
                let details = &firing["details"];
                let result = details["pull_request_url"].as_str().unwrap_or(text(&details["message"]));
                let name = if firing["resource"].is_null() { String::new() } else { name };
                let time = local_time_with_zone(&firing["created_at"]);
                [number, time, format!("{cause} {kind}"), state, name, result.to_owned()]
            })?;
        }
        Action::Run { name, event } => {
            let body = json!({"event": event.as_deref().map(read_event).transpose()?});
            let post =
                client.request(Method::POST, &["triggers", &namespace_of(client, &name).await?, &name, "firings"], &[]);
            output::print(&format!("{}\n", text(&client.json(post.json(&body).timeout(TIMEOUT)).await?["name"])))?;
        }
        Action::Suspend { name } => steer(client, &name, "suspend").await?,
        Action::Resume { name } => steer(client, &name, "resume").await?,
    }
    Ok(())
}

async fn steer(client: &Client, name: &str, action: &str) -> anyhow::Result<()> {
    let trigger = client
        .call(Method::POST, &["triggers", &namespace_of(client, name).await?, name, "actions", action], &[])
        .await?;
    Ok(output::print(&format!("{name}: {}\n", one_line(text(&trigger["message"]))))?)
}

/// A trigger's paths have its tenant, which a key does not tell.
async fn namespace_of(client: &Client, name: &str) -> anyhow::Result<String> {
    let listing = client.get(&["triggers"]).await?;
    let found = items(&listing["triggers"]).iter().find(|trigger| trigger["name"] == name);
    found.map(|trigger| cell(&trigger["namespace"])).with_context(|| format!("there is no trigger '{name}'"))
}
