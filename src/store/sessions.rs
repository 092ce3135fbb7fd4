//! Finding, listing and sharing sessions.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sqlx::FromRow;

use super::{Connection, Error, Ledger, Result, sql};
use crate::checkpoint::Digest;
use crate::link::{Budget, Outcome};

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
    /// The end user that it belongs to.
    #[sqlx(rename = "end_user")]
    pub user: Option<String>,
    /// The caller of the API that began it.
    pub principal: Option<String>,
    /// The id of its latest turn's environment.
    pub environment: Option<String>,
    /// The metadata of its first request, unless that is long. [`Ledger::session_metadata`] reads either.
    short_metadata: Option<String>,
}

/// Which of a tenant's stored sessions to list.
#[derive(Default)]
pub struct SessionFilter {
    pub harness_id: Option<String>,
    pub user: Option<String>,
    /// Keys of the metadata, with their values as [`label_text`] spells them.
    pub metadata: Vec<(String, String)>,
    /// The id of the session that they were branched or handed off from.
    pub origin: Option<String>,
    /// Only those whose latest turn ended on a question.
    pub awaits_input: bool,
    pub order: SessionOrder,
    /// A session's id. Only those after it in the order are listed.
    pub before: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum SessionOrder {
    /// Newest first, so that a session which changes keeps its place between pages.
    #[default]
    Created,
    /// The latest activity first. It has the time that the session `before` was last updated.
    Updated(i64),
}

/// An archive's turns come in any order, which the triggers on them cannot follow.
pub(super) async fn mark_those_awaiting_input(tx: &mut Connection) -> Result<()> {
    let query = sql::query(
        "UPDATE sessions SET awaits_input = COALESCE(
             $1 = (SELECT CAST(outcome AS TEXT) FROM turns WHERE session_id = sessions.id ORDER BY number DESC LIMIT 1), FALSE)",
    );
    query.bind(json!(Outcome::Incomplete(Budget::InputRequired)).to_string()).execute(tx).await.map(drop)
}

/// A value of the metadata as a query spells it. Only texts, numbers and booleans can be searched for.
pub fn label_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

pub(super) fn label(tenant: &str, key: &str, text: &str) -> String {
    Digest::of(json!([tenant, key, text]).to_string().as_bytes()).to_string()[..32].to_owned()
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
    ($($condition:expr),*) => {
        sql::query_as(concat!(
            "SELECT id, tenant, harness, harness_id, base, origin, stored, share_id, created_at, updated_at,
                end_user, principal, environment, CASE WHEN first_metadata IS NULL THEN '{}'
                    WHEN octet_length(first_metadata) <= 1024 THEN first_metadata END AS short_metadata,
                COALESCE(own_title, (SELECT title FROM turns JOIN responses USING (id)
                    WHERE session_id = sessions.id AND NOT hidden AND title <> '' ORDER BY number LIMIT 1)) AS title,
                (SELECT outcome FROM turns WHERE session_id = sessions.id ORDER BY number DESC LIMIT 1) AS outcome
             FROM sessions WHERE NOT deleted AND ",
            $($condition),*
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

    pub async fn sessions(&self, tenant: &str, filter: &SessionFilter, limit: u32) -> Result<Vec<Session>> {
        // Each begins with the condition whose index it is to use.
        macro_rules! listed_by {
            ($condition:literal) => {
                match filter.order {
                    SessionOrder::Created => listed_by!($condition, "id < $2 ORDER BY id DESC"),
                    SessionOrder::Updated(_) => {
                        listed_by!($condition, "(updated_at, id) < ($11, $2) ORDER BY updated_at DESC, id DESC")
                    }
                }
            };
            ($condition:literal, $order:literal) => {
                sessions_where!(
                    $condition,
                    " AND stored AND tenant = $1 AND ($4 IS NULL OR harness_id = $4) AND ($5 IS NULL OR end_user = $5)
                      AND ($6 IS NULL OR origin ->> 'session_id' = $6) AND (NOT $7 OR awaits_input)
                      AND ($8 IS NULL OR $10 = (SELECT COUNT(*) FROM session_labels
                                                WHERE session_id = sessions.id AND label = ANY($9))) AND ",
                    $order,
                    " LIMIT $3"
                )
            };
        }
        let labels: BTreeSet<_> = filter.metadata.iter().map(|(key, text)| label(tenant, key, text)).collect();
        let query = match filter {
            SessionFilter { origin: Some(_), .. } => listed_by!("origin IS NOT NULL AND origin ->> 'session_id' = $6"),
            SessionFilter { user: Some(_), .. } => listed_by!("end_user = $5"),
            SessionFilter { awaits_input: true, .. } => listed_by!("awaits_input"),
            _ if !labels.is_empty() => listed_by!("id IN (SELECT session_id FROM session_labels WHERE label = $8)"),
            SessionFilter { harness_id: Some(_), .. } => listed_by!("harness_id = $4"),
            _ => listed_by!("TRUE"),
        };
        let query = query.bind(tenant).bind(filter.before.as_deref().unwrap_or("z")).bind(limit);
        let query = query.bind(&filter.harness_id).bind(&filter.user).bind(&filter.origin).bind(filter.awaits_input);
        let query = query.bind(labels.first()).bind(sql::Value::list(&labels)).bind(labels.len() as i64);
        let query = if let SessionOrder::Updated(time) = filter.order { query.bind(time) } else { query };
        query.fetch_all(&self.readers).await
    }

    /// Without a title, the session has that of its first request again.
    pub async fn rename_session(&self, id: &str, title: Option<&str>) -> Result<()> {
        let query = sql::query("UPDATE sessions SET own_title = $2 WHERE id = $1");
        query.bind(id).bind(title).execute(&self.writer).await.map(drop)
    }

    /// The metadata of the session's first request.
    pub async fn session_metadata(&self, session: &Session) -> Result<Map<String, Value>> {
        let json = match &session.short_metadata {
            Some(json) => Some(json.clone()),
            None => {
                let query = sql::query_scalar("SELECT first_metadata FROM sessions WHERE id = $1");
                query.bind(&session.id).fetch_optional(&self.readers).await?
            }
        };
        json.map_or(Ok(Map::new()), |json| serde_json::from_str(&json).map_err(Error::invalid))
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
