//! The model of all that a turn's jobs act on: its log, its `HarnessTask`, its Pods and their runners.

use std::time::Duration;

use super::Defect;
use crate::link::{Binding, Cause, Dispatch, Fact, Failure, Fold, Frame, Head, Outcome};
use crate::turn::state::{Ingested, Input, Job, Placement, Stored};
use crate::uhp::Event;

/// What the agent says, a frame for each letter.
pub const ANSWER: &str = "abcdef";
const TASK_UID: &str = "uid";

pub struct World {
    pub defect: Option<Defect>,
    pub now: Duration,
    /// The epoch of the turn's current owner.
    pub epoch: u32,
    /// The turn's owner has given it up, and it has no other yet.
    pub is_unowned: bool,

    pub fold: Fold,
    pub facts: Vec<Fact>,
    /// As its readers get them.
    pub events: Vec<Event>,
    pub is_task_recorded: bool,
    /// The position in `pods` of the Pod that the turn was given.
    pub turn_pod: Option<usize>,
    /// Whether the session still has that Pod.
    pub is_bound: bool,
    pub is_settled: bool,

    pub task: Task,
    pub pods: Vec<Pod>,
    pub is_api_server_down: bool,
    pub refuses_tasks: bool,
    /// The agent stops halfway, and its runner keeps no deadline.
    pub agent_hangs: bool,
    /// Somebody has asked for the turn to be cancelled.
    pub was_cancelled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    NotCreated,
    Exists,
    Cancelled,
    Deleted,
}

#[derive(Default)]
pub struct Pod {
    pub is_gone: bool,
    /// It went through no doing of the operator's.
    pub was_killed: bool,
    /// Its node was lost, so the cluster still lists it.
    pub is_silent: bool,
    pub has_turn: bool,
    pub is_released: bool,
    pub journal: Vec<Frame>,
}

/// An owner's place in the world.
#[derive(Clone, Copy)]
pub struct View {
    pub epoch: u32,
    /// Its caches are from before the turn's task and Pod were made.
    pub is_cache_stale: bool,
    pub is_leader: bool,
}

impl Pod {
    pub fn is_alive(&self) -> bool {
        !self.is_gone && !self.is_silent
    }

    pub fn is_working(&self) -> bool {
        self.is_alive() && self.has_turn && !self.is_released && !matches!(self.journal.last(), Some(Frame::End { .. }))
    }
}

impl World {
    pub fn new(defect: Option<Defect>) -> Self {
        let mut fold = Fold::new(Head::default());
        Self {
            defect,
            now: Duration::ZERO,
            epoch: 0,
            is_unowned: false,
            events: fold.take_events(),
            fold,
            facts: Vec::new(),
            is_task_recorded: false,
            turn_pod: None,
            is_bound: false,
            is_settled: false,
            task: Task::NotCreated,
            pods: Vec::new(),
            is_api_server_down: false,
            refuses_tasks: false,
            agent_hangs: false,
            was_cancelled: false,
        }
    }

    /// Commits a fact, with all that the ledger does in the same transaction.
    pub fn append(&mut self, fact: Fact) {
        if self.fold.outcome().is_some() {
            return;
        }
        self.fold.apply(&fact);
        self.facts.push(fact);
        self.events.extend(self.fold.take_events());
        if self.fold.outcome().is_some() && (self.fold.lost_pod() || self.fold.dispatch().is_none()) {
            self.is_bound = false;
        }
    }

    /// Has each working runner write one frame. Returns whether any did.
    pub fn run_agents(&mut self) -> bool {
        let mut has_written = false;
        for index in 0..self.pods.len() {
            let written = self.pods[index].journal.len();
            if !self.pods[index].is_working() || (self.agent_hangs && written == 2) {
                continue;
            }
            let frame = match ANSWER.get(written..=written) {
                Some(letter) => Frame::Text { item: "0".into(), delta: letter.into() },
                None => {
                    // The broker takes a checkpoint only from the session's Pod.
                    if self.is_bound && self.turn_pod == Some(index) {
                        self.append(Fact::Saved(Vec::new()));
                    }
                    Frame::End { outcome: Outcome::Completed }
                }
            };
            self.pods[index].journal.push(frame);
            has_written = true;
        }
        has_written
    }

