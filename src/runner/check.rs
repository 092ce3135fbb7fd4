//! Runs the command by which a caller judges a turn's work.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

use super::launcher::Launcher;
use super::secrets::Secrets;
use super::turn::Turn;
use crate::link::Check;

/// More than is kept, so that the cut which is kept falls after secrets are hidden.
const READ_BYTES: u64 = 16 * Check::MAX_OUTPUT_BYTES as u64;

/// It has as long as the turn had, and fails if the turn is stopped.
pub async fn run(command: &str, launcher: &Launcher, turn: &Turn, secrets: &Secrets) -> Check {
    let (exit_code, output) = execute(command, launcher, turn)
        .await
        .unwrap_or_else(|error| (None, format!("The check could not be run: {error}")));
    Check::new(exit_code, &secrets.hide(output))
}

async fn execute(script: &str, launcher: &Launcher, turn: &Turn) -> io::Result<(Option<i32>, String)> {
    let output = tempfile::tempfile()?;
    let mut command = launcher.command("sh");
    command.args(["-c", script]).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let (child, mut exit) = launcher.reaper.spawn(&mut command)?;
    turn.touch();
    let (exit_code, remark) = tokio::select! {
        status = async { exit.wait_for(Option::is_some).await.ok().and_then(|status| *status) } => {
            (status.and_then(|status| status.exit_status()), "")
        }
        _ = turn.cut_short() => (None, "\nThe check was stopped before it ended."),
    };
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    Ok((exit_code, end_of(output)? + remark))
}

fn end_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(READ_BYTES)))?;
    file.take(READ_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
