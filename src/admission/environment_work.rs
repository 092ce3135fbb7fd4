//! Admits the turns that import and build environments. They have no agent, and otherwise run as a harness's task does.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use serde_json::json;
use url::Url;

use super::files::Files;
use super::settings::HarnessSettings;
use super::{Admission, Denial, Source, Submission, choose_harness, git, limits};
use crate::checkpoint::Root;
use crate::cluster::Tenant;
use crate::config::Environments;
use crate::crd::GitSpec;
use crate::environments::{self, source};
use crate::link::{Attachment, BuildOrder, EnvironmentOrder};
use crate::net::Destination;
use crate::store::{Admitted, Build, Environment, EnvironmentPlan, Grant, Opening, Receipt, Upload};
use crate::turn::LiveTurn;
use crate::uhp::{TaskRequest, id};

const TIMEOUT_SECONDS: u32 = 1800;

/// What a project is imported from.
pub enum Origin {
    Archive(Upload),
    /// A URL, and a branch or a tag.
    Repository((String, Option<String>)),
}

struct Work {
    turn_id: String,
    order: EnvironmentOrder,
    /// The version that it builds.
    environment: Option<EnvironmentPlan>,
    /// What the workspace starts from.
    root: Root,
    files: Files,
    repository: Option<(String, Option<String>)>,
}

impl Admission {
    /// Starts a turn that leaves the project's files in its workspace.
    pub async fn start_import(
        &self,
        tenant: &Tenant,
        environment: &Environment,
        origin: Origin,
    ) -> Result<Arc<LiveTurn>, Denial> {
        let mut work = Work {
            turn_id: id::new_response(),
            order: EnvironmentOrder::Import,
            environment: None,
            root: Root::default(),
            files: Files::default(),
            repository: None,
        };
        match origin {
            Origin::Repository(repository) => work.repository = Some(repository),
            Origin::Archive(upload) => {
                work.files.grants.push(upload.grant());
                work.files.attachments.push(Attachment {
                    path: "archive".into(),
                    chunks: upload.chunks,
                    is_image: false,
                });
            }
        }
        self.admit_work(tenant, environment, work).await
    }

    /// Starts the build of the next version, from the source as it is now.
    pub async fn start_build(&self, tenant: &Tenant, environment: &Environment) -> Result<Build, Denial> {
        let turn_id = id::new_response();
        let build = self.ledger.begin_build(environment, &turn_id).await?.ok_or(Denial::EnvironmentBusy)?;
        let staged = id::random("source");
        let admitted = self.admit_build(tenant, environment, &build, &staged).await;
        // Both are also cleared up in time.
        let _ = self.ledger.delete_owner(&staged).await;
        if admitted.is_err() {
            let _ = self.ledger.withdraw_build(&turn_id).await;
        }
        admitted.map(|()| build)
    }

    /// `staged` is the id under which the source's pages wait for the turn.
    async fn admit_build(
        &self,
        tenant: &Tenant,
        environment: &Environment,
        build: &Build,
        staged: &str,
    ) -> Result<(), Denial> {
        let files = self.ledger.source_files(&environment.id).await?;
        let (root, pages) = source::as_checkpoint(&files);
        let packs = files.iter().flat_map(|file| file.chunks.iter().flatten()).map(|chunk| chunk.pack);
        let grants = vec![
            Grant { from: environment.id.clone(), digests: packs.collect() },
            Grant { from: staged.to_owned(), digests: pages.iter().map(|page| page.digest).collect() },
        ];
        self.blobs.stage(&tenant.namespace, staged, pages).await?;
        let settings = &environment.settings;
        let platform = &self.config.environments;
        let order = BuildOrder {
            packages: settings.packages.clone(),
            python: settings.python.clone(),
            apt_sources: platform.apt_sources.clone(),
            variables: registry_variables(platform),
        };
        let mount = environments::mount(environment);
        let work = Work {
            turn_id: build.turn_id.clone(),
            order: EnvironmentOrder::Build(order.into()),
            environment: Some(EnvironmentPlan {
                id: environment.id.clone(),
                mount,
                version: build.version,
                is_build: true,
            }),
            root,
            files: Files { attachments: Vec::new(), grants },
            repository: settings.git.clone(),
        };
        self.admit_work(tenant, environment, work).await.map(drop)
    }

