//! Admitting turns, and finding them again.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::FromRow;
use sqlx::types::Json;

use super::{Ledger, Result, log, now};
use crate::crd::{EnvVar, PodOptions};
use crate::link::{Fold, Head, Outcome, Prompt, Terms};
use crate::provider::Tokens;

/// What a turn needs from its harness, copied at admission so that an edit or a deletion of the
/// harness cannot reach it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Plan {
    pub harness: String,
    pub base: String,
    pub terms: Terms,
    pub env: Vec<EnvVar>,
    pub pod: PodOptions,
}

#[derive(Clone, Debug, FromRow)]
pub struct Turn {
    pub id: String,
    pub tenant: String,
    pub session_id: String,
    pub task_name: String,
    /// `None` until the resource of an API task has been created.
    pub task_uid: Option<String>,
    pub applied: bool,
    pub pod_name: String,
    #[sqlx(json)]
    pub plan: Plan,
    pub deleted: bool,
    pub started_at: Option<i64>,
    pub finished_at: Option<i64>,
    #[sqlx(json(nullable))]
    pub outcome: Option<Outcome>,
    #[sqlx(json(nullable))]
    pub tokens: Option<Tokens>,
}

pub struct NewTurn {
    pub head: Head,
    pub tenant: String,
    pub session_id: String,
    pub task_name: String,
    /// The UID of an applied task.
    pub task_uid: Option<String>,
    /// The name for the session's Pod, if it has none.
    pub pod_name: String,
    pub plan: Plan,
    pub prompt: Prompt,
    pub input_items: Vec<Value>,
}

#[derive(Debug)]
pub enum Admitted {
    Turn(Box<Turn>),
    SessionBusy,
    SessionExpired,
}

impl Ledger {
    /// Records a turn, its session and its first event, unless the session cannot take it.
    pub async fn admit(&self, new: NewTurn) -> Result<Admitted> {
        let (id, now) = (&new.head.id, now());
        let mut tx = self.writer.begin().await?;
        let expired_at: Option<i64> = sqlx::query_scalar(
            "INSERT INTO sessions (id, tenant, harness, base, created_at, updated_at) VALUES ($1, $2, $3, $4, $5, $5)
             ON CONFLICT (id) DO UPDATE SET updated_at = $5 RETURNING expired_at",
        )
        .bind(&new.session_id)
        .bind(&new.tenant)
        .bind(&new.plan.harness)
        .bind(&new.plan.base)
        .bind(now)
        .fetch_one(&mut *tx)
        .await?;
        if expired_at.is_some() {
            return Ok(Admitted::SessionExpired);
        }
        sqlx::query("INSERT INTO bindings (session_id, pod_name) VALUES ($1, $2) ON CONFLICT (session_id) DO NOTHING")
            .bind(&new.session_id)
            .bind(&new.pod_name)
            .execute(&mut *tx)
            .await?;
        let turn: Option<Turn> = sqlx::query_as(
            "INSERT INTO turns (id, tenant, session_id, task_name, task_uid, applied, pod_name, plan, created_at, number)
             VALUES ($1, $2, $3, $4, $5, $6, (SELECT pod_name FROM bindings WHERE session_id = $3), $7, $8,
                     (SELECT COALESCE(MAX(number), 0) + 1 FROM turns WHERE session_id = $3))
             ON CONFLICT (session_id) WHERE outcome IS NULL DO NOTHING RETURNING *",
        )
        .bind(id)
        .bind(&new.tenant)
        .bind(&new.session_id)
        .bind(&new.task_name)
        .bind(&new.task_uid)
        .bind(new.task_uid.is_some())
        .bind(Json(&new.plan))
        .bind(now)
        .fetch_optional(&mut *tx)
        .await?;
        let Some(turn) = turn else { return Ok(Admitted::SessionBusy) };

        sqlx::query("INSERT INTO responses (id, hidden, head) VALUES ($1, $2, $3)")
            .bind(id)
            .bind(!new.head.store)
            .bind(Json(&new.head))
            .execute(&mut *tx)
            .await?;
        sqlx::query("INSERT INTO inputs (response_id, prompt, items) VALUES ($1, $2, $3)")
            .bind(id)
            .bind(Json(&new.prompt))
            .bind(Json(&new.input_items))
            .execute(&mut *tx)
            .await?;
        log::insert_events(&mut tx, id, &Fold::new(new.head.clone()).take_events()).await?;
        tx.commit().await?;
        Ok(Admitted::Turn(Box::new(turn)))
    }

    pub async fn turn(&self, tenant: &str, id: &str) -> Result<Option<Turn>> {
        sqlx::query_as("SELECT * FROM turns WHERE id = $1 AND tenant = $2")
            .bind(id)
            .bind(tenant)
            .fetch_optional(&self.readers)
            .await
    }

    pub async fn turn_of_task(&self, task_uid: &str) -> Result<Option<Turn>> {
        sqlx::query_as("SELECT * FROM turns WHERE task_uid = $1").bind(task_uid).fetch_optional(&self.readers).await
    }

    pub async fn latest_turn(&self, tenant: &str, session_id: &str) -> Result<Option<Turn>> {
        sqlx::query_as("SELECT * FROM turns WHERE session_id = $1 AND tenant = $2 ORDER BY number DESC LIMIT 1")
            .bind(session_id)
            .bind(tenant)
            .fetch_optional(&self.readers)
            .await
    }

    /// The turns that are running, or that ended without being tidied up after.
    pub async fn unsettled_turns(&self) -> Result<Vec<Turn>> {
        sqlx::query_as("SELECT * FROM turns WHERE NOT settled ORDER BY id").fetch_all(&self.readers).await
    }

    pub async fn prompt(&self, id: &str) -> Result<Prompt> {
        let query = sqlx::query_scalar("SELECT prompt FROM inputs WHERE response_id = $1");
        query.bind(id).fetch_one(&self.readers).await.map(|Json(prompt)| prompt)
    }

    pub async fn record_task_uid(&self, id: &str, task_uid: &str) -> Result<()> {
        sqlx::query("UPDATE turns SET task_uid = $2 WHERE id = $1")
            .bind(id)
            .bind(task_uid)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn settle(&self, id: &str) -> Result<()> {
        sqlx::query("UPDATE turns SET settled = TRUE WHERE id = $1").bind(id).execute(&self.writer).await?;
        Ok(())
    }
}
