//! The turns in progress. Each has one recorder, which puts its facts in order, folds them,
//! commits them, and only then lets anyone see them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, broadcast, mpsc, oneshot, watch};

use tokio_util::sync::CancellationToken;

use crate::link::{Barred, Dispatch, Fact, Findings, Fold, Outcome};
use crate::net::insist;
use crate::provider::{MAX_BODY_BYTES, Spend};
use crate::store::{Append, Ledger, Log, Turn};
use crate::telemetry::trace::{Span, SpanKind};
use crate::uhp::Event;

const QUEUED_FACTS: usize = 256;
/// A reader that falls further behind than this many commits reads from the ledger instead.
const BROADCAST_COMMITS: usize = 32;
const WIND_DOWN: std::time::Duration = std::time::Duration::from_secs(20);
const BROADCAST_TURNS: usize = 1024;

pub struct Hub {
    pub(super) ledger: Ledger,
    turns: Mutex<HashMap<String, Arc<LiveTurn>>>,
    opened: broadcast::Sender<Arc<Turn>>,
}

/// What is committed of a turn.
#[derive(Clone, Default)]
pub struct State {
    pub dispatch: Option<Dispatch>,
    pub cursor: u64,
    pub steps: u32,
    reported: Spend,
    pub findings: Findings,
    pub outcome: Option<Outcome>,
}

type Entry = (Fact, Option<oneshot::Sender<()>>);

pub struct LiveTurn {
    /// As it was when the turn was opened.
    pub turn: Turn,
    pub opened: Instant,
    pub span: Span,
    /// Bytes of model requests that the turn may have in the broker at once.
    pub call_allowance: Arc<Semaphore>,
    /// The reason and message of whatever holds up its start.
    pub holdup: Mutex<Option<(&'static str, String)>>,
    /// What its calls are thought to have used beyond what providers reported.
    estimated: Mutex<Spend>,
    facts: mpsc::Sender<Entry>,
    closed: CancellationToken,
    /// `None` until the log has been read back.
    state: watch::Receiver<Option<State>>,
    events: broadcast::WeakSender<Arc<[Event]>>,
}

impl Hub {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, turns: Mutex::default(), opened: broadcast::Sender::new(BROADCAST_TURNS) }
    }

    pub fn get(&self, id: &str) -> Option<Arc<LiveTurn>> {
        self.turns.lock().get(id).cloned()
    }

    /// The live form of `turn`, and whether this call opened it.
    pub fn open(&self, turn: Turn) -> (Arc<LiveTurn>, bool) {
        let mut turns = self.turns.lock();
        if let Some(live) = turns.get(&turn.id) {
            return (live.clone(), false);
        }
        let (facts, entries) = mpsc::channel(QUEUED_FACTS);
        let (publish, state) = watch::channel(None);
        let events = broadcast::Sender::new(BROADCAST_COMMITS);
        let span = Span::continuing(turn.plan.traceparent.as_deref(), "task".into(), SpanKind::Internal);
        span.set("uhp.response_id", turn.id.clone()).set("uhp.session_id", turn.session_id.clone());
        span.set("k8s.namespace.name", turn.tenant.clone()).set("uhp.harness", turn.plan.harness.clone());
        let live = Arc::new(LiveTurn {
            opened: Instant::now(),
            span,
            turn: turn.clone(),
            call_allowance: Arc::new(Semaphore::new(2 * MAX_BODY_BYTES)),
            holdup: Mutex::default(),
            estimated: Mutex::default(),
            facts,
            closed: CancellationToken::new(),
            state,
            events: events.downgrade(),
        });
        turns.insert(turn.id.clone(), live.clone());
        let _ = self.opened.send(Arc::new(turn.clone()));
        tokio::spawn(record(self.ledger.clone(), turn, entries, publish, events));
        (live, true)
    }

    pub fn close(&self, id: &str) {
        if let Some(live) = self.turns.lock().remove(id) {
            live.closed.cancel();
        }
    }

    /// The turns in progress, and each that is opened from now on.
    pub(super) fn watch(&self) -> (Vec<Arc<Turn>>, broadcast::Receiver<Arc<Turn>>) {
        let turns = self.turns.lock();
        (turns.values().map(|live| Arc::new(live.turn.clone())).collect(), self.opened.subscribe())
    }

    /// A cancel ends a turn before its checkpoint is saved. This waits a while for that.
    pub async fn await_last_checkpoint(&self, id: &str) {
        if let Some(live) = self.get(id)
            && live.state().await.outcome.is_some()
        {
            let _ = tokio::time::timeout(WIND_DOWN, live.closed.cancelled()).await;
        }
    }
}

impl LiveTurn {
    /// Queues a fact. One that comes after the end is dropped.
    pub async fn submit(&self, fact: Fact) {
        let _ = self.facts.send((fact, None)).await;
    }

    /// Returns once the fact is durable, or the turn has ended without it.
    pub async fn commit(&self, fact: Fact) {
        let (done, committed) = oneshot::channel();
        let _ = self.facts.send((fact, Some(done))).await;
        let _ = committed.await;
    }

    pub fn add_estimate(&self, more: Spend) {
        let mut estimated = self.estimated.lock();
        *estimated = estimated.plus(more);
    }

    pub async fn spend(&self) -> Spend {
        self.state().await.reported.plus(*self.estimated.lock())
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

    pub async fn ended(&self) {
        self.wait_for(|state| state.outcome.is_some()).await;
    }

    pub async fn begun(&self) {
        self.wait_for(|state| state.dispatch.is_some() || state.outcome.is_some()).await;
    }

    async fn wait_for(&self, wanted: fn(&State) -> bool) -> State {
        let mut states = self.state.clone();
        let state =
            states.wait_for(|state| state.as_ref().is_some_and(wanted)).await.ok().and_then(|state| state.clone());
        // A recorder stops early only when the process does.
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

impl State {
    fn of(fold: &Fold) -> Self {
        Self {
            dispatch: fold.dispatch().cloned(),
            cursor: fold.cursor(),
            steps: fold.steps(),
            reported: Spend {
                tokens: fold.tokens().unwrap_or_default().total(),
                cost: fold.findings().cost.unwrap_or_default(),
            },
            findings: fold.findings().clone(),
            outcome: fold.outcome().cloned(),
        }
    }
}

async fn record(
    ledger: Ledger,
    turn: Turn,
    mut entries: mpsc::Receiver<Entry>,
    state: watch::Sender<Option<State>>,
    events: broadcast::Sender<Arc<[Event]>>,
) {
    let (mut fold, mut position) = match insist("read a turn's log", || ledger.log(&turn.id)).await {
        Log::Running { head, facts } => (Fold::replay(head, &facts), facts.len()),
        Log::Ended(outcome) => {
            state.send_replace(Some(State { outcome: Some(outcome), ..State::default() }));
            return;
        }
    };
    state.send_replace(Some(State::of(&fold)));

    let mut batch = Vec::new();
    while fold.outcome().is_none() && entries.recv_many(&mut batch, QUEUED_FACTS).await > 0 {
        let (facts, waiting): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
        let append = Arc::new(Append::fold(&turn, &mut fold, position, facts));
        position += waiting.len();
        insist("append to a turn's log", || ledger.append(append.clone())).await;

        state.send_replace(Some(State::of(&fold)));
        if !append.events.is_empty() {
            let _ = events.send(append.events.clone());
        }
        waiting.into_iter().flatten().for_each(|done| _ = done.send(()));
    }
}
