//! Reconciles a `Harness`: says whether it can take tasks, and if not, why.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::stream::{self, StreamExt};
use kube::ResourceExt;
use kube::runtime::controller::Action;

use super::report::{Progress, Standing};
use super::{Controller, Denial, confinement, isolation, reconciler};
use crate::cluster::Tenant;
use crate::crd::{Harness, HarnessStatus};

pub async fn run(controller: Arc<Controller>, tenant: Arc<Tenant>) {
    tenant.synced().await;
    let store = tenant.harnesses.store.clone();
    let all_on_any_secret =
        stream::select(stream::select(tenant.secrets.changes(), tenant.claims.changes()), controller.catalog.changes())
            .flat_map(move |_| stream::iter(store.state()).map(|harness| harness.name_any()));
    let names = stream::select(tenant.harnesses.changes(), all_on_any_secret);
    let reconcile = |harness| reconcile(controller.clone(), tenant.clone(), harness);
    reconciler::run(&controller.client, &tenant.harnesses, names, reconcile).await;
}

async fn reconcile(
    controller: Arc<Controller>,
    tenant: Arc<Tenant>,
    harness: Harness,
) -> Result<Action, reconciler::Error> {
    let equipment =
        async { controller.admission.equip(&tenant, &harness, controller.admission.base(&harness)?).await }.await;
    let checked = controller
        .admission
        .check_harness(&tenant, &harness, None)
        .and_then(|_| controller.admission.check_git(&tenant, &harness));
    let standing = match checked.as_ref().and(equipment.as_ref()) {
        Ok(_) => Standing::new(Progress::Good, "Ready", "The harness can take tasks."),
        Err(denial @ Denial::Suspended(_)) => Standing::new(Progress::Withdrawn, denial.reason(), denial.to_string()),
        Err(denial) => {
            let progress = if denial.is_missing_object() { Progress::Blocked } else { Progress::Bad };
            Standing::new(progress, denial.reason(), denial.to_string())
        }
    };
    let old = harness.status.clone().unwrap_or_default();
    let generation = harness.metadata.generation;
    let equipment = equipment.unwrap_or_default();
    let mut conditions = standing.conditions("Ready", "False", generation, &old.conditions);
    conditions.extend(isolation::condition(&tenant, generation, &old.conditions));
    conditions.extend(confinement::condition(&tenant, &harness, &old.conditions));
    let model = controller.admission.default_model(&tenant, &harness);
    let listed = harness.spec.models.iter().map(|listed| listed.name.as_str());
    let models: BTreeSet<_> = model.into_iter().chain(listed).collect();
    let status = HarnessStatus {
        unknown_model_facts: models
            .into_iter()
            .flat_map(|name| controller.catalog.facts(name).unknowns(name))
            .collect(),
        blocked_tools: equipment.blocks,
        not_honoured: equipment.unhonoured,
        pool: controller.fleet(&tenant).report(&harness.name_any()),
        observed_generation: generation,
        conditions,
        id: Some(harness.uhp_id()),
        model: model.map(str::to_owned),
    };
    if status != old {
        standing.publish(&tenant.harnesses.api, &harness, Some(&old.conditions), &status).await?;
    }
    // Neither ConfigMaps nor the ledger are watched.
    let is_unwatched = matches!(standing.reason.as_str(), "ConfigMapNotFound" | "StorageUnavailable");
    Ok(if is_unwatched { Action::requeue(std::time::Duration::from_secs(3)) } else { Action::await_change() })
}
