//! The budgets that several tasks share: those of a day, of a month and of a batch.

use kube::ResourceExt;

use crate::cluster::Tenant;
use crate::crd::{BudgetPeriod, BudgetUnit, BudgetUse};
use crate::provider::Allowance;
use crate::store::{self, BatchRef, Ledger};

/// A sentence on the budget of the tenant, the harness or the user that is spent, if one is.
pub async fn exhausted(
    ledger: &Ledger,
    tenant: &Tenant,
    harness: &str,
    user: Option<&str>,
) -> store::Result<Option<String>> {
    // As it is now, so that lowering a budget stops running tasks too.
    let own = tenant.harnesses.get(harness).and_then(|found| found.0.as_ref().ok()?.spec.budget);
    let today = store::today();
    let month = today.first_of_month();
    for (name, harness, budget) in
        [("tenant", None, tenant.policy().budget), ("harness", Some(harness), own.unwrap_or_default())]
    {
        let of_user = budget.user.filter(|_| user.is_some()).unwrap_or_default();
        for (whose, user, period, since, allowance) in [
            (name, None, "day", today, budget.day),
            (name, None, "month", month, budget.month),
            ("user", user, "day", today, of_user.day),
            ("user", user, "month", month, of_user.month),
        ] {
            let Some(allowance) = allowance else { continue };
            let spend = ledger.spend_since(&tenant.namespace, harness, user, since).await?;
            if let Some(limit) = allowance.reached_by(spend) {
                return Ok(Some(format!("The {whose}'s budget of {limit} a {period} is spent.")));
            }
        }
    }
    Ok(None)
}

/// Each limit of the tenant's daily and monthly budgets, and then of its harnesses' by name, with how much is used.
pub async fn measure(ledger: &Ledger, tenant: &Tenant) -> store::Result<Vec<BudgetUse>> {
    let harnesses = tenant.harnesses.store.state();
    let of_harnesses =
        harnesses.iter().filter_map(|found| Some((Some(found.name_any()), found.0.as_ref().ok()?.spec.budget?)));
    let mut budgets: Vec<_> = of_harnesses.chain([(None, tenant.policy().budget)]).collect();
    budgets.sort_by(|(one, _), (other, _)| one.cmp(other));

    let today = store::today();
    let mut uses = Vec::new();
    for (harness, budget) in budgets {
        for (period, since, allowance) in
            [(BudgetPeriod::Day, today, budget.day), (BudgetPeriod::Month, today.first_of_month(), budget.month)]
        {
            let Some(Allowance { tokens, usd }) = allowance else { continue };
            let spend = ledger.spend_since(&tenant.namespace, harness.as_deref(), None, since).await?;
            let of = |unit, limit, spent| BudgetUse::new(harness.clone(), period, unit, limit, spent);
            uses.extend(usd.map(|limit| of(BudgetUnit::Usd, limit, spend.cost.usd())));
            uses.extend(tokens.map(|limit| of(BudgetUnit::Tokens, limit as f64, spend.tokens as f64)));
        }
    }
    Ok(uses)
}

/// Whether any budget that binds the harness's tasks is in dollars, so that each model needs a price.
pub fn counts_money(tenant: &Tenant, harness: &str) -> bool {
    let own = tenant.harnesses.get(harness).and_then(|found| found.0.as_ref().ok()?.spec.budget);
    own.is_some_and(|own| own.counts_money()) || tenant.policy().budget.counts_money()
}

/// A sentence on the batch's budget, if that is spent.
pub async fn exhausted_by_batch(
    ledger: &Ledger,
    tenant: &Tenant,
    batch: Option<&BatchRef>,
) -> store::Result<Option<String>> {
    let Some((batch, budget)) = batch.zip(of_batch(tenant, batch)) else { return Ok(None) };
    let spend = ledger.batch_counts(&batch.id).await?.unwrap_or_default().spend();
    Ok(budget.reached_by(spend).map(|limit| format!("The batch's budget of {limit} is spent.")))
}

/// The batch's budget as it is now.
pub fn of_batch(tenant: &Tenant, batch: Option<&BatchRef>) -> Option<Allowance> {
    let BatchRef { id, name } = batch?;
    let found = tenant.batches.get(name)?;
    found.0.as_ref().ok().filter(|found| found.metadata.uid.as_ref() == Some(id))?.spec.settings.budget
}
