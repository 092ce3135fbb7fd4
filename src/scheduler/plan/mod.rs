//! What to do with a tenant's Pods, as a pure function of how they stand.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::time::Duration;

/// A session that has just had a turn is likelier to need its Pod than a pool is.
const YIELD_TO_POOL_AFTER: Duration = Duration::from_secs(30);
/// A suspension that takes longer than this, or has failed, is not counted on to make room.
const SLOW_SUSPENSION: Duration = Duration::from_secs(2);

/// All that the plan depends on.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub max_pods: usize,
    /// How many more applied tasks may run. They leave some Pods to those of the API.
    pub room_for_applied: usize,
    /// How many Pods are being deleted. They do not count towards `max_pods`, but they still take room on their nodes.
    pub leaving: usize,
    /// A session that has been idle for this long gives up its Pod.
    pub idle_limit: Duration,
    /// Oldest first.
    pub requests: Vec<Request>,
    /// How many Pods sessions have, the idle ones included.
    pub bound: usize,
    /// Those that have been idle longest come first.
    pub idle: Vec<IdlePod>,
    pub warm: Vec<WarmPod>,
    pub pools: Vec<Pool>,
    /// A ResourceQuota has just refused a turn's Pod, so pools must not compete for it.
    pub is_quota_full: bool,
    /// One Pod is to make way for that turn's.
    pub needs_quota_room: bool,
}

/// A turn that needs a Pod.
#[derive(Clone, Debug)]
pub struct Request {
    pub turn_id: String,
    /// Equal to that of the warm Pods which it can use.
    pub fit: String,
    /// Its session has a Pod, whose place the new one takes.
    pub is_swap: bool,
    /// It goes after the turns that a client of the API waits for.
    pub is_applied: bool,
}

/// The Pod of a session that has no turn.
#[derive(Clone, Debug, Default)]
pub struct IdlePod {
    pub name: String,
    pub idle_for: Duration,
    /// The cache says that it has ended, or lacks it.
    pub seems_lost: bool,
    /// How long ago its suspension began.
    pub suspending_for: Option<Duration>,
}

#[derive(Clone, Debug, Default)]
pub struct WarmPod {
    pub name: String,
    pub harness: String,
    pub fit: String,
    /// The id of the template that it was made from.
    pub template: String,
    pub age: Duration,
    pub is_ready: bool,
    /// It was ready, and has ended, is being deleted or has gone stale.
    pub is_broken: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Pool {
    pub harness: String,
    pub template: String,
    /// The size for which idle sessions make way.
    pub min: usize,
    /// The size that it aims at.
    pub target: usize,
    /// How many Pods it may start now.
    pub may_start: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Gives the turn's session this warm Pod, or else a new one.
    Assign {
        turn_id: String,
        warm_pod: Option<String>,
    },
    /// Tells a turn that it has to wait.
    Queue {
        turn_id: String,
    },
    /// Deletes a warm Pod.
    Retire {
        name: String,
    },
    StartWarm {
        harness: String,
    },
    /// Saves a session and deletes its Pod.
    Suspend {
        name: String,
    },
    /// Frees the place of an idle Pod, if it really is lost.
    Forget {
        name: String,
    },
}

/// The actions to take, in order.
pub fn plan(snapshot: &Snapshot) -> Vec<Action> {
    let mut planner =
        Planner { snapshot, bound: snapshot.bound, warm: snapshot.warm.iter().collect(), actions: Vec::new() };
    // The most useful first: turns take Pods from the front, and Pods make way from the back.
    planner.warm.sort_by_key(|pod| (pod.is_broken, !is_current(snapshot, pod), !pod.is_ready, Reverse(pod.age)));

    let mut waiting = planner.serve_requests();
    if snapshot.needs_quota_room && !planner.retire_least_useful() {
        waiting += 1;
    }
    planner.trim_pools();
    let has_queue = planner.actions.iter().any(|action| matches!(action, Action::Queue { .. }));
    if waiting == 0 && !has_queue && !snapshot.is_quota_full {
        planner.refill_pools();
    }
    planner.suspend_sessions(waiting);
    planner.actions
}

/// Whether the Pod was made for its harness as that is now.
fn is_current(snapshot: &Snapshot, pod: &WarmPod) -> bool {
    snapshot.pools.iter().any(|pool| pool.harness == pod.harness && pool.template == pod.template)
}

/// The snapshot, as the actions so far have changed it.
struct Planner<'a> {
    snapshot: &'a Snapshot,
    bound: usize,
    warm: Vec<&'a WarmPod>,
    actions: Vec<Action>,
}

