//! The turn as a state machine. [`step`] is pure: it takes the result of one job, and says which jobs to start.
//!
//! ```text
//! Loading ─▶ Placing ─▶ AwaitingTask ─▶ Dispatching ─▶ HandingOver ─▶ Streaming
//!    │                                                   ▲   │          ▲   │
//!    └──────── an earlier owner has dispatched it ───────┴───│──────────┘   │
//!                                                            ▼              ▼
//!                                         the cluster says that the Pod is lost: Draining
//!                                                                                   │
//! any stage above ── a cancel, a limit, a silent runner ─▶ Ending ◀─────────────────┘
//!       │                                                    │
//!       └── a terminal fact from elsewhere is in the log ────┴─▶ Releasing ─▶ Released ─▶ Settling ─▶ Settled
//! ```
//!
//! An owner that cannot place the turn leaves it to the leader: `Placing` ─▶ `GivingUp` ─▶ `Settled`.
//!
//! The state is not stored. After a crash or a handover the next owner starts at `Loading`, reads the log, and
//! observes the Pod and the task anew.

mod messages;
#[cfg(test)]
mod tests;

pub use messages::{Effect, Ingested, Input, Job, Milestone, Placement, Stored, Timer};

use std::time::Duration;

use crate::cluster::CACHE_LAG;
use crate::link::{Binding, Budget, Cause, Fact, Failure, Outcome};

/// The least time that a new owner has to collect a turn which ended while nobody was watching.
const CATCH_UP: Duration = Duration::from_secs(30);
/// Time for the last frames of a dying Pod to arrive.
const LAST_FRAMES: Duration = Duration::from_secs(1);
/// Keeps the work that a Pod's new label causes away from the first output.
const MARK_DELAY: Duration = Duration::from_millis(200);

/// What the state machine needs to know of the configuration and of the turn's plan.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub create_task_timeout: Duration,
    /// The runner keeps the turn's deadline. This later one is for a runner that does not.
    pub time_limit: Duration,
    pub broker_url: String,
}

#[derive(Debug)]
pub struct State {
    settings: Settings,
    stage: Stage,
    task: Task,
}

/// How far the turn has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Loading,
    /// The scheduler is finding its Pod.
    Placing,
    /// It is being left to the leader.
    GivingUp,
    /// The Pod is ready, but gets no turn whose `HarnessTask` the cluster may yet refuse.
    AwaitingTask(Placement),
    /// The dispatch is being committed. Only after that may the runner have the prompt.
    Dispatching(Binding),
    HandingOver(Binding),
    Streaming(Binding),
    /// The Pod is lost, but its last frames may be on their way. They can still end the turn in another way.
    Draining(Failure),
    /// The operator's terminal fact is being committed.
    Ending,
    /// The turn has ended, and its Pod is being made idle or deleted.
    Releasing,
    /// Only its `HarnessTask` is still to be created or recorded.
    Released,
    Settling,
    Settled,
}

/// How far the turn's `HarnessTask` has come. An applied task starts as `Recorded`.
#[derive(Clone, Debug, PartialEq)]
enum Task {
    Missing,
    Created { uid: String },
    Recorded { uid: String },
    Refused,
}

