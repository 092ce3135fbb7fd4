//! Finding, listing and sharing sessions.

use serde::{Deserialize, Serialize};
use sqlx::FromRow;

use super::{Ledger, Result, sql};
use crate::link::Outcome;

#[derive(Debug, FromRow)]
pub struct Session {
    pub id: String,
    pub tenant: String,
    pub harness: String,
    pub harness_id: String,
    pub base: String,
    #[sqlx(json(nullable))]
    pub origin: Option<Origin>,
    /// False if its one task had `store: false`.
    pub stored: bool,
    pub share_id: Option<String>,
    pub created_at: i64,
    pub updated_at: i64,
    pub title: Option<String>,
    /// Of its latest turn.
    #[sqlx(json(nullable))]
    pub outcome: Option<Outcome>,
}

/// The response whose files a session began with.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Origin {
    pub is_handoff: bool,
    pub response_id: String,
    pub session_id: String,
    pub turn: i64,
}

macro_rules! sessions_where {
    ($condition:literal) => {
        sql::query_as(concat!(
            "SELECT id, tenant, harness, harness_id, base, origin, stored, share_id, created_at, updated_at,
                (SELECT title FROM turns JOIN responses USING (id)
                 WHERE session_id = sessions.id AND NOT hidden AND title <> '' ORDER BY number LIMIT 1) AS title,
                (SELECT outcome FROM turns WHERE session_id = sessions.id ORDER BY number DESC LIMIT 1) AS outcome
             FROM sessions WHERE NOT deleted AND ",
            $condition
        ))
    };
}

impl Ledger {
    pub async fn session(&self, tenant: &str, id: &str) -> Result<Option<Session>> {
        sessions_where!("id = $1 AND tenant = $2").bind(id).bind(tenant).fetch_optional(&self.readers).await
    }

    pub async fn session_of_turn(&self, tenant: &str, turn_id: &str) -> Result<Option<Session>> {
        let query = sessions_where!("id = (SELECT session_id FROM turns WHERE id = $1) AND tenant = $2");
        query.bind(turn_id).bind(tenant).fetch_optional(&self.readers).await
    }

    pub async fn shared_session(&self, share_id: &str) -> Result<Option<Session>> {
        sessions_where!("share_id = $1").bind(share_id).fetch_optional(&self.readers).await
    }

    /// Newest first, by creation, so that a session which changes keeps its place between pages.
    pub async fn sessions(
        &self,
        tenant: &str,
        harness_id: Option<&str>,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Session>> {
        let query = match harness_id {
            Some(_) => {
                sessions_where!("stored AND tenant = $1 AND id < $2 AND harness_id = $4 ORDER BY id DESC LIMIT $3")
            }
            None => sessions_where!("stored AND tenant = $1 AND id < $2 AND $4 IS NULL ORDER BY id DESC LIMIT $3"),
        };
        query.bind(tenant).bind(before.unwrap_or("z")).bind(limit).bind(harness_id).fetch_all(&self.readers).await
    }

    /// The session's one share, which is `id` unless it had one.
    pub async fn share(&self, session_id: &str, id: &str) -> Result<Option<String>> {
        let query =
            sql::query_scalar("UPDATE sessions SET share_id = COALESCE(share_id, $2) WHERE id = $1 RETURNING share_id");
        query.bind(session_id).bind(id).fetch_optional(&self.writer).await
    }

    pub async fn unshare(&self, session_id: &str) -> Result<()> {
        sql::query("UPDATE sessions SET share_id = NULL WHERE id = $1")
            .bind(session_id)
            .execute(&self.writer)
            .await
            .map(drop)
    }
}
