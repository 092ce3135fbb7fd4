//! One budget for the bytes that a replica has in flight, with a share for each tenant.
//!
//! Whoever is about to hold many bytes reserves them first, and waits if they are not free. Whoever waits while
//! holding a reservation may be waiting for those very bytes, so use [`Share::try_reserve`] there. Only a request may
//! wait for [`Purpose::Task`]: requests never hold so much that a reservation for a task would not fit beside them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::telemetry::METRICS;

/// The chart sets it to the container's memory limit.
const LIMIT_VARIABLE: &str = "UHP_MEMORY_LIMIT_BYTES";
const DEFAULT_LIMIT: usize = 1 << 30;
/// So few bytes are a part of what any connection costs.
const FREE_BYTES: usize = 2048;
/// How long a request waits for memory before it is refused.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// How many of the ledger's connections one tenant's long reads may use at once.
const LONG_READS: usize = 2;
/// A tenant may have one request open for each so many bytes of the limit. One takes about a quarter of that.
const LIMIT_PER_OPEN_REQUEST: usize = 128 * 1024;

pub static MEMORY: LazyLock<MemoryBudget> = LazyLock::new(|| {
    let limit = std::env::var(LIMIT_VARIABLE).ok().and_then(|bytes| bytes.parse().ok());
    MemoryBudget::for_limit(limit.unwrap_or(DEFAULT_LIMIT))
});

/// What the memory is for. A client decides how long the first three last, so each may take only a quarter of its
/// tenant's share, and running tasks always have a quarter.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Purpose {
    Request,
    /// Responses, streams and listings.
    Answer,
    Download,
    /// Prompts, model calls and checkpoints.
    Task,
}

pub struct MemoryBudget {
    total: Arc<Semaphore>,
    /// The part of `total` that the requests of all tenants may hold.
    requests: Arc<Semaphore>,
    tenant_bytes: usize,
    max_open_requests: usize,
    tenants: Mutex<HashMap<String, TenantShares>>,
}

struct TenantShares {
    whole: Arc<Semaphore>,
    long_reads: Arc<Semaphore>,
    open_requests: Arc<Semaphore>,
    by_purpose: HashMap<Purpose, Share>,
}

/// What one tenant may use for one purpose.
#[derive(Clone)]
pub struct Share {
    /// From the narrowest to the replica's, which is the order in which they are taken.
    limits: Arc<[Arc<Semaphore>]>,
    size: usize,
    long_reads: Arc<Semaphore>,
    reserved: Gauge,
}

/// Room for some bytes, until it is dropped.
#[derive(Default)]
pub struct Reservation {
    permits: Vec<OwnedSemaphorePermit>,
    reserved: Option<Gauge>,
}

#[derive(Debug, thiserror::Error)]
#[error("The tenant's other requests take all the memory that the server has for it. Try again.")]
pub struct Overloaded;

impl MemoryBudget {
    /// The rest of the limit is for caches, connections, running turns and the allocator's slack.
    pub fn for_limit(limit: usize) -> Self {
        let total = limit / 8 * 3;
        Self {
            total: semaphore(total),
            requests: semaphore(total / 2),
            tenant_bytes: total / 2,
            max_open_requests: limit / LIMIT_PER_OPEN_REQUEST,
            tenants: Mutex::default(),
        }
    }

    pub fn share(&self, tenant: &str, purpose: Purpose) -> Share {
        let mut shares = self.shares_of(tenant);
        let TenantShares { whole, long_reads, by_purpose, .. } = &mut *shares;
        let share = by_purpose.entry(purpose).or_insert_with(|| {
            let size = self.tenant_bytes / 4 * if purpose == Purpose::Task { 3 } else { 1 };
            let mut limits = vec![semaphore(size)];
            limits.extend((purpose == Purpose::Request).then(|| self.requests.clone()));
            limits.extend([whole.clone(), self.total.clone()]);
            let reserved = METRICS.reserved_memory.of([tenant]);
            Share { limits: limits.into(), size, long_reads: long_reads.clone(), reserved }
        });
        share.clone()
    }

    /// Counts one of the tenant's requests as open until the permit is dropped. Even one that waits takes memory.
    pub fn open_request(&self, tenant: &str) -> Result<OwnedSemaphorePermit, Overloaded> {
        self.shares_of(tenant).open_requests.clone().try_acquire_owned().map_err(|_| Overloaded)
    }

    fn shares_of(&self, tenant: &str) -> MappedMutexGuard<'_, TenantShares> {
        MutexGuard::map(self.tenants.lock(), |tenants| {
            tenants.entry(tenant.to_owned()).or_insert_with(|| TenantShares {
                whole: semaphore(self.tenant_bytes),
                long_reads: semaphore(LONG_READS),
                open_requests: semaphore(self.max_open_requests),
                by_purpose: HashMap::new(),
            })
        })
    }
}

fn semaphore(permits: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(permits))
}

impl Share {
    /// Waits for room, in order of arrival. More than the whole share counts as the whole share.
    pub async fn reserve(&self, bytes: usize) -> Reservation {
        let Some(count) = self.permits_for(bytes) else { return Reservation::default() };
        let mut permits = Vec::new();
        for limit in self.limits.iter() {
            permits.push(limit.clone().acquire_many_owned(count).await.expect("the semaphore is never closed"));
        }
        self.reservation(permits, count)
    }

