//! The conditions that warn of what keeps a harness that is ready from doing what its owner expects.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{Client, ResourceExt};

use super::report::{self, Progress, Summary};
use crate::cluster::Tenant;
use crate::crd::{BudgetUse, Harness};

const BUDGET: &str = "WithinBudget";
const HONOURED: &str = "Honoured";
/// The share of a budget from which on it is nearly spent, as in the alert `UhpBudgetNearlySpent`.
const NEARLY_SPENT: f64 = 0.8;
const FINE: &str = "BudgetLeft";

/// The budgets that bind the harness. Until this leader has measured them, what an earlier one found stands.
pub fn budgets(tenant: &Tenant, harness: &Harness, old: &[BudgetUse]) -> Vec<BudgetUse> {
    let name = harness.name_any();
    let mut budgets = tenant.budgets.lock().clone().unwrap_or_else(|| old.to_vec());
    budgets.retain(|budget| budget.harness.as_ref().is_none_or(|own| *own == name));
    budgets
}

/// Each is present only where it has something to say.
pub fn conditions(
    harness: &Harness,
    budgets: &[BudgetUse],
    unhonoured: &[String],
    old: &[Condition],
) -> Vec<Condition> {
    let tightest = budgets.iter().max_by(|one, other| one.share_spent().total_cmp(&other.share_spent()));
    let of_budget = tightest.map(|budget| match budget.share_spent() {
        1.0.. => {
            Summary::new(Progress::Withdrawn, "BudgetExhausted", format!("{budget} is spent, so tasks are refused."))
        }
        NEARLY_SPENT.. => Summary::new(Progress::Good, "BudgetNearlySpent", format!("{budget} is nearly spent.")),
        _ => Summary::new(Progress::Good, FINE, "No daily or monthly budget is spent."),
    });
    let of_settings = (!unhonoured.is_empty()).then(|| {
        let message = format!("These settings have no effect: {}", unhonoured.join("; "));
        Summary::new(Progress::Withdrawn, "SettingWithoutEffect", message)
    });
    let condition = |(kind, summary): (&str, Option<Summary>)| {
        summary?.conditions(kind, "Unknown", harness.metadata.generation, old).pop()
    };
    [(HONOURED, of_settings), (BUDGET, of_budget)].into_iter().filter_map(condition).collect()
}

fn warning(conditions: &[Condition]) -> impl Iterator<Item = &Condition> {
    conditions.iter().filter(|each| [BUDGET, HONOURED].contains(&each.type_.as_str()) && each.reason != FINE)
}

/// For a column of `kubectl get`.
pub fn in_brief(conditions: &[Condition]) -> Option<String> {
    let reasons: Vec<_> = warning(conditions).map(|each| each.reason.as_str()).collect();
    (!reasons.is_empty()).then(|| reasons.join(","))
}

/// Writes a warning Event for each of these conditions that is new.
pub async fn announce(client: &Client, harness: &Harness, conditions: &[Condition], old: &[Condition]) {
    for new in warning(conditions) {
        if old.iter().all(|old| old.message != new.message) {
            report::event(client, harness, &new.reason, &new.message, true).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crd::{BudgetPeriod, BudgetUnit, HarnessSpec};

    #[test]
    fn the_tightest_budget_decides_and_a_limit_of_zero_is_spent() {
        let harness = Harness::new("h", HarnessSpec::default());
        let verdict = |uses: &[(f64, f64)]| {
            let budget = |&(spent, limit)| BudgetUse::new(None, BudgetPeriod::Day, BudgetUnit::Usd, limit, spent);
            let budgets: Vec<_> = uses.iter().map(budget).collect();
            conditions(&harness, &budgets, &[], &[]).pop().map(|found| format!("{} {}", found.status, found.reason))
        };
        assert_eq!(verdict(&[]), None);
        assert_eq!(verdict(&[(7.9, 10.0)]).unwrap(), "True BudgetLeft");
        assert_eq!(verdict(&[(1.0, 10.0), (8.0, 10.0)]).unwrap(), "True BudgetNearlySpent");
        assert_eq!(verdict(&[(11.0, 10.0), (8.0, 10.0)]).unwrap(), "False BudgetExhausted");
        assert_eq!(verdict(&[(0.0, 0.0)]).unwrap(), "False BudgetExhausted");
    }
}
