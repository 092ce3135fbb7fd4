//! Fills an environment's source from an archive or a repository. A Pod unpacks or clones it, so the operator parses
//! neither.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::files::{self, Binary};
use super::view::SourceSize;
use super::{find_writable, invalid, json_body};
use crate::admission::{Denial, Origin};
use crate::api::auth::Caller;
use crate::api::{Server, Shared, run_detached};
use crate::cluster::Tenant;
use crate::crd::EnvironmentRepository;
use crate::environments::{builds, source};
use crate::link::{Cause, Failure, Outcome};
use crate::store::{Environment, MAX_SOURCE_ENTRIES, Turn};
use crate::uhp::ApiError;

const MAX_ARCHIVE_BYTES: u64 = 512 << 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportOptions {
    /// With `1` or `true`, the files that the import lacks are deleted.
    replace: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct EnvironmentGitImport {
    git: EnvironmentRepository,
    /// Whether the files that the repository lacks are deleted.
    replace: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct EnvironmentImport {
    /// The number of files that it wrote.
    written: usize,
    /// The number of links, dependencies and paths outside the root that it left out.
    skipped: u64,
    #[serde(flatten)]
    size: SourceSize,
}

/// Import a project from an archive or a repository
///
/// An archive is a zip, or a tar that may be compressed with gzip or zstd. A single folder that wraps it is stripped.
#[utoipa::path(
    post,
    path = "/v1/environments/{id}/import",
    operation_id = "importEnvironment",
    params(("id" = String, Path, description = "An environment's id or slug."), ImportOptions),
    request_body(content((EnvironmentGitImport = "application/json"), (inline(Binary) = "application/octet-stream"))),
    responses((status = 200, description = "What it wrote, and the size of the source now.", body = EnvironmentImport)),
)]
pub async fn import(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    Query(options): Query<ImportOptions>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<EnvironmentImport>, ApiError> {
    let environment = find_writable(&server, &tenant, &id).await?;
    let mut replaces_all = match options.replace.as_deref() {
        Some("1" | "true") => true,
        None | Some("0" | "false") => false,
        Some(_) => return Err(invalid("'replace' must be 1 or 0.".into())),
    };
    let is_json =
        headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let origin = if is_json {
        let EnvironmentGitImport { git, replace } = json_body(body, &tenant).await?;
        replaces_all |= replace.unwrap_or_default();
        Origin::Repository((git.url, git.start.filter(|start| !start.is_empty())))
    } else {
        Origin::Archive(files::receive(&server, &tenant, body, MAX_ARCHIVE_BYTES).await?.0)
    };
    run_detached(async move { run(&server, &tenant, &environment, origin, replaces_all).await }).await?.map(Json)
}

async fn run(
    server: &Server,
    tenant: &Tenant,
    environment: &Environment,
    origin: Origin,
    replaces_all: bool,
) -> Result<EnvironmentImport, ApiError> {
    let archive_id = if let Origin::Archive(upload) = &origin { Some(upload.id.clone()) } else { None };
    let started = server.admission.start_import(tenant, environment, origin).await;
    if let Some(id) = &archive_id {
        server.ledger.delete_owner(id).await?;
    }
    let turn = match started {
        Err(Denial::Git(why)) => return Err(invalid(why)),
        started => started?.turn.clone(),
    };
    server.hub.ended(&turn.id).await;
    let imported = take_files(server, environment, &turn, archive_id.is_some(), replaces_all).await;
    server.hub.delete_session(&tenant.namespace, &turn.session_id).await?;
    imported
}

async fn take_files(
    server: &Server,
    environment: &Environment,
    turn: &Turn,
    is_archive: bool,
    replaces_all: bool,
) -> Result<EnvironmentImport, ApiError> {
    let ledger = &server.ledger;
    let ended = ledger.turn(&turn.tenant, &turn.id).await?.unwrap_or_else(|| turn.clone());
    let progress = builds::progress(ledger, &turn.tenant, &turn.id).await?;
    let result = builds::result(ledger, &ended, &progress).await?;
    let (report, root) = result.map_err(|why| failure(&ended, &why))?;
    // With room for a repository's own folder, and for what else is left out.
    if root.size().entries > 2 * MAX_SOURCE_ENTRIES as u64 {
        return Err(files::too_many());
    }
    let mut entries = Vec::new();
    for page in &root.workspace {
        entries.extend(server.blobs.entries(&turn.session_id, page).await?);
    }
    let (imported, skipped) = source::of_import(entries, is_archive);
    files::store(server, environment, &imported, &turn.session_id, replaces_all).await?;
    Ok(EnvironmentImport {
        written: imported.iter().filter(|file| file.chunks.is_some()).count(),
        skipped: skipped.saturating_add(report.skipped),
        size: SourceSize::read(ledger, &environment.id).await?,
    })
}

/// It tells what the caller has sent from what may pass, such as a Pod that did not start.
fn failure(turn: &Turn, why: &str) -> ApiError {
    let message = format!("The import failed. {why}");
    match turn.outcome {
        Some(Outcome::Failed(Failure {
            cause: Cause::SetupFailed | Cause::GitFailed | Cause::WorkspaceTooLarge,
            ..
        })) => invalid(message),
        _ => ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "environment_unavailable", message),
    }
}
