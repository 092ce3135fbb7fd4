//! Files that clients send, in the same chunks as a checkpoint's.

use serde_json::Value;
use sqlx::FromRow;
use sqlx::types::Json;
use tokio::task::spawn_blocking;

use super::{BlobError, Blobs, Grant, Ledger, Result, holds, now, sql};
use crate::checkpoint::{Blob, Chunk, MAX_RAW_BYTES};

/// An upload that has not ended by then was cut off.
const UNFINISHED_LIFE_MS: i64 = 24 * 3_600_000;

#[derive(Debug, FromRow)]
pub struct Upload {
    pub id: String,
    pub filename: String,
    #[sqlx(json)]
    pub chunks: Vec<Chunk>,
    #[sqlx(json(nullable))]
    pub outline: Option<Value>,
    pub created_at: i64,
    pub expires_at: i64,
    /// The end user that it belongs to.
    #[sqlx(rename = "end_user")]
    pub user: Option<String>,
}

impl Upload {
    pub fn bytes(&self) -> u64 {
        self.chunks.iter().map(|chunk| u64::from(chunk.length)).sum()
    }

    pub fn grant(&self) -> Grant {
        Grant { from: self.id.clone(), digests: self.chunks.iter().map(|chunk| chunk.pack).collect() }
    }
}

/// An upload in progress. It holds one chunk in memory, whatever the file's size.
pub struct Writer {
    blobs: Blobs,
    tenant: String,
    id: String,
    chunks: Vec<Chunk>,
    pending: Vec<u8>,
    user: Option<String>,
}

impl Blobs {
    /// An id that exists already must be given the same bytes again.
    pub async fn begin_upload(&self, tenant: &str, id: &str, filename: &str) -> Result<Writer> {
        let mut tx = self.ledger.writer.begin(&[sql::Lock::Session(id)]).await?;
        holds::insert_owner(tenant, id).execute(&mut *tx).await?;
        sql::query(
            "INSERT INTO uploads (id, tenant, filename, created_at, expires_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET expires_at = $5",
        )
        .bind(id)
        .bind(tenant)
        .bind(filename)
        .bind(now())
        .bind(now() + UNFINISHED_LIFE_MS)
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;
        Ok(Writer {
            blobs: self.clone(),
            tenant: tenant.into(),
            id: id.into(),
            chunks: Vec::new(),
            pending: Vec::new(),
            user: None,
        })
    }

    /// Holds blobs for a short while, under an id that expires unless it is deleted first.
    pub async fn stage(&self, tenant: &str, id: &str, blobs: Vec<Blob>) -> std::result::Result<(), BlobError> {
        self.begin_upload(tenant, id, "").await?;
        for blob in blobs {
            self.put(tenant, id, blob).await?;
        }
        Ok(())
    }

    /// For uploads that are known to be small.
    pub async fn read_whole(&self, upload: &Upload) -> std::result::Result<Vec<u8>, BlobError> {
        let mut whole = Vec::new();
        for chunk in &upload.chunks {
            whole.extend_from_slice(&chunk.cut_from(&self.pack(&upload.id, chunk.pack).await?)?);
        }
        Ok(whole)
    }
}

impl Writer {
    /// Makes the upload an end user's.
    pub fn for_user(self, user: Option<String>) -> Self {
        Self { user, ..self }
    }

    pub async fn write(&mut self, mut bytes: &[u8]) -> std::result::Result<(), BlobError> {
        while !bytes.is_empty() {
            let fitting;
            (fitting, bytes) = bytes.split_at(bytes.len().min(MAX_RAW_BYTES - self.pending.len()));
            self.pending.extend_from_slice(fitting);
            if self.pending.len() == MAX_RAW_BYTES {
                self.flush().await?;
            }
        }
        Ok(())
    }

    async fn flush(&mut self) -> std::result::Result<(), BlobError> {
        let raw = std::mem::take(&mut self.pending);
        let ((chunk, blob), buffer) = spawn_blocking(move || (Chunk::alone(&raw), raw)).await?;
        self.pending = buffer;
        self.pending.clear();
        self.chunks.push(chunk);
        self.blobs.put(&self.tenant, &self.id, blob).await
    }

    pub async fn finish(
        mut self,
        life_seconds: u32,
        outline: Option<&Value>,
    ) -> std::result::Result<Upload, BlobError> {
        if !self.pending.is_empty() {
            self.flush().await?;
        }
        let query = sql::query_as(
            "UPDATE uploads SET chunks = $2, outline = $3, expires_at = $4, end_user = $5 WHERE id = $1
             RETURNING id, filename, chunks, outline, created_at, expires_at, end_user",
        );
        let query = query.bind(&self.id).bind(Json(&self.chunks)).bind(outline.map(Json));
        let query = query.bind(now() + i64::from(life_seconds) * 1000).bind(self.user);
        Ok(query.fetch_one(&self.blobs.ledger.writer).await?)
    }
}

impl Ledger {
    pub async fn upload(&self, tenant: &str, id: &str) -> Result<Option<Upload>> {
        let query = sql::query_as(
            "SELECT id, filename, chunks, outline, created_at, expires_at, end_user
             FROM uploads WHERE id = $1 AND tenant = $2 AND chunks IS NOT NULL",
        );
        query.bind(id).bind(tenant).fetch_optional(&self.readers).await
    }

    /// The uploads whose ids have this prefix, newest first. With a `user`, only theirs. `after` is an upload's id.
    pub async fn uploads(
        &self,
        tenant: &str,
        user: Option<&str>,
        prefix: &str,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Upload>> {
        let query = sql::query_as(
            "SELECT id, filename, chunks, outline, created_at, expires_at, end_user FROM uploads
             WHERE tenant = $1 AND ($2 IS NULL OR end_user = $2) AND id LIKE $3 AND chunks IS NOT NULL
               AND ($4 IS NULL OR (created_at, id) < (SELECT created_at, id FROM uploads WHERE id = $4 AND tenant = $1))
             ORDER BY created_at DESC, id DESC LIMIT $5",
        );
        query.bind(tenant).bind(user).bind(format!("{prefix}%")).bind(after).bind(limit).fetch_all(&self.readers).await
    }

    pub async fn prolong_upload(&self, tenant: &str, id: &str, life_seconds: u32) -> Result<()> {
        let query = sql::query("UPDATE uploads SET expires_at = $3 WHERE id = $1 AND tenant = $2");
        query.bind(id).bind(tenant).bind(now() + i64::from(life_seconds) * 1000).execute(&self.writer).await.map(drop)
    }

    /// The tenant and the id of each.
    pub async fn expired_uploads(&self) -> Result<Vec<(String, String)>> {
        let query = sql::query_as("SELECT tenant, id FROM uploads WHERE expires_at < $1 LIMIT 1000");
        query.bind(now()).fetch_all(&self.readers).await
    }
}
