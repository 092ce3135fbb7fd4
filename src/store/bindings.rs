//! Which Pod a session has. A Pod without a row here can neither read nor save anything.

use std::collections::HashMap;

use sqlx::FromRow;

use super::sql::Lock;
use super::{Connection, Ledger, Result, Term, Turn, sql};
use crate::link::Binding;

/// A Pod that belongs to a session.
#[derive(Clone, FromRow)]
pub struct BoundPod {
    pub tenant: String,
    pub session_id: String,
    pub pod_name: String,
    pod_uid: Option<String>,
    runner_key: Option<String>,
    /// When its session last had a turn.
    pub updated_at: i64,
    /// Whether all of its session's turns are settled.
    pub is_idle: bool,
    /// Whether its session is at work on an applied task.
    pub runs_applied_task: bool,
}

/// The session that a Pod may read and save.
#[derive(FromRow)]
pub struct PodSession {
    pub tenant: String,
    pub session_id: String,
}

impl BoundPod {
    /// How to reach its runner. `None` until a turn has begun in the Pod.
    pub fn binding(&self) -> Option<Binding> {
        Some(Binding {
            pod_name: self.pod_name.clone(),
            pod_uid: self.pod_uid.clone()?,
            runner_key: self.runner_key.clone()?,
        })
    }
}

macro_rules! bound_pods_where {
    ($condition:literal) => {
        sql::query_as(concat!(
            "SELECT session_id, pod_name, pod_uid, runner_key, tenant, updated_at,
                    NOT EXISTS (SELECT 1 FROM turns WHERE session_id = sessions.id AND NOT settled) AS is_idle,
                    EXISTS (SELECT 1 FROM turns WHERE session_id = sessions.id AND outcome IS NULL AND applied) AS runs_applied_task
             FROM bindings CROSS JOIN sessions WHERE id = session_id AND ",
            $condition
        ))
    };
}

impl Ledger {
    pub async fn pod_of_session(&self, session_id: &str) -> Result<Option<BoundPod>> {
        bound_pods_where!("session_id = $1").bind(session_id).fetch_optional(&self.readers).await
    }

    pub async fn session_of_pod(&self, pod_uid: &str) -> Result<Option<PodSession>> {
        let query = sql::query_as(
            "SELECT tenant, session_id FROM bindings JOIN sessions ON id = session_id WHERE pod_uid = $1",
        );
        query.bind(pod_uid).fetch_optional(&self.readers).await
    }

    /// The Pods of a tenant's sessions, in the order of their last turns.
    pub async fn pods_of_tenant(&self, tenant: &str) -> Result<Vec<BoundPod>> {
        bound_pods_where!("tenant = $1 ORDER BY updated_at").bind(tenant).fetch_all(&self.readers).await
    }

    /// The Pods, of any tenant, whose sessions have had no turn since this time.
    pub async fn pods_unused_since(&self, time: i64) -> Result<Vec<BoundPod>> {
        bound_pods_where!("updated_at < $1").bind(time).fetch_all(&self.readers).await
    }

    /// By the name of each Pod that has a session: that session, and whether a turn has begun and is not settled.
    pub async fn sessions_by_pod(&self) -> Result<HashMap<String, (String, bool)>> {
        let query = sql::query_as(
            "SELECT pod_name, session_id,
                    session_id IN (SELECT session_id FROM turns WHERE NOT settled AND started_at IS NOT NULL)
             FROM bindings",
        );
        let rows = query.fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(pod_name, session_id, is_busy)| (pod_name, (session_id, is_busy))).collect())
    }
}

impl Term {
    /// Gives the turn's session this Pod, in the place of any that it has. Does nothing if the turn has ended.
    pub async fn bind_pod(&self, turn: &Turn, pod_name: &str) -> Result<()> {
        let mut tx = self.ledger.writer.begin(&[Lock::Session(&turn.session_id)]).await?;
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

    pub async fn unbind_pod(&self, session_id: &str, pod_name: &str) -> Result<()> {
        let mut tx = self.ledger.writer.begin(&[Lock::Session(session_id)]).await?;
        unbind(&mut tx, pod_name).await?;
        tx.commit().await
    }

    /// Unbinds the Pod, unless its session has had another turn since `pod` was read. Returns whether it did.
    pub async fn unbind_idle_pod(&self, pod: &BoundPod) -> Result<bool> {
        let mut tx = self.ledger.writer.begin(&[Lock::Session(&pod.session_id)]).await?;
        let unbound = sql::query(
            "DELETE FROM bindings WHERE pod_name = $1 AND (SELECT updated_at FROM sessions WHERE id = session_id) = $2",
        )
        .bind(&pod.pod_name)
        .bind(pod.updated_at)
        .execute(&mut *tx)
        .await?;
        tx.commit().await.map(|()| unbound > 0)
    }
}

pub(super) async fn unbind(tx: &mut Connection, pod_name: &str) -> Result<()> {
    sql::query("DELETE FROM bindings WHERE pod_name = $1").bind(pod_name).execute(tx).await.map(drop)
}
