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
use crate::uhp::Refusal;

pub async fn skill_files(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((id, name)): Path<(String, String)>,
) -> Result<Json<Value>, Refusal> {
    let skill = find(&tenant, &id)?.spec.skills.into_iter().find(|skill| skill.name == name);
    let missing =
        || Refusal::new(StatusCode::NOT_FOUND, "uhpop_skill_not_found", format!("The harness has no skill '{name}'."));
    Ok(Json(json!({"files": open(server.shelf(&tenant), &skill.ok_or_else(missing)?).await?.to_json()})))
}

pub async fn plugin_files(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((id, name)): Path<(String, String)>,
) -> Result<Json<Value>, Refusal> {
    let plugin = find(&tenant, &id)?.spec.plugins.into_iter().find(|plugin| plugin.name == name);
    let plugin = plugin.ok_or_else(|| Refusal::not_found("plugin", &name))?;
    Ok(Json(json!({"files": open(server.shelf(&tenant), &plugin).await?.to_json()})))
}

pub async fn export(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, Refusal> {
    let harness = find(&tenant, &id)?;
    let mut skills = Vec::new();
    for skill in harness.spec.skills.iter().filter(|skill| skill.is_enabled()) {
        skills.push((skill.name.as_str(), open(server.shelf(&tenant), skill).await?));
    }
    let (Folder(files), outline) =
        package::export([&harness.uhp_name(), &harness.uhp_id()], &harness.spec.mcp_servers, skills)?;
    Ok(Json(view::plugin(&Bundle { name: outline.name().to_owned(), files, ..Bundle::default() }, &outline)))
}

async fn open(shelf: Shelf<'_>, bundle: &Bundle) -> Result<Folder, Refusal> {
    shelf.open(bundle).await?.ok_or_else(|| Refusal::not_found("file", bundle.blob.as_deref().unwrap_or_default()))
}
