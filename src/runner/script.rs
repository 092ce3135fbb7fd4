//! Runs a setup or check command in the workspace, and keeps the end of what it prints.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::time::sleep;

use super::launcher::Launcher;
use super::secrets::Secrets;
use super::tail::last_characters;
use super::turn::Turn;
use crate::link::{Check, end_of};
use crate::text::from_saved;

/// More than is passed on, so that the cut which is passed on falls after secrets are hidden.
const READ_BYTES: u64 = 64 * 1024;
/// Leaves room for a sentence in a failure's message.
const QUOTED_BYTES: usize = 768;

pub struct Finished {
    /// `None` if it did not start, or was killed.
    pub exit_code: Option<i32>,
    /// Both streams, without known secrets.
    pub output: String,
}

impl Finished {
    pub fn not_started(error: &io::Error) -> Self {
        Self { exit_code: None, output: format!("The command could not be run: {error}") }
    }

    pub fn result(&self) -> Check {
        Check::new(self.exit_code, &self.output)
    }

    /// A sentence on how `subject` failed, and its last words.
    pub fn failure(&self, subject: &str) -> String {
        let code = self.exit_code.map(|code| format!(" with exit code {code}")).unwrap_or_default();
        format!("{subject} failed{code}.\n{}", end_of(self.output.trim(), QUOTED_BYTES))
    }
}

/// `sh`, given `options` that end in `c`.
pub fn shell(launcher: &Launcher, options: &str, script: &str) -> Command {
    let mut command = launcher.command("sh");
    command.args([options, "--", &from_saved(script.as_bytes())]);
    command
}

/// It has as long as the agent has, may be silent throughout, and is killed if the turn is stopped.
pub async fn run(command: Command, launcher: &Launcher, turn: &Turn, secrets: &Secrets) -> Finished {
    let finished = execute(command, launcher, turn).await.unwrap_or_else(|error| Finished::not_started(&error));
    turn.touch();
    Finished { output: secrets.hide(finished.output), ..finished }
}

async fn execute(mut command: Command, launcher: &Launcher, turn: &Turn) -> io::Result<Finished> {
    let output = tempfile::tempfile()?;
    let seconds = turn.order.options.timeout_seconds;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let (child, mut exit) = launcher.reaper.spawn(&mut command)?;
    let (exit_code, remark) = tokio::select! {
        status = async { exit.wait_for(Option::is_some).await.ok().and_then(|status| *status) } => {
            let signal = status.and_then(|status| status.terminating_signal());
            let remark = signal.map(|signal| format!("\nThe command was killed by signal {signal}."));
            (status.and_then(|status| status.exit_status()), remark.unwrap_or_default())
        }
        () = sleep(Duration::from_secs(seconds.into())) => {
            (None, format!("\nThe command was stopped after {seconds} seconds."))
        }
        () = turn.stopped() => (None, "\nThe command was stopped before it ended.".to_owned()),
    };
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    let (text, _) = last_characters(&output, READ_BYTES)?;
    Ok(Finished { exit_code, output: text + &remark })
}
