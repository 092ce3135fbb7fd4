//! `uhpctl sessions` and `cancel`.

use clap::{Args, Subcommand};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::client::{Client, TIMEOUT, has_status};
use super::connection::Target;
use super::lookup::{self, Found};
use super::output::{self, Formatting, cell, local_time, one_line};
use super::{catalog, items, response, task, text};
use crate::text::clip;

/// The most that UHP requires a server to take.
const PAGE: usize = 100;
const STATES: [&str; 6] = ["in_progress", "input_required", "completed", "incomplete", "failed", "cancelled"];

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only those of this harness
    #[arg(long)]
    harness: Option<String>,
    /// Only those in this state. Those in input_required wait for an answer
    #[arg(long, value_parser = STATES)]
    state: Option<String>,
    /// Only those that have all of these words in their requests, title or id
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// Only those of this end user
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// How many to list, newest first
    #[arg(long, default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    formatting: Formatting,
}

#[derive(Subcommand)]
enum Action {
    /// Give a session a title
    Rename {
        /// A session's id, or the name or the id of one of its tasks
        id: String,
        /// An empty one restores the automatic title
        title: String,
    },
    /// Delete sessions, with their history and files
    Delete {
        /// A session's id, or the name or the id of one of its tasks
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

pub async fn manage(client: &Client, target: &Target, options: Options) -> anyhow::Result<()> {
    match &options.action {
        None => list(client, &options).await?,
        Some(Action::Rename { id, title }) => {
            let id = lookup::session_id(client, target, id).await?;
            let request = client.request(Method::PATCH, &["sessions", &id], &[]).json(&json!({"title": title}));
            let session = client.json(request.timeout(TIMEOUT)).await?;
            output::print(&format!("{id} renamed to {}\n", one_line(text(&session["title"]))))?;
        }
        Some(Action::Delete { ids }) => {
            for id in ids {
                output::print(&format!("{} deleted\n", delete(client, target, id).await?))?;
            }
        }
    }
    Ok(())
}

async fn list(client: &Client, options: &Options) -> anyhow::Result<()> {
    let harness = task::harness_id(client, options.harness.as_deref()).await?;
    let filters = [
        ("harness", &harness),
        ("uhpop_state", &options.state),
        ("uhpop_search", &options.search),
        ("user", &options.user),
    ]
    .map(|(name, value)| (name, value.as_deref().unwrap_or_default()));
    let mut sessions = Vec::new();
    let mut cursor = String::new();
    while sessions.len() < options.limit {
        let limit = (options.limit - sessions.len()).min(PAGE).to_string();
        let query = [&filters[..], &[("cursor", &cursor), ("limit", &limit)]].concat();
        let page = client.call(Method::GET, &["sessions"], &query).await?;
        // A script may go on to delete what is listed.
        if let Some(filter) = items(&page["ignored_parameters"]).first() {
            anyhow::bail!("the server cannot filter sessions by {}", text(filter));
        }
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
    let headings = ["ID", "HARNESS", "STATUS", "UPDATED", "TITLE"];
    Ok(output::list(options.formatting.format, &sessions, headings, |session| {
        let state = response::state_of(session).to_owned();
        let title = clip(text(&session["title"]), 60);
        [cell(&session["id"]), harness_name(&session["harness_id"]), state, local_time(&session["updated_at"]), title]
    })?)
}

/// Returns the session's id.
async fn delete(client: &Client, target: &Target, id: &str) -> anyhow::Result<String> {
    // The path that every version of UHP has for it.
    let delete = async |id: String| client.call(Method::DELETE, &["traces", &id], &[]).await.map(|_| id.clone());
    match delete(id.to_owned()).await {
        Err(error) if has_status(&error, StatusCode::NOT_FOUND) => {
            delete(lookup::session_id(client, target, id).await?).await
        }
        deleted => deleted,
    }
}

pub async fn cancel(client: &Client, target: &Target, id: &str) -> anyhow::Result<()> {
    let answer = match lookup::find(client, target, id).await? {
        Found::Task(mut task) if task.response_id().is_none() => {
            task.cancel().await?;
            json!({"status": if task.has_ended() { task.phase().to_lowercase() } else { "cancelling".into() }})
        }
        Found::Session { id, .. } => client.call(Method::POST, &["sessions", &id, "cancel"], &[]).await?,
        found => client.call(Method::POST, &["responses", found.response_id()?, "cancel"], &[]).await?,
    };
    Ok(output::print(&format!("{id} {}\n", text(&answer["status"])))?)
}
