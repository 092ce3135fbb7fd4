//! Who holds which blob. Every change here is one transaction, which is what makes collection safe.

use super::{Connection, Ledger, Result, now, sql};
use crate::checkpoint::Digest;

/// An object whose writer has not reported back for this long is garbage.
const WRITE_TIMEOUT_MS: i64 = 3_600_000;
const DELETION_RETRY_MS: i64 = 15_000;

/// Blobs that a new turn's session takes a share in.
#[derive(Debug)]
pub struct Grant {
    pub from: String,
    pub digests: Vec<Digest>,
}

impl Ledger {
    /// The blob's key, if `owner` holds it.
    pub(super) async fn held(&self, owner: &str, digest: Digest) -> Result<Option<String>> {
        let query = sql::query_scalar("SELECT key FROM holds WHERE owner = $1 AND digest = $2");
        query.bind(owner).bind(digest.to_string()).fetch_optional(&self.readers).await
    }

    pub async fn holds(&self, owner: &str, digest: Digest) -> Result<bool> {
        Ok(self.held(owner, digest).await?.is_some())
    }

    pub async fn held_bytes(&self, owner: &str) -> Result<u64> {
        let query = sql::query_scalar("SELECT bytes FROM owners WHERE id = $1");
        Ok(query.bind(owner).fetch_optional(&self.readers).await?.map_or(0, |bytes: i64| bytes as u64))
    }

    /// Takes a hold on the blob if the tenant has it. If not, announces an object at `key`.
    pub(super) async fn hold_or_announce(&self, tenant: &str, owner: &str, digest: Digest, key: &str) -> Result<bool> {
        let mut tx = self.writer.begin().await?;
        let is_held = hold(&mut tx, tenant, owner, digest).await?;
        if !is_held {
            let query = sql::query("INSERT INTO garbage VALUES ($1, $2)");
            query.bind(key).bind(now() + WRITE_TIMEOUT_MS).execute(&mut *tx).await?;
        }
        tx.commit().await?;
        Ok(is_held)
    }

    /// Records the written object, unless another writer of the same bytes was quicker.
    pub(super) async fn hold_written(
        &self,
        tenant: &str,
        owner: &str,
        digest: Digest,
        key: &str,
        bytes: usize,
    ) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        let inserted = sql::query("INSERT INTO blobs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
            .bind(key)
            .bind(tenant)
            .bind(digest.to_string())
            .bind(bytes as i64)
            .execute(&mut *tx)
            .await?;
        let settle = match inserted {
            0 => "UPDATE garbage SET not_before = 0 WHERE key = $1",
            _ => "DELETE FROM garbage WHERE key = $1",
        };
        sql::query(settle).bind(key).execute(&mut *tx).await?;
        hold(&mut tx, tenant, owner, digest).await?;
        tx.commit().await
    }

    /// The next keys that are due for deletion, in order.
    pub(super) async fn garbage(&self, after: &str, limit: i64) -> Result<Vec<String>> {
        let query = sql::query_scalar(
            "SELECT key FROM garbage, leadership WHERE not_before <= $1 AND exporting_until < $1 AND key > $2
             ORDER BY key LIMIT $3",
        );
        query.bind(now()).bind(after).bind(limit).fetch_all(&self.readers).await
    }

    /// Forgets the keys whose objects are `deleted`, and puts off those that `failed`.
    pub(super) async fn settle_garbage(&self, deleted: &[String], failed: &[String]) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        for key in deleted {
            sql::query("DELETE FROM garbage WHERE key = $1").bind(key).execute(&mut *tx).await?;
        }
        for key in failed {
            let query = sql::query("UPDATE garbage SET not_before = $2 WHERE key = $1");
            query.bind(key).bind(now() + DELETION_RETRY_MS).execute(&mut *tx).await?;
        }
        tx.commit().await
    }

    /// Deletes a session or an upload, and makes garbage of the blobs that it alone held.
    pub async fn delete_owner(&self, id: &str) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        let unshared: Vec<String> = sql::query_scalar(
            "INSERT INTO garbage SELECT key, 0 FROM holds
             WHERE owner = $1 AND NOT EXISTS (SELECT 1 FROM holds other WHERE other.key = holds.key AND other.owner <> $1)
             RETURNING key",
        )
        .bind(id)
        .fetch_all(&mut *tx)
        .await?;
        sql::query("DELETE FROM owners WHERE id = $1").bind(id).execute(&mut *tx).await?;
        for key in unshared {
            sql::query("DELETE FROM blobs WHERE key = $1").bind(key).execute(&mut *tx).await?;
        }
        tx.commit().await
    }
}

pub(super) async fn insert_owner(tx: &mut Connection, tenant: &str, id: &str) -> Result<()> {
    let query = sql::query("INSERT INTO owners (id, tenant) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    query.bind(id).bind(tenant).execute(tx).await.map(drop)
}

/// False if the grant's owner has gone since it was read.
pub(super) async fn grant(tx: &mut Connection, tenant: &str, to: &str, grant: &Grant) -> Result<bool> {
    let query = sql::query_scalar("SELECT EXISTS (SELECT 1 FROM owners WHERE id = $1 AND tenant = $2)");
    let mut is_whole: bool = query.bind(&grant.from).bind(tenant).fetch_one(&mut *tx).await?;
    for digest in &grant.digests {
        is_whole = is_whole && hold(tx, tenant, to, *digest).await?;
    }
    Ok(is_whole)
}

/// Gives up one hold on a blob of this size.
pub(super) async fn release(tx: &mut Connection, owner: &str, digest: &str, bytes: i64) -> Result<()> {
    let query = sql::query_scalar("DELETE FROM holds WHERE owner = $1 AND digest = $2 RETURNING key");
    let Some(key): Option<String> = query.bind(owner).bind(digest).fetch_optional(&mut *tx).await? else {
        return Ok(());
    };
    sql::query("UPDATE owners SET bytes = bytes - $2 WHERE id = $1").bind(owner).bind(bytes).execute(&mut *tx).await?;
    let query = sql::query("DELETE FROM blobs WHERE key = $1 AND NOT EXISTS (SELECT 1 FROM holds WHERE key = $1)");
    if query.bind(&key).execute(&mut *tx).await? > 0 {
        sql::query("INSERT INTO garbage VALUES ($1, 0)").bind(&key).execute(tx).await?;
    }
    Ok(())
}

/// False if the tenant has no such blob.
async fn hold(tx: &mut Connection, tenant: &str, owner: &str, digest: Digest) -> Result<bool> {
    let digest = digest.to_string();
    let query = sql::query_as("SELECT key, bytes FROM blobs WHERE tenant = $1 AND digest = $2");
    let blob: Option<(String, i64)> = query.bind(tenant).bind(&digest).fetch_optional(&mut *tx).await?;
    let Some((key, bytes)) = blob else { return Ok(false) };
    let query = sql::query("INSERT INTO holds VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
    if query.bind(owner).bind(&digest).bind(key).execute(&mut *tx).await? > 0 {
        sql::query("UPDATE owners SET bytes = bytes + $2 WHERE id = $1").bind(owner).bind(bytes).execute(tx).await?;
    }
    Ok(true)
}
