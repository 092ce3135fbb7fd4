//! Counts attempts, and pauses between them with full jitter.

use std::time::Duration;

pub struct Retry {
    left: u32,
    pause: Duration,
    ceiling: Duration,
}

impl Retry {
    /// `attempts` includes the first.
    pub fn new(attempts: u32, pause: Duration) -> Self {
        Self { left: attempts.saturating_sub(1), pause, ceiling: Duration::from_secs(30) }
    }

    pub fn up_to(self, ceiling: Duration) -> Self {
        Self { ceiling, ..self }
    }

    /// Pauses and returns true, if an attempt is left.
    pub async fn again(&mut self) -> bool {
        let Some(left) = self.left.checked_sub(1) else { return false };
        let longest = self.pause.min(self.ceiling);
        tokio::time::sleep(longest.mul_f64(fastrand::f64())).await;
        (self.left, self.pause) = (left, longest * 2);
        true
    }
}
