//! Keeps the CLI alive and takes it through one turn after another.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout;

use super::adapter::Adapter;
use super::cli::{Cli, Launcher};
use super::strays::Census;
use super::turn::Turn;
use super::{Session, oom};
use crate::link::{Budget, Cause, Frame, Outcome};

/// A CLI that takes longer to give up its turn is killed, and resumed for the next one.
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(2);

pub struct Supervisor {
    session: Arc<Session>,
    launcher: Launcher,
    adapter: Box<dyn Adapter>,
    cli: Option<Cli>,
}

impl Supervisor {
    /// Starts the CLI at once, so that it is ready by the time a turn arrives.
    pub fn start(
        session: Arc<Session>,
        launcher: Launcher,
        mut adapter: Box<dyn Adapter>,
        model: &str,
    ) -> anyhow::Result<Self> {
        let cli = launcher.launch(adapter.as_mut(), model)?;
        Ok(Self { session, launcher, adapter, cli: Some(cli) })
    }

    pub async fn run(mut self, mut queue: mpsc::Receiver<Arc<Turn>>) {
        loop {
            tokio::select! {
                turn = queue.recv() => match turn {
                    Some(turn) => self.run_turn(turn).await,
                    None => return,
                },
                // Between turns the adapter still answers the CLI, but nothing is recorded.
                frames = self.next_frames(), if self.cli.is_some() => if frames.is_none() {
                    self.end_cli().await;
                },
            }
        }
    }

    async fn run_turn(&mut self, turn: Arc<Turn>) {
        let census = Census::take();
        *self.session.running.lock() = Some(turn.clone());
        let outcome = match turn.stop_requested() {
            Some(outcome) => outcome,
            None => self.converse(&turn).await,
        };
        if outcome != Outcome::Completed {
            census.kill_newcomers(self.cli.as_ref().map(Cli::pid), self.adapter.helpers()).await;
        }
        *self.session.running.lock() = None;
        turn.finish(outcome);
    }

    /// Returns once the CLI is idle again, or gone.
    async fn converse(&mut self, turn: &Turn) -> Outcome {
        let oom_kills = oom::kills();
        let out_of_memory = || {
            (oom::kills() > oom_kills)
                .then(|| Outcome::failed(Cause::OOMKilled, "The session exceeded its memory limit."))
        };
        if let Err(error) = self.prompt(turn).await {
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

    async fn prompt(&mut self, turn: &Turn) -> anyhow::Result<()> {
        let model = &turn.order.terms.model;
        if !self.adapter.can_use(model) || self.cli.as_ref().is_some_and(Cli::has_exited) {
            self.end_cli().await;
        }
        let cli = match self.cli.take() {
            Some(cli) => cli,
            None => self.launcher.launch(self.adapter.as_mut(), model)?,
        };
        cli.send(self.adapter.prompt(model, &turn.order.prompt.text));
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
