//! Which of a trigger's firings start now. It is a pure function of those that are unfinished.

use std::collections::HashSet;

use crate::crd::Overlap;
use crate::store::{Firing, FiringCause, RunState};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Start,
    /// Its time came while other work was unfinished, or a later time has come since.
    Skip,
    Cancel,
}

pub struct Rules {
    pub max_concurrent: u32,
    /// `None` for a trigger without a schedule.
    pub overlap: Option<Overlap>,
    /// Only firings that someone has asked for start.
    pub is_held: bool,
}

/// `open` is in the order of arrival. A firing that gets no step waits.
pub fn plan<'a>(open: &'a [Firing], rules: &Rules) -> Vec<(Step, &'a Firing)> {
    let active: Vec<_> = open.iter().filter(|firing| firing.state.is_active()).collect();
    let mut running = active.len();
    // A thread runs one firing at a time, in order.
    let mut busy_threads: HashSet<_> = active.iter().filter_map(|firing| firing.thread.as_ref()).collect();
    let waiting: Vec<_> = open.iter().filter(|firing| firing.state == RunState::Waiting).collect();
    let latest_time = waiting.iter().rfind(|firing| firing.cause == FiringCause::Schedule).map(|firing| firing.number);
    let mut steps = Vec::new();
    for firing in waiting {
        let is_next_in_thread = firing.thread.as_ref().is_none_or(|thread| busy_threads.insert(thread));
        if !is_next_in_thread || (rules.is_held && firing.cause != FiringCause::Manual) {
            continue;
        }
        let is_latest = Some(firing.number) == latest_time;
        match rules.overlap.filter(|_| firing.cause == FiringCause::Schedule) {
            Some(Overlap::Skip | Overlap::Replace) if !is_latest => steps.push((Step::Skip, firing)),
            Some(Overlap::Skip) if running > 0 => steps.push((Step::Skip, firing)),
            Some(Overlap::Replace) if running > 0 => steps.extend(active.iter().map(|old| (Step::Cancel, *old))),
            Some(Overlap::Queue) if running > 0 => {}
            _ if running < rules.max_concurrent as usize => {
                running += 1;
                steps.push((Step::Start, firing));
            }
            _ => {}
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Step::*;
    use super::*;

    fn firing(number: i64, cause: FiringCause, state: RunState, thread: Option<u8>) -> Firing {
        let mut firing = Firing::new(String::new(), number, cause);
        firing.state = state;
        firing.thread = thread.map(|thread| thread.to_string());
        firing
    }

    fn steps(open: &[Firing], rules: &Rules) -> Vec<(Step, i64)> {
        plan(open, rules).into_iter().map(|(step, firing)| (step, firing.number)).collect()
    }

    #[test]
    fn each_policy_treats_two_times_behind_running_work_in_its_way() {
        let states = [RunState::Running, RunState::Waiting, RunState::Waiting];
        let open: Vec<_> =
            (1..).zip(states).map(|(number, state)| firing(number, FiringCause::Schedule, state, None)).collect();
        for (overlap, behind_work, alone) in [
            (Overlap::Skip, &[(Skip, 2), (Skip, 3)][..], &[(Skip, 2), (Start, 3)][..]),
            (Overlap::Replace, &[(Skip, 2), (Cancel, 1)], &[(Skip, 2), (Start, 3)]),
            (Overlap::Queue, &[], &[(Start, 2)]),
            (Overlap::Allow, &[(Start, 2)], &[(Start, 2), (Start, 3)]),
        ] {
            let rules = Rules { max_concurrent: 2, overlap: Some(overlap), is_held: false };
            assert_eq!([steps(&open, &rules), steps(&open[1..], &rules)], [behind_work, alone], "{overlap:?}");
        }
    }

    #[test]
    fn a_held_trigger_starts_only_what_someone_asks_for() {
        let open = [(1, FiringCause::Webhook), (2, FiringCause::Manual)]
            .map(|(number, cause)| firing(number, cause, RunState::Waiting, None));
        assert_eq!(steps(&open, &Rules { max_concurrent: 5, overlap: None, is_held: true }), [(Start, 2)]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn every_webhook_runs_within_the_limit_and_in_the_order_of_its_thread(
            threads in prop::collection::vec(prop::option::of(0..3_u8), 1..20),
            endings in prop::collection::vec(any::<prop::sample::Index>(), 20),
            max_concurrent in 1..4_u32,
        ) {
            let mut open: Vec<_> =
                (1..).zip(threads).map(|(number, thread)| firing(number, FiringCause::Webhook, RunState::Waiting, thread)).collect();
            for ending in endings.into_iter().take(open.len()) {
                for (step, number) in steps(&open, &Rules { max_concurrent, overlap: None, is_held: false }) {
                    let place = open.iter().position(|firing| firing.number == number).unwrap();
                    let thread = &open[place].thread;
                    prop_assert!(step == Start && (thread.is_none() || open[..place].iter().all(|earlier| earlier.thread != *thread)));
                    open[place].state = RunState::Running;
                }
                let running: Vec<_> = (0..open.len()).filter(|place| open[*place].state.is_active()).collect();
                prop_assert!((1..=max_concurrent as usize).contains(&running.len()));
                open.remove(*ending.get(&running));
            }
            prop_assert!(open.is_empty());
        }
    }
}
