//! The budgets of a day and of a month, which admission and the broker both ask about.

use crate::cluster::Tenant;
use crate::store::{self, Ledger};

/// A sentence on the budget of the tenant or of the harness that is spent, if one is.
pub async fn exhausted(ledger: &Ledger, tenant: &Tenant, harness: &str) -> store::Result<Option<String>> {
    // As it is now, so that lowering a budget stops running tasks too.
    let own = tenant.harnesses.get(harness).and_then(|found| found.0.as_ref().ok()?.spec.budget);
    let today = store::today();
    for (owner, scope, budget) in
        [("tenant", None, tenant.policy().budget), ("harness", Some(harness), own.unwrap_or_default())]
    {
        for (period, since, allowance) in [("day", today, budget.day), ("month", today.first_of_month(), budget.month)]
        {
            if let Some(allowance) = allowance
                && let Some(limit) = allowance.reached_by(ledger.spend_since(&tenant.namespace, scope, since).await?)
            {
                return Ok(Some(format!("The {owner}'s budget of {limit} a {period} is spent.")));
            }
        }
    }
    Ok(None)
}

/// Whether any budget that binds the harness's tasks is in dollars, so that each model needs a price.
pub fn counts_money(tenant: &Tenant, harness: &str) -> bool {
    let own = tenant.harnesses.get(harness).and_then(|found| found.0.as_ref().ok()?.spec.budget);
    own.is_some_and(|own| own.counts_money()) || tenant.policy().budget.counts_money()
}
