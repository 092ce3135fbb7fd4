//! A tenant's Pods as a whole: how many it may have, who gets the next, and the warm ones.
//!
//! None of this is stored. A Pod becomes a session's by a unique row in the ledger, and its runner
//! takes one session, so nothing that is known or forgotten here can give one Pod to two.

mod demand;
pub mod keeper;
mod queue;

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use self::demand::Demand;
use crate::crd::PoolStatus;
use crate::link::Binding;
use crate::pod::Runner;

#[derive(Default)]
pub struct Fleet {
    /// Held while Pods are counted and one is added.
    counting: tokio::sync::Mutex<()>,
    /// Fires when there may be room for a Pod, or a pool may need attention.
    changed: watch::Sender<()>,
    /// Turns that a ResourceQuota has refused hold it one after another, between their tries.
    quota_line: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The ids of the turns that need a Pod, which sort by age.
    queue: BTreeSet<String>,
    /// The first of them has found no room.
    is_full: bool,
    /// When a ResourceQuota last had no room for a turn's Pod.
    quota_full_at: Option<Instant>,
    /// An idle session is to yield its Pod for that.
    wants_quota: bool,
    /// By name. Empty until the Pods of an earlier operator have been looked at.
    warm: HashMap<String, WarmPod>,
    is_surveyed: bool,
    /// How many Pods the pools lack of their least sizes.
    deficit: usize,
    /// By harness.
    demand: HashMap<String, Demand>,
    reports: HashMap<String, PoolStatus>,
}

/// How many idle sessions have to yield their Pods.
pub struct Shortage {
    for_tasks: usize,
    for_pools: usize,
}

impl Shortage {
    /// Whether one more session is needed, which is then counted.
    pub fn cover(&mut self, yields_to_pools: bool) -> bool {
        let lacking = if self.for_tasks == 0 && yields_to_pools { &mut self.for_pools } else { &mut self.for_tasks };
        lacking.checked_sub(1).map(|fewer| *lacking = fewer).is_some()
    }
}

struct WarmPod {
    harness: String,
    /// Equal for the Pods that a turn could use.
    fit: String,
    /// Changes with all that the Pod was prepared for.
    recipe: String,
    born: Instant,
    warmth: Warmth,
}

enum Warmth {
    Starting(AbortHandle),
    Ready(Binding, Runner),
    /// Its row in the ledger is being written.
    Taken,
}

impl Fleet {
    /// Whether a turn from before this one is waiting for room.
    pub fn has_older_waiter(&self, turn_id: &str) -> bool {
        let state = self.state.lock();
        state.is_full && state.queue.first().is_some_and(|first| first.as_str() < turn_id)
    }

    pub fn stir(&self) {
        self.changed.send_replace(());
    }

    /// `None` while any Pod might be warm.
    pub fn warm_pods(&self) -> Option<Vec<String>> {
        let state = self.state.lock();
        state.is_surveyed.then(|| state.warm.keys().cloned().collect())
    }

    pub fn report(&self, harness: &str) -> Option<PoolStatus> {
        self.state.lock().reports.get(harness).cloned()
    }
}

impl State {
    /// The caller deletes the Pod.
    fn discard(&mut self, name: &str) {
        if let Some(WarmPod { warmth: Warmth::Starting(start), .. }) = self.warm.remove(name) {
            start.abort();
        }
    }
}

impl WarmPod {
    fn is_ready(&self) -> bool {
        matches!(self.warmth, Warmth::Ready(..))
    }

    fn is_free(&self) -> bool {
        !matches!(self.warmth, Warmth::Taken)
    }
}
