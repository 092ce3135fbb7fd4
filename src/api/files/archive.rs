//! All of a session's artifacts as a zip file, written as it is sent.

use std::io::{self, Write};
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::response::Response;
use futures::{Stream, TryStreamExt};
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::tz::TimeZone;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

use super::{download, workspace};
use crate::api::Shared;
use crate::api::auth::Principal;
use crate::checkpoint::{self, Artifact, Page};
use crate::memory_budget::Share;
use crate::store::{BlobError, Blobs};
use crate::uhp::ApiError;

const FLUSH_BYTES: usize = 64 * 1024;
/// The size from which an entry needs ZIP64. It is short of 4 GiB, since data that does not compress grows a little.
const LARGE_FILE_BYTES: u64 = 3 << 30;

/// Download all of a session's files
#[utoipa::path(
    get,
    path = "/v1/sessions/{id}/files/archive",
    operation_id = "downloadArchive",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "A zip file.", content(("application/zip")))),
)]
pub async fn zip(State(server): Shared, principal: Principal, Path(id): Path<String>) -> Result<Response, ApiError> {
    let pages = workspace(&server, &principal.session(&server.ledger, &id).await?).await?;
    let share = download::share(&principal.tenant.namespace).await?;
    download::respond(&format!("{id}.zip"), None, write(server.blobs.clone(), id.clone(), pages, share)).await
}

/// What the zip writer has written and the client has yet to be sent.
#[derive(Clone, Default)]
struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Buffer {
    fn take(&self, min_bytes: usize) -> Option<Bytes> {
        let mut bytes = self.0.lock();
        (bytes.len() >= min_bytes).then(|| std::mem::take(&mut *bytes).into())
    }
}

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(
    blobs: Blobs,
    session_id: String,
    pages: Vec<Page>,
    share: Share,
) -> impl Stream<Item = Result<Bytes, BlobError>> {
    let failed = |error: io::Error| BlobError::from(checkpoint::Error::from(error));
    async_stream::try_stream! {
        let buffer = Buffer::default();
        let mut zip = ZipWriter::new_stream(buffer.clone());
        let mut reader = blobs.reader(&session_id, share.clone());
        let mut names = std::collections::HashSet::new();
        let mut artifacts = std::pin::pin!(blobs.artifacts(&session_id, pages));
        while let Some((artifact, entry)) = artifacts.try_next().await? {
            let mut name = entry_name(&artifact.filename);
            // Escaping can make two names equal.
            while !names.insert(checkpoint::Digest::of(name.as_bytes())) {
                name.push('~');
            }
            zip.start_file(name, options(&artifact, entry.mode)).map_err(|error| failed(error.into()))?;
            for chunk in entry.chunks() {
                let bytes = reader.chunk(chunk).await?;
                for start in (0..bytes.len()).step_by(FLUSH_BYTES) {
                    let slice = bytes.slice(start..bytes.len().min(start + FLUSH_BYTES));
                    // On the runtime's own threads, it would hold up every other tenant's I/O.
                    let compress = async { spawn_blocking(move || zip.write_all(&slice).map(|()| zip)).await };
                    zip = share.throttled(compress).await?.map_err(failed)?;
                    if let Some(bytes) = buffer.take(FLUSH_BYTES) {
                        yield bytes;
                    }
                }
            }
        }
        zip.finish().map_err(|error| failed(error.into()))?;
        yield buffer.take(0).unwrap_or_default();
    }
}

/// A file's name in the archive. On Windows a backslash or a drive letter would lead out of the folder that it is
/// unpacked in.
fn entry_name(filename: &str) -> String {
    let name = filename.replace('\\', "%5C");
    if name.as_bytes().get(1) == Some(&b':') { name.replacen(':', "%3A", 1) } else { name }
}

fn options(artifact: &Artifact, mode: u32) -> SimpleFileOptions {
    let modified = Timestamp::from_second(artifact.created_at).ok().and_then(|time| {
        let time = time.to_zoned(TimeZone::UTC);
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as u8);
        DateTime::from_date_and_time(time.year() as u16, month, day, hour, minute, second).ok()
    });
    SimpleFileOptions::default()
        .compression_level(Some(1))
        .unix_permissions(mode & 0o777 | 0o400)
        .large_file(artifact.bytes > LARGE_FILE_BYTES)
        .last_modified_time(modified.unwrap_or_default())
}
