//! `uhpctl arena`: one task on several harness and model pairs, as ordinary tasks.

mod results;

use std::cell::Cell;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Args, ValueEnum, value_parser};
use futures::{StreamExt, stream};
use serde_json::json;

use self::results::Run;
use super::client::Client;
use super::task::{self, Settings};
use super::{INTERRUPTED, output};

#[derive(Args)]
pub struct Options {
    /// What to do, or - to read that from standard input
    #[arg(required = true)]
    prompt: Vec<String>,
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
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
}

/// Fails only if some run could not be had. One that does badly is a result.
pub async fn compare(client: &Client, options: Options) -> anyhow::Result<ExitCode> {
    let prompt = task::prompt(&options.prompt)?;
    let mut entrants = Vec::new();
    for entrant in &options.entrants {
        let (name, model) = task::split_model(entrant);
        entrants.push((name, options.settings.request(task::harness_id(client, Some(name)).await?.as_deref(), model)));
    }
    let input = json!([task::message(&prompt, &options.settings.upload(client).await?)]);
    let arena_id = uuid::Uuid::new_v4().simple().to_string();
    for (_, request) in &mut entrants {
        (request["input"], request["metadata"]["arena"]) = (input.clone(), json!(arena_id));
        if let Some(check) = &options.check {
            (request["uhpop_check"], request["metadata"]["arena_check"]) = (json!(check), json!(check));
        }
    }

    // Round by round, so that no entrant has all the slow moments.
    let order = (1..=options.runs).flat_map(|number| (0..entrants.len()).map(move |entrant| (entrant, number)));
    let was_interrupted = Cell::new(false);
    let perform = async |(entrant, number): (usize, u32)| {
        let ((name, request), started) = (&entrants[entrant], Instant::now());
        let ending = task::perform(client, request.clone(), |_| Ok(())).await;
        if ending.as_ref().map_or_else(|error| error.is::<task::Interrupted>(), |ending| ending.was_interrupted) {
            was_interrupted.set(true);
        }
        let run = Run::new((entrant, name, number), request, ending.map(|ending| ending.response), started.elapsed());
        output::note(&run.headline());
        run
    };
    let waiting = stream::iter(order).take_while(|_| std::future::ready(!was_interrupted.get()));
    let mut runs: Vec<_> = waiting.map(perform).buffer_unordered(options.parallel.into()).collect().await;
    runs.sort_by_key(Run::position);

    match options.format {
        Format::Text => output::print(&results::summary(&runs))?,
        Format::Json => output::print_json(&json!(runs))?,
        Format::Csv => output::print(&results::csv(&runs)?)?,
    }
    Ok(match (was_interrupted.get(), runs.iter().all(Run::has_ended)) {
        (true, _) => INTERRUPTED.into(),
        (false, true) => ExitCode::SUCCESS,
        (false, false) => ExitCode::FAILURE,
    })
}
