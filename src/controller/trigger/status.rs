//! A trigger's status, and when it is next looked at.

use std::time::Duration;

use kube::ResourceExt;
use kube::runtime::controller::Action;

use crate::admission::Awaited;
use crate::cluster::Tenant;
use crate::config::Config;
use crate::controller::reconciler::Error;
use crate::controller::report::{Progress, Summary, reason_of, time};
use crate::crd::{HarnessTrigger, HarnessTriggerStatus};
use crate::store::{self, Firing};
use crate::telemetry::METRICS;

const PAUSED: &str = "Paused";
const DEFERRAL_PERIOD: Duration = Duration::from_secs(5);
/// A timer does not follow a change of the clock, so a long wait is taken in parts.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Observed {
    pub obstacle: Option<Summary>,
    /// The schedule's, in Unix milliseconds.
    pub next_time: Option<i64>,
    pub has_deferred: bool,
    pub open: Vec<Firing>,
    pub failures: i64,
}

pub async fn publish(
    config: &Config,
    tenant: &Tenant,
    trigger: &HarnessTrigger,
    observed: Observed,
) -> Result<Action, Error> {
    let Observed { obstacle, next_time, has_deferred, open, failures } = observed;
    let spec = &trigger.spec;
    let awaited = obstacle.as_ref().and_then(|obstacle| obstacle.awaited);
    let summary = match obstacle {
        Some(mistake) if mistake.progress == Progress::Bad => mistake,
        _ if spec.suspend == Some(true) => Summary::new(Progress::Withdrawn, "Suspended", "The trigger is suspended."),
        _ if spec.is_paused_by(failures) => {
            let message = format!("{failures} firings in a row have failed. Resume or edit the trigger to go on.");
            Summary::new(Progress::Bad, PAUSED, message)
        }
        Some(obstacle) => obstacle,
        None => Summary::new(Progress::Good, "Ready", "The trigger can fire."),
    };
    let summary = Summary { awaited: awaited.filter(|awaited| *awaited != Awaited::Forge), ..summary };
    let old = trigger.status.clone().unwrap_or_default();
    let active = open.iter().filter(|firing| firing.state.is_active()).count() as i64;
    let site = config.api.public_url.trim_end_matches('/');
    let status = HarnessTriggerStatus {
        observed_generation: trigger.metadata.generation,
        conditions: summary.conditions("Ready", "False", trigger.metadata.generation, &old.conditions),
        url: spec.webhook.as_ref().map(|_| format!("{site}/v1/triggers/{}/{}", tenant.namespace, trigger.name_any())),
        next_schedule_time: next_time.filter(|_| !spec.is_paused_by(failures)).map(time),
        waiting: open.len() as i64 - active,
        active,
        consecutive_failures: failures,
    };
    if status != old {
        summary.publish(&tenant.triggers.api, trigger, Some(&old.conditions), &status).await?;
    }
    let until_next =
        next_time.map(|time| Duration::from_millis((time - store::now()).max(0) as u64).min(LONGEST_SLEEP));
    let until_retry = (awaited == Some(Awaited::Forge)).then(|| pause_for_forge(&status));
    let wakes = [until_next, until_retry, has_deferred.then_some(DEFERRAL_PERIOD)];
    Ok(summary.next_reconcile_within(wakes.into_iter().flatten().min()))
}

/// It grows with the time for which the trigger has not been ready, so that retries do not use up a rate limit.
fn pause_for_forge(status: &HarnessTriggerStatus) -> Duration {
    let since = status.conditions.first().map_or(0, |ready| ready.last_transition_time.0.as_millisecond());
    Duration::from_millis(store::now().abs_diff(since) / 4).clamp(Duration::from_secs(2), LONGEST_SLEEP)
}

/// Sets the metric on which the alert rests.
pub fn count_paused(tenant: &Tenant) {
    let triggers = tenant.triggers.store.state();
    let statuses = triggers.iter().filter_map(|guarded| guarded.0.as_ref().ok()?.status.as_ref());
    let paused = statuses.filter(|status| reason_of(&status.conditions, "Ready").0 == PAUSED).count();
    METRICS.paused_triggers.of([&tenant.namespace]).set(paused as i64);
}
