//! Bounds the memory that model requests take in the broker, however many Pods send them at once.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::semaphores::Semaphores;

/// A quarter of the chart's memory limit, since a body is parsed and copied on its way.
const TOTAL_BYTES: usize = 256 << 20;
/// One tenant that sends slowly leaves the rest to the others.
const TENANT_BYTES: usize = TOTAL_BYTES / 2;

pub struct BodyMemory {
    total: Arc<Semaphore>,
    by_tenant: Semaphores,
}

/// Room for one body, until it is dropped.
pub struct Reservation {
    _of_tenant: OwnedSemaphorePermit,
    _of_total: OwnedSemaphorePermit,
}

impl Default for BodyMemory {
    fn default() -> Self {
        Self { total: Arc::new(Semaphore::new(TOTAL_BYTES)), by_tenant: Semaphores::default() }
    }
}

impl BodyMemory {
    /// Waits for room, in order of arrival.
    pub async fn reserve(&self, tenant: &str, bytes: usize) -> Reservation {
        let bytes = bytes.min(TENANT_BYTES) as u32;
        let of_tenant = self.by_tenant.acquire(tenant, TENANT_BYTES as u32, bytes).await;
        let of_total = self.total.clone().acquire_many_owned(bytes).await.expect("the semaphore is never closed");
        Reservation { _of_tenant: of_tenant, _of_total: of_total }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::provider::MAX_BODY_BYTES;

    /// As many of the largest bodies as the tenant gets room for, of 200 that its Pods could send.
    fn fill(memory: &BodyMemory, tenant: &str) -> Vec<Reservation> {
        (0..200).filter_map(|_| memory.reserve(tenant, MAX_BODY_BYTES).now_or_never()).collect()
    }

    #[test]
    fn one_tenant_leaves_room_for_another() {
        let memory = BodyMemory::default();
        let _held = fill(&memory, "a");
        assert!(memory.reserve("b", MAX_BODY_BYTES).now_or_never().is_some());
    }

    #[test]
    fn all_tenants_together_stay_within_the_total() {
        let memory = BodyMemory::default();
        let held = ["a", "b", "c", "d"].map(|tenant| fill(&memory, tenant));
        assert_eq!(held.iter().flatten().count() * MAX_BODY_BYTES, TOTAL_BYTES);
        drop(held);
        assert!(!fill(&memory, "d").is_empty());
    }
}
