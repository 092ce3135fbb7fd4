//! UHP's environments: their settings here, and beside them their files, imports and builds.

pub mod builds;
pub mod files;
pub mod import;
pub mod packages;
mod view;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures::{StreamExt, stream};
use kube::ResourceExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::view::{EnvironmentList, EnvironmentView};
use super::auth::Caller;
use super::deleted::{Deleted, Kind};
use super::{Server, Shared, body, harnesses, lists};
use crate::admission::Denial;
use crate::cluster::Tenant;
use crate::crd::Harness;
use crate::environments::{self, MAX_ENVIRONMENTS};
use crate::link::PackageLists;
use crate::store::{Environment, EnvironmentSettings};
use crate::uhp::ApiError;

/// Room for 200 packages of each manager.
const MAX_BODY_BYTES: usize = 512 * 1024;

#[derive(Deserialize, ToSchema)]
pub struct EnvironmentDraft {
    /// The first name gives the slug, which never changes.
    #[schema(min_length = 1, max_length = 256)]
    name: String,
    #[schema(max_length = 4096)]
    description: Option<String>,
    /// How the project is run. The agent is told this as it is written.
    #[schema(max_length = 4096)]
    entry: Option<String>,
    packages: Option<PackageLists>,
    runtime: Option<view::Runtime>,
    /// The harness whose image, variables, egress and git credential its builds and imports have. It defaults to the
    /// tenant's default harness.
    uhpop_harness: Option<String>,
}

impl EnvironmentDraft {
    /// What it leaves out stays as it is in `old`.
    fn apply(self, tenant: &Tenant, old: EnvironmentSettings) -> Result<EnvironmentSettings, ApiError> {
        let harness = match self.uhpop_harness.as_deref() {
            None => old.harness,
            Some("") => None,
            Some(id) => Some(harnesses::find(tenant, id).map_err(|error| error.param("uhpop_harness"))?.name_any()),
        };
        Ok(EnvironmentSettings {
            name: self.name,
            description: self.description.unwrap_or(old.description),
            entry: self.entry.unwrap_or(old.entry),
            packages: self.packages.unwrap_or(old.packages),
            python: self.runtime.map_or(old.python, |runtime| runtime.python),
            harness,
            git: old.git,
        })
    }
}

fn invalid(why: String) -> ApiError {
    ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "environment_invalid", why)
}

async fn json_body<T: DeserializeOwned>(body: Body, tenant: &Tenant) -> Result<T, ApiError> {
    body::parse(&body::read_large(body, MAX_BODY_BYTES, tenant).await?.0, invalid)
}

/// The environment that has this id or slug.
pub async fn find(server: &Server, tenant: &Tenant, id: &str) -> Result<Environment, ApiError> {
    server.ledger.environment(&tenant.namespace, id).await?.ok_or_else(|| ApiError::not_found("environment", id))
}

/// The same, unless a manifest defines it.
async fn find_writable(server: &Server, tenant: &Tenant, id: &str) -> Result<Environment, ApiError> {
    let environment = find(server, tenant, id).await?;
    if environment.definition.is_some() { Err(read_only(&environment)) } else { Ok(environment) }
}

fn read_only(Environment { slug, settings, .. }: &Environment) -> ApiError {
    let harness = settings.harness.as_deref().unwrap_or_default();
    let message =
        format!("Environment '{slug}' is defined by the manifest of Harness '{harness}'. Change that instead.");
    ApiError::new(StatusCode::CONFLICT, "uhpop_environment_read_only", message)
}

fn harnesses_of(tenant: &Tenant, environment: &Environment) -> Vec<Harness> {
    let mut all = tenant.list_harnesses();
    all.retain(|harness| harness.spec.environment.as_ref().is_some_and(|named| environment.is_called(&named.name)));
    all
}

/// List the tenant's environments
#[utoipa::path(
    get,
    path = "/v1/environments",
    operation_id = "listEnvironments",
    responses((status = 200, description = "All of them, by slug.", body = EnvironmentList)),
)]
pub async fn list(State(server): Shared, Caller(tenant): Caller) -> Result<Response, ApiError> {
    let views = stream::iter(server.ledger.environments(&tenant.namespace).await?).then(move |environment| {
        let ledger = server.ledger.clone();
        async move { Ok(EnvironmentView::read(&ledger, environment).await?) }
    });
    Ok(lists::streamed(EnvironmentList::empty(), [("environments", lists::items(views))]))
}

