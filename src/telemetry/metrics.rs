//! Prometheus metrics. Every label's values come from the chart or from this program, never from
//! a tenant, so that their number is bounded.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

pub const METRICS_PORT: u16 = 9090;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

const SECONDS: [f64; 16] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 15., 60., 300., 1800.];

pub struct Metrics {
    registry: Registry,
    /// By tenant, base, outcome and reason.
    pub tasks: Labelled<Counter, 4>,
    /// By base and stage.
    pub stages: Labelled<Histogram, 2>,
    /// By tenant and source.
    pub pod_sources: Labelled<Counter, 2>,
    /// By tenant and state.
    pub pods: Labelled<Gauge, 2>,
    pub max_pods: Labelled<Gauge, 1>,
    pub wanted_warm_pods: Labelled<Gauge, 1>,
    pub active_tasks: Labelled<Gauge, 1>,
    pub queued_tasks: Labelled<Gauge, 1>,
    pub refused_tasks: Labelled<Counter, 1>,
    /// By tenant, provider and kind.
    pub tokens: Labelled<Counter, 3>,
    /// By tenant and provider.
    pub cost: Labelled<Counter<f64, AtomicU64>, 2>,
    pub egress_refusals: Labelled<Counter, 1>,
    pub network_isolated: Labelled<Gauge, 1>,
    /// By provider and result.
    pub model_calls: Labelled<Counter, 2>,
    pub leader: Gauge,
    pub log_gaps: Counter,
    pub reconcile_errors: Labelled<Counter, 1>,
    pub ledger_commits: Histogram,
    /// By route, method and code.
    pub http_requests: Labelled<Counter, 3>,
    pub kubernetes_requests: Labelled<Counter, 1>,
    pub reserved_memory: Labelled<Gauge, 1>,
    pub storage_bytes: Labelled<Gauge, 1>,
    pub max_storage_bytes: Labelled<Gauge, 1>,
    /// By tenant, and by whether the budget is the tenant's or a harness's.
    pub budget_spent: Labelled<Gauge<f64, AtomicU64>, 2>,
    /// By the kind of work.
    pub gc_errors: Labelled<Counter, 1>,
    /// By tenant and result.
    pub webhook_attempts: Labelled<Counter, 2>,
    pub paused_triggers: Labelled<Gauge, 1>,
}

