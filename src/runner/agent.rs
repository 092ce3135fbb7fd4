//! Keeps the CLI alive and takes it through one turn after another.

use std::pin::pin;
use std::time::Duration;

use tokio::time::timeout;

use super::adapter::{Adapter, Message, Reaction};
use super::cli::Cli;
use super::launcher::{CliConfig, Launcher};
use super::oom;
use super::output::Output;
use super::steering::Steering;
use super::strays::ProcessSnapshot;
use super::turn::Turn;
use super::wire::Wire;
use crate::link::{AdapterKind, Budget, Cause, Frame, Model, Outcome};
use crate::uhp::Format;

/// How often a model is asked to mend an answer that does not fit its format.
const REPAIRS: usize = 2;
/// A CLI that takes longer to give up its turn is killed, and resumed for the next one.
const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(2);
/// Less than the operator waits for its answer.
const WARM_UP_TIMEOUT: Duration = Duration::from_secs(8);

pub struct Agent {
    pub launcher: Launcher,
    adapter: Box<dyn Adapter>,
    cli: Option<Cli>,
    /// What the next launch is to have, and the running CLI has.
    model: Model,
    cli_config: CliConfig,
}

impl Agent {
    /// Starts the CLI at once, so that it is ready by the time a turn arrives.
    pub fn start(launcher: Launcher, mut adapter: Box<dyn Adapter>, model: Model) -> anyhow::Result<Self> {
        let cli_config = CliConfig::default();
        let cli = launcher.launch(adapter.as_mut(), &model, &cli_config)?;
        Ok(Self { launcher, adapter, cli: Some(cli), model, cli_config })
    }

    /// Ends a CLI that was started otherwise. The next one resumes its conversation.
    pub async fn reconfigure(&mut self, model: Model, cli_config: CliConfig) {
        let is_alike = (model.api, model.capabilities) == (self.model.api, self.model.capabilities);
        let takes_model = model == self.model || (is_alike && self.adapter.switches_model());
        if !takes_model || cli_config != self.cli_config {
            self.end_cli().await;
        }
        self.model = model;
        self.cli_config = cli_config;
    }

    /// Takes the CLI as far as it goes without a prompt. If it fails, the first turn finds out why.
    pub async fn warm_up(&mut self) {
        if self.cli.is_none() {
            self.cli = self.launcher.launch(self.adapter.as_mut(), &self.model, &self.cli_config).ok();
        }
        let Some(cli) = &self.cli else { return };
        cli.send(self.adapter.warm_up(&self.model.name));
        let wire = Wire::default();
        let _ = timeout(WARM_UP_TIMEOUT, async {
            while self.adapter.is_starting() && self.next_frames(&wire).await.is_some() {}
        })
        .await;
    }

    pub fn conversation(&self) -> Option<String> {
        self.adapter.conversation()
    }

    /// Makes the next launch carry on a conversation from a restored home folder.
    pub fn adopt(&mut self, conversation: String) {
        self.adapter.adopt(conversation);
    }

    /// For a turn in another API than the conversation's last.
    pub fn change_api(&mut self) {
        if self.launcher.profile.conversation_keeps_api {
            self.adapter.forget();
        }
    }

    /// Ends the CLI and all that it has started, at once.
    pub async fn clear(&mut self) {
        if let Some(cli) = self.cli.take() {
            cli.end().await;
        }
        ProcessSnapshot::default().kill_newcomers(None, &[]).await;
    }

    pub fn has_cli(&self) -> bool {
        self.cli.is_some()
    }

    /// Between turns the adapter still answers the CLI, but nothing is recorded.
    pub async fn idle(&mut self) {
        if self.next_frames(&Wire::default()).await.is_none() {
            self.end_cli().await;
        }
    }

