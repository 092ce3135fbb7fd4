//! `uhpctl sessions`, `logs` and `cancel`.

use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::Value;

use super::client::Client;
use super::follow::Follower;
use super::lookup::{Found, find};
use super::output::{self, Format, Formatting, Stream, Tone, cell, local_time};
use super::progress::{self, Progress};
use super::{catalog, items, task, text};
use crate::text::clip;

/// The most that UHP requires a server to take.
const PAGE: usize = 100;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only those of this harness
    #[arg(long)]
    harness: Option<String>,
    /// How many to list, newest first
    #[arg(long, default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    formatting: Formatting,
}

#[derive(Subcommand)]
enum Action {
    /// Delete sessions, with their history and files
    Delete {
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

#[derive(Args)]
pub struct LogOptions {
    /// A response's or a session's id
    id: String,
    /// Keep showing its work until the running task ends
    #[arg(long, short)]
    follow: bool,
    /// With json, a line for each response, or with --follow for each event
    #[command(flatten)]
    formatting: Formatting,
}

pub async fn manage(client: &Client, options: Options) -> anyhow::Result<()> {
    if let Some(Action::Delete { ids }) = &options.action {
        for id in ids {
            // The path that every version of UHP has for it.
            client.call(Method::DELETE, &["traces", id], &[]).await?;
            output::print(&format!("{id} deleted\n"))?;
        }
        return Ok(());
    }
    let harness = task::harness_id(client, options.harness.as_deref()).await?.unwrap_or_default();
    let mut sessions = Vec::new();
    let mut cursor = String::new();
    while sessions.len() < options.limit {
        let limit = (options.limit - sessions.len()).min(PAGE).to_string();
        let query = [("harness", harness.as_str()), ("cursor", &cursor), ("limit", &limit)];
        let page = client.call(Method::GET, &["sessions"], &query).await?;
        sessions.extend_from_slice(items(&page["sessions"]));
        cursor = cell(&page["next_cursor"]);
        if cursor.is_empty() {
            break;
        }
    }
    let listing = client.get(&["harnesses"]).await?;
    let harness_name = |id: &Value| {
        items(&listing["harnesses"])
            .iter()
            .find(|harness| harness["id"] == *id)
            .map_or(text(id), catalog::name_of)
            .to_owned()
    };
    Ok(output::list(
        options.formatting.format,
        &sessions,
        ["ID", "HARNESS", "STATUS", "UPDATED", "TITLE"],
        |session| {
            let title = clip(text(&session["title"]), 60);
            let updated = local_time(&session["updated_at"]);
            [cell(&session["id"]), harness_name(&session["harness_id"]), cell(&session["status"]), updated, title]
        },
    )?)
}

pub async fn logs(client: &Client, options: LogOptions) -> anyhow::Result<()> {
    let is_json = options.formatting.format == Format::Json;
    let turns = match find(client, &options.id).await? {
        Found::Response(response) => vec![response],
        Found::Session(turns) => turns,
    };
    for turn in &turns {
        if !is_json && !text(&turn["user"]).is_empty() {
            Stream::Out.show(Tone::Strong, &format!("you> {}\n", text(&turn["user"])))?;
        }
        // History that came with a request has no response of its own.
        if turn["imported"] == true {
            let line = if is_json { turn.to_string() } else { cell(&turn["assistant"]) };
            Stream::Out.show(Tone::Plain, &format!("{line}\n"))?;
            continue;
        }
        let id = text(&turn["id"]);
        let mut progress = Progress::new(Stream::Out, true);
        let mut show = |value: &Value| match (is_json, options.follow) {
            (true, _) => output::print(&format!("{value}\n")),
            (false, true) => progress.event(value),
            (false, false) => progress.response(value),
        };
        let response = match options.follow {
            true => Follower::new(client, Some(id)).follow(None, &mut show).await?,
            false => client.get(&["responses", id]).await?,
        };
        if !options.follow {
            show(&response)?;
        }
        if !is_json {
            progress::report(&response);
        }
    }
    Ok(())
}

pub async fn cancel(client: &Client, id: &str) -> anyhow::Result<()> {
    let kind = match find(client, id).await? {
        Found::Response(_) => "responses",
        Found::Session(_) => "sessions",
    };
    let answer = client.call(Method::POST, &[kind, id, "cancel"], &[]).await?;
    Ok(output::print(&format!("{id} {}\n", text(&answer["status"])))?)
}
