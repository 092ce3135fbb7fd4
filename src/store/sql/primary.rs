//! Keeps connections to PostgreSQL on its primary. After a failover, the old one may still answer, read-only.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sqlx::{Executor, Postgres, Row};

use crate::store::Error;

/// `read_only_sql_transaction`.
const READ_ONLY: &str = "25006";

pub async fn ensure_primary(connection: impl Executor<'_, Database = Postgres>) -> sqlx::Result<()> {
    match connection.fetch_one("SELECT current_setting('transaction_read_only')::boolean").await?.try_get(0)? {
        // To a pool, this kind of error means to try again until its timeout.
        true => Err(io::Error::new(io::ErrorKind::ConnectionRefused, "the database is read-only").into()),
        false => Ok(()),
    }
}

/// When the primary last may have changed. No connection from before then is used again.
#[derive(Clone, Default)]
pub struct Demotion(Arc<Mutex<Option<Instant>>>);

impl Demotion {
    pub fn note(&self, error: &Error) {
        let Error::Unavailable(source) = error else { return };
        let refusal = source.downcast_ref().and_then(sqlx::Error::as_database_error);
        if refusal.and_then(|refusal| refusal.code()).as_deref() == Some(READ_ONLY) {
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
