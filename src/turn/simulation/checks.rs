//! The guarantees, as checks on the simulated world.

use super::world::{ANSWER, Task, World, position};
use crate::link::{Budget, Cause, Fact, Fold, Frame, Head, Outcome};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Violation {
    /// A Pod has the turn although no dispatch to it is committed. That is how a turn could run twice.
    RanWithoutDispatch,
    /// The turn ran although the cluster refused its `HarnessTask`.
    RanWithoutTask,
    /// The stream has a gap or a repeat, differs from its replay, or does not end in one terminal event.
    InexactStream,
    /// The turn ended in a way that nothing which happened to it explains.
    EndedWithoutCause,
    CompletedUnsaved,
    NeverSettled,
    TaskNeverCreated,
    RunnerLeftRunning,
}

pub fn at_every_step(world: &World) -> Result<(), Violation> {
    let dispatched_to = world.fold.dispatch().map(|dispatch| position(&dispatch.binding));
    for (index, pod) in world.pods.iter().enumerate() {
        require(!pod.has_turn || dispatched_to == Some(index), Violation::RanWithoutDispatch)?;
        require(!pod.has_turn || world.task != Task::NotCreated, Violation::RanWithoutTask)?;
    }
    Ok(())
}

pub fn at_the_end(world: &World) -> Result<Outcome, Violation> {
    let outcome = world.fold.outcome().cloned().ok_or(Violation::NeverSettled)?;
    require(is_stream_exact(world, &outcome), Violation::InexactStream)?;
    require(has_cause(world, &outcome), Violation::EndedWithoutCause)?;
    let is_saved = world.facts.iter().any(|fact| matches!(fact, Fact::Saved(_)));
    require(outcome != Outcome::Completed || is_saved, Violation::CompletedUnsaved)?;
    require(world.is_task_recorded || world.refuses_tasks, Violation::TaskNeverCreated)?;
    require(!world.pods.iter().any(|pod| pod.is_working()), Violation::RunnerLeftRunning)?;
    Ok(outcome)
}

fn is_stream_exact(world: &World, outcome: &Outcome) -> bool {
    let mut replay = Fold::new(Head::default());
    let mut text = String::new();
    for fact in &world.facts {
        replay.apply(fact);
        if let Fact::Frame { frame: Frame::Text { delta, .. }, .. } = fact {
            text += delta;
        }
    }
    let events = &world.events;
    let is_text_right = if *outcome == Outcome::Completed { text == ANSWER } else { ANSWER.starts_with(&text) };
    is_text_right
        && *events == replay.take_events()
        && events.iter().map(|event| event.sequence_number).eq(0..events.len() as u64)
        && events.iter().position(|event| event.is_terminal()) == Some(events.len() - 1)
}

fn has_cause(world: &World, outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Completed => true,
        Outcome::Cancelled => world.was_cancelled,
        Outcome::Incomplete(budget) => *budget == Budget::Timeout && world.agent_hangs,
        Outcome::Failed(failure) => match failure.cause {
            Cause::Interrupted => world.pods.iter().any(|pod| pod.was_killed),
            Cause::AdmissionRefused => world.refuses_tasks,
            Cause::PodStartFailed => world.pods.is_empty(),
            _ => false,
        },
    }
}

fn require(holds: bool, violation: Violation) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(violation) }
}
