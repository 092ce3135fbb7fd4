//! An environment's source: the files that its owner has put in, which the next build starts from.

use std::collections::{BTreeSet, HashMap};

use sqlx::FromRow;
use sqlx::types::Json;

use super::Environment;
use crate::checkpoint::Chunk;
use crate::store::sql::{Batch, Lock, Value};
use crate::store::{Connection, Grant, Ledger, Result, holds, now, sql};

/// The most files and folders that a source has.
pub const MAX_SOURCE_ENTRIES: usize = 20_000;

/// A file or a folder.
#[derive(Clone, Debug, FromRow, PartialEq)]
pub struct SourceFile {
    pub path: String,
    pub is_executable: bool,
    pub modified_at: i64,
    /// `None` for a folder.
    #[sqlx(json(nullable))]
    pub chunks: Option<Vec<Chunk>>,
}

impl SourceFile {
    pub fn folder(path: &str) -> Self {
        Self { path: path.to_owned(), is_executable: true, modified_at: now(), chunks: None }
    }

    pub fn bytes(&self) -> u64 {
        self.chunks.iter().flatten().map(|chunk| u64::from(chunk.length)).sum()
    }

    fn packs(&self) -> impl Iterator<Item = String> {
        self.chunks.iter().flatten().map(|chunk| chunk.pack.to_string())
    }
}

/// What became of a write.
#[derive(Debug, PartialEq)]
pub enum Written {
    Done,
    /// The environment, or the owner of the files' blobs, has just been deleted.
    Gone,
    /// This path would be both a file and a folder.
    Clash(String),
    TooMany,
}

impl Ledger {
    /// Each folder comes before its content.
    pub async fn source_files(&self, environment_id: &str) -> Result<Vec<SourceFile>> {
        let query = sql::query_as::<SourceFile>(
            "SELECT path, is_executable, modified_at, chunks FROM environment_files WHERE environment_id = $1",
        );
        let mut files = query.bind(environment_id).fetch_all(&self.readers).await?;
        files.sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
        Ok(files)
    }

    pub async fn source_file(&self, environment_id: &str, path: &str) -> Result<Option<SourceFile>> {
        let query = sql::query_as(
            "SELECT path, is_executable, modified_at, chunks FROM environment_files
             WHERE environment_id = $1 AND path = $2",
        );
        query.bind(environment_id).bind(path).fetch_optional(&self.readers).await
    }

    /// The number of its files, without folders, and their bytes.
    pub async fn source_size(&self, environment_id: &str) -> Result<(i64, i64)> {
        let query = sql::query_as(
            "SELECT COUNT(chunks), CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM environment_files WHERE environment_id = $1",
        );
        query.bind(environment_id).fetch_one(&self.readers).await
    }

    /// Writes all of the files or none, with the folders above them. `holder` is who holds their blobs now.
    pub async fn write_source(
        &self,
        Environment { id, tenant, .. }: &Environment,
        files: &[SourceFile],
        holder: &str,
        replaces_all: bool,
    ) -> Result<Written> {
        let above = files.iter().flat_map(|file| file.path.match_indices('/').map(|(end, _)| &file.path[..end]));
        let folders: Vec<_> = above.collect::<BTreeSet<_>>().into_iter().map(SourceFile::folder).collect();
        let all = || files.iter().chain(&folders);

        let mut tx = self.writer.begin(&[Lock::Environment(id), Lock::Releasing(tenant)]).await?;
        let digests = files.iter().flat_map(|file| file.chunks.iter().flatten()).map(|chunk| chunk.pack).collect();
        if !holds::grant(&mut tx, tenant, id, &Grant { from: holder.to_owned(), digests }).await? {
            return Ok(Written::Gone);
        }
        let query = sql::query_as::<SourceFile>(if replaces_all {
            "DELETE FROM environment_files WHERE environment_id = $1 RETURNING path, is_executable, modified_at, chunks"
        } else {
            "DELETE FROM environment_files WHERE environment_id = $1 AND path = ANY($2) AND chunks IS NOT NULL
             RETURNING path, is_executable, modified_at, chunks"
        })
        .bind(id);
        let own_paths = files.iter().filter(|file| file.chunks.is_some()).map(|file| &file.path);
        let query = if replaces_all { query } else { query.bind(Value::list(own_paths)) };
        let replaced = query.fetch_all(&mut *tx).await?;

        let query = sql::query_as::<(String, bool)>(
            "SELECT path, chunks IS NULL FROM environment_files WHERE environment_id = $1 AND path = ANY($2)",
        );
        let present = query.bind(id).bind(Value::list(all().map(|file| &file.path))).fetch_all(&mut *tx).await?;
        let mut is_folder: HashMap<_, _> = present.iter().map(|(path, is_folder)| (path, *is_folder)).collect();
        for file in all() {
            if *is_folder.entry(&file.path).or_insert(file.chunks.is_none()) != file.chunks.is_none() {
                return Ok(Written::Clash(file.path.clone()));
            }
        }
        let mut batch = Batch::default();
        let row = |file: &SourceFile| {
            let [bytes, modified_at] = [file.bytes() as i64, file.modified_at].map(Into::into);
            let chunks = file.chunks.as_ref().map(Json).into();
            [id.into(), (&file.path).into(), file.is_executable.into(), bytes, modified_at, chunks]
        };
        batch.insert("environment_files", all().map(row));
        let packs =
            files.iter().flat_map(|file| file.packs().map(|pack| [id.into(), (&file.path).into(), pack.into()]));
        batch.insert("environment_packs", packs);
        batch.run(&mut tx).await?;
        let query = sql::query_scalar::<i64>("SELECT COUNT(*) FROM environment_files WHERE environment_id = $1");
        if query.bind(id).fetch_one(&mut *tx).await? > MAX_SOURCE_ENTRIES as i64 {
            return Ok(Written::TooMany);
        }
        note_removal(&mut tx, id, &replaced).await?;
        tx.commit().await.map(|()| Written::Done)
    }

    /// Deletes a file, or a folder with its content. False if there is no such path.
    pub async fn delete_source(&self, Environment { id, tenant, .. }: &Environment, path: &str) -> Result<bool> {
        let mut tx = self.writer.begin(&[Lock::Environment(id), Lock::Releasing(tenant)]).await?;
        let query = sql::query_as::<SourceFile>(
            "DELETE FROM environment_files WHERE environment_id = $1 AND (path = $2 OR substr(path, 1, length($3)) = $3)
             RETURNING path, is_executable, modified_at, chunks",
        );
        let removed = query.bind(id).bind(path).bind(format!("{path}/")).fetch_all(&mut *tx).await?;
        note_removal(&mut tx, id, &removed).await?;
        tx.commit().await.map(|()| !removed.is_empty())
    }
}

/// Releases the packs in which only the `removed` files lay, and stamps the environment as changed.
async fn note_removal(tx: &mut Connection, environment_id: &str, removed: &[SourceFile]) -> Result<()> {
    let mut packs: BTreeSet<_> = removed.iter().flat_map(SourceFile::packs).collect();
    let query = sql::query_scalar::<String>(
        "SELECT DISTINCT pack FROM environment_packs WHERE environment_id = $1 AND pack = ANY($2)",
    );
    for used in query.bind(environment_id).bind(Value::list(&packs)).fetch_all(&mut *tx).await? {
        packs.remove(&used);
    }
    holds::release(tx, environment_id, packs.into_iter().collect()).await?;
    let query = sql::query("UPDATE environments SET updated_at = $2 WHERE id = $1");
    query.bind(environment_id).bind(now()).execute(tx).await.map(drop)
}
