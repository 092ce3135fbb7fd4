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
