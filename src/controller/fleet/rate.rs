//! The tasks of the last minute.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Rate(VecDeque<Instant>);

impl Rate {
    /// How long the next task has to wait, if at all. A limit of zero is none.
    pub fn wait(&mut self, limit: u32, now: Instant) -> Option<Duration> {
        while self.0.pop_front_if(|oldest| limit == 0 || now - *oldest >= WINDOW).is_some() {}
        let blocker = self.0.get(self.0.len().checked_sub(limit as usize)?)?;
        Some(WINDOW - (now - *blocker))
    }

    /// Counts a task, unless it has to wait.
    pub fn enter(&mut self, limit: u32, now: Instant) -> Result<(), Duration> {
        self.wait(limit, now).map_or(Ok(()), Err)?;
        self.0.push_back(now);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_minute_has_more_than_the_limit() {
        let (mut rate, start) = (Rate::default(), Instant::now());
        let mut at =
            |limit, seconds| rate.enter(limit, start + Duration::from_secs(seconds)).map_err(|wait| wait.as_secs());
        assert_eq!(
            [at(2, 0), at(2, 10), at(2, 20), at(2, 60), at(2, 61), at(1, 61), at(0, 61)],
            [Ok(()), Ok(()), Err(40), Ok(()), Err(9), Err(59), Ok(())]
        );
    }
}
