//! Runs the command that makes a new session's workspace fit for work.

use std::path::{Path, PathBuf};

use super::launcher::Launcher;
use super::leftovers::Untracked;
use super::originals::{Changed, changed, now};
use super::script::{self, Finished};
use super::secrets::Secrets;
use super::turn::Turn;

/// The command's end, and its files, which are none of the agent's work.
pub struct SetUp {
    pub finished: Finished,
    /// The files that it made or changed.
    pub written: Vec<PathBuf>,
    /// The new files and folders that git would commit.
    pub untracked: Vec<String>,
}

pub async fn run(command: &str, launcher: &Launcher, turn: &Turn, secrets: &Secrets) -> SetUp {
    let list = async || match turn.order.prompt.git {
        Some(_) => Untracked::list(launcher).await.ok(),
        None => None,
    };
    let before = list().await;
    let began = now();
    let finished = script::run(script::shell(launcher, "-ec", command), launcher, turn, secrets).await;
    let untracked = list().await.zip(before).map(|(after, before)| after.since(&before)).unwrap_or_default();
    let workspace = launcher.place.workspace.clone();
    let written = tokio::task::spawn_blocking(move || began.map(|began| written_since(&workspace, began))).await;
    SetUp { finished, written: written.ok().and_then(Result::ok).unwrap_or_default(), untracked }
}

fn written_since(workspace: &Path, began: Changed) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(workspace);
    let entries = walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git").build().flatten();
    let written = entries.filter(|entry| changed(entry.path()).is_some_and(|at| at >= began));
    written.filter_map(|entry| Some(entry.path().strip_prefix(workspace).ok()?.to_owned())).collect()
}
