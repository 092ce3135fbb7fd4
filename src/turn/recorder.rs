//! On a turn's owner: puts its facts in order, folds them, commits them, and only then lets anyone see them.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::LiveTurn;
use super::live::Channels;
use crate::link::{Cause, Fact, Fold, Outcome};
use crate::net::retry;
use crate::store::{self, Append, Log, Post, TurnLease, now};

/// Keeps a turn whose log cannot be read at all from filling the operator's.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(1);

/// Returns when the turn has ended, or the lease is `over` or fenced. Facts that are not in the log stay pending.
pub(super) async fn record(lease: &TurnLease, live: &LiveTurn, channels: &mut Channels, over: &CancellationToken) {
    let mut recorder = Recorder { lease, live, channels, over, drops_posts: false };
    while let Err(error @ store::Error::Invalid(_)) = recorder.run().await {
        tracing::error!(response = live.turn.id, %error, "cannot record a turn");
        let outcome = Outcome::failed(Cause::Interrupted, "The ledger refused a part of the task's output.");
        recorder.channels.replace_pending(Fact::End(outcome));
        recorder.drops_posts = true;
        over.run_until_cancelled(sleep(PAUSE_AFTER_REFUSAL)).await;
    }
}

struct Recorder<'a> {
    lease: &'a TurnLease,
    live: &'a LiveTurn,
    channels: &'a mut Channels,
    over: &'a CancellationToken,
    /// The ledger has refused a batch, and the fault may lie in a post.
    drops_posts: bool,
}

impl Recorder<'_> {
    async fn run(&mut self) -> store::Result<()> {
        let epoch = Some(self.lease.epoch());
        let (log, mut posts) = tokio::try_join!(self.read_log(), self.read_inbox())?;
        let (mut fold, mut position) = match log {
            Log::Running { head, facts } => (Fold::replay(head, &facts), facts.len()),
            Log::Ended(outcome) => {
                self.live.publish_end(outcome);
                return Ok(());
            }
        };
        self.live.publish(&fold, epoch);
        self.channels.send_readers_to_ledger();

        while fold.outcome().is_none() {
            self.channels.drop_lapsed(epoch);
            if posts.is_empty() && self.channels.pending.is_empty() {
                tokio::select! {
                    biased;
                    () = self.over.cancelled() => return Err(store::Error::Fenced),
                    () = self.live.posted.notified() => posts = self.read_inbox().await?,
                    () = self.channels.receive() => {}
                }
                continue;
            }
            let facts = self.next_facts(&posts);
            let count = facts.len();
            let mut append = Append::fold(&self.live.turn, &mut fold, position, facts);
            append.posts = posts.drain(..).map(|post| post.id).collect();
            let append = Arc::new(append);
            self.commit(&append).await?;
            position += count;

            self.live.publish(&fold, epoch);
            if !append.events.is_empty() {
                self.channels.broadcast(append.events.clone());
            }
            self.channels.pending.clear();
        }
        Ok(())
    }

    /// The facts of other replicas and then this one's, with the turn's duration before any that ends it.
    fn next_facts(&self, posts: &[Post]) -> Vec<Fact> {
        let posted = posts.iter().filter(|_| !self.drops_posts).flat_map(|post| post.facts.iter().cloned());
        let mut facts: Vec<_> = posted.chain(self.channels.pending_facts()).collect();
        if let Some(last) = facts.iter().position(Fact::is_terminal) {
            facts.insert(last, Fact::Elapsed((now() - self.live.turn.created_at).max(0)));
        }
        facts
    }

    /// A try that is under way is seen through even if the lease ends, or its facts could be logged twice.
    async fn commit(&self, append: &Arc<Append>) -> store::Result<()> {
        let attempt = || async {
            let appended = self.lease.append(append.clone()).await;
            appended.map_err(|error| if self.over.is_cancelled() { store::Error::Fenced } else { error })
        };
        retry("append to a turn's log", attempt).await
    }

    async fn read_log(&self) -> store::Result<Log> {
        let read = retry("read a turn's log", || self.lease.ledger().log(&self.live.turn.id, 0));
        self.over.run_until_cancelled(read).await.unwrap_or(Err(store::Error::Fenced))
    }

    async fn read_inbox(&self) -> store::Result<Vec<Post>> {
        let read = retry("read a turn's inbox", || self.lease.ledger().inbox(&self.live.turn.id));
        self.over.run_until_cancelled(read).await.unwrap_or(Err(store::Error::Fenced))
    }
}
