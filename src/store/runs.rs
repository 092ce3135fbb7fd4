//! What the items of batches and the firings of triggers share. Each is a *run*: a row that makes one resource, once,
//! and keeps how that ended.

use serde::{Deserialize, Serialize};

use super::sql::Value;
use super::{Ledger, Result, sql};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// A webhook whose filter and sender have yet to be checked.
    Received,
    Waiting,
    /// It counts as running, and its resource may or may not exist yet.
    Starting,
    Running,
    Completed,
    Failed,
    Cancelled,
    /// A firing that was not to run.
    Ignored,
}

/// How a run ended. It has none of the task's output, which goes with its session.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize, utoipa::ToSchema)]
pub struct RunDetails {
    /// Why it ended, or what it waits for, in one word.
    pub reason: String,
    pub message: String,
    #[schema(required)]
    pub response_id: Option<String>,
    #[schema(required)]
    pub session_id: Option<String>,
    #[schema(required)]
    pub pull_request_url: Option<String>,
    #[schema(required)]
    pub check_passed: Option<bool>,
    #[schema(required)]
    pub total_tokens: Option<i64>,
    #[schema(required)]
    pub cost_usd: Option<f64>,
}

/// A batch or a trigger that the ledger has rows for.
#[derive(sqlx::FromRow)]
pub struct Parent {
    pub is_batch: bool,
    pub id: String,
    pub tenant: String,
    pub name: String,
}

impl RunState {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Starting | Self::Running)
    }
}

impl RunDetails {
    pub fn new(reason: &str, message: impl Into<String>) -> Self {
        Self { reason: reason.to_owned(), message: message.into(), ..Self::default() }
    }
}

/// Stores a variant under its name in JSON.
macro_rules! stored_by_name {
    ($type:ty) => {
        impl From<$type> for Value {
            fn from(variant: $type) -> Self {
                serde_json::json!(variant).as_str().into()
            }
        }

        impl TryFrom<String> for $type {
            type Error = serde_json::Error;

            fn try_from(name: String) -> std::result::Result<Self, Self::Error> {
                serde_json::from_value(name.into())
            }
        }
    };
}
pub(super) use stored_by_name;

stored_by_name!(RunState);

impl Ledger {
    pub async fn parents(&self) -> Result<Vec<Parent>> {
        let query = sql::query_as(
            "SELECT TRUE AS is_batch, id, tenant, name FROM batches UNION ALL SELECT FALSE, id, tenant, name FROM triggers",
        );
        query.fetch_all(&self.readers).await
    }

    pub async fn delete_parent(&self, parent: &Parent) -> Result<()> {
        let statement =
            if parent.is_batch { "DELETE FROM batches WHERE id = $1" } else { "DELETE FROM triggers WHERE id = $1" };
        sql::query(statement).bind(&parent.id).execute(&self.writer).await.map(drop)
    }
}
