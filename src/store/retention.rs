//! Deleting sessions: unreadable at once, and purged once their turns have settled.

use super::sql::Lock;
use super::{Connection, Ledger, Result, Signal, now, sql};

/// How long a repeated request is recognised.
const REQUEST_LIFE_MS: i64 = 48 * 3_600_000;
/// How long an expired id is told from an unknown one.
const EXPIRED_LIFE_MS: i64 = 90 * 24 * 3_600_000;

impl Ledger {
    pub async fn delete_session(&self, id: &str) -> Result<()> {
        let mut tx = self.writer.begin(&[Lock::Session(id)]).await?;
        hide(&mut tx, id).await?;
        tx.signal(Signal::SessionDeleted);
        tx.commit().await
    }

    /// Deletes some of the sessions, stored or not, that have had no turn since `since`.
    pub async fn expire_sessions(&self, stored: bool, since: i64) -> Result<()> {
        let query = sql::query_scalar::<String>(
            "SELECT id FROM sessions WHERE stored = $1 AND updated_at < $2 AND NOT deleted
               AND NOT EXISTS (SELECT 1 FROM turns WHERE session_id = sessions.id AND NOT settled) LIMIT 200",
        );
        for id in query.bind(stored).bind(since).fetch_all(&self.readers).await? {
            self.expire_session(&id, since).await?;
        }
        Ok(())
    }

    async fn expire_session(&self, id: &str, since: i64) -> Result<()> {
        let mut tx = self.writer.begin(&[Lock::Session(id)]).await?;
        // It may have been given a turn since it was listed.
        let query = sql::query_scalar::<bool>(
            "SELECT EXISTS (SELECT 1 FROM sessions WHERE id = $1 AND updated_at < $2 AND NOT deleted)
                AND NOT EXISTS (SELECT 1 FROM turns WHERE session_id = $1 AND NOT settled)",
        );
        if !query.bind(id).bind(since).fetch_one(&mut *tx).await? {
            return Ok(());
        }
        let query = sql::query(
            "INSERT INTO expired SELECT id, tenant, $2 FROM sessions WHERE id = $1 AND stored
             UNION ALL SELECT id, tenant, $2 FROM turns WHERE session_id = $1 AND stored AND NOT deleted",
        );
        query.bind(id).bind(now()).execute(&mut *tx).await?;
        hide(&mut tx, id).await?;
        tx.signal(Signal::SessionDeleted);
        tx.commit().await
    }

    /// Whether `id` named a session that has expired, or one of its responses.
    pub async fn has_expired(&self, tenant: &str, id: &str) -> Result<bool> {
        let query = sql::query_scalar("SELECT EXISTS (SELECT 1 FROM expired WHERE id = $1 AND tenant = $2)");
        query.bind(id).bind(tenant).fetch_one(&self.readers).await
    }

    /// The tenant and the id of each deleted session whose turns have settled.
    pub async fn purgeable_sessions(&self) -> Result<Vec<(String, String)>> {
        sql::query_as(
            "SELECT tenant, id FROM sessions WHERE deleted
               AND NOT EXISTS (SELECT 1 FROM turns WHERE session_id = sessions.id AND NOT settled)",
        )
        .fetch_all(&self.readers)
        .await
    }

    /// A response at a time, so that a long session holds up no other writer.
    pub async fn purge_session(&self, id: &str) -> Result<()> {
        for turn in self.turns_of(id).await? {
            sql::query("DELETE FROM responses WHERE id = $1").bind(turn.id).execute(&self.writer).await?;
        }
        self.delete_owner(id).await
    }

    pub async fn forget_old_ids(&self) -> Result<()> {
        let mut tx = self.writer.begin(&[]).await?;
        for (statement, life) in [
            (
                "DELETE FROM task_requests WHERE created_at < $1
                   AND NOT EXISTS (SELECT 1 FROM turns WHERE id = response_id AND COALESCE(finished_at, $1) >= $1)",
                REQUEST_LIFE_MS,
            ),
            ("DELETE FROM harness_requests WHERE created_at < $1", REQUEST_LIFE_MS),
            ("DELETE FROM expired WHERE expired_at < $1", EXPIRED_LIFE_MS),
        ] {
            sql::query(statement).bind(now() - life).execute(&mut *tx).await?;
        }
        tx.commit().await
    }
}

async fn hide(tx: &mut Connection, id: &str) -> Result<()> {
    for statement in [
        "UPDATE sessions SET deleted = TRUE, share_id = NULL WHERE id = $1",
        "UPDATE turns SET deleted = TRUE WHERE session_id = $1",
        "DELETE FROM bindings WHERE session_id = $1",
    ] {
        sql::query(statement).bind(id).execute(&mut *tx).await?;
    }
    Ok(())
}
