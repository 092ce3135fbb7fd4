//! The turns in progress that this replica has to do with. Each has a recorder while the replica owns it, and a
//! mirror while it does not.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, mpsc, watch};

use super::LiveTurn;
use super::lease::Lease;
use super::live::{Channels, Role};
use super::mirror::mirror;
use super::recorder::record;
use crate::link::{Fact, Outcome};
use crate::net::retry;
use crate::store::{self, Ledger, Signal, Turn};

const LAST_CHECKPOINT_TIMEOUT: Duration = Duration::from_secs(20);
const BROADCAST_TURNS: usize = 1024;

pub struct Hub {
    pub(super) ledger: Ledger,
    turns: Mutex<HashMap<String, Arc<LiveTurn>>>,
    supervisor: mpsc::UnboundedSender<Lease>,
    /// The turns that any replica admits. `None` stands for any that were missed.
    pub(super) admissions: broadcast::Sender<Option<Arc<Turn>>>,
    deletions: watch::Sender<()>,
    moves: watch::Sender<()>,
    unowned_turns: watch::Sender<()>,
}

impl Hub {
    /// The hub, and the lease of each turn that this replica comes to own.
    pub fn start(ledger: Ledger) -> (Arc<Self>, mpsc::UnboundedReceiver<Lease>) {
        let mut signals = ledger.signals();
        let (supervisor, leases) = mpsc::unbounded_channel();
        let hub = Arc::new(Self {
            ledger,
            turns: Mutex::default(),
            supervisor,
            admissions: broadcast::Sender::new(BROADCAST_TURNS),
            deletions: watch::Sender::default(),
            moves: watch::Sender::default(),
            unowned_turns: watch::Sender::default(),
        });
        let listener = Arc::downgrade(&hub);
        tokio::spawn(async move {
            while let received @ (Ok(_) | Err(RecvError::Lagged(_))) = signals.recv().await
                && let Some(hub) = listener.upgrade()
            {
                hub.on_signal(received.unwrap_or(Signal::Missed));
            }
        });
        (hub, leases)
    }

    /// Fires when a session may have been deleted, through any replica.
    pub fn deletions(&self) -> watch::Receiver<()> {
        self.deletions.subscribe()
    }

    /// Fires when turns may have been given to this replica, or taken from it.
    pub(super) fn moves(&self) -> watch::Receiver<()> {
        self.moves.subscribe()
    }

    /// Fires when turns may be without an owner.
    pub(super) fn unowned_turns(&self) -> watch::Receiver<()> {
        self.unowned_turns.subscribe()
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

    /// Opens the turn if need be, and owns it if its row says so.
    pub fn open(self: &Arc<Self>, turn: Turn) -> Arc<LiveTurn> {
        self.open_as(turn, false)
    }

    /// [`Self::open`], for a turn that this replica has just admitted.
    pub fn open_new(self: &Arc<Self>, turn: Turn) -> Arc<LiveTurn> {
        self.open_as(turn, true)
    }

    fn open_as(self: &Arc<Self>, turn: Turn, is_new: bool) -> Arc<LiveTurn> {
        let lease = self.ledger.lease(&turn);
        let mut channels = None;
        let mut new = |turn| {
            let (live, its_channels) = LiveTurn::new(turn, is_new);
            channels = Some(its_channels);
            live
        };
        let live = self.turns.lock().entry(turn.id.clone()).or_insert_with(|| new(turn)).clone();
        if let Some(lease) = lease {
            live.own(lease);
        }
        if let Some(channels) = channels {
            tokio::spawn(self.clone().keep_open(live.clone(), channels));
        }
        live
    }

    /// Owns the turns that the ledger gives this replica, and no others. One that cannot be read holds up no other.
    pub(super) async fn sync_ownership(self: &Arc<Self>) -> store::Result<()> {
        // Before the query, which cannot show a turn that is admitted meanwhile.
        let held: Vec<_> = self.turns.lock().values().filter_map(|live| Some((live.clone(), live.epoch()?))).collect();
        let owned = self.ledger.owned_turns().await?;
        let epochs: HashMap<_, _> = owned.iter().map(|(id, epoch)| (id, *epoch)).collect();
        for (live, epoch) in held {
            if epochs.get(&live.turn.id) != Some(&epoch) {
                live.disown(epoch);
            }
        }
        for (id, epoch) in &owned {
            if self.get(id).and_then(|live| live.epoch()) != Some(*epoch) {
                match self.ledger.unsettled_turn(id).await {
                    Err(error @ store::Error::Invalid(_)) => {
                        tracing::error!(response = id, %error, "cannot read a turn")
                    }
                    found => _ = found?.map(|turn| self.open(turn)),
                }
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
            Signal::Admitted(id) if self.admissions.receiver_count() > 0 => _ = tokio::spawn(self.announce(id)),
            Signal::Assigned { turn_id, owner } if owner == self.ledger.replica() => {
                _ = tokio::spawn(self.take_on(turn_id))
            }
            Signal::Admitted(_)
            | Signal::Assigned { .. }
            | Signal::Progressed { .. }
            | Signal::Active { .. }
            | Signal::MessageQueued
            | Signal::DeliveryDue
            | Signal::EnvironmentChanged { .. }
            | Signal::Triggered { .. } => {}
            Signal::Moved => self.moves.send_replace(()),
            Signal::Unowned => self.unowned_turns.send_replace(()),
            Signal::Streamed(ids) => {
                let turns = self.turns.lock();
                let mirrored = ids.iter().filter_map(|id| turns.get(id)).filter(|live| live.epoch().is_none());
                mirrored.for_each(|live| live.send_readers_to_ledger());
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
                self.moves.send_replace(());
            }
        }
    }

    async fn announce(self: Arc<Self>, id: String) {
        if let Ok(Some(turn)) = retry("read a turn", || self.ledger.any_turn(&id)).await {
            let _ = self.admissions.send(Some(Arc::new(turn)));
        }
    }

    async fn take_on(self: Arc<Self>, id: String) {
        if let Ok(Some(turn)) = retry("read a turn", || self.ledger.unsettled_turn(&id)).await {
            self.open(turn);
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
            let Role { lease, over, .. } = live.role();
            if let Some(stored) = lease.clone() {
                let _ =
                    self.supervisor.send(Lease { live: live.clone(), stored, over: over.clone(), hub: self.clone() });
            }
            match (&mut channels, &lease) {
                (Some(channels), Some(lease)) => record(lease, live, channels, &over).await,
                (Some(channels), None) => mirror(&self.ledger, live, channels, &over).await,
                (None, _) => {}
            }
            if live.has_ended() {
                // That ends the live feeds, and releases whoever waits for a fact to be logged.
                channels = None;
            } else if let Some(lease) = &lease {
                live.disown(lease.epoch());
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
