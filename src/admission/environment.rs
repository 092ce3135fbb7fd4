//! The environment that a turn reads.

use super::settings::HarnessSettings;
use super::{Admission, Denial};
use crate::cluster::Tenant;
use crate::crd::Harness;
use crate::environments;
use crate::link::EngineMount;
use crate::store::{Environment, EnvironmentPlan};

/// A version of an environment that is ready.
#[derive(Clone, Debug, PartialEq)]
pub struct Attached {
    pub plan: EnvironmentPlan,
    entry: String,
}

impl Admission {
    /// Whether the harness's own environment, if it has one, is ready.
    pub async fn check_environment(&self, tenant: &Tenant, harness: &Harness) -> Result<(), Denial> {
        let Some(environment) = &harness.spec.environment else { return Ok(()) };
        self.attach(&tenant.namespace, &environment.name, None).await.map(drop)
    }

    /// A session keeps the version that its `last` turn had, for as long as that is kept.
    pub(super) async fn attach(
        &self,
        tenant: &str,
        reference: &str,
        last: Option<&EnvironmentPlan>,
    ) -> Result<Attached, Denial> {
        let environment = self.ledger.environment(tenant, reference).await?;
        let environment = environment.ok_or_else(|| Denial::EnvironmentNotFound(reference.to_owned()))?;
        let mut version = environment.active;
        if let Some(last) = last.filter(|last| last.id == environment.id && Some(last.version) != version)
            && self.ledger.version_root(&last.id, last.version).await?.is_some()
        {
            version = Some(last.version);
        }
        let Some(version) = version else { return Err(self.not_ready(environment).await?) };
        let mount = environments::mount(&environment);
        let plan = EnvironmentPlan { id: environment.id, mount, version, is_build: false };
        Ok(Attached { plan, entry: environment.settings.entry })
    }

    async fn not_ready(&self, environment: Environment) -> Result<Denial, Denial> {
        let why = match self.ledger.builds(&environment.id).await?.pop() {
            None => "It has never been built.",
            Some(build) if build.finished_at.is_none() => "It is being built.",
            Some(_) => "Its build failed.",
        };
        Ok(Denial::EnvironmentNotReady { slug: environment.slug, why })
    }
}

impl HarnessSettings {
    pub(super) fn add_environment(&mut self, Attached { plan, entry }: &Attached) {
        let mut text = format!(
            "The project is at {}, and $PROJECT_ROOT names that folder. It is read-only and shared with other sessions. \
             Its dependencies are installed and first on PATH, so do not install them again. \
             Write everything, also any other package that you need, in your working directory.",
            plan.mount
        );
        if !entry.is_empty() {
            text += &format!(" Its owner says that it is run like this:\n{entry}");
        }
        self.instructions.push(text);
        if let Some(engine) = &mut self.setup.engine {
            engine.mounts.push(EngineMount {
                alias: "project_environment".into(),
                path: plan.mount.clone(),
                description: format!("The project at {}.", plan.mount),
                ..EngineMount::default()
            });
        }
        self.environment = Some(plan.clone());
    }
}
