//! Takes a trigger's webhooks. It checks only their signature, and stores them for the leader to look at.

use std::sync::LazyLock;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use futures::future::OptionFuture;
use serde::Serialize;
use utoipa::ToSchema;

use super::firings::{self, MAX_EVENT_BYTES};
use super::{TriggerPath, signature};
use crate::api::errors::cluster_unavailable;
use crate::api::{Shared, body, resources};
use crate::crd::{HarnessTrigger, firing_resource_name};
use crate::semaphores::Semaphores;
use crate::store::{self, FiringCause, NewFiring};
use crate::uhp::{ApiError, parse_object};

/// Anyone can send a body. So large ones do not draw on the tenant's memory, and only this many are read at once.
const LARGE_BODIES_AT_ONCE: u32 = 16;
/// Less than a forge waits for its answer, so that a slow sender does not keep it out.
const READ_TIMEOUT: Duration = Duration::from_secs(4);
static LARGE_BODIES: LazyLock<Semaphores> = LazyLock::new(Semaphores::default);

/// A webhook that has been stored.
#[derive(Serialize, ToSchema)]
pub struct WebhookReceipt {
    /// Its firing's number.
    firing: i64,
    /// The name of the task or batch that it makes, if it passes the filter.
    name: String,
    /// One with the same id was stored before, and this one does nothing.
    repeat: bool,
}

/// Send a webhook to a trigger
///
/// Its signature is the credential. The trigger's kind says which headers carry that and the delivery's id.
#[utoipa::path(
    post,
    path = "/v1/triggers/{namespace}/{name}",
    operation_id = "receiveWebhook",
    params(TriggerPath),
    request_body = Object,
    responses((status = 202, description = "It has been stored.", body = WebhookReceipt)),
)]
pub async fn receive(
    State(server): Shared,
    Path(TriggerPath { namespace, name }): Path<TriggerPath>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<WebhookReceipt>), ApiError> {
    let missing = || resources::not_found::<HarnessTrigger>(&name);
    let tenant = server.tenants.get(&namespace).ok_or_else(missing)?;
    if !tenant.loads_soon().await {
        return Err(cluster_unavailable());
    }
    // From the cache alone, so that a stranger cannot load the API server.
    let trigger = tenant.triggers.get(&name).and_then(|found| found.0.clone().ok()).ok_or_else(missing)?;
    let source = trigger.spec.webhook.as_ref().ok_or_else(missing)?;
    let secret = tenant.secret(&source.secret_ref).filter(|secret| !secret.is_empty()).ok_or_else(|| {
        ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "uhpop_trigger_not_ready",
            "The trigger's secret is missing or empty.",
        )
    })?;
    let is_large = body.size_hint().exact().is_none_or(|length| length > body::SMALL_BYTES);
    let _reading =
        OptionFuture::from(is_large.then(|| LARGE_BODIES.acquire(&namespace, LARGE_BODIES_AT_ONCE, 1))).await;
    let body = body::read_within(body, MAX_EVENT_BYTES, READ_TIMEOUT).await?;
    // Before the signature, which Gitea makes of other bytes for a form.
    if body.starts_with(b"payload=") {
        let message = "The body is a form. Set the webhook's content type to application/json.";
        return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "invalid_input", message));
    }
    let signed = signature::verify(source.kind, &secret, &headers, &body, store::now() / 1000)
        .map_err(|why| ApiError::new(StatusCode::UNAUTHORIZED, "invalid_credential", why))?;
    let event = &parse_object(&body)?.into();
    let new = NewFiring { cause: FiringCause::Webhook, id: &signed.id, event_type: &signed.event_type, event };
    let (firing, repeat) = firings::add(&server, &trigger, new).await?;
    let receipt = WebhookReceipt { firing: firing.number, name: firing_resource_name(&name, &firing.key), repeat };
    Ok((StatusCode::ACCEPTED, Json(receipt)))
}
