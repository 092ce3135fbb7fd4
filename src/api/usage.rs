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
use super::query::{Ignored, metadata_key};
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
    /// Some of `day`, `harness`, `model`, `user` and `metadata[key]`, separated by commas. The default is the first three.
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
    /// The tenant's limits for a task, a day, a month and a user.
    budget: BudgetSpec,
    storage: Storage,
    /// The query parameters that had no effect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignored_parameters: Vec<String>,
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
    Ignored(ignored_parameters): Ignored,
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
    let mut query =
        UsageQuery { tenant: Some(tenant.namespace.clone()), from, to, group_by: Vec::new(), labels: Vec::new() };
    let refuse = |problem: &str| ApiError::invalid_field("group_by", problem);
    for name in options.group_by.as_deref().unwrap_or("day,harness,model").split(',').filter(|name| !name.is_empty()) {
        match (metadata_key(name.trim()), Dimension::from_str(name.trim(), false)) {
            (Some(key), _) if tenant.policy().usage_keys.iter().any(|named| named == key) => {
                query.labels.push(key.into())
            }
            (Some(key), _) => {
                return Err(refuse(&format!("has the key '{key}', which is not among the tenant's usageKeys")));
            }
            (None, Ok(dimension)) => query.group_by.push(dimension),
            (None, Err(_)) => {
                return Err(refuse("must list some of tenant, day, harness, model, user and metadata[key]"));
            }
        }
    }
    let rows = server.ledger.usage(&query).await?;
    let rows = rows.ok_or_else(|| refuse("gives too many rows; ask for fewer days or groups"))?;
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
        ignored_parameters,
    }))
}