/// Advances the turn by one input.
pub fn step(state: &mut State, input: Input) -> Vec<Effect> {
    use Stage::*;
    let is_running = !matches!(state.stage, GivingUp | Ending | Releasing | Released | Settling | Settled);
    match (state.stage.clone(), input) {
        (Loading, Input::Loaded(stored)) => state.take_on(stored),

        // The way to the Pod.
        (Placing, Input::Placed(placement)) if state.task == Task::Missing => state.enter(AwaitingTask(placement), []),
        (Placing, Input::Placed(placement)) => state.dispatch(placement),
        (Placing, Input::LeaderNeeded) => {
            state.stage = GivingUp;
            vec![Effect::StopAllJobs, Effect::Start(Job::GiveUp)]
        }
        (Dispatching(binding), Input::Dispatched) => {
            let mut effects = state.run_in(binding, 0, state.settings.time_limit);
            effects.push(Effect::Announce(Milestone::Dispatched));
            effects
        }
        (HandingOver(binding), Input::HandedOver) => {
            state.enter(Streaming(binding.clone()), [Job::Ingest { binding, cursor: 0 }])
        }
        (HandingOver(binding) | Streaming(binding), Input::Elapsed(Timer::MarkPod)) => {
            start([Job::MarkPodBusy(binding)])
        }

        // The loss of the Pod. A cache that lacks it may only be behind, so the API server is asked.
        (HandingOver(binding) | Streaming(binding), Input::PodNotCached) => start([Job::LookUpPod(binding)]),
        (HandingOver(binding) | Streaming(binding), Input::PodFound) => {
            start([Job::WatchPod { binding, lag: CACHE_LAG }])
        }
        (HandingOver(_) | Streaming(_), Input::PodLost(failure)) => {
            state.enter(Draining(failure), [Job::Wait(Timer::LastFrames, LAST_FRAMES)])
        }
        (Draining(failure), Input::Elapsed(Timer::LastFrames)) => state.end(Fact::PodLost(failure)),
        (Streaming(binding), Input::Ingested(Ingested::Unreachable)) => {
            let message = format!("The runner in Pod '{}' stopped answering.", binding.pod_name);
            state.end(Fact::PodLost(Failure::new(Cause::Interrupted, message)))
        }
        (Placing | HandingOver(_), Input::Failed(failure)) => state.end(Fact::PodLost(failure)),

        // The other ends that the operator decides. The session keeps its Pod.
        (_, Input::Withdrawn) if is_running => state.end(Fact::End(Outcome::Cancelled)),
        (HandingOver(_) | Streaming(_), Input::Elapsed(Timer::Deadline)) => {
            state.end(Fact::End(Outcome::Incomplete(Budget::Timeout)))
        }
        (Streaming(_), Input::Ingested(Ingested::TooMuch)) => {
            state.end(Fact::End(Outcome::Incomplete(Budget::OutputLimit)))
        }
        (Streaming(binding), Input::Ingested(Ingested::CutOff(why))) => {
            let message = format!("Pod '{}' cannot reach {}: {why}", binding.pod_name, state.settings.broker_url);
            state.end(Fact::End(Outcome::failed(Cause::BrokerUnreachable, message)))
        }
        (Placing | AwaitingTask(_), Input::Elapsed(Timer::CreateTask)) if state.task == Task::Missing => {
            state.end(Fact::End(Outcome::failed(Cause::PodStartFailed, "The API server did not answer.")))
        }

        // The `HarnessTask`, which is made beside all of the above. It too may be missing from a cache that is behind.
        (stage, Input::TaskCreated { uid }) => {
            state.task = Task::Created { uid: uid.clone() };
            let mut effects = if let AwaitingTask(placement) = stage { state.dispatch(placement) } else { Vec::new() };
            effects.push(Effect::Start(Job::RecordTask { uid }));
            if is_running {
                effects.extend(state.watch_task(CACHE_LAG));
            }
            effects
        }
        (_, Input::TaskRecorded) => {
            if let Task::Created { uid } = state.task.clone() {
                state.task = Task::Recorded { uid };
            }
            state.settle_if_done()
        }
        (_, Input::TaskRefused(why)) => {
            state.task = Task::Refused;
            if is_running {
                state.end(Fact::End(Outcome::failed(Cause::AdmissionRefused, why)))
            } else {
                state.settle_if_done()
            }
        }
        (_, Input::TaskNotCached) => start(state.task_uid().map(|uid| Job::LookUpTask { uid })),
        (_, Input::TaskFound) => state.watch_task(CACHE_LAG),

        // After the end.
        (stage, Input::Ended(outcome)) if is_running || stage == Ending => state.release(outcome),
        (Releasing, Input::PodUnusable { name }) => start([Job::DeletePod { name }]),
        (Releasing, Input::Released) => {
            state.stage = Released;
            state.settle_if_done()
        }
        (Settling | GivingUp, Input::Settled) => state.enter(Settled, []),

        // The rest changes nothing: a timer that no longer matters, or a job with nothing to follow it. After
        // `Ingested::Whole` the runner's last frame ends the turn, and `AwaitEnd` reports that.
        _ => Vec::new(),
    }
}

