//! What a build can be made with: the image's runtimes, and the registries' packages.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::Shared;
use crate::api::auth::Caller;
use crate::api::literal::literal;
use crate::config::Runtimes;
use crate::environments::{Manager, PackageSpec, registry};
use crate::memory_budget::{MEMORY, Purpose};
use crate::uhp::ApiError;

literal!(PackageObject = "environment.package");

/// List the runtimes that builds have
#[utoipa::path(
    get,
    path = "/v1/environments/runtimes",
    operation_id = "listEnvironmentRuntimes",
    responses((status = 200, description = "Those of the platform's images.", body = Runtimes)),
)]
pub async fn runtimes(State(server): Shared) -> Json<Runtimes> {
    Json(server.config.environments.runtimes.clone())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PackageQuery {
    #[param(value_type = Manager, inline, required = true)]
    manager: Option<String>,
    /// A package as an environment declares it.
    #[param(value_type = String, required = true)]
    spec: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct PackageCheck {
    #[schema(inline)]
    object: PackageObject,
    manager: Manager,
    #[serde(flatten)]
    package: PackageSpec,
    /// It is null if the registry could not say.
    #[schema(required)]
    exists: Option<bool>,
    latest: String,
    error: String,
}

/// Ask a registry whether it has a package
#[utoipa::path(
    get,
    path = "/v1/environments/packages/check",
    operation_id = "checkEnvironmentPackage",
    params(PackageQuery),
    responses((status = 200, description = "What the registry said.", body = PackageCheck)),
)]
pub async fn check(
    State(server): Shared,
    Caller(tenant): Caller,
    Query(query): Query<PackageQuery>,
) -> Result<Json<PackageCheck>, ApiError> {
    let refuse = |why: &str| ApiError::new(StatusCode::BAD_REQUEST, "environment_invalid", why);
    let manager =
        serde_json::from_value(query.manager.into()).map_err(|_| refuse("'manager' must be pip, npm or apt."))?;
    let package = PackageSpec::parse(manager, &query.spec.unwrap_or_default()).map_err(|why| refuse(&why))?;
    let _memory = MEMORY.share(&tenant.namespace, Purpose::Answer).reserve_soon(registry::MAX_ANSWER_BYTES).await?;
    let found = registry::look_up(&server.config.environments, &server.catalog, &tenant, manager, &package).await;
    let mut check = PackageCheck {
        object: PackageObject,
        manager,
        package,
        exists: None,
        latest: String::new(),
        error: String::new(),
    };
    match found {
        Err(why) => check.error = why,
        Ok(None) => check.exists = Some(false),
        Ok(Some(releases)) => {
            check.exists = Some(true);
            let pin = &mut check.package.version;
            if !pin.is_empty()
                && !releases.all.iter().any(|release| release.trim_end_matches(".0") == pin.trim_end_matches(".0"))
            {
                check.error = format!("Version {} has not been published.", std::mem::take(pin));
            }
            check.latest = releases.latest;
        }
    }
    Ok(Json(check))
}
