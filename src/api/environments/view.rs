//! An environment and its versions as UHP shows them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::literal::literal;
use crate::environments::{self, Manager, PackageSpec, builds};
use crate::link::InstalledPackage;
use crate::store::{self, Build, Environment, Ledger};

literal!(EnvironmentObject = "environment");
literal!(ListObject = "list");

#[derive(Serialize, ToSchema)]
pub struct EnvironmentList {
    #[schema(inline)]
    object: ListObject,
    environments: Vec<EnvironmentView>,
}

impl EnvironmentList {
    pub fn empty() -> Self {
        Self { object: ListObject, environments: Vec::new() }
    }
}

/// A project's files and dependencies, which sessions get read-only.
#[derive(Serialize, ToSchema)]
#[schema(as = Environment)]
#[serde(rename_all = "camelCase")]
pub struct EnvironmentView {
    id: String,
    #[schema(inline)]
    object: EnvironmentObject,
    name: String,
    slug: String,
    description: String,
    entry: String,
    /// `empty`, `building`, `ready` or `failed`.
    status: &'static str,
    /// Where a session finds it.
    mount: String,
    /// The version that new sessions get.
    #[schema(required)]
    version: Option<i64>,
    #[schema(required)]
    latest_version: Option<i64>,
    /// Of its source.
    files: SourceSize,
    /// What the active version has installed.
    packages: Vec<InstalledPackage>,
    declared: Declared,
    runtime: Runtime,
    versions: Vec<Version>,
    /// The latest.
    #[schema(required)]
    build: Option<Version>,
    /// In Unix milliseconds.
    created_at: i64,
    /// In Unix milliseconds.
    updated_at: i64,
    /// The name of the harness that its builds run as. It is empty for the tenant's default.
    #[serde(rename = "uhpop_harness")]
    harness: String,
    /// Whether its settings and files can be changed here. They cannot if a harness's manifest defines it.
    #[serde(rename = "uhpop_writable")]
    writable: bool,
}

/// The number of files, without folders, and their bytes.
#[derive(Serialize, ToSchema)]
#[schema(as = EnvironmentSize)]
pub struct SourceSize {
    count: i64,
    bytes: i64,
}

impl SourceSize {
    pub async fn read(ledger: &Ledger, environment_id: &str) -> store::Result<Self> {
        ledger.source_size(environment_id).await.map(|(count, bytes)| Self { count, bytes })
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = DeclaredPackages)]
struct Declared {
    pip: Vec<PackageSpec>,
    npm: Vec<PackageSpec>,
    apt: Vec<PackageSpec>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[schema(as = EnvironmentRuntime)]
pub struct Runtime {
    /// A minor version, or nothing for the image's default.
    #[serde(default)]
    pub python: String,
}

/// What a version entry and a build record both have.
#[derive(Clone, Serialize, ToSchema)]
#[schema(as = EnvironmentBuildSummary)]
pub struct Summary {
    version: i64,
    /// `building`, `ready` or `failed`.
    status: &'static str,
    /// The step that is running.
    stage: String,
    started_at: i64,
    #[schema(required)]
    finished_at: Option<i64>,
    error: String,
    files: i64,
    bytes: i64,
}

impl Summary {
    pub fn new(build: &Build, stage: String) -> Self {
        Self {
            version: build.version,
            status: match build.finished_at {
                None => "building",
                Some(_) if build.is_ready() => "ready",
                Some(_) => "failed",
            },
            stage,
            started_at: build.started_at / 1000,
            finished_at: build.finished_at.map(|at| at / 1000),
            error: build.error.clone().unwrap_or_default(),
            files: build.files,
            bytes: build.bytes,
        }
    }
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = EnvironmentVersion)]
pub struct Version {
    #[serde(flatten)]
    summary: Summary,
    /// How many it has installed.
    packages: i64,
}

/// Those that are kept, the oldest first.
pub async fn versions(ledger: &Ledger, environment: &Environment) -> store::Result<Vec<Version>> {
    let mut versions = Vec::new();
    for build in ledger.builds(&environment.id).await? {
        let stage = match build.finished_at {
            None => builds::progress(ledger, &environment.tenant, &build.turn_id).await?.stage,
            Some(_) => String::new(),
        };
        versions.push(Version { summary: Summary::new(&build, stage), packages: build.package_count });
    }
    Ok(versions)
}

impl EnvironmentView {
    pub async fn read(ledger: &Ledger, environment: Environment) -> store::Result<Self> {
        let versions = versions(ledger, &environment).await?;
        // Again, so that a build which has just become ready is also the active one.
        let environment = ledger.environment(&environment.tenant, &environment.id).await?.unwrap_or(environment);
        let details = ledger.build_details(&environment.id, environment.active.unwrap_or_default()).await?;
        let build = versions.last().cloned();
        let declared =
            |manager, specs: &[String]| specs.iter().flat_map(|spec| PackageSpec::parse(manager, spec)).collect();
        let mount = environments::mount(&environment);
        let settings = environment.settings;
        Ok(Self {
            files: SourceSize::read(ledger, &environment.id).await?,
            id: environment.id,
            object: EnvironmentObject,
            name: settings.name,
            slug: environment.slug,
            description: settings.description,
            entry: settings.entry,
            status: match (build.as_ref().map(|build| build.summary.status), environment.active) {
                (Some("building"), _) => "building",
                (_, Some(_)) => "ready",
                (Some(_), None) => "failed",
                (None, None) => "empty",
            },
            mount,
            version: environment.active,
            latest_version: build.as_ref().map(|build| build.summary.version),
            packages: details.packages.unwrap_or_default(),
            declared: Declared {
                pip: declared(Manager::Pip, &settings.packages.pip),
                npm: declared(Manager::Npm, &settings.packages.npm),
                apt: declared(Manager::Apt, &settings.packages.apt),
            },
            runtime: Runtime { python: settings.python },
            versions,
            build,
            created_at: environment.created_at,
            updated_at: environment.updated_at,
            harness: settings.harness.unwrap_or_default(),
            writable: environment.definition.is_none(),
        })
    }
}
