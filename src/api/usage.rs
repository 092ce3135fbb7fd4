//! What a tenant has used.

use axum::Json;
use axum::extract::{Query, State};
use clap::ValueEnum;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Shared;
use super::auth::Caller;
use super::literal::literal;
use crate::crd::BudgetSpec;
use crate::store::{self, Dimension, UsageQuery, UsageRow};
use crate::uhp::ApiError;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Options {
    /// The first day. The default is the start of the last day's month.
    #[param(format = Date)]
    from: Option<String>,
    /// The last day. The default is today in UTC.
    #[param(format = Date)]
    to: Option<String>,
    /// Some of `day`, `harness` and `model`, separated by commas. The default is all three.
    group_by: Option<String>,
}

literal!(UsageObject = "uhpop_usage");

#[derive(Serialize, ToSchema)]
pub struct UsageReport {
    #[schema(inline)]
    object: UsageObject,
    tenant: String,
    from: String,
    to: String,
    data: Vec<UsageRow>,
    /// The tenant's limits for a task, a day and a month.
    budget: BudgetSpec,
    storage: Storage,
}

/// What the tenant stores now: its sessions, responses and files.
#[derive(Serialize, ToSchema)]
struct Storage {
    used_bytes: u64,
    /// Its quota, if it has one.
    #[schema(required)]
    max_bytes: Option<u64>,
}

/// The tenant's tokens and their cost
#[utoipa::path(
    get,
    path = "/v1/usage",
    operation_id = "getUsage",
    params(Options),
    responses((status = 200, description = "A row for each group.", body = UsageReport)),
)]
pub async fn report(
    State(server): Shared,
    Caller(tenant): Caller,
    Query(options): Query<Options>,
) -> Result<Json<UsageReport>, ApiError> {
    let day = |name, text: Option<String>, default| {
        let parsed =
            text.map_or(Some(default), |text| Date::strptime("%Y-%m-%d", text).ok().filter(|day| day.year() >= 0));
        parsed.ok_or_else(|| ApiError::invalid_field(name, "must be a date such as 2026-01-31"))
    };
    let to = day("to", options.to, store::today())?;
    let from = day("from", options.from, to.first_of_month())?;
    if from > to {
        return Err(ApiError::invalid_field("from", "must not be after 'to'"));
    }
    let names = options.group_by.as_deref().unwrap_or("day,harness,model").split(',').filter(|name| !name.is_empty());
    let group_by = names.map(|name| Dimension::from_str(name.trim(), false)).collect::<Result<_, _>>();
    let group_by = group_by
        .map_err(|_| ApiError::invalid_field("group_by", "must list some of tenant, day, harness and model"))?;
    let rows = server.ledger.usage(&UsageQuery { tenant: Some(tenant.namespace.clone()), from, to, group_by }).await?;
    Ok(Json(UsageReport {
        object: UsageObject,
        tenant: tenant.namespace.clone(),
        from: from.to_string(),
        to: to.to_string(),
        data: rows,
        budget: tenant.policy().budget,
        storage: Storage {
            used_bytes: server.ledger.stored_bytes(&tenant.namespace).await?,
            max_bytes: Some(tenant.policy().max_storage_bytes).filter(|bytes| *bytes > 0),
        },
    }))
}
