//! Finding turns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;

use super::{Ledger, MemoryOwner, Result, sql};
use crate::link::{Findings, Outcome, Prompt, Publication, TurnOptions};
use crate::options::{ApiServer, Hook};
use crate::provider::{Allowance, Tokens};
use crate::spec::{EnvVar, GitSpec, McpServer, ModelSpec, Mount, PodOptions, Webhook};

/// Raised when a turn must not run in the Pods of an earlier release, whose runner would pass over a part of it.
const POD_REVISION: u32 = 3;

/// What a turn needs from its harness, copied at admission so that an edit or a deletion of the
/// harness cannot reach it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Plan {
    pub harness: String,
    pub base: String,
    #[serde(rename = "terms")]
    pub options: TurnOptions,
    pub own_model: Option<ModelSpec>,
    /// Its remote MCP servers.
    pub servers: Vec<McpServer>,
    pub engine: Option<EnginePlan>,
    pub env: Vec<EnvVar>,
    pub mounts: Vec<Mount>,
    pub pod: PodOptions,
    /// That of the request which made the turn.
    pub traceparent: Option<String>,
    /// The tightest of the task's, its harness's and its tenant's.
    #[serde(default)]
    pub budget: Allowance,
    #[serde(default)]
    pub egress: Vec<String>,
    #[serde(default)]
    pub is_proxied: bool,
    pub git: Option<GitPlan>,
    /// A check has a timeout of its own, as long as the turn's.
    #[serde(default)]
    pub has_check: bool,
    #[serde(default)]
    pub check_retries: u32,
    /// So has a setup command.
    #[serde(default)]
    pub has_setup: bool,
    /// The end user that it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The part of its metadata by which its tenant counts usage.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notify: Vec<Webhook>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub openai_client: Option<OpenaiClient>,
    /// The batch whose budget it draws on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<BatchRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<EnvironmentPlan>,
    /// Set if its agent has been granted a memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<MemoryPlan>,
    /// For how long its model calls are kept, if they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep_model_calls_hours: Option<u32>,
}

/// The version of an environment that a turn reads, or builds.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct EnvironmentPlan {
    pub id: String,
    /// Where its Pod has it.
    pub mount: String,
    pub version: i64,
    pub is_build: bool,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct MemoryPlan {
    /// The name of the MCP server by which the broker offers the tools.
    pub server: String,
    pub may_write: bool,
    /// The memory that a task of the session has named.
    pub named_id: Option<String>,
    /// Where an unaddressed record goes, and the turn if it is observed.
    pub default_id: Option<String>,
    pub observes: bool,
    /// When the session was primed. Every turn is given the standing records of that moment.
    pub primed_at: i64,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct BatchRef {
    /// The resource's UID.
    pub id: String,
    pub name: String,
}

/// What a request to `/openai/v1` said that decides how its response is shown there.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct OpenaiClient {
    /// As the request spelled it.
    pub model: String,
    /// It has a function `ask_user`, as whose call a question is to come.
    pub takes_questions: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct GitPlan {
    pub spec: GitSpec,
    /// Its repository and credential came with a task, and not from the harness.
    pub is_tasks_own: bool,
    /// The latest that an earlier turn reported of the same branch.
    #[serde(default)]
    pub published: Option<Publication>,
}

/// What the broker does for the built-in engine.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct EnginePlan {
    pub memory: Option<MemoryOwner>,
    pub may_search: bool,
    pub apis: Vec<ApiServer>,
    pub hooks: Vec<Hook>,
    /// Those that summaries and subagents may use.
    pub models: Vec<ModelSpec>,
}

impl Plan {
    /// Differs between plans that cannot run in the same Pod.
    pub fn pod_shape(&self) -> String {
        let mut shape = serde_json::json!([self.env, self.mounts, self.pod, self.is_proxied, POD_REVISION]).to_string();
        shape.extend(self.environment.iter().map(|environment| serde_json::json!(environment).to_string()));
        crate::checkpoint::Digest::of(shape.as_bytes()).to_string()[..32].to_owned()
    }

    /// The most that the agent, the setup command and every run of the check can take together.
    pub fn time_limit(&self) -> std::time::Duration {
        let checks = if self.has_check { 1 + self.check_retries } else { 0 };
        std::time::Duration::from_secs(self.options.timeout_seconds.into()) * (1 + u32::from(self.has_setup) + checks)
    }

    /// For a turn that never runs.
    pub(super) fn outline(&self) -> Self {
        Self {
            engine: None,
            git: None,
            environment: None,
            memory: None,
            notify: Vec::new(),
            env: Vec::new(),
            servers: Vec::new(),
            mounts: Vec::new(),
            pod: PodOptions::default(),
            ..self.clone()
        }
    }
}