    /// A turn that is cut short takes its commands with it.
    pub async fn converse(
        &mut self,
        turn: &Turn,
        message: Message,
        steering: &mut Steering<'_>,
        output: &mut Output<'_>,
    ) -> Outcome {
        let mut cut_short = pin!(turn.cut_short());
        let outcome = match turn.stop_requested() {
            Some(outcome) => outcome,
            None => self.deliver(turn, message, steering, output, &mut cut_short).await,
        };
        let is_orderly = matches!(outcome, Outcome::Completed | Outcome::Incomplete(Budget::InputRequired));
        if let Some(processes) = turn.processes.get().filter(|_| !is_orderly) {
            processes.kill_newcomers(self.cli.as_ref().map(Cli::pid), self.adapter.helpers()).await;
        }
        outcome
    }

    /// Prompts the CLI, and again while its answer does not fit the turn's format.
    async fn deliver(
        &mut self,
        turn: &Turn,
        mut message: Message,
        steering: &mut Steering<'_>,
        output: &mut Output<'_>,
        cut_short: &mut (impl Future<Output = Outcome> + Unpin),
    ) -> Outcome {
        let format = turn.order.prompt.format.as_ref().and_then(|schema| {
            turn.instruct(format!(
                "Your final message must be only JSON, without a fence, that fits this schema: {schema}"
            ));
            Format::compile(schema).ok()
        });
        let mut fault = String::new();
        for _ in 0..=REPAIRS {
            let mut outcome = self.exchange(turn, message, steering, output, cut_short).await;
            // These came too late for the CLI's last step.
            while outcome == Outcome::Completed
                && turn.question().is_none()
                && let Some(text) = steering.prompt_with_unheard()
            {
                outcome =
                    self.exchange(turn, Message { text, ..Message::default() }, steering, output, cut_short).await;
            }
            let is_own_verdict = outcome == Outcome::Completed || outcome.cause() == Some(Cause::HarnessError);
            let outcome =
                turn.unfinished_answer().filter(|_| is_own_verdict && turn.question().is_none()).unwrap_or(outcome);
            let recorded = match (outcome, turn.question(), &format) {
                _ if turn.stop_requested().is_some() => return turn.stop_requested().unwrap_or(Outcome::Cancelled),
                (Outcome::Completed, Some(question), _) => {
                    turn.journal.append(&Frame::Ask { question }).map(|()| Outcome::Incomplete(Budget::InputRequired))
                }
                // Some CLIs give a provider's error as their answer.
                (Outcome::Completed, ..) if turn.has_failed_call() => {
                    Ok(Outcome::failed(Cause::HarnessError, "The model call failed."))
                }
                (Outcome::Completed, ..) if !turn.was_heard() && self.launcher.profile.adapter == AdapterKind::Acp => {
                    Ok(Outcome::failed(
                        Cause::HarnessError,
                        format!("The agent never reached its model. It said: {}", output.answer),
                    ))
                }
                (Outcome::Completed, ..) if turn.output_tokens_left() == Some(0) => {
                    Ok(Outcome::Incomplete(Budget::MaxOutputTokens))
                }
                (Outcome::Completed, None, Some(format)) => match format.extract(&output.answer) {
                    Ok(json) => output.conclude(json).map(|()| Outcome::Completed),
                    Err(why) => {
                        let text =
                            format!("Your answer does not fit the schema: {why}\nAnswer again, with only the JSON.");
                        (message, fault) = (Message { text, ..Message::default() }, why);
                        output.answer.clear();
                        continue;
                    }
                },
                (outcome, ..) => Ok(outcome),
            };
            return recorded.unwrap_or(Outcome::Incomplete(Budget::OutputLimit));
        }
        Outcome::failed(Cause::InvalidOutput, format!("The answer does not fit text.format: {fault}"))
    }

