//! What the one provider of memories does, and what it does not.

use axum::Json;
use axum::http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::memories::{CORE_TYPES, PROVIDER};
use crate::uhp::ApiError;

/// Documents in the shapes that UHP gives them.
#[derive(Serialize, ToSchema)]
pub struct MemoryDocuments {
    #[schema(value_type = Vec<Object>)]
    data: Vec<Value>,
}

/// List the providers of memories
#[utoipa::path(
    get,
    path = "/v1/memories/providers",
    operation_id = "listMemoryProviders",
    responses((status = 200, description = "The capabilities of each.", body = MemoryDocuments)),
)]
pub async fn list() -> Json<MemoryDocuments> {
    let document = json!({
        "id": PROVIDER,
        "isolation": "enforced_filter",
        "derivation": "none",
        "observe": {"keeps_episodes": true, "answers": "records"},
        "recall": {"signals": ["text", "filters"], "abstain": false},
        "history": {"content": "versions", "structure": "none"},
        "revise": "native",
        "forget": "native",
        "erase": {"unreachable": "reported"},
        "prime": true,
        "holds": true,
        "consolidate": false,
        "queries": {"named": false},
        "types": false,
        "graph": {"entities": "stated"},
        "content": {"media": ["*/*"], "bytes": "kept", "describes": []},
    });
    Json(MemoryDocuments { data: vec![document] })
}

/// List the types of records
#[utoipa::path(
    get,
    path = "/v1/memories/types",
    operation_id = "listMemoryTypes",
    responses((status = 200, description = "The core types.", body = MemoryDocuments)),
)]
pub async fn types() -> Json<MemoryDocuments> {
    let describe =
        |(name, description)| json!({"type": name, "core": true, "description": description, "operations": []});
    Json(MemoryDocuments { data: CORE_TYPES.map(describe).into() })
}

/// The refusal for a path that UHP gives to a feature which the provider lacks.
pub fn unsupported(path: &str) -> Option<ApiError> {
    let segments: Vec<_> = path.strip_prefix("/v1/memories/")?.split('/').collect();
    let feature = match segments[1..] {
        [feature @ ("queries" | "snapshots" | "consolidations" | "jobs"), ..] => feature,
        ["query"] => "free queries",
        ["records", _, "operations", _] => "operations",
        _ => return None,
    };
    let message = format!("The provider '{PROVIDER}' has no {feature}.");
    Some(ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "memory_unsupported", message))
}
