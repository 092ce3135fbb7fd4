//! A trigger's history, and firing it by hand.

use std::num::NonZeroU32;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::TriggerPath;
use crate::api::auth::{Access, Caller, Principal};
use crate::api::literal::literal;
use crate::api::openapi::headers::IdempotencyKey;
use crate::api::query::Ignored;
use crate::api::resources::{cut_page, numbered_cursor, page_size};
use crate::api::{Server, Shared, body, repeats};
use crate::cluster::Tenant;
use crate::config::Role;
use crate::controller::Child;
use crate::crd::{HarnessTrigger, firing_resource_name};
use crate::store::{
    Added, Firing, FiringCause, MAX_OPEN_FIRINGS, NewFiring, ResourceKind, RunDetails, RunState, TriggerRef,
};
use crate::trigger;
use crate::uhp::{ApiError, parse_object};

pub const MAX_EVENT_BYTES: usize = 1 << 20;

literal!(FiringObject = "uhpop_firing");

/// One time, webhook or request for one trigger.
#[derive(Serialize, ToSchema)]
#[schema(as = Firing)]
pub struct FiringView {
    /// In the order of arrival, from 1.
    number: i64,
    #[schema(inline)]
    object: FiringObject,
    cause: FiringCause,
    /// For a forge, the kind of event that its header names.
    event_type: String,
    state: RunState,
    /// The name of the task or batch that it makes, whether or not that exists.
    name: String,
    /// Which of the two it has made, for as long as that is kept.
    #[schema(required)]
    resource: Option<ResourceKind>,
    details: RunDetails,
    created_at: i64,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// The most firings to return. More than 1,000 counts as 1,000.
    #[param(value_type = Option<u32>, minimum = 1, default = 50)]
    limit: Option<NonZeroU32>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct FiringList {
    firings: Vec<FiringView>,
    #[schema(required)]
    next_cursor: Option<String>,
    /// The query parameters that had no effect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignored_parameters: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewManualFiring {
    /// What the template reads. For a schedule it defaults to the present time. The filter does not apply to it.
    #[schema(value_type = Option<Object>)]
    event: Option<Value>,
}

impl FiringView {
    fn new(tenant: &Tenant, trigger: &HarnessTrigger, firing: Firing) -> Self {
        let name = firing_resource_name(&trigger.name_any(), &firing.key);
        let resource = firing.resource();
        let details = firing.ending.or_else(|| match resource? {
            ResourceKind::Task => Some(tenant.tasks.get(&name)?.0.as_ref().ok()?.details()),
            ResourceKind::Batch => Some(tenant.batches.get(&name)?.0.as_ref().ok()?.details()),
        });
        Self {
            number: firing.number,
            object: FiringObject,
            cause: firing.cause,
            event_type: firing.event_type,
            state: firing.state,
            name,
            resource,
            details: details.unwrap_or_default(),
            created_at: firing.created_at / 1000,
        }
    }
}

/// List a trigger's firings
///
/// One that has ended is listed for a week, or for as long as its resource is kept.
#[utoipa::path(
    get,
    path = "/v1/triggers/{namespace}/{name}/firings",
    operation_id = "listFirings",
    params(TriggerPath, Listing),
    responses((status = 200, description = "A page, latest first.", body = FiringList)),
)]
pub async fn list(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(path): Path<TriggerPath>,
    Query(Listing { limit, cursor }): Query<Listing>,
    Ignored(ignored_parameters): Ignored,
) -> Result<Json<FiringList>, ApiError> {
    let trigger = path.find_in(&tenant).await?;
    let size = page_size(limit);
    let before = numbered_cursor(cursor)?.unwrap_or(i64::MAX);
    let mut firings = server.ledger.firings(&trigger.uid().unwrap_or_default(), before, size + 1).await?;
    let next_cursor = cut_page(&mut firings, size, |firing| firing.number.to_string());
    let firings = firings.into_iter().map(|firing| FiringView::new(&tenant, &trigger, firing)).collect();
    Ok(Json(FiringList { firings, next_cursor, ignored_parameters }))
}

/// Fire a trigger now
///
/// It fires even if it is suspended or paused. An event of the caller's own needs the role admin, since it passes
/// by the signature, the filter and the check of its sender.
#[utoipa::path(
    post,
    path = "/v1/triggers/{namespace}/{name}/firings",
    operation_id = "createFiring",
    params(TriggerPath, IdempotencyKey),
    request_body = Option<NewManualFiring>,
    responses((status = 200, description = "The firing, or the one of the same Idempotency-Key.", body = FiringView)),
)]
pub async fn create(
    State(server): Shared,
    principal: Principal,
    Path(path): Path<TriggerPath>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<FiringView>, ApiError> {
    let tenant = &principal.tenant;
    let (body, _memory) = body::read_large(body, MAX_EVENT_BYTES, tenant).await?;
    let trigger = path.find_in(tenant).await?;
    let fields = if body.is_empty() { Default::default() } else { parse_object(&body)? };
    let NewManualFiring { event } = serde_json::from_value(fields.into())
        .map_err(|error| ApiError::invalid_input(format!("The firing is invalid: {error}.")))?;
    if event.is_some() {
        Access::Needs(Role::Admin).check(&principal)?;
    }
    let event = &event.unwrap_or_else(|| trigger::default_event(&trigger.spec));
    tokio::task::block_in_place(|| trigger::work(&trigger.spec, event).map(drop))
        .map_err(|why| ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_input", why).param("event"))?;
    let id = &format!("api/{}", repeats::idempotency_key(&headers).unwrap_or_else(crate::net::random_token));
    let (firing, _) =
        add(&server, &trigger, NewFiring { cause: FiringCause::Manual, id, event_type: "", event }).await?;
    Ok(Json(FiringView::new(tenant, &trigger, firing)))
}

/// Stores a firing, and says whether it is a repeat.
pub(super) async fn add(
    server: &Server,
    trigger: &HarnessTrigger,
    new: NewFiring<'_>,
) -> Result<(Firing, bool), ApiError> {
    match server.ledger.add_firing(&TriggerRef::of(trigger), new).await? {
        Added::New(firing) => Ok((firing, false)),
        Added::Repeat(firing) => Ok((firing, true)),
        Added::Full => {
            let message = format!(
                "The trigger has {MAX_OPEN_FIRINGS} unfinished firings, or those of its tenant have too many bytes."
            );
            let error = ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message);
            Err(ApiError { retry_after_seconds: Some(60), ..error })
        }
    }
}
