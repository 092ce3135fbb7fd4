//! Sends the deliveries that the ledger holds, each at least once.

mod request;

pub use request::sign;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::{self, JoinSet};
use tokio::time::{Instant, sleep};

use crate::catalog::Catalog;
use crate::cluster::Tenants;
use crate::net::retry;
use crate::store::{self, Attempt, Delivery, Due, Ledger, Signal};
use crate::telemetry::METRICS;

/// How many requests can be open for each of [`Delivery::names`]: one delivery, one receiver, one origin and one tenant.
/// A receiver that hangs so holds up no other.
const LIMITS: [usize; 4] = [1, 8, 32, 256];
/// The deliveries of a receiver that hangs pile up. So that they are not read again for each new one, most looks go
/// back only this far, and only one in this period is at all that are due.
const FULL_LOOK_PERIOD: Duration = Duration::from_secs(10);
const PAGE: u32 = 32;
const FIRST_RETRY: Duration = Duration::from_secs(4);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
/// How soon the ledger is asked again after it has failed.
const LEDGER_PAUSE: Duration = Duration::from_secs(1);

pub struct Sender {
    /// The leader's.
    pub ledger: Ledger,
    pub tenants: Arc<Tenants>,
    pub catalog: Arc<Catalog>,
}

/// The deliveries that are being sent.
#[derive(Default)]
struct InFlight {
    tasks: JoinSet<()>,
    names: HashMap<task::Id, [String; 4]>,
    /// The origins that have had room made since they were last looked at.
    freed_origins: HashSet<String>,
}

impl InFlight {
    /// The names that have all the requests that they may.
    fn busy(&self) -> Vec<String> {
        let mut counts: HashMap<&String, usize> = HashMap::new();
        let mut busy = Vec::new();
        for (name, limit) in self.names.values().flat_map(|names| names.iter().zip(LIMITS)) {
            let count = counts.entry(name).or_default();
            *count += 1;
            busy.extend((*count == limit).then(|| name.clone()));
        }
        busy
    }

    /// Waits until one has ended, and forgets all that have. `None` if none is being sent.
    async fn next_ended(&mut self) -> Option<()> {
        let mut ended = Some(self.tasks.join_next_with_id().await?);
        while let Some(result) = ended {
            let names = self.names.remove(&result.map_or_else(|error| error.id(), |(id, ())| id));
            self.freed_origins.extend(names.map(|[_, _, origin, _]| origin));
            ended = self.tasks.try_join_next_with_id();
        }
        Some(())
    }
}

impl Sender {
    /// Sends until the future is dropped.
    pub async fn run(self) {
        let sender = Arc::new(self);
        let mut signals = sender.ledger.signals();
        let woken = Notify::new();
        let listen = async {
            while let received @ (Ok(_) | Err(RecvError::Lagged(_))) = signals.recv().await {
                if matches!(received, Ok(Signal::DeliveryDue | Signal::Missed) | Err(_)) {
                    woken.notify_one();
                }
            }
        };
        let send = async {
            let mut in_flight = InFlight::default();
            let mut next_full_look = Instant::now();
            loop {
                let pause = sender.look(&mut in_flight, &mut next_full_look).await.unwrap_or_else(|error| {
                    tracing::warn!(%error, "cannot read the webhooks that are due");
                    LEDGER_PAUSE
                });
                tokio::select! {
                    () = woken.notified() => {}
                    () = sleep(pause) => {}
                    Some(()) = in_flight.next_ended() => {}
                }
            }
        };
        tokio::join!(listen, send);
    }

    /// Starts what is due and has room. Returns the time until the next look, unless something happens before.
    async fn look(self: &Arc<Self>, in_flight: &mut InFlight, next_full_look: &mut Instant) -> store::Result<Duration> {
        let now = store::now();
        for origin in std::mem::take(&mut in_flight.freed_origins) {
            self.start(Due::OfOrigin(&origin), now, in_flight).await?;
        }
        let is_full = *next_full_look <= Instant::now();
        let since = if is_full { 0 } else { now - FULL_LOOK_PERIOD.as_millis() as i64 };
        self.start(Due::Since(since), now, in_flight).await?;
        if is_full {
            *next_full_look = Instant::now() + FULL_LOOK_PERIOD;
        }
        let next = self.ledger.next_delivery_after(now).await?;
        let pause = next.map_or(LONGEST_PAUSE, |time| Duration::from_millis((time - store::now()).max(0) as u64));
        let has_seen_all = is_full && in_flight.tasks.is_empty();
        Ok(if has_seen_all { pause } else { pause.min(*next_full_look - Instant::now()) })
    }

