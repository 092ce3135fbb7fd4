//! Writes that must not be repeated.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Batch, Transaction, Writer, query_scalar};
use crate::net::retry;
use crate::store::{Error, Result};

impl Writer {
    /// Runs a batch exactly once, however many tries that takes. `what` is for the log.
    ///
    /// A `COMMIT` can land although its answer is lost. So each try asks PostgreSQL what became of the one
    /// before. SQLite is in this process, and its answers cannot be lost.
    pub async fn execute_once(&self, what: &str, batch: impl Fn() -> Batch) -> Result<()> {
        let last_try = Mutex::new(None);
        let attempt = || async {
            let mut tx = self.begin(&[]).await?;
            if tx.is_postgres() {
                let earlier = *last_try.lock();
                if let Some(id) = earlier
                    && has_committed(&mut tx, id).await?
                {
                    return Ok(());
                }
                let id: i64 = query_scalar("SELECT txid_current()").fetch_one(&mut *tx).await?;
                *last_try.lock() = Some(id);
            }
            batch().run(&mut tx).await?;
            tx.commit().await
        };
        retry(what, attempt).await
    }
}

async fn has_committed(tx: &mut Transaction, id: i64) -> Result<bool> {
    // A standby that was promoted may never have heard of the id, and asking about such a one is an error.
    let query = query_scalar("SELECT CASE WHEN $1 < txid_current() THEN txid_status($1) END");
    let status: Option<String> = query.bind(id).fetch_one(tx).await?;
    match status.as_deref() {
        Some("in progress") => Err(Error::Unavailable(Arc::new(std::io::Error::other("an earlier try is still open")))),
        status => Ok(status == Some("committed")),
    }
}
