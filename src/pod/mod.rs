//! Session Pods: their spec, their health, and getting one ready for a first turn.

pub mod events;
pub mod health;
mod limits;
mod log;
pub mod quota;
mod runner;
mod services;
pub mod spec;

pub use limits::excess;
pub use log::{follow_log, read_hello};
pub use runner::{Runner, TRANSFER_ALLOWANCE};

use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::json;
use tokio::time::timeout;
use uuid::Uuid;

use self::health::{Health, health};
use crate::checkpoint::Digest;
use crate::cluster::{Keyring, Tenant, call, status_code};
use crate::config::Config;
use crate::crd::{POOL_LABEL, SESSION_LABEL};
use crate::link::{Binding, Cause, Failure};
use crate::store;

/// The harness's name and a random part, short enough to be a host name.
pub fn new_name(harness: &str) -> String {
    let stem = harness[..harness.floor_char_boundary(46)].replace('.', "-");
    format!("{}-{}", stem.trim_end_matches('-'), &Uuid::new_v4().simple().to_string()[20..])
}

/// A Pod that has not ended.
pub struct Presence {
    /// `None` while its state is unknown.
    pub address: Option<IpAddr>,
    /// What is left of its grace period, if it is being deleted.
    pub leaving_in: Option<Duration>,
}

/// Where a Pod that has been running is, or how it was lost.
pub fn locate(tenant: &Tenant, binding: &Binding) -> Result<Presence, Failure> {
    let deleted = || Failure::new(Cause::Interrupted, format!("Pod '{}' was deleted or evicted.", binding.pod_name));
    let pod = tenant.pods.get(&binding.pod_name).filter(|pod| pod.metadata.uid.as_ref() == Some(&binding.pod_uid));
    let pod = pod.ok_or_else(deleted)?;
    // A Pod on a lost node stays in the API for ever.
    let left = pod.metadata.deletion_timestamp.as_ref().map(|end| u64::try_from(end.0.as_millisecond() - store::now()));
    let leaving_in = left.transpose().map_err(|_| deleted())?.map(Duration::from_millis);
    match health(&pod) {
        Health::Ended(failure) if leaving_in.is_some() && failure.cause == Cause::Interrupted => Err(deleted()),
        Health::Ended(failure) => Err(failure),
        Health::Running(address) => Ok(Presence { address: Some(address), leaving_in }),
        _ => Ok(Presence { address: None, leaving_in }),
    }
}

/// Resolves once the Pod has ended, and so has had its chance to save its session.
pub async fn lost(tenant: &Tenant, binding: &Binding) -> Failure {
    let mut changes = tenant.pods.watch(&binding.pod_name);
    loop {
        match locate(tenant, binding) {
            Ok(presence) => _ = timeout(presence.leaving_in.unwrap_or(Duration::MAX), changes.changed()).await,
            Err(failure) => return failure,
        }
    }
}

/// Whether the Pod was built as `plan` would have it.
pub fn fits(tenant: &Tenant, binding: &Binding, plan: &store::Plan) -> bool {
    let pod = tenant.pods.get(&binding.pod_name);
    pod.is_some_and(|pod| pod.annotations().get(spec::SHAPE_ANNOTATION) == Some(&plan.pod_shape()))
}

/// Equal for plans that could use the same warm Pod. A Pod reads its Secrets when it starts.
pub fn fit(config: &Config, keyring: &Keyring, tenant: &Tenant, plan: &store::Plan) -> String {
    let variables = plan.env.iter().chain(plan.pod.service_variables());
    let secrets =
        variables.filter_map(|variable| tenant.secrets.get(&variable.value_from.as_ref()?.secret_key_ref.name));
    let versions: Vec<_> = secrets.map(|secret| secret.resource_version()).collect();
    let key = keyring.identity.public_key().to_string();
    let platform = format!(
        "{:?}",
        (config.bases.get(&plan.base), &config.sessions.pod, &config.runner_image, &config.trusted_ca, key)
    );
    Digest::of(json!([plan.harness, plan.pod_shape(), versions, platform]).to_string().as_bytes()).to_string()
}

/// Mirrors the ledger on a session's Pod: whose it is, and whether a turn is running that autoscalers
/// should wait for. A failure is left to the next sweep.
pub async fn mark(tenant: &Tenant, name: &str, session_id: &str, is_busy: bool) {
    let is_marked = |pod: &Pod| {
        pod.labels().contains_key(SESSION_LABEL) && pod.annotations().contains_key(spec::DO_NOT_DISRUPT) == is_busy
    };
    if tenant.pods.get(name).is_some_and(|pod| !is_marked(&pod)) {
        let patch = Patch::Merge(json!({"metadata": {
            "labels": {SESSION_LABEL: session_id, POOL_LABEL: null},
            "annotations": {spec::SAFE_TO_EVICT: (!is_busy).to_string(), spec::DO_NOT_DISRUPT: is_busy.then_some("true")},
        }}));
        let patched = call(tenant.pods.api.patch_metadata(name, &PatchParams::default(), &patch)).await;
        let _ = patched.inspect_err(|error| tracing::debug!(pod = name, %error, "cannot label a Pod"));
    }
}

pub fn connect(keyring: &Keyring, tenant: &Tenant, binding: &Binding) -> Result<Runner, Failure> {
    let lost = |why: &str| Failure::new(Cause::Interrupted, format!("Pod '{}' {why}.", binding.pod_name));
    let address = locate(tenant, binding)?.address.ok_or_else(|| lost("is not running"))?;
    let key = binding.runner_key.parse().map_err(|_| lost("has an unreadable key"))?;
    Ok(Runner::new(&keyring.identity, address, key))
}

/// A failure is left to the next sweep.
pub async fn delete(tenant: &Tenant, name: &str) {
    match call(tenant.pods.api.delete(name, &DeleteParams::default())).await {
        Err(error) if status_code(&error) != Some(404) => tracing::warn!(pod = name, %error, "cannot delete a Pod"),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_harness_name_gives_a_dns_label() {
        let name = super::new_name(&format!("{}.{}", "a".repeat(45), "b".repeat(200)));
        assert_eq!(name.split('-').map(str::len).collect::<Vec<_>>(), [45, 12]);
    }
}
