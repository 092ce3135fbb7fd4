//! Listing, reading and steering triggers. They are made with kubectl, since each names a Secret or runs unattended.
//!
//! Every path has the namespace, as that of a trigger's webhook must.

pub mod firings;
mod signature;
pub mod webhook;

use axum::Json;
use axum::extract::{Path, State};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use super::Shared;
use super::auth::Caller;
use super::literal::literal;
use super::resources::{self, Shown, created_at};
use crate::cluster::Tenant;
use crate::controller::reason_of;
use crate::crd::{HarnessTrigger, WebhookKind};
use crate::store::TriggerRef;
use crate::uhp::ApiError;

literal!(TriggerObject = "uhpop_trigger");

/// A `HarnessTrigger`.
#[derive(Serialize, ToSchema)]
#[schema(as = Trigger)]
pub struct TriggerView {
    namespace: String,
    name: String,
    #[schema(inline)]
    object: TriggerObject,
    /// Ready, or what keeps it from firing, such as Suspended, Paused or InvalidSpec.
    reason: String,
    message: String,
    #[schema(required)]
    cron: Option<String>,
    #[schema(required)]
    time_zone: Option<String>,
    #[schema(required)]
    next_schedule_time: Option<i64>,
    #[schema(required)]
    webhook: Option<WebhookKind>,
    #[schema(required)]
    filter: Option<String>,
    /// Where to send webhooks.
    #[schema(required)]
    url: Option<String>,
    #[schema(required)]
    harness: Option<String>,
    /// The template of its tasks' input.
    #[schema(required)]
    input: Option<String>,
    waiting: i64,
    active: i64,
    consecutive_failures: i64,
    created_at: i64,
}

#[derive(Serialize, ToSchema)]
pub struct TriggerList {
    triggers: Vec<TriggerView>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct TriggerPath {
    /// The trigger's tenant.
    namespace: String,
    /// The trigger's name.
    name: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TriggerAction {
    Suspend,
    Resume,
}

impl Shown for HarnessTrigger {
    const NOUN: &'static str = "trigger";

    fn observed_generation(&self) -> Option<i64> {
        self.status.as_ref()?.observed_generation
    }
}

impl From<HarnessTrigger> for TriggerView {
    fn from(trigger: HarnessTrigger) -> Self {
        let status = trigger.status.clone().unwrap_or_default();
        let (reason, message) = reason_of(if trigger.is_observed() { &status.conditions } else { &[] }, "Ready");
        let spec = trigger.spec.clone();
        Self {
            namespace: trigger.namespace().unwrap_or_default(),
            name: trigger.name_any(),
            object: TriggerObject,
            reason,
            message,
            cron: spec.schedule.as_ref().map(|schedule| schedule.cron.clone()),
            time_zone: spec.schedule.and_then(|schedule| schedule.time_zone),
            next_schedule_time: status.next_schedule_time.map(|time| time.0.as_second()),
            webhook: spec.webhook.as_ref().map(|webhook| webhook.kind),
            filter: spec.webhook.and_then(|webhook| webhook.filter),
            url: status.url,
            harness: spec.template.harness,
            input: spec.template.input,
            waiting: status.waiting,
            active: status.active,
            consecutive_failures: status.consecutive_failures,
            created_at: created_at(&trigger),
        }
    }
}

impl TriggerPath {
    /// Another tenant's is not found.
    async fn find_in(&self, tenant: &Tenant) -> Result<HarnessTrigger, ApiError> {
        if self.namespace != tenant.namespace {
            return Err(resources::not_found::<HarnessTrigger>(&self.name));
        }
        resources::find(&tenant.triggers, &self.name).await
    }
}

/// List triggers
#[utoipa::path(
    get,
    path = "/v1/triggers",
    operation_id = "listTriggers",
    responses((status = 200, description = "All of them, newest first.", body = TriggerList)),
)]
pub async fn list(Caller(tenant): Caller) -> Result<Json<TriggerList>, ApiError> {
    Ok(Json(TriggerList { triggers: resources::list(&tenant.triggers)?.into_iter().map(Into::into).collect() }))
}

/// Read a trigger
#[utoipa::path(
    get,
    path = "/v1/triggers/{namespace}/{name}",
    operation_id = "getTrigger",
    params(TriggerPath),
    responses((status = 200, description = "The trigger.", body = TriggerView)),
)]
pub async fn read(Caller(tenant): Caller, Path(path): Path<TriggerPath>) -> Result<Json<TriggerView>, ApiError> {
    Ok(Json(path.find_in(&tenant).await?.into()))
}

/// Suspend or resume a trigger
///
/// `resume` also ends a pause after failures.
#[utoipa::path(
    post,
    path = "/v1/triggers/{namespace}/{name}/actions/{action}",
    operation_id = "steerTrigger",
    params(
        ("namespace" = String, Path, description = "The trigger's tenant."),
        ("name" = String, Path, description = "The trigger's name."),
        ("action" = inline(TriggerAction), Path),
    ),
    responses((status = 200, description = "The trigger.", body = TriggerView)),
)]
pub async fn steer(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((namespace, name, action)): Path<(String, String, TriggerAction)>,
) -> Result<Json<TriggerView>, ApiError> {
    let trigger = TriggerPath { namespace, name }.find_in(&tenant).await?;
    if action == TriggerAction::Resume {
        server.ledger.forget_failures(&TriggerRef::of(&trigger)).await?;
        let has_failures =
            |trigger: &HarnessTrigger| trigger.status.iter().any(|status| status.consecutive_failures > 0);
        tenant
            .triggers
            .catch_up(&trigger.name_any(), |cached| !cached.is_some_and(|cached| cached.0.iter().any(has_failures)))
            .await;
    }
    let spec = json!({"suspend": (action == TriggerAction::Suspend).then_some(true)});
    Ok(Json(resources::change(&tenant.triggers, &trigger, spec).await?.into()))
}
