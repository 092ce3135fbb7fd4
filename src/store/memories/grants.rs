//! Who has been granted what on a memory, and which memory each harness writes to.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;

use crate::store::sql::Value;
use crate::store::{Ledger, Result, sql};

/// What may be done with a memory.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Privilege {
    Read,
    Write,
    Create,
    Delete,
}

impl Privilege {
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Create, Self::Delete];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Create => "create",
            Self::Delete => "delete",
        }
    }
}

pub type Privileges = BTreeSet<Privilege>;

#[derive(Clone, Debug, FromRow)]
pub struct MemoryGrant {
    pub id: String,
    pub memory_id: String,
    pub principal: String,
    #[sqlx(json)]
    pub privileges: Privileges,
}

#[derive(Clone, Debug, FromRow)]
pub struct HarnessMemorySettings {
    pub default_id: Option<String>,
    pub observes: bool,
}

impl Ledger {
    /// The grants that these principals have on these memories.
    pub async fn grants_to(&self, principals: &[String], memory_ids: &[String]) -> Result<Vec<MemoryGrant>> {
        let query = sql::query_as(
            "SELECT id, memory_id, principal, privileges FROM memory_grants
             WHERE memory_id = ANY($1) AND principal = ANY($2)",
        );
        query.bind(Value::list(memory_ids)).bind(Value::list(principals)).fetch_all(&self.readers).await
    }

    pub async fn grants_on(&self, memory_ids: &[String]) -> Result<Vec<MemoryGrant>> {
        let query = sql::query_as(
            "SELECT id, memory_id, principal, privileges FROM memory_grants WHERE memory_id = ANY($1) ORDER BY id",
        );
        query.bind(Value::list(memory_ids)).fetch_all(&self.readers).await
    }

    /// A page of the ids of the memories on which the principals may hold other privileges than on the parent.
    pub async fn memories_given_to(
        &self,
        tenant: &str,
        principals: &[String],
        after: &str,
        limit: u32,
    ) -> Result<Vec<String>> {
        let query = sql::query_scalar(
            "SELECT memory_id AS id FROM memory_grants WHERE tenant = $1 AND principal = ANY($2) AND memory_id > $3
             UNION SELECT id FROM memory_nodes node WHERE tenant = $1 AND creator = ANY($2) AND id > $3
                 AND (restricted OR NOT EXISTS (SELECT 1 FROM memory_nodes WHERE id = node.parent_id AND creator = node.creator))
             ORDER BY id LIMIT $4",
        );
        query.bind(tenant).bind(Value::list(principals)).bind(after).bind(limit).fetch_all(&self.readers).await
    }

    /// How many children of each memory are open to principals that hold a privilege on it.
    /// With `only_user`, it leaves out those of other users.
    pub async fn count_open_children(
        &self,
        ids: &[String],
        principals: &[String],
        only_user: Option<&str>,
    ) -> Result<HashMap<String, i64>> {
        let query = sql::query_as::<(String, i64)>(
            "SELECT parent_id, COUNT(*) FROM memory_nodes child WHERE parent_id = ANY($1)
               AND COALESCE(end_user = $3, TRUE) AND NOT deleted
               AND (NOT restricted OR creator = ANY($2)
                    OR EXISTS (SELECT 1 FROM memory_grants WHERE memory_id = child.id AND principal = ANY($2)))
             GROUP BY parent_id",
        );
        let counts =
            query.bind(Value::list(ids)).bind(Value::list(principals)).bind(only_user).fetch_all(&self.readers).await?;
        Ok(counts.into_iter().collect())
    }

    /// Adds the grant, or replaces the privileges of the one that its principal has. Returns that one's id.
    pub async fn put_grant(&self, tenant: &str, grant: &MemoryGrant, is_for_agents: bool) -> Result<String> {
        let query = sql::query_scalar(
            "INSERT INTO memory_grants (memory_id, principal, id, tenant, for_agents, privileges)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (memory_id, principal) DO UPDATE SET privileges = $6 RETURNING id",
        );
        let query = query.bind(&grant.memory_id).bind(&grant.principal).bind(&grant.id).bind(tenant);
        query.bind(is_for_agents).bind(Json(&grant.privileges)).fetch_one(&self.writer).await
    }

    /// False if the memory has no such grant.
    pub async fn revoke_grant(&self, memory_id: &str, id: &str) -> Result<bool> {
        let query = sql::query("DELETE FROM memory_grants WHERE memory_id = $1 AND id = $2");
        Ok(query.bind(memory_id).bind(id).execute(&self.writer).await? > 0)
    }

    /// Whether any agent of the tenant has been granted anything.
    pub async fn has_grants_for_agents(&self, tenant: &str) -> Result<bool> {
        let query = sql::query_scalar("SELECT EXISTS (SELECT 1 FROM memory_grants WHERE tenant = $1 AND for_agents)");
        query.bind(tenant).fetch_one(&self.readers).await
    }

    pub async fn harness_memory_settings(&self, tenant: &str, harness: &str) -> Result<HarnessMemorySettings> {
        let query = sql::query_as(
            "SELECT (SELECT id FROM memory_nodes WHERE id = default_id AND NOT deleted) AS default_id, observes
             FROM harness_memories WHERE tenant = $1 AND harness = $2",
        );
        let found = query.bind(tenant).bind(harness).fetch_optional(&self.readers).await?;
        Ok(found.unwrap_or(HarnessMemorySettings { default_id: None, observes: true }))
    }

    pub async fn set_harness_memory_settings(
        &self,
        tenant: &str,
        harness: &str,
        settings: &HarnessMemorySettings,
    ) -> Result<()> {
        let query = sql::query(
            "INSERT INTO harness_memories VALUES ($1, $2, $3, $4)
             ON CONFLICT (tenant, harness) DO UPDATE SET default_id = $3, observes = $4",
        );
        let query = query.bind(tenant).bind(harness).bind(&settings.default_id).bind(settings.observes);
        query.execute(&self.writer).await.map(drop)
    }
}
