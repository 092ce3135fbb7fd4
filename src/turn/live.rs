//! A turn in progress, as any part of a replica can see it and add to it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, broadcast, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::link::{Dispatch, Fact, Findings, Fold, Outcome, Refusal};
use crate::provider::{MAX_BODY_BYTES, Spend};
use crate::store::{self, Turn, TurnLease};
use crate::telemetry::trace::{self, SpanExt};
use crate::uhp::Event;

const QUEUED_FACTS: usize = 256;
/// A reader that falls further behind than this many commits reads from the ledger instead.
const BROADCAST_COMMITS: usize = 16;
/// A larger commit is read from the ledger too, since a stalled reader would keep it in memory.
const MAX_BROADCAST_BYTES: usize = 32 * 1024;

/// What a turn's readers are told.
#[derive(Clone)]
pub(super) enum News {
    /// All events of one commit.
    Events(Arc<[Event]>),
    /// The ledger has new events.
    Stored,
}

/// Whether this replica owns the turn, until that is `over`.
#[derive(Clone, Default)]
pub(super) struct Role {
    pub lease: Option<TurnLease>,
    pub over: CancellationToken,
    /// Of the latest lease that it has had.
    last_epoch: Option<i64>,
}

/// A summary of what is in a turn's log.
#[derive(Clone, Default)]
pub struct Committed {
    pub dispatch: Option<Dispatch>,
    pub cursor: u64,
    pub steps: u32,
    pub spend: Spend,
    pub findings: Findings,
    pub outcome: Option<Outcome>,
    /// The epoch of the lease whose recorder made this summary. A mirror's has none, and may be behind the ledger.
    pub(super) epoch: Option<i64>,
}

/// Why a turn has not begun yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Holdup {
    /// It waits for its tenant to have room for a Pod.
    Queued { message: String },
    /// Its Pod does not start, and someone may have to mend that.
    Blocked { reason: &'static str, message: String },
}

/// A fact on its way into the log.
pub(super) struct Entry {
    pub fact: Fact,
    /// The epoch of the lease that it came through, and lapses with. The broker's and the API's facts have none.
    epoch: Option<i64>,
    /// Dropped once the fact is in the log, or the turn has ended without it.
    _waiter: Option<oneshot::Sender<()>>,
}

pub struct LiveTurn {
    /// The turn's row, as it was when this replica opened it.
    pub turn: Turn,
    pub admitted: Instant,
    pub span: tracing::Span,
    /// Bytes of model requests that the turn may have in the broker at once.
    pub call_allowance: Arc<Semaphore>,
    holdup: Mutex<Option<Holdup>>,
    role: Mutex<Role>,
    /// This replica has just admitted it, and no driver has loaded it here.
    pub(super) is_new: AtomicBool,
    /// Another replica has added more than deltas to its log.
    pub(super) advanced: Notify,
    /// Another replica has added to its inbox.
    pub(super) posted: Notify,
    /// The hub has forgotten the turn, normally because it is settled.
    pub(super) closed: CancellationToken,
    entries: mpsc::Sender<Entry>,
    /// `None` until the log has been read back.
    committed: watch::Sender<Option<Committed>>,
    news: broadcast::WeakSender<News>,
}

/// The other ends of a live turn's channels, for its recorder or its mirror. They close as the turn ends.
pub(super) struct Channels {
    entries: mpsc::Receiver<Entry>,
    /// Taken from `entries`, and not known to be in the ledger.
    pub pending: Vec<Entry>,
    news: broadcast::Sender<News>,
}

impl LiveTurn {
    pub(super) fn new(turn: Turn, is_new: bool) -> (Arc<Self>, Channels) {
        let (sender, receiver) = mpsc::channel(QUEUED_FACTS);
        let news = broadcast::Sender::new(BROADCAST_COMMITS);
        let age = Duration::from_millis(u64::try_from(store::now() - turn.created_at).unwrap_or(0));
        let span = tracing::info_span!(
            target: trace::TARGET,
            parent: None,
            "task",
            uhp.response_id = turn.id,
            uhp.session_id = turn.session_id,
            uhp.harness = turn.plan.harness,
            k8s.namespace.name = turn.tenant,
        );
        span.continue_trace(turn.plan.traceparent.as_deref());
        let live = Self {
            admitted: Instant::now().checked_sub(age).unwrap_or_else(Instant::now),
            span,
            turn,
            call_allowance: Arc::new(Semaphore::new(2 * MAX_BODY_BYTES)),
            holdup: Mutex::default(),
            role: Mutex::default(),
            is_new: is_new.into(),
            advanced: Notify::new(),
            posted: Notify::new(),
            closed: CancellationToken::new(),
            entries: sender,
            committed: watch::Sender::new(None),
            news: news.downgrade(),
        };
        (Arc::new(live), Channels { entries: receiver, pending: Vec::new(), news })
    }

    pub(super) fn role(&self) -> Role {
        self.role.lock().clone()
    }

    /// The epoch of its lease, while this replica owns it.
    pub(super) fn epoch(&self) -> Option<i64> {
        self.role.lock().lease.as_ref().map(TurnLease::epoch)
    }

    /// Makes this replica the owner, unless it has had this lease or a later one.
    pub(super) fn own(&self, lease: TurnLease) {
        let mut role = self.role.lock();
        let last_epoch = Some(lease.epoch());
        if last_epoch > role.last_epoch {
            std::mem::replace(&mut *role, Role { lease: Some(lease), last_epoch, ..Role::default() }).over.cancel();
        }
    }

