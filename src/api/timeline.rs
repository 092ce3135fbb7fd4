//! What a task is doing, and where its time and money went.

use axum::Json;
use axum::extract::{Path, State};
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;
use super::auth::Principal;
use super::literal::literal;
use crate::link::{Activity, ActivityKind, Progress, Span, Total};
use crate::memory_budget::{MEMORY, Purpose};
use crate::provider::Cost;
use crate::store;
use crate::uhp::ApiError;

literal!(TimelineObject = "uhpop_timeline");

#[derive(Serialize, ToSchema)]
#[schema(as = Timeline)]
pub struct TimelineView {
    #[schema(inline)]
    object: TimelineObject,
    /// What the task is doing now, or null once it has ended.
    #[schema(required)]
    activity: Option<ActivityView>,
    /// How many of the model's answers have called tools.
    steps: u32,
    total_tokens: u64,
    /// It is null if the model has no price.
    #[schema(required)]
    cost_usd: Option<f64>,
    /// Since the task was accepted.
    duration_ms: i64,
    /// The first 500.
    spans: Vec<SpanView>,
    /// Of all spans, by kind.
    totals: Vec<TotalView>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Activity)]
struct ActivityView {
    kind: ActivityKind,
    /// The tool's name, or empty.
    name: String,
    /// The start of the tool's arguments, or empty.
    detail: String,
    /// Unix seconds.
    since: i64,
}

/// A stretch of one activity.
#[derive(Serialize, ToSchema)]
#[schema(as = Span)]
struct SpanView {
    kind: ActivityKind,
    name: String,
    /// After the task was accepted.
    start_ms: i64,
    duration_ms: i64,
    total_tokens: u64,
    cost_usd: f64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Total)]
struct TotalView {
    kind: ActivityKind,
    duration_ms: i64,
    total_tokens: u64,
    cost_usd: f64,
}

impl From<Span> for SpanView {
    fn from(Span { kind, name, start_ms, total: Total { duration_ms, tokens, cost } }: Span) -> Self {
        Self { kind, name, start_ms, duration_ms, total_tokens: tokens, cost_usd: cost.usd() }
    }
}

impl From<(ActivityKind, Total)> for TotalView {
    fn from((kind, Total { duration_ms, tokens, cost }): (ActivityKind, Total)) -> Self {
        Self { kind, duration_ms, total_tokens: tokens, cost_usd: cost.usd() }
    }
}

/// Read what a task is doing, and where its time and money went
#[utoipa::path(
    get,
    path = "/v1/responses/{id}/timeline",
    operation_id = "getTimeline",
    params(("id" = String, Path, description = "A response's id.")),
    responses((status = 200, description = "The timeline so far.", body = TimelineView)),
)]
pub async fn read(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<TimelineView>, ApiError> {
    let ledger = &server.ledger;
    let mut turn = principal.stored_turn(ledger, &id).await?;
    // A running turn's log is replayed, as it is for its response.
    let replay_bytes = if turn.outcome.is_none() { ledger.sizes(&id).await?.body } else { 0 };
    let _memory = MEMORY.share(&turn.tenant, Purpose::Answer).reserve_soon(replay_bytes).await?;
    let (mut timeline, running) = ledger.timeline(&id).await?;
    if running.is_none() && turn.outcome.is_none() {
        turn = principal.stored_turn(ledger, &id).await?;
    }
    let duration_ms = (turn.finished_at.unwrap_or_else(store::now) - turn.created_at).max(0);
    let (activity, steps, tokens, cost) = match running {
        Some(Progress { activity, steps, tokens, cost }) => {
            timeline.extend_to(&activity, duration_ms);
            (Some(activity), steps, tokens, cost)
        }
        None => {
            let findings = turn.findings.unwrap_or_default();
            (None, findings.steps, turn.tokens, findings.cost)
        }
    };
    let view = |Activity { kind, name, detail, start_ms }| ActivityView {
        kind,
        name,
        detail,
        since: (turn.created_at + start_ms) / 1000,
    };
    Ok(Json(TimelineView {
        object: TimelineObject,
        activity: activity.map(view),
        steps,
        total_tokens: tokens.unwrap_or_default().total(),
        cost_usd: cost.map(Cost::usd),
        duration_ms,
        spans: timeline.spans.into_iter().map(Into::into).collect(),
        totals: timeline.totals.into_iter().map(Into::into).collect(),
    }))
}
