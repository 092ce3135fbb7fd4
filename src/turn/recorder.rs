//! On a turn's owner: puts its facts in order, folds them, commits them, and only then lets anyone see them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::OptionFuture;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::LiveTurn;
use super::live::Channels;
use crate::link::{Cause, Fact, Outcome, Progress};
use crate::net::retry;
use crate::store::{self, Append, BLOCK_BYTES, Log, Post, Replay, TurnLease, now};

/// Keeps a turn whose log cannot be read at all from filling the operator's.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(1);
/// The least and the most time between two reports of a turn's progress. Each costs a write to the API server.
const REPORT_PERIODS: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(60)];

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
        let id = &self.live.turn.id;
        let mut replay = Replay::default();
        let read = self.while_owned(self.lease.ledger().catch_up(id, &mut replay));
        let (caught_up, mut posts) = tokio::try_join!(read, self.read_inbox())?;
        if let Err(outcome) = caught_up {
            self.live.publish_end(outcome);
            return Ok(());
        }
        let Replay { fold: Some(mut fold), mut position } = replay else { unreachable!("a running turn has a fold") };
        self.live.publish(&fold, epoch);
        self.live.send_readers_to_ledger();

        let mut uncompacted_bytes = 0;
        let mut reported = None;
        let mut report_due = Some(self.next_report());
        while fold.outcome().is_none() {
            self.channels.drop_lapsed(epoch);
            if posts.is_empty() && self.channels.pending.is_empty() {
                tokio::select! {
                    biased;
                    () = self.over.cancelled() => return Err(store::Error::Fenced),
                    Some(()) = OptionFuture::from(report_due.map(sleep_until)) => {
                        report_due = None;
                        if fold.dispatch().is_some() {
                            self.report(fold.progress(), &mut reported).await?;
                        }
                    }
                    () = self.live.posted.notified() => posts = self.read_inbox().await?,
                    () = self.channels.receive() => {}
                }
                continue;
            }
            let mut append = Append::fold(&mut fold, position, self.next_facts(&posts));
            append.posts = posts.drain(..).map(|post| post.id).collect();
            let append = Arc::new(append);
            self.commit(&append, position).await?;
            position += append.facts.len();
            report_due.get_or_insert_with(|| self.next_report());

            self.live.publish(&fold, epoch);
            self.channels.broadcast(&append.events);
            self.channels.pending.clear();

            uncompacted_bytes += append.bytes();
            if uncompacted_bytes >= BLOCK_BYTES && fold.may_compact() && fold.outcome().is_none() {
                uncompacted_bytes = 0;
                self.while_owned(retry("compact a turn's log", || self.lease.compact())).await?;
            }
        }
        Ok(())
    }

    /// A turn reports less often as it grows older, so that a short one never does and a long one costs little.
    fn next_report(&self) -> Instant {
        let [least, most] = REPORT_PERIODS;
        Instant::now() + (self.live.admitted.elapsed() / 10).clamp(least, most)
    }

    async fn report(&self, progress: Progress, reported: &mut Option<Progress>) -> store::Result<()> {
        if reported.as_ref() != Some(&progress) {
            self.while_owned(retry("report a turn's progress", || self.lease.report_progress(&progress))).await?;
            *reported = Some(progress);
        }
        Ok(())
    }

    /// The facts of other replicas and then this one's, with the time before those that it matters to.
    fn next_facts(&self, posts: &[Post]) -> Vec<Fact> {
        let posted = posts.iter().filter(|_| !self.drops_posts).flat_map(|post| post.facts.iter().cloned());
        let mut facts: Vec<_> = posted.chain(self.channels.pending_facts()).collect();
        let elapsed = (now() - self.live.turn.created_at).max(0);
        if let Some(last) = facts.iter().position(Fact::is_terminal) {
            facts.insert(last, Fact::Elapsed(elapsed));
        }
        if let Some(first) = facts.iter().position(Fact::is_timed) {
            facts.insert(first, Fact::Clock(elapsed));
        }
        facts
    }

    /// A try that is under way is seen through even if the lease ends, or its facts could be logged twice.
    async fn commit(&mut self, append: &Arc<Append>, position: usize) -> store::Result<()> {
        let is_in_doubt = AtomicBool::new(false);
        let attempt = || async {
            let appended = self.lease.append(append.clone()).await;
            is_in_doubt.fetch_or(matches!(appended, Err(store::Error::Unavailable(_))), Ordering::Relaxed);
            appended.map_err(|error| if self.over.is_cancelled() { store::Error::Fenced } else { error })
        };
        let committed = retry("append to a turn's log", attempt).await;
        // A try whose answer was lost may have landed before the turn moved. Its facts must not be posted again.
        if committed.is_err() && is_in_doubt.into_inner() && self.is_in_log(&append.facts, position).await? {
            self.channels.pending.clear();
        }
        committed
    }

    async fn is_in_log(&self, facts: &[Fact], position: usize) -> store::Result<bool> {
        let log = retry("read a turn's log", || self.lease.ledger().log(&self.live.turn.id, position)).await?;
        let Log::Running { facts: logged, has_more, .. } = log else { return Ok(false) };
        Ok(logged.starts_with(facts) || (has_more && facts.starts_with(&logged)))
    }

    async fn read_inbox(&self) -> store::Result<Vec<Post>> {
        self.while_owned(retry("read a turn's inbox", || self.lease.ledger().inbox(&self.live.turn.id))).await
    }

    async fn while_owned<T>(&self, call: impl Future<Output = store::Result<T>>) -> store::Result<T> {
        self.over.run_until_cancelled(call).await.unwrap_or(Err(store::Error::Fenced))
    }
}
