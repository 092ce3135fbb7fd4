//! An environment's builds. One that has succeeded is a version.

use sqlx::FromRow;
use sqlx::types::Json;

use super::{Environment, version_owner};
use crate::checkpoint::Root;
use crate::link::InstalledPackage;
use crate::store::sql::Lock;
use crate::store::{Connection, Ledger, Result, Signal, holds, now, sql};

/// How many of the latest builds are kept, besides the active one.
const KEPT_BUILDS: i64 = 5;
/// A build's turn is admitted within this time, unless its replica has died.
const ADMISSION_MS: i64 = 120_000;

#[derive(Clone, Debug, FromRow)]
pub struct Build {
    pub environment_id: String,
    pub version: i64,
    /// The turn that runs it.
    pub turn_id: String,
    pub started_at: i64,
    pub finished_at: Option<i64>,
    /// Why it failed.
    pub error: Option<String>,
    pub files: i64,
    pub bytes: i64,
    pub package_count: i64,
}

impl Build {
    pub fn is_ready(&self) -> bool {
        self.finished_at.is_some() && self.error.is_none()
    }
}

/// The long parts of a build that has ended.
#[derive(Default, FromRow)]
pub struct BuildDetails {
    #[sqlx(json(nullable))]
    pub packages: Option<Vec<InstalledPackage>>,
    pub log: Option<String>,
}

pub struct BuildEnd {
    pub log: String,
    pub result: std::result::Result<Product, String>,
}

/// What a build has made.
pub struct Product {
    /// The session that holds its blobs so far.
    pub session_id: String,
    pub root: Root,
    pub packages: Vec<InstalledPackage>,
}

macro_rules! with_columns {
    ($before:literal, $after:literal) => {
        sql::query_as(concat!(
            $before,
            " environment_id, version, turn_id, started_at, finished_at, error, files, bytes, package_count ",
            $after
        ))
    };
}

impl Ledger {
    /// Oldest first.
    pub async fn builds(&self, environment_id: &str) -> Result<Vec<Build>> {
        let query = with_columns!("SELECT", "FROM environment_builds WHERE environment_id = $1 ORDER BY version");
        query.bind(environment_id).fetch_all(&self.readers).await
    }

    pub async fn build_details(&self, environment_id: &str, version: i64) -> Result<BuildDetails> {
        let query =
            sql::query_as("SELECT packages, log FROM environment_builds WHERE environment_id = $1 AND version = $2");
        Ok(query.bind(environment_id).bind(version).fetch_optional(&self.readers).await?.unwrap_or_default())
    }

    /// The checkpoint whose workspace is the version, if that is ready and has been kept.
    pub async fn version_root(&self, environment_id: &str, version: i64) -> Result<Option<Root>> {
        let query = sql::query_scalar(
            "SELECT root FROM environment_builds WHERE environment_id = $1 AND version = $2 AND root IS NOT NULL",
        );
        Ok(query.bind(environment_id).bind(version).fetch_optional(&self.readers).await?.map(|Json(root)| root))
    }

    /// The next version, for a turn that is about to be admitted. `None` if a build is running.
    pub async fn begin_build(&self, environment: &Environment, turn_id: &str) -> Result<Option<Build>> {
        let mut tx = self.writer.begin(&[Lock::Environment(&environment.id)]).await?;
        let query = with_columns!(
            "INSERT INTO environment_builds (environment_id, version, turn_id, started_at)
             SELECT $1, COALESCE(MAX(version), 0) + 1, $2, $3 FROM environment_builds WHERE environment_id = $1
             ON CONFLICT DO NOTHING RETURNING",
            ""
        );
        let build = query.bind(&environment.id).bind(turn_id).bind(now()).fetch_optional(&mut *tx).await?;
        tx.commit().await.map(|()| build)
    }

    /// Takes back a build whose turn was refused.
    pub async fn withdraw_build(&self, turn_id: &str) -> Result<()> {
        let query = sql::query(
            "DELETE FROM environment_builds WHERE turn_id = $1 AND NOT EXISTS (SELECT 1 FROM turns WHERE id = $1)",
        );
        query.bind(turn_id).execute(&self.writer).await.map(drop)
    }

