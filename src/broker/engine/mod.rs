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
use super::{Broker, BrokerError};
use crate::crd::{Bundle, HarnessSpec, McpServer};
use crate::engine::ToolLists;
use crate::engine::memory::{Answer, MAX_FACT_BYTES, MAX_KEY_BYTES, Operation};
use crate::engine::search::Results;
use crate::memories::shelf::Shelf;
use crate::store::{EnginePlan, Plan};
use crate::turn::LiveTurn;

/// Calls that one Pod can have under way.
const CONCURRENT_REQUESTS: u32 = 4;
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
struct EngineCall {
    live: Arc<LiveTurn>,
    _permit: OwnedSemaphorePermit,
}

impl EngineCall {
    async fn of(broker: &Broker, headers: &HeaderMap) -> Result<Self, BrokerError> {
        let live = broker.authorize(headers).await?;
        Ok(Self { _permit: broker.semaphores.acquire(&live.turn.id, CONCURRENT_REQUESTS, 1).await, live })
    }

    fn plan(&self) -> Result<&EnginePlan, BrokerError> {
        self.live.turn.plan.engine.as_ref().ok_or_else(|| missing("built-in engine"))
    }
}

fn missing(what: &str) -> BrokerError {
    BrokerError::new(StatusCode::NOT_FOUND, format!("The task has no {what}."))
}

async fn json<T: DeserializeOwned>(body: Body) -> Result<T, BrokerError> {
    serde_json::from_slice(&receive(body, MAX_JSON_BYTES).await?)
        .map_err(|error| BrokerError::new(StatusCode::BAD_REQUEST, error.to_string()))
}

/// From the `Harness` as it is now, so that withdrawing a tool binds from the next call.
async fn grants(State(broker): State<Arc<Broker>>, headers: HeaderMap) -> Result<Json<ToolLists>, BrokerError> {
    let live = broker.authorize(&headers).await?;
    let harness =
        broker.tenants.get(&live.turn.tenant).and_then(|tenant| tenant.harnesses.get(&live.turn.plan.harness));
    let lists = harness.and_then(|harness| Some(still_granted(&harness.0.as_ref().ok()?.spec, &live.turn.plan)));
    lists.map(Json).ok_or_else(|| missing("harness any more"))
}

/// Removing or disabling a server withdraws its tools too.
fn still_granted(spec: &HarnessSpec, plan: &Plan) -> ToolLists {
    let mut lists = spec.tool_lists();
    let engine = spec.engine.clone().unwrap_or_default();
    let is_kept = |old: &McpServer| match spec.mcp_servers.iter().find(|now| now.url == old.url) {
        Some(now) => now.is_enabled(),
        None => spec.plugins.iter().any(Bundle::is_enabled),
    };
    let denied = &mut lists.disallowed_tools;
    denied.extend(plan.servers.iter().filter(|old| !is_kept(old)).map(|old| format!("mcp__{}__*", old.name)));
    for server in &engine.mcp_servers {
        let tools = if server.enabled == Some(false) { &["*".into()][..] } else { &server.disallowed_tools };
        denied.extend(tools.iter().map(|tool| format!("mcp__{}__{tool}", server.name)));
    }
    let has_lost_api =
        plan.engine.iter().flat_map(|old| &old.apis).any(|old| engine.apis().all(|now| now.name != old.name));
    denied.extend(has_lost_api.then(|| "restapi".into()));
    denied.extend(engine.options.lsp_servers.iter().all(|server| server.enabled == Some(false)).then(|| "lsp".into()));
    lists
}

async fn memory(
    State(broker): State<Arc<Broker>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Answer>, BrokerError> {
    let call = EngineCall::of(&broker, &headers).await?;
    let whose = call.plan()?.memory.as_ref().ok_or_else(|| missing("memory"))?;
    let mut memory = Shelf::open(&broker.ledger, &call.live.turn, whose).await?;
    let refuse = |why: String| BrokerError::new(StatusCode::UNPROCESSABLE_ENTITY, why);
    let entries = match json(body).await? {
        Operation::Put { entry } if entry.key.len() > MAX_KEY_BYTES || entry.fact.len() > MAX_FACT_BYTES => {
            return Err(refuse(format!("A key has at most {MAX_KEY_BYTES} bytes, and a fact {MAX_FACT_BYTES}.")));
        }
        Operation::Put { entry } => memory.put(&entry).await?,
        Operation::Get { key } => memory.get(&key).await?,
        Operation::Delete { key } => memory.delete(&key).await?,
        Operation::Search { query, limit } => memory.search(&query, limit).await?,
        Operation::Top { limit } => memory.top(limit).await?,
    };
    Ok(Json(Answer { entries }))
}

async fn search(
    State(broker): State<Arc<Broker>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Results>, BrokerError> {
    let call = EngineCall::of(&broker, &headers).await?;
    call.plan()?.may_search.then_some(()).ok_or_else(|| missing("search tool"))?;
    let found = broker.catalog.search(&json(body).await?).await;
    found.map(Json).map_err(|why| BrokerError::new(StatusCode::BAD_GATEWAY, format!("The search failed: {why}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_server_that_is_removed_or_disabled_is_withdrawn() {
        let server =
            |name: &str, enabled| json!({"name": name, "url": format!("https://{name}.example"), "enabled": enabled});
        let servers =
            serde_json::from_value(json!([server("kept", true), server("off", true), server("gone", true)])).unwrap();
        let engine = json!({"mcpServers": [{"name": "kept", "disallowedTools": ["drop"]}]});
        let spec = json!({"base": "", "mcpServers": [server("kept", true), server("off", false)], "engine": engine});
        let lists =
            still_granted(&serde_json::from_value(spec).unwrap(), &Plan { servers, ..crate::store::testing::plan() });
        assert_eq!(lists.disallowed_tools, ["mcp__off__*", "mcp__gone__*", "mcp__kept__drop", "lsp"]);
    }
}