    /// Ends the ownership that has this epoch. Facts that its driver has queued, or still queues, are dropped.
    pub(super) fn disown(&self, epoch: i64) {
        let mut role = self.role.lock();
        if role.lease.as_ref().is_some_and(|lease| lease.epoch() == epoch) {
            std::mem::replace(&mut *role, Role { last_epoch: Some(epoch), ..Role::default() }).over.cancel();
        }
    }

    /// Queues a fact for the turn's owner, whichever replica that is. One that comes after the end is dropped.
    pub async fn post(&self, fact: Fact) {
        self.enqueue(fact, None, None).await;
    }

    /// Posts a fact, and returns once it is in the log or the turn has ended without it.
    pub async fn post_and_wait(&self, fact: Fact) {
        let (waiter, done) = oneshot::channel();
        self.enqueue(fact, None, Some(waiter)).await;
        let _ = done.await;
    }

    pub(super) async fn enqueue(&self, fact: Fact, epoch: Option<i64>, waiter: Option<oneshot::Sender<()>>) {
        let _ = self.entries.send(Entry { fact, epoch, _waiter: waiter }).await;
    }

    /// Logs that the broker kept the turn from `target`. Repeats are left out, since they cost a Pod nothing.
    pub async fn note_refusal(&self, target: String, reason: &str) {
        let refusal = Refusal { target, reason: reason.to_owned() };
        if self.committed().await.findings.would_note(&refusal) {
            self.post_and_wait(Fact::Refused(refusal)).await;
        }
    }

    pub fn holdup(&self) -> Option<Holdup> {
        self.holdup.lock().clone()
    }

    /// Returns whether that is a change.
    pub fn set_holdup(&self, holdup: Option<Holdup>) -> bool {
        std::mem::replace(&mut *self.holdup.lock(), holdup.clone()) != holdup
    }

    pub async fn committed(&self) -> Committed {
        self.wait_for(|_| true).await
    }

    /// Waits until the turn has been dispatched, or has ended without that.
    pub async fn begun(&self) -> Committed {
        self.wait_for(|committed| committed.dispatch.is_some() || committed.outcome.is_some()).await
    }

    /// Runs `work` until it is done, or this replica has forgotten the turn.
    pub async fn while_open<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.closed.run_until_cancelled(work).await
    }

    pub async fn ended(&self) {
        self.outcome().await;
    }

    /// Waits for the turn's end.
    pub(super) async fn outcome(&self) -> Outcome {
        self.wait_for(|committed| committed.outcome.is_some()).await.outcome.expect("it was waited for")
    }

    pub(super) fn has_ended(&self) -> bool {
        self.committed.borrow().as_ref().is_some_and(|committed| committed.outcome.is_some())
    }

    pub(super) async fn wait_for(&self, is_wanted: impl Fn(&Committed) -> bool) -> Committed {
        let mut updates = self.committed.subscribe();
        let found = updates.wait_for(|committed| committed.as_ref().is_some_and(&is_wanted)).await;
        found.ok().and_then(|committed| committed.clone()).expect("the sender is a part of `self`")
    }

    /// News of each later commit, or `None` if there will be no more.
    pub(super) fn subscribe(&self) -> Option<broadcast::Receiver<News>> {
        Some(self.news.upgrade()?.subscribe())
    }

    /// Has the turn's readers look in the ledger for events that this replica did not see being committed.
    pub(super) fn send_readers_to_ledger(&self) {
        self.news.upgrade().inspect(|news| _ = news.send(News::Stored));
    }

    pub(super) fn publish(&self, fold: &Fold, epoch: Option<i64>) {
        self.committed.send_replace(Some(Committed {
            dispatch: fold.dispatch().cloned(),
            cursor: fold.cursor(),
            steps: fold.steps(),
            spend: fold.spend(),
            findings: fold.findings().clone(),
            outcome: fold.outcome().cloned(),
            epoch,
        }));
    }

    pub(super) fn publish_end(&self, outcome: Outcome) {
        self.committed.send_modify(|committed| committed.get_or_insert_default().outcome = Some(outcome));
    }
}

impl Channels {
    /// Waits for facts, and adds them to `pending`.
    pub async fn receive(&mut self) {
        self.entries.recv_many(&mut self.pending, QUEUED_FACTS).await;
    }

    /// Drops the pending facts of any lease but the one with this epoch.
    pub fn drop_lapsed(&mut self, current: Option<i64>) {
        self.pending.retain(|entry| entry.epoch.is_none() || entry.epoch == current);
    }

    pub fn pending_facts(&self) -> Vec<Fact> {
        self.pending.iter().map(|entry| entry.fact.clone()).collect()
    }

    /// Puts one fact in the place of all that are pending.
    pub fn replace_pending(&mut self, fact: Fact) {
        self.pending = vec![Entry { fact, epoch: None, _waiter: None }];
    }

    /// Passes committed events to the turn's readers.
    pub fn broadcast(&self, events: &Arc<[Event]>) {
        let news = match events.iter().map(|event| event.json.len()).sum() {
            0 => return,
            1..=MAX_BROADCAST_BYTES => News::Events(events.clone()),
            _ => News::Stored,
        };
        let _ = self.news.send(news);
    }
}
