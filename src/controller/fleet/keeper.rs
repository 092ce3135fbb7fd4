//! Keeps each harness's pool at its size, with Pods of the harness as it is now.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, StreamExt};
use kube::ResourceExt;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::{Fleet, WarmPod, Warmth};
use crate::checkpoint::Digest;
use crate::cluster::Tenant;
use crate::controller::{Controller, pod};
use crate::crd::{Harness, POOL_LABEL, PoolStatus};
use crate::link::{Binding, Cause, Failure, Model, Preparation};
use crate::net::insist;
use crate::pod::Runner;
use crate::store::Plan;
use crate::telemetry::METRICS;
use crate::uhp::TaskRequest;

const PERIOD: Duration = Duration::from_secs(5);
/// Starting a Pod takes CPU from the first moments of the turn that took the last one.
const REFILL_PAUSE: Duration = Duration::from_millis(600);
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(300);

/// What a harness's warm Pods are made from.
pub struct Recipe {
    pub id: String,
    pub plan: Plan,
    pub preparation: Preparation,
    fit: String,
}

struct Pool {
    /// The harness's UID and generation.
    made_for: (Option<String>, Option<i64>),
    recipe: Arc<Recipe>,
    sizes: (usize, usize),
    setback: Option<Setback>,
    short_since: Option<Instant>,
}

struct Setback {
    message: String,
    pause: Duration,
    at: Instant,
}

type Started = (String, Result<(Binding, Runner), Failure>);

struct Keeper {
    controller: Arc<Controller>,
    tenant: Arc<Tenant>,
    /// By harness.
    pools: HashMap<String, Pool>,
    /// When each harness that is not ready was last tried, since that may take a call to the API server.
    unready: HashMap<String, Instant>,
    starts: JoinSet<Started>,
}

pub async fn run(controller: Arc<Controller>, tenant: Arc<Tenant>) {
    let fleet = controller.fleet(&tenant);
    // A namespace that is listed again has the fleet of its last time.
    fleet.state.lock().warm.clear();
    tenant.synced().await;
    // An alert on a counter's increase misses the count that its series begins with.
    for (base, cause) in
        controller.config.bases.keys().flat_map(|base| [(base, Cause::CheckpointFailed), (base, Cause::RestoreFailed)])
    {
        METRICS.tasks.of([&tenant.namespace, base, "failed", &format!("{cause:?}")]);
    }
    let edits = stream::select(
        tenant.harnesses.changes(),
        stream::select(tenant.secrets.changes(), controller.catalog.changes()),
    );
    let mut changes = std::pin::pin!(stream::select(edits, tenant.pods.changes()).ready_chunks(256));
    let mut stirred = fleet.changed.subscribe();
    let mut keeper = Keeper {
        controller: controller.clone(),
        tenant: tenant.clone(),
        pools: HashMap::new(),
        unready: HashMap::new(),
        starts: JoinSet::new(),
    };
    keeper.read_harnesses().await;
    keeper.survey().await;
    loop {
        keeper.read_harnesses().await;
        keeper.retire().await;
        let pause = keeper.refill().await;
        keeper.report();
        tokio::select! {
            _ = changes.next() => {}
            _ = stirred.changed() => {}
            Some(started) = keeper.starts.join_next() => if let Ok(started) = started { keeper.finish(started).await },
            () = sleep(pause) => {}
        }
    }
}

impl Keeper {
    fn fleet(&self) -> &Fleet {
        self.controller.fleet(&self.tenant)
    }

    async fn read_harnesses(&mut self) {
        let (controller, tenant) = (&self.controller, &self.tenant);
        let mut old = std::mem::take(&mut self.pools);
        self.unready.retain(|_, tried| tried.elapsed() < PERIOD);
        for harness in tenant.harnesses.store.state() {
            let Ok(harness @ Harness { spec: crate::crd::HarnessSpec { pool: Some(size), .. }, .. }) = &harness.0
            else {
                continue;
            };
            let Ok((name, route)) = controller.admission.check_harness(tenant, harness, None) else { continue };
            let made_for = (harness.uid(), harness.metadata.generation);
            let is_current = |pool: &Pool| {
                pool.made_for == made_for
                    && pool.recipe.fit == pod::fit(&controller.config, &controller.keyring, tenant, &pool.recipe.plan)
            };
            let pool = match old.remove(&harness.name_any()).filter(is_current) {
                Some(pool) => pool,
                None if self.unready.contains_key(&harness.name_any()) => continue,
                None => match self.recipe(harness, controller.catalog.model(name, &route)).await {
                    Some(recipe) => Pool {
                        made_for,
                        recipe: Arc::new(recipe),
                        sizes: size.bounds(),
                        setback: None,
                        short_since: None,
                    },
                    None => {
                        self.unready.insert(harness.name_any(), Instant::now());
                        continue;
                    }
                },
            };
            self.pools.insert(harness.name_any(), pool);
        }
    }

