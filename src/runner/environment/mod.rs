//! A project's environment: fetching one for a session, and the turns that import and build one.

mod archive;
mod build;
mod fetch;
mod inventory;

pub use fetch::fetch;

use std::path::Path;

use super::attachments;
use super::launcher::Launcher;
use super::secrets::Secrets;
use super::uplink::Uplink;
use crate::link::{Budget, Cause, EnvironmentOrder, EnvironmentReport, Frame, Outcome};

const PROGRAM_FOLDERS: [&str; 6] =
    [".venv/bin", "node_modules/.bin", "apt/usr/bin", "apt/bin", "apt/usr/sbin", "apt/usr/games"];

/// Runs a turn that has no agent. What it leaves in the workspace is its result.
pub async fn carry_out(order: &EnvironmentOrder, launcher: &Launcher, uplink: &Uplink, secrets: &Secrets) -> Outcome {
    let report = match order {
        EnvironmentOrder::Import => import(&launcher.place.workspace, uplink).await.map_err(|error| failed(&error)),
        EnvironmentOrder::Build(order) => build::run(order, launcher, &uplink.turn, secrets).await,
    };
    match report.map(|report| uplink.turn.journal.append(&Frame::Environment { report })) {
        Ok(Ok(())) => Outcome::Completed,
        Ok(Err(_)) => Outcome::Incomplete(Budget::OutputLimit),
        Err(outcome) => outcome,
    }
}

fn failed(error: &anyhow::Error) -> Outcome {
    Outcome::failed(Cause::SetupFailed, format!("{error:#}"))
}

async fn import(workspace: &Path, uplink: &Uplink) -> anyhow::Result<EnvironmentReport> {
    let folder = tempfile::tempdir()?;
    let files = &uplink.turn.order.prompt.attachments;
    let placed = attachments::place(folder.path(), files, |digest| uplink.fetch(digest)).await?;
    let Some(file) = placed.first().map(|file| folder.path().join(&file.path)) else {
        return Ok(EnvironmentReport::default());
    };
    let workspace = workspace.to_owned();
    let limit = uplink.assignment.size_limit;
    let skipped = tokio::task::spawn_blocking(move || archive::unpack(&file, &workspace, limit)).await??;
    Ok(EnvironmentReport { skipped, ..EnvironmentReport::default() })
}

/// The variables that put what is installed at `root` first. `inherited` gives a variable's value without it.
///
/// PYTHONPATH is not among them, since a project's modules could then hide those of a CLI that is written in Python.
pub fn variables(root: &Path, inherited: impl Fn(&str) -> Option<String>) -> Vec<(&'static str, String)> {
    let libraries = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let library_folders = [&format!("apt/usr/{libraries}"), &format!("apt/{libraries}"), "apt/usr/lib"];
    let search_path = |name: &'static str, folders: &[&str]| {
        let own = present(root, folders);
        (!own.is_empty()).then(|| (name, own.into_iter().chain(inherited(name)).collect::<Vec<_>>().join(":")))
    };
    let all = [
        Some(("PROJECT_ROOT", root.display().to_string())),
        present(root, &[".venv"]).pop().map(|folder| ("VIRTUAL_ENV", folder)),
        search_path("PATH", &PROGRAM_FOLDERS),
        search_path("NODE_PATH", &["node_modules"]),
        search_path("LD_LIBRARY_PATH", &library_folders),
    ];
    all.into_iter().flatten().collect()
}

fn present(root: &Path, folders: &[&str]) -> Vec<String> {
    let paths = folders.iter().map(|folder| root.join(folder));
    paths.filter(|path| path.is_dir()).map(|path| path.display().to_string()).collect()
}