/// Create an environment
#[utoipa::path(
    post,
    path = "/v1/environments",
    operation_id = "createEnvironment",
    request_body = EnvironmentDraft,
    responses((status = 200, description = "The environment, which has no version yet.", body = EnvironmentView)),
)]
pub async fn create(
    State(server): Shared,
    Caller(tenant): Caller,
    body: Body,
) -> Result<Json<EnvironmentView>, ApiError> {
    let draft: EnvironmentDraft = json_body(body, &tenant).await?;
    let settings = draft.apply(&tenant, EnvironmentSettings::default())?;
    let environment = environments::new(&tenant.namespace, settings).map_err(invalid)?;
    if server.ledger.count_environments(&tenant.namespace).await? >= MAX_ENVIRONMENTS {
        return Err(invalid(format!("The tenant has {MAX_ENVIRONMENTS} environments. Delete some first.")));
    }
    if !server.ledger.create_environment(&environment).await? {
        let message = format!("An environment has the slug '{}' already.", environment.slug);
        return Err(ApiError::new(StatusCode::CONFLICT, "environment_exists", message).param("name"));
    }
    Ok(Json(EnvironmentView::read(&server.ledger, environment).await?))
}

/// Read an environment
#[utoipa::path(
    get,
    path = "/v1/environments/{id}",
    operation_id = "getEnvironment",
    params(("id" = String, Path, description = "An environment's id or slug.")),
    responses((status = 200, description = "The environment.", body = EnvironmentView)),
)]
pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<EnvironmentView>, ApiError> {
    Ok(Json(EnvironmentView::read(&server.ledger, find(&server, &tenant, &id).await?).await?))
}

/// Change an environment's settings
///
/// A field that is left out stays as it is. Its packages change with the next build.
#[utoipa::path(
    put,
    path = "/v1/environments/{id}",
    operation_id = "updateEnvironment",
    params(("id" = String, Path, description = "An environment's id or slug.")),
    request_body = EnvironmentDraft,
    responses((status = 200, description = "The environment.", body = EnvironmentView)),
)]
pub async fn update(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<EnvironmentView>, ApiError> {
    let draft: EnvironmentDraft = json_body(body, &tenant).await?;
    let mut environment = find_writable(&server, &tenant, &id).await?;
    environment.settings = draft.apply(&tenant, environment.settings)?;
    environments::check(&environment.settings).map_err(invalid)?;
    server.ledger.update_environment(&environment).await?;
    read(State(server), Caller(tenant), Path(environment.id)).await
}

/// Delete an environment with all of its versions
#[utoipa::path(
    delete,
    path = "/v1/environments/{id}",
    operation_id = "deleteEnvironment",
    params(("id" = String, Path, description = "An environment's id or slug.")),
    responses((status = 200, description = "It is gone.", body = Deleted)),
)]
pub async fn delete(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    let environment = find(&server, &tenant, &id).await?;
    let defines = |harness: &Harness| harness.spec.environment.iter().any(|named| named.definition.is_some());
    if environment.definition.is_some() && harnesses_of(&tenant, &environment).iter().any(defines) {
        return Err(read_only(&environment));
    }
    if !server.ledger.delete_environment(&environment).await? {
        return Err(Denial::EnvironmentBusy.into());
    }
    Ok(Deleted::new(Kind::Environment, environment.id))
}

#[derive(Serialize, ToSchema)]
pub struct EnvironmentHarnesses {
    id: String,
    harnesses: Vec<HarnessName>,
}

#[derive(Serialize, ToSchema)]
struct HarnessName {
    id: String,
    name: String,
    base: String,
}

/// List the harnesses that name an environment
#[utoipa::path(
    get,
    path = "/v1/environments/{id}/harnesses",
    operation_id = "listEnvironmentHarnesses",
    params(("id" = String, Path, description = "An environment's id or slug.")),
    responses((status = 200, description = "All of them.", body = EnvironmentHarnesses)),
)]
pub async fn list_harnesses(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<EnvironmentHarnesses>, ApiError> {
    let environment = find(&server, &tenant, &id).await?;
    let name =
        |harness: Harness| HarnessName { id: harness.uhp_id(), name: harness.uhp_name(), base: harness.spec.base };
    let harnesses = harnesses_of(&tenant, &environment).into_iter().map(name).collect();
    Ok(Json(EnvironmentHarnesses { id: environment.id, harnesses }))
}