    /// `None` if the harness is not ready, which its own status explains.
    async fn recipe(&self, harness: &Harness, model: Model) -> Option<Recipe> {
        let (controller, tenant) = (&self.controller, &self.tenant);
        let equipment =
            controller.admission.equip(tenant, harness, controller.admission.base(harness).ok()?).await.ok()?;
        let plan = controller.admission.plan(tenant, &TaskRequest::default(), harness, model.clone(), &equipment);
        let (fit, preparation) = (
            pod::fit(&controller.config, &controller.keyring, tenant, &plan),
            Preparation { model, setup: equipment.setup },
        );
        let id = Digest::of(json!([fit, preparation]).to_string().as_bytes()).to_string()[..32].to_owned();
        Some(Recipe { id, plan, preparation, fit })
    }

    /// Takes over the warm Pods of an earlier operator. The sweep deletes those that are passed over.
    async fn survey(&mut self) {
        let claims = insist("list bound Pods", || self.controller.ledger.bound_pods()).await;
        for pod in self.tenant.pods.store.state() {
            let recipe = self.pools.values().find(|pool| pod.labels().get(POOL_LABEL) == Some(&pool.recipe.id));
            if let Some(recipe) = recipe.map(|pool| pool.recipe.clone())
                && pod.metadata.deletion_timestamp.is_none()
                && !claims.contains_key(&pod.name_any())
            {
                self.start(pod.name_any(), recipe);
            }
        }
        self.fleet().state.lock().is_surveyed = true;
        self.fleet().stir();
    }

    fn start(&mut self, name: String, recipe: Arc<Recipe>) {
        let (controller, tenant, pod_name, made_from) =
            (self.controller.clone(), self.tenant.clone(), name.clone(), recipe.clone());
        let start = self.starts.spawn(async move {
            let started = crate::controller::start::start_warm(&controller, &tenant, &made_from, &pod_name).await;
            (pod_name, started)
        });
        let (harness, fit) = (recipe.plan.harness.clone(), recipe.fit.clone());
        self.fleet().state.lock().warm.insert(
            name,
            WarmPod { harness, fit, recipe: recipe.id.clone(), born: Instant::now(), warmth: Warmth::Starting(start) },
        );
    }

    async fn finish(&mut self, (name, started): Started) {
        {
            let mut state = self.controller.fleet(&self.tenant).state.lock();
            let Some(warm) = state.warm.get_mut(&name).filter(|warm| warm.is_free()) else { return };
            let pool = self.pools.get_mut(&warm.harness);
            match started {
                Ok((binding, runner)) => {
                    pool.into_iter().for_each(|pool| pool.setback = None);
                    return warm.warmth = Warmth::Ready(binding, runner);
                }
                Err(Failure { cause, message }) => {
                    tracing::warn!(
                        tenant = self.tenant.namespace,
                        harness = warm.harness,
                        ?cause,
                        "a warm Pod did not start"
                    );
                    // Pods that were started together fail as one.
                    if let Some(pool) = pool.filter(|pool| pool.setback.as_ref().is_none_or(|last| last.at < warm.born))
                    {
                        let pause =
                            pool.setback.as_ref().map_or(FIRST_RETRY, |last| (last.pause * 2).min(LONGEST_RETRY));
                        pool.setback =
                            Some(Setback { message: format!("{cause:?}: {message}"), pause, at: Instant::now() });
                    }
                    state.discard(&name);
                }
            }
        }
        pod::delete(&self.tenant, &name).await;
    }

    /// How many warm Pods each pool should have now.
    fn targets(&self) -> HashMap<String, usize> {
        let (mut state, now) = (self.fleet().state.lock(), Instant::now());
        let peaks: HashMap<_, _> =
            state.demand.iter_mut().map(|(harness, demand)| (harness.clone(), demand.peak(now))).collect();
        state.demand.retain(|harness, _| peaks[harness] > 0);
        let target = |(harness, pool): (&String, &Pool)| {
            (harness.clone(), peaks.get(harness).map_or(0, |peak| *peak).clamp(pool.sizes.0, pool.sizes.1))
        };
        self.pools.iter().map(target).collect()
    }

