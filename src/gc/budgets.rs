//! Reports how much of each tenant's daily and monthly budgets is spent.

use std::collections::HashMap;

use super::Collector;
use crate::cluster::Tenant;
use crate::crd::BudgetUse;
use crate::telemetry::METRICS;
use crate::{quota, store};

impl Collector {
    pub(super) async fn report_budgets(&self) -> store::Result<()> {
        for tenant in self.tenants.all().into_iter().filter(|tenant| tenant.is_loaded()) {
            let measured = quota::measure(self.term.ledger(), &tenant).await?;
            for (scope, is_of_harness) in [("tenant", false), ("harness", true)] {
                let budgets = measured.iter().filter(|budget| budget.harness.is_some() == is_of_harness);
                let most_spent = budgets.map(BudgetUse::share_spent).fold(0.0, f64::max);
                METRICS.budget_spent.of([&tenant.namespace, scope]).set(most_spent);
            }
            publish(&tenant, measured);
        }
        Ok(())
    }
}

/// Harnesses' status shows them. So a budget is renewed only for a whole percent, and only for those that it binds.
fn publish(tenant: &Tenant, mut measured: Vec<BudgetUse>) {
    let gist = |budget: &BudgetUse| {
        let percent = (budget.share_spent() * 100.0) as u8;
        (budget.harness.clone(), budget.period, budget.unit, budget.limit.to_bits(), percent)
    };
    let mut shown = tenant.budgets.lock();
    let is_first = shown.is_none();
    let mut outdated: HashMap<_, _> =
        shown.take().into_iter().flatten().map(|budget| (gist(&budget), budget)).collect();
    let mut changed = Vec::new();
    for budget in &mut measured {
        match outdated.remove(&gist(budget)) {
            Some(unchanged) => *budget = unchanged,
            None => changed.push(budget.harness.clone()),
        }
    }
    *shown = Some(measured);
    changed.extend(outdated.into_values().map(|budget| budget.harness));
    if is_first || changed.contains(&None) {
        tenant.harnesses.touch_all();
    }
    changed.iter().flatten().for_each(|name| tenant.harnesses.touch(name));
}