impl Planner<'_> {
    /// Gives each turn a warm Pod, a new one, or a place in the queue. Returns for how many a Pod has to make way.
    fn serve_requests(&mut self) -> usize {
        let mut requests: Vec<_> = self.snapshot.requests.iter().collect();
        requests.sort_by_key(|request| (!request.is_swap, request.is_applied));
        let mut room_for_applied = self.snapshot.room_for_applied;
        let mut lacking_room = 0;
        let mut is_queueing = false;
        for request in requests {
            let turn_id = request.turn_id.clone();
            let is_backlog = request.is_applied && !request.is_swap;
            let may_run = !is_backlog || room_for_applied > 0;
            room_for_applied = room_for_applied.saturating_sub(is_backlog.into());
            // One that is still starting is ahead of a new one all the same.
            let usable = self.warm.iter().position(|pod| pod.fit == request.fit && !pod.is_broken);
            let is_served =
                may_run && !is_queueing && (usable.is_some() || request.is_swap || self.make_room(is_backlog));
            if is_served {
                let warm_pod = usable.map(|index| self.warm.remove(index).name.clone());
                self.bound += usize::from(!request.is_swap);
                self.actions.push(Action::Assign { turn_id, warm_pod });
            } else {
                is_queueing = true;
                lacking_room += usize::from(may_run);
                self.actions.push(Action::Queue { turn_id });
            }
        }
        // Some wait only for a Pod that is leaving.
        lacking_room.saturating_sub(self.room())
    }

    /// Retires warm Pods until there is room for one Pod. False if that is not enough. A backlog also waits for the
    /// Pods that are leaving, or its turnover would fill the nodes with them.
    fn make_room(&mut self, is_backlog: bool) -> bool {
        while self.room() == 0 {
            if !self.retire_least_useful() {
                return false;
            }
        }
        !is_backlog || self.room() > self.snapshot.leaving
    }

    fn retire_least_useful(&mut self) -> bool {
        let Some(pod) = self.warm.pop() else { return false };
        self.actions.push(Action::Retire { name: pod.name.clone() });
        true
    }

    /// Retires the warm Pods that are broken, out of date, or more than their pool needs.
    fn trim_pools(&mut self) {
        for pod in std::mem::take(&mut self.warm) {
            let has_place = |pool: &Pool| pool.template == pod.template && self.size_of(pool) < pool.target;
            let pool = self.snapshot.pools.iter().find(|pool| pool.harness == pod.harness);
            if !pod.is_broken && pool.is_some_and(has_place) {
                self.warm.push(pod);
            } else {
                self.actions.push(Action::Retire { name: pod.name.clone() });
            }
        }
    }

    /// Starts Pods for the emptiest pools while there is room.
    fn refill_pools(&mut self) {
        let mut missing = Vec::new();
        for pool in &self.snapshot.pools {
            missing.extend((self.size_of(pool)..pool.target).take(pool.may_start).map(|rank| (rank, &pool.harness)));
        }
        missing.sort();
        for (_, harness) in missing.into_iter().take(self.room()) {
            self.actions.push(Action::StartWarm { harness: harness.clone() });
        }
    }

    /// Suspends the sessions that have been idle too long, and as many more as turns and pools need room for.
    fn suspend_sessions(&mut self, mut waiting: usize) {
        let pools = self.snapshot.pools.iter();
        let below_min: usize = pools.map(|pool| pool.min.saturating_sub(self.size_of(pool))).sum();
        let mut pools_lack = below_min.saturating_sub(self.room());
        for pod in &self.snapshot.idle {
            let will_make_room = pod.suspending_for.is_none_or(|time| time < SLOW_SUSPENSION);
            let mut is_due = pod.idle_for > self.snapshot.idle_limit;
            if will_make_room && waiting > 0 {
                waiting -= 1;
                is_due = true;
            } else if will_make_room && pools_lack > 0 && pod.idle_for > YIELD_TO_POOL_AFTER {
                pools_lack -= 1;
                is_due = true;
            }
            match pod.suspending_for {
                None if is_due => self.actions.push(Action::Suspend { name: pod.name.clone() }),
                None if pod.seems_lost => self.actions.push(Action::Forget { name: pod.name.clone() }),
                _ => {}
            }
        }
    }

    /// How many more Pods the tenant may have, not counting those that this plan starts for pools.
    fn room(&self) -> usize {
        self.snapshot.max_pods.saturating_sub(self.bound + self.warm.len())
    }

    fn size_of(&self, pool: &Pool) -> usize {
        self.warm.iter().filter(|pod| pod.harness == pool.harness).count()
    }
}
