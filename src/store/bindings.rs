//! Which Pod a session has. A Pod without a row here can neither read nor save anything.

use std::collections::HashMap;

use sqlx::FromRow;

use super::{Connection, Ledger, Result, Turn, sql};
use crate::link::Binding;

#[derive(FromRow)]
pub struct Claim {
    pub tenant: String,
    pub session_id: String,
    pub pod_name: String,
    pod_uid: Option<String>,
    runner_key: Option<String>,
    /// When its session last had a turn.
    pub updated_at: i64,
}

impl Claim {
    /// `None` until a turn has begun in the Pod.
    pub fn binding(&self) -> Option<Binding> {
        Some(Binding {
            pod_name: self.pod_name.clone(),
            pod_uid: self.pod_uid.clone()?,
            runner_key: self.runner_key.clone()?,
        })
    }
}

macro_rules! claims_where {
    ($condition:literal) => {
        sql::query_as(concat!(
            "SELECT session_id, pod_name, pod_uid, runner_key, tenant, updated_at
             FROM bindings CROSS JOIN sessions WHERE id = session_id AND ",
            $condition
        ))
    };
}

impl Ledger {
    pub async fn claim_of_session(&self, session_id: &str) -> Result<Option<Claim>> {
        claims_where!("session_id = $1").bind(session_id).fetch_optional(&self.readers).await
    }

    pub async fn claim_on_pod(&self, pod_uid: &str) -> Result<Option<Claim>> {
        claims_where!("pod_uid = $1").bind(pod_uid).fetch_optional(&self.readers).await
    }

    /// Those that have been idle longest come first.
    pub async fn idle_claims(&self) -> Result<Vec<Claim>> {
        claims_where!(
            "NOT EXISTS (SELECT 1 FROM turns WHERE session_id = sessions.id AND NOT settled)
             ORDER BY updated_at"
        )
        .fetch_all(&self.readers)
        .await
    }

    /// The session of each Pod that has one, by the Pod's name.
    pub async fn bound_pods(&self) -> Result<HashMap<String, String>> {
        let rows = sql::query_as("SELECT pod_name, session_id FROM bindings").fetch_all(&self.readers).await?;
        Ok(rows.into_iter().collect())
    }

    pub async fn count_claims(&self, tenant: &str) -> Result<i64> {
        sql::query_scalar("SELECT COUNT(*) FROM bindings CROSS JOIN sessions WHERE id = session_id AND tenant = $1")
            .bind(tenant)
            .fetch_one(&self.readers)
            .await
    }

    /// Gives up the session's Pod, if it has one, for a new one in which `turn` is to run.
    pub async fn claim_new_pod(&self, turn: &Turn, pod_name: &str) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        let query = sql::query("UPDATE turns SET pod_name = $2 WHERE id = $1 AND outcome IS NULL");
        if query.bind(&turn.id).bind(pod_name).execute(&mut *tx).await? == 0 {
            return Ok(());
        }
        sql::query(
            "INSERT INTO bindings (session_id, pod_name) VALUES ($1, $2)
             ON CONFLICT (session_id) DO UPDATE SET pod_name = $2, pod_uid = NULL, runner_key = NULL",
        )
        .bind(&turn.session_id)
        .bind(pod_name)
        .execute(&mut *tx)
        .await?;
        tx.commit().await
    }

    pub async fn release_pod(&self, pod_name: &str) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        release(&mut tx, pod_name).await?;
        tx.commit().await
    }

    /// False if the session has had another turn since the claim was read.
    pub async fn release_idle_pod(&self, claim: &Claim) -> Result<bool> {
        let released = sql::query(
            "DELETE FROM bindings WHERE pod_name = $1 AND (SELECT updated_at FROM sessions WHERE id = session_id) = $2",
        )
        .bind(&claim.pod_name)
        .bind(claim.updated_at)
        .execute(&self.writer)
        .await?;
        Ok(released > 0)
    }
}

pub(super) async fn release(tx: &mut Connection, pod_name: &str) -> Result<()> {
    sql::query("DELETE FROM bindings WHERE pod_name = $1").bind(pod_name).execute(tx).await.map(drop)
}
