//! Which replicas are alive. Each raises a count in the ledger, and times the others' counts by its own clock.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::store::{self, Ledger};

const BEAT: Duration = Duration::from_secs(1);
/// A replica whose count has stood still for this long is lost.
const SILENCE: Duration = Duration::from_secs(5);
/// After a longer gap between two looks, the ledger may have been down for all.
const LONGEST_GAP: Duration = Duration::from_secs(3);

pub struct Roster {
    ledger: Ledger,
    sightings: Mutex<Sightings>,
}

/// The other replicas.
#[derive(Debug, Default, PartialEq)]
pub struct Others {
    pub alive: Vec<String>,
    pub lost: Vec<String>,
}

#[derive(Default)]
struct Sightings {
    /// Each replica's count, and since when it has had it.
    counts: HashMap<String, (i64, Instant)>,
    last_look: Option<Instant>,
}

impl Roster {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, sightings: Mutex::default() }
    }

    /// Keeps this replica on the roster until the future is dropped.
    pub async fn attend(&self) {
        loop {
            match timeout(SILENCE, self.beat_and_look()).await {
                Ok(Ok(_)) => {}
                Ok(Err(error)) => tracing::warn!(%error, "cannot show that this replica is alive"),
                Err(_) => tracing::warn!("cannot show that this replica is alive: the ledger did not answer"),
            }
            sleep(BEAT).await;
        }
    }

    /// Has the leader move this replica's turns at once. If that fails, it does so once the count stands still.
    pub async fn leave(&self) {
        let _ = timeout(SILENCE, self.ledger.remove_replica(self.ledger.replica())).await;
    }

    /// Only a replica that can raise its own count may judge the others.
    pub(super) async fn beat_and_look(&self) -> store::Result<Others> {
        self.ledger.beat().await?;
        self.look().await
    }

    /// The others, as far as this replica has been watching them.
    pub async fn look(&self) -> store::Result<Others> {
        let counts = self.ledger.other_replicas().await?;
        Ok(self.sightings.lock().note(counts, Instant::now()))
    }
}

impl Sightings {
    fn note(&mut self, counts: Vec<(String, i64)>, now: Instant) -> Others {
        let was_watching = self.last_look.replace(now).is_some_and(|last| now - last <= LONGEST_GAP);
        let earlier = std::mem::take(&mut self.counts);
        let mut others = Others::default();
        for (id, count) in counts {
            let unchanged = earlier.get(&id).filter(|(before, _)| was_watching && *before == count);
            let since = unchanged.map_or(now, |(_, since)| *since);
            self.counts.insert(id.clone(), (count, since));
            if now - since < SILENCE { others.alive.push(id) } else { others.lost.push(id) }
        }
        others
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a replica is lost after looks at these seconds, at which it had these counts.
    fn is_lost(looks: &[(u64, i64)]) -> bool {
        let start = Instant::now();
        let mut sightings = Sightings::default();
        let look = |(seconds, count): &(u64, i64)| {
            sightings.note(vec![("r".into(), *count)], start + Duration::from_secs(*seconds))
        };
        looks.iter().map(look).collect::<Vec<_>>().pop().unwrap().alive.is_empty()
    }

    #[test]
    fn a_count_that_stands_still_for_five_seconds_is_a_lost_replica() {
        assert!(!is_lost(&[(0, 7), (2, 7), (4, 7)]));
        assert!(is_lost(&[(0, 7), (2, 7), (4, 7), (5, 7)]));
        assert!(!is_lost(&[(0, 7), (2, 7), (4, 7), (5, 7), (6, 8)]));
    }

    #[test]
    fn time_in_which_nobody_was_watching_does_not_count() {
        assert!(!is_lost(&[(0, 7), (60, 7), (62, 7), (64, 7)]));
    }
}
