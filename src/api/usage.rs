//! What a tenant has used.

use axum::Json;
use axum::extract::{Query, State};
use clap::ValueEnum;
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Shared;
use super::auth::Caller;
use crate::store::{self, Dimension, UsageQuery};
use crate::uhp::ApiError;

#[derive(Deserialize)]
pub struct Options {
    from: Option<String>,
    to: Option<String>,
    group_by: Option<String>,
}

pub async fn report(
    State(server): Shared,
    Caller(tenant): Caller,
    Query(options): Query<Options>,
) -> Result<Json<Value>, ApiError> {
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
    Ok(Json(json!({
        "object": "uhpop_usage",
        "tenant": tenant.namespace,
        "from": from.to_string(),
        "to": to.to_string(),
        "data": rows,
        "budget": tenant.policy().budget,
    })))
}
