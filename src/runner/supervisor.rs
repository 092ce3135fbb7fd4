//! Takes the session through one job after another: restore, attach, set up, fit, converse, check, save.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::adapter::Message;
use super::agent::Agent;
use super::git::{self, Ending, Git};
use super::installer::{Installer, Packs, skill_sources};
use super::launcher::CliConfig;
use super::output::Output;
use super::pause::Pause;
use super::steering::Steering;
use super::uplink::Uplink;
use super::volume::{Notes, Volume};
use super::{Session, attachments, check, environment, setup_command, skill_prompt};
use crate::checkpoint;
use crate::link::{ActivityKind, Budget, Cause, Check, Failure, Frame, Outcome, Prompt, Reply, WarmUpRequest};

/// A CLI reads these when it starts.
const START_FILES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"];

/// A slow MCP server must not keep a Pod from counting as warm.
const WARM_PROBE_TIMEOUT: Duration = Duration::from_secs(2);

pub enum Job {
    Prepare(Box<WarmUpRequest>, oneshot::Sender<()>),
    Turn(Uplink),
    /// Saves what has changed since the last turn, or what that turn failed to save.
    Save(oneshot::Sender<Result<(), Failure>>),
}

pub struct Supervisor {
    session: Arc<Session>,
    agent: Agent,
    volume: Volume,
    installer: Installer,
    notes: Notes,
}

impl Supervisor {
    pub fn new(session: Arc<Session>, agent: Agent, volume: Volume) -> Self {
        Self { session, agent, volume, installer: Installer::default(), notes: Notes::default() }
    }

