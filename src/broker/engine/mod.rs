//! What the built-in engine needs from outside its Pod during a turn.

mod outbound;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;

use super::storage::receive;
use super::{Broker, Rejection};
use crate::bridge::LiveTurn;
use crate::engine::ToolLists;
use crate::engine::memory::{Answer, MAX_FACT_BYTES, MAX_KEY_BYTES, Operation};
use crate::engine::search::Results;
use crate::store::{EnginePlan, MAX_MEMORIES};

/// Calls that one Pod can have under way.
const LANES: u32 = 4;
const MAX_JSON_BYTES: usize = 128 * 1024;

pub fn router() -> Router<Arc<Broker>> {
    Router::new()
        .route("/uhp/v1/engine/grants", get(grants))
        .route("/uhp/v1/engine/memory", post(memory))
        .route("/uhp/v1/engine/search", post(search))
        .route("/uhp/v1/engine/apis/{name}/doc", get(outbound::document))
        .route("/uhp/v1/engine/apis/{name}/call/", any(outbound::call))
        .route("/uhp/v1/engine/apis/{name}/call/{*path}", any(outbound::call))
        .route("/uhp/v1/engine/hooks/{name}", post(outbound::hook))
}

/// A call from a running turn of base `builtin`.
struct Visit {
    live: Arc<LiveTurn>,
    _lane: OwnedSemaphorePermit,
}

impl Visit {
    async fn of(broker: &Broker, headers: &HeaderMap) -> Result<Self, Rejection> {
        let live = broker.authorize(headers).await?;
        Ok(Self { _lane: broker.lanes.enter(&live.turn.id, LANES, 1).await, live })
    }

    fn plan(&self) -> Result<&EnginePlan, Rejection> {
        self.live.turn.plan.engine.as_ref().ok_or_else(|| missing("built-in engine"))
    }
}

fn missing(what: &str) -> Rejection {
    Rejection(StatusCode::NOT_FOUND, format!("The task has no {what}."))
}

async fn json<T: DeserializeOwned>(body: Body) -> Result<T, Rejection> {
    serde_json::from_slice(&receive(body, MAX_JSON_BYTES).await?)
        .map_err(|error| Rejection(StatusCode::BAD_REQUEST, error.to_string()))
}

/// From the `Harness` as it is now, so that withdrawing a tool binds from the next call.
async fn grants(State(broker): State<Arc<Broker>>, headers: HeaderMap) -> Result<Json<ToolLists>, Rejection> {
    let live = broker.authorize(&headers).await?;
    let harness =
        broker.tenants.get(&live.turn.tenant).and_then(|tenant| tenant.harnesses.get(&live.turn.plan.harness));
    let lists = harness.and_then(|harness| Some(harness.0.as_ref().ok()?.spec.tool_lists()));
    lists.map(Json).ok_or_else(|| missing("harness any more"))
}

async fn memory(State(broker): State<Arc<Broker>>, headers: HeaderMap, body: Body) -> Result<Json<Answer>, Rejection> {
    let visit = Visit::of(&broker, &headers).await?;
    let memory =
        broker.ledger.memory(&visit.live.turn, visit.plan()?.memory.as_ref().ok_or_else(|| missing("memory"))?);
    let refuse = |why: String| Rejection(StatusCode::UNPROCESSABLE_ENTITY, why);
    let entries = match json(body).await? {
        Operation::Put { entry } if entry.key.len() > MAX_KEY_BYTES || entry.fact.len() > MAX_FACT_BYTES => {
            return Err(refuse(format!("A key has at most {MAX_KEY_BYTES} bytes, and a fact {MAX_FACT_BYTES}.")));
        }
        Operation::Put { entry } => memory
            .put(&entry)
            .await?
            .ok_or_else(|| refuse(format!("The memory has its {MAX_MEMORIES} facts. Prune some first.")))?,
        Operation::Get { key } => memory.get(&key).await?,
        Operation::Delete { key } => memory.delete(&key).await?,
        Operation::Search { query, limit } => memory.search(&query, limit).await?,
        Operation::Top { limit } => memory.top(limit).await?,
    };
    Ok(Json(Answer { entries }))
}

async fn search(State(broker): State<Arc<Broker>>, headers: HeaderMap, body: Body) -> Result<Json<Results>, Rejection> {
    let visit = Visit::of(&broker, &headers).await?;
    visit.plan()?.may_search.then_some(()).ok_or_else(|| missing("search tool"))?;
    let found = broker.catalog.search(&json(body).await?).await;
    found.map(Json).map_err(|why| Rejection(StatusCode::BAD_GATEWAY, format!("The search failed: {why}")))
}
