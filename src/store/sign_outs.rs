//! The cookies that have been signed out. A cookie is sealed and stored nowhere, so only its end needs a row.

use super::{Ledger, Result, now, sql};

impl Ledger {
    pub async fn sign_out(&self, key: &str, expires_at: i64) -> Result<()> {
        let query = sql::query("INSERT INTO sign_outs VALUES ($1, $2) ON CONFLICT DO NOTHING");
        query.bind(key).bind(expires_at).execute(&self.writer).await.map(drop)
    }

    pub async fn is_signed_out(&self, key: &str) -> Result<bool> {
        let query = sql::query_scalar("SELECT EXISTS (SELECT 1 FROM sign_outs WHERE key = $1)");
        query.bind(key).fetch_one(&self.readers).await
    }

    pub async fn expire_sign_outs(&self) -> Result<()> {
        // Another replica's clock may be behind, and take the cookie for valid a while longer.
        const CLOCK_SKEW_MS: i64 = 3_600_000;
        let query = sql::query("DELETE FROM sign_outs WHERE expires_at < $1");
        query.bind(now() - CLOCK_SKEW_MS).execute(&self.writer).await.map(drop)
    }
}
