//! The memories that a harness's agent has been granted, and the one that it writes to.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::small_body;
use crate::api::auth::Caller;
use crate::api::literal::literal;
use crate::api::{Server, Shared, harnesses};
use crate::memories::{Actor, Error, Memories, present};
use crate::store::{HarnessMemorySettings, Privilege};
use crate::uhp::ApiError;

literal!(HarnessMemoriesObject = "harness.memories");

#[derive(Serialize, ToSchema)]
pub struct HarnessMemories {
    #[schema(inline)]
    object: HarnessMemoriesObject,
    /// What a grant calls the agent.
    principal: String,
    #[schema(required)]
    default_memory_id: Option<String>,
    observe: bool,
    /// The first 200 that it was granted, apart from those that belong to an end user.
    data: Vec<GrantedMemory>,
}

#[derive(Serialize, ToSchema)]
struct GrantedMemory {
    id: String,
    name: String,
    privileges: Vec<Privilege>,
    default: bool,
}

/// A field that is left out stays as it is.
#[derive(Deserialize, ToSchema)]
pub struct HarnessMemoryChanges {
    /// Where the agent's records go unless it says otherwise. It must hold `write` on it.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    default_memory_id: Option<Option<String>>,
    /// Whether each turn is kept there as an episode.
    observe: Option<bool>,
}

/// List the memories of a harness's agent
#[utoipa::path(
    get,
    path = "/v1/harnesses/{id}/memories",
    operation_id = "getHarnessMemories",
    params(("id" = String, Path, description = "A harness's id or resource name.")),
    responses((status = 200, description = "Its grants and its settings.", body = HarnessMemories)),
)]
pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<HarnessMemories>, ApiError> {
    view(&server, &tenant.namespace, &harnesses::find(&tenant, &id)?.name_any()).await
}

/// Set a harness's default memory, and whether its turns are observed
#[utoipa::path(
    put,
    path = "/v1/harnesses/{id}/memories",
    operation_id = "setHarnessMemories",
    params(("id" = String, Path, description = "A harness's id or resource name.")),
    request_body = HarnessMemoryChanges,
    responses((status = 200, description = "Its grants and its settings.", body = HarnessMemories)),
)]
pub async fn update(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<HarnessMemories>, ApiError> {
    let harness = harnesses::find(&tenant, &id)?.name_any();
    let ledger = &server.ledger;
    let tenant = &tenant.namespace;
    let HarnessMemoryChanges { default_memory_id, observe } = small_body(body).await?;
    let default_id = default_memory_id.map(|id| id.filter(|id| !id.is_empty()));
    if let Some(Some(id)) = &default_id {
        let agent = Memories::new(ledger, Actor::agent(tenant, &harness, None));
        agent.open(id, Privilege::Write).await.map_err(|error| match error {
            Error::Ledger(_) => error,
            _ => Error::Invalid(format!("The agent cannot write to '{id}'. Grant it 'write' there first.")),
        })?;
    }
    let old = ledger.harness_memory_settings(tenant, &harness).await?;
    let new = HarnessMemorySettings {
        default_id: default_id.unwrap_or(old.default_id),
        observes: observe.unwrap_or(old.observes),
    };
    ledger.set_harness_memory_settings(tenant, &harness, &new).await?;
    view(&server, tenant, &harness).await
}

async fn view(server: &Server, tenant: &str, harness: &str) -> Result<Json<HarnessMemories>, ApiError> {
    let settings = server.ledger.harness_memory_settings(tenant, harness).await?;
    let agent = Actor::agent(tenant, harness, None);
    let principal = agent.principal().to_owned();
    let granted = Memories::new(&server.ledger, agent).granted().await?.into_iter().map(|memory| GrantedMemory {
        default: settings.default_id.as_ref() == Some(&memory.id),
        id: memory.id,
        name: memory.name,
        privileges: memory.privileges,
    });
    Ok(Json(HarnessMemories {
        object: HarnessMemoriesObject,
        principal,
        data: granted.collect(),
        default_memory_id: settings.default_id,
        observe: settings.observes,
    }))
}
