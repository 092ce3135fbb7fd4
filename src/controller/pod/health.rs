//! Reads a Pod's status.

use std::net::IpAddr;

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStateWaiting, Pod, PodStatus};

use crate::link::{CONTAINER, Cause, Failure};

#[derive(Debug, PartialEq)]
pub enum Health {
    Starting,
    /// The scheduler's message.
    Unschedulable(String),
    /// It will not start without someone's help.
    Stuck(Failure),
    Running(IpAddr),
    Ended(Failure),
}

pub fn health(pod: &Pod) -> Health {
    let Some(status) = &pod.status else { return Health::Starting };
    // Set by the kubelet when it evicts or refuses a Pod, and more telling than the container's exit.
    if let (Some("Failed"), Some(reason)) = (status.phase.as_deref(), &status.reason) {
        let message = text(&status.message);
        if message.contains("EmptyDir volume") {
            return Health::Ended(Failure::new(
                Cause::WorkspaceTooLarge,
                format!("The session filled its disk. {message}"),
            ));
        }
        return Health::Ended(Failure::new(Cause::Interrupted, format!("{reason}: {message}")));
    }
    for injector in
        status.init_container_statuses.iter().flatten().filter(|container| container.name.starts_with("inject-"))
    {
        let state = injector.state.clone().unwrap_or_default();
        let failed = state.terminated.filter(|ended| ended.exit_code != 0);
        let failed = failed.map(|ended| {
            Failure::new(Cause::PodStartFailed, format!("{} failed: {}", injector.name, text(&ended.message)))
        });
        if let Some(failure) = failed.or_else(|| state.waiting.as_ref().and_then(stuck)) {
            return Health::Stuck(failure);
        }
    }
    // Only the runner's container counts: an injected sidecar is not the session.
    let container = status.container_statuses.iter().flatten().find(|container| container.name == CONTAINER);
    let state = container.and_then(|container| container.state.clone()).unwrap_or_default();
    if let Some(terminated) = &state.terminated {
        return Health::Ended(ended(terminated));
    }
    if matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) {
        return Health::Ended(Failure::new(Cause::Interrupted, "The Pod has stopped."));
    }
    if let (Some(_), Ok(address)) = (&state.running, text(&status.pod_ip).parse()) {
        return Health::Running(address);
    }
    state
        .waiting
        .as_ref()
        .and_then(stuck)
        .map(Health::Stuck)
        .or_else(|| unschedulable(status))
        .unwrap_or(Health::Starting)
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

fn ended(container: &ContainerStateTerminated) -> Failure {
    match text(&container.reason) {
        "OOMKilled" => Failure::new(Cause::OOMKilled, "The session exceeded its memory limit."),
        reason => {
            let (code, message) = (container.exit_code, text(&container.message));
            Failure::new(Cause::Interrupted, format!("The runner ended with exit code {code} ({reason}). {message}"))
        }
    }
}

fn stuck(container: &ContainerStateWaiting) -> Option<Failure> {
    let (reason, message) = (text(&container.reason), text(&container.message));
    let cause = match reason {
        // Both are the kubelet's own throttles, and pass by themselves.
        _ if message.contains("pull QPS exceeded") || message.contains("failed to sync") => return None,
        "ErrImagePull"
        | "ImagePullBackOff"
        | "InvalidImageName"
        | "ErrImageNeverPull"
        | "ImageInspectError"
        | "RegistryUnavailable"
        | "SignatureValidationFailed" => Cause::ImagePullFailed,
        "CreateContainerConfigError" if message.to_lowercase().contains("secret") => Cause::SecretNotFound,
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => Cause::PodStartFailed,
        _ => return None,
    };
    Some(Failure::new(cause, format!("{reason}: {message}")))
}

fn unschedulable(status: &PodStatus) -> Option<Health> {
    let refusal = status.conditions.iter().flatten().find(|condition| text(&condition.reason) == "Unschedulable")?;
    // A nominated node is making room by preemption.
    status.nominated_node_name.is_none().then(|| Health::Unschedulable(text(&refusal.message).to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn of_status(status: Value) -> Health {
        health(&serde_json::from_value(json!({"status": status})).unwrap())
    }

    fn cause(state: Value) -> Option<Cause> {
        let sidecar = json!({"name": "mesh", "state": {"terminated": {"exitCode": 1}}});
        match of_status(json!({"containerStatuses": [sidecar, {"name": CONTAINER, "state": state}]})) {
            Health::Stuck(failure) | Health::Ended(failure) => Some(failure.cause),
            _ => None,
        }
    }

    #[test]
    fn each_container_state_has_its_cause() {
        let waiting = |reason, message| cause(json!({"waiting": {"reason": reason, "message": message}}));
        assert_eq!(waiting("ContainerCreating", ""), None);
        assert_eq!(waiting("ErrImagePull", "not found"), Some(Cause::ImagePullFailed));
        assert_eq!(waiting("ErrImagePull", "pull QPS exceeded"), None);
        assert_eq!(waiting("CreateContainerConfigError", "secret \"x\" not found"), Some(Cause::SecretNotFound));
        assert_eq!(waiting("CreateContainerConfigError", "failed to sync secret cache"), None);
        assert_eq!(waiting("CreateContainerConfigError", "image will run as root"), Some(Cause::PodStartFailed));
        assert_eq!(cause(json!({"terminated": {"reason": "OOMKilled", "exitCode": 0}})), Some(Cause::OOMKilled));
        assert_eq!(cause(json!({"terminated": {"reason": "Error", "exitCode": 137}})), Some(Cause::Interrupted));
    }

    #[test]
    fn an_eviction_for_a_full_volume_is_the_sessions_own_doing() {
        let evicted = |message| match of_status(json!({"phase": "Failed", "reason": "Evicted", "message": message})) {
            Health::Ended(failure) => failure.cause,
            other => panic!("{other:?}"),
        };
        assert_eq!(
            evicted(r#"Usage of EmptyDir volume "session" exceeds the limit "1Gi". "#),
            Cause::WorkspaceTooLarge
        );
        assert_eq!(evicted("The node was low on resource: memory."), Cause::Interrupted);
    }

    #[test]
    fn a_pod_that_preempts_is_not_unschedulable() {
        let mut status = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "full"}]});
        assert_eq!(of_status(status.clone()), Health::Unschedulable("full".into()));
        status["nominatedNodeName"] = json!("node");
        assert_eq!(of_status(status), Health::Starting);
    }
}
