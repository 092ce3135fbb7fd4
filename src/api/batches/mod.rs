//! Listing, reading and steering batches.

pub mod create;
pub mod items;

use std::num::NonZeroU32;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use kube::ResourceExt;
use kube::api::DeleteParams;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use super::auth::Caller;
use super::deleted::{Deleted, Kind};
use super::literal::literal;
use super::managers::other_manager;
use super::query::Ignored;
use super::resources::{self, Shown, created_at, cut_page, page_size};
use super::{Server, Shared};
use crate::cluster::call;
use crate::controller::reason_of;
use crate::crd::{ARENA_LABEL, BatchPhase, HarnessBatch, TRIGGER_LABEL};
use crate::provider::Cost;
use crate::store::BatchCounts;
use crate::uhp::ApiError;

literal!(BatchObject = "uhpop_batch");

/// A `HarnessBatch`.
#[derive(Serialize, ToSchema)]
#[schema(as = Batch)]
pub struct BatchView {
    name: String,
    #[schema(inline)]
    object: BatchObject,
    phase: BatchPhase,
    reason: String,
    message: String,
    total: i64,
    waiting: i64,
    active: i64,
    completed: i64,
    failed: i64,
    cancelled: i64,
    total_tokens: i64,
    cost_usd: f64,
    parallelism: u32,
    /// It compares harnesses.
    arena: bool,
    /// The trigger that made it.
    #[schema(required)]
    trigger: Option<String>,
    created_at: i64,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// The most batches to return. More than 1,000 counts as 1,000.
    #[param(value_type = Option<u32>, minimum = 1, default = 50)]
    limit: Option<NonZeroU32>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// Only the comparisons, or only the others.
    arena: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct BatchList {
    batches: Vec<BatchView>,
    #[schema(required)]
    next_cursor: Option<String>,
    /// The query parameters that had no effect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignored_parameters: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BatchAction {
    Suspend,
    Resume,
    Cancel,
    Retry,
}

impl Shown for HarnessBatch {
    const NOUN: &'static str = "batch";

    fn observed_generation(&self) -> Option<i64> {
        self.status.as_ref()?.observed_generation
    }
}

impl BatchView {
    /// With the counts of its status.
    fn of(batch: &HarnessBatch) -> Self {
        let status = batch.status.clone().unwrap_or_default();
        let (reason, message) = reason_of(if batch.is_observed() { &status.conditions } else { &[] }, "Succeeded");
        Self {
            name: batch.name_any(),
            object: BatchObject,
            phase: status.phase.filter(|_| batch.is_observed()).unwrap_or(BatchPhase::Pending),
            reason,
            message,
            total: status.total,
            waiting: status.waiting,
            active: status.active,
            completed: status.completed,
            failed: status.failed,
            cancelled: status.cancelled,
            total_tokens: status.total_tokens,
            cost_usd: status.cost_usd,
            parallelism: batch.spec.settings.parallelism(),
            arena: is_arena(batch),
            trigger: batch.labels().get(TRIGGER_LABEL).cloned(),
            created_at: created_at(batch),
        }
    }

