//! The ledger and its blobs as one stream, which either kind of storage can take in.
//!
//! Each line is the JSON of a [`Record`]. A blob's is followed by its bytes.

mod export;
mod import;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use sqlx::FromRow;

use super::{Connection, Result, sql};

const VERSION: u32 = 1;

/// Each comes after those that it refers to. The others are about Pods and work in progress, or follow from these.
const TABLES: [&str; 44] = [
    "owners",
    "blobs",
    "holds",
    "uploads",
    "sessions",
    "recaps",
    "turns",
    "responses",
    "inputs",
    "checkpoints",
    "facts",
    "events",
    "pieces",
    "blocks",
    "task_requests",
    "harness_requests",
    "expired",
    "memories",
    "usage",
    "session_labels",
    "detailed_usage",
    "transcripts",
    "deliveries",
    "oauth_tokens",
    "batches",
    "batch_items",
    "triggers",
    "firings",
    "threads",
    "environments",
    "environment_files",
    "environment_packs",
    "environment_builds",
    "memory_nodes",
    "memory_grants",
    "harness_memories",
    "memory_records",
    "memory_terms",
    "memory_links",
    "memory_files",
    "messages",
    "timelines",
    "model_calls",
    "sign_outs",
];

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    UhpArchive {
        version: u32,
        ledger: i64,
    },
    /// The rows that follow are this table's.
    Table {
        name: String,
        columns: Vec<String>,
    },
    Row(Vec<serde_json::Value>),
    Blob {
        key: String,
        bytes: usize,
    },
    End(Tally),
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Tally {
    pub rows: u64,
    pub blobs: u64,
}

#[derive(FromRow)]
struct Column {
    name: String,
    /// `BOOLEAN`, `BIGINT`, `INTEGER`, `TEXT`, `JSON`, or `BLOB` or `BYTEA`, whose cells are in base64.
    kind: String,
}

async fn columns(tx: &mut Connection, table: &str) -> Result<Vec<Column>> {
    let query = sql::query_as(if tx.is_postgres() {
        "SELECT attname::text AS name, upper(atttypid::regtype::text) AS kind FROM pg_attribute
         WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''"
    } else {
        "SELECT name, type AS kind FROM pragma_table_info($1)"
    });
    query.bind(table).fetch_all(tx).await
}

async fn ledger_version(tx: &mut Connection) -> Result<i64> {
    sql::query_scalar("SELECT MAX(version) FROM _sqlx_migrations").fetch_one(tx).await
}

/// A key ends in its blob's hash and a random part.
fn check_blob(key: &str, bytes: &[u8]) -> anyhow::Result<()> {
    let is_intact = key.contains(&format!("/{}-", crate::checkpoint::Digest::of(bytes)));
    anyhow::ensure!(is_intact, "blob {key} does not match its hash");
    Ok(())
}
