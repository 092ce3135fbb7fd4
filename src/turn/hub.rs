//! The turns in progress that this replica has to do with. Each has a recorder while the replica owns it, and a
//! mirror while it does not.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::LiveTurn;
use super::lease::Lease;
use super::live::Channels;
use super::mirror::mirror;
use super::recorder::record;
use crate::link::{Fact, Outcome};
use crate::net::retry;
use crate::store::{self, Ledger, Signal, Term, Turn};

const LAST_CHECKPOINT_TIMEOUT: Duration = Duration::from_secs(20);
const BROADCAST_TURNS: usize = 1024;

pub struct Hub {
    pub(super) ledger: Ledger,
    turns: Mutex<HashMap<String, Arc<LiveTurn>>>,
    role: Mutex<Role>,
    /// The turns that any replica admits. `None` stands for any that were missed.
    pub(super) admissions: broadcast::Sender<Option<Arc<Turn>>>,
    deletions: watch::Sender<()>,
    missed_signals: watch::Sender<()>,
}

/// Whether this replica leads or follows, until that is `over`.
#[derive(Clone, Default)]
struct Role {
    leader: Option<Leader>,
    over: CancellationToken,
}

#[derive(Clone)]
struct Leader {
    term: Term,
    supervisor: mpsc::UnboundedSender<Lease>,
}

impl Hub {
    pub fn start(ledger: Ledger) -> Arc<Self> {
        let mut signals = ledger.signals();
        let hub = Arc::new(Self {
            ledger,
            turns: Mutex::default(),
            role: Mutex::default(),
            admissions: broadcast::Sender::new(BROADCAST_TURNS),
            deletions: watch::Sender::default(),
            missed_signals: watch::Sender::default(),
        });
        let listener = Arc::downgrade(&hub);
        tokio::spawn(async move {
            while let received @ (Ok(_) | Err(RecvError::Lagged(_))) = signals.recv().await
                && let Some(hub) = listener.upgrade()
            {
                hub.on_signal(received.unwrap_or(Signal::Missed));
            }
        });
        hub
    }

    /// Owns every open turn from now on, and yields the lease of each.
    pub fn lead(&self, term: Term) -> mpsc::UnboundedReceiver<Lease> {
        let (supervisor, leases) = mpsc::unbounded_channel();
        self.take_role(Role { leader: Some(Leader { term, supervisor }), ..Role::default() });
        leases
    }

    /// Mirrors every open turn from now on. Facts that drivers have queued, or still queue, are dropped.
    pub fn stop_leading(&self) {
        self.take_role(Role::default());
    }

    fn take_role(&self, role: Role) {
        std::mem::replace(&mut *self.role.lock(), role).over.cancel();
    }

    fn is_leading(&self) -> bool {
        self.role.lock().leader.is_some()
    }

    /// Fires when a session may have been deleted, through any replica.
    pub fn deletions(&self) -> watch::Receiver<()> {
        self.deletions.subscribe()
    }

    /// Fires when this replica may have missed any of the ledger's signals.
    pub(super) fn missed_signals(&self) -> watch::Receiver<()> {
        self.missed_signals.subscribe()
    }

    /// The turn, if this replica has it open.
    pub fn get(&self, id: &str) -> Option<Arc<LiveTurn>> {
        self.turns.lock().get(id).cloned()
    }

    /// The turn, opened if need be. `None` if there is no such turn, or it has been settled.
    pub async fn find(self: &Arc<Self>, id: &str) -> store::Result<Option<Arc<LiveTurn>>> {
        match self.get(id) {
            Some(live) => Ok(Some(live)),
            None => Ok(self.ledger.unsettled_turn(id).await?.map(|turn| self.open(turn))),
        }
    }

    pub fn open(self: &Arc<Self>, turn: Turn) -> Arc<LiveTurn> {
        let start = |turn| {
            let (live, channels) = LiveTurn::new(turn);
            tokio::spawn(self.clone().keep_open(live.clone(), channels));
            live
        };
        self.turns.lock().entry(turn.id.clone()).or_insert_with(|| start(turn)).clone()
    }

    /// Opens all unsettled turns. One that cannot be read holds up no other.
    pub(super) async fn open_unsettled_turns(self: &Arc<Self>) -> store::Result<()> {
        for id in self.ledger.unsettled_turn_ids().await? {
            match self.find(&id).await {
                Err(error @ store::Error::Invalid(_)) => tracing::error!(response = id, %error, "cannot read a turn"),
                found => _ = found?,
            }
        }
        Ok(())
    }

    pub(super) fn close(&self, id: &str) {
        if let Some(live) = self.turns.lock().remove(id) {
            live.closed.cancel();
        }
    }

    /// Returns once the turn has ended, by this cancel or before it.
    pub async fn cancel(self: &Arc<Self>, turn: Turn) {
        let mut open = turn.outcome.is_none().then(|| self.open(turn));
        while let Some(live) = open {
            live.post(Fact::End(Outcome::Cancelled)).await;
            open = self.await_end_or_reopening(&live).await;
        }
    }

    /// Returns once the turn has ended, or at once if there is no such turn to be read.
    pub async fn ended(self: &Arc<Self>, id: &str) {
        let mut open = self.find_with_retries(id).await;
        while let Some(live) = open {
            open = self.await_end_or_reopening(&live).await;
        }
    }

