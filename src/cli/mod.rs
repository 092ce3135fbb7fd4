//! `uhpctl`. It reads UHP's objects as plain JSON, so that it works with any server's.

mod applied;
mod arena;
mod batches;
mod catalog;
mod chat;
mod client;
mod connection;
mod doctor;
mod environments;
mod files;
mod follow;
mod installation;
mod keyboard;
mod keys;
mod logs;
mod lookup;
mod memories;
mod messages;
mod model_calls;
mod output;
mod platform;
mod progress;
mod render;
mod response;
mod run;
mod run_options;
mod sessions;
mod status;
mod task;
mod triggers;
mod verify;
mod wait;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::client::Client;
use self::connection::{Connection, Target};

/// As a shell reports SIGINT and SIGPIPE.
const INTERRUPTED: u8 = 130;
const READER_LEFT: u8 = 141;

/// Runs and inspects agent tasks on uhp-operator, or on any other server of the Unified Harness Protocol.
#[derive(Parser)]
#[command(name = "uhpctl", version, after_help = connection::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Api(ApiCommand),
    /// Check an installation, and say how to mend it
    Doctor(doctor::Options),
    /// Show what a trigger makes of an event, or a batch of its items, without a cluster
    Render(render::Options),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum ApiCommand {
    /// Run a task and print its answer. Fails unless the task completes
    Run(Box<run::Options>),
    /// Talk to a harness, a task for each line. What you type while one runs is sent to it
    Chat(chat::Options),
    /// Add a message to a running task. If that cannot take it, it runs as the session's next task
    Send(messages::Options),
    /// Wait for tasks or batches to end. Fails as soon as one does not complete, or fails its check
    Wait(wait::Options),
    /// Show what a task is doing now, and where its time and money have gone
    Status(status::Options),
    /// Show what a task or a session has done
    Logs(logs::Options),
    /// List or print the model calls that a task's harness has kept. It needs the role admin
    ModelCalls(model_calls::Options),
    /// Stop a task, or the running task of a session
    Cancel {
        /// A task's name, or the id of a response or a session
        id: String,
    },
    /// List, rename or delete sessions
    Sessions(sessions::Options),
    /// List or download a session's artifacts
    Files(files::Options),
    /// List, follow or steer batches, and export their results
    Batches(batches::Options),
    /// List, fire or steer triggers
    Triggers(triggers::Options),
    /// List harnesses, and why any is not ready
    Harnesses(catalog::HarnessOptions),
    /// List, import, build or roll back environments
    Environments(environments::Options),
    /// Browse, search, write or share memories
    Memories(memories::Options),
    /// List, make or revoke API keys
    Keys(keys::Options),
    /// Show tokens and cost
    Usage(catalog::UsageOptions),
    /// Show what is left of the daily and monthly budgets
    Budgets(output::Formatting),
    /// Run one task on several harnesses, and compare the results
    Arena(arena::Options),
    /// Check that harnesses work with their real providers. It says first what that may cost
    Verify(verify::Options),
}

pub fn main() -> ExitCode {
    let Arguments { command, target } = Arguments::parse();
    let done =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let done = runtime.block_on(execute(command, &target));
            // A read of the terminal may still be waiting.
            runtime.shutdown_background();
            done
        });
    done.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return READER_LEFT.into();
        }
        output::note(&format!("uhpctl: {error:#}"));
        if error.is::<task::Interrupted>() { INTERRUPTED.into() } else { ExitCode::FAILURE }
    })
}

async fn execute(command: Command, target: &Target) -> anyhow::Result<ExitCode> {
    match command {
        Command::Doctor(options) => doctor::examine(target, options).await,
        Command::Render(options) => render::show(&options),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "uhpctl", &mut script);
            output::print(&String::from_utf8_lossy(&script))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Api(command) => {
            let connection = Connection::open(target).await?;
            let handles_ctrl_c = matches!(
                command,
                ApiCommand::Run(_) | ApiCommand::Chat(_) | ApiCommand::Arena(_) | ApiCommand::Verify(_)
            );
            let done = tokio::select! {
                done = call(command, &connection.client, target) => done,
                _ = tokio::signal::ctrl_c(), if !handles_ctrl_c => Ok(INTERRUPTED.into()),
            };
            connection.close().await;
            done
        }
    }
}

async fn call(command: ApiCommand, client: &Client, target: &Target) -> anyhow::Result<ExitCode> {
    match command {
        ApiCommand::Run(options) => return run::run(client, target, *options).await,
        ApiCommand::Arena(options) => return arena::compare(client, options).await,
        ApiCommand::Verify(options) => return verify::verify(client, target, options).await,
        ApiCommand::Chat(options) => return chat::converse(client, target, options).await,
        ApiCommand::Wait(options) => return wait::wait(client, target, options).await,
        ApiCommand::Batches(options) => return batches::manage(client, options).await,
        ApiCommand::Triggers(options) => triggers::manage(client, options).await,
        ApiCommand::Send(options) => messages::send(client, target, options).await,
        ApiCommand::Status(options) => status::show(client, target, options).await,
        ApiCommand::Logs(options) => logs::show(client, target, options).await,
        ApiCommand::ModelCalls(options) => model_calls::show(client, target, options).await,
        ApiCommand::Cancel { id } => sessions::cancel(client, target, &id).await,
        ApiCommand::Sessions(options) => sessions::manage(client, target, options).await,
        ApiCommand::Files(options) => files::fetch(client, target, options).await,
        ApiCommand::Harnesses(options) => catalog::harnesses(client, options).await,
        ApiCommand::Environments(options) => environments::manage(client, options).await,
        ApiCommand::Memories(options) => memories::manage(client, options).await,
        ApiCommand::Keys(options) => keys::manage(client, options).await,
        ApiCommand::Usage(options) => catalog::usage(client, options).await,
        ApiCommand::Budgets(formatting) => catalog::budgets(client, formatting).await,
    }
    .map(|()| ExitCode::SUCCESS)
}

/// Empty for anything but a string.
fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty for anything but an array.
fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_do_not_clash() {
        Arguments::command().debug_assert();
    }
}
