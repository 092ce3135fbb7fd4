//! A short-lived credential, which is fetched again before it runs out.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

const LONGEST_LIFE: Duration = Duration::from_hours(24);
const RETRY: Duration = Duration::from_secs(10);

pub struct Renewed<T>(Mutex<Option<Held<T>>>);

struct Held<T> {
    value: T,
    due: Instant,
    expiry: Instant,
}

impl<T> Default for Renewed<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Renewed<T> {
    /// `fetch` gives a value and its life. If it fails, the old value serves while that lasts.
    pub async fn get<E>(&self, fetch: impl Future<Output = Result<(T, Duration), E>>) -> Result<T, E> {
        let mut held = self.0.lock().await;
        let now = Instant::now();
        if let Some(held) = held.as_ref().filter(|held| now < held.due) {
            return Ok(held.value.clone());
        }
        match (fetch.await, held.as_mut().filter(|held| Instant::now() < held.expiry)) {
            (Ok((value, life)), _) => {
                let life = life.min(LONGEST_LIFE);
                Ok(held.insert(Held { value, due: now + life / 2, expiry: now + life }).value.clone())
            }
            (Err(_), Some(old)) => {
                old.due = old.expiry.min(Instant::now() + RETRY);
                Ok(old.value.clone())
            }
            (Err(error), None) => Err(error),
        }
    }

    pub async fn forget(&self) {
        self.0.lock().await.take();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_value_is_renewed_when_due_and_outlasts_a_failure_until_it_expires() {
        let renewed = Renewed::default();
        let hour = Duration::from_hours(1);
        let get = async |fetched: Result<u8, ()>| renewed.get(async { fetched.map(|value| (value, hour)) }).await;
        let pass = async |change: fn(&mut Held<u8>)| change(renewed.0.lock().await.as_mut().unwrap());
        assert_eq!([get(Ok(1)).await, get(Ok(2)).await], [Ok(1), Ok(1)]);
        pass(|held| held.due = Instant::now()).await;
        assert_eq!(get(Err(())).await, Ok(1));
        pass(|held| (held.due, held.expiry) = (Instant::now(), Instant::now())).await;
        assert_eq!([get(Err(())).await, get(Ok(3)).await], [Err(()), Ok(3)]);
    }
}
