//! Keeps the CLI alive and takes it through one turn after another.

use std::pin::pin;
use std::time::Duration;

use tokio::time::timeout;

use super::adapter::{Adapter, Message};
use super::cli::{Cli, Launcher};
use super::oom;
use super::strays::Census;
use super::turn::Turn;
use crate::link::{Budget, Cause, Frame, Outcome};

/// A CLI that takes longer to give up its turn is killed, and resumed for the next one.
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(2);

pub struct Harness {
    launcher: Launcher,
    adapter: Box<dyn Adapter>,
    cli: Option<Cli>,
}

impl Harness {
    /// Starts the CLI at once, so that it is ready by the time a turn arrives.
    pub fn start(launcher: Launcher, mut adapter: Box<dyn Adapter>, model: &str) -> anyhow::Result<Self> {
        let cli = launcher.launch(adapter.as_mut(), model)?;
        Ok(Self { launcher, adapter, cli: Some(cli) })
    }

    pub fn conversation(&self) -> Option<String> {
        self.adapter.conversation()
    }

    /// Makes the next launch carry on a conversation from a restored home folder.
    pub fn adopt(&mut self, conversation: String) {
        self.adapter.adopt(conversation);
    }

    /// Ends the CLI and all that it has started.
    pub async fn clear(&mut self) {
        self.end_cli().await;
        Census::default().kill_newcomers(None, &[]).await;
    }

    /// Between turns the adapter still answers the CLI, but nothing is recorded.
    pub async fn idle(&mut self) {
        if self.cli.is_none() {
            std::future::pending::<()>().await;
        }
        if self.next_frames().await.is_none() {
            self.end_cli().await;
        }
    }

    /// A turn that does not complete takes its commands with it.
    pub async fn converse(&mut self, turn: &Turn, message: Message) -> Outcome {
        let census = Census::take();
        let outcome = match turn.stop_requested() {
            Some(outcome) => outcome,
            None => self.exchange(turn, message).await,
        };
        if outcome != Outcome::Completed {
            census.kill_newcomers(self.cli.as_ref().map(Cli::pid), self.adapter.helpers()).await;
        }
        outcome
    }

    /// Returns once the CLI is idle again, or gone.
    async fn exchange(&mut self, turn: &Turn, message: Message) -> Outcome {
        let oom_kills = oom::kills();
        let out_of_memory = || {
            (oom::kills() > oom_kills)
                .then(|| Outcome::failed(Cause::OOMKilled, "The session exceeded its memory limit."))
        };
        if let Err(error) = self.prompt(turn, message).await {
            return Outcome::failed(Cause::HarnessError, format!("{error:#}"));
        }
        let mut cut_short = pin!(turn.cut_short());
        loop {
            let frames = tokio::select! {
                biased;
                outcome = &mut cut_short => {
                    self.interrupt().await;
                    return outcome;
                }
                frames = self.next_frames() => frames,
            };
            let Some(frames) = frames else {
                let how = self.end_cli().await.unwrap_or_default();
                return out_of_memory().unwrap_or_else(|| Outcome::failed(Cause::HarnessError, how));
            };
            turn.touch();
            for frame in frames {
                if let Frame::End { outcome } = frame {
                    return turn.stop_requested().or_else(out_of_memory).unwrap_or(outcome);
                }
                if turn.stop_requested().is_none() && turn.journal.append(&frame).is_err() {
                    turn.stop(Outcome::Incomplete(Budget::OutputLimit));
                }
                if matches!(frame, Frame::ToolResult { .. })
                    && let Some(outcome) = out_of_memory()
                {
                    turn.stop(outcome);
                }
            }
        }
    }

    async fn prompt(&mut self, turn: &Turn, message: Message) -> anyhow::Result<()> {
        let model = &turn.order.terms.model;
        if !self.adapter.can_use(model) || self.cli.as_ref().is_some_and(Cli::has_exited) {
            self.end_cli().await;
        }
        let cli = match self.cli.take() {
            Some(cli) => cli,
            None => self.launcher.launch(self.adapter.as_mut(), model)?,
        };
        cli.send(self.adapter.prompt(model, message));
        self.cli = Some(cli);
        turn.touch();
        Ok(())
    }

    /// What the CLI says while it gives up is its own wording, not the model's, and is dropped.
    async fn interrupt(&mut self) {
        let (Some(cli), Some(messages)) = (&self.cli, self.adapter.interrupt()) else { return };
        cli.send(messages);
        let given_up = async {
            while !self.next_frames().await?.iter().any(|frame| matches!(frame, Frame::End { .. })) {}
            Some(())
        };
        if timeout(INTERRUPT_PATIENCE, given_up).await.ok().flatten().is_none() {
            self.end_cli().await;
        }
    }

    /// The frames of the CLI's next message, or `None` if it is gone.
    async fn next_frames(&mut self) -> Option<Vec<Frame>> {
        let cli = self.cli.as_mut()?;
        let reaction = self.adapter.receive(&cli.receive().await?);
        cli.send(reaction.replies);
        Some(reaction.frames)
    }

    async fn end_cli(&mut self) -> Option<String> {
        Some(self.cli.take()?.end().await)
    }
}
