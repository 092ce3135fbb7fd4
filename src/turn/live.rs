//! A turn in progress, as any part of a replica can see it and add to it.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, broadcast, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::link::{Barred, Dispatch, Fact, Findings, Fold, Frame, Outcome};
use crate::provider::{MAX_BODY_BYTES, Spend};
use crate::store::Turn;
use crate::telemetry::trace::{Span, SpanKind};
use crate::uhp::Event;

pub(super) const QUEUED_FACTS: usize = 256;
/// A reader that falls further behind than this many commits reads from the ledger instead.
const BROADCAST_COMMITS: usize = 32;

/// What is committed of a turn.
#[derive(Clone, Default)]
pub struct State {
    pub dispatch: Option<Dispatch>,
    pub cursor: u64,
    pub steps: u32,
    pub spend: Spend,
    pub findings: Findings,
    pub outcome: Option<Outcome>,
    /// It comes from this replica's recorder, and so cannot be behind the ledger.
    is_recorded: bool,
}

pub(super) struct Entry {
    pub fact: Fact,
    /// It lapses if this replica stops leading, since the next leader's driver finds out for itself.
    pub is_drivers: bool,
    /// Dropped once the fact is in the log, or the turn has ended without it.
    pub _waiter: Option<oneshot::Sender<()>>,
}

pub struct LiveTurn {
    /// As it was when the turn was opened.
    pub turn: Turn,
    pub opened: Instant,
    pub span: Span,
    /// Bytes of model requests that the turn may have in the broker at once.
    pub call_allowance: Arc<Semaphore>,
    /// The reason and message of whatever holds up its start.
    pub holdup: Mutex<Option<(&'static str, String)>>,
    /// Another replica has added to its log.
    pub(super) advanced: Notify,
    pub(super) posted: Notify,
    pub(super) closed: CancellationToken,
    facts: mpsc::Sender<Entry>,
    /// `None` until the log has been read back.
    state: watch::Receiver<Option<State>>,
    events: broadcast::WeakSender<Arc<[Event]>>,
}

/// The other ends of a live turn's channels, for its recorder or its mirror.
pub(super) struct Desk {
    pub entries: mpsc::Receiver<Entry>,
    /// Taken from `entries`, and not known to be in the ledger.
    pub pending: Vec<Entry>,
    pub state: watch::Sender<Option<State>>,
    /// An empty batch sends the readers to the ledger.
    pub events: broadcast::Sender<Arc<[Event]>>,
}

impl LiveTurn {
    pub(super) fn new(turn: Turn) -> (Arc<Self>, Desk) {
        let (facts, entries) = mpsc::channel(QUEUED_FACTS);
        let (publish, state) = watch::channel(None);
        let events = broadcast::Sender::new(BROADCAST_COMMITS);
        let span = Span::continuing(turn.plan.traceparent.as_deref(), "task".into(), SpanKind::Internal);
        span.set("uhp.response_id", turn.id.clone()).set("uhp.session_id", turn.session_id.clone());
        span.set("k8s.namespace.name", turn.tenant.clone()).set("uhp.harness", turn.plan.harness.clone());
        let live = Self {
            opened: Instant::now(),
            span,
            turn,
            call_allowance: Arc::new(Semaphore::new(2 * MAX_BODY_BYTES)),
            holdup: Mutex::default(),
            advanced: Notify::new(),
            posted: Notify::new(),
            closed: CancellationToken::new(),
            facts,
            state,
            events: events.downgrade(),
        };
        (Arc::new(live), Desk { entries, pending: Vec::new(), state: publish, events })
    }

    /// Queues a fact. One that comes after the end is dropped.
    pub async fn submit(&self, fact: Fact) {
        let _ = self.facts.send(Entry { fact, is_drivers: false, _waiter: None }).await;
    }

    /// Returns once the fact is in the log, or the turn has ended without it.
    pub async fn commit(&self, fact: Fact) {
        self.enter(fact, false).await;
    }

    /// [`Self::commit`], for the turn's driver.
    pub async fn decide(&self, fact: Fact) {
        self.enter(fact, true).await;
    }

    /// [`Self::submit`], for the turn's driver.
    pub async fn transcribe(&self, frame: Frame, cursor: u64) {
        let _ = self.facts.send(Entry { fact: Fact::Frame { frame, cursor }, is_drivers: true, _waiter: None }).await;
    }

    async fn enter(&self, fact: Fact, is_drivers: bool) {
        let (waiter, done) = oneshot::channel();
        let _ = self.facts.send(Entry { fact, is_drivers, _waiter: Some(waiter) }).await;
        let _ = done.await;
    }

    /// A repeat, or one too many, is not even logged, since it costs a Pod nothing.
    pub async fn note_refusal(&self, target: String, reason: &str) {
        let barred = Barred { target, reason: reason.to_owned() };
        if self.state().await.findings.would_note(&barred) {
            self.commit(Fact::Refused(barred)).await;
        }
    }

    pub async fn state(&self) -> State {
        self.wait_for(|_| true).await
    }

    /// What a driver has to start from. It does not return for a turn that has ended.
    pub async fn recorded_state(&self) -> State {
        self.wait_for(|state| state.is_recorded && state.outcome.is_none()).await
    }

    pub async fn ended(&self) {
        self.wait_for(|state| state.outcome.is_some()).await;
    }

    pub async fn begun(&self) -> State {
        self.wait_for(|state| state.dispatch.is_some() || state.outcome.is_some()).await
    }

    pub(super) fn has_begun(&self) -> bool {
        self.state.borrow().as_ref().is_none_or(|state| state.dispatch.is_some())
    }

    async fn wait_for(&self, wanted: fn(&State) -> bool) -> State {
        let mut states = self.state.clone();
        let state =
            states.wait_for(|state| state.as_ref().is_some_and(wanted)).await.ok().and_then(|state| state.clone());
        match state {
            Some(state) => state,
            None => std::future::pending().await,
        }
    }

    /// The events of each later commit, or `None` if there will be no more.
    pub(super) fn subscribe(&self) -> Option<broadcast::Receiver<Arc<[Event]>>> {
        Some(self.events.upgrade()?.subscribe())
    }
}

impl Desk {
    pub fn publish(&self, fold: &Fold, is_recorded: bool) {
        self.state.send_replace(Some(State {
            dispatch: fold.dispatch().cloned(),
            cursor: fold.cursor(),
            steps: fold.steps(),
            spend: fold.spend(),
            findings: fold.findings().clone(),
            outcome: fold.outcome().cloned(),
            is_recorded,
        }));
    }

    pub fn publish_end(&self, outcome: Outcome) {
        self.state.send_modify(|state| state.get_or_insert_default().outcome = Some(outcome));
    }

    pub fn has_ended(&self) -> bool {
        self.state.borrow().as_ref().is_some_and(|state| state.outcome.is_some())
    }

    /// Leaves nothing of a term that is over.
    pub fn clear(&mut self) {
        self.pending.extend(std::iter::from_fn(|| self.entries.try_recv().ok()));
        self.pending.retain(|entry| !entry.is_drivers);
        self.state.send_modify(|state| state.iter_mut().for_each(|state| state.is_recorded = false));
    }
}
