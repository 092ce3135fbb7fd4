//! Runs the command by which a turn's work is judged.

use std::io;

use super::installer;
use super::launcher::Launcher;
use super::leftovers::Snapshot;
use super::originals::Originals;
use super::script::{self, Finished};
use super::secrets::Secrets;
use super::turn::Turn;
use crate::link::{BundleFile, Cause, Outcome, end_of};

const FEEDBACK_BYTES: usize = 16 * 1024;

/// Afterwards the check's own files are gone, and a repository has only the agent's changes to commit.
/// If that cannot be brought about, the turn fails.
pub async fn run(command: &str, launcher: &Launcher, turn: &Turn, secrets: &Secrets) -> Result<Finished, Outcome> {
    let failed = |error: io::Error| {
        Outcome::failed(Cause::CheckFailed, format!("The workspace was not put back after the check: {error}"))
    };
    let files = &turn.order.prompt.check_options.files;
    let snapshot = match turn.order.prompt.git {
        // An agent that has wrecked the repository still gets its check, and a push says what is wrong.
        Some(_) => Snapshot::take(launcher).await.ok(),
        None => None,
    };
    let mut displaced = match Originals::new(&launcher.place.workspace) {
        Ok(originals) => originals,
        Err(error) => return Ok(Finished::not_started(&error)),
    };
    let finished = match lay(files, &mut displaced, launcher) {
        Ok(()) => {
            let mut shell = script::shell(launcher, "-c", command);
            // Python would leave a compiled copy of each.
            shell.envs((!files.is_empty()).then_some(("PYTHONDONTWRITEBYTECODE", "1")));
            script::run(shell, launcher, turn, secrets).await
        }
        Err(error) => Finished::not_started(&error),
    };
    displaced.restore().map_err(failed)?;
    if let Some(snapshot) = snapshot {
        snapshot.restore(launcher).await.map_err(failed)?;
    }
    turn.touch();
    Ok(finished)
}

fn lay(files: &[BundleFile], displaced: &mut Originals, launcher: &Launcher) -> io::Result<()> {
    files.chunks(1).try_for_each(|file| {
        let path = &file[0].path;
        let laid =
            displaced.make_room(path.as_ref()).and_then(|()| installer::write(&launcher.place.workspace, "", file));
        laid.map_err(|error| io::Error::other(format!("'{path}' cannot be written: {error}")))
    })
}

/// What the agent is told of a failure.
pub fn feedback(finished: &Finished) -> String {
    let code = finished.exit_code.map(|code| format!(" with exit code {code}")).unwrap_or_default();
    format!(
        "A check of your work failed{code}. Fix the cause, and then give your final answer again, for the whole \
         task. The check runs again after that. This is the end of its output:\n\n{}",
        end_of(&finished.output, FEEDBACK_BYTES)
    )
}
