//! The tools that list and fetch a session's files.

use std::future::ready;
use std::pin::pin;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, TryStreamExt};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Handler;
use crate::api::files::{self, download};
use crate::uhp::ApiError;

const MAX_LISTED: usize = 500;
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    session_id: String,
    /// Lists only the paths that begin with this.
    #[serde(default)]
    prefix: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    session_id: String,
    /// A path from list_files.
    path: String,
}

pub async fn list(
    Handler { server, principal }: &Handler,
    List { session_id, prefix }: List,
) -> Result<CallToolResult, ApiError> {
    let all = files::views(server, &principal.session(&server.ledger, &session_id).await?).await?;
    let chosen = all.try_filter(|file| ready(file.filename.starts_with(&prefix))).take(MAX_LISTED + 1);
    let mut listed: Vec<_> =
        chosen.map_ok(|file| json!({"path": file.filename, "bytes": file.bytes})).try_collect().await?;
    let has_more = listed.len() > MAX_LISTED;
    listed.truncate(MAX_LISTED);
    Ok(CallToolResult::structured(json!({"files": listed, "has_more": has_more})))
}

pub async fn read(
    Handler { server, principal }: &Handler,
    Read { session_id, path }: Read,
) -> Result<CallToolResult, ApiError> {
    let session = principal.session(&server.ledger, &session_id).await?;
    let missing = || ApiError::not_found("file", &path);
    let mut named = pin!(files::views(server, &session).await?.try_filter(|file| ready(file.filename == path)));
    let file = named.try_next().await?.ok_or_else(missing)?;
    if file.bytes > MAX_FILE_BYTES {
        let text =
            format!("The file has {} bytes, too many for a result. Download it from {}", file.bytes, file.download_url);
        return Ok(CallToolResult::error(vec![ContentBlock::text(text)]));
    }
    let (_, chunks) = server.blobs.find_artifact(&session.id, &file.id).await?.ok_or_else(missing)?;
    let content = server.blobs.read(&session.id, chunks, download::share(&session.tenant).await?);
    let bytes: Vec<u8> = content.map_ok(|bytes| bytes.to_vec()).try_concat().await?;
    let block = match String::from_utf8(bytes) {
        Ok(text) => ContentBlock::text(text),
        Err(binary) => {
            let blob = ResourceContents::blob(BASE64_STANDARD.encode(binary.as_bytes()), file.download_url);
            ContentBlock::resource(blob.with_mime_type(mime_guess::from_path(&path).first_or_octet_stream().as_ref()))
        }
    };
    Ok(CallToolResult::success(vec![block]))
}
