//! On a replica that does not own a turn: follows its log in the ledger, and posts facts to its owner.

use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::LiveTurn;
use super::live::{Channels, Entry};
use crate::net::retry;
use crate::store::{self, Ledger, Replay};

const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(5);

/// Returns when the turn has ended, or this replica's role is `over`.
pub(super) async fn mirror(ledger: &Ledger, live: &LiveTurn, channels: &mut Channels, over: &CancellationToken) {
    while !over.is_cancelled() {
        let mut mirror = Mirror { ledger, live, channels, posted: Vec::new(), replay: Replay::default() };
        let Err(error) = mirror.run(over).await else { return };
        tracing::error!(response = live.turn.id, %error, "cannot follow a turn");
        over.run_until_cancelled(sleep(PAUSE_AFTER_REFUSAL)).await;
    }
}

struct Mirror<'a> {
    ledger: &'a Ledger,
    live: &'a LiveTurn,
    channels: &'a mut Channels,
    /// The ids of the posts that the owner has yet to take, with whoever waits for that.
    posted: Vec<(String, Vec<Entry>)>,
    replay: Replay,
}

impl Mirror<'_> {
    async fn run(&mut self, over: &CancellationToken) -> store::Result<()> {
        self.live.advanced.notify_one();
        while !self.live.has_ended() {
            self.post_pending().await?;
            tokio::select! {
                () = over.cancelled() => break,
                () = self.live.advanced.notified() => self.catch_up().await?,
                () = self.channels.receive() => {}
            }
        }
        Ok(())
    }

    async fn post_pending(&mut self) -> store::Result<()> {
        self.channels.drop_lapsed(None);
        let facts = self.channels.pending_facts();
        if !facts.is_empty() {
            let entries = std::mem::take(&mut self.channels.pending);
            let post_id = Uuid::now_v7().simple().to_string();
            retry("post to a turn's inbox", || self.ledger.post(&self.live.turn.id, &post_id, &facts)).await?;
            self.posted.push((post_id, entries));
        }
        Ok(())
    }

    async fn catch_up(&mut self) -> store::Result<()> {
        let id = &self.live.turn.id;
        // The inbox is read before the log, so that whoever stops waiting finds its fact among the committed.
        let mut untaken = Vec::new();
        if !self.posted.is_empty() {
            untaken = retry("read a turn's inbox", || self.ledger.inbox(id)).await?;
        }
        match self.ledger.catch_up(id, &mut self.replay).await? {
            Ok(fold) => self.live.publish(fold, None),
            Err(outcome) => self.live.publish_end(outcome),
        }
        self.posted.retain(|(post_id, _)| untaken.iter().any(|post| post.id == *post_id));
        // Readers get the events as they were stored, since the owner may be of another version.
        self.live.send_readers_to_ledger();
        Ok(())
    }
}
