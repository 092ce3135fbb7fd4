//! What is left of a tenant's budgets.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;
use super::auth::Caller;
use crate::crd::BudgetUse;
use crate::quota;
use crate::uhp::ApiError;

#[derive(Serialize, ToSchema)]
pub struct BudgetList {
    budgets: Vec<BudgetUse>,
}

/// List the daily and monthly budgets, with what is left of each
#[utoipa::path(
    get,
    path = "/v1/budgets",
    operation_id = "listBudgets",
    responses((status = 200, description = "The tenant's own first, and then its harnesses'.", body = BudgetList)),
)]
pub async fn list(State(server): Shared, Caller(tenant): Caller) -> Result<Json<BudgetList>, ApiError> {
    Ok(Json(BudgetList { budgets: quota::measure(&server.ledger, &tenant).await? }))
}
