//! The turns in progress that this replica has to do with. Each has a recorder while the replica leads, and a
//! mirror while it does not.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, broadcast, mpsc};
use tokio_util::sync::CancellationToken;

use super::LiveTurn;
use super::live::Desk;
use super::mirror::mirror;
use super::recorder::record;
use crate::link::{Fact, Outcome};
use crate::net::insist;
use crate::store::{self, Ledger, Signal, Turn};

const WIND_DOWN: Duration = Duration::from_secs(20);
const BROADCAST_TURNS: usize = 1024;

pub struct Hub {
    pub(super) ledger: Ledger,
    turns: Mutex<HashMap<String, Arc<LiveTurn>>>,
    role: Mutex<Role>,
    /// Those of all replicas. `None` stands for any that were missed.
    pub(super) admissions: broadcast::Sender<Option<Arc<Turn>>>,
    /// A session has been deleted, through any replica.
    pub deletions: Notify,
}

#[derive(Clone, Default)]
struct Role {
    /// The term's ledger, and the way to its drivers.
    lead: Option<(Ledger, mpsc::UnboundedSender<Arc<LiveTurn>>)>,
    over: CancellationToken,
}

impl Hub {
    pub fn start(ledger: Ledger) -> Arc<Self> {
        let mut signals = ledger.signals();
        let hub = Arc::new(Self {
            ledger,
            turns: Mutex::default(),
            role: Mutex::default(),
            admissions: broadcast::Sender::new(BROADCAST_TURNS),
            deletions: Notify::new(),
        });
        let listener = Arc::downgrade(&hub);
        tokio::spawn(async move {
            while let received @ (Ok(_) | Err(RecvError::Lagged(_))) = signals.recv().await
                && let Some(hub) = listener.upgrade()
            {
                hub.hear(received.unwrap_or(Signal::Missed));
            }
        });
        hub
    }

    /// Records turns through `ledger` from now on, and yields each that needs a driver.
    pub fn lead(&self, ledger: Ledger) -> mpsc::UnboundedReceiver<Arc<LiveTurn>> {
        let (drivers, turns) = mpsc::unbounded_channel();
        self.take_role(Role { lead: Some((ledger, drivers)), ..Role::default() });
        turns
    }

    /// Every driver must have stopped.
    pub fn stop_leading(&self) {
        self.take_role(Role::default());
    }

    fn take_role(&self, role: Role) {
        std::mem::replace(&mut *self.role.lock(), role).over.cancel();
    }

    /// Only if this replica has it open.
    pub fn get(&self, id: &str) -> Option<Arc<LiveTurn>> {
        self.turns.lock().get(id).cloned()
    }

    /// `None` if there is no such turn, or it has been settled.
    pub async fn find(self: &Arc<Self>, id: &str) -> store::Result<Option<Arc<LiveTurn>>> {
        match self.get(id) {
            Some(live) => Ok(Some(live)),
            None => Ok(self.ledger.unsettled_turn(id).await?.map(|turn| self.open(turn))),
        }
    }

    pub fn open(self: &Arc<Self>, turn: Turn) -> Arc<LiveTurn> {
        let start = |turn| {
            let (live, desk) = LiveTurn::new(turn);
            tokio::spawn(self.clone().keep(live.clone(), desk));
            live
        };
        self.turns.lock().entry(turn.id.clone()).or_insert_with(|| start(turn)).clone()
    }

    pub fn close(&self, id: &str) {
        if let Some(live) = self.turns.lock().remove(id) {
            live.closed.cancel();
        }
    }

    /// Returns once the turn has ended, by this cancel or before it.
    pub async fn cancel(self: &Arc<Self>, turn: Turn) {
        if turn.outcome.is_none() {
            let live = self.open(turn);
            live.submit(Fact::End(Outcome::Cancelled)).await;
            live.ended().await;
        }
    }

    /// Returns once the turn has ended, or at once if there is no such turn.
    pub async fn ended(self: &Arc<Self>, id: &str) {
        if let Some(live) = insist("find a turn", || self.find(id)).await {
            live.ended().await;
        }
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

    /// Those with a turn that has begun and is not settled. Only the leader knows them all.
    pub fn busy_sessions(&self) -> HashSet<String> {
        self.turns.lock().values().filter(|live| live.has_begun()).map(|live| live.turn.session_id.clone()).collect()
    }

    /// A cancel ends a turn before its checkpoint is saved. This waits a while for that.
    pub async fn await_last_checkpoint(self: &Arc<Self>, id: &str) -> store::Result<()> {
        // From the ledger, since a mirror may not show the end yet.
        if let Some(turn) = self.ledger.unsettled_turn(id).await?.filter(|turn| turn.outcome.is_some()) {
            let _ = tokio::time::timeout(WIND_DOWN, self.open(turn).closed.cancelled()).await;
        }
        Ok(())
    }

    fn hear(self: Arc<Self>, signal: Signal) {
        let is_leading = self.role.lock().lead.is_some();
        let live = match &signal {
            Signal::Admitted(id) | Signal::Advanced(id) | Signal::Posted(id) => self.get(id),
            Signal::SessionDeleted | Signal::Missed => None,
        };
        match (signal, live) {
            (Signal::Admitted(id), live) if (is_leading && live.is_none()) || self.admissions.receiver_count() > 0 => {
                tokio::spawn(self.announce(id));
            }
            (Signal::Advanced(_), Some(live)) => live.advanced.notify_one(),
            (Signal::Posted(_), Some(live)) => live.posted.notify_one(),
            (Signal::SessionDeleted, _) => self.deletions.notify_one(),
            (Signal::Missed, _) => {
                for live in self.turns.lock().values() {
                    live.advanced.notify_one();
                    live.posted.notify_one();
                }
                let _ = self.admissions.send(None);
                // The sweep that follows opens the turns that were missed.
                self.deletions.notify_one();
            }
            _ => {}
        }
    }

    async fn announce(self: Arc<Self>, id: String) {
        if let Some(turn) = insist("read a turn", || self.ledger.any_turn(&id)).await {
            let _ = self.admissions.send(Some(Arc::new(turn.clone())));
            if turn.outcome.is_none() && self.role.lock().lead.is_some() {
                self.open(turn);
            }
        }
    }

    /// Takes a turn through this replica's roles until it is settled.
    async fn keep(self: Arc<Self>, live: Arc<LiveTurn>, desk: Desk) {
        let mut desk = Some(desk);
        while !live.closed.is_cancelled() {
            let Role { lead, over } = self.role.lock().clone();
            if let Some(desk) = &mut desk {
                desk.clear();
            }
            if let Some((_, drivers)) = &lead {
                let _ = drivers.send(live.clone());
            }
            if let Some(open) = &mut desk {
                match &lead {
                    Some((ledger, _)) => _ = record(ledger, &live, open, &over).await,
                    None => mirror(&self.ledger, &live, open, &over).await,
                }
                if open.has_ended() {
                    desk = None;
                }
            }
            tokio::select! {
                biased;
                () = over.cancelled() => {}
                () = live.closed.cancelled() => {}
                () = self.settled(&live), if lead.is_none() => self.close(&live.turn.id),
            }
        }
    }

    async fn settled(&self, live: &LiveTurn) {
        while insist("read a turn", || self.ledger.unsettled_turn(&live.turn.id)).await.is_some() {
            live.advanced.notified().await;
        }
    }
}
