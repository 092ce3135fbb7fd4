//! Repeating calls that fail for a while.

use std::fmt::Display;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder, Retryable};

const FIRST_PAUSE: Duration = Duration::from_millis(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// An error that knows whether the call which caused it is worth repeating.
pub trait Transient {
    fn is_transient(&self) -> bool;
}

/// Repeats `attempt` for as long as its error is transient. `what` completes "cannot …" in the log.
pub async fn retry<T, E, F>(what: &str, attempt: impl FnMut() -> F) -> Result<T, E>
where
    E: Transient + Display,
    F: Future<Output = Result<T, E>>,
{
    attempt
        .retry(pauses(LONGEST_PAUSE))
        .when(E::is_transient)
        .notify(|error: &E, _| tracing::warn!(%error, "cannot {what}; trying again"))
        .await
}

/// Growing pauses, for a loop that decides itself when to stop.
pub struct Backoff(ExponentialBackoff);

impl Backoff {
    pub fn up_to(longest: Duration) -> Self {
        Self(pauses(longest).build())
    }

    pub async fn pause(&mut self) {
        tokio::time::sleep(self.0.next().unwrap_or(LONGEST_PAUSE)).await;
    }
}

/// The jitter keeps callers that failed together from returning together. It can double a pause.
fn pauses(longest: Duration) -> ExponentialBuilder {
    ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(longest / 2).without_max_times().with_jitter()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::future::ready;

    use tokio::time::Instant;

    use super::*;

    #[derive(Debug, PartialEq, thiserror::Error)]
    enum Error {
        #[error("busy")]
        Busy,
        #[error("refused")]
        Refused,
    }

    impl Transient for Error {
        fn is_transient(&self) -> bool {
            *self == Self::Busy
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_lasting_error_ends_the_retries() {
        let mut answers = [Err(Error::Busy), Err(Error::Refused), Ok(())].into_iter();
        assert_eq!(retry("call", || ready(answers.next().unwrap())).await, Err(Error::Refused));
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_outage_is_waited_out_with_bounded_and_uneven_pauses() {
        let mut times = Vec::new();
        let attempt = || {
            times.push(Instant::now());
            ready(if times.len() < 100 { Err(Error::Busy) } else { Ok(()) })
        };
        assert_eq!(retry("call", attempt).await, Ok(()));
        let late_pauses: HashSet<_> = times[20..].windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert!(late_pauses.len() > 40);
        assert!(late_pauses.iter().all(|pause| (LONGEST_PAUSE / 2..LONGEST_PAUSE * 101 / 100).contains(pause)));
    }
}