#[derive(Clone, Debug, FromRow)]
pub struct Turn {
    pub id: String,
    pub tenant: String,
    pub session_id: String,
    /// In its session, from 1.
    pub number: i64,
    pub task_name: String,
    /// `None` until the resource of an API task has been created.
    pub task_uid: Option<String>,
    pub applied: bool,
    pub stored: bool,
    /// Empty until its session has a Pod.
    pub pod_name: String,
    #[sqlx(json)]
    pub plan: Plan,
    pub deleted: bool,
    pub created_at: i64,
    pub started_at: Option<i64>,
    pub finished_at: Option<i64>,
    #[sqlx(json(nullable))]
    pub outcome: Option<Outcome>,
    #[sqlx(json(nullable))]
    pub tokens: Option<Tokens>,
    #[sqlx(json(nullable))]
    pub findings: Option<Findings>,
    /// The replica that drives it.
    pub owner: Option<String>,
    pub epoch: i64,
    /// Of its prompt and its input items.
    #[sqlx(try_from = "i64")]
    pub input_bytes: usize,
}

/// By name, since PostgreSQL fails a prepared `*` once a newer replica has added a column.
macro_rules! turn_columns {
    () => {
        "id, tenant, session_id, number, task_name, task_uid, applied, stored, pod_name, plan, deleted,
         created_at, started_at, finished_at, outcome, tokens, findings, owner, epoch, input_bytes"
    };
}

macro_rules! turns_where {
    ($condition:literal) => {
        sql::query_as(concat!("SELECT ", turn_columns!(), " FROM turns WHERE ", $condition))
    };
}

impl Ledger {
    /// A turn of any tenant.
    pub async fn any_turn(&self, id: &str) -> Result<Option<Turn>> {
        turns_where!("id = $1").bind(id).fetch_optional(&self.readers).await
    }

    pub async fn unsettled_turn(&self, id: &str) -> Result<Option<Turn>> {
        turns_where!("id = $1 AND NOT settled").bind(id).fetch_optional(&self.readers).await
    }

    pub async fn turn(&self, tenant: &str, id: &str) -> Result<Option<Turn>> {
        turns_where!("id = $1 AND tenant = $2").bind(id).bind(tenant).fetch_optional(&self.readers).await
    }

    pub async fn turn_of_task(&self, task_uid: &str) -> Result<Option<Turn>> {
        turns_where!("task_uid = $1").bind(task_uid).fetch_optional(&self.readers).await
    }

    pub async fn latest_turn(&self, tenant: &str, session_id: &str) -> Result<Option<Turn>> {
        turns_where!("session_id = $1 AND tenant = $2 ORDER BY number DESC LIMIT 1")
            .bind(session_id)
            .bind(tenant)
            .fetch_optional(&self.readers)
            .await
    }

    /// The latest of those that can be continued.
    pub async fn latest_stored_turn(&self, session_id: &str) -> Result<Option<Turn>> {
        let query = turns_where!("session_id = $1 AND stored AND NOT deleted ORDER BY number DESC LIMIT 1");
        query.bind(session_id).fetch_optional(&self.readers).await
    }

    /// The next turn of its session that has begun, or still may.
    pub async fn turn_after(&self, turn: &Turn) -> Result<Option<Turn>> {
        turns_where!(
            "session_id = $1 AND number > $2 AND (started_at IS NOT NULL OR outcome IS NULL) ORDER BY number LIMIT 1"
        )
        .bind(&turn.session_id)
        .bind(turn.number)
        .fetch_optional(&self.readers)
        .await
    }

    /// The latest turn of the session that a turn belongs to.
    pub async fn latest_turn_beside(&self, tenant: &str, id: &str) -> Result<Option<Turn>> {
        turns_where!(
            "session_id = (SELECT session_id FROM turns WHERE id = $1 AND tenant = $2) ORDER BY number DESC LIMIT 1"
        )
        .bind(id)
        .bind(tenant)
        .fetch_optional(&self.readers)
        .await
    }

    pub async fn turns_of(&self, session_id: &str) -> Result<Vec<Turn>> {
        turns_where!("session_id = $1").bind(session_id).fetch_all(&self.readers).await
    }

    /// The id of each turn of a harness that has not ended, and whether it has begun.
    pub async fn unfinished_turns(&self, tenant: &str, harness: &str) -> Result<Vec<(String, bool)>> {
        let query = sql::query_as(
            "SELECT id, started_at IS NOT NULL FROM turns WHERE tenant = $1 AND outcome IS NULL
               AND $2 = (SELECT harness FROM sessions WHERE id = session_id)",
        );
        query.bind(tenant).bind(harness).fetch_all(&self.readers).await
    }

    /// The unsettled turns that this version can read.
    pub async fn unsettled_turns(&self) -> Result<Vec<Turn>> {
        turns_where!("NOT settled ORDER BY id").fetch_decodable(&self.readers).await
    }

    pub async fn task_uid(&self, id: &str) -> Result<Option<String>> {
        sql::query_scalar("SELECT task_uid FROM turns WHERE id = $1").bind(id).fetch_one(&self.readers).await
    }

    pub async fn prompt(&self, id: &str) -> Result<Prompt> {
        let query = sql::query_scalar("SELECT prompt FROM inputs WHERE response_id = $1");
        query.bind(id).fetch_one(&self.readers).await.map(|Json(prompt)| prompt)
    }

    /// The turn's secret answer, sealed. It is erased as the turn ends.
    pub async fn secret(&self, id: &str) -> Result<Option<String>> {
        sql::query_scalar("SELECT secret FROM inputs WHERE response_id = $1").bind(id).fetch_one(&self.readers).await
    }
}
