//! Reconciles a `Harness`: says whether it can take tasks, and if not, why.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::stream::{self, StreamExt};
use kube::ResourceExt;
use kube::runtime::controller::Action;

use super::report::{Progress, Summary};
use super::{confinement, environment, isolation, reconciler, warnings};
use crate::admission::{Admission, AgentContext, Subject};
use crate::cluster::Tenant;
use crate::crd::{Harness, HarnessStatus};
use crate::scheduler::Fleet;

pub async fn run(admission: Arc<Admission>, tenant: Arc<Tenant>, fleet: Arc<Fleet>) {
    let store = tenant.harnesses.store.clone();
    let references = stream::select(tenant.secrets.changes(), tenant.claims.changes());
    let all_on_any_reference = stream::select(references, admission.catalog.changes())
        .flat_map(move |_| stream::iter(store.state()).map(|harness| harness.name_any()));
    let names = stream::select(tenant.harnesses.changes(), all_on_any_reference);
    let reconcile = |harness| reconcile(admission.clone(), tenant.clone(), fleet.clone(), harness);
    reconciler::run(&admission.client, &tenant.harnesses, names, reconcile).await;
}

async fn reconcile(
    admission: Arc<Admission>,
    tenant: Arc<Tenant>,
    fleet: Arc<Fleet>,
    harness: Harness,
) -> Result<Action, reconciler::Error> {
    let settings =
        async { admission.read_settings(&tenant, &harness, admission.base(&harness)?, &AgentContext::default()).await }
            .await;
    let checked = admission.check_harness(&tenant, &harness, None).and_then(|_| admission.check_git(&tenant, &harness));
    let applied = match checked {
        Ok(()) => environment::apply_definition(&admission, &tenant, &harness).await,
        Err(_) => Ok(()),
    };
    let attached = admission.check_environment(&tenant, &harness).await;
    // A build that cannot start is in the way only while there is no version.
    let attached = attached.as_ref().map_err(|unready| applied.as_ref().err().unwrap_or(unready));
    let summary = match checked.as_ref().and(attached).and(settings.as_ref()) {
        Ok(_) => Summary::new(Progress::Good, "Ready", "The harness can take tasks."),
        Err(denial) => Summary::of_denial(denial, Subject::Harness)?,
    };
    let old = harness.status.clone().unwrap_or_default();
    let generation = harness.metadata.generation;
    let settings = settings.unwrap_or_default();
    let mut conditions = summary.conditions("Ready", "False", generation, &old.conditions);
    conditions.extend(isolation::condition(&tenant, generation, &old.conditions));
    conditions.extend(confinement::condition(&tenant, &harness, &old.conditions));
    conditions
        .extend(environment::condition(&admission.ledger, &harness, applied.as_ref().err(), &old.conditions).await?);
    let budgets = warnings::budgets(&tenant, &harness, &old.budgets);
    conditions.extend(warnings::conditions(&harness, &budgets, &settings.unhonoured, &old.conditions));
    let model = admission.default_model(&tenant, &harness);
    let listed = harness.spec.models.iter().map(|listed| listed.name.as_str());
    let models: BTreeSet<_> = model.into_iter().chain(listed).collect();
    let status = HarnessStatus {
        unknown_model_facts: models.into_iter().flat_map(|name| admission.catalog.facts(name).unknowns(name)).collect(),
        blocked_tools: settings.blocks,
        not_honoured: settings.unhonoured,
        pool: fleet.pool_status(&harness.name_any()),
        storage: *tenant.storage.lock(),
        budgets,
        warning: warnings::in_brief(&conditions),
        observed_generation: generation,
        conditions,
        id: Some(harness.uhp_id()),
        model: model.map(str::to_owned),
    };
    if status != old {
        summary.publish(&tenant.harnesses.api, &harness, Some(&old.conditions), &status).await?;
        warnings::announce(&admission.client, &harness, &status.conditions, &old.conditions).await;
    }
    Ok(summary.next_reconcile_within(environment::period(&harness)))
}
