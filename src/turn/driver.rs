//! Runs the state machine: starts the jobs that it asks for, and feeds it their results.

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;

use super::state::{Effect, Input, Job, Milestone, Settings, Stage, State, step};

/// Carries out the effects of one turn.
pub trait Executor: Sync {
    fn run(&self, job: Job) -> BoxFuture<'_, Input>;
    fn announce(&self, milestone: Milestone);
}

/// Returns once the turn is settled. Dropping the future stops all of the turn's jobs.
pub async fn drive(executor: &impl Executor, settings: Settings) {
    let (mut state, mut effects) = State::new(settings);
    let mut jobs = FuturesUnordered::new();
    while *state.stage() != Stage::Settled {
        for effect in effects {
            match effect {
                Effect::Start(job) => jobs.push(executor.run(job)),
                Effect::StopAllJobs => jobs.clear(),
                Effect::Announce(milestone) => executor.announce(milestone),
            }
        }
        let input = jobs.next().await.expect("a turn that is not settled has a job running");
        effects = step(&mut state, input);
    }
}
