//! Takes the session through one job after another: restore, fit, attach, converse, save.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::adapter::Message;
use super::git::Git;
use super::harness::Harness;
use super::launcher::Fitting;
use super::outfit::Outfit;
use super::output::Output;
use super::pause::Pause;
use super::uplink::Uplink;
use super::volume::{Notes, Volume};
use super::{Session, attachments, check};
use crate::checkpoint;
use crate::link::{Budget, Cause, Failure, Frame, Outcome, Preparation, Reply};

/// A CLI reads these when it starts.
const START_FILES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"];

const PATIENT_DIFF: Duration = Duration::from_secs(120);
/// An evicted Pod needs its grace period for the checkpoint.
const HURRIED_DIFF: Duration = Duration::from_secs(5);

pub enum Job {
    Prepare(Box<Preparation>, oneshot::Sender<()>),
    Turn(Uplink),
    /// Saves what has changed since the last turn, or what that turn failed to save.
    Save(oneshot::Sender<Result<(), Failure>>),
}

pub struct Supervisor {
    session: Arc<Session>,
    harness: Harness,
    volume: Volume,
    outfit: Outfit,
    notes: Notes,
}

impl Supervisor {
    pub fn new(session: Arc<Session>, harness: Harness, volume: Volume) -> Self {
        Self { session, harness, volume, outfit: Outfit::default(), notes: Notes::default() }
    }

    pub async fn run(mut self, mut jobs: mpsc::Receiver<Job>) {
        loop {
            tokio::select! {
                job = jobs.recv() => match job {
                    Some(Job::Turn(uplink)) => {
                        let outcome = self.run_turn(&uplink).await;
                        let tail = self.harness.launcher.stderr.take(|text| self.session.secrets.hide(text));
                        if matches!(outcome, Outcome::Failed(_)) && !tail.is_empty() {
                            let _ = uplink.turn.journal.append(&Frame::Stderr { tail });
                        }
                        uplink.turn.finish(outcome);
                    }
                    Some(Job::Prepare(preparation, done)) => {
                        self.prepare(*preparation).await;
                        let _ = done.send(());
                    }
                    Some(Job::Save(done)) => _ = done.send(self.save().await),
                    None => return,
                },
                () = self.harness.idle() => {}
            }
        }
    }

    /// MCP servers and stored skills need the session's token, so with those the first turn starts
    /// the CLI again.
    async fn prepare(&mut self, Preparation { model, setup }: Preparation) {
        if self.session.latest.lock().is_none()
            && setup.servers.is_empty()
            && self.outfit.install(&setup, &self.harness.launcher, None).await.is_ok()
        {
            self.harness.refit(model, Fitting { setup, servers: Vec::new() }).await;
            self.harness.warm_up().await;
        }
    }

    async fn run_turn(&mut self, uplink: &Uplink) -> Outcome {
        let not_fetched = |error| Outcome::failed(Cause::RestoreFailed, format!("The files were not fetched: {error}"));
        let is_restored = self.session.latest.lock().is_some();
        if !is_restored && let Err(error) = self.restore(uplink).await {
            return not_fetched(error);
        }
        *self.session.latest.lock() = Some(uplink.clone());
        let work = async {
            self.check_out(uplink).await?;
            let outcome = self.converse(uplink).await.unwrap_or_else(not_fetched);
            self.check_in(uplink, &outcome).await?;
            // After the push, so that this turn's commit lacks what the check leaves behind.
            if let (Some(command), Outcome::Completed) = (&uplink.turn.order.prompt.check, &outcome) {
                let check = check::run(command, &self.harness.launcher, &uplink.turn, &self.session.secrets).await;
                uplink
                    .turn
                    .journal
                    .append(&Frame::Checked { check })
                    .map_err(|_| Outcome::Incomplete(Budget::OutputLimit))?;
            }
            Ok(outcome)
        };
        let outcome = match work.await.unwrap_or_else(|early| early) {
            Outcome::Failed(failure) => Outcome::failed(failure.cause, self.session.secrets.hide(failure.message)),
            outcome => outcome,
        };

        match (self.save().await, outcome) {
            (Err(failure), Outcome::Completed | Outcome::Incomplete(_)) => Outcome::Failed(failure),
            // The kubelet evicts a Pod that fills its volume.
            (Err(failure), Outcome::Failed(_)) if failure.cause == Cause::WorkspaceTooLarge => Outcome::Failed(failure),
            (_, outcome) => outcome,
        }
    }

    async fn check_out(&mut self, uplink: &Uplink) -> Result<(), Outcome> {
        let Some(order) = &uplink.turn.order.prompt.git else { return Ok(()) };
        let git = Git { launcher: &self.harness.launcher, order };
        let files = unless_cut_short(uplink, git.prepare(self.notes.is_cloned)).await?;
        self.notes.is_cloned = true;
        if !files.is_empty() {
            self.volume
                .note_inputs(files)
                .await
                .map_err(|error| Outcome::failed(Cause::GitFailed, error.to_string()))?;
            // It has looked at an empty folder, and reads a project's settings only when it starts.
            self.harness.end_cli().await;
        }
        Ok(())
    }