/// A metric with `N` labels.
pub struct Labelled<M, const N: usize> {
    names: [&'static str; N],
    family: Family<Vec<(&'static str, String)>, M>,
}

impl<M: Clone, const N: usize> Labelled<M, N> {
    pub fn of(&self, values: [&str; N]) -> M {
        self.family.get_or_create_owned(&self.names.into_iter().zip(values.map(str::to_owned)).collect())
    }
}

fn labelled<M, const N: usize>(
    registry: &mut Registry,
    name: &str,
    help: &str,
    names: [&'static str; N],
    new: fn() -> M,
) -> Labelled<M, N>
where
    Family<Vec<(&'static str, String)>, M>: Metric,
{
    let family = Family::new_with_constructor(new);
    registry.register(name, help, family.clone());
    Labelled { names, family }
}

impl Metrics {
    fn new() -> Self {
        let mut registry = Registry::with_prefix("uhp");
        let all = &mut registry;
        let counter = Counter::default;
        let gauge = Gauge::default;
        let seconds = || Histogram::new(SECONDS);
        let leader = gauge();
        let log_gaps = counter();
        let ledger_commits = seconds();
        all.register("leader", "Whether this replica reconciles and places the turns", leader.clone());
        all.register("log_gaps_repaired", "Gaps in Pod logs that were filled from a journal", log_gaps.clone());
        all.register(
            "ledger_commit_seconds",
            "How long a group of events takes to become durable",
            ledger_commits.clone(),
        );
        Self {
            webhook_attempts: labelled(
                all,
                "webhook_attempts",
                "Tries to deliver a webhook",
                ["tenant", "result"],
                counter,
            ),
            paused_triggers: labelled(
                all,
                "paused_triggers",
                "Triggers that have paused after failures",
                ["tenant"],
                gauge,
            ),
            tasks: labelled(all, "tasks", "Tasks that ended", ["tenant", "base", "outcome", "reason"], counter),
            stages: labelled(
                all,
                "task_stage_seconds",
                "How long each stage of a task takes",
                ["base", "stage"],
                seconds,
            ),
            pod_sources: labelled(all, "task_pods", "Where tasks got their Pods", ["tenant", "source"], counter),
            pods: labelled(all, "pods", "Session and warm Pods", ["tenant", "state"], gauge),
            max_pods: labelled(all, "max_pods", "The most Pods that a tenant may have", ["tenant"], gauge),
            wanted_warm_pods: labelled(all, "wanted_warm_pods", "The size that pools aim at", ["tenant"], gauge),
            active_tasks: labelled(all, "active_tasks", "Tasks that are queued or running", ["tenant"], gauge),
            queued_tasks: labelled(all, "queued_tasks", "Tasks that wait for room for a Pod", ["tenant"], gauge),
            refused_tasks: labelled(all, "refused_tasks", "Admissions that found the queue full", ["tenant"], counter),
            tokens: labelled(all, "tokens", "Tokens that models used", ["tenant", "provider", "kind"], counter),
            cost: labelled(all, "cost_usd", "What those tokens cost", ["tenant", "provider"], Counter::default),
            egress_refusals: labelled(
                all,
                "egress_refusals",
                "Connections that the proxy refused",
                ["tenant"],
                counter,
            ),
            network_isolated: labelled(
                all,
                "network_isolated",
                "Whether session Pods' NetworkPolicy is enforced",
                ["tenant"],
                gauge,
            ),
            model_calls: labelled(all, "model_calls", "Calls to providers", ["provider", "result"], counter),
            reconcile_errors: labelled(all, "reconcile_errors", "Reconciles that failed", ["kind"], counter),
            http_requests: labelled(
                all,
                "http_requests",
                "Requests to the UHP server",
                ["route", "method", "code"],
                counter,
            ),
            kubernetes_requests: labelled(
                all,
                "kubernetes_requests",
                "Requests to the API server",
                ["method"],
                counter,
            ),
            reserved_memory: labelled(
                all,
                "reserved_memory_bytes",
                "What is reserved of the memory budget",
                ["tenant"],
                gauge,
            ),
            storage_bytes: labelled(all, "storage_bytes", "What a tenant stores", ["tenant"], gauge),
            max_storage_bytes: labelled(all, "max_storage_bytes", "A tenant's storage quota, or 0", ["tenant"], gauge),
            budget_spent: labelled(
                all,
                "budget_spent_ratio",
                "The largest share that is spent of any daily or monthly budget",
                ["tenant", "scope"],
                Gauge::default,
            ),
            gc_errors: labelled(all, "gc_errors", "Failures of garbage collection", ["work"], counter),
            leader,
            log_gaps,
            ledger_commits,
            registry,
        }
    }

    /// Drops the gauges that only a leader keeps current.
    pub fn stop_leading(&self) {
        self.leader.set(0);
        self.pods.family.clear();
        self.budget_spent.family.clear();
        self.paused_triggers.family.clear();
        for gauges in
            [&self.max_pods, &self.wanted_warm_pods, &self.queued_tasks, &self.storage_bytes, &self.max_storage_bytes]
        {
            gauges.family.clear();
        }
    }

    pub fn stage(&self, base: &str, stage: &str, took: Duration) {
        self.stages.of([base, stage]).observe(took.as_secs_f64());
    }

    fn text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}

pub fn router() -> Router {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Router::new().route("/metrics", get(async || ([(header::CONTENT_TYPE, OPEN_METRICS)], METRICS.text())))
}
