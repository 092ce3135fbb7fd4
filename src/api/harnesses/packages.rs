//! Reading a harness's skills and plugins, and exporting it as a plugin.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{find, view};
use crate::api::Shared;
use crate::api::auth::Caller;
use crate::crd::Bundle;
use crate::package::{self, Folder, Shelf};
use crate::uhp::ApiError;

pub async fn skill_files(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((id, name)): Path<(String, String)>,
) -> Result<Json<Value>, ApiError> {
    let skill = find(&tenant, &id)?.spec.skills.into_iter().find(|skill| skill.name == name);
    let missing =
        || ApiError::new(StatusCode::NOT_FOUND, "uhpop_skill_not_found", format!("The harness has no skill '{name}'."));
    Ok(Json(json!({"files": open(server.shelf(&tenant), &skill.ok_or_else(missing)?).await?.to_json()})))
}

pub async fn plugin_files(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((id, name)): Path<(String, String)>,
) -> Result<Json<Value>, ApiError> {
    let plugin = find(&tenant, &id)?.spec.plugins.into_iter().find(|plugin| plugin.name == name);
    let plugin = plugin.ok_or_else(|| ApiError::not_found("plugin", &name))?;
    Ok(Json(json!({"files": open(server.shelf(&tenant), &plugin).await?.to_json()})))
}

pub async fn export(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let harness = find(&tenant, &id)?;
    let (mut skills, mut bytes) = (Vec::new(), 0);
    for skill in harness.spec.skills.iter().filter(|skill| skill.is_enabled()) {
        let folder = open(server.shelf(&tenant), skill).await?;
        bytes += folder.to_json().to_string().len();
        // A larger package could not be installed either.
        if bytes > server.config.api.max_body_bytes {
            return Err(ApiError::too_large("The package", server.config.api.max_body_bytes as u64));
        }
        skills.push((skill.name.as_str(), folder));
    }
    let (Folder(files), outline) =
        package::export([&harness.uhp_name(), &harness.uhp_id()], &harness.spec.mcp_servers, skills)?;
    Ok(Json(view::plugin(&Bundle { name: outline.name().to_owned(), files, ..Bundle::default() }, &outline)))
}

async fn open(shelf: Shelf<'_>, bundle: &Bundle) -> Result<Folder, ApiError> {
    let source = bundle.blob.as_ref().or(bundle.config_map.as_ref().map(|map| &map.name));
    shelf.open(bundle).await?.ok_or_else(|| ApiError::not_found("file", source.map_or("", String::as_str)))
}