    /// Returns once the CLI is idle again, or gone.
    async fn exchange(
        &mut self,
        turn: &Turn,
        message: Message,
        steering: &mut Steering<'_>,
        output: &mut Output<'_>,
        cut_short: &mut (impl Future<Output = Outcome> + Unpin),
    ) -> Outcome {
        let oom_kills = oom::kills();
        let out_of_memory = || {
            (oom::kills() > oom_kills)
                .then(|| Outcome::failed(Cause::OOMKilled, "The session exceeded its memory limit."))
        };
        if let Err(error) = self.prompt(turn, message).await {
            return Outcome::failed(Cause::HarnessError, format!("{error:#}"));
        }
        let mut is_under_way = false;
        loop {
            let may_steer = is_under_way && self.adapter.can_steer() && turn.question().is_none();
            let reaction = tokio::select! {
                biased;
                outcome = &mut *cut_short => {
                    steering.confirm(&self.interrupt().await);
                    // It would take up the messages in its queue with no turn to report to.
                    if steering.has_unheard() {
                        self.end_cli().await;
                    }
                    return outcome;
                }
                () = steering.announced(), if may_steer => {
                    self.steer(steering).await;
                    continue;
                }
                reaction = self.next_reaction(&turn.wire) => reaction,
            };
            let Some(Reaction { frames, heard, .. }) = reaction else {
                let how = self.end_cli().await.unwrap_or_default();
                return out_of_memory()
                    .unwrap_or_else(|| Outcome::failed(Cause::HarnessError, format!("The harness {how}")));
            };
            turn.touch();
            steering.confirm(&heard);
            is_under_way |= !frames.is_empty();
            for frame in frames {
                if let Frame::End { outcome } = frame {
                    return turn.stop_requested().or_else(out_of_memory).unwrap_or(outcome);
                }
                let is_result = matches!(frame, Frame::ToolResult { .. });
                if turn.stop_requested().is_none() && output.record(frame).is_err() {
                    turn.stop(Outcome::Incomplete(Budget::OutputLimit));
                }
                if is_result && let Some(outcome) = out_of_memory() {
                    turn.stop(outcome);
                }
            }
        }
    }

    async fn steer(&mut self, steering: &mut Steering<'_>) {
        for (number, text) in steering.take().await {
            let messages = self.adapter.steer(number, &text);
            self.cli.as_ref().inspect(|cli| cli.send(messages));
        }
    }

    async fn prompt(&mut self, turn: &Turn, message: Message) -> anyhow::Result<()> {
        if self.cli.as_ref().is_some_and(Cli::has_exited) {
            self.end_cli().await;
        }
        let cli = match self.cli.take() {
            Some(cli) => cli,
            None => self.launcher.launch(self.adapter.as_mut(), &self.model, &self.cli_config)?,
        };
        cli.send(self.adapter.prompt(&self.model.name, message));
        self.cli = Some(cli);
        turn.touch();
        Ok(())
    }

    /// What the CLI says while it gives up is its own wording, not the model's, and is dropped.
    /// Returns the steering messages that it confirms meanwhile.
    async fn interrupt(&mut self) -> Vec<usize> {
        let mut heard = Vec::new();
        let (Some(cli), Some(messages)) = (&self.cli, self.adapter.interrupt()) else { return heard };
        cli.send(messages);
        let given_up = async {
            let wire = Wire::default();
            loop {
                let reaction = self.next_reaction(&wire).await?;
                heard.extend(reaction.heard);
                if reaction.frames.iter().any(|frame| matches!(frame, Frame::End { .. })) {
                    return Some(());
                }
            }
        };
        if timeout(INTERRUPT_TIMEOUT, given_up).await.ok().flatten().is_none()
            || self.launcher.profile.restart_after_interrupt
        {
            self.end_cli().await;
        }
        heard
    }

    /// The frames of the CLI's next message, or `None` if it is gone.
    async fn next_frames(&mut self, wire: &Wire) -> Option<Vec<Frame>> {
        Some(self.next_reaction(wire).await?.frames)
    }

    /// The same, with all else that follows from the message. Its replies have been sent.
    async fn next_reaction(&mut self, wire: &Wire) -> Option<Reaction> {
        let cli = self.cli.as_mut()?;
        let mut reaction = self.adapter.receive(&cli.receive().await?, wire);
        cli.send(std::mem::take(&mut reaction.replies));
        if let Some(reply) = reaction.deferred_reply.take() {
            cli.send_when_ready(reply);
        }
        Some(reaction)
    }

    pub async fn end_cli(&mut self) -> Option<String> {
        let wire = Wire::default();
        let is_safe = async { while !self.adapter.may_be_killed() && self.next_frames(&wire).await.is_some() {} };
        let _ = timeout(WARM_UP_TIMEOUT, is_safe).await;
        Some(self.cli.take()?.end().await)
    }
}