    /// Does as much of a job as can be done in one step. `None` means that it is still running.
    pub fn perform(&mut self, view: View, job: &mut Job, running_for: Duration) -> Option<Input> {
        let may_write = view.epoch == self.epoch || self.defect == Some(Defect::NoFence);
        let outcome = self.fold.outcome().cloned();
        match job {
            Job::Load => Some(Input::Loaded(self.load())),
            Job::Wait(timer, duration) => (running_for >= *duration).then_some(Input::Elapsed(*timer)),
            Job::AwaitEnd => outcome.map(Input::Ended),
            Job::End(fact) => {
                if may_write {
                    self.append(fact.clone());
                }
                self.fold.outcome().cloned().map(Input::Ended)
            }

            Job::CreateTask | Job::LookUpTask { .. } | Job::LookUpPod(_) | Job::Place if self.is_api_server_down => {
                None
            }
            Job::CreateTask => Some(self.create_task(may_write)),
            Job::RecordTask { .. } => {
                self.is_task_recorded |= may_write;
                Some(Input::TaskRecorded)
            }
            Job::WatchTask { lag, .. } => match self.task {
                _ if view.is_cache_stale => (running_for >= *lag).then_some(Input::TaskNotCached),
                Task::NotCreated | Task::Deleted => (running_for >= *lag).then_some(Input::TaskNotCached),
                Task::Cancelled => Some(Input::Withdrawn),
                Task::Exists => None,
            },
            Job::LookUpTask { .. } => Some(if self.task == Task::Exists { Input::TaskFound } else { Input::Withdrawn }),
            Job::WatchSuspension => None,

            Job::Place if !may_write || !view.is_leader => Some(Input::LeaderNeeded),
            Job::GiveUp => {
                self.is_unowned |= view.epoch == self.epoch;
                Some(Input::Settled)
            }
            Job::Place => self.place(),
            Job::Dispatch(Placement { binding, restorable }) if may_write => {
                let at = self.now.as_millis() as i64;
                self.append(Fact::Dispatched(Dispatch { binding: binding.clone(), at, restorable: *restorable }));
                Some(outcome.map_or(Input::Dispatched, Input::Ended))
            }
            Job::Dispatch(_) => None,
            Job::HandOver(binding) => {
                let pod = &mut self.pods[position(binding)];
                pod.has_turn |= pod.is_alive() && !pod.is_released;
                match pod.is_alive() {
                    true => Some(Input::HandedOver),
                    false => (running_for >= Duration::from_secs(90)).then(|| Input::Failed(lost())),
                }
            }
            Job::Ingest { binding, cursor } => self.ingest(position(binding), cursor, may_write, running_for),
            Job::MarkPodBusy(_) => Some(Input::PodMarked),
            Job::WatchPod { lag, .. } if running_for < *lag => None,
            Job::WatchPod { binding, .. } => {
                (view.is_cache_stale || self.pods[position(binding)].is_gone).then_some(Input::PodNotCached)
            }
            Job::LookUpPod(binding) => {
                Some(if self.pods[position(binding)].is_gone { Input::PodLost(lost()) } else { Input::PodFound })
            }

            Job::ReleasePod => Some(self.release_pod()),
            Job::DeletePod { name } => {
                if may_write {
                    self.is_bound = false;
                    self.pods[name.parse::<usize>().unwrap()].is_gone = true;
                }
                Some(Input::Released)
            }
            Job::Settle => {
                self.is_settled |= may_write;
                Some(Input::Settled)
            }
        }
    }

    fn load(&self) -> Stored {
        let dispatch = self.fold.dispatch();
        Stored {
            task_uid: self.is_task_recorded.then(|| TASK_UID.into()),
            binding: dispatch.map(|dispatch| dispatch.binding.clone()),
            running_for: dispatch
                .map_or(Duration::ZERO, |dispatch| self.now - Duration::from_millis(dispatch.at as u64)),
            cursor: self.fold.cursor(),
            outcome: self.fold.outcome().cloned(),
        }
    }

    fn create_task(&mut self, may_write: bool) -> Input {
        match self.task {
            _ if self.refuses_tasks => return Input::TaskRefused("a policy".into()),
            Task::NotCreated | Task::Deleted => self.task = Task::Exists,
            Task::Cancelled if may_write => self.append(Fact::End(Outcome::Cancelled)),
            Task::Cancelled | Task::Exists => {}
        }
        Input::TaskCreated { uid: TASK_UID.into() }
    }

    /// Takes two steps: one gives the session a Pod, and the next finds it ready.
    fn place(&mut self) -> Option<Input> {
        if self.fold.outcome().is_some() {
            return None;
        }
        let Some(index) = self.turn_pod.filter(|index| self.is_bound && self.pods[*index].is_alive()) else {
            self.turn_pod = Some(self.pods.len());
            self.is_bound = true;
            self.pods.push(Pod::default());
            return None;
        };
        let binding = Binding { pod_name: index.to_string(), ..Binding::default() };
        Some(Input::Placed(Placement { binding, restorable: false }))
    }

    fn ingest(&mut self, index: usize, cursor: &mut u64, may_write: bool, running_for: Duration) -> Option<Input> {
        let pod = &self.pods[index];
        if !pod.is_alive() {
            return (running_for >= Duration::from_secs(90)).then_some(Input::Ingested(Ingested::Unreachable));
        }
        let frame = pod.journal.get(*cursor as usize)?.clone();
        let is_last = matches!(frame, Frame::End { .. });
        *cursor += 1;
        if may_write {
            self.append(Fact::Frame { frame, cursor: *cursor });
        }
        is_last.then_some(Input::Ingested(Ingested::Whole))
    }

    fn release_pod(&mut self) -> Input {
        let Some(index) = self.turn_pod.filter(|_| self.defect != Some(Defect::SkipsRelease)) else {
            return Input::Released;
        };
        let pod = &mut self.pods[index];
        pod.is_released = self.is_bound && pod.is_alive();
        if pod.is_released { Input::Released } else { Input::PodUnusable { name: index.to_string() } }
    }
}

pub fn position(binding: &Binding) -> usize {
    binding.pod_name.parse().unwrap()
}

pub fn lost() -> Failure {
    Failure::new(Cause::Interrupted, "lost")
}
