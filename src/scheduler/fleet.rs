//! What the rest of the leader can ask of a tenant's scheduling loop, and see of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::concurrency::Gate;
use super::demand::Demand;
use crate::crd::PoolStatus;
use crate::link::Binding;
use crate::pod::Runner;
use crate::store::{self, Turn};
use crate::turn::LiveTurn;

/// A tenant's Pods as a whole.
pub struct Fleet {
    tenant_removed: CancellationToken,
    /// Brings the loop's next pass forward.
    pub(super) wake: Notify,
    progress: watch::Sender<()>,
    /// Turns that a ResourceQuota has refused hold it one after another, between their tries.
    pub(super) quota_line: tokio::sync::Mutex<()>,
    pub(super) shared: Mutex<Shared>,
}

#[derive(Default)]
pub(super) struct Shared {
    /// The turns that need a Pod, by their ids, which sort by age.
    pub requests: BTreeMap<String, Request>,
    /// When recent turns needed Pods, by harness.
    pub demand: HashMap<String, Demand>,
    /// When a ResourceQuota last had no room for a turn's Pod.
    pub quota_full_at: Option<Instant>,
    /// One Pod is to make way for that turn's.
    pub needs_quota_room: bool,
    /// The names of the Pods that are warm, or may be. `None` until those of an earlier leader have been looked at.
    pub warm_pods: Option<HashSet<String>>,
    /// By harness.
    pub pool_statuses: HashMap<String, PoolStatus>,
    /// By harness, for those that limit how many of their tasks run at once.
    pub gates: HashMap<String, Gate>,
}

/// A turn's wait for a Pod.
pub(super) struct Request {
    pub live: Arc<LiveTurn>,
    /// Equal to that of the warm Pods which it can use.
    pub fit: String,
    /// Its session has a Pod, whose place the new one takes.
    pub is_swap: bool,
    /// It has found no room.
    pub is_queued: bool,
    pub answer: oneshot::Sender<store::Result<Assigned>>,
}

/// A Pod that the ledger has given to a turn's session.
pub(super) struct Assigned {
    pub name: String,
    /// `None` if it has yet to start.
    pub ready: Option<(Binding, Runner)>,
}

impl Fleet {
    pub(super) fn new(tenant_removed: CancellationToken) -> Self {
        Self {
            tenant_removed,
            wake: Notify::new(),
            progress: watch::Sender::default(),
            quota_line: tokio::sync::Mutex::default(),
            shared: Mutex::default(),
        }
    }

    pub(super) fn is_removed(&self) -> bool {
        self.tenant_removed.is_cancelled()
    }

    /// Says that one of the tenant's turns has begun, ended or been settled.
    pub fn note_progress(&self) {
        self.progress.send_replace(());
    }

    /// Fires after each [`Self::note_progress`].
    pub fn progress(&self) -> watch::Receiver<()> {
        self.progress.subscribe()
    }

    /// The names of the warm Pods. `None` while any Pod might be one.
    pub fn warm_pods(&self) -> Option<HashSet<String>> {
        self.shared.lock().warm_pods.clone()
    }

    pub fn pool_status(&self, harness: &str) -> Option<PoolStatus> {
        self.shared.lock().pool_statuses.get(harness).cloned()
    }

    /// Whether a turn that goes before this one is waiting for room.
    pub(super) fn has_prior_waiter(&self, turn: &Turn) -> bool {
        let rank = |turn: &Turn| (turn.applied, turn.id.clone());
        let own_rank = rank(turn);
        self.shared.lock().requests.values().any(|request| request.is_queued && rank(&request.live.turn) < own_rank)
    }

    /// Waits until the turn's session has been given a Pod. Dropping the future leaves the queue.
    pub(super) async fn request(&self, live: &Arc<LiveTurn>, fit: String, is_swap: bool) -> store::Result<Assigned> {
        let (answer, answered) = oneshot::channel();
        let _ticket = Ticket { fleet: self, turn_id: &live.turn.id };
        {
            let mut shared = self.shared.lock();
            shared.demand.entry(live.turn.plan.harness.clone()).or_default().note(Instant::now());
            let request = Request { live: live.clone(), fit, is_swap, is_queued: false, answer };
            shared.requests.insert(live.turn.id.clone(), request);
        }
        self.wake.notify_one();
        // The loop drops a request unanswered only as its term ends.
        answered.await.unwrap_or(Err(store::Error::Fenced))
    }
}

/// Withdraws a turn's request when it is dropped.
struct Ticket<'a> {
    fleet: &'a Fleet,
    turn_id: &'a str,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if self.fleet.shared.lock().requests.remove(self.turn_id).is_some() {
            self.fleet.wake.notify_one();
        }
    }
}