    /// For a request that can still be refused.
    pub async fn reserve_soon(&self, bytes: usize) -> Result<Reservation, Overloaded> {
        timeout(LONGEST_WAIT, self.reserve(bytes)).await.map_err(|_| Overloaded)
    }

    /// For a caller that holds bytes already, and so must not wait.
    pub fn try_reserve(&self, bytes: usize) -> Option<Reservation> {
        let Some(count) = self.permits_for(bytes) else { return Some(Reservation::default()) };
        let permits = self.limits.iter().map(|limit| limit.clone().try_acquire_many_owned(count).ok());
        Some(self.reservation(permits.collect::<Option<_>>()?, count))
    }

    /// Runs one step of a long read. Only a few of a tenant's run at once, so that others' short ones get through.
    pub async fn throttled<T>(&self, step: impl Future<Output = T>) -> T {
        let _permit = self.long_reads.acquire().await;
        step.await
    }

    fn permits_for(&self, bytes: usize) -> Option<u32> {
        (bytes > FREE_BYTES).then(|| u32::try_from(bytes.min(self.size)).unwrap_or(u32::MAX))
    }

    fn reservation(&self, permits: Vec<OwnedSemaphorePermit>, count: u32) -> Reservation {
        self.reserved.inc_by(count.into());
        Reservation { permits, reserved: Some(self.reserved.clone()) }
    }
}

impl Reservation {
    /// Gives back all but this many bytes.
    pub fn shrink_to(&mut self, bytes: usize) {
        let excess = self.permits.first().map_or(0, |permit| permit.num_permits().saturating_sub(bytes));
        for permit in &mut self.permits {
            drop(permit.split(excess));
        }
        self.reserved.as_ref().inspect(|gauge| _ = gauge.dec_by(excess as i64));
    }

    /// The same bytes, which keep the reservation until the last part of them is dropped, as when it has been sent.
    pub fn attach(self: &Arc<Self>, bytes: impl Into<Bytes>) -> Bytes {
        struct Reserved {
            bytes: Bytes,
            _reservation: Arc<Reservation>,
        }
        impl AsRef<[u8]> for Reserved {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }
        Bytes::from_owner(Reserved { bytes: bytes.into(), _reservation: self.clone() })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    /// As many mebibytes as the share gives out.
    fn fill(share: &Share) -> Vec<Reservation> {
        std::iter::from_fn(|| share.try_reserve(MIB)).collect()
    }

    #[test]
    fn a_tenants_clients_leave_room_for_its_tasks_and_for_another_tenant() {
        let budget = MemoryBudget::for_limit(1024 * MIB);
        let purposes = [Purpose::Request, Purpose::Answer, Purpose::Download, Purpose::Task];
        let held = purposes.map(|purpose| fill(&budget.share("a", purpose)));
        assert_eq!(held.each_ref().map(Vec::len), [48; 4]);
        assert_eq!(fill(&budget.share("b", Purpose::Task)).len(), 144);
    }

    #[test]
    fn all_tenants_together_stay_within_the_total() {
        let budget = MemoryBudget::for_limit(1024 * MIB);
        let held = ["a", "b", "c"].map(|tenant| fill(&budget.share(tenant, Purpose::Task)));
        assert_eq!(held.each_ref().map(Vec::len), [144, 144, 96]);
    }

    #[tokio::test(start_paused = true)]
    async fn the_largest_reservation_for_a_task_fits_beside_the_requests_of_any_number_of_tenants() {
        let budget = MemoryBudget::for_limit(1024 * MIB);
        let _held: Vec<_> = (0..20).map(|tenant| fill(&budget.share(&tenant.to_string(), Purpose::Request))).collect();
        assert!(budget.share("0", Purpose::Task).reserve_soon(usize::MAX).await.is_ok());
    }

    #[test]
    fn a_tenant_with_too_many_open_requests_is_refused_until_one_ends() {
        let budget = MemoryBudget::for_limit(1024 * MIB);
        let mut open: Vec<_> = std::iter::from_fn(|| budget.open_request("a").ok()).collect();
        assert_eq!(open.len(), 8192);
        assert!(budget.open_request("b").is_ok());
        open.pop();
        assert!(budget.open_request("a").is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_is_refused_while_the_share_stays_full() {
        let share = MemoryBudget::for_limit(1024 * MIB).share("a", Purpose::Request);
        let mut all = share.reserve(usize::MAX).await;
        assert!(share.reserve_soon(MIB).await.is_err());
        all.shrink_to(MIB);
        assert!(share.reserve_soon(47 * MIB).await.is_ok());
    }

    #[tokio::test]
    async fn bytes_keep_their_reservation_until_the_last_slice_is_dropped() {
        let share = MemoryBudget::for_limit(1024 * MIB).share("a", Purpose::Download);
        let slice = Arc::new(share.reserve(usize::MAX).await).attach("content").slice(..3);
        assert!(share.try_reserve(MIB).is_none());
        drop(slice);
        assert!(share.try_reserve(MIB).is_some());
    }
}