    /// Deletes the warm Pods that are out of date, broken, or more than a pool needs.
    async fn retire(&self) {
        let mut wanted = self.targets();
        let retired: HashSet<_> = {
            let mut state = self.fleet().state.lock();
            let mut free: Vec<_> = state.warm.iter().filter(|(_, warm)| warm.is_free()).collect();
            free.sort_by_key(|(_, warm)| !warm.is_ready());
            let mut stays = |warm: &WarmPod| {
                let is_current = self.pools.get(&warm.harness).is_some_and(|pool| pool.recipe.id == warm.recipe);
                let left = wanted
                    .get_mut(&warm.harness)
                    .filter(|left| **left > 0 && is_current && warm.is_usable(&self.tenant));
                left.map(|left| *left -= 1).is_some()
            };
            let retired: HashSet<_> =
                free.into_iter().filter(|(_, warm)| !stays(warm)).map(|(name, _)| name.clone()).collect();
            retired.iter().for_each(|name| state.discard(name));
            retired
        };
        for name in &retired {
            pod::delete(&self.tenant, name).await;
        }
    }

    /// Starts Pods for the emptiest pools while there is room. Returns when to look again.
    async fn refill(&mut self) -> Duration {
        let (controller, tenant) = (self.controller.clone(), self.tenant.clone());
        let (fleet, targets) = (controller.fleet(&tenant), self.targets());
        let (mut pause, mut missing, mut deficit, now) = (PERIOD, Vec::new(), 0, Instant::now());
        for (harness, pool) in &mut self.pools {
            let state = fleet.state.lock();
            let pods = || state.warm.values().filter(|warm| warm.harness == *harness);
            let (has, is_starting) = (pods().count(), pods().any(|warm| !warm.is_ready()));
            pool.short_since = (has < targets[harness]).then(|| pool.short_since.unwrap_or(now));
            let after_use = pool.short_since.filter(|_| has > 1).map(|since| since + REFILL_PAUSE);
            let due = after_use.max(pool.setback.as_ref().map(|setback| setback.at + setback.pause));
            // After a setback, one Pod shows whether the cause is gone.
            let size = if pool.setback.is_some() {
                targets[harness].min(has + usize::from(!is_starting))
            } else {
                targets[harness]
            };
            match due.filter(|due| *due > now) {
                Some(due) => pause = pause.min(due - now),
                None => missing.extend((has..size).map(|rank| (rank, pool.recipe.clone()))),
            }
            deficit += if pool.setback.is_none() { pool.sizes.0.saturating_sub(has) } else { 0 };
        }
        fleet.state.lock().deficit = deficit;
        // Waiting work comes first, and stirs the fleet when it is done.
        if !missing.is_empty()
            && fleet.state.lock().queue.is_empty()
            && fleet.state.lock().quota_full_at.is_none_or(|at| at.elapsed() > PERIOD)
            && let Ok(_counting) = fleet.counting.try_lock()
        {
            missing.sort_by_key(|(rank, _)| *rank);
            for (_, recipe) in missing.into_iter().take(controller.room(&tenant).await) {
                self.start(pod::new_name(&recipe.plan.harness), recipe);
            }
        }
        pause
    }

    /// A pool that is being refilled keeps its report, so that a task costs its harness no write.
    fn report(&self) {
        let (targets, namespace) = (self.targets(), self.tenant.namespace.as_str());
        let mut state = self.fleet().state.lock();
        let ready = state.warm.values().filter(|warm| warm.is_ready()).count();
        METRICS.max_pods.of([namespace]).set(self.tenant.policy().max_pods.into());
        METRICS.pods.of([namespace, "warm"]).set(ready as i64);
        METRICS.pods.of([namespace, "warming"]).set((state.warm.len() - ready) as i64);
        METRICS.wanted_warm_pods.of([namespace]).set(targets.values().sum::<usize>() as i64);
        METRICS.queued_tasks.of([namespace]).set(if state.is_full { state.queue.len() as i64 } else { 0 });

        let old = std::mem::take(&mut state.reports);
        for (harness, pool) in &self.pools {
            let pods = || state.warm.values().filter(|warm| warm.harness == *harness);
            let (ready, problem) = (
                pods().filter(|warm| warm.is_ready()).count(),
                pool.setback.as_ref().map(|setback| setback.message.clone()),
            );
            let is_in_use =
                state.demand.get(harness).and_then(|demand| demand.latest()).is_some_and(|at| at.elapsed() < PERIOD);
            let is_refilling = problem.is_none() && ready < targets[harness] && (is_in_use || pods().count() > ready);
            let report = old
                .get(harness)
                .filter(|_| is_refilling)
                .cloned()
                .unwrap_or(PoolStatus { warm: ready as i64, problem });
            state.reports.insert(harness.clone(), report);
        }
        for harness in
            old.keys().chain(state.reports.keys()).filter(|harness| old.get(*harness) != state.reports.get(*harness))
        {
            self.tenant.harnesses.touch(harness);
        }
    }
}
