//! Reading a harness's skills and plugins, and exporting it as a plugin.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde_json::json;

use super::bundles::{FolderView, Plugin};
use super::find;
use crate::api::Shared;
use crate::api::auth::Caller;
use crate::crd::Bundle;
use crate::package::{self, Folder, PackageStore};
use crate::uhp::ApiError;

/// Read a skill's files
#[utoipa::path(
    get,
    path = "/v1/harnesses/{id}/skills/{name}/files",
    operation_id = "listSkillFiles",
    params(
        ("id" = String, Path, description = "A harness's id or resource name."),
        ("name" = String, Path, description = "Its name in the harness."),
    ),
    responses((status = 200, description = "The files, in the form in which they were sent.", body = FolderView)),
)]
pub async fn skill_files(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((id, name)): Path<(String, String)>,
) -> Result<Json<FolderView>, ApiError> {
    let skill = find(&tenant, &id)?.spec.skills.into_iter().find(|skill| skill.name == name);
    let missing =
        || ApiError::new(StatusCode::NOT_FOUND, "uhpop_skill_not_found", format!("The harness has no skill '{name}'."));
    let skill = skill.ok_or_else(missing)?;
    Ok(Json(FolderView::new(&open(server.package_store(&tenant), &skill).await?)))
}

/// Read a plugin's files
#[utoipa::path(
    get,
    path = "/v1/harnesses/{id}/plugins/{name}/files",
    operation_id = "listPluginFiles",
    params(
        ("id" = String, Path, description = "A harness's id or resource name."),
        ("name" = String, Path, description = "Its name in the harness."),
    ),
    responses((status = 200, description = "The files, in the form in which they were sent.", body = FolderView)),
)]
pub async fn plugin_files(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((id, name)): Path<(String, String)>,
) -> Result<Json<FolderView>, ApiError> {
    let plugin = find(&tenant, &id)?.spec.plugins.into_iter().find(|plugin| plugin.name == name);
    let plugin = plugin.ok_or_else(|| ApiError::not_found("plugin", &name))?;
    Ok(Json(FolderView::new(&open(server.package_store(&tenant), &plugin).await?)))
}

/// Export a harness's own MCP servers and skills as a plugin
#[utoipa::path(
    get,
    path = "/v1/harnesses/{id}/plugin",
    operation_id = "exportHarness",
    params(("id" = String, Path, description = "A harness's id or resource name.")),
    responses((status = 200, description = "The package, without credentials.", body = Plugin)),
)]
pub async fn export(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Plugin>, ApiError> {
    let harness = find(&tenant, &id)?;
    let mut skills = Vec::new();
    let mut bytes = 0;
    for skill in harness.spec.skills.iter().filter(|skill| skill.is_enabled()) {
        let folder = open(server.package_store(&tenant), skill).await?;
        bytes += json!(FolderView::new(&folder).files).to_string().len();
        // A larger package could not be installed either.
        if bytes > server.config.api.max_body_bytes {
            return Err(ApiError::too_large("The package", server.config.api.max_body_bytes as u64));
        }
        skills.push((skill.name.as_str(), folder));
    }
    let (Folder(files), outline) =
        package::export([&harness.uhp_name(), &harness.uhp_id()], &harness.spec.mcp_servers, skills)?;
    let bundle = Bundle { name: outline.name().to_owned(), files, ..Bundle::default() };
    Ok(Json(Plugin::new(&bundle, outline)))
}

async fn open(packages: PackageStore<'_>, bundle: &Bundle) -> Result<Folder, ApiError> {
    let source = bundle.blob.as_ref().or(bundle.config_map.as_ref().map(|map| &map.name));
    packages.open(bundle).await?.ok_or_else(|| ApiError::not_found("file", source.map_or("", String::as_str)))
}