impl State {
    /// The state of a turn that has just got this owner, and its first effects.
    pub fn new(settings: Settings) -> (Self, Vec<Effect>) {
        (Self { settings, stage: Stage::Loading, task: Task::Missing }, start([Job::Load]))
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// Carries on from wherever the ledger says that the turn is.
    fn take_on(&mut self, stored: Stored) -> Vec<Effect> {
        if let Some(uid) = stored.task_uid {
            self.task = Task::Recorded { uid };
        }
        if let Some(outcome) = stored.outcome {
            return self.release(outcome);
        }
        let mut effects = match self.task {
            Task::Missing => start([Job::CreateTask, Job::Wait(Timer::CreateTask, self.settings.create_task_timeout)]),
            _ => self.watch_task(Duration::ZERO),
        };
        effects.extend(match stored.binding {
            None => self.enter(Stage::Placing, [Job::Place]),
            Some(binding) => {
                let time_left = self.settings.time_limit.saturating_sub(stored.running_for).max(CATCH_UP);
                self.run_in(binding, stored.cursor, time_left)
            }
        });
        effects.extend(start([Job::AwaitEnd, Job::WatchSuspension]));
        effects
    }

    fn dispatch(&mut self, placement: Placement) -> Vec<Effect> {
        self.enter(Stage::Dispatching(placement.binding.clone()), [Job::Dispatch(placement)])
    }

    /// Follows a turn whose dispatch is committed. It never moves to another Pod, so it runs at most once.
    fn run_in(&mut self, binding: Binding, cursor: u64, time_left: Duration) -> Vec<Effect> {
        // Without a frame there is no telling whether the runner has the turn.
        let mut effects = match cursor {
            0 => self.enter(Stage::HandingOver(binding.clone()), [Job::HandOver(binding.clone())]),
            _ => self.enter(Stage::Streaming(binding.clone()), [Job::Ingest { binding: binding.clone(), cursor }]),
        };
        effects.extend(start([
            Job::WatchPod { binding, lag: Duration::ZERO },
            Job::Wait(Timer::MarkPod, MARK_DELAY),
            Job::Wait(Timer::Deadline, time_left),
        ]));
        effects
    }

    /// Ends the turn with a terminal fact. `Fact::PodLost` also takes the Pod from the session.
    fn end(&mut self, fact: Fact) -> Vec<Effect> {
        self.stage = Stage::Ending;
        vec![Effect::StopAllJobs, Effect::Start(Job::End(fact))]
    }

    /// Tidies up after a turn whose end is in the log. Even one that never ran gets its `HarnessTask`.
    fn release(&mut self, outcome: Outcome) -> Vec<Effect> {
        self.stage = Stage::Releasing;
        let mut effects =
            vec![Effect::StopAllJobs, Effect::Announce(Milestone::Ended(outcome)), Effect::Start(Job::ReleasePod)];
        match self.task.clone() {
            Task::Missing => effects.push(Effect::Start(Job::CreateTask)),
            Task::Created { uid } => effects.push(Effect::Start(Job::RecordTask { uid })),
            Task::Recorded { .. } | Task::Refused => {}
        }
        effects
    }

    fn settle_if_done(&mut self) -> Vec<Effect> {
        match (&self.stage, &self.task) {
            (Stage::Released, Task::Recorded { .. } | Task::Refused) => self.enter(Stage::Settling, [Job::Settle]),
            _ => Vec::new(),
        }
    }

    fn watch_task(&self, lag: Duration) -> Vec<Effect> {
        start(self.task_uid().map(|uid| Job::WatchTask { uid, lag }))
    }

    fn task_uid(&self) -> Option<String> {
        match &self.task {
            Task::Created { uid } | Task::Recorded { uid } => Some(uid.clone()),
            Task::Missing | Task::Refused => None,
        }
    }

    fn enter(&mut self, stage: Stage, jobs: impl IntoIterator<Item = Job>) -> Vec<Effect> {
        self.stage = stage;
        start(jobs)
    }
}

fn start(jobs: impl IntoIterator<Item = Job>) -> Vec<Effect> {
    jobs.into_iter().map(Effect::Start).collect()
}
