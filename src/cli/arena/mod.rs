//! `uhpctl arena`: the same tasks on several harness and model pairs.

mod batch;
mod direct;
mod plan;
mod results;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, value_parser};
use serde_json::json;

use self::plan::{Entrant, Plan, Task};
use self::results::Run;
use super::client::Client;
use super::output::TableFormat;
use super::task::{self, Settings};
use super::{INTERRUPTED, output};

#[derive(Args)]
pub struct Options {
    /// What to do, or - to read that from standard input
    #[arg(required_unless_present = "tasks", conflicts_with = "tasks")]
    prompt: Vec<String>,
    /// A set of tasks instead: a list in YAML or JSON, each with an `input` and optionally a `check`
    #[arg(long, value_name = "PATH")]
    tasks: Option<PathBuf>,
    /// The name under which the server keeps the comparison [default: a random one]
    #[arg(long)]
    name: Option<String>,
    /// A harness to compare, with a model after a colon if not its default. Repeat it for each
    #[arg(long = "harness", required = true, value_name = "NAME[:MODEL]")]
    entrants: Vec<String>,
    /// How often to run each
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    runs: u32,
    /// A shell command that decides, in each run's workspace, whether the run succeeded
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// How many runs at a time
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u16).range(1..))]
    parallel: u16,
    #[command(flatten)]
    settings: Settings,
    /// The form of the output: a summary, or every run
    #[arg(long = "output", short = 'o', value_enum, default_value = "text")]
    format: TableFormat,
}

struct Outcome {
    runs: Vec<Run>,
    was_interrupted: bool,
}

/// Fails only if some run could not be had. One that does badly is a result.
pub async fn compare(client: &Client, options: Options) -> anyhow::Result<ExitCode> {
    let tasks = match &options.tasks {
        Some(path) => plan::read_tasks(path, options.check.as_ref())?,
        None => vec![Task { input: task::prompt(&options.prompt)?, check: options.check.clone() }],
    };
    let mut entrants = Vec::new();
    for entrant in &options.entrants {
        let (name, model) = task::split_model(entrant);
        let harness_id = task::harness_id(client, Some(name)).await?;
        entrants.push(Entrant { name: name.to_owned(), harness_id, model: model.map(str::to_owned) });
    }
    let plan = Plan { entrants, tasks, runs: options.runs, files: options.settings.upload(client).await? };
    let name =
        options.name.clone().unwrap_or_else(|| format!("arena-{}", &uuid::Uuid::new_v4().simple().to_string()[22..]));
    let Outcome { mut runs, was_interrupted } = match batch::run(client, &options, &plan, &name).await? {
        Some(outcome) => outcome,
        None => direct::run(client, &options, &plan, &name).await,
    };
    runs.sort_by_key(Run::position);

    match options.format {
        TableFormat::Text => output::print(&results::summary(&runs))?,
        TableFormat::Json => output::print_json(&json!(runs))?,
        TableFormat::Csv => output::print(&results::csv(&runs)?)?,
    }
    Ok(match (was_interrupted, runs.iter().all(Run::has_ended)) {
        (true, _) => INTERRUPTED.into(),
        (false, true) => ExitCode::SUCCESS,
        (false, false) => ExitCode::FAILURE,
    })
}
