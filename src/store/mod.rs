//! The ledger, which says in SQL what happened, and the blobs. `migrations/` describes the tables.

mod admission;
mod bindings;
mod blobs;
mod checkpoints;
mod history;
mod holds;
mod log;
mod lookups;
mod memories;
mod pruning;
mod requests;
mod responses;
mod retention;
mod sessions;
#[cfg(test)]
pub mod tests;
mod turns;
mod uploads;
mod usage;

pub use admission::{Admitted, NewTurn, Opening};
pub use bindings::Claim;
pub use blobs::{BlobError, Blobs};
pub use checkpoints::Changes;
pub use history::{Marker, Record};
pub use holds::Grant;
pub use log::{Append, Log};
pub use memories::{MAX_MEMORIES, Rememberer};
pub use requests::Receipt;
pub use sessions::{Origin, Session};
pub use turns::{EnginePlan, GitPlan, Plan, Turn};
pub use uploads::Upload;
pub use usage::{Dimension, UsageQuery, today};

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use sqlx::SqlitePool;
use sqlx::migrate::MigrateError;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use tokio::sync::mpsc;

pub type Result<T> = sqlx::Result<T>;
type Connection = sqlx::SqliteConnection;

const READERS: u32 = 4;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Ledger {
    /// One connection, so that writers queue here and not on SQLite's busy timer.
    writer: SqlitePool,
    readers: SqlitePool,
    appends: mpsc::Sender<log::Request>,
    lookups: mpsc::Sender<lookups::Lookup>,
    _lock: Arc<File>,
}

impl Ledger {
    /// Opens or creates the ledger and brings its tables up to date.
    pub async fn open(path: &Path) -> anyhow::Result<Self> {
        let lock = lock(&path.with_extension("lock")).await?;
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            // What a client has seen must survive the loss of the node, not only of the process.
            .synchronous(SqliteSynchronous::Full)
            .pragma("secure_delete", "ON")
            .pragma("journal_size_limit", (64 << 20).to_string());
        let pool = |size| {
            SqlitePoolOptions::new().max_connections(size).acquire_timeout(ACQUIRE_TIMEOUT).test_before_acquire(false)
        };
        let cannot_open = || format!("cannot open the ledger {}", path.display());

        let writer = pool(1).connect_with(options.clone()).await.with_context(cannot_open)?;
        match sqlx::migrate!("migrations/sqlite").run(&writer).await {
            Err(MigrateError::VersionMissing(version)) => {
                anyhow::bail!(
                    "the ledger has format {version}, which is newer than this operator: upgrade the operator"
                )
            }
            migrated => migrated.context("cannot migrate the ledger")?,
        }
        let readers = pool(READERS).connect_with(options.read_only(true)).await.with_context(cannot_open)?;
        Ok(Self {
            appends: log::start_appender(writer.clone()),
            lookups: lookups::start(readers.clone()),
            writer,
            readers,
            _lock: Arc::new(lock),
        })
    }
}

/// A deleted operator Pod overlaps with its replacement, and two must never drive the same turn.
async fn lock(path: &Path) -> anyhow::Result<File> {
    let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
    if file.try_lock().is_err() {
        tracing::info!("waiting for another operator to leave the ledger");
    }
    let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?;
    locked.with_context(|| format!("cannot lock {}", path.display()))
}

/// Unix milliseconds.
pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
}