    /// With the counts of the ledger, which those of a large batch's status lag behind.
    async fn current(server: &Server, batch: &HarnessBatch) -> Result<Json<Self>, ApiError> {
        let view = Self::of(batch);
        let Some(counts) = server.ledger.batch_counts(&batch.uid().unwrap_or_default()).await? else {
            return Ok(Json(view));
        };
        let BatchCounts { total, active, completed, failed, cancelled, tokens: total_tokens, cost } = counts;
        let cost_usd = Cost(cost as u64).usd();
        Ok(Json(Self {
            total,
            waiting: counts.waiting(),
            active,
            completed,
            failed,
            cancelled,
            total_tokens,
            cost_usd,
            ..view
        }))
    }
}

fn is_arena(batch: &HarnessBatch) -> bool {
    batch.labels().get(ARENA_LABEL).is_some_and(|value| value == "true")
}

/// List batches
#[utoipa::path(
    get,
    path = "/v1/batches",
    operation_id = "listBatches",
    params(Listing),
    responses((status = 200, description = "A page, newest first.", body = BatchList)),
)]
pub async fn list(
    Caller(tenant): Caller,
    Query(Listing { limit, cursor, arena }): Query<Listing>,
    Ignored(ignored_parameters): Ignored,
) -> Result<Json<BatchList>, ApiError> {
    let place = |batch: &HarnessBatch| format!("{:012}.{}", created_at(batch), batch.name_any());
    let mut batches = resources::list(&tenant.batches)?;
    batches.retain(|batch| arena.is_none_or(|arena| arena == is_arena(batch)));
    batches.retain(|batch| cursor.as_ref().is_none_or(|cursor| cursor.is_empty() || place(batch) < *cursor));
    let next_cursor = cut_page(&mut batches, page_size(limit), place);
    Ok(Json(BatchList { batches: batches.iter().map(BatchView::of).collect(), next_cursor, ignored_parameters }))
}

/// Read a batch
#[utoipa::path(
    get,
    path = "/v1/batches/{name}",
    operation_id = "getBatch",
    params(("name" = String, Path, description = "A batch's name.")),
    responses((status = 200, description = "The batch.", body = BatchView)),
)]
pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(name): Path<String>,
) -> Result<Json<BatchView>, ApiError> {
    BatchView::current(&server, &resources::find(&tenant.batches, &name).await?).await
}

/// Suspend, resume, cancel or retry a batch
///
/// `retry` runs each failed item once more, by raising `spec.retries`.
#[utoipa::path(
    post,
    path = "/v1/batches/{name}/actions/{action}",
    operation_id = "steerBatch",
    params(("name" = String, Path, description = "A batch's name."), ("action" = inline(BatchAction), Path)),
    responses((status = 200, description = "The batch.", body = BatchView)),
)]
pub async fn steer(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((name, action)): Path<(String, BatchAction)>,
) -> Result<Json<BatchView>, ApiError> {
    let batch = resources::find(&tenant.batches, &name).await?;
    let conflict = |message| ApiError::new(StatusCode::CONFLICT, "uhpop_nothing_to_retry", message);
    let spec = match action {
        BatchAction::Suspend => json!({"suspend": true}),
        BatchAction::Resume => json!({"suspend": null}),
        BatchAction::Cancel => json!({"cancel": true}),
        BatchAction::Retry if batch.spec.cancel == Some(true) => return Err(conflict("The batch has been cancelled.")),
        BatchAction::Retry => {
            let attempts = server.ledger.attempts_of_failed_items(&batch.uid().unwrap_or_default()).await?;
            json!({"retries": attempts.ok_or_else(|| conflict("No item of the batch has failed."))?})
        }
    };
    BatchView::current(&server, &resources::change(&tenant.batches, &batch, spec).await?).await
}

/// Delete a batch and its tasks
///
/// Running tasks are cancelled. Their sessions stay.
#[utoipa::path(
    delete,
    path = "/v1/batches/{name}",
    operation_id = "deleteBatch",
    params(("name" = String, Path, description = "A batch's name.")),
    responses((status = 200, description = "It is gone.", body = Deleted)),
)]
pub async fn delete(Caller(tenant): Caller, Path(name): Path<String>) -> Result<Json<Deleted>, ApiError> {
    let batch = resources::find(&tenant.batches, &name).await?;
    if let Some(manager) = other_manager(&batch).filter(|manager| *manager != "kubectl") {
        let message = format!("Batch '{name}' is managed with {manager}, which would create it again and so rerun it.");
        return Err(ApiError::new(StatusCode::CONFLICT, "uhpop_batch_read_only", message));
    }
    call(tenant.batches.api.delete(&name, &DeleteParams::background())).await.map_err(resources::write_error)?;
    tenant.batches.catch_up(&name, |cached| cached.is_none()).await;
    Ok(Deleted::new(Kind::UhpopBatch, name))
}
