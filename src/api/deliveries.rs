//! Listing a tenant's webhook deliveries, and sending one again.

use std::num::NonZeroU32;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::Shared;
use super::auth::Caller;
use super::literal::literal;
use super::query::Ignored;
use super::resources::cut_page;
use crate::redact::hide_in_urls;
use crate::store::{Delivery, DeliveryFilter, DeliveryStatus};
use crate::uhp::ApiError;

const DEFAULT_PAGE: u32 = 20;
const MAX_PAGE: u32 = 200;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// The most deliveries to return. More than 200 counts as 200.
    #[param(value_type = Option<u32>, minimum = 1, default = 20)]
    limit: Option<NonZeroU32>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// The response that they report.
    response_id: Option<String>,
    #[param(inline)]
    status: Option<DeliveryStatus>,
}

#[derive(Serialize, ToSchema)]
pub struct DeliveryList {
    deliveries: Vec<DeliveryView>,
    #[schema(required)]
    next_cursor: Option<String>,
    /// The query parameters that had no effect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignored_parameters: Vec<String>,
}

literal!(DeliveryObject = "uhpop_delivery");

/// One event for one webhook.
#[derive(Serialize, ToSchema)]
#[schema(as = Delivery)]
pub struct DeliveryView {
    /// The header `webhook-id` of every try.
    id: String,
    #[schema(inline)]
    object: DeliveryObject,
    /// Without what looks like a credential.
    url: String,
    #[schema(inline)]
    status: DeliveryStatus,
    /// The body that is sent.
    #[schema(value_type = Object)]
    event: Value,
    attempts: i64,
    /// Why the latest try failed.
    #[schema(required)]
    last_error: Option<String>,
    created_at: i64,
    #[schema(required)]
    next_attempt_at: Option<i64>,
    #[schema(required)]
    delivered_at: Option<i64>,
}

impl From<Delivery> for DeliveryView {
    fn from(delivery: Delivery) -> Self {
        Self {
            object: DeliveryObject,
            url: hide_in_urls(&delivery.url),
            status: delivery.status(),
            event: serde_json::from_str(&delivery.body).unwrap_or_default(),
            attempts: delivery.attempts,
            created_at: delivery.created_at / 1000,
            next_attempt_at: delivery.due_at.map(|time| time / 1000),
            delivered_at: delivery.delivered_at.map(|time| time / 1000),
            last_error: delivery.last_error,
            id: delivery.id,
        }
    }
}

/// List webhook deliveries
#[utoipa::path(
    get,
    path = "/v1/webhooks/deliveries",
    operation_id = "listDeliveries",
    params(Listing),
    responses((status = 200, description = "A page, with those of the latest tasks first.", body = DeliveryList)),
)]
pub async fn list(
    State(server): Shared,
    Caller(tenant): Caller,
    Query(Listing { limit, cursor, response_id, status }): Query<Listing>,
    Ignored(ignored_parameters): Ignored,
) -> Result<Json<DeliveryList>, ApiError> {
    let limit = limit.map_or(DEFAULT_PAGE, |limit| limit.get().min(MAX_PAGE));
    let filter = DeliveryFilter { response_id, status, before: cursor.filter(|cursor| !cursor.is_empty()) };
    let mut deliveries = server.ledger.deliveries(&tenant.namespace, &filter, limit + 1).await?;
    let next_cursor = cut_page(&mut deliveries, limit, |last| last.id.clone());
    Ok(Json(DeliveryList {
        deliveries: deliveries.into_iter().map(Into::into).collect(),
        next_cursor,
        ignored_parameters,
    }))
}

/// Send a delivery again
///
/// It keeps its id, and is tried for another day.
#[utoipa::path(
    post,
    path = "/v1/webhooks/deliveries/{id}/resend",
    operation_id = "resendDelivery",
    params(("id" = String, Path, description = "A delivery's id.")),
    responses((status = 200, description = "The delivery, which is pending.", body = DeliveryView)),
)]
pub async fn resend(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<DeliveryView>, ApiError> {
    let missing =
        || ApiError::new(StatusCode::NOT_FOUND, "uhpop_delivery_not_found", format!("No delivery with id '{id}'."));
    Ok(Json(server.ledger.resend(&tenant.namespace, &id).await?.ok_or_else(missing)?.into()))
}
