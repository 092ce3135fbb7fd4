//! The versions of records, and the transaction that writes one memory's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sqlx::FromRow;
use sqlx::types::Json;

use super::Hit;
use super::search::{self, Selection};
use crate::checkpoint::Chunk;
use crate::store::sql::{Batch, Lock, Target};
use crate::store::{Connection, Ledger, Result, Upload, holds, now, sql};
use crate::uhp::id;

/// About what a term takes in the index's two trees.
const TERM_BYTES: usize = 48;

/// One version of a record.
#[derive(Clone, Debug, Default, FromRow)]
pub struct MemoryRecord {
    /// Unique among all versions of all records, and larger for a later one.
    pub number: i64,
    pub id: String,
    pub version: i64,
    pub memory_id: String,
    pub kind: String,
    pub superseded: bool,
    pub forgotten: bool,
    pub written_at: i64,
    pub invalidated_at: Option<i64>,
    pub expires_at: Option<i64>,
    /// The end user who wrote it, or whose turn did.
    #[sqlx(rename = "end_user")]
    pub user: Option<String>,
    #[sqlx(json)]
    pub body: RecordBody,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct RecordBody {
    pub title: Option<String>,
    /// UHP's parts.
    pub content: Vec<Value>,
    pub attributes: Map<String, Value>,
    pub references: Vec<Reference>,
    /// When it was true in the world, in Unix milliseconds.
    pub valid_from: Option<i64>,
    pub valid_to: Option<i64>,
    pub written_by: Author,
    /// Why this version was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// By the ids of their uploads.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, KeptFile>,
    /// The records that writing this version ended, for a repeat of its request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub closed: Vec<String>,
}

impl RecordBody {
    /// From 1 to 10, as the built-in engine rates its facts.
    pub fn importance(&self) -> u8 {
        self.attributes.get("importance").and_then(Value::as_u64).map_or(5, |rating| rating.clamp(1, 10) as u8)
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Reference {
    pub rel: String,
    pub memory_id: String,
    pub record_id: String,
}

/// Who wrote a version, as the server stamped it.
#[derive(Clone, Debug, Default, Deserialize, Serialize, utoipa::ToSchema)]
#[schema(as = MemoryAuthor)]
pub struct Author {
    /// `member` or `provider`.
    pub kind: String,
    pub id: String,
    /// Of a member, `human` or `agent`.
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub member_type: Option<String>,
    /// The principal whose write made the provider write this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub on_behalf_of: Option<String>,
}

/// A file whose bytes a record holds, whatever becomes of its upload.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct KeptFile {
    pub owner: String,
    pub name: String,
    pub chunks: Vec<Chunk>,
}

impl KeptFile {
    pub fn of(upload: &Upload) -> Self {
        Self { owner: id::random("kept"), name: upload.filename.clone(), chunks: upload.chunks.clone() }
    }

    pub fn bytes(&self) -> u64 {
        self.chunks.iter().map(|chunk| u64::from(chunk.length)).sum()
    }
}

/// A transaction on one memory's records. It has that memory to itself.
pub struct RecordWriter {
    pub(super) tx: Box<Connection>,
    tenant: String,
    memory_ids: [String; 1],
    /// The memory's active records, with those that were added or removed here.
    record_count: i64,
}

impl Ledger {
    /// `None` if the memory has been deleted.
    pub async fn write_records(&self, tenant: &str, memory_id: &str) -> Result<Option<RecordWriter>> {
        let mut tx = self.writer.begin(&[Lock::Memory(memory_id), Lock::Holding(tenant)]).await?;
        let query = sql::query_scalar("SELECT record_count FROM memory_nodes WHERE id = $1 AND NOT deleted");
        let found = query.bind(memory_id).fetch_optional(&mut *tx).await?;
        let memory_ids = [memory_id.to_owned()];
        Ok(found.map(|record_count| RecordWriter { tx, tenant: tenant.to_owned(), memory_ids, record_count }))
    }

    /// The versions that were found, in that order, without any that has been erased since.
    pub async fn load_records(&self, hits: &[Hit]) -> Result<Vec<MemoryRecord>> {
        load(&self.readers, hits).await
    }
}

impl RecordWriter {
    pub fn record_count(&self) -> i64 {
        self.record_count
    }

    /// The record's latest version, if it is in this memory.
    pub async fn head(&mut self, id: &str) -> Result<Option<MemoryRecord>> {
        let mut hits = search::heads(&mut *self.tx, &[id.to_owned()]).await?;
        hits.retain(|hit| hit.memory_id == self.memory_ids[0]);
        Ok(self.load(&hits).await?.pop())
    }

    /// The newest active records that have a term.
    pub async fn find(&mut self, term: &str, limit: u32) -> Result<Vec<Hit>> {
        let selection = Selection { memory_ids: &self.memory_ids, ..Selection::default() };
        let is_postgres = self.tx.is_postgres();
        search::with_terms(&mut *self.tx, is_postgres, selection, &[term.to_owned()], limit).await
    }

    /// The version that has a term, active or not.
    pub async fn find_version(&mut self, term: &str) -> Result<Option<MemoryRecord>> {
        let query = sql::query_as(
            "SELECT number, id, memory_id, bytes, forgotten FROM memory_terms JOIN memory_records USING (number)
             WHERE term = $1 LIMIT 1",
        );
        let hits = query.bind(search::hash(&self.memory_ids[0], term)).fetch_all(&mut *self.tx).await?;
        Ok(self.load(&hits).await?.pop())
    }

    pub async fn load(&mut self, hits: &[Hit]) -> Result<Vec<MemoryRecord>> {
        load(&mut *self.tx, hits).await
    }

