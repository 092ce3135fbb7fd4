//! One run: a stormy time in which a seed picks every step and every fault, and then a calm one.

use std::time::Duration;

use fastrand::Rng;

use super::Defect;
use super::checks::{self, Violation};
use super::world::{Task, View, World, lost};
use crate::link::{Fact, Outcome};
use crate::turn::state::{Effect, Input, Job, Settings, Stage, State, step};

const TICK: Duration = Duration::from_millis(20);
/// How far the clock jumps when all jobs are waiting.
const JUMP: Duration = Duration::from_secs(20);
const LONGEST_STORM: u32 = 200;
const LONGEST_CALM: u32 = 500;

pub struct Run {
    random: Rng,
    world: World,
    /// The current owner is the last. The others have been replaced, and do not know it.
    owners: Vec<Owner>,
    trace: Option<Vec<String>>,
}

struct Owner {
    view: View,
    state: State,
    /// Each with the time at which it started.
    jobs: Vec<(Job, Duration)>,
}

impl Run {
    pub fn new(seed: u64, defect: Option<Defect>) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut world = World::new(defect);
        match random.u8(..20) {
            0..5 => {
                world.task = Task::Exists;
                world.is_task_recorded = true;
            }
            5 => world.refuses_tasks = true,
            6 => world.is_api_server_down = true,
            7 | 8 => world.agent_hangs = true,
            _ => {}
        }
        let mut run = Self { random, world, owners: Vec::new(), trace: None };
        run.elect(false);
        run
    }

    pub fn traced(self) -> Self {
        Self { trace: Some(Vec::new()), ..self }
    }

    pub fn trace(&self) -> &[String] {
        self.trace.as_deref().unwrap_or_default()
    }

    /// Runs the turn until it is settled, and returns its outcome if no guarantee was broken.
    pub fn finish(&mut self) -> Result<Outcome, Violation> {
        for _ in 0..self.random.u32(..LONGEST_STORM) {
            self.storm_step();
            checks::at_every_step(&self.world)?;
        }
        self.owners.drain(..self.owners.len() - 1);
        self.owners[0].view.is_cache_stale = false;
        for _ in 0..LONGEST_CALM {
            if self.world.is_settled {
                return checks::at_the_end(&self.world);
            }
            self.calm_step();
            checks::at_every_step(&self.world)?;
        }
        Err(Violation::NeverSettled)
    }

    fn storm_step(&mut self) {
        self.world.now += TICK;
        match self.random.u8(..100) {
            0..4 => self.strike(),
            4..20 => _ = self.world.run_agents(),
            _ => {
                let owner = self.random.usize(..self.owners.len());
                let jobs = self.owners[owner].jobs.len();
                if jobs > 0 {
                    let job = self.random.usize(..jobs);
                    let loses_reply = self.random.u8(..10) == 0;
                    self.advance(owner, job, loses_reply);
                }
            }
        }
    }

    fn calm_step(&mut self) {
        self.world.now += TICK;
        // An API server that was down from the start returns once the turn has given up on it.
        self.world.is_api_server_down &= self.world.fold.outcome().is_none();
        let facts = self.world.facts.len();
        let pods = self.world.pods.len();
        let has_stepped = (0..self.owners[0].jobs.len()).any(|job| self.advance(0, job, false));
        let has_written = self.world.run_agents();
        if !has_stepped && !has_written && facts == self.world.facts.len() && pods == self.world.pods.len() {
            self.world.now += JUMP;
        }
    }

    fn strike(&mut self) {
        let world = &mut self.world;
        let fault = match self.random.u8(..16) {
            0..4 => {
                self.owners.pop();
                self.elect(false);
                "the owner crashes"
            }
            4..8 => {
                let is_cache_stale = self.random.bool();
                self.elect(is_cache_stale);
                "another replica takes over, while the owner carries on"
            }
            8 | 9 => {
                self.owners.last_mut().unwrap().view.is_cache_stale = false;
                "the owner's caches catch up"
            }
            10 => {
                world.was_cancelled = true;
                world.append(Fact::End(Outcome::Cancelled));
                "a client cancels"
            }
            choice @ (11 | 12) if world.task == Task::Exists => {
                world.was_cancelled = true;
                world.task = if choice == 11 { Task::Cancelled } else { Task::Deleted };
                "the task is cancelled or deleted with kubectl"
            }
            choice @ (13 | 14) if world.pods.last().is_some_and(|pod| pod.is_alive()) => {
                let pod = world.pods.last_mut().unwrap();
                pod.was_killed = true;
                pod.is_gone = choice == 13;
                pod.is_silent = choice == 14;
                "the Pod is deleted, or its node is lost"
            }
            _ => return,
        };
        self.note(|| fault.to_owned());
    }

    fn elect(&mut self, is_cache_stale: bool) {
        let is_leader = std::mem::take(&mut self.world.is_unowned) || self.random.bool();
        self.world.epoch += 1;
        let settings = Settings {
            create_task_timeout: Duration::from_secs(300),
            time_limit: Duration::from_secs(900),
            broker_url: String::new(),
        };
        let (state, effects) = State::new(settings);
        let mut owner =
            Owner { view: View { epoch: self.world.epoch, is_cache_stale, is_leader }, state, jobs: Vec::new() };
        owner.apply(effects, self.world.now);
        self.owners.push(owner);
    }

    /// Gives one job a step. Returns whether it ended. One whose reply is lost has had its effect, and is repeated.
    fn advance(&mut self, owner_index: usize, job_index: usize, loses_reply: bool) -> bool {
        let owner = &mut self.owners[owner_index];
        let (job, started) = &mut owner.jobs[job_index];
        let loses_reply = loses_reply && !matches!(job, Job::Ingest { .. });
        let input = self.world.perform(owner.view, job, self.world.now - *started);
        let Some(input) = input.filter(|_| !loses_reply) else { return false };
        owner.jobs.remove(job_index);

        let input = distort(input, self.world.defect);
        let effects = step(&mut owner.state, input.clone());
        owner.apply(effects, self.world.now);
        let stage = owner.state.stage().clone();
        assert!(stage == Stage::Settled || !owner.jobs.is_empty(), "no job is left in {stage:?}");
        let epoch = owner.view.epoch;
        self.note(|| format!("owner {epoch}: {input:?} -> {stage:?}"));
        if self.world.is_unowned {
            self.owners.pop();
            self.elect(false);
        }
        true
    }

    fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace.push(format!("{:?} {}", self.world.now, line()));
        }
    }
}

impl Owner {
    fn apply(&mut self, effects: Vec<Effect>, now: Duration) {
        for effect in effects {
            match effect {
                Effect::Start(job) => self.jobs.push((job, now)),
                Effect::StopAllJobs => self.jobs.clear(),
                Effect::Announce(_) => {}
            }
        }
    }
}

/// What a driver with this defect makes of an input.
fn distort(mut input: Input, defect: Option<Defect>) -> Input {
    match (defect, &mut input) {
        (Some(Defect::TrustsCaches), Input::TaskNotCached) => return Input::Withdrawn,
        (Some(Defect::TrustsCaches), Input::PodNotCached) => return Input::PodLost(lost()),
        (Some(Defect::ForgetsDispatch), Input::Loaded(stored)) => stored.binding = None,
        (Some(Defect::ForgetsCursor), Input::Loaded(stored)) => stored.cursor = 0,
        _ => {}
    }
    input
}
