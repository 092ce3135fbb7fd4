//! Keeps connections to PostgreSQL on its primary. After a failover, the old one may still answer, read-only.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sqlx::{Executor, Postgres};

/// `read_only_sql_transaction`.
const READ_ONLY: &str = "25006";

pub async fn ensure_primary(connection: impl Executor<'_, Database = Postgres>) -> sqlx::Result<()> {
    let is_read_only = sqlx::query_scalar("SELECT current_setting('transaction_read_only')::boolean");
    match is_read_only.persistent(false).fetch_one(connection).await? {
        // To a pool, this kind of error means to try again until its timeout.
        true => Err(io::Error::new(io::ErrorKind::ConnectionRefused, "the database is read-only").into()),
        false => Ok(()),
    }
}

/// When the primary last may have changed. No connection from before then is used again.
#[derive(Clone, Default)]
pub struct Demotion(Arc<Mutex<Option<Instant>>>);

impl Demotion {
    pub fn note(&self, error: &sqlx::Error) {
        if error.as_database_error().and_then(|error| error.code()).as_deref() == Some(READ_ONLY) {
            self.suspect();
        }
    }

    pub fn suspect(&self) {
        *self.0.lock() = Some(Instant::now());
    }

    pub fn outdates(&self, connection_age: Duration) -> bool {
        self.0.lock().is_some_and(|at| at.elapsed() <= connection_age)
    }
}
