//! Keeps the ledger's count of each tenant's storage short, and reports it.

use super::Collector;
use crate::crd::StorageStatus;
use crate::store;
use crate::telemetry::METRICS;

impl Collector {
    pub(super) async fn report_storage(&self) -> store::Result<()> {
        let totals = self.term.ledger().sum_up_storage().await?;
        for tenant in self.tenants.all() {
            let used_bytes = totals.get(&tenant.namespace).map_or(0, |bytes| *bytes as i64);
            let max_bytes = tenant.policy().max_storage_bytes as i64;
            METRICS.storage_bytes.of([&tenant.namespace]).set(used_bytes);
            METRICS.max_storage_bytes.of([&tenant.namespace]).set(max_bytes);

            let measured = (max_bytes > 0).then_some(StorageStatus { used_bytes, max_bytes });
            let mut shown = tenant.storage.lock();
            if is_news(*shown, measured) {
                *shown = measured;
                tenant.harnesses.touch_all();
            }
        }
        Ok(())
    }
}

/// Each harness's status shows it, so it is rewritten only for a whole percent of the quota.
fn is_news(shown: Option<StorageStatus>, measured: Option<StorageStatus>) -> bool {
    let gist =
        |status: StorageStatus| (status.max_bytes, i128::from(status.used_bytes) * 100 / i128::from(status.max_bytes));
    shown.map(gist) != measured.map(gist)
}