    /// `None` once the turn has ended. If it is closed before that, as after a panic, returns it opened anew.
    async fn await_end_or_reopening(self: &Arc<Self>, live: &LiveTurn) -> Option<Arc<LiveTurn>> {
        match live.closed.run_until_cancelled(live.ended()).await {
            Some(()) => None,
            None => self.find_with_retries(&live.turn.id).await,
        }
    }

    /// [`Self::find`], but it waits out an outage of the ledger.
    async fn find_with_retries(self: &Arc<Self>, id: &str) -> Option<Arc<LiveTurn>> {
        retry("find a turn", || self.find(id)).await.ok()?
    }

    /// Returns once the session is unreadable and its task has ended. Its rows and blobs follow.
    pub async fn delete_session(self: &Arc<Self>, tenant: &str, id: &str) -> store::Result<()> {
        // Twice: before, so that it does not fail for want of its Pod, and after, for one that slipped in.
        self.cancel_latest(tenant, id).await?;
        self.ledger.delete_session(id).await?;
        self.cancel_latest(tenant, id).await
    }

    async fn cancel_latest(self: &Arc<Self>, tenant: &str, session_id: &str) -> store::Result<()> {
        if let Some(turn) = self.ledger.latest_turn(tenant, session_id).await? {
            self.cancel(turn).await;
        }
        Ok(())
    }

    /// The sessions with a turn that has begun and is not settled. Only the leader knows them all.
    pub fn busy_sessions(&self) -> HashSet<String> {
        let turns = self.turns.lock();
        turns.values().filter(|live| live.may_have_begun()).map(|live| live.turn.session_id.clone()).collect()
    }

    /// Waits a while for the checkpoint of a turn that has ended, since a cancel ends a turn before it is saved.
    pub async fn await_last_checkpoint(self: &Arc<Self>, id: &str) -> store::Result<()> {
        // From the ledger, since a mirror may not show the end yet.
        if let Some(turn) = self.ledger.unsettled_turn(id).await?.filter(|turn| turn.outcome.is_some()) {
            let _ = tokio::time::timeout(LAST_CHECKPOINT_TIMEOUT, self.open(turn).closed.cancelled()).await;
        }
        Ok(())
    }

    fn on_signal(self: Arc<Self>, signal: Signal) {
        match signal {
            Signal::Admitted(id) => {
                let needs_owner = self.is_leading() && self.get(&id).is_none();
                if needs_owner || self.admissions.receiver_count() > 0 {
                    tokio::spawn(self.on_admission(id));
                }
            }
            Signal::Advanced(id) => {
                if let Some(live) = self.get(&id) {
                    live.advanced.notify_one();
                }
            }
            Signal::Posted(id) => {
                if let Some(live) = self.get(&id) {
                    live.posted.notify_one();
                }
            }
            Signal::SessionDeleted => self.deletions.send_replace(()),
            Signal::Missed => {
                for live in self.turns.lock().values() {
                    live.advanced.notify_one();
                    live.posted.notify_one();
                }
                let _ = self.admissions.send(None);
                self.deletions.send_replace(());
                self.missed_signals.send_replace(());
            }
        }
    }

    async fn on_admission(self: Arc<Self>, id: String) {
        if let Ok(Some(turn)) = retry("read a turn", || self.ledger.any_turn(&id)).await {
            let _ = self.admissions.send(Some(Arc::new(turn.clone())));
            if turn.outcome.is_none() && self.is_leading() {
                self.open(turn);
            }
        }
    }

    async fn keep_open(self: Arc<Self>, live: Arc<LiveTurn>, channels: Channels) {
        if AssertUnwindSafe(self.follow_roles(&live, channels)).catch_unwind().await.is_err() {
            tracing::error!(response = live.turn.id, "a turn's recorder or mirror panicked, so it is opened anew");
            self.close(&live.turn.id);
        }
    }

    /// Records or mirrors a turn, as this replica's role changes, until the turn is settled.
    async fn follow_roles(self: &Arc<Self>, live: &Arc<LiveTurn>, channels: Channels) {
        let mut channels = Some(channels);
        while !live.closed.is_cancelled() {
            let Role { leader, over } = self.role.lock().clone();
            let lease = leader.map(|Leader { term, supervisor }| {
                let lease = term.lease(&live.turn.id);
                let _ = supervisor.send(Lease { live: live.clone(), stored: lease.clone(), hub: self.clone() });
                lease
            });
            match (&mut channels, &lease) {
                (Some(channels), Some(lease)) => record(lease, live, channels, &over).await,
                (Some(channels), None) => mirror(&self.ledger, live, channels, &over).await,
                (None, _) => {}
            }
            if live.has_ended() {
                // That ends the live feeds, and releases whoever waits for a fact to be logged.
                channels = None;
            }
            tokio::select! {
                biased;
                () = over.cancelled() => {}
                () = live.closed.cancelled() => {}
                () = self.settled_elsewhere(live), if lease.is_none() => self.close(&live.turn.id),
            }
        }
    }

    async fn settled_elsewhere(&self, live: &LiveTurn) {
        while let Ok(Some(_)) = retry("read a turn", || self.ledger.unsettled_turn(&live.turn.id)).await {
            live.advanced.notified().await;
        }
    }
}
