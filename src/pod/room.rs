//! Whether a Pod that no node takes only has to wait for the operator's own Pods to finish terminating.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;

use crate::store;
use crate::text::quantity;

/// Whether the Pod is being deleted, and may still take room. One on a lost node stays beyond its grace period.
pub fn is_leaving(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.as_ref().is_some_and(|end| end.0.as_millisecond() > store::now())
}

/// Whether the `leaving` Pods hold what the scheduler's `message` says that the nodes lack for `pod`.
pub fn will_have_room(pod: &Pod, message: &str, leaving: &[Arc<Pod>]) -> bool {
    let frees_enough =
        |resource: &str| leaving.iter().map(|other| request(other, resource)).sum::<f64>() >= request(pod, resource);
    let mut lacking = message.split("Insufficient ").skip(1).filter_map(|rest| rest.split([' ', ',']).next());
    !leaving.is_empty()
        && (message.contains("Too many pods") || lacking.any(|resource| frees_enough(resource.trim_end_matches('.'))))
}

fn request(pod: &Pod, resource: &str) -> f64 {
    let containers =
        pod.spec.iter().flat_map(|spec| spec.containers.iter().chain(spec.init_containers.iter().flatten()));
    let requests = containers.filter_map(|container| container.resources.as_ref()?.requests.as_ref()?.get(resource));
    requests.map(|amount| quantity(&amount.0)).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(cpu: &str) -> Arc<Pod> {
        let container = json!({"name": "session", "resources": {"requests": {"cpu": cpu}}});
        serde_json::from_value(json!({"spec": {"containers": [container]}})).unwrap()
    }

    #[test]
    fn only_what_leaving_pods_hold_is_waited_for() {
        let leaving = [pod("500m"), pod("500m")];
        for (cpu, lack, leaving, expected) in [
            ("1", "1 Too many pods.", &leaving[..], true),
            ("1", "1 Too many pods.", &[], false),
            ("1", "1 Insufficient cpu. preemption: none", &leaving, true),
            ("64", "1 Insufficient cpu, 1 node(s) were unschedulable.", &leaving, false),
            ("1", "1 node(s) had untolerated taint {gpu: true}.", &leaving, false),
        ] {
            assert_eq!(
                will_have_room(&pod(cpu), &format!("0/1 nodes are available: {lack}"), leaving),
                expected,
                "{lack}"
            );
        }
    }
}