    async fn admit_work(
        &self,
        tenant: &Tenant,
        environment: &Environment,
        work: Work,
    ) -> Result<Arc<LiveTurn>, Denial> {
        let harness = choose_harness(tenant, environment.settings.harness.as_deref(), None)?;
        let (model, route) = self.check_harness(tenant, &harness, None)?;
        let request = TaskRequest { timeout_seconds: Some(TIMEOUT_SECONDS), ..TaskRequest::default() };
        let settings = HarnessSettings { environment: work.environment, ..HarnessSettings::default() };
        let mut plan = self.plan(tenant, &request, &harness, self.catalog.model(model, &route), &settings);
        // Sessions write to those volumes and services, and a build must see nothing of a session.
        plan.mounts.clear();
        plan.pod.services.clear();
        plan.notify.clear();
        plan.has_setup = false;
        plan.egress.extend(registry_hosts(&self.config.environments));

        let source = Source::Api(Box::new(Submission {
            receipt: Receipt::Key(work.turn_id.clone()),
            response_id: work.turn_id,
            principal: format!("environment:{}", environment.slug),
            scope: None,
            openai_client: None,
            transcript: None,
            message_id: None,
        }));
        let opening = Opening { checkpoint: Some(work.root), ..Opening::default() };
        let mut new = self.new_turn(request, source, &harness, plan, (work.files, settings), Some(opening));
        new.head.metadata.insert("session_id".into(), json!(new.session_id));
        new.prompt.setup_command = None;
        new.prompt.environment_order = Some(work.order);
        if let Some((url, start)) = work.repository {
            // The harness lends its credential, and none of its habits.
            let access = harness.spec.git.clone().map(|git| GitSpec { start: None, pull_request: None, ..git });
            let asked = GitSpec { url: Some(url), start, depth: Some(1), push: Some(false), ..GitSpec::default() };
            git::apply(&mut new, tenant, access.as_ref(), Some(asked), None)?;
        }
        match self.ledger.admit(new, limits(tenant, Some(&harness.name_any()), false)).await? {
            Admitted::Turn(turn) => Ok(self.hub.open_new(*turn)),
            Admitted::OverLimit(excess) => Err(excess.into()),
            // Its files were replaced after they were read.
            _ => Err(Denial::EnvironmentBusy),
        }
    }
}

/// What leads pip and npm to the platform's registries.
fn registry_variables(platform: &Environments) -> BTreeMap<String, String> {
    let plain_index = Url::parse(&platform.pip_index).ok().filter(|url| url.scheme() == "http");
    let all = [
        ("PIP_INDEX_URL", platform.pip_index.as_str()),
        ("PIP_TRUSTED_HOST", plain_index.as_ref().and_then(Url::host_str).unwrap_or_default()),
        ("NPM_CONFIG_REGISTRY", &platform.npm_registry),
    ];
    all.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name.into(), value.into())).collect()
}

/// Rules for egress. The tenant's allowed hosts bound them, as they do a harness's own.
fn registry_hosts(platform: &Environments) -> Vec<String> {
    let words = platform.apt_sources.iter().flat_map(|line| line.split_whitespace());
    let urls =
        words.chain([platform.pip_index.as_str(), &platform.npm_registry]).filter_map(|url| Url::parse(url).ok());
    let hosts = urls.filter_map(|url| Destination::of(&url)).map(|host| host.to_string());
    hosts.chain(platform.extra_hosts.iter().cloned()).collect()
}
