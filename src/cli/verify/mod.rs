//! `uhpctl verify`: a short contract, run on a tenant's own harnesses with their real providers.

mod checks;
mod copy;
mod estimate;
mod prompts;
mod report;
mod subject;
mod trial;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{Args, value_parser};
use futures::{StreamExt, stream};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::checks::Check;
use self::estimate::Estimate;
use self::report::{Outcome, Verdict, Verification};
use self::subject::Subject;
use self::trial::Trial;
use super::INTERRUPTED;
use super::client::Client;
use super::connection::Target;
use super::keyboard::Keyboard;
use super::output::{self, Format, Formatting, Stream, Tone};

#[derive(Args)]
pub struct Options {
    /// A harness to verify, with a model after a colon if not its default. May be repeated [default: all]
    #[arg(long = "harness", value_name = "NAME[:MODEL]")]
    harnesses: Vec<String>,
    /// Verify each harness with every model that is available to it
    #[arg(long)]
    all_models: bool,
    /// Also check compression, which on most bases fills the model's context and costs far more
    #[arg(long)]
    long: bool,
    /// Say what it may cost, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before running, as when the input is not a terminal
    #[arg(long, short)]
    yes: bool,
    /// How many harnesses at a time
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u16).range(1..))]
    parallel: u16,
    /// Allow each task this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    formatting: Formatting,
}

/// Fails if a check fails, and not if one is skipped.
pub async fn verify(client: &Client, target: &Target, options: Options) -> anyhow::Result<ExitCode> {
    let interrupted = on_ctrl_c()?;
    let checks = Check::selection(options.long);
    let Some(agreed) = interrupted.run_until_cancelled(agree_on_cost(client, &options, checks)).await else {
        return Ok(INTERRUPTED.into());
    };
    let Some(subjects) = agreed? else { return Ok(ExitCode::SUCCESS) };

    let verifications = stream::iter(&subjects)
        .map(|subject| examine(Trial::new(client, target, subject, options.timeout, &interrupted), checks));
    let verifications: Vec<_> = verifications.buffered(options.parallel.into()).collect().await;
    match options.formatting.format {
        Format::Text => output::print(&report::summary(&verifications))?,
        Format::Json => output::print_json(&json!(verifications))?,
    }
    Ok(match (interrupted.is_cancelled(), verifications.iter().all(Verification::is_sound)) {
        (true, _) => INTERRUPTED.into(),
        (false, true) => ExitCode::SUCCESS,
        (false, false) => ExitCode::FAILURE,
    })
}

fn on_ctrl_c() -> io::Result<CancellationToken> {
    let mut interrupts = super::platform::interrupts()?;
    let token = CancellationToken::new();
    let interrupted = token.clone();
    tokio::spawn(async move {
        interrupts.recv().await;
        token.cancel();
    });
    Ok(interrupted)
}

/// Says what the run may cost. Returns what to verify, or `None` after a dry run.
async fn agree_on_cost(client: &Client, options: &Options, checks: &[Check]) -> anyhow::Result<Option<Vec<Subject>>> {
    let subjects = subject::choose(client, &options.harnesses, options.all_models).await?;
    let estimates: Vec<_> = subjects.iter().map(|subject| Estimate::new(subject, checks)).collect();
    if options.dry_run {
        match options.formatting.format {
            Format::Text => output::print(&estimate::notice(&estimates))?,
            Format::Json => output::print_json(&json!(estimates))?,
        }
        return Ok(None);
    }
    output::note(&estimate::notice(&estimates));
    if !options.yes && io::stdin().is_terminal() {
        Stream::Err.show(Tone::Strong, "Go on? [y/N] ")?;
        let answer = Keyboard::default().line().await?.unwrap_or_default();
        anyhow::ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was run");
    }
    Ok(Some(subjects))
}

async fn examine(mut trial: Trial<'_>, checks: &[Check]) -> Verification {
    let mut outcomes = Vec::new();
    for &check in checks {
        let verdict = match check {
            _ if trial.is_interrupted() => Verdict::interrupted(),
            // They would fail for the same cause.
            _ if !outcomes.is_empty() && !trial.has_completed_a_task() => Verdict::skipped("The first task failed."),
            check => check.run(&mut trial).await,
        };
        let outcome = Outcome { check, verdict, repairs: trial.take_repairs() };
        output::note(&outcome.headline(trial.subject));
        outcomes.push(outcome);
    }
    trial.finish(outcomes).await
}
