//! A batch's status, and when it is worth a write.

use std::time::Duration;

use kube::runtime::controller::Action;

use crate::cluster::Tenant;
use crate::controller::reconciler::Error;
use crate::controller::report::{Progress, Summary, reason_of, time};
use crate::crd::{BatchPhase, HarnessBatch, HarnessBatchStatus};
use crate::store::{self, BatchCounts};

const MIN_PERIOD_MS: i64 = 1000;
/// How often the ledger is asked for a batch that it lacks. An import may bring it back, and nothing reports that.
const IMPORT_POLL: Duration = Duration::from_secs(10);

pub struct Observed {
    /// All zero until the batch has been opened.
    pub counts: BatchCounts,
    /// What keeps its tasks from being created, apart from its own limits.
    pub obstacle: Option<Summary>,
}

/// Why the batch's own settings let no further item start, if they do not.
pub fn halt(batch: &HarnessBatch, counts: BatchCounts) -> Option<Summary> {
    let settings = &batch.spec.settings;
    let stalled = |reason, why: String| Summary::new(Progress::Bad, reason, format!("{why} {}", describe(counts)));
    if batch.spec.cancel == Some(true) {
        Some(Summary::new(Progress::Withdrawn, "Cancelled", format!("The batch was cancelled. {}", describe(counts))))
    } else if let Some(limit) = settings.budget.and_then(|budget| budget.reached_by(counts.spend())) {
        Some(stalled("BudgetExhausted", format!("The batch's budget of {limit} is spent.")))
    } else if settings.max_failures.is_some_and(|limit| counts.failed >= limit.into()) {
        Some(stalled("TooManyFailures", "The batch has reached maxFailures.".into()))
    } else if batch.spec.suspend == Some(true) {
        Some(Summary::new(Progress::Withdrawn, "Suspended", format!("The batch is suspended. {}", describe(counts))))
    } else {
        None
    }
}

fn describe(counts: BatchCounts) -> String {
    let BatchCounts { total, completed, failed, cancelled, .. } = counts;
    format!("Of {total} items, {completed} completed, {failed} failed and {cancelled} were cancelled.")
}

fn summarise(batch: &HarnessBatch, Observed { counts, obstacle }: Observed) -> (BatchPhase, Summary) {
    let is_cancelled = batch.spec.cancel == Some(true);
    let summary = match obstacle {
        _ if counts.total > 0 && counts.ended() == counts.total => match counts {
            BatchCounts { failed: 0, cancelled: 0, .. } => Summary::new(Progress::Good, "Completed", describe(counts)),
            BatchCounts { failed, cancelled, .. } if failed == 0 || (is_cancelled && cancelled > 0) => {
                Summary::new(Progress::Withdrawn, "Cancelled", describe(counts))
            }
            _ => Summary::new(Progress::Bad, "ItemsFailed", describe(counts)),
        },
        Some(obstacle) => obstacle,
        None => halt(batch, counts).unwrap_or_else(|| Summary::new(Progress::Working, "Running", describe(counts))),
    };
    let phase = match summary.progress {
        Progress::Withdrawn if !is_cancelled && counts.ended() < counts.total => BatchPhase::Suspended,
        Progress::Working | Progress::Blocked if counts.total == 0 => BatchPhase::Pending,
        Progress::Working | Progress::Blocked => BatchPhase::Running,
        // It has not ended until its running tasks have.
        _ if counts.active > 0 => return (BatchPhase::Running, Summary { progress: Progress::Working, ..summary }),
        Progress::Good => BatchPhase::Completed,
        Progress::Withdrawn => BatchPhase::Cancelled,
        Progress::Bad => BatchPhase::Failed,
    };
    (phase, summary)
}

pub async fn publish(tenant: &Tenant, batch: &HarnessBatch, observed: Observed) -> Result<Action, Error> {
    let old = batch.status.clone().unwrap_or_default();
    let counts = observed.counts;
    let (phase, summary) = summarise(batch, observed);
    let mut status = HarnessBatchStatus {
        observed_generation: batch.metadata.generation,
        phase: Some(phase),
        conditions: summary.conditions("Succeeded", "Unknown", batch.metadata.generation, &old.conditions),
        total: counts.total,
        waiting: counts.waiting(),
        active: counts.active,
        completed: counts.completed,
        failed: counts.failed,
        cancelled: counts.cancelled,
        total_tokens: counts.tokens,
        cost_usd: counts.spend().cost.usd(),
        update_time: old.update_time.clone(),
    };
    if status == old {
        return Ok(summary.next_reconcile());
    }
    let Some(due) = write_due(&old, &status) else { return Ok(summary.next_reconcile()) };
    if let Ok(left @ 1..) = u64::try_from(due - store::now()) {
        return Ok(summary.next_reconcile_within(Some(Duration::from_millis(left))));
    }
    status.update_time = Some(time(store::now()));
    summary.publish(&tenant.batches.api, batch, Some(&old.conditions), &status).await?;
    Ok(summary.next_reconcile())
}

