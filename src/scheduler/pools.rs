//! A tenant's warm Pods, and the pace at which each pool is refilled.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::demand::Demand;
use super::plan;
use super::refill::RefillPause;
use super::template::{Template, Templates};
use crate::crd::PoolStatus;
use crate::link::{Binding, Failure};
use crate::pod::Runner;

const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// A warm CLI has listed its MCP servers' tools, and a new session must not get a list that is older than this.
const TOOL_LIST_LIFE: Duration = Duration::from_mins(15);
/// A pool counts as in use for this long after a turn drew on it.
const IN_USE_FOR: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Pools {
    by_harness: HashMap<String, Pool>,
    /// By name.
    pods: HashMap<String, WarmPod>,
    pub refill_pause: RefillPause,
}

struct Pool {
    template: Arc<Template>,
    /// The size that it aims at.
    target: usize,
    is_in_use: bool,
    short_since: Option<Instant>,
    last_failure: Option<StartFailure>,
}

struct StartFailure {
    message: String,
    at: Instant,
    /// How long the pool waits before it tries again.
    pause: Duration,
}

struct WarmPod {
    template: Arc<Template>,
    started: Instant,
    state: WarmState,
}

enum WarmState {
    Starting(AbortHandle),
    Ready(Binding, Runner),
}

impl Pools {
    /// Has a pool for each template, sized for its harness's recent turns. A new template forgets earlier failures.
    pub fn update(&mut self, templates: &Templates, demand: &mut HashMap<String, Demand>, now: Instant) {
        demand.retain(|_, demand| demand.peak(now) > 0);
        let mut old = std::mem::take(&mut self.by_harness);
        for (harness, template) in &templates.by_harness {
            let kept = old.remove(harness).filter(|pool| Arc::ptr_eq(&pool.template, template));
            let mut pool = kept.unwrap_or_else(|| Pool {
                template: template.clone(),
                target: 0,
                is_in_use: false,
                short_since: None,
                last_failure: None,
            });
            let peak = demand.get_mut(harness).map_or(0, |demand| demand.peak(now));
            pool.target = peak.clamp(template.min, template.max);
            pool.is_in_use = demand.get(harness).and_then(Demand::latest).is_some_and(|at| now - at < IN_USE_FOR);
            let is_short = self.pods_of(harness).count() < pool.target;
            pool.short_since = is_short.then(|| pool.short_since.unwrap_or(now));
            self.by_harness.insert(harness.clone(), pool);
        }
    }

    /// The pools, as the plan needs them.
    pub fn describe(&self, now: Instant) -> Vec<plan::Pool> {
        let describe = |(harness, pool): (&String, &Pool)| {
            let may_start = if self.pause_ends(pool).is_some_and(|end| end > now) {
                0
            } else if pool.last_failure.is_some() {
                // One Pod shows whether the cause is gone.
                usize::from(self.pods_of(harness).all(WarmPod::is_ready))
            } else {
                pool.target.saturating_sub(self.pods_of(harness).count())
            };
            plan::Pool {
                harness: harness.clone(),
                template: pool.template.id.clone(),
                // No session makes way for Pods that do not start.
                min: if pool.last_failure.is_some() { 0 } else { pool.template.min },
                target: pool.target,
                may_start,
            }
        };
        self.by_harness.iter().map(describe).collect()
    }

    /// The warm Pods, as the plan needs them. `is_running` is asked of those that have been ready.
    pub fn describe_pods(&self, now: Instant, is_running: impl Fn(&Binding) -> bool) -> Vec<plan::WarmPod> {
        let describe = |(name, pod): (&String, &WarmPod)| plan::WarmPod {
            name: name.clone(),
            harness: pod.template.plan.harness.clone(),
            fit: pod.template.fit.clone(),
            template: pod.template.id.clone(),
            age: now - pod.started,
            is_ready: pod.is_ready(),
            is_broken: matches!(&pod.state, WarmState::Ready(binding, _) if !is_running(binding))
                || (!pod.template.plan.servers.is_empty() && now - pod.started > TOOL_LIST_LIFE),
        };
        self.pods.iter().map(describe).collect()
    }