    /// Stores the version after the one that `record` has the number of, which for a new record is 0.
    pub async fn append(&mut self, record: MemoryRecord, terms: &BTreeSet<String>) -> Result<MemoryRecord> {
        let record = MemoryRecord {
            number: next_number(),
            version: record.version + 1,
            memory_id: self.memory_ids[0].clone(),
            // Not before its predecessor, which another replica's clock may have stamped.
            written_at: now().max(record.written_at),
            ..record
        };
        let mut batch = Batch::default();
        if record.version == 1 {
            self.record_count += 1;
        } else {
            let query = sql::query(
                "UPDATE memory_records SET superseded = TRUE, invalidated_at = $3 WHERE id = $1 AND version = $2",
            );
            batch.add(query.bind(&record.id).bind(record.version - 1).bind(record.written_at));
        }
        let bytes = json!(record.body).to_string().len();
        let query = sql::query(
            "INSERT INTO memory_records (number, id, version, memory_id, tenant, kind, importance, end_user, written_at,
                                         expires_at, bytes, stored_bytes, body)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
        );
        let query = query.bind(record.number).bind(&record.id).bind(record.version).bind(&record.memory_id);
        let query = query.bind(&self.tenant).bind(&record.kind).bind(record.body.importance()).bind(&record.user);
        let query = query.bind(record.written_at).bind(record.expires_at).bind(bytes as i64);
        batch.add(query.bind((bytes + TERM_BYTES * terms.len()) as i64).bind(Json(&record.body)));
        let hashes: BTreeSet<_> = terms.iter().map(|term| search::hash(&record.memory_id, term)).collect();
        if !hashes.is_empty() {
            let query = sql::query(if self.tx.is_postgres() {
                "INSERT INTO memory_terms SELECT term, $2 FROM UNNEST($1) AS term"
            } else {
                "INSERT INTO memory_terms SELECT value, $2 FROM json_each($1)"
            });
            batch.add(query.bind(sql::Value::list(hashes)).bind(record.number));
        }
        let link = |Reference { rel, memory_id, record_id }: &Reference| {
            let [from, from_memory] = [&record.id, &record.memory_id].map(Into::into);
            [from, rel.into(), record_id.into(), memory_id.into(), from_memory, record.number.into()]
        };
        batch.insert("memory_links", record.body.references.iter().map(link));
        batch.run(&mut self.tx).await.map(|()| record)
    }

    /// Gives a version that has been appended the bytes of one of its files. False if the upload has gone.
    pub async fn keep_file(&mut self, record: &MemoryRecord, upload: &Upload) -> Result<bool> {
        let owner = &record.body.files[&upload.id].owner;
        holds::insert_owner(&self.tenant, owner).execute(&mut *self.tx).await?;
        let query = sql::query("INSERT INTO memory_files VALUES ($1, $2)");
        query.bind(owner).bind(record.number).execute(&mut *self.tx).await?;
        holds::grant(&mut self.tx, &self.tenant, owner, &upload.grant()).await
    }

    pub async fn forget(&mut self, head: MemoryRecord) -> Result<MemoryRecord> {
        let at = now().max(head.written_at);
        let query = sql::query("UPDATE memory_records SET forgotten = TRUE, invalidated_at = $2 WHERE number = $1");
        query.bind(head.number).bind(at).execute(&mut *self.tx).await?;
        self.record_count -= 1;
        Ok(MemoryRecord { forgotten: true, invalidated_at: Some(at), ..head })
    }

    /// Deletes the versions of this memory's records that have these numbers.
    pub(super) async fn delete_versions(&mut self, numbers: &[i64]) -> Result<()> {
        let query = sql::query_scalar::<bool>(
            "DELETE FROM memory_records WHERE number = ANY($1) RETURNING NOT superseded AND NOT forgotten",
        );
        let were_active = query.bind(sql::Value::list(numbers.iter().copied())).fetch_all(&mut *self.tx).await?;
        self.record_count -= were_active.into_iter().filter(|was_active| *was_active).count() as i64;
        Ok(())
    }

    /// Deletes a record that has only the one version. Any other is forgotten, since its history may be of any size.
    pub async fn remove(&mut self, head: MemoryRecord) -> Result<()> {
        if head.version == 1 { self.delete_versions(&[head.number]).await } else { self.forget(head).await.map(drop) }
    }

    pub async fn commit(mut self) -> Result<()> {
        let query = sql::query("UPDATE memory_nodes SET record_count = $2, updated_at = $3 WHERE id = $1");
        query.bind(&self.memory_ids[0]).bind(self.record_count).bind(now()).execute(&mut *self.tx).await?;
        self.tx.commit().await
    }
}

async fn load<'a>(target: impl Into<Target<'a>>, hits: &[Hit]) -> Result<Vec<MemoryRecord>> {
    if hits.is_empty() {
        return Ok(Vec::new());
    }
    let query = sql::query_as::<MemoryRecord>(
        "SELECT number, id, version, memory_id, kind, superseded, forgotten, written_at, invalidated_at, expires_at,
                end_user, body
         FROM memory_records WHERE number = ANY($1)",
    );
    let records = query.bind(sql::Value::list(hits.iter().map(|hit| hit.number))).fetch_all(target).await?;
    let mut by_number: BTreeMap<_, _> = records.into_iter().map(|record| (record.number, record)).collect();
    Ok(hits.iter().filter_map(|hit| by_number.remove(&hit.number)).collect())
}

/// The time in microseconds, and ten bits that tell replicas apart. A counter would make all writers wait for one row.
fn next_number() -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    static REPLICA: LazyLock<i64> = LazyLock::new(|| fastrand::i64(0..1024));
    LAST.fetch_max(jiff::Timestamp::now().as_microsecond(), Ordering::Relaxed);
    (LAST.fetch_add(1, Ordering::Relaxed) << 10) | *REPLICA
}
