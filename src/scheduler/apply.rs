//! A tenant's scheduling loop: observe, plan, apply, report.
//!
//! Only this loop adds to the tenant's Pods, so its count cannot be too low. It waits for the ledger and for nothing
//! else: starts, deletions and suspensions run beside it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::ResourceExt;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use super::fleet::Assigned;
use super::plan::{self, Action, Snapshot, plan};
use super::pools::Pools;
use super::template::{Template, Templates};
use super::{Fleet, Scheduler, start, suspension};
use crate::cluster::Tenant;
use crate::crd::POOL_LABEL;
use crate::link::{Binding, Failure};
use crate::net::retry;
use crate::pod::{self, Runner, Sighting};
use crate::store::{self, BoundPod};
use crate::telemetry::METRICS;
use crate::turn::Holdup;

/// The longest time between passes. Sessions become idle for too long without any event.
const PERIOD: Duration = Duration::from_secs(2);
/// How long pools stay out of a ResourceQuota that has refused a turn's Pod.
const QUOTA_PAUSE: Duration = Duration::from_secs(5);

/// A pass reads all of the tenant's bindings. While no turn waits, the loop rests this many times as long after one.
const REST_FACTOR: u32 = 20;

/// The result of work that ran beside the loop.
enum Finished {
    Started(Binding, Runner),
    NotStarted { name: String, failure: Failure },
    Suspension { name: String },
}

struct Loop<'a> {
    scheduler: &'a Arc<Scheduler>,
    tenant: &'a Arc<Tenant>,
    fleet: Arc<Fleet>,
    pools: Pools,
    /// The template ids of an earlier leader's warm Pods, by name, until each is adopted or given up.
    /// `None` before the first pass.
    inherited: Option<HashMap<String, String>>,
    /// When each suspension that is under way began, by the Pod's name.
    suspensions: HashMap<String, Instant>,
    background: JoinSet<Finished>,
}

pub async fn run(scheduler: &Arc<Scheduler>, tenant: &Arc<Tenant>, mut templates: watch::Receiver<Arc<Templates>>) {
    let mut pod_changes = std::pin::pin!(tenant.pods.changes().ready_chunks(256));
    let mut policies = scheduler.tenants.changes();
    let mut deletions = scheduler.admission.hub.deletions();
    let fleet = scheduler.fleet(tenant);
    let mut progress = fleet.progress();
    let mut this = Loop {
        scheduler,
        tenant,
        fleet,
        pools: Pools::default(),
        inherited: None,
        suspensions: HashMap::new(),
        background: JoinSet::new(),
    };
    // Turns wait for the first templates, or they would pass over the warm Pods of an earlier leader.
    let _ = templates.changed().await;
    loop {
        let current = templates.borrow_and_update().clone();
        let now = Instant::now();
        if let Err(error) = this.pass(&current).await {
            tracing::warn!(tenant = tenant.namespace, %error, "cannot schedule");
        }
        let next_pass = this.pools.next_refill(now).map_or(now + PERIOD, |refill| refill.min(now + PERIOD));
        let rest =
            if this.fleet.shared.lock().requests.is_empty() { now.elapsed() * REST_FACTOR } else { Duration::ZERO };
        let any_change = async {
            sleep(rest).await;
            tokio::select! {
                _ = pod_changes.next() => {}
                _ = progress.changed() => {}
            }
        };
        tokio::select! {
            () = this.fleet.wake.notified() => {}
            () = any_change => {}
            _ = templates.changed() => {}
            _ = policies.changed() => {}
            _ = deletions.changed() => {}
            () = sleep_until(next_pass) => {}
            Some(finished) = this.background.join_next() => {
                // The start of a Pod that has left its pool was aborted, and has no result.
                if let Ok(finished) = finished {
                    this.note(finished);
                }
            }
        }
    }
}

