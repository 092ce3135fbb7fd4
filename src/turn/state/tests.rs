//! Single transitions. `turn::simulation` tests whole runs.

use super::*;

const TIME_LIMIT: Duration = Duration::from_secs(1000);

fn binding() -> Binding {
    Binding { pod_name: "pod".into(), ..Binding::default() }
}

fn placement() -> Placement {
    Placement { binding: binding(), restorable: false }
}

fn lost() -> Failure {
    Failure::new(Cause::Interrupted, "evicted")
}

fn applied() -> Stored {
    Stored { task_uid: Some("uid".into()), ..Stored::default() }
}

fn running() -> Stored {
    Stored { binding: Some(binding()), cursor: 7, ..applied() }
}

/// The jobs that the last input starts, for a turn that was loaded like this.
fn jobs_after<const N: usize>(stored: Stored, inputs: [Input; N]) -> Vec<Job> {
    let (mut state, _) = State::new(Settings { time_limit: TIME_LIMIT, ..Settings::default() });
    let mut effects = step(&mut state, Input::Loaded(stored));
    for input in inputs {
        effects = step(&mut state, input);
    }
    let job = |effect| if let Effect::Start(job) = effect { Some(job) } else { None };
    effects.into_iter().filter_map(job).collect()
}

#[test]
fn a_pod_gets_no_turn_until_its_task_exists() {
    assert_eq!(jobs_after(Stored::default(), [Input::Placed(placement())]), []);
    let created = Input::TaskCreated { uid: "uid".into() };
    assert!(jobs_after(Stored::default(), [Input::Placed(placement()), created]).contains(&Job::Dispatch(placement())));
}

#[test]
fn the_runner_gets_the_prompt_only_after_the_dispatch() {
    assert_eq!(jobs_after(applied(), [Input::Placed(placement())]), [Job::Dispatch(placement())]);
    assert!(jobs_after(applied(), [Input::Placed(placement()), Input::Dispatched]).contains(&Job::HandOver(binding())));
}

#[test]
fn an_owner_that_cannot_place_a_turn_gives_it_up_and_ends_nothing() {
    assert_eq!(jobs_after(applied(), [Input::LeaderNeeded]), [Job::GiveUp]);
    assert_eq!(jobs_after(applied(), [Input::LeaderNeeded, Input::Withdrawn]), []);
}

#[test]
fn a_new_owner_reads_on_from_the_cursor() {
    let jobs = jobs_after(running(), []);
    assert!(jobs.contains(&Job::Ingest { binding: binding(), cursor: 7 }));
    assert!(!jobs.iter().any(|job| matches!(job, Job::Place | Job::HandOver(_))));
}

#[test]
fn a_new_owner_repeats_the_prompt_if_there_is_no_frame() {
    assert!(jobs_after(Stored { cursor: 0, ..running() }, []).contains(&Job::HandOver(binding())));
}

#[test]
fn a_new_owner_keeps_the_deadline_but_gets_time_to_catch_up() {
    for (running_for, time_left) in [(400, 600), (5000, 30)] {
        let stored = Stored { running_for: Duration::from_secs(running_for), ..running() };
        assert!(jobs_after(stored, []).contains(&Job::Wait(Timer::Deadline, Duration::from_secs(time_left))));
    }
}

#[test]
fn what_a_cache_lacks_is_looked_up_and_ends_nothing() {
    assert_eq!(jobs_after(running(), [Input::PodNotCached]), [Job::LookUpPod(binding())]);
    assert_eq!(jobs_after(running(), [Input::TaskNotCached]), [Job::LookUpTask { uid: "uid".into() }]);
}

#[test]
fn a_lost_pod_ends_the_turn_after_its_last_frames() {
    assert_eq!(jobs_after(running(), [Input::PodLost(lost())]), [Job::Wait(Timer::LastFrames, LAST_FRAMES)]);
    let inputs = [Input::PodLost(lost()), Input::Elapsed(Timer::LastFrames)];
    assert_eq!(jobs_after(running(), inputs), [Job::End(Fact::PodLost(lost()))]);
}

#[test]
fn a_silent_runner_loses_its_pod() {
    let jobs = jobs_after(running(), [Input::Ingested(Ingested::Unreachable)]);
    assert!(matches!(&jobs[..], [Job::End(Fact::PodLost(Failure { cause: Cause::Interrupted, .. }))]));
}

#[test]
fn a_spent_budget_leaves_the_session_its_pod() {
    for (input, budget) in
        [(Input::Elapsed(Timer::Deadline), Budget::Timeout), (Input::Ingested(Ingested::TooMuch), Budget::OutputLimit)]
    {
        assert_eq!(jobs_after(running(), [input]), [Job::End(Fact::End(Outcome::Incomplete(budget)))]);
    }
}

#[test]
fn a_slow_api_server_fails_only_a_turn_that_has_not_begun() {
    let timed_out = || [Input::Elapsed(Timer::CreateTask)];
    assert!(matches!(&jobs_after(Stored::default(), timed_out())[..], [Job::End(_)]));
    assert_eq!(jobs_after(Stored { task_uid: None, ..running() }, timed_out()), []);
}

#[test]
fn a_turn_that_never_ran_still_gets_its_task_before_it_is_settled() {
    let cancelled = || Stored { outcome: Some(Outcome::Cancelled), ..Stored::default() };
    assert_eq!(jobs_after(cancelled(), []), [Job::ReleasePod, Job::CreateTask]);
    assert_eq!(jobs_after(cancelled(), [Input::Released]), []);
    let inputs = [Input::Released, Input::TaskCreated { uid: "uid".into() }, Input::TaskRecorded];
    assert_eq!(jobs_after(cancelled(), inputs), [Job::Settle]);
}
