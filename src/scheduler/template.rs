//! What each harness's warm Pods are to be made from, kept current as harnesses, Secrets and environments change.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::stream::{self, StreamExt};
use kube::ResourceExt;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::Scheduler;
use crate::admission::{AgentContext, Denial, NextStep, Subject};
use crate::checkpoint::{Digest, MAX_BLOB_BYTES};
use crate::cluster::{Tenant, WarmPod};
use crate::crd::{Harness, POOL_LABEL};
use crate::link::{WarmAccess, WarmUpRequest};
use crate::memory_budget::{MEMORY, Purpose, Reservation};
use crate::store::{BlobError, Grant, Plan};
use crate::uhp::TaskRequest;

/// How often a harness that is not ready is tried, since that may take a call to the API server.
const PERIOD: Duration = Duration::from_secs(5);

pub struct Template {
    /// Changes with all that a Pod is prepared for. It is the value of the Pod's pool label.
    pub id: String,
    /// See [`fit`].
    pub fit: String,
    pub plan: Plan,
    preparation: WarmUpRequest,
    /// The blobs of its stored skills and plugins.
    grants: Vec<Grant>,
    /// The bounds of the pool's size.
    pub min: usize,
    pub max: usize,
    /// The harness's UID and generation.
    made_for: (Option<String>, Option<i64>),
    agent_context: AgentContext,
}

impl Template {
    /// What one of its Pods is told to get ready for, and the memory for sending that.
    pub async fn preparation(
        &self,
        scheduler: &Scheduler,
        tenant: &Tenant,
        pod_name: &str,
    ) -> Result<(WarmUpRequest, Reservation), BlobError> {
        let packs: Vec<_> =
            self.grants.iter().flat_map(|grant| grant.digests.iter().map(|digest| (&grant.from, *digest))).collect();
        let memory = MEMORY.share(&tenant.namespace, Purpose::Task).reserve(3 * packs.len() * MAX_BLOB_BYTES).await;
        let mut preparation = self.preparation.clone();
        for (owner, digest) in packs {
            preparation
                .packs
                .insert(digest, BASE64_STANDARD.encode(scheduler.admission.blobs.get(owner, digest).await?));
        }
        if !self.plan.servers.is_empty() || self.plan.memory.is_some() {
            let pod = WarmPod { tenant: &tenant.namespace, harness: &self.plan.harness, name: pod_name };
            let token = scheduler.keyring.warm_token(&pod);
            preparation.broker = Some(WarmAccess { broker_url: scheduler.broker_address.url().await, token });
        }
        Ok((preparation, memory))
    }
}

/// The templates of the harnesses that have pools and are ready.
#[derive(Default)]
pub struct Templates {
    pub by_harness: HashMap<String, Arc<Template>>,
    /// An outage has kept a template from being made, so a warm Pod that matches none may still be wanted.
    pub is_partial: bool,
}

/// A value that is equal for the plans which could use the same warm Pod. A Pod reads its Secrets when it starts.
pub fn fit(tenant: &Tenant, plan: &Plan) -> String {
    let variables = plan.env.iter().chain(plan.pod.service_variables());
    let secrets =
        variables.filter_map(|variable| tenant.secrets.get(&variable.value_from.as_ref()?.secret_key_ref.name));
    let versions: Vec<_> = secrets.map(|secret| secret.resource_version()).collect();
    json!([plan.harness, plan.base, plan.pod_shape(), versions]).to_string()
}

/// Publishes the tenant's templates, and again after every change that could affect them.
pub async fn follow(scheduler: &Scheduler, tenant: &Tenant, publish: watch::Sender<Arc<Templates>>) {
    let secrets = stream::select(tenant.secrets.changes(), scheduler.admission.catalog.changes());
    let mut changes = std::pin::pin!(stream::select(tenant.harnesses.changes(), secrets).ready_chunks(256));
    let mut maker = Maker { scheduler, tenant, failed_tries: HashMap::new() };
    loop {
        let old = publish.borrow().clone();
        let templates = maker.make_all(&old).await;
        publish.send_replace(Arc::new(templates));
        let _ = timeout(PERIOD, changes.next()).await;
    }
}