impl Loop<'_> {
    async fn pass(&mut self, templates: &Templates) -> store::Result<()> {
        let ledger = self.scheduler.term.ledger();
        let namespace = &self.tenant.namespace;
        let bound = retry("list a tenant's Pods", || ledger.pods_of_tenant(namespace)).await?;
        self.adopt(templates, &bound);
        let snapshot = self.observe(templates, &bound);
        for action in plan(&snapshot) {
            self.apply(action, templates, &bound).await;
        }
        self.report(bound.len());
        Ok(())
    }

    /// Takes over the warm Pods of an earlier leader. Garbage collection deletes those that no template wants.
    fn adopt(&mut self, templates: &Templates, bound: &[BoundPod]) {
        let mut inherited = self.inherited.take().unwrap_or_else(|| unbound_pool_pods(self.tenant, bound));
        for template in templates.by_harness.values() {
            for (name, _) in inherited.extract_if(|_, id| *id == template.id) {
                self.start_warm(name, template.clone());
            }
        }
        if !templates.is_partial {
            inherited.clear();
        }
        self.inherited = Some(inherited);
    }

    fn observe(&mut self, templates: &Templates, bound: &[BoundPod]) -> Snapshot {
        let now = Instant::now();
        let is_running = |binding: &Binding| match pod::locate(self.tenant, binding) {
            Sighting::Present(pod) => pod.address.is_some() && pod.leaving_in.is_none(),
            Sighting::Lost(_) | Sighting::NotCached => false,
        };
        let seems_lost = |binding: Binding| !matches!(pod::locate(self.tenant, &binding), Sighting::Present(_));
        let idle = bound.iter().filter(|pod| pod.is_idle).map(|pod| plan::IdlePod {
            name: pod.pod_name.clone(),
            idle_for: suspension::idle_time(pod),
            seems_lost: pod.binding().is_some_and(seems_lost),
            suspending_for: self.suspensions.get(&pod.pod_name).map(|began| now - *began),
        });

        let policy = self.tenant.policy();
        let applied = bound.iter().filter(|pod| pod.runs_applied_task).count();

        let mut shared = self.fleet.shared.lock();
        self.pools.update(templates, &mut shared.demand, now);
        let requests = shared.requests.iter().map(|(id, request)| plan::Request {
            turn_id: id.clone(),
            fit: request.fit.clone(),
            is_swap: request.is_swap,
            is_applied: request.live.turn.applied,
        });
        Snapshot {
            max_pods: policy.max_pods as usize,
            room_for_applied: (policy.pods_for_applied_tasks() as usize).saturating_sub(applied),
            leaving: self.tenant.pods.store.state_filter(pod::is_leaving).len(),
            idle_limit: Duration::from_secs(self.scheduler.config.sessions.idle_seconds.into()),
            requests: requests.collect(),
            bound: bound.len(),
            idle: idle.collect(),
            warm: self.pools.describe_pods(now, is_running),
            pools: self.pools.describe(now),
            is_quota_full: shared.quota_full_at.is_some_and(|at| now - at < QUOTA_PAUSE),
            needs_quota_room: std::mem::take(&mut shared.needs_quota_room),
        }
    }

    async fn apply(&mut self, action: Action, templates: &Templates, bound: &[BoundPod]) {
        match action {
            Action::Assign { turn_id, warm_pod } => {
                self.assign(&turn_id, warm_pod).await;
                self.fleet.wake.notify_one();
            }
            Action::Queue { turn_id } => self.queue(&turn_id),
            Action::Retire { name } => {
                self.pools.take(&name);
                pod::delete_in_background(self.tenant, name);
                self.fleet.wake.notify_one();
            }
            Action::StartWarm { harness } => {
                self.start_warm(pod::new_name(&harness), templates.by_harness[&harness].clone())
            }
            Action::Suspend { name } => self.suspend(name, bound, suspension::Reason::MakeRoom),
            Action::Forget { name } => self.suspend(name, bound, suspension::Reason::ForgetLostPod),
        }
    }

    async fn assign(&mut self, turn_id: &str, warm_pod: Option<String>) {
        // The turn may have ended since the snapshot.
        let Some(request) = self.fleet.shared.lock().requests.remove(turn_id) else { return };
        let turn = &request.live.turn;
        let ready = warm_pod.as_ref().and_then(|name| self.pools.take(name));
        self.pools.refill_pause.note_start(ready.is_some(), Instant::now());
        let name = warm_pod.unwrap_or_else(|| pod::new_name(&turn.plan.harness));
        let term = &self.scheduler.term;
        let bound = retry("bind a Pod", || term.bind_pod(turn, &name)).await;
        METRICS.pod_sources.of([&turn.tenant, if ready.is_some() { "warm" } else { "cold" }]).inc();
        request.live.set_holdup(None);
        let _ = request.answer.send(bound.map(|()| Assigned { name, ready }));
    }

    fn queue(&self, turn_id: &str) {
        let mut shared = self.fleet.shared.lock();
        let Some(request) = shared.requests.get_mut(turn_id) else { return };
        request.is_queued = true;
        let policy = self.tenant.policy();
        let message = match request.live.turn.applied {
            true => format!("All {} Pods that applied tasks may have are at work.", policy.pods_for_applied_tasks()),
            false => format!("All {} Pods that the namespace may have are at work.", policy.max_pods),
        };
        if request.live.set_holdup(Some(Holdup::Queued { message })) {
            self.tenant.tasks.touch(&request.live.turn.task_name);
        }
    }

    fn start_warm(&mut self, name: String, template: Arc<Template>) {
        // Before the Pod exists, or garbage collection could take it for nobody's.
        if let Some(names) = &mut self.fleet.shared.lock().warm_pods {
            names.insert(name.clone());
        }
        let scheduler = self.scheduler.clone();
        let tenant = self.tenant.clone();
        let start = self.background.spawn({
            let name = name.clone();
            let template = template.clone();
            async move {
                match start::for_pool(&scheduler, &tenant, &template, &name).await {
                    Ok((binding, runner)) => Finished::Started(binding, runner),
                    Err(failure) => Finished::NotStarted { name, failure },
                }
            }
        });
        self.pools.add(name, template, start);
    }

    fn suspend(&mut self, name: String, bound: &[BoundPod], reason: suspension::Reason) {
        let Some(pod) = bound.iter().find(|pod| pod.pod_name == name).cloned() else { return };
        self.suspensions.insert(name.clone(), Instant::now());
        let scheduler = self.scheduler.clone();
        let tenant = self.tenant.clone();
        self.background.spawn(async move {
            suspension::suspend(&scheduler, &tenant, &pod, reason).await;
            Finished::Suspension { name }
        });
    }

    fn note(&mut self, finished: Finished) {
        match finished {
            Finished::Started(binding, runner) => self.pools.note_ready(binding, runner),
            Finished::NotStarted { name, failure } => {
                if let Some(harness) = self.pools.note_failure(&name, &failure) {
                    let cause = failure.cause.condition_reason();
                    tracing::warn!(tenant = self.tenant.namespace, harness, cause, "a warm Pod did not start");
                    pod::delete_in_background(self.tenant, name);
                }
            }
            Finished::Suspension { name } => _ = self.suspensions.remove(&name),
        }
    }

    fn report(&self, bound: usize) {
        let mut shared = self.fleet.shared.lock();
        // Only now does a Pod that a turn took stop counting as warm, since the ledger has it.
        let mut warm_pods = self.pools.pod_names();
        warm_pods.extend(self.inherited.iter().flat_map(HashMap::keys).cloned());
        shared.warm_pods = Some(warm_pods);

        let statuses = self.pools.statuses(&shared.pool_statuses);
        let old = std::mem::replace(&mut shared.pool_statuses, statuses);
        for harness in old.keys().chain(shared.pool_statuses.keys()) {
            if old.get(harness) != shared.pool_statuses.get(harness) {
                self.tenant.harnesses.touch(harness);
            }
        }

        let namespace = self.tenant.namespace.as_str();
        let queued = shared.requests.values().filter(|request| request.is_queued).count();
        METRICS.max_pods.of([namespace]).set(self.tenant.policy().max_pods.into());
        METRICS.pods.of([namespace, "session"]).set(bound as i64);
        METRICS.pods.of([namespace, "warm"]).set(self.pools.count_ready() as i64);
        METRICS.pods.of([namespace, "warming"]).set(self.pools.count_starting() as i64);
        METRICS.wanted_warm_pods.of([namespace]).set(self.pools.count_wanted() as i64);
        METRICS.queued_tasks.of([namespace]).set(queued as i64);
    }
}

/// The template ids of the Pods that were started for a pool and have no session, by name.
fn unbound_pool_pods(tenant: &Tenant, bound: &[BoundPod]) -> HashMap<String, String> {
    let pods = tenant.pods.store.state().into_iter().filter(|pod| pod.metadata.deletion_timestamp.is_none());
    let mut template_ids: HashMap<_, _> =
        pods.filter_map(|pod| Some((pod.name_any(), pod.labels().get(POOL_LABEL)?.clone()))).collect();
    for pod in bound {
        template_ids.remove(&pod.pod_name);
    }
    template_ids
}
