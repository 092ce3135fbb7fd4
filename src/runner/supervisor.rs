//! Takes the session through one job after another: restore, attach, converse, save.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::adapter::Message;
use super::harness::Harness;
use super::pause::Pause;
use super::uplink::Uplink;
use super::volume::{Notes, Volume};
use super::{Session, attachments};
use crate::link::{Cause, Failure, Outcome};

pub enum Job {
    Turn(Uplink),
    /// Saves what has changed since the last turn, or what that turn failed to save.
    Save(oneshot::Sender<Result<(), Failure>>),
}

pub struct Supervisor {
    session: Arc<Session>,
    harness: Harness,
    volume: Volume,
    recap: String,
    /// The latest turn. Until there is one, the volume does not hold the session and is never saved.
    latest: Option<Uplink>,
}

impl Supervisor {
    pub fn new(session: Arc<Session>, harness: Harness, volume: Volume) -> Self {
        Self { session, harness, volume, recap: String::new(), latest: None }
    }

    pub async fn run(mut self, mut jobs: mpsc::Receiver<Job>) {
        loop {
            tokio::select! {
                job = jobs.recv() => match job {
                    Some(Job::Turn(uplink)) => {
                        let outcome = self.run_turn(&uplink).await;
                        uplink.turn.finish(outcome);
                    }
                    Some(Job::Save(done)) => _ = done.send(self.save().await),
                    None => return,
                },
                () = self.harness.idle() => {}
            }
        }
    }

    async fn run_turn(&mut self, uplink: &Uplink) -> Outcome {
        let turn = &uplink.turn;
        let not_fetched = |error| Outcome::failed(Cause::RestoreFailed, format!("The files were not fetched: {error}"));
        if self.latest.is_none()
            && let Err(error) = self.restore(uplink).await
        {
            return not_fetched(error);
        }
        self.latest = Some(uplink.clone());

        let outcome = match self.volume.attach(&turn.order.prompt.attachments, uplink).await {
            Ok(placed) => {
                let parts =
                    [Some(self.recap.clone()), Some(turn.order.prompt.text.clone()), attachments::notice(&placed)];
                let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
                let images = placed.into_iter().filter_map(|file| file.image).collect();
                *self.session.running.lock() = Some(uplink.clone());
                let outcome = self.harness.converse(turn, Message { text: parts.join("\n\n"), images }).await;
                *self.session.running.lock() = None;
                outcome
            }
            Err(error) => not_fetched(error),
        };
        // Telling it twice does less harm than never telling it.
        if turn.was_heard() {
            self.recap.clear();
        }

        match (self.save().await, outcome) {
            (Err(failure), Outcome::Completed | Outcome::Incomplete(_)) => Outcome::Failed(failure),
            // The kubelet evicts a Pod that fills its volume.
            (Err(failure), Outcome::Failed(_)) if failure.cause == Cause::WorkspaceTooLarge => Outcome::Failed(failure),
            (_, outcome) => outcome,
        }
    }

    async fn restore(&mut self, uplink: &Uplink) -> Result<(), crate::checkpoint::Error> {
        let mut notes = Notes::default();
        if let Some(root) = &uplink.assignment.checkpoint {
            self.harness.clear().await;
            notes = self.volume.restore(root, uplink).await?;
        }
        if let Some(conversation) = notes.conversation {
            self.harness.adopt(conversation);
        }
        self.recap = [notes.recap.as_str(), &uplink.assignment.recap].join("\n\n").trim().to_owned();
        Ok(())
    }

    async fn save(&mut self) -> Result<(), Failure> {
        let Some(uplink) = &self.latest else { return Ok(()) };
        let notes = Notes { conversation: self.harness.conversation(), recap: self.recap.clone() };
        let _paused = Pause::begin().await;
        self.volume.save(&notes, uplink).await
    }
}
