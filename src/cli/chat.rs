//! `uhpctl chat`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Args;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use serde_json::{Value, json};

use super::client::Client;
use super::output::{self, Stream, Tone};
use super::progress::{self, Progress};
use super::task::{self, Settings};
use super::{INTERRUPTED, lookup, response, text};
use crate::text::from_saved;

#[derive(Args)]
pub struct Options {
    /// A harness's name or id [default: the tenant's, or the session's]
    #[arg(long)]
    harness: Option<String>,
    /// The model [default: the harness's]
    #[arg(long, short)]
    model: Option<String>,
    #[command(flatten)]
    settings: Settings,
    /// Continue after this response, or this session's latest
    #[arg(long = "continue", short = 'c', value_name = "ID")]
    previous: Option<String>,
}

/// At a terminal, a refusal or a failed task is something to carry on from. In a script it is the end.
pub async fn converse(client: &Client, options: Options) -> anyhow::Result<ExitCode> {
    let is_attended = io::stdin().is_terminal();
    let harness = task::harness_id(client, options.harness.as_deref()).await?;
    let mut files = options.settings.upload(client).await?;
    let mut last = Value::Null;
    if let Some(id) = &options.previous {
        last = lookup::latest_response(client, id).await?;
        Stream::Out.show(Tone::Plain, &format!("{}\n", response::answer(&last)))?;
        progress::report(&last);
    }
    if is_attended {
        Stream::Err.show(Tone::Faint, "End a line with \\ to go on. Ctrl-C stops a task, and Ctrl-D leaves.\n")?;
    }
    loop {
        let question = response::question(&last).cloned();
        let said = tokio::select! {
            said = listen(question.as_ref(), is_attended) => said?,
            _ = tokio::signal::ctrl_c() => return Ok(INTERRUPTED.into()),
        };
        let Some(said) = said else { break };
        let mut request = options.settings.request(harness.as_deref(), options.model.as_deref());
        request["input"] =
            json!([question.as_ref().map_or_else(|| task::message(&said, &files), |asked| task::reply(asked, &said))]);
        if let Some(id) = last.get("id") {
            request["previous_response_id"] = id.clone();
        }
        let mut progress = Progress::new(Stream::Out, false);
        match task::perform(client, request, |event| progress.event(event)).await {
            Ok(ending) => last = ending.response,
            Err(error) if is_attended => {
                output::note(&format!("{error:#}"));
                continue;
            }
            Err(error) => return Err(error),
        }
        files.retain(|_| question.is_some());
        if last["status"] != "completed" {
            progress::report(&last);
            if !is_attended && response::question(&last).is_none() {
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    if !last.is_null() {
        output::note(&format!("To carry on: uhpctl chat --continue {}", text(&last["id"])));
    }
    Ok(if is_attended || last.is_null() || last["status"] == "completed" {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// The next thing said, or `None` at the end of the input.
async fn listen(question: Option<&Value>, is_attended: bool) -> io::Result<Option<String>> {
    let is_secret = question.is_some_and(|question| question["kind"] == "secret");
    let _unseen = is_secret.then(Unseen::begin);
    let mut said = String::new();
    loop {
        if is_attended {
            let label = if is_secret { "secret" } else { question.map_or("you", |_| "answer") };
            Stream::Err.show(Tone::Strong, &format!("{}> ", if said.is_empty() { label } else { "..." }))?;
        }
        let Some(line) = tokio::task::spawn_blocking(read_line).await?? else {
            return Ok(Some(said).filter(|said| !said.trim().is_empty()));
        };
        match line.strip_suffix('\\').filter(|_| !is_secret) {
            Some(start) => said += &format!("{start}\n"),
            None if said.is_empty() && line.trim().is_empty() => {}
            None => return Ok(Some(said + &line)),
        }
    }
}

pub fn read_line() -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut bytes)?;
    Ok((!bytes.is_empty()).then(|| from_saved(&bytes).trim_end_matches('\n').to_owned()))
}

/// Keeps the terminal from echoing what is typed, until it is dropped.
struct Unseen(Termios);

impl Unseen {
    fn begin() -> Option<Self> {
        let before = tcgetattr(io::stdin()).ok()?;
        let mut silent = before.clone();
        silent.local_modes = (silent.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        tcsetattr(io::stdin(), OptionalActions::Now, &silent).ok().map(|()| Self(before))
    }
}

impl Drop for Unseen {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