/// For a batch that has begun and that the ledger does not have, as after a restore of the cluster alone.
pub async fn publish_forgotten(tenant: &Tenant, batch: &HarnessBatch) -> Result<Action, Error> {
    let old = batch.status.clone().unwrap_or_default();
    if !old.phase.is_some_and(BatchPhase::has_ended) || old.observed_generation != batch.metadata.generation {
        let message = "The ledger has no record of this batch. Its items may have run, so none is run again.";
        let summary = Summary::new(Progress::Bad, "BatchNotFound", message);
        let status = HarnessBatchStatus {
            observed_generation: batch.metadata.generation,
            phase: Some(BatchPhase::Failed),
            conditions: summary.conditions("Succeeded", "Unknown", batch.metadata.generation, &old.conditions),
            ..old.clone()
        };
        summary.publish(&tenant.batches.api, batch, Some(&old.conditions), &status).await?;
    }
    let is_missed = reason_of(&old.conditions, "Succeeded").0 == "BatchNotFound";
    Ok(if is_missed { Action::requeue(IMPORT_POLL) } else { Action::await_change() })
}

/// When a changed status is to be written, in Unix milliseconds.
///
/// A write sends the whole batch to every watcher. So that this costs the same for each item, new counts alone are
/// written only once a hundredth of the items has ended.
fn write_due(old: &HarnessBatchStatus, new: &HarnessBatchStatus) -> Option<i64> {
    let outline = |status: &HarnessBatchStatus| {
        (status.observed_generation, status.phase, status.total, reason_of(&status.conditions, "Succeeded").0)
    };
    if outline(old) != outline(new) || new.phase.is_some_and(BatchPhase::has_ended) {
        return Some(0);
    }
    let ended = |status: &HarnessBatchStatus| status.completed + status.failed + status.cancelled;
    let is_a_step = (ended(new) - ended(old)).abs() >= new.total / 100;
    is_a_step.then(|| old.update_time.as_ref().map_or(0, |time| time.0.as_millisecond() + MIN_PERIOD_MS))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The counts are those of active, completed, failed and cancelled items, of ten.
    fn verdict(mut spec: Value, [active, completed, failed, cancelled]: [i64; 4]) -> (BatchPhase, String) {
        spec["template"] = json!({});
        let batch = serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap();
        let counts = BatchCounts { total: 10, active, completed, failed, cancelled, tokens: 50, cost: 0 };
        let (phase, summary) = summarise(&batch, Observed { counts, obstacle: None });
        (phase, summary.reason)
    }

    #[test]
    fn a_batch_ends_only_once_nothing_runs() {
        use BatchPhase::*;
        for (spec, counts, phase, reason) in [
            (json!({}), [2, 3, 1, 0], Running, "Running"),
            (json!({"suspend": true}), [0, 10, 0, 0], Completed, "Completed"),
            (json!({"cancel": true}), [0, 10, 0, 0], Completed, "Completed"),
            (json!({}), [0, 8, 1, 1], Failed, "ItemsFailed"),
            (json!({"suspend": true}), [1, 3, 0, 0], Suspended, "Suspended"),
            (json!({"maxFailures": 2}), [1, 0, 2, 0], Running, "TooManyFailures"),
            (json!({"maxFailures": 2}), [0, 0, 2, 0], Failed, "TooManyFailures"),
            (json!({"budget": {"tokens": 50}}), [0, 1, 0, 0], Failed, "BudgetExhausted"),
            (json!({"cancel": true}), [1, 0, 1, 8], Running, "Cancelled"),
            (json!({"cancel": true}), [0, 0, 1, 9], Cancelled, "Cancelled"),
        ] {
            assert_eq!(verdict(spec.clone(), counts), (phase, reason.to_owned()), "{spec} {counts:?}");
        }
    }

    #[test]
    fn a_large_batch_is_written_no_more_often_than_a_small_one() {
        for total in [100, 5000] {
            let mut written = HarnessBatchStatus { total, update_time: Some(time(0)), ..HarnessBatchStatus::default() };
            let mut writes = 0;
            for completed in 1..=total {
                let new = HarnessBatchStatus { completed, ..written.clone() };
                if write_due(&written, &new).is_some() {
                    written = new;
                    writes += 1;
                }
            }
            assert_eq!(writes, 100);
        }
    }
}