    /// The tenant, the environment's id and the turn's id of each running build that no turn's owner will finish.
    pub async fn abandoned_builds(&self) -> Result<Vec<(String, String, String)>> {
        let query = sql::query_as(
            "SELECT tenant, environment_id, turn_id FROM environment_builds JOIN environments ON id = environment_id
             WHERE finished_at IS NULL AND started_at < $1
               AND NOT EXISTS (SELECT 1 FROM turns WHERE turns.id = turn_id AND NOT settled)",
        );
        query.bind(now() - ADMISSION_MS).fetch_all(&self.readers).await
    }

    /// Records a build's end, and makes it the active version if it has succeeded. A repeat changes nothing.
    pub async fn finish_build(&self, tenant: &str, environment_id: &str, turn_id: &str, end: &BuildEnd) -> Result<()> {
        let mut tx = self.writer.begin(&[Lock::Environment(environment_id), Lock::Releasing(tenant)]).await?;
        let query = sql::query_scalar::<i64>(
            "UPDATE environment_builds SET finished_at = $2, log = $3, error = $4
             WHERE turn_id = $1 AND finished_at IS NULL RETURNING version",
        );
        let query = query.bind(turn_id).bind(now()).bind(&end.log).bind(end.result.as_ref().err());
        let Some(version) = query.fetch_optional(&mut *tx).await? else { return Ok(()) };
        if let Ok(product) = &end.result {
            keep_version(&mut tx, tenant, environment_id, version, product).await?;
            activate(&mut tx, environment_id, version).await?;
        }
        let query = sql::query_scalar::<i64>(
            "DELETE FROM environment_builds WHERE environment_id = $1 AND version <= $2
               AND version <> (SELECT COALESCE(active, 0) FROM environments WHERE id = $1) RETURNING version",
        );
        for old in query.bind(environment_id).bind(version - KEPT_BUILDS).fetch_all(&mut *tx).await? {
            holds::remove_owner(&mut tx, &version_owner(environment_id, old)).await?;
        }
        tx.signal(Signal::EnvironmentChanged { tenant: tenant.to_owned() });
        tx.commit().await
    }

    /// False if there is no such version that is ready.
    pub async fn activate_version(&self, environment: &Environment, version: i64) -> Result<bool> {
        let mut tx = self.writer.begin(&[Lock::Environment(&environment.id)]).await?;
        let is_active = activate(&mut tx, &environment.id, version).await?;
        tx.signal(Signal::EnvironmentChanged { tenant: environment.tenant.clone() });
        tx.commit().await.map(|()| is_active)
    }
}

async fn keep_version(
    tx: &mut Connection,
    tenant: &str,
    environment_id: &str,
    version: i64,
    Product { session_id, root, packages }: &Product,
) -> Result<()> {
    let owner = version_owner(environment_id, version);
    holds::insert_owner(tenant, &owner).execute(&mut *tx).await?;
    // Those with a role are of the build's home folder.
    let query = sql::query(
        "INSERT INTO holds (owner, digest, key) SELECT $1, digest, key FROM holds WHERE owner = $2 AND role IS NULL",
    );
    query.bind(owner).bind(session_id).execute(&mut *tx).await?;
    let query = sql::query(
        "UPDATE environment_builds SET root = $3, packages = $4, package_count = $5, files = $6, bytes = $7
         WHERE environment_id = $1 AND version = $2",
    );
    let query = query.bind(environment_id).bind(version).bind(Json(root)).bind(Json(packages));
    let size = root.size();
    query.bind(packages.len() as i64).bind(size.entries as i64).bind(size.bytes as i64).execute(tx).await.map(drop)
}

async fn activate(tx: &mut Connection, environment_id: &str, version: i64) -> Result<bool> {
    let query = sql::query(
        "UPDATE environments SET active = $2, updated_at = $3 WHERE id = $1
           AND EXISTS (SELECT 1 FROM environment_builds WHERE environment_id = $1 AND version = $2 AND root IS NOT NULL)",
    );
    Ok(query.bind(environment_id).bind(version).bind(now()).execute(tx).await? > 0)
}
