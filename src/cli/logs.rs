//! `uhpctl logs`.

use clap::Args;
use serde_json::{Value, json};

use super::client::Client;
use super::connection::Target;
use super::follow::Follower;
use super::lookup::{self, Found};
use super::output::{self, Format, Formatting, Stream, Tone, cell};
use super::progress::{self, Progress};
use super::{items, response, status, text};

#[derive(Args)]
pub struct Options {
    /// A task's name, or the id of a response or a session
    id: String,
    /// Keep showing its work until the running task ends
    #[arg(long, short)]
    follow: bool,
    /// With json, a line for each response, or with --follow for each event
    #[command(flatten)]
    formatting: Formatting,
}

pub async fn show(client: &Client, target: &Target, options: Options) -> anyhow::Result<()> {
    let mut found = lookup::find(client, target, &options.id).await?;
    if let (Found::Task(task), true) = (&mut found, options.follow) {
        let exists = task.watch(|task| task.response_id().is_some() || task.has_ended()).await?;
        anyhow::ensure!(exists, "{} was deleted before it was seen to run", task.name);
    }
    let turns = match found {
        Found::Session { turns, .. } => turns,
        found => vec![json!({"id": found.response_id()?})],
    };
    for turn in &turns {
        show_turn(client, turn, &options).await?;
    }
    Ok(())
}

async fn show_turn(client: &Client, turn: &Value, options: &Options) -> anyhow::Result<()> {
    let is_json = options.formatting.format == Format::Json;
    for said in [&turn["user"]].into_iter().chain(items(&turn["messages"])).map(text) {
        if !is_json && !said.is_empty() {
            Stream::Out.show(Tone::Strong, &format!("you> {said}\n"))?;
        }
    }
    // History that came with a request has no response of its own.
    if turn["imported"] == true {
        let line = if is_json { turn.to_string() } else { cell(&turn["assistant"]) };
        return Ok(Stream::Out.show(Tone::Plain, &format!("{line}\n"))?);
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
        if !response::has_ended(&response)
            && let Some(activity) = status::activity(&status::read_timeline(client, id).await?)
        {
            output::note(&activity);
        }
    }
    Ok(())
}
