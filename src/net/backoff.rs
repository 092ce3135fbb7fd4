//! Pauses between retries.

use std::fmt::Display;
use std::time::Duration;

/// Doubles its pause, from 20 ms up to a ceiling.
pub struct Backoff {
    next: Duration,
    ceiling: Duration,
}

impl Backoff {
    pub fn up_to(ceiling: Duration) -> Self {
        Self { next: Duration::from_millis(20), ceiling }
    }

    pub async fn pause(&mut self) {
        tokio::time::sleep(self.next).await;
        self.next = (self.next * 2).min(self.ceiling);
    }
}

/// Repeats `attempt` until it succeeds, for work that must not be given up. `what` is for the log.
pub async fn insist<T, E: Display, F: Future<Output = Result<T, E>>>(what: &str, mut attempt: impl FnMut() -> F) -> T {
    let mut backoff = Backoff::up_to(Duration::from_secs(5));
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(error) => tracing::warn!(%error, "cannot {what}; trying again"),
        }
        backoff.pause().await;
    }
}

/// An error that knows whether the call which caused it is worth repeating.
pub trait Transient {
    fn is_transient(&self) -> bool;
}
