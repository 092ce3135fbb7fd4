//! Remembers that a server failed, so that not every prompt and subagent waits for it again.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const REMEMBERED_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Outage {
    /// Callers that come together wait for one attempt, and share its failure.
    turn: tokio::sync::Mutex<()>,
    /// Until when it is remembered, and what it was.
    failure: Mutex<Option<(Instant, String)>>,
}

impl Outage {
    /// Makes the attempt, unless one has failed lately.
    pub async fn attempt<T>(&self, attempt: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        let _turn = self.turn.lock().await;
        let failure = self.failure.lock().clone();
        if let Some((_, why)) = failure.filter(|(until, _)| Instant::now() < *until) {
            anyhow::bail!(why);
        }
        let result = attempt.await;
        *self.failure.lock() =
            result.as_ref().err().map(|error| (Instant::now() + REMEMBERED_FOR, format!("{error:#}")));
        result
    }

    pub fn forget(&self) {
        self.failure.lock().take();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failure_answers_for_later_attempts_until_it_expires() {
        let outage = Outage::default();
        let fails = async {
            tokio::task::yield_now().await;
            Err::<(), _>(anyhow::anyhow!("down"))
        };
        let (first, second) = tokio::join!(outage.attempt(fails), outage.attempt(async { Ok(()) }));
        assert_eq!([first, second].map(|result| result.unwrap_err().to_string()), ["down", "down"]);
        outage.failure.lock().as_mut().unwrap().0 = Instant::now();
        assert!(outage.attempt(async { Ok(()) }).await.is_ok());
    }
}