    /// When the first pool that is pausing may start Pods again.
    pub fn next_refill(&self, now: Instant) -> Option<Instant> {
        self.by_harness.values().filter_map(|pool| self.pause_ends(pool)).filter(|end| *end > now).min()
    }

    fn pause_ends(&self, pool: &Pool) -> Option<Instant> {
        let after_use = pool.short_since.and_then(|since| self.refill_pause.end(since));
        after_use.max(pool.last_failure.as_ref().map(|failure| failure.at + failure.pause))
    }

    /// Adds a Pod that `start` is bringing up.
    pub fn add(&mut self, name: String, template: Arc<Template>, start: AbortHandle) {
        self.pods.insert(name, WarmPod { template, started: Instant::now(), state: WarmState::Starting(start) });
    }

    /// Takes a Pod out of its pool, and stops its start. Returns how to reach it, if it was ready.
    pub fn take(&mut self, name: &str) -> Option<(Binding, Runner)> {
        match self.pods.remove(name)?.state {
            WarmState::Ready(binding, runner) => Some((binding, runner)),
            WarmState::Starting(start) => {
                start.abort();
                None
            }
        }
    }

    pub fn note_ready(&mut self, binding: Binding, runner: Runner) {
        let Some(pod) = self.pods.get_mut(&binding.pod_name) else { return };
        pod.state = WarmState::Ready(binding, runner);
        if let Some(pool) = self.by_harness.get_mut(&pod.template.plan.harness) {
            pool.last_failure = None;
        }
    }

    /// Drops a Pod that did not start, and returns its harness. `None` if it had left its pool already.
    pub fn note_failure(&mut self, name: &str, failure: &Failure) -> Option<String> {
        let pod = self.pods.remove(name)?;
        let harness = pod.template.plan.harness.clone();
        // Pods that were started together fail as one.
        if let Some(pool) = self.by_harness.get_mut(&harness)
            && pool.last_failure.as_ref().is_none_or(|last| last.at < pod.started)
        {
            pool.last_failure = Some(StartFailure {
                message: format!("{}: {}", failure.cause.condition_reason(), failure.message),
                at: Instant::now(),
                pause: pool.last_failure.as_ref().map_or(FIRST_RETRY, |last| (last.pause * 2).min(LONGEST_RETRY)),
            });
        }
        Some(harness)
    }

    /// The status of each pool. One that is being refilled keeps its `old` one, so that a task costs its harness no write.
    pub fn statuses(&self, old: &HashMap<String, PoolStatus>) -> HashMap<String, PoolStatus> {
        let status = |(harness, pool): (&String, &Pool)| {
            let ready = self.pods_of(harness).filter(|pod| pod.is_ready()).count();
            let is_starting = self.pods_of(harness).count() > ready;
            let problem = pool.last_failure.as_ref().map(|failure| failure.message.clone());
            let is_refilling = problem.is_none() && ready < pool.target && (pool.is_in_use || is_starting);
            let kept = old.get(harness).filter(|_| is_refilling).cloned();
            (harness.clone(), kept.unwrap_or(PoolStatus { warm: ready as i64, problem }))
        };
        self.by_harness.iter().map(status).collect()
    }

    pub fn pod_names(&self) -> HashSet<String> {
        self.pods.keys().cloned().collect()
    }

    pub fn count_ready(&self) -> usize {
        self.pods.values().filter(|pod| pod.is_ready()).count()
    }

    pub fn count_starting(&self) -> usize {
        self.pods.len() - self.count_ready()
    }

    pub fn count_wanted(&self) -> usize {
        self.by_harness.values().map(|pool| pool.target).sum()
    }

    fn pods_of(&self, harness: &str) -> impl Iterator<Item = &WarmPod> {
        self.pods.values().filter(move |pod| pod.template.plan.harness == harness)
    }
}

impl WarmPod {
    fn is_ready(&self) -> bool {
        matches!(self.state, WarmState::Ready(..))
    }
}
