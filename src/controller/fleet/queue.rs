//! Gets each turn a Pod, in order: a warm one, a new one, or the place of one that is not at work.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use tokio::time::{Instant, sleep, timeout};

use super::{Fleet, Shortage, State, Warmth};
use crate::cluster::Tenant;
use crate::controller::{Controller, pod};
use crate::link::Binding;
use crate::net::insist;
use crate::pod::Runner;
use crate::store::{self, Turn};
use crate::telemetry::METRICS;
use crate::turn::LiveTurn;

/// For room that came without a word, such as when a session expired.
const RECHECK: Duration = Duration::from_secs(2);

/// Bounds the calls to the API server, however many turns wait for a ResourceQuota.
const BETWEEN_QUOTA_TRIES: Duration = Duration::from_millis(300);

/// A Pod that the ledger has given to the turn's session.
pub struct Allotted {
    pub name: String,
    /// `None` if it has yet to start.
    pub ready: Option<(Binding, Runner)>,
}

/// Undoes a turn's traces in the fleet, also if it is cancelled while it waits.
struct Ticket<'a> {
    fleet: &'a Fleet,
    turn: &'a Turn,
    taken: Option<String>,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut state = self.fleet.state.lock();
        state.queue.remove(&self.turn.id);
        state.is_full &= !state.queue.is_empty();
        self.taken.iter().for_each(|name| state.discard(name));
        self.fleet.stir();
    }
}

impl Controller {
    /// A session that `has_place` is only swapping its Pod, and does not queue.
    pub(in crate::controller) async fn allot_pod(&self, tenant: &Tenant, live: &LiveTurn, has_place: bool) -> Allotted {
        let (fleet, turn, started) = (self.fleet(tenant), &live.turn, Instant::now());
        let (mut ticket, mut changed) = (Ticket { fleet, turn, taken: None }, fleet.changed.subscribe());
        {
            let mut state = fleet.state.lock();
            state.queue.extend((!has_place).then(|| turn.id.clone()));
            state.demand.entry(turn.plan.harness.clone()).or_default().note(started);
        }
        loop {
            let is_next = |state: &State| state.is_surveyed && (has_place || state.queue.first() == Some(&turn.id));
            if is_next(&fleet.state.lock()) {
                if let Some(allotted) = self.try_allot(tenant, &mut ticket, has_place).await {
                    live.holdup.lock().take();
                    METRICS.stage(&turn.plan.base, "queue", started.elapsed());
                    return allotted;
                }
                if self.spare_warm_pod(tenant).await {
                    continue;
                }
                if !std::mem::replace(&mut fleet.state.lock().is_full, true) {
                    fleet.stir();
                }
            }
            if fleet.state.lock().is_full {
                self.room_wanted.notify_one();
                let why = format!("All {} Pods that the namespace may have are at work.", tenant.policy().max_pods);
                if live.holdup.lock().replace(("Queued", why)).is_none() {
                    tenant.tasks.touch(&turn.task_name);
                    fleet.stir();
                }
            }
            let _ = timeout(RECHECK, changed.changed()).await;
        }
    }

    async fn try_allot(&self, tenant: &Tenant, ticket: &mut Ticket<'_>, has_place: bool) -> Option<Allotted> {
        let (fleet, turn) = (ticket.fleet, ticket.turn);
        let _counting = fleet.counting.lock().await;
        let allotted = match fleet.take_warm(tenant, &pod::fit(&self.config, &self.keyring, tenant, &turn.plan)) {
            Some(warm) => {
                ticket.taken = Some(warm.name.clone());
                warm
            }
            None if has_place || self.room(tenant).await > 0 => {
                Allotted { name: pod::new_name(&turn.plan.harness), ready: None }
            }
            None => return None,
        };
        insist("claim a Pod", || self.ledger.claim_new_pod(turn, &allotted.name)).await;
        ticket.taken.take().iter().for_each(|name| fleet.state.lock().discard(name));
        METRICS.pod_sources.of([&tenant.namespace, if allotted.ready.is_some() { "warm" } else { "cold" }]).inc();
        Some(allotted)
    }

