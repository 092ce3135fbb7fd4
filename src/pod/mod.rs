//! Session Pods: their spec, their health, and their runners.

mod environment;
pub mod events;
pub mod health;
mod limits;
mod log;
mod presence;
pub mod quota;
mod room;
mod runner;
mod services;
pub mod spec;

pub use limits::excess;
pub use log::{follow_log, read_hello};
pub use presence::{Sighting, connect, find, locate, look_up, lost, watch_for_loss};
pub use room::{is_leaving, will_have_room};
pub use runner::{Runner, TRANSFER_ALLOWANCE};

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::json;
use uuid::Uuid;

use crate::cluster::{Tenant, call, status_code};
use crate::crd::{POOL_LABEL, SESSION_LABEL};
use crate::link::Binding;
use crate::store;

/// A name for a new Pod: the harness's name and a random part, short enough to be a host name.
pub fn new_name(harness: &str) -> String {
    let stem = harness[..harness.floor_char_boundary(46)].replace('.', "-");
    format!("{}-{}", stem.trim_end_matches('-'), &Uuid::new_v4().simple().to_string()[20..])
}

/// Whether the Pod was built as `plan` would have it.
pub fn fits(tenant: &Tenant, binding: &Binding, plan: &store::Plan) -> bool {
    let pod = tenant.pods.get(&binding.pod_name);
    pod.is_some_and(|pod| pod.annotations().get(spec::SHAPE_ANNOTATION) == Some(&plan.pod_shape()))
}

/// Mirrors the ledger on a session's Pod: whose it is, and whether a turn is running that autoscalers
/// should wait for. If that fails, garbage collection tries again.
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

/// Deletes a Pod. If that fails, garbage collection tries again.
pub async fn delete(tenant: &Tenant, name: &str) {
    match call(tenant.pods.api.delete(name, &DeleteParams::default())).await {
        Err(error) if status_code(&error) != Some(404) => tracing::warn!(pod = name, %error, "cannot delete a Pod"),
        _ => {}
    }
}

/// Deletes a Pod without waiting for the API server.
pub fn delete_in_background(tenant: &Arc<Tenant>, name: String) {
    let tenant = tenant.clone();
    tokio::spawn(async move { delete(&tenant, &name).await });
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_harness_name_gives_a_dns_label() {
        let name = super::new_name(&format!("{}.{}", "a".repeat(45), "b".repeat(200)));
        assert_eq!(name.split('-').map(str::len).collect::<Vec<_>>(), [45, 12]);
    }
}
