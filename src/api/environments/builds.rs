//! Building an environment's versions, and choosing the active one.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::find;
use super::view::{self, EnvironmentView, Summary, Version};
use crate::api::auth::Caller;
use crate::api::literal::literal;
use crate::api::{Shared, run_detached};
use crate::environments::builds::progress;
use crate::link::InstalledPackage;
use crate::store::{self, Build, Ledger};
use crate::uhp::ApiError;

literal!(BuildObject = "environment.build");

#[derive(Serialize, ToSchema)]
pub struct EnvironmentBuild {
    /// The environment's id.
    id: String,
    #[schema(inline)]
    object: BuildObject,
    #[serde(flatten)]
    summary: Summary,
    /// The last 200,000 bytes so far.
    log: String,
    packages: Vec<InstalledPackage>,
}

impl EnvironmentBuild {
    async fn read(ledger: &Ledger, tenant: &str, build: Build) -> store::Result<Self> {
        let (stage, log, packages) = if build.finished_at.is_none() {
            let progress = progress(ledger, tenant, &build.turn_id).await?;
            (progress.stage, progress.log, Vec::new())
        } else {
            let details = ledger.build_details(&build.environment_id, build.version).await?;
            (String::new(), details.log.unwrap_or_default(), details.packages.unwrap_or_default())
        };
        Ok(Self { summary: Summary::new(&build, stage), id: build.environment_id, object: BuildObject, log, packages })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct VersionPath {
    /// An environment's id or slug.
    id: String,
    version: i64,
}

/// Build the next version
///
/// It answers at once. If the build succeeds, its version becomes the active one.
#[utoipa::path(
    post,
    path = "/v1/environments/{id}/build",
    operation_id = "buildEnvironment",
    params(("id" = String, Path, description = "An environment's id or slug.")),
    responses((status = 200, description = "The build, which has begun.", body = EnvironmentBuild)),
)]
pub async fn start(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<EnvironmentBuild>, ApiError> {
    let environment = find(&server, &tenant, &id).await?;
    run_detached(async move {
        let build = server.admission.start_build(&tenant, &environment).await?;
        Ok(Json(EnvironmentBuild::read(&server.ledger, &tenant.namespace, build).await?))
    })
    .await?
}

/// Read a build, with its log
#[utoipa::path(
    get,
    path = "/v1/environments/{id}/builds/{version}",
    operation_id = "getEnvironmentBuild",
    params(VersionPath),
    responses((status = 200, description = "The build.", body = EnvironmentBuild)),
)]
pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(VersionPath { id, version }): Path<VersionPath>,
) -> Result<Json<EnvironmentBuild>, ApiError> {
    let builds = server.ledger.builds(&find(&server, &tenant, &id).await?.id).await?;
    let missing =
        || ApiError::new(StatusCode::NOT_FOUND, "environment_not_found", format!("It keeps no build {version}."));
    let build = builds.into_iter().find(|build| build.version == version).ok_or_else(missing)?;
    Ok(Json(EnvironmentBuild::read(&server.ledger, &tenant.namespace, build).await?))
}

#[derive(Serialize, ToSchema)]
pub struct EnvironmentVersions {
    id: String,
    #[schema(required)]
    active: Option<i64>,
    versions: Vec<Version>,
}

/// List an environment's versions
#[utoipa::path(
    get,
    path = "/v1/environments/{id}/versions",
    operation_id = "listEnvironmentVersions",
    params(("id" = String, Path, description = "An environment's id or slug.")),
    responses((status = 200, description = "The latest five and the active one, oldest first.", body = EnvironmentVersions)),
)]
pub async fn versions(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<EnvironmentVersions>, ApiError> {
    let environment = find(&server, &tenant, &id).await?;
    let versions = view::versions(&server.ledger, &environment).await?;
    Ok(Json(EnvironmentVersions { id: environment.id, active: environment.active, versions }))
}

/// Make a version the one that new sessions get
#[utoipa::path(
    post,
    path = "/v1/environments/{id}/versions/{version}/activate",
    operation_id = "activateEnvironmentVersion",
    params(VersionPath),
    responses((status = 200, description = "The environment.", body = EnvironmentView)),
)]
pub async fn activate(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(VersionPath { id, version }): Path<VersionPath>,
) -> Result<Json<EnvironmentView>, ApiError> {
    let environment = find(&server, &tenant, &id).await?;
    if !server.ledger.activate_version(&environment, version).await? {
        let message = format!("Environment '{}' keeps no version {version} that is ready.", environment.slug);
        return Err(ApiError::new(StatusCode::CONFLICT, "environment_not_ready", message));
    }
    Ok(Json(EnvironmentView::read(&server.ledger, environment).await?))
}