    pub async fn run(mut self, mut jobs: mpsc::Receiver<Job>) {
        loop {
            tokio::select! {
                job = jobs.recv() => match job {
                    Some(Job::Turn(uplink)) => {
                        let outcome = self.run_turn(&uplink).await;
                        let tail = self.agent.launcher.stderr.take(|text| self.session.secrets.hide(text));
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
                () = self.agent.idle(), if self.agent.has_cli() => {}
            }
        }
    }

    /// Starts the CLI as the first turn is likely to want it. That turn makes up for whatever fails here.
    async fn prepare(&mut self, WarmUpRequest { model, setup, packs, .. }: WarmUpRequest) {
        let launcher = &self.agent.launcher;
        if self.session.latest.lock().is_some()
            || self.installer.install(&setup, launcher, Packs::Given(&packs)).await.is_err()
        {
            return;
        }
        let probed = self.installer.answering_servers(&setup, launcher, |_, _| {});
        let Ok(servers) = tokio::time::timeout(WARM_PROBE_TIMEOUT, probed).await else { return };
        self.agent.reconfigure(model, CliConfig { setup, servers }).await;
        self.agent.warm_up().await;
    }

    async fn run_turn(&mut self, uplink: &Uplink) -> Outcome {
        let is_restored = self.session.latest.lock().is_some();
        let prompt = &uplink.turn.order.prompt;
        // A plain follow-up is with the model at once, and is spared two frames.
        let has_setup = (!is_restored && (uplink.assignment.checkpoint.is_some() || prompt.setup_command.is_some()))
            || prompt.git.is_some()
            || prompt.environment_order.is_some()
            || !prompt.attachments.is_empty();
        if has_setup {
            uplink.turn.enter_stage(ActivityKind::Setup);
        }
        if !is_restored && let Err(error) = self.restore(uplink).await {
            return not_fetched(error);
        }
        *self.session.latest.lock() = Some(uplink.clone());
        let work = async {
            self.check_out(uplink).await?;
            if let Some(order) = &prompt.environment_order {
                let outcome = environment::carry_out(order, &self.agent.launcher, uplink, &self.session.secrets).await;
                self.agent.clear().await;
                return Ok(outcome);
            }
            let (outcome, check) = match self.get_ready(uplink).await {
                Ok(message) => {
                    if has_setup {
                        uplink.turn.enter_stage(ActivityKind::Model);
                    }
                    self.work(uplink, message).await
                }
                Err(outcome) => (outcome, None),
            };
            uplink.turn.enter_stage(ActivityKind::Finishing);
            self.check_in(uplink, &outcome, check.as_ref()).await?;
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
        let launcher = &self.agent.launcher;
        let has_files = git::check_out(launcher, &self.session, &mut self.volume, uplink, self.notes.is_cloned).await?;
        self.notes.is_cloned |= uplink.turn.order.prompt.git.is_some();
        if has_files {
            // It has looked at an empty folder, and reads a project's settings only when it starts.
            self.agent.end_cli().await;
        }
        Ok(())
    }

    async fn check_in(&mut self, uplink: &Uplink, outcome: &Outcome, check: Option<&Check>) -> Result<(), Outcome> {
        let summary = self.notes.transcript.last().map_or("", |[_, answer]| answer);
        let ending = Ending { outcome, summary, check };
        git::check_in(&self.agent.launcher, &self.session, &mut self.volume, uplink, ending).await
    }

    /// Readies the workspace and the CLI for the turn, and returns its first message.
    async fn get_ready(&mut self, uplink: &Uplink) -> Result<Message, Outcome> {
        let options = &uplink.turn.order.options;
        let prompt = &uplink.turn.order.prompt;
        if let Some(Reply::Secret { file, value }) = &prompt.reply {
            self.session.secrets.keep(file, value).map_err(|error| not_fetched(error.into()))?;
        }
        let placed = self.volume.attach(&prompt.attachments, uplink).await.map_err(not_fetched)?;
        self.keep_out_of_commits(uplink, placed.iter().map(|file| file.path.as_str()).collect());
        if placed.iter().any(|file| START_FILES.contains(&file.path.as_str())) {
            self.agent.end_cli().await;
        }
        // Before the MCP servers are tried, since it may install what they need.
        self.set_up(uplink).await?;

        let doubted = std::mem::take(&mut *self.session.doubted_servers.lock());
        let servers = self.installer.fit(&self.agent.launcher, uplink, doubted).await.map_err(not_fetched)?;
        self.session.model.lock().clone_from(&options.model);
        if self.notes.api.replace(options.api).is_some_and(|api| api != options.api) {
            self.agent.change_api();
        }
        self.agent.reconfigure(options.to_model(), CliConfig { setup: prompt.setup.clone(), servers }).await;

        let with_skill = skill_prompt::expand(&prompt.text, skill_sources(&self.agent.launcher, &prompt.setup));
        let said = with_skill.unwrap_or_else(|| prompt.text.clone());
        let unheard = self.notes.unheard.join("\n\n");
        let unheard = (!unheard.is_empty() && !is_decision(prompt))
            .then(|| format!("The user sent this during an earlier turn, which ended before you saw it:\n{unheard}"));
        let parts = [Some(self.notes.recap.clone()), unheard, Some(said), attachments::notice(&placed)];
        let text = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        let images = placed.into_iter().filter_map(|file| file.image).collect();
        let reply = prompt.reply.clone().filter(|_| is_decision(prompt));
        if reply.is_some() {
            // The decided call runs before the model is heard from.
            uplink.turn.begin_work();
        }
        Ok(Message { text, images, earlier: self.notes.earlier(), reply })
    }

    fn keep_out_of_commits(&self, uplink: &Uplink, paths: Vec<&str>) {
        if let Some(order) = uplink.turn.order.prompt.git.as_ref().filter(|_| !paths.is_empty()) {
            let _ = Git::new(&self.agent.launcher, order).keep_out(paths);
        }
    }

    /// A command that the harness gains later does not run over an agent's work.
    async fn set_up(&mut self, uplink: &Uplink) -> Result<(), Outcome> {
        let turn = &uplink.turn;
        let is_due = !self.notes.is_set_up && self.notes.transcript.is_empty();
        let Some(command) = turn.order.prompt.setup_command.as_ref().filter(|_| is_due) else { return Ok(()) };
        // It reads a project's settings only when it starts, and the command may write some.
        self.agent.end_cli().await;
        let set_up = setup_command::run(command, &self.agent.launcher, turn, &self.session.secrets).await;
        self.keep_out_of_commits(uplink, set_up.untracked.iter().map(String::as_str).collect());
        // At worst, a file counts as an artifact.
        let _ = self.volume.note_inputs(set_up.written).await;
        let result = set_up.finished.result();
        self.notes.is_set_up = result.passed();
        record(uplink, &Frame::SetUp { result })?;
        match self.notes.is_set_up {
            true => Ok(()),
            false => Err(Outcome::failed(Cause::SetupFailed, set_up.finished.failure("The setup command"))),
        }
    }

    /// Lets the agent work, and again for as long as its check fails and has retries left.
    async fn work(&mut self, uplink: &Uplink, mut message: Message) -> (Outcome, Option<Check>) {
        let turn = &uplink.turn;
        let prompt = &uplink.turn.order.prompt;
        let mut time_left = Duration::from_secs(turn.order.options.timeout_seconds.into());
        let mut last = None;
        let mut retries = 0;
        let session = self.session.clone();
        let mut steering = Steering::new(uplink, &session.messages);
        let outcome = loop {
            let began = Instant::now();
            let outcome = self.converse(uplink, message, &mut steering, time_left).await;
            time_left = time_left.saturating_sub(began.elapsed());
            let (Some(command), Outcome::Completed) = (&prompt.check, &outcome) else { break outcome };
            turn.enter_stage(ActivityKind::Check);
            if !prompt.check_options.files.is_empty() {
                // What the agent has left running could read or alter them.
                self.agent.clear().await;
            }
            let finished = match check::run(command, &self.agent.launcher, turn, &self.session.secrets).await {
                Ok(finished) => finished,
                Err(outcome) => break outcome,
            };
            let check = last.insert(finished.result().after_retries(retries));
            match record(uplink, &Frame::Checked { check: check.clone() }) {
                Err(outcome) => break outcome,
                Ok(()) if check.passed() => break Outcome::Completed,
                Ok(()) if retries < prompt.check_options.retries => retries += 1,
                Ok(()) if prompt.git.as_ref().is_some_and(|git| git.require_check) => {
                    break Outcome::failed(Cause::CheckFailed, finished.failure("The check"));
                }
                Ok(()) => break Outcome::Completed,
            }
            turn.enter_stage(ActivityKind::Model);
            message = Message { text: check::feedback(&finished), earlier: self.notes.earlier(), ..Message::default() };
        };
        (outcome, last)
    }

    async fn converse(
        &mut self,
        uplink: &Uplink,
        message: Message,
        steering: &mut Steering<'_>,
        time_left: Duration,
    ) -> Outcome {
        let turn = &uplink.turn;
        let session = &self.session;
        let text = message.text.clone();
        let mut output = Output::new(turn, &session.secrets);
        *session.running.lock() = Some(uplink.clone());
        let outcome = {
            let mut conversation = std::pin::pin!(self.agent.converse(turn, message, steering, &mut output));
            match tokio::time::timeout(time_left, &mut conversation).await {
                Ok(outcome) => outcome,
                Err(_) => {
                    // The conversation sees the stop, and ends the turn's commands before it returns.
                    turn.stop(Outcome::Incomplete(Budget::Timeout));
                    conversation.await
                }
            }
        };
        *session.running.lock() = None;
        // Telling it the recap twice does less harm than never telling it.
        if turn.was_heard() {
            self.notes.recap.clear();
            if !is_decision(&turn.order.prompt) {
                self.notes.unheard.clear();
            }
            self.notes.remember(&[vec![text], steering.take_heard()].concat().join("\n\n"), &output.answer);
        }
        self.notes.unheard.extend(steering.take_unheard());
        outcome
    }

    async fn restore(&mut self, uplink: &Uplink) -> Result<(), checkpoint::Error> {
        if let Some(root) = &uplink.assignment.checkpoint {
            self.agent.clear().await;
            self.notes = self.volume.restore(root, uplink).await?;
            self.installer = Installer::default();
            self.installer.skills.clone_from(&self.notes.skills);
            self.session.repairs.lock().clone_from(&self.notes.repairs);
        }
        if let Some(conversation) = self.notes.conversation.clone() {
            self.agent.adopt(conversation);
        }
        self.notes.recap = [self.notes.recap.as_str(), &uplink.assignment.recap].join("\n\n").trim().to_owned();
        Ok(())
    }

    async fn save(&mut self) -> Result<(), Failure> {
        let Some(uplink) = self.session.latest.lock().clone() else { return Ok(()) };
        (self.notes.conversation, self.notes.skills) = (self.agent.conversation(), self.installer.skills.clone());
        self.notes.repairs.clone_from(&self.session.repairs.lock());
        self.volume.hide(&self.session.secrets.spellings());
        let _paused = Pause::begin().await;
        self.volume.save(&self.notes, &uplink).await
    }
}

/// The text of such a prompt becomes a comment on the reviewed call, so it can carry nothing else.
fn is_decision(prompt: &Prompt) -> bool {
    matches!(prompt.reply, Some(Reply::Decided { .. }))
}

fn not_fetched(error: checkpoint::Error) -> Outcome {
    Outcome::failed(Cause::RestoreFailed, format!("The files were not fetched: {error}"))
}

/// Records how a command ended. It fails if the turn cannot go on.
fn record(uplink: &Uplink, frame: &Frame) -> Result<(), Outcome> {
    uplink.turn.journal.append(frame).map_err(|_| Outcome::Incomplete(Budget::OutputLimit))?;
    uplink.turn.stop_requested().map_or(Ok(()), Err)
}
