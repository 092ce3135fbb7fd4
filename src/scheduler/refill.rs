//! When refilling a pool gives way to turns. Starting a Pod takes CPU from their first moments.

use std::time::Duration;

use tokio::time::Instant;

/// Time for a turn on a warm Pod to say its first words.
const WARM_START: Duration = Duration::from_millis(600);
/// About the CPU time that a new Pod and its CLI take to start.
const COLD_START: Duration = Duration::from_secs(1);
/// Cold starts that are closer together than this are one burst.
const BURST_GAP: Duration = Duration::from_millis(150);
/// A steady flow of turns holds a refill back for no longer than this, or it would drain the pool.
const LONGEST_AFTER_WARM_STARTS: Duration = Duration::from_secs(2);
const LONGEST_AFTER_COLD_STARTS: Duration = Duration::from_secs(8);

/// What the tenant's latest turns ask of its pools.
#[derive(Default)]
pub struct RefillPause {
    last_warm_start: Option<Instant>,
    /// When the latest turn got a Pod that had yet to start.
    last_cold_start: Option<Instant>,
    /// When the latest burst of cold starts is expected to be over.
    burst_ends: Option<Instant>,
}

impl RefillPause {
    /// Notes that a turn has been given a Pod.
    pub fn note_start(&mut self, is_warm: bool, now: Instant) {
        if is_warm {
            self.last_warm_start = Some(now);
            return;
        }
        // The pool has run dry. Unless more turns follow at once, its Pods start beside this turn's.
        self.last_warm_start = None;
        let pause = match self.last_cold_start.replace(now) {
            Some(last) if now - last < BURST_GAP => COLD_START,
            _ => BURST_GAP,
        };
        let start = self.burst_ends.map_or(now, |end| end.max(now));
        self.burst_ends = Some((start + pause).min(now + LONGEST_AFTER_COLD_STARTS));
    }

    /// Until when a pool waits that has been short of Pods since `short_since`.
    pub fn end(&self, short_since: Instant) -> Option<Instant> {
        let after_warm = self.last_warm_start.map(|at| (at + WARM_START).min(short_since + LONGEST_AFTER_WARM_STARTS));
        after_warm.max(self.burst_ends.map(|end| end.min(short_since + LONGEST_AFTER_COLD_STARTS)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds for which a pool waits, after warm or cold starts at these milliseconds.
    fn pause_after(starts: &[(u64, bool)]) -> u128 {
        let short_since = Instant::now();
        let mut pause = RefillPause::default();
        for (at, is_warm) in starts {
            pause.note_start(*is_warm, short_since + Duration::from_millis(*at));
        }
        pause.end(short_since).map_or(0, |end| (end - short_since).as_millis())
    }

    #[test]
    fn a_refill_waits_for_turns_on_warm_pods_but_not_for_ever() {
        assert_eq!(pause_after(&[(0, true)]), 600);
        assert_eq!(pause_after(&[(0, true), (500, true)]), 1100);
        assert_eq!(pause_after(&[(0, true), (500, true), (1000, true), (1500, true)]), 2000);
    }

    #[test]
    fn a_pool_that_has_run_dry_is_refilled_beside_the_turn_that_waits() {
        assert_eq!(pause_after(&[(0, true), (300, false)]), 450);
    }

    #[test]
    fn a_burst_of_cold_starts_goes_first() {
        assert_eq!(pause_after(&[(0, false); 3]), 2150);
        assert_eq!(pause_after(&[(0, false); 100]), 8000);
    }
}
