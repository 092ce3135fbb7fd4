use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::provider::Allowance;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize, utoipa::ToSchema)]
pub struct BudgetSpec {
    /// For each task. One that reaches it gets no further model call, and ends as Incomplete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Allowance>,
    /// For all tasks of a UTC day. Once it is spent, running tasks end as Incomplete and new ones are refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Allowance>,
    /// The same for a calendar month.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub month: Option<Allowance>,
    /// For each end user. A task that has no user is not bound by it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<UserBudget>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize, utoipa::ToSchema)]
pub struct UserBudget {
    /// For one user's tasks of a UTC day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Allowance>,
    /// The same for a calendar month.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub month: Option<Allowance>,
}

impl BudgetSpec {
    pub fn counts_money(&self) -> bool {
        let user = self.user.unwrap_or_default();
        [self.task, self.day, self.month, user.day, user.month]
            .iter()
            .flatten()
            .any(|allowance| allowance.usd.is_some())
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, JsonSchema, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum BudgetPeriod {
    Day,
    Month,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, JsonSchema, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum BudgetUnit {
    Usd,
    Tokens,
}

/// One limit of a daily or monthly budget, and how much of it is used.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize, utoipa::ToSchema)]
pub struct BudgetUse {
    /// The name of the harness whose budget it is. The tenant's own has none.
    #[schema(required)]
    pub harness: Option<String>,
    /// The current day or month, in UTC.
    pub period: BudgetPeriod,
    /// What the three figures count.
    pub unit: BudgetUnit,
    /// The budget.
    pub limit: f64,
    /// What tasks have used in the period.
    pub spent: f64,
    /// What they may still use.
    pub left: f64,
}

impl BudgetUse {
    pub fn new(harness: Option<String>, period: BudgetPeriod, unit: BudgetUnit, limit: f64, spent: f64) -> Self {
        Self { harness, period, unit, limit, spent, left: (limit - spent).max(0.0) }
    }

    /// From 0 to 1.
    pub fn share_spent(&self) -> f64 {
        if self.spent >= self.limit { 1.0 } else { self.spent / self.limit }
    }
}

impl fmt::Display for BudgetUse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = if self.harness.is_some() { "harness" } else { "tenant" };
        let unit = if self.unit == BudgetUnit::Usd { "USD" } else { "tokens" };
        let period = if self.period == BudgetPeriod::Day { "day" } else { "month" };
        write!(formatter, "The {whose}'s budget of {} {unit} a {period}", self.limit)
    }
}
