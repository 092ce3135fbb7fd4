//! A batch's table of results.

use std::num::NonZeroU32;

use axum::Json;
use axum::extract::{Path, Query, State};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::Shared;
use crate::api::auth::Caller;
use crate::api::query::Ignored;
use crate::api::resources::{self, cut_page, numbered_cursor, page_size};
use crate::controller::Child;
use crate::crd::{Item, item_task_name};
use crate::store::{BatchItem, RunDetails, RunState};
use crate::uhp::ApiError;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// The most items to return. More than 1,000 counts as 1,000.
    #[param(value_type = Option<u32>, minimum = 1, default = 50)]
    limit: Option<NonZeroU32>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    #[param(inline)]
    state: Option<RunState>,
}

#[derive(Serialize, ToSchema)]
pub struct BatchItemList {
    items: Vec<ItemView>,
    #[schema(required)]
    next_cursor: Option<String>,
    /// The query parameters that had no effect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignored_parameters: Vec<String>,
}

/// One item, with its latest task.
#[derive(Serialize, ToSchema)]
#[schema(as = BatchItem)]
pub struct ItemView {
    /// Its place in the list, from 1.
    number: i64,
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    item: Item,
    state: RunState,
    /// From 1.
    attempt: i64,
    /// The name of its `HarnessTask`, whether or not that exists.
    task: String,
    details: RunDetails,
}

/// List a batch's items
#[utoipa::path(
    get,
    path = "/v1/batches/{name}/items",
    operation_id = "listBatchItems",
    params(("name" = String, Path, description = "A batch's name."), Listing),
    responses((status = 200, description = "A page, in the order of the items.", body = BatchItemList)),
)]
pub async fn list(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(name): Path<String>,
    Query(Listing { limit, cursor, state }): Query<Listing>,
    Ignored(ignored_parameters): Ignored,
) -> Result<Json<BatchItemList>, ApiError> {
    let id = resources::find(&tenant.batches, &name).await?.uid().unwrap_or_default();
    let size = page_size(limit);
    let mut items = server.ledger.items(&id, state, numbered_cursor(cursor)?.unwrap_or(0), size + 1).await?;
    let next_cursor = cut_page(&mut items, size, |item| item.number.to_string());
    let view = |BatchItem { number, attempt, state, item, ending }| {
        let task = item_task_name(&name, number, attempt);
        let details = match state {
            RunState::Waiting | RunState::Starting => None,
            RunState::Running => tenant.tasks.get(&task).and_then(|found| Some(found.0.as_ref().ok()?.details())),
            _ => ending,
        };
        ItemView { number, item, state, attempt, task, details: details.unwrap_or_default() }
    };
    Ok(Json(BatchItemList { items: items.into_iter().map(view).collect(), next_cursor, ignored_parameters }))
}
