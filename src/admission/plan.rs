//! What a turn takes from its request, its harness and the platform, in that order.

use kube::ResourceExt;

use super::Admission;
use super::settings::HarnessSettings;
use crate::cluster::Tenant;
use crate::crd::Harness;
use crate::link::{Model, Transport, TurnOptions};
use crate::provider::{Allowance, Hosted};
use crate::store::{EnginePlan, MemoryOwner, Plan, label_text};
use crate::text::clip;
use crate::uhp::TaskRequest;

/// Usage is kept for good, and so is each value that it is counted by.
const MAX_LABEL_BYTES: usize = 256;

impl Admission {
    pub fn plan(
        &self,
        tenant: &Tenant,
        request: &TaskRequest,
        harness: &Harness,
        model: Model,
        settings: &HarnessSettings,
    ) -> Plan {
        let spec = &harness.spec;
        let defaults = &self.config.tasks;
        let per_task = [spec.budget.unwrap_or_default().task, tenant.policy().budget.task];
        let label = |key: &String| Some((key.clone(), clip(&label_text(request.metadata.get(key)?)?, MAX_LABEL_BYTES)));
        Plan {
            budget: per_task.into_iter().flatten().fold(request.budget, Allowance::tighter),
            egress: spec.egress.clone().unwrap_or_default().hosts,
            is_proxied: self.config.network_policy || spec.egress.is_some(),
            git: None,
            has_check: false,
            check_retries: 0,
            has_setup: spec.setup.is_some(),
            harness: harness.name_any(),
            base: spec.base.clone(),
            own_model: spec.models.iter().find(|own| own.name == model.name).cloned(),
            options: TurnOptions {
                model: model.name,
                api: model.api,
                capabilities: model.capabilities,
                effort: request.effort,
                max_output_tokens: request.max_output_tokens,
                retry_seconds: defaults.provider_retry_seconds,
                max_step: request.max_step.or(spec.max_step),
                timeout_seconds: request.timeout_seconds.or(spec.timeout_seconds).unwrap_or(defaults.timeout_seconds),
                stall_seconds: spec.stall_seconds.unwrap_or(defaults.stall_seconds),
                hosted: Hosted::default(),
                max_output_bytes: defaults.max_output_bytes,
                // What is not to be stored must not reach a log shipper either.
                transport: if request.store { self.config.events.transport } else { Transport::Direct },
            },
            servers: settings.servers.clone(),
            engine: settings.engine.clone().map(|engine| {
                let user = request.user.as_deref().map(MemoryOwner::of_user);
                EnginePlan { memory: engine.memory.map(|otherwise| user.unwrap_or(otherwise)), ..engine }
            }),
            mounts: spec.enabled_mounts().cloned().collect(),
            env: spec.env.clone(),
            pod: spec.pod.clone().unwrap_or_default(),
            traceparent: request.traceparent.clone(),
            user: request.user.clone(),
            labels: tenant.policy().usage_keys.iter().filter_map(label).collect(),
            notify: spec.notify.clone(),
            openai_client: None,
            batch: None,
            environment: settings.environment.clone(),
            memory: settings.memory.clone(),
            keep_model_calls_hours: spec.keep_model_calls.filter(|_| request.store).map(|keep| keep.hours),
        }
    }
}
