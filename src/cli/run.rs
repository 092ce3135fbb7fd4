//! `uhpctl run`.

use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use serde_json::{Value, json};

use super::client::Client;
use super::connection::Target;
use super::output::{self, Format, Formatting, Stream};
use super::progress::{self, Progress};
use super::run_options::{Accounting, Git};
use super::task::{self, Ending, Settings};
use super::{INTERRUPTED, lookup, response, text};

#[derive(Args)]
pub struct Options {
    /// What to do, or - to read that from standard input
    #[arg(required = true)]
    prompt: Vec<String>,
    /// A harness's name or id [default: the tenant's, or the session's]
    #[arg(long)]
    harness: Option<String>,
    /// The model [default: the harness's]
    #[arg(long, short)]
    model: Option<String>,
    /// An environment's name or id [default: the harness's]
    #[arg(long)]
    environment: Option<String>,
    /// The id of the session's default memory [default: the harness's]
    #[arg(long)]
    memory: Option<String>,
    #[command(flatten)]
    settings: Settings,
    /// Continue after this task or response, or this session's latest
    #[arg(long = "continue", short = 'c', value_name = "ID")]
    previous: Option<String>,
    /// Take the prompt as the answer to the question that was asked there
    #[arg(long, requires = "previous", conflicts_with_all = ["branch", "files"])]
    answer: bool,
    /// Continue in a new session, which leaves the old one as it is
    #[arg(long, requires = "previous")]
    branch: bool,
    /// A shell command to run in the workspace afterwards. It too must succeed
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// Print the response's id, and do not wait
    #[arg(long, short)]
    detach: bool,
    /// Show no progress
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    formatting: Formatting,
    #[command(flatten)]
    git: Git,
    #[command(flatten)]
    accounting: Accounting,
}

pub async fn run(client: &Client, target: &Target, options: Options) -> anyhow::Result<ExitCode> {
    let mut request = request(client, target, &options).await?;
    let format = options.formatting.format;
    if options.detach {
        request["background"] = json!(true);
        let response: Value = task::submit(client, &request).await?.json().await?;
        match format {
            Format::Json => output::print_json(&response)?,
            Format::Text => output::print(&format!("{}\n", text(&response["id"])))?,
        }
        return Ok(ExitCode::SUCCESS);
    }

    // A terminal gets the answer as it comes. A pipe gets nothing but the answer.
    let is_live = Stream::Out.is_terminal() && format == Format::Text && !options.quiet;
    let mut progress = Progress::new(if is_live { Stream::Out } else { Stream::Err }, false);
    let show = |event: &Value| if options.quiet { Ok(()) } else { progress.event(event) };
    let Ending { response, was_interrupted } = task::perform(client, request, show).await?;
    let has_succeeded = response::has_succeeded(&response, options.check.is_some());
    if !(options.quiet && has_succeeded) {
        progress::report(&response);
    }
    if response::question(&response).is_some() {
        output::note(&format!("To answer: uhpctl run --continue {} --answer ANSWER", text(&response["id"])));
    }
    if response["status"] == "completed" && !has_succeeded && response["metadata"]["uhpop_check"].is_null() {
        output::note("The server did not run the check.");
    }
    let answer = response::answer(&response);
    match format {
        Format::Json => output::print_json(&response)?,
        Format::Text if is_live || answer.is_empty() => {}
        Format::Text => output::print(&format!("{}\n", answer.trim_end_matches('\n')))?,
    }
    Ok(match (has_succeeded, was_interrupted) {
        (true, _) => ExitCode::SUCCESS,
        (false, true) => INTERRUPTED.into(),
        (false, false) => ExitCode::FAILURE,
    })
}

async fn request(client: &Client, target: &Target, options: &Options) -> anyhow::Result<Value> {
    let prompt = task::prompt(&options.prompt)?;
    let harness = task::harness_id(client, options.harness.as_deref()).await?;
    let mut request = options.settings.request(harness.as_deref(), options.model.as_deref());
    if let Some(name) = &options.environment {
        request["metadata"]["environment"] = json!(super::environments::id(client, name).await?);
    }
    if let Some(id) = &options.memory {
        request["metadata"]["memory"] = json!(id);
    }
    options.git.add_to(&mut request);
    options.accounting.add_to(&mut request);
    request["input"] = json!([task::message(&prompt, &options.settings.upload(client).await?)]);
    if let Some(id) = &options.previous {
        let previous = lookup::latest_response(client, target, id).await?;
        request["previous_response_id"] = previous["id"].clone();
        if options.answer {
            let question = response::question(&previous).with_context(|| format!("{id} did not end on a question"))?;
            request["input"] = json!([task::reply(question, prompt.trim_end_matches('\n'))]);
        }
    }
    if options.branch {
        request["branch"] = json!(true);
    }
    if let Some(check) = &options.check {
        request["uhpop_check"] = json!(check);
    }
    Ok(request)
}
