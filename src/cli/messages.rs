//! `uhpctl send`, and the messages with which it and `chat` steer a task.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::client::{Client, may_pass};
use super::connection::Target;
use super::follow::TIMEOUT;
use super::output::{self, Format, Formatting, cell};
use super::{items, lookup, response, task, text};

pub const POLL_PERIOD: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct Options {
    /// A task's name, or the id of a response or a session
    id: String,
    /// What to tell the agent, or - to read that from standard input
    #[arg(required = true)]
    message: Vec<String>,
    /// Return only once a task has the message, or the session waits for an answer
    #[arg(long, short)]
    wait: bool,
    #[command(flatten)]
    formatting: Formatting,
}

pub async fn send(client: &Client, target: &Target, options: Options) -> anyhow::Result<()> {
    let input = task::prompt(&options.message)?;
    let response = lookup::latest_response(client, target, &options.id).await?;
    let session_id = text(&response["metadata"]["session_id"]);
    let mut message = post(client, text(&response["id"]), &input).await?;
    let mut answered = Instant::now();
    while options.wait && is_queued(&message) {
        tokio::time::sleep(POLL_PERIOD).await;
        match read_again(client, session_id, &message).await {
            Ok((_, true)) => {
                output::note("The session waits for an answer, and the message follows that.");
                break;
            }
            Ok((current, false)) => (message, answered) = (current, Instant::now()),
            Err(error) if may_pass(&error) && answered.elapsed() < TIMEOUT => {}
            Err(error) => return Err(error),
        }
    }
    ensure!(message["status"] != "failed", "the message could not be run: {}", text(&message["error"]));
    Ok(match options.formatting.format {
        Format::Json => output::print_json(&message),
        Format::Text => output::print(&format!("{}\n", outcome(&message))),
    }?)
}

/// The message as it is now, and whether it is queued behind a question.
async fn read_again(client: &Client, session_id: &str, message: &Value) -> anyhow::Result<(Value, bool)> {
    let current = list(client, session_id).await?.into_iter().find(|each| each["id"] == message["id"]);
    let current = current.context("the message was withdrawn")?;
    let is_held =
        is_queued(&current) && response::state_of(&client.get(&["sessions", session_id]).await?) == "input_required";
    Ok((current, is_held))
}

pub async fn post(client: &Client, response_id: &str, input: &str) -> anyhow::Result<Value> {
    let answer = task::post_once(client, &["responses", response_id, "messages"], &json!({"input": input})).await?;
    Ok(answer.json().await?)
}

pub async fn list(client: &Client, session_id: &str) -> anyhow::Result<Vec<Value>> {
    Ok(items(&client.get(&["sessions", session_id, "messages"]).await?["messages"]).to_vec())
}

pub fn is_queued(message: &Value) -> bool {
    message["status"] == "queued"
}

/// What has become of it, in a few words.
pub fn outcome(message: &Value) -> String {
    let response_id = text(&message["response_id"]);
    match text(&message["status"]) {
        "delivered" => format!("folded into {response_id}"),
        "started" => format!("started {response_id}"),
        "failed" => format!("failed: {}", text(&message["error"])),
        _ => cell(&message["status"]),
    }
}