    async fn check_in(&self, uplink: &Uplink, outcome: &Outcome) -> Result<(), Outcome> {
        let Some(order) = &uplink.turn.order.prompt.git else { return Ok(()) };
        let (git, secrets) = (Git { launcher: &self.harness.launcher, order }, self.session.secrets.spellings());
        let Some(message) = order.commit_message.as_ref().filter(|_| *outcome == Outcome::Completed) else {
            // A task that pushes nothing does not fail for what its agent did to the repository.
            let patience = if uplink.turn.stop_requested().is_some() { HURRIED_DIFF } else { PATIENT_DIFF };
            let _ = tokio::time::timeout(patience, git.write_diff(&secrets)).await;
            return Ok(());
        };
        let work = async {
            git.write_diff(&secrets).await?;
            git.publish(message, uplink).await
        };
        unless_cut_short(uplink, work).await
    }

    async fn converse(&mut self, uplink: &Uplink) -> Result<Outcome, checkpoint::Error> {
        let (turn, session) = (&uplink.turn, &self.session);
        let (terms, prompt) = (&turn.order.terms, &turn.order.prompt);
        if let Some(Reply::Secret { file, value }) = &prompt.reply {
            session.secrets.keep(file, value)?;
        }
        let doubted = std::mem::take(&mut *session.doubted_servers.lock());
        let servers = self.outfit.fit(&self.harness.launcher, uplink, doubted).await?;
        session.model.lock().clone_from(&terms.model);
        if self.notes.api.replace(terms.api).is_some_and(|api| api != terms.api) {
            self.harness.change_api();
        }
        self.harness.refit(terms.to_model(), Fitting { setup: prompt.setup.clone(), servers }).await;

        let placed = self.volume.attach(&prompt.attachments, uplink).await?;
        if let Some(order) = prompt.git.as_ref().filter(|_| !placed.is_empty()) {
            let _ =
                Git { launcher: &self.harness.launcher, order }.keep_out(placed.iter().map(|file| file.path.as_str()));
        }
        if placed.iter().any(|file| START_FILES.contains(&file.path.as_str())) {
            self.harness.end_cli().await;
        }
        let parts = [Some(self.notes.recap.clone()), Some(prompt.text.clone()), attachments::notice(&placed)];
        let text = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        let images = placed.into_iter().filter_map(|file| file.image).collect();
        let reply = prompt.reply.clone().filter(|reply| matches!(reply, Reply::Decided { .. }));
        if reply.is_some() {
            // The decided call runs before the model is heard from.
            turn.begin_work();
        }
        let message = Message { text: text.clone(), images, earlier: self.notes.earlier(), reply };

        let mut output = Output::new(turn, &session.secrets);
        *session.running.lock() = Some(uplink.clone());
        let outcome = self.harness.converse(turn, message, &mut output).await;
        *session.running.lock() = None;
        // Telling it the recap twice does less harm than never telling it.
        if turn.was_heard() {
            self.notes.recap.clear();
            self.notes.remember(&text, &output.answer);
        }
        Ok(outcome)
    }

    async fn restore(&mut self, uplink: &Uplink) -> Result<(), checkpoint::Error> {
        if let Some(root) = &uplink.assignment.checkpoint {
            self.harness.clear().await;
            self.notes = self.volume.restore(root, uplink).await?;
            self.outfit = Outfit::default();
            self.outfit.skills.clone_from(&self.notes.skills);
            self.session.repairs.lock().clone_from(&self.notes.repairs);
        }
        if let Some(conversation) = self.notes.conversation.clone() {
            self.harness.adopt(conversation);
        }
        self.notes.recap = [self.notes.recap.as_str(), &uplink.assignment.recap].join("\n\n").trim().to_owned();
        Ok(())
    }

    async fn save(&mut self) -> Result<(), Failure> {
        let Some(uplink) = self.session.latest.lock().clone() else { return Ok(()) };
        (self.notes.conversation, self.notes.skills) = (self.harness.conversation(), self.outfit.skills.clone());
        self.notes.repairs.clone_from(&self.session.repairs.lock());
        self.volume.hide(&self.session.secrets.spellings());
        let _paused = Pause::begin().await;
        self.volume.save(&self.notes, &uplink).await
    }
}

async fn unless_cut_short<T>(uplink: &Uplink, git: impl Future<Output = anyhow::Result<T>>) -> Result<T, Outcome> {
    tokio::select! {
        done = git => done.map_err(|error| Outcome::failed(Cause::GitFailed, format!("{error:#}"))),
        outcome = uplink.turn.cut_short() => Err(outcome),
    }
}
