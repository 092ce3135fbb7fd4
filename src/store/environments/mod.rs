//! Environments: their settings here, and beside them their source files and their builds.

mod builds;
mod files;

pub use builds::{Build, BuildEnd, Product};
pub use files::{MAX_SOURCE_ENTRIES, SourceFile, Written};

use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;

use super::sql::Lock;
use super::{Ledger, Result, Signal, holds, now, sql};
use crate::link::PackageLists;

#[derive(Clone, Debug, FromRow)]
pub struct Environment {
    pub id: String,
    pub tenant: String,
    pub slug: String,
    #[sqlx(json)]
    pub settings: EnvironmentSettings,
    /// If a harness's manifest defines it, a hash of what was last built from that. It is empty before the first build.
    pub definition: Option<String>,
    /// The version that new sessions get.
    pub active: Option<i64>,
    pub created_at: i64,
    pub updated_at: i64,
}

impl Environment {
    pub fn is_called(&self, id_or_slug: &str) -> bool {
        self.id == id_or_slug || self.slug == id_or_slug
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct EnvironmentSettings {
    pub name: String,
    pub description: String,
    /// How the project is run, in its owner's words.
    pub entry: String,
    pub packages: PackageLists,
    /// A minor version, or nothing for the image's default.
    pub python: String,
    /// The name of the harness whose image, variables and egress its builds have. The default is the tenant's.
    pub harness: Option<String>,
    /// The repository that each build clones, and its branch or tag.
    pub git: Option<(String, Option<String>)>,
}

macro_rules! environments_where {
    ($condition:literal) => {
        sql::query_as(concat!(
            "SELECT id, tenant, slug, settings, definition, active, created_at, updated_at FROM environments WHERE ",
            $condition
        ))
    };
}

impl Ledger {
    /// The environment that has this id or slug.
    pub async fn environment(&self, tenant: &str, reference: &str) -> Result<Option<Environment>> {
        let query = environments_where!("tenant = $1 AND (id = $2 OR slug = $2) ORDER BY id = $2 DESC LIMIT 1");
        query.bind(tenant).bind(reference).fetch_optional(&self.readers).await
    }

    pub async fn environments(&self, tenant: &str) -> Result<Vec<Environment>> {
        environments_where!("tenant = $1 ORDER BY slug").bind(tenant).fetch_all(&self.readers).await
    }

    pub async fn count_environments(&self, tenant: &str) -> Result<i64> {
        let query = sql::query_scalar("SELECT COUNT(*) FROM environments WHERE tenant = $1");
        query.bind(tenant).fetch_one(&self.readers).await
    }

    /// False if its slug is taken.
    pub async fn create_environment(&self, new: &Environment) -> Result<bool> {
        let mut tx = self.writer.begin(&[]).await?;
        holds::insert_owner(&new.tenant, &new.id).execute(&mut *tx).await?;
        let query = sql::query(
            "INSERT INTO environments (id, tenant, slug, settings, definition, created_at, updated_at)
             VALUES ($1, $2, $3, $4, $5, $6, $6) ON CONFLICT DO NOTHING",
        );
        let query = query.bind(&new.id).bind(&new.tenant).bind(&new.slug).bind(Json(&new.settings));
        if query.bind(&new.definition).bind(new.created_at).execute(&mut *tx).await? == 0 {
            return Ok(false);
        }
        tx.signal(Signal::EnvironmentChanged { tenant: new.tenant.clone() });
        tx.commit().await.map(|()| true)
    }

    /// Writes its settings and its definition.
    pub async fn update_environment(&self, environment: &Environment) -> Result<()> {
        let query = sql::query("UPDATE environments SET settings = $2, definition = $3, updated_at = $4 WHERE id = $1");
        let query = query.bind(&environment.id).bind(Json(&environment.settings)).bind(&environment.definition);
        query.bind(now()).execute(&self.writer).await.map(drop)
    }

    /// Deletes it with all of its versions. False if a build is running.
    pub async fn delete_environment(&self, Environment { id, tenant, .. }: &Environment) -> Result<bool> {
        let mut tx = self.writer.begin(&[Lock::Environment(id), Lock::Releasing(tenant)]).await?;
        let query = sql::query_as::<(i64, Option<i64>)>(
            "SELECT version, finished_at FROM environment_builds WHERE environment_id = $1",
        );
        for (version, finished_at) in query.bind(id).fetch_all(&mut *tx).await? {
            if finished_at.is_none() {
                return Ok(false);
            }
            holds::remove_owner(&mut tx, &version_owner(id, version)).await?;
        }
        holds::remove_owner(&mut tx, id).await?;
        tx.signal(Signal::EnvironmentChanged { tenant: tenant.clone() });
        tx.commit().await.map(|()| true)
    }
}

/// Who holds the blobs of a version.
pub fn version_owner(environment_id: &str, version: i64) -> String {
    format!("{environment_id}/{version}")
}
