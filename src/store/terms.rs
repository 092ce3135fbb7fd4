//! Fences a leader that has been replaced, whatever it believes itself.

use super::{Ledger, Result, log, sql};

impl Ledger {
    /// A ledger whose writes succeed only until this is called again, by any replica.
    pub async fn begin_term(&self) -> Result<Self> {
        let query = sql::query_scalar("UPDATE leadership SET term = term + 1 RETURNING term");
        let mut writer = self.writer.clone();
        writer.term = Some(query.fetch_one(&self.writer).await?);
        Ok(Self { appends: log::start_appender(writer.clone()), writer, ..self.clone() })
    }

    pub async fn is_superseded(&self) -> Result<bool> {
        let current: i64 = sql::query_scalar("SELECT term FROM leadership").fetch_one(&self.readers).await?;
        Ok(self.writer.term.is_some_and(|term| term != current))
    }
}
