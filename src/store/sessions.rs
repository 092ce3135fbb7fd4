//! Sessions and the Pods that they are bound to.

use sqlx::FromRow;

use super::{Connection, Ledger, Result, now};
use crate::link::Binding;

#[derive(Debug, FromRow)]
pub struct Session {
    pub id: String,
    pub harness: String,
    pub base: String,
}

impl Ledger {
    pub async fn session(&self, tenant: &str, id: &str) -> Result<Option<Session>> {
        sqlx::query_as("SELECT * FROM sessions WHERE id = $1 AND tenant = $2")
            .bind(id)
            .bind(tenant)
            .fetch_optional(&self.readers)
            .await
    }

    /// The session's Pod, once a turn has begun in it.
    pub async fn binding(&self, session_id: &str) -> Result<Option<Binding>> {
        let row = sqlx::query_as(
            "SELECT pod_name, pod_uid, runner_key FROM bindings WHERE session_id = $1 AND pod_uid IS NOT NULL",
        )
        .bind(session_id)
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|(pod_name, pod_uid, runner_key)| Binding { pod_name, pod_uid, runner_key }))
    }

    /// The names of the Pods that some session has a claim on.
    pub async fn bound_pods(&self) -> Result<Vec<String>> {
        sqlx::query_scalar("SELECT pod_name FROM bindings").fetch_all(&self.readers).await
    }

    /// Gives up a Pod, which ends its session.
    pub async fn release_pod(&self, pod_name: &str) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        release(&mut tx, pod_name).await?;
        tx.commit().await
    }

    /// Gives up the Pods of the sessions that have had no turn since `since`.
    pub async fn release_idle_pods(&self, since: i64) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        let idle: Vec<String> = sqlx::query_scalar(
            "SELECT pod_name FROM bindings
             WHERE (SELECT updated_at FROM sessions WHERE id = bindings.session_id) < $1
               AND NOT EXISTS (SELECT 1 FROM turns WHERE session_id = bindings.session_id AND outcome IS NULL)",
        )
        .bind(since)
        .fetch_all(&mut *tx)
        .await?;
        for pod_name in idle {
            release(&mut tx, &pod_name).await?;
        }
        tx.commit().await
    }
}

/// The Pod held the session's files and conversation, so the session expires with it.
pub(super) async fn release(tx: &mut Connection, pod_name: &str) -> Result<()> {
    sqlx::query("UPDATE sessions SET expired_at = $2 WHERE id = (SELECT session_id FROM bindings WHERE pod_name = $1)")
        .bind(pod_name)
        .bind(now())
        .execute(&mut *tx)
        .await?;
    sqlx::query("DELETE FROM bindings WHERE pod_name = $1").bind(pod_name).execute(&mut *tx).await?;
    Ok(())
}
