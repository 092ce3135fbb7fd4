//! Runs the real state machine and the real fold against a model of the ledger, the cluster and a runner, under
//! seeded schedules of faults, and checks the guarantees of `docs/reliability.md`.
//!
//! A failure names its seed. `UHP_SIMULATION_SEED=<seed> hack/test-rust --lib simulation::replay -- --nocapture`
//! prints that run step by step.

mod checks;
mod schedule;
mod world;

use self::checks::Violation;
use self::schedule::Run;
use crate::link::Outcome;

const SEEDS: u64 = 5000;

/// A mistake that is built into a run on purpose, to show that the checks notice it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Defect {
    /// What a cache lacks is taken to be deleted.
    TrustsCaches,
    /// A new owner overlooks that the turn was dispatched, and finds it a Pod.
    ForgetsDispatch,
    /// A new owner reads the journal from its start.
    ForgetsCursor,
    /// The ledger takes the writes of an owner that has been replaced.
    NoFence,
    /// A turn is settled without a word to its runner.
    SkipsRelease,
}

fn violations(defect: Option<Defect>) -> impl Iterator<Item = (u64, Violation)> {
    (0..SEEDS).filter_map(move |seed| Some((seed, Run::new(seed, defect).finish().err()?)))
}

#[test]
fn no_schedule_breaks_a_guarantee() {
    if let Some((seed, violation)) = violations(None).next() {
        panic!("with UHP_SIMULATION_SEED={seed}: {violation:?}");
    }
}

#[test]
fn each_deliberate_defect_is_caught() {
    for (defect, expected) in [
        (Defect::TrustsCaches, Violation::EndedWithoutCause),
        (Defect::ForgetsDispatch, Violation::RanWithoutDispatch),
        (Defect::ForgetsCursor, Violation::InexactStream),
        (Defect::NoFence, Violation::InexactStream),
        (Defect::SkipsRelease, Violation::RunnerLeftRunning),
    ] {
        assert!(violations(Some(defect)).any(|(_, violation)| violation == expected), "{defect:?}");
    }
}

#[test]
fn the_schedules_reach_every_kind_of_ending() {
    let kind = |outcome: Outcome| match outcome {
        Outcome::Completed => "Completed",
        Outcome::Cancelled => "Cancelled",
        Outcome::Incomplete(budget) => budget.condition_reason(),
        Outcome::Failed(failure) => failure.cause.condition_reason(),
    };
    let kinds: std::collections::BTreeSet<_> =
        (0..500).map(|seed| kind(Run::new(seed, None).finish().unwrap())).collect();
    assert_eq!(
        Vec::from_iter(kinds),
        ["AdmissionRefused", "Cancelled", "Completed", "Interrupted", "PodStartFailed", "Timeout"]
    );
}

#[test]
fn replay_of_a_seed_takes_the_same_steps() {
    let seed = std::env::var("UHP_SIMULATION_SEED").map_or(0, |seed| seed.parse().unwrap());
    let trace = || {
        let mut run = Run::new(seed, None).traced();
        let result = run.finish();
        format!("{}\n{result:?}", run.trace().join("\n"))
    };
    let first = trace();
    println!("{first}");
    assert_eq!(first, trace());
}