    /// How many more Pods the tenant may have.
    pub(super) async fn room(&self, tenant: &Tenant) -> usize {
        let fleet = self.fleet(tenant);
        let bound = insist("count Pods", || self.ledger.count_claims(&tenant.namespace)).await;
        METRICS.pods.of([&tenant.namespace, "session"]).set(bound);
        (tenant.policy().max_pods as usize).saturating_sub(bound as usize + fleet.state.lock().warm.len())
    }

    pub(in crate::controller) async fn shortage(&self, tenant: &Tenant) -> Option<Shortage> {
        // First, since a task that gets room meanwhile must not count as still waiting for it.
        let room = self.room(tenant).await;
        let mut state = self.fleet(tenant).state.lock();
        let for_quota = usize::from(std::mem::take(&mut state.wants_quota));
        let waiting = if state.is_full { state.queue.len() } else { 0 };
        let (for_tasks, for_pools) =
            (waiting.saturating_sub(room) + for_quota, state.deficit.saturating_sub(room.saturating_sub(waiting)));
        (for_tasks + for_pools > 0).then_some(Shortage { for_tasks, for_pools })
    }

    /// Has one warm or idle Pod make way for a turn that a ResourceQuota has refused. Returns when to try again.
    pub(in crate::controller) async fn make_room_in_quota(&self, tenant: &Tenant) {
        let fleet = self.fleet(tenant);
        let _in_line = fleet.quota_line.lock().await;
        fleet.state.lock().quota_full_at = Some(Instant::now());
        // A Pod counts against a quota until it is gone, or its grace period is over.
        let is_leaving = |pod: &Pod| {
            pod.metadata.deletion_timestamp.as_ref().is_some_and(|end| end.0.as_millisecond() > store::now())
        };
        if tenant.pods.store.find(is_leaving).is_none() && !self.spare_warm_pod(tenant).await {
            fleet.state.lock().wants_quota = true;
            self.room_wanted.notify_one();
        }
        sleep(BETWEEN_QUOTA_TRIES).await;
    }

    /// Gives up a warm Pod that the first task in the queue cannot use.
    async fn spare_warm_pod(&self, tenant: &Tenant) -> bool {
        let spare = {
            let mut state = self.fleet(tenant).state.lock();
            let spare = state.warm.iter().filter(|(_, pod)| pod.is_free()).min_by_key(|(_, pod)| pod.is_ready());
            spare.map(|(name, _)| name.clone()).inspect(|name| state.discard(name))
        };
        let Some(name) = spare else { return false };
        pod::delete(tenant, &name).await;
        true
    }
}

impl Fleet {
    /// One that is still starting is ahead of a new one all the same.
    fn take_warm(&self, tenant: &Tenant, fit: &str) -> Option<Allotted> {
        let mut state = self.state.lock();
        let usable = state.warm.iter_mut().filter(|(_, warm)| warm.fit == fit && warm.is_usable(tenant));
        let (name, warm) = usable.min_by_key(|(_, warm)| (!warm.is_ready(), warm.born))?;
        let ready = match std::mem::replace(&mut warm.warmth, Warmth::Taken) {
            Warmth::Ready(binding, runner) => Some((binding, runner)),
            Warmth::Starting(start) => {
                start.abort();
                None
            }
            Warmth::Taken => None,
        };
        Some(Allotted { name: name.clone(), ready })
    }
}

impl super::WarmPod {
    pub(super) fn is_usable(&self, tenant: &Tenant) -> bool {
        match &self.warmth {
            Warmth::Starting(_) => true,
            Warmth::Ready(binding, _) => {
                pod::locate(tenant, binding).is_ok_and(|pod| pod.address.is_some() && pod.leaving_in.is_none())
            }
            Warmth::Taken => false,
        }
    }
}
