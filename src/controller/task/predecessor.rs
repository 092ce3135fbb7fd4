//! Turns `spec.continues` or `spec.handoffFrom` into a response id, for a task without `onlyIf`.

use std::collections::HashSet;
use std::sync::Arc;

use kube::ResourceExt;

use super::may_be_admitted;
use crate::admission::Awaited;
use crate::cluster::{Guarded, Tenant};
use crate::controller::report::{Progress, Summary};
use crate::crd::{HarnessTask, Mode, Phase};
use crate::link::Outcome;
use crate::store::{self, Ledger};
use crate::uhp::id::RESPONSE_PREFIX;

const WAITING: &str = "WaitingForTask";

/// The response to continue, if any, or else why the task waits or fails.
pub type Resolution = Result<Option<String>, Summary>;

pub async fn resolve(ledger: &Ledger, tenant: &Tenant, task: &HarnessTask) -> store::Result<Resolution> {
    let Some(previous) = task.predecessor() else { return Ok(Ok(None)) };
    // No resource name has an underscore.
    if !previous.starts_with(RESPONSE_PREFIX) {
        return Ok(by_name(task, previous, |name| tenant.tasks.get(name)));
    }
    let Some(turn) = ledger.turn(&tenant.namespace, previous).await? else { return Ok(Ok(Some(previous.clone()))) };
    Ok(match turn.outcome {
        None => Err(running(previous, Awaited::Turn)),
        // Naming a response that had already failed is a choice to carry on from the failure.
        Some(Outcome::Failed(_)) if needs_success(task) && predates(task, turn.finished_at) => {
            Err(failed(previous, "failed"))
        }
        Some(_) => Ok(Some(turn.id)),
    })
}

fn by_name(task: &HarnessTask, name: &str, find: impl Fn(&str) -> Option<Arc<Guarded<HarnessTask>>>) -> Resolution {
    let found = find(name);
    let previous = found.as_ref().and_then(|found| found.0.as_ref().ok()).ok_or_else(|| missing(name))?;
    match (previous.phase().filter(|phase| phase.is_terminal()), previous.response_id()) {
        (None, _) => Err(unfinished(task, name, &find)),
        (Some(Phase::Failed), _) if needs_success(task) => Err(failed(name, "failed")),
        (Some(_), None) => Err(failed(name, "never ran")),
        (Some(_), Some(response_id)) => Ok(Some(response_id.to_owned())),
    }
}

/// Taking over and resuming are ways to deal with a failure.
fn needs_success(task: &HarnessTask) -> bool {
    task.spec.handoff_from.is_none() && task.spec.mode != Some(Mode::Resume)
}

/// Whether the task was there before its predecessor ended. A creation time has whole seconds, so within the
/// same second only having waited shows that.
fn predates(task: &HarnessTask, ended_at: Option<i64>) -> bool {
    let created_by = task.creation_timestamp().map(|time| time.0.as_millisecond() + 1000);
    ended_at >= created_by || has_waited(task)
}

fn has_waited(task: &HarnessTask) -> bool {
    task.status.iter().flat_map(|status| &status.conditions).any(|condition| condition.reason == WAITING)
}

pub fn missing(name: &str) -> Summary {
    let summary = Summary::waiting(Awaited::Task, "TaskNotFound", format!("Waiting for task '{name}' to exist."));
    Summary { progress: Progress::Blocked, ..summary }
}

/// What becomes of a task while one that it names has not ended: it waits, unless it would for ever.
pub fn unfinished(task: &HarnessTask, name: &str, find: impl Fn(&str) -> Option<Arc<Guarded<HarnessTask>>>) -> Summary {
    // The task that closes a cycle finds it, so one that is waiting need not walk its chain again.
    match (!has_waited(task)).then(|| cycle_through(task, find)).flatten() {
        Some(first) => {
            let reason = if task.predecessor() == Some(first) { "ContinuesCycle" } else { "NeedsCycle" };
            Summary::new(Progress::Bad, reason, format!("Task '{first}' in turn waits for this one."))
        }
        None => running(name, Awaited::Task),
    }
}

/// The prerequisite by which the task waits for itself, if it does.
fn cycle_through(task: &HarnessTask, find: impl Fn(&str) -> Option<Arc<Guarded<HarnessTask>>>) -> Option<&String> {
    let own_name = task.name_any();
    let mut seen = HashSet::new();
    task.spec.prerequisites().find(|first| {
        let mut unseen = vec![(*first).clone()];
        while let Some(name) = unseen.pop() {
            if name == own_name {
                return true;
            }
            let found = seen.insert(name.clone()).then(|| find(&name)).flatten();
            let waiting = found.as_ref().and_then(|found| found.0.as_ref().ok()).filter(|task| may_be_admitted(task));
            unseen.extend(waiting.iter().flat_map(|task| task.spec.prerequisites()).cloned());
        }
        false
    })
}

pub fn running(previous: &str, awaited: Awaited) -> Summary {
    Summary::waiting(awaited, WAITING, format!("Waiting for '{previous}' to end."))
}

pub fn failed(previous: &str, how: &str) -> Summary {
    Summary::new(Progress::Bad, "PreviousTaskFailed", format!("'{previous}', which this task follows, {how}."))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn task(name: &str, continues: Option<&str>, status: Value) -> HarnessTask {
        serde_json::from_value(json!({"metadata": {"name": name}, "spec": {"continues": continues}, "status": status}))
            .unwrap()
    }

    fn verdict(others: &[HarnessTask]) -> String {
        let find = |name: &str| {
            others
                .iter()
                .find(|task| task.name_any() == name)
                .map(|task| Arc::new(kube::core::DeserializeGuard(Ok(task.clone()))))
        };
        by_name(&task("this", Some("a"), Value::Null), "a", find).map_or_else(|summary| summary.reason, Option::unwrap)
    }

    #[test]
    fn the_earlier_tasks_phase_decides() {
        assert_eq!(verdict(&[]), "TaskNotFound");
        for (phase, response_id, expected) in [
            ("Running", Some("resp_1"), "WaitingForTask"),
            ("Completed", Some("resp_1"), "resp_1"),
            ("Incomplete", Some("resp_1"), "resp_1"),
            ("Cancelled", Some("resp_1"), "resp_1"),
            ("Cancelled", None, "PreviousTaskFailed"),
            ("Failed", Some("resp_1"), "PreviousTaskFailed"),
        ] {
            assert_eq!(verdict(&[task("a", None, json!({"phase": phase, "responseId": response_id}))]), expected);
        }
    }

    #[test]
    fn a_task_created_in_the_second_of_a_failure_came_after_it_unless_it_waited() {
        let created_at_10_s = |conditions| {
            let mut task = task("this", Some("resp_1"), json!({"conditions": conditions}));
            task.metadata.creation_timestamp = Some(crate::controller::report::time(10_900));
            task
        };
        let new = Vec::new();
        let waiting = running("resp_1", Awaited::Turn).conditions("Succeeded", "Unknown", None, &[]);
        assert!(!predates(&created_at_10_s(&new), Some(10_500)));
        assert!(predates(&created_at_10_s(&new), Some(11_000)));
        assert!(predates(&created_at_10_s(&waiting), Some(10_950)));
    }

    #[test]
    fn only_a_cycle_through_the_task_fails_it() {
        let waiting = |name, continues| task(name, Some(continues), Value::Null);
        assert_eq!(verdict(&[waiting("a", "b"), waiting("b", "this")]), "ContinuesCycle");
        assert_eq!(verdict(&[waiting("a", "b"), waiting("b", "a")]), "WaitingForTask");
    }
}
