//! The budgets of a day and of a month, which admission and the broker both ask about.

use crate::cluster::Tenant;
use crate::store::{self, Ledger};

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

/// Whether any budget that binds the harness's tasks is in dollars, so that each model needs a price.
pub fn counts_money(tenant: &Tenant, harness: &str) -> bool {
    let own = tenant.harnesses.get(harness).and_then(|found| found.0.as_ref().ok()?.spec.budget);
    own.is_some_and(|own| own.counts_money()) || tenant.policy().budget.counts_money()
}
