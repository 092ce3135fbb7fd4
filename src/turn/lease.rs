//! A driver's hold on its turn.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::state::Stored;
use super::{Hub, LiveTurn};
use crate::link::{Fact, Outcome};
use crate::net::retry;
use crate::store::{self, Turn, TurnLease};
use crate::{environments, memories};

/// The ownership of one turn. What is appended through it counts only while it lasts, since the next owner's
/// driver finds everything out for itself.
pub struct Lease {
    pub(super) live: Arc<LiveTurn>,
    pub(super) stored: TurnLease,
    /// This replica has learnt that the turn has moved.
    pub(super) over: CancellationToken,
    pub(super) hub: Arc<Hub>,
}

impl Lease {
    pub fn turn(&self) -> &Turn {
        &self.live.turn
    }

    /// Runs `work` until it is done, or the turn has moved or been closed.
    pub async fn while_held(&self, work: impl Future<Output = ()>) {
        self.over.run_until_cancelled(self.live.closed.run_until_cancelled(work)).await;
    }

    /// What the ledger has of the turn, with all that earlier owners committed.
    pub async fn load(&self) -> Stored {
        let epoch = self.stored.epoch();
        // A new turn's first owner has nothing to learn, and its client is waiting.
        if self.live.is_new.swap(false, Ordering::Relaxed) && epoch == 0 {
            return Stored { task_uid: self.turn().task_uid.clone(), ..Stored::default() };
        }
        let read_back = self.live.wait_for(|committed| committed.epoch == Some(epoch) || committed.outcome.is_some());
        let (committed, task_uid) = tokio::join!(read_back, self.task_uid());
        let running_ms = committed.dispatch.as_ref().map_or(0, |dispatch| store::now() - dispatch.at);
        Stored {
            task_uid,
            binding: committed.dispatch.map(|dispatch| dispatch.binding),
            running_for: Duration::from_millis(u64::try_from(running_ms).unwrap_or(0)),
            cursor: committed.cursor,
            outcome: committed.outcome,
        }
    }

    /// An earlier owner may have recorded the UID since this replica opened the turn.
    async fn task_uid(&self) -> Option<String> {
        if self.turn().task_uid.is_some() {
            return self.turn().task_uid.clone();
        }
        retry("read a turn", || self.stored.ledger().task_uid(&self.turn().id)).await.ok()?
    }

    /// Queues a fact for the log.
    pub async fn append(&self, fact: Fact) {
        self.live.enqueue(fact, Some(self.stored.epoch()), None).await;
    }

    /// Appends a terminal fact, and returns the outcome of whichever was the first.
    pub async fn end(&self, fact: Fact) -> Outcome {
        self.append(fact).await;
        self.live.outcome().await
    }

    /// Leaves the turn to the leader.
    pub async fn give_up(&self) {
        // A refusal means that it has moved already.
        let _ = retry("give a turn up", || self.stored.give_up()).await;
        self.live.disown(self.stored.epoch());
    }

    /// Keeps what the turn leaves for others: a version of an environment, or an episode in a memory. An owner that
    /// takes over an unsettled turn does this again, which changes nothing.
    async fn keep_results(&self) -> store::Result<()> {
        let ledger = self.stored.ledger();
        let turn = self.turn();
        if let Some(built) = turn.plan.environment.as_ref().filter(|environment| environment.is_build) {
            environments::builds::finish(ledger, &turn.tenant, &built.id, &turn.id).await?;
        }
        memories::agent::observe(ledger, turn).await
    }

    /// Records that nothing is left to do for the turn, and forgets it.
    pub async fn settle(&self) {
        if let Err(error) = retry("keep a turn's results", || self.keep_results()).await {
            tracing::warn!(%error, "cannot keep a turn's results");
        }
        match retry("settle a turn", || self.stored.settle()).await {
            Ok(()) => self.hub.close(&self.turn().id),
            Err(error) => {
                tracing::warn!(%error, "cannot settle a turn");
                self.live.disown(self.stored.epoch());
            }
        }
    }
}
