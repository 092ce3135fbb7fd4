//! What git does before and after a turn's work, and what the task is told of it.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::bail;
use reqwest::Method;

use super::diff::Changes;
use super::publish::Published;
use super::{Git, tracking};
use crate::link::{Cause, Check, Frame, Outcome, Pushed, TURN_HEADER};
use crate::provider::{error_body, error_message};
use crate::runner::Session;
use crate::runner::launcher::Launcher;
use crate::runner::uplink::Uplink;
use crate::runner::volume::Volume;
use crate::text::clip;

const DIFF_TIMEOUT: Duration = Duration::from_secs(120);
/// An evicted Pod needs its grace period for the checkpoint.
const DIFF_TIMEOUT_WHEN_STOPPING: Duration = Duration::from_secs(5);

/// How a turn's work ended.
pub struct Ending<'a> {
    /// Only completed work is pushed.
    pub outcome: &'a Outcome,
    /// The agent's last message.
    pub summary: &'a str,
    pub check: Option<&'a Check>,
}

/// Clones, or takes in a reviewer's commits. Returns whether a clone has brought files.
pub async fn check_out(
    launcher: &Launcher,
    session: &Session,
    volume: &mut Volume,
    uplink: &Uplink,
    was_cloned: bool,
) -> Result<bool, Outcome> {
    let Some(order) = &uplink.turn.order.prompt.git else { return Ok(false) };
    let git = Git::new(launcher, order);
    session.git.shell.get_or_init(|| git.shell.clone());
    let prepared = unless_cut_short(uplink, git.prepare(was_cloned, &session.secrets.spellings())).await?;
    for text in prepared.notes {
        note(session, uplink, &text);
        uplink.turn.instruct(format!("About the repository: {text}"));
    }
    let has_files = !prepared.files.is_empty();
    note_inputs(volume, prepared.files).await.map(|()| has_files)
}

/// Pushes if the task asks for that, and writes the diff in any case.
pub async fn check_in(
    launcher: &Launcher,
    session: &Session,
    volume: &mut Volume,
    uplink: &Uplink,
    ending: Ending<'_>,
) -> Result<(), Outcome> {
    let Some(order) = &uplink.turn.order.prompt.git else { return Ok(()) };
    let git = Git::new(launcher, order);
    let is_completed = *ending.outcome == Outcome::Completed;
    let mut pushed = Ok(());
    if let Some(message) = order.commit_message.as_ref().filter(|_| is_completed) {
        uplink.turn.touch();
        session.git.is_publishing.store(true, Ordering::Relaxed);
        pushed = unless_cut_short(uplink, push(&git, message, session, uplink, &ending)).await;
        session.git.is_publishing.store(false, Ordering::Relaxed);
    }
    // After the commit, whose hooks may change files. A task does not fail for want of its diff.
    let time_limit = if uplink.turn.stop_requested().is_some() { DIFF_TIMEOUT_WHEN_STOPPING } else { DIFF_TIMEOUT };
    let Ok(Ok(changes)) = tokio::time::timeout(time_limit, git.write_diff(&session.secrets.spellings())).await else {
        return pushed;
    };
    if is_completed && order.commit_message.is_none() {
        if let Some(text) = unpushed_note(&changes) {
            note(session, uplink, text);
        }
        // So that a follow-up names the session's pull request too.
        if let Ok(Some(commit)) = git.resolve(&tracking(&order.branch)).await {
            let _ = unless_cut_short(uplink, report(uplink, Pushed { commit, ..Pushed::default() })).await;
        }
    }
    pushed.and(note_inputs(volume, changes.taken_in).await)
}

async fn push(
    git: &Git<'_>,
    message: &str,
    session: &Session,
    uplink: &Uplink,
    ending: &Ending<'_>,
) -> anyhow::Result<()> {
    let Published { commit, is_new, left_behind } = git.publish(message, &session.secrets.spellings()).await?;
    for path in left_behind {
        let text =
            format!("The submodule '{path}' is at an earlier commit, which counts as a change only if it is staged.");
        note(session, uplink, &text);
    }
    let Some(commit) = commit else {
        note(session, uplink, "The task changed nothing, so nothing was pushed and there is no pull request.");
        return Ok(());
    };
    if !is_new {
        note(session, uplink, "The task changed nothing, so nothing was pushed.");
    }
    let summary = clip(&session.secrets.hide(ending.summary.to_owned()), Pushed::MAX_SUMMARY_BYTES);
    report(uplink, Pushed { commit, summary, check: ending.check.cloned() }).await
}

fn unpushed_note(changes: &Changes) -> Option<&'static str> {
    match (changes.is_new, changes.is_unpushed) {
        (true, true) => Some("The task changed files and pushed nothing, since git.push is not set."),
        (false, true) => Some("The task changed nothing. The session's earlier changes are still not pushed."),
        (false, false) => Some("The task changed nothing."),
        (true, false) => None,
    }
}

/// The broker records the push, and opens or finds the pull request.
async fn report(uplink: &Uplink, pushed: Pushed) -> anyhow::Result<()> {
    let request = || uplink.request(Method::POST, "/uhp/v1/pushed").header(TURN_HEADER, &uplink.turn.id).json(&pushed);
    let answer = uplink.send(request, |_| true).await?;
    if !answer.status().is_success() {
        bail!(error_message(&error_body(answer).await).unwrap_or_default());
    }
    Ok(())
}

fn note(session: &Session, uplink: &Uplink, text: &str) {
    let _ = uplink.turn.journal.append(&Frame::GitNote { text: session.secrets.hide(text.to_owned()) });
}

async fn note_inputs(volume: &mut Volume, files: Vec<PathBuf>) -> Result<(), Outcome> {
    volume.note_inputs(files).await.map_err(|error| Outcome::failed(Cause::GitFailed, error.to_string()))
}

async fn unless_cut_short<T>(uplink: &Uplink, git: impl Future<Output = anyhow::Result<T>>) -> Result<T, Outcome> {
    tokio::select! {
        done = git => done.map_err(|error| Outcome::failed(Cause::GitFailed, format!("{error:#}"))),
        outcome = uplink.turn.cut_short() => Err(outcome),
    }
}
