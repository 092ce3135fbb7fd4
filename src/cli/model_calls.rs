//! `uhpctl model-calls`.

use clap::Args;
use serde_json::Value;

use super::client::Client;
use super::connection::Target;
use super::output::{self, Format, Formatting, cell, local_time, seconds};
use super::{items, lookup, text};

#[derive(Args)]
pub struct Options {
    /// A task's name, or the id of a response or a session
    id: String,
    /// Print this call's request and answer [default: list the calls]
    call: Option<String>,
    #[command(flatten)]
    formatting: Formatting,
}

pub async fn show(client: &Client, target: &Target, options: Options) -> anyhow::Result<()> {
    let found = lookup::find(client, target, &options.id).await?;
    let response_id = found.response_id()?;
    let format = options.formatting.format;
    if let Some(id) = &options.call {
        let call = client.get(&["responses", response_id, "model_calls", id]).await?;
        let [request, answer] = ["request", "answer"].map(|field| indented(text(&call[field])));
        return Ok(match format {
            Format::Json => output::print_json(&call),
            Format::Text => output::print(&format!("Request:\n{request}\n\nAnswer:\n{answer}\n")),
        }?);
    }
    let listing = client.get(&["responses", response_id, "model_calls"]).await?;
    let calls = items(&listing["model_calls"]);
    output::list(format, calls, ["CALL", "MODEL", "STATUS", "TIME", "CREATED", "EXPIRES"], |call| {
        let [id, model, status] = ["id", "model", "status"].map(|field| cell(&call[field]));
        let [created, expires] = ["created_at", "expires_at"].map(|field| local_time(&call[field]));
        [id, model, status, seconds(&call["duration_ms"]), created, expires]
    })?;
    if calls.is_empty() {
        output::note("Calls are kept only if the harness has spec.keepModelCalls, and only for that long.");
    }
    Ok(())
}

/// An answer that was streamed is not JSON, and stays as it is.
fn indented(body: &str) -> String {
    serde_json::from_str::<Value>(body).map_or_else(|_| body.trim_end().to_owned(), |json| format!("{json:#}"))
}