    async fn start(self: &Arc<Self>, among: Due<'_>, now: i64, in_flight: &mut InFlight) -> store::Result<()> {
        let mut busy = in_flight.busy();
        loop {
            let due = self.ledger.due_deliveries(among, now, &busy, PAGE).await?;
            let has_more = due.len() == PAGE as usize;
            for delivery in due {
                let names = delivery.names();
                if !names.iter().any(|name| busy.contains(name)) {
                    let task = in_flight.tasks.spawn(self.clone().deliver(delivery));
                    in_flight.names.insert(task.id(), names);
                    busy = in_flight.busy();
                }
            }
            // One page is as many as an origin has room for.
            if !has_more || matches!(among, Due::OfOrigin(_)) {
                break;
            }
        }
        Ok(())
    }

    async fn deliver(self: Arc<Self>, delivery: Delivery) {
        let sent = match self.tenants.get(&delivery.tenant) {
            Some(tenant) => request::send(&self.catalog, &tenant, &delivery).await,
            None => Err("its namespace is no longer a tenant".to_owned()),
        };
        let attempt = match sent {
            Ok(()) => Attempt::Delivered,
            Err(error) => {
                tracing::info!(delivery = delivery.id, tenant = delivery.tenant, error, "a webhook was not received");
                Attempt::Failed { error, retry_at: retry_at(delivery.attempts, store::now(), delivery.retry_until) }
            }
        };
        let result = match &attempt {
            Attempt::Delivered => "delivered",
            Attempt::Failed { retry_at: Some(_), .. } => "retried",
            Attempt::Failed { retry_at: None, .. } => "given_up",
        };
        METRICS.webhook_attempts.of([&delivery.tenant, result]).inc();
        if let Err(error) = retry("record a webhook", || self.ledger.record_attempt(&delivery, &attempt)).await {
            tracing::warn!(delivery = delivery.id, %error, "cannot record a webhook, so it will be sent again");
            sleep(FIRST_RETRY).await;
        }
    }
}

/// When to try again after a failure at `now`, which had `earlier` tries before it. The pauses double, with jitter.
fn retry_at(earlier: i64, now: i64, retry_until: i64) -> Option<i64> {
    let pause = (FIRST_RETRY * 2u32.pow(earlier.clamp(0, 16) as u32)).min(LONGEST_PAUSE);
    (now < retry_until).then(|| now + pause.mul_f64(1.0 - fastrand::f64() / 4.0).as_millis() as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_retry_comes_within_seconds_and_the_last_after_a_day() {
        let day = 24 * 3_600_000;
        let mut times = vec![0];
        while let Some(next) = retry_at(times.len() as i64 - 1, times[times.len() - 1], day) {
            times.push(next);
        }
        assert!((3000..=4000).contains(&times[1]), "{times:?}");
        assert!(times[times.len() - 1] >= day && times.len() < 50, "{times:?}");
    }

    #[tokio::test]
    async fn a_receiver_with_all_its_requests_is_busy_and_its_tenant_is_not() {
        let mut in_flight = InFlight::default();
        for number in 0..LIMITS[1] {
            assert!(!in_flight.busy().contains(&"a url".to_owned()));
            let task = in_flight.tasks.spawn(async {});
            in_flight.names.insert(task.id(), [number.to_string(), "a url".into(), "host".into(), "a".into()]);
        }
        assert_eq!(["0", "a url", "a"].map(|name| in_flight.busy().contains(&name.to_owned())), [true, true, false]);
        while in_flight.next_ended().await.is_some() {}
        assert!(in_flight.busy().is_empty() && in_flight.freed_origins.contains("host"));
    }
}
