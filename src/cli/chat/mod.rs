//! `uhpctl chat`.

mod steering;

use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::steering::Steering;
use super::client::Client;
use super::connection::Target;
use super::keyboard::Keyboard;
use super::output::{self, Stream, Tone};
use super::platform::END_OF_INPUT;
use super::progress::{self, Progress};
use super::task::{self, Settings, Start};
use super::{INTERRUPTED, lookup, response, text};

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
    /// Continue after this task or response, or this session's latest. One that is running is joined
    #[arg(long = "continue", short = 'c', value_name = "ID")]
    previous: Option<String>,
}

struct Chat<'a> {
    client: &'a Client,
    /// Whether a person is typing. A script's lines are not messages, but a task each.
    is_attended: bool,
    keyboard: Keyboard,
    steering: Steering,
    /// What all requests share.
    request: Value,
    /// They go with the first request.
    files: Vec<Value>,
    /// The latest response, or null.
    last: Value,
}

/// At a terminal, a refusal or a failed task is something to carry on from. In a script it is the end.
pub async fn converse(client: &Client, target: &Target, options: Options) -> anyhow::Result<ExitCode> {
    let mut chat = Chat::open(client, target, &options).await?;
    let is_attended = chat.is_attended;
    if is_attended {
        let help = format!(
            "You can type while a task runs. End a line with \\ to go on. Ctrl-C stops a task, and {END_OF_INPUT} leaves.\n"
        );
        Stream::Err.show(Tone::Faint, &help)?;
    }
    loop {
        let start = tokio::select! {
            start = chat.next_task() => start?,
            _ = tokio::signal::ctrl_c() => {
                chat.leave();
                return Ok(INTERRUPTED.into());
            }
        };
        let Some(start) = start else { break };
        let has_files = matches!(start, Start::Request(_)) && response::question(&chat.last).is_none();
        match chat.attend(start).await {
            Ok(response) => chat.last = response,
            Err(error) if is_attended => {
                output::note(&format!("{error:#}"));
                continue;
            }
            Err(error) => return Err(error),
        }
        chat.files.retain(|_| !has_files);
        if chat.last["status"] != "completed" {
            progress::report(&chat.last);
            if !is_attended && response::question(&chat.last).is_none() {
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    chat.leave();
    let has_succeeded = is_attended || chat.last.is_null() || chat.last["status"] == "completed";
    Ok(if has_succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl<'a> Chat<'a> {
    async fn open(client: &'a Client, target: &Target, options: &Options) -> anyhow::Result<Self> {
        let harness = task::harness_id(client, options.harness.as_deref()).await?;
        let mut chat = Self {
            client,
            is_attended: io::stdin().is_terminal(),
            keyboard: Keyboard::default(),
            steering: Steering::default(),
            request: options.settings.request(harness.as_deref(), options.model.as_deref()),
            files: options.settings.upload(client).await?,
            last: Value::Null,
        };
        if let Some(id) = &options.previous {
            chat.last = lookup::latest_response(client, target, id).await?;
            if response::has_ended(&chat.last) {
                Stream::Out.show(Tone::Plain, &format!("{}\n", response::answer(&chat.last)))?;
                progress::report(&chat.last);
            } else {
                chat.steering.started.push_back(text(&chat.last["id"]).to_owned());
            }
        }
        Ok(chat)
    }

    /// The task that a message has started, or else a request for what is said next. `None` at the end of the input.
    async fn next_task(&mut self) -> io::Result<Option<Start>> {
        let question = response::question(&self.last);
        // The server runs no message while the session waits for an answer.
        while self.steering.started.is_empty() && self.steering.has_queued() && question.is_none() {
            self.steering.changes(self.client).await.iter().for_each(|line| output::note(line));
        }
        if let Some(id) = self.steering.started.pop_front() {
            return Ok(Some(Start::Running(id)));
        }
        let said = match question {
            Some(question) if question["kind"] == "secret" => self.keyboard.secret().await?,
            Some(_) => self.keyboard.text(Some("answer")).await?,
            None if self.steering.held.is_empty() => self.keyboard.text(Some("you")).await?,
            None => self.steering.held.pop_front(),
        };
        let Some(said) = said else { return Ok(None) };
        let mut request = self.request.clone();
        request["input"] =
            json!([question.map_or_else(|| task::message(&said, &self.files), |asked| task::reply(asked, &said))]);
        if let Some(id) = self.last.get("id") {
            request["previous_response_id"] = id.clone();
        }
        Ok(Some(Start::Request(request)))
    }

    /// Shows a task until it ends, and sends it whatever is typed meanwhile.
    async fn attend(&mut self, start: Start) -> anyhow::Result<Value> {
        let Self { client, is_attended, keyboard, steering, .. } = self;
        let progress = RefCell::new(Progress::new(Stream::Out, false));
        let (announce, mut running) = watch::channel(Value::Null);
        let ended = CancellationToken::new();
        let show = |event: &Value| {
            if announce.borrow().is_null() && event["response"].is_object() {
                announce.send_replace(event["response"].clone());
            }
            progress.borrow_mut().event(event)
        };
        let work = async {
            let ending = task::see_through(client, start, show).await?;
            ended.cancel();
            anyhow::Ok(ending.response)
        };
        let steer = async {
            // Until the task has an id, what is typed waits in the terminal.
            let response = running.wait_for(|response| !response.is_null()).await?.clone();
            let mut is_listening = *is_attended;
            loop {
                let lines = tokio::select! {
                    biased;
                    () = ended.cancelled() => return anyhow::Ok(()),
                    said = keyboard.text(None), if is_listening => match said? {
                        Some(said) => vec![steering.send(client, &response, said).await],
                        None => {
                            is_listening = false;
                            continue;
                        }
                    },
                    lines = steering.changes(client), if steering.has_queued() => lines,
                };
                lines.iter().try_for_each(|line| progress.borrow_mut().aside(line))?;
            }
        };
        // Joined, so that a message that is on its way when the task ends is not lost.
        Ok(tokio::try_join!(work, steer)?.0)
    }

    fn leave(&mut self) {
        self.steering.drain("is still queued").iter().for_each(|line| output::note(line));
        if !self.last.is_null() {
            output::note(&format!("To carry on: uhpctl chat --continue {}", text(&self.last["id"])));
        }
    }
}