struct Maker<'a> {
    scheduler: &'a Scheduler,
    tenant: &'a Tenant,
    /// The recent failures to make a template, by harness.
    failed_tries: HashMap<String, FailedTry>,
}

#[derive(Clone, Copy)]
struct FailedTry {
    at: Instant,
    is_outage: bool,
}

impl Maker<'_> {
    async fn make_all(&mut self, old: &Templates) -> Templates {
        self.failed_tries.retain(|_, failed_try| failed_try.at.elapsed() < PERIOD);
        let mut templates = Templates::default();
        for guarded in self.tenant.harnesses.store.state() {
            let Ok(harness) = &guarded.0 else { continue };
            if harness.spec.pool.is_none()
                || self.scheduler.admission.check_harness(self.tenant, harness, None).is_err()
            {
                continue;
            }
            let name = harness.name_any();
            let earlier = old.by_harness.get(&name).cloned();
            let template = match self.renew(harness, earlier.clone()).await {
                Ok(template) => Some(template),
                Err(FailedTry { is_outage: true, .. }) => {
                    templates.is_partial |= earlier.is_none();
                    earlier
                }
                // The harness's own status says why.
                Err(_) => None,
            };
            templates.by_harness.extend(template.map(|template| (name, template)));
        }
        templates
    }

    /// The `earlier` template if that is still right, or else a new one.
    async fn renew(&mut self, harness: &Harness, earlier: Option<Arc<Template>>) -> Result<Arc<Template>, FailedTry> {
        let failed = |denial: Denial| FailedTry {
            at: Instant::now(),
            is_outage: denial.next_step(Subject::Harness) == NextStep::Retry,
        };
        let agent_context = self.scheduler.admission.usual_agent_context(self.tenant, harness).await.map_err(failed)?;
        let is_current = |template: &Arc<Template>| {
            template.made_for == (harness.uid(), harness.metadata.generation)
                && template.agent_context.needs_same_pod(&agent_context)
                && template.fit == fit(self.tenant, &template.plan)
        };
        if let Some(template) = earlier.filter(is_current) {
            return Ok(template);
        }
        if let Some(failed_try) = self.failed_tries.get(&harness.name_any()) {
            return Err(*failed_try);
        }
        let made = self.make(harness, agent_context).await.map(Arc::new).map_err(failed);
        made.inspect_err(|failed_try| _ = self.failed_tries.insert(harness.name_any(), *failed_try))
    }

    async fn make(&self, harness: &Harness, agent_context: AgentContext) -> Result<Template, Denial> {
        let admission = &self.scheduler.admission;
        let (model_name, route) = admission.check_harness(self.tenant, harness, None)?;
        let model = admission.catalog.model(model_name, &route);
        let base = admission.base(harness)?;
        let settings = admission.read_settings(self.tenant, harness, base, &agent_context).await?;
        let plan = admission.plan(self.tenant, &TaskRequest::default(), harness, model.clone(), &settings);
        let fit = fit(self.tenant, &plan);
        let preparation = WarmUpRequest { model, setup: settings.setup, packs: BTreeMap::new(), broker: None };
        // The spec has the platform's settings in it, which can differ from those of an earlier leader.
        let pod = self.scheduler.build_pod(self.tenant, "", (POOL_LABEL, ""), &plan, base).await;
        let id = Digest::of(json!([fit, preparation, pod]).to_string().as_bytes()).to_string()[..32].to_owned();
        let (min, max) = harness.spec.pool.as_ref().map(|pool| pool.bounds()).unwrap_or_default();
        Ok(Template {
            id,
            fit,
            plan,
            preparation,
            grants: settings.grants,
            min,
            max,
            made_for: (harness.uid(), harness.metadata.generation),
            agent_context,
        })
    }
}
