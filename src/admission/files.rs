//! Turns a task's input files into attachments that its session holds.

use super::Admission;
use super::Denial;
use crate::link::Attachment;
use crate::store::{BlobError, Grant, Upload, UserScope};
use crate::uhp::{FileSource, InputFile, id, workspace_path};

/// Inline files are uploads for the length of an admission. This is for one that is cut short.
const STAGED_LIFE_SECONDS: u32 = 600;

#[derive(Default)]
pub struct Files {
    pub attachments: Vec<Attachment>,
    pub grants: Vec<Grant>,
}

impl Admission {
    /// `staged` gets the ids of uploads to delete afterwards, also if this fails.
    pub(super) async fn gather(
        &self,
        tenant: &str,
        scope: Option<&UserScope>,
        files: Vec<InputFile>,
        staged: &mut Vec<String>,
    ) -> Result<Files, Denial> {
        let mut gathered = Files::default();
        for InputFile { filename, source, is_image, param } in files {
            let upload = match source {
                FileSource::Inline(bytes) => {
                    let id = id::random("inline");
                    staged.push(id.clone());
                    self.stage(tenant, &id, &bytes).await?
                }
                FileSource::Upload(id) => {
                    let upload = self.ledger.upload(tenant, &id).await?;
                    let upload = upload.filter(|upload| scope.is_none_or(|scope| scope.has_upload(upload)));
                    upload.ok_or(Denial::FileNotFound { id, param })?
                }
            };
            let path = workspace_path(filename.as_ref().unwrap_or(&upload.filename));
            gathered.grants.push(upload.grant());
            gathered.attachments.push(Attachment { path, chunks: upload.chunks, is_image });
        }
        let bytes = gathered.attachments.iter().flat_map(|file| &file.chunks);
        let max_bytes = self.config.sessions.max_bytes;
        if bytes.map(|chunk| u64::from(chunk.length)).sum::<u64>() > max_bytes {
            return Err(Denial::FilesTooLarge(max_bytes));
        }
        Ok(gathered)
    }

    async fn stage(&self, tenant: &str, id: &str, bytes: &[u8]) -> Result<Upload, BlobError> {
        let mut writer = self.blobs.begin_upload(tenant, id, "").await?;
        writer.write(bytes).await?;
        writer.finish(STAGED_LIFE_SECONDS, None).await
    }
}
