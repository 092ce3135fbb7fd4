//! How many bytes each tenant stores. Triggers note every change, in the transaction that makes it.

use std::collections::HashMap;

use super::{Ledger, Result, sql};

impl Ledger {
    /// The bytes of a tenant's blobs and responses.
    pub async fn stored_bytes(&self, tenant: &str) -> Result<u64> {
        let query =
            sql::query_scalar("SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM storage_changes WHERE tenant = $1");
        query.bind(tenant).fetch_one(&self.readers).await.map(|bytes: i64| bytes.max(0) as u64)
    }

    /// Adds each tenant's changes up to one row, and returns the totals.
    pub async fn sum_up_storage(&self) -> Result<HashMap<String, u64>> {
        let query = sql::query_as::<(String, i64, i64)>(
            "SELECT tenant, CAST(SUM(bytes) AS BIGINT), COUNT(*) FROM storage_changes GROUP BY tenant",
        );
        let tenants = query.fetch_all(&self.readers).await?;
        for (tenant, ..) in tenants.iter().filter(|(_, bytes, rows)| *rows > 1 || *bytes == 0) {
            let mut tx = self.writer.begin(&[]).await?;
            let query = sql::query_scalar::<i64>("DELETE FROM storage_changes WHERE tenant = $1 RETURNING bytes");
            let total: i64 = query.bind(tenant).fetch_all(&mut *tx).await?.iter().sum();
            if total != 0 {
                sql::query("INSERT INTO storage_changes VALUES ($1, $2)")
                    .bind(tenant)
                    .bind(total)
                    .execute(&mut *tx)
                    .await?;
            }
            tx.commit().await?;
        }
        Ok(tenants.into_iter().map(|(tenant, bytes, _)| (tenant, bytes.max(0) as u64)).collect())
    }
}
