//! Tells the webhooks of an applied task that ends without a turn. Those of a turn are written with its end.

use kube::ResourceExt;

use crate::admission::Denial;
use crate::cluster::Tenant;
use crate::controller::report::{Progress, Summary};
use crate::crd::{HarnessTask, Occasion};
use crate::store::{self, Ledger, Notice};
use crate::uhp::Status;

/// Does nothing if the task is only waiting. It must come before the status, after which the task is not looked at.
pub async fn write(ledger: &Ledger, tenant: &Tenant, task: &HarnessTask, summary: &Summary) -> store::Result<()> {
    let status = match summary.progress {
        Progress::Bad => Status::Failed,
        Progress::Withdrawn => Status::Cancelled,
        _ => return Ok(()),
    };
    let harness = match (&task.spec.harness, task.predecessor()) {
        (Some(name), _) => tenant.harness(name).and_then(|found| found.0.clone().ok()),
        (None, Some(earlier)) => (tenant.tasks.get(earlier))
            .and_then(|earlier| tenant.harness(earlier.0.as_ref().ok()?.status.as_ref()?.harness.as_ref()?))
            .and_then(|found| found.0.clone().ok()),
        (None, None) => tenant.default_harness(),
    };
    let of_harness = harness.iter().flat_map(|harness| &harness.spec.notify);
    let webhooks: Vec<_> = of_harness.chain(task.spec.notify.iter().flatten()).cloned().collect();
    // One that has a response had a turn, though the ledger has forgotten it.
    if webhooks.is_empty() || task.spec.response_id.is_some() || task.response_id().is_some() {
        return Ok(());
    }
    // It begins with the time, as a response's id does, so that deliveries are listed in order.
    let created_at = task.creation_timestamp().map_or(0, |time| time.0.as_millisecond());
    let notice = Notice {
        key: format!("{created_at:012x}{}", task.uid().unwrap_or_default().replace('-', "")),
        tenant: tenant.namespace.clone(),
        harness: harness.as_ref().map(ResourceExt::name_any),
        task_name: task.name_any(),
        response_id: None,
        session_id: None,
        webhooks,
    };
    let is_over_budget = summary.reason == Denial::QuotaExhausted(String::new()).reason();
    let occasion = if is_over_budget { Occasion::BudgetExhausted } else { Occasion::Ended };
    ledger.notify(&notice, occasion, status, &summary.reason).await
}
