//! Pipelines: waits for the tasks in `spec.needs`, and applies `spec.onlyIf` to how they ended.

use std::collections::BTreeMap;

use super::{predecessor, status};
use crate::admission::Awaited;
use crate::cluster::Tenant;
use crate::controller::report::{Progress, Summary};
use crate::crd::{HarnessTask, OnlyIf, Phase};
use crate::link::{Budget, Outcome};
use crate::store::{self, Ledger, Turn};
use crate::uhp::id::RESPONSE_PREFIX;

/// The reasons of tasks that were left out because nothing called for them.
const NOTHING_FAILED: &str = "NothingFailed";
const PREVIOUS_SKIPPED: &str = "PreviousTaskSkipped";

/// How an earlier task ended. If it asked a question, this is about the task that answered.
#[derive(Clone, Debug)]
pub struct Step {
    pub phase: Phase,
    pub reason: String,
    pub message: String,
    /// `None` if it never ran.
    pub response_id: Option<String>,
}

/// What a task that may start follows on from.
pub struct Earlier {
    pub previous_response_id: Option<String>,
    /// By name. It is empty for a task with neither `needs` nor `onlyIf`.
    pub steps: BTreeMap<String, Step>,
}

/// What the task follows on from, or else why it waits or does not run.
pub async fn resolve(ledger: &Ledger, tenant: &Tenant, task: &HarnessTask) -> store::Result<Result<Earlier, Summary>> {
    let spec = &task.spec;
    let is_answer = spec.answer.is_some() || spec.answer_secret_ref.is_some();
    // An answer cannot wait for itself.
    let judged_predecessor = spec.predecessor().filter(|_| spec.only_if.is_some() && !is_answer);
    let mut steps = Vec::new();
    for name in judged_predecessor.into_iter().chain(spec.needs.iter().flatten()) {
        steps.push((name.as_str(), step(ledger, tenant, task, name).await?));
    }
    let steps = match judge(spec.only_if.unwrap_or_default(), steps) {
        Ok(steps) => steps,
        Err(summary) => return Ok(Err(summary)),
    };
    let previous = match judged_predecessor {
        Some(name) => steps[name].response_id.clone().map(Some).ok_or_else(|| predecessor::failed(name, "never ran")),
        None => predecessor::resolve(ledger, tenant, task).await?,
    };
    Ok(previous.map(|previous_response_id| Earlier { previous_response_id, steps }))
}

/// How the task or response `name` ended, or else what `task` waits for.
async fn step(
    ledger: &Ledger,
    tenant: &Tenant,
    task: &HarnessTask,
    name: &str,
) -> store::Result<Result<Step, Summary>> {
    if name.starts_with(RESPONSE_PREFIX) {
        return match ledger.turn(&tenant.namespace, name).await? {
            Some(turn) => after_questions(ledger, name, turn).await,
            None => Ok(Err(Summary::new(Progress::Bad, "ResponseNotFound", format!("There is no response '{name}'.")))),
        };
    }
    let found = tenant.tasks.get(name);
    let Some(earlier) = found.as_ref().and_then(|found| found.0.as_ref().ok()) else {
        return Ok(Err(predecessor::missing(name)));
    };
    let Some(phase) = earlier.phase().filter(|phase| phase.is_terminal()) else {
        return Ok(Err(predecessor::unfinished(task, name, |name| tenant.tasks.get(name))));
    };
    if let Some(id) = earlier.response_id().filter(|_| phase == Phase::Incomplete)
        && let Some(turn) = ledger.turn(&tenant.namespace, id).await?
    {
        return after_questions(ledger, name, turn).await;
    }
    let (reason, message) = status::reason_and_message(earlier);
    Ok(Ok(Step { phase, reason, message, response_id: earlier.response_id().map(str::to_owned) }))
}

