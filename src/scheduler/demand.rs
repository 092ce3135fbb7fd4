//! How many warm Pods a harness's recent tasks call for.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

/// About the time that a busy node takes to replace a Pod.
const BURST: Duration = Duration::from_secs(5);
const MEMORY: Duration = Duration::from_secs(120);
const MAX_REMEMBERED: usize = 4096;

/// When tasks needed a Pod, oldest first.
#[derive(Default)]
pub struct Demand(VecDeque<Instant>);

impl Demand {
    pub fn note(&mut self, now: Instant) {
        if self.0.len() == MAX_REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back(now);
    }

    pub fn latest(&self) -> Option<Instant> {
        self.0.back().copied()
    }

    /// The most Pods that one recent burst needed.
    pub fn peak(&mut self, now: Instant) -> usize {
        self.0.retain(|at| now - *at < MEMORY);
        let burst_from = |(index, start): (usize, &Instant)| self.0.partition_point(|at| *at < *start + BURST) - index;
        self.0.iter().enumerate().map(burst_from).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_peak_is_the_busiest_recent_burst(gaps in prop::collection::vec(0u64..9, 0..60), quiet in 0u64..130) {
            let start = Instant::now();
            let mut demand = Demand::default();
            let times: Vec<u64> = gaps.iter().scan(0, |time, gap| { *time += gap; Some(*time) }).collect();
            times.iter().for_each(|time| demand.note(start + Duration::from_secs(*time)));
            let now = times.last().unwrap_or(&0) + quiet;
            let within = |from: u64| times.iter().filter(|time| now - **time < 120 && (from..from + 5).contains(time)).count();
            prop_assert_eq!(demand.peak(start + Duration::from_secs(now)), (0..=now).map(within).max().unwrap());
        }
    }
}