/// Follows a turn through its questions. The ledger also has the answers that were given through the API.
async fn after_questions(ledger: &Ledger, name: &str, mut turn: Turn) -> store::Result<Result<Step, Summary>> {
    while turn.outcome == Some(Outcome::Incomplete(Budget::InputRequired))
        && ledger.session(&turn.tenant, &turn.session_id).await?.is_some()
    {
        let Some(next) = ledger.turn_after(&turn).await? else {
            let message = format!("Waiting for the question of '{name}' to be answered.");
            return Ok(Err(Summary::waiting(Awaited::Turn, "WaitingForAnswer", message)));
        };
        // A task that goes on without answering drops the question, and the step stays incomplete.
        let input = ledger.input_items(&next.id).await?.unwrap_or_default();
        if input.iter().all(|item| item["type"] != "input_response") {
            break;
        }
        turn = next;
    }
    if turn.outcome.is_none() {
        return Ok(Err(predecessor::running(name, Awaited::Turn)));
    }
    let (phase, Summary { reason, message, .. }) = status::summarise(&turn, None);
    Ok(Ok(Step { phase, reason, message, response_id: Some(turn.id) }))
}

/// The steps, if they let the task run. One that rules it out does so without waiting for the others.
fn judge(only_if: OnlyIf, steps: Vec<(&str, Result<Step, Summary>)>) -> Result<BTreeMap<String, Step>, Summary> {
    let ended = || steps.iter().filter_map(|(name, step)| Some((*name, step.as_ref().ok()?)));
    let first_failure = ended().find(|(_, step)| matches!(step.phase, Phase::Failed | Phase::Incomplete));
    let has_failure = first_failure.is_some();
    let obstacle = first_failure.or_else(|| ended().find(|(_, step)| step.phase != Phase::Completed));
    if let (OnlyIf::Completed, Some((name, step))) = (only_if, obstacle) {
        return Err(ruled_out_by(name, step));
    }
    let steps = steps.into_iter().map(|(name, step)| Ok((name.to_owned(), step?))).collect::<Result<_, _>>()?;
    if only_if == OnlyIf::Failed && !has_failure {
        let message = "It did not run, since no task that it follows failed.";
        return Err(Summary::new(Progress::Withdrawn, NOTHING_FAILED, message));
    }
    Ok(steps)
}

/// A failure is passed on as one, so that a later task with `onlyIf: Failed` runs.
fn ruled_out_by(name: &str, step: &Step) -> Summary {
    let (progress, reason, how) = match step.phase {
        Phase::Failed => (Progress::Bad, "PreviousTaskFailed", "failed"),
        Phase::Incomplete => (Progress::Bad, "PreviousTaskIncomplete", "was incomplete"),
        _ if [NOTHING_FAILED, PREVIOUS_SKIPPED].contains(&step.reason.as_str()) => {
            (Progress::Withdrawn, PREVIOUS_SKIPPED, "did not run")
        }
        _ => (Progress::Withdrawn, "PreviousTaskCancelled", "was cancelled"),
    };
    Summary::new(progress, reason, format!("It did not run, since '{name}' {how} ({}).", step.reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` stands for a task that is still running.
    fn verdict(only_if: OnlyIf, phases: &[Option<Phase>]) -> String {
        let step = |phase| Step { phase, reason: String::new(), message: String::new(), response_id: None };
        let steps = phases.iter().map(|phase| ("a", phase.map(step).ok_or(predecessor::running("a", Awaited::Task))));
        judge(only_if, steps.collect()).map_or_else(|summary| summary.reason, |_| "runs".into())
    }

    #[test]
    fn only_if_decides_by_how_all_steps_ended() {
        let [completed, failed, incomplete, cancelled] =
            [Phase::Completed, Phase::Failed, Phase::Incomplete, Phase::Cancelled].map(Some);
        for (phases, expected) in [
            ([completed, completed], ["runs", "NothingFailed", "runs"]),
            ([completed, None], ["WaitingForTask"; 3]),
            ([None, failed], ["PreviousTaskFailed", "WaitingForTask", "WaitingForTask"]),
            ([cancelled, incomplete], ["PreviousTaskIncomplete", "runs", "runs"]),
            ([completed, cancelled], ["PreviousTaskCancelled", "NothingFailed", "runs"]),
        ] {
            let verdicts = [OnlyIf::Completed, OnlyIf::Failed, OnlyIf::Ended].map(|only_if| verdict(only_if, &phases));
            assert_eq!(verdicts, expected, "{phases:?}");
        }
    }
}
