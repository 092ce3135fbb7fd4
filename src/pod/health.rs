//! Reads a Pod's status.

use std::net::IpAddr;

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStateWaiting, ContainerStatus, Pod, PodStatus};

use super::services;
use crate::link::{CONTAINER, Cause, Failure, end_of};

/// Leaves room for a sentence in a failure's message.
const QUOTED_LOG_BYTES: usize = 768;

/// How the kubelet words an eviction for a volume's limit, a Pod's and a container's.
const FULL_DISK: [&str; 3] =
    ["EmptyDir volume", "ephemeral local storage usage exceeds", "local ephemeral storage limit"];
/// A registry's answers and the network's failures that pass by themselves, in lower case.
const PASSING_PULL_ERRORS: [&str; 14] = [
    "too many requests",
    "toomanyrequests",
    "quota exceeded",
    "internal server error",
    "bad gateway",
    "service unavailable",
    "gateway timeout",
    "gateway time-out",
    "i/o timeout",
    "handshake timeout",
    "deadline exceeded",
    "connection reset",
    "unexpected eof",
    "server misbehaving",
];

#[derive(Debug, PartialEq)]
pub enum Health {
    Starting,
    /// The scheduler's message.
    Unschedulable(String),
    /// The registry is overloaded or out of reach, and the kubelet will try it again.
    PullDelayed(String),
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
        if FULL_DISK.iter().any(|sign| message.contains(sign)) {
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
            return held_up(failure);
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
        .or_else(|| service_statuses(status).find_map(|(name, container)| failed_service(name, container)))
        .map(held_up)
        .or_else(|| unschedulable(status))
        .unwrap_or(Health::Starting)
}

fn held_up(failure: Failure) -> Health {
    let message = failure.message.to_lowercase();
    match failure.cause == Cause::ImagePullFailed && PASSING_PULL_ERRORS.iter().any(|sign| message.contains(sign)) {
        true => Health::PullDelayed(failure.message),
        false => Health::Stuck(failure),
    }
}

/// Before Kubernetes 1.32, a back-off does not repeat the error that caused it.
pub fn is_unexplained_back_off(failure: &Failure) -> bool {
    failure.message.contains("ImagePullBackOff") && !failure.message.contains("ErrImagePull")
}

/// The service that a starting Pod waits for.
pub fn awaited_service(pod: &Pod) -> Option<&str> {
    let is_probed = |container: &ContainerStatus| {
        container.started != Some(true) && container.state.as_ref().is_some_and(|state| state.running.is_some())
    };
    service_statuses(pod.status.as_ref()?).find(|(_, container)| is_probed(container)).map(|(name, _)| name)
}

fn service_statuses(status: &PodStatus) -> impl Iterator<Item = (&str, &ContainerStatus)> {
    let containers = status.init_container_statuses.iter().flatten();
    containers.filter_map(|container| Some((container.name.strip_prefix(services::PREFIX)?, container)))
}

/// For a Pod whose runner has yet to start. After that, the kubelet restarts a service and the session goes on.
fn failed_service(name: &str, container: &ContainerStatus) -> Option<Failure> {
    let states = || [&container.state, &container.last_state].into_iter().flatten();
    let Some(ended) = states().find_map(|state| state.terminated.as_ref()) else {
        let failure = stuck(container.state.as_ref()?.waiting.as_ref()?)?;
        return Some(Failure::new(failure.cause, format!("Service '{name}' cannot start. {}", failure.message)));
    };
    let code = ended.exit_code;
    let reason = text(&ended.reason);
    let log = end_of(text(&ended.message).trim(), QUOTED_LOG_BYTES);
    Some(Failure::new(Cause::PodStartFailed, format!("Service '{name}' ended with exit code {code} ({reason}). {log}")))
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

fn ended(container: &ContainerStateTerminated) -> Failure {
    match text(&container.reason) {
        "OOMKilled" => Failure::new(Cause::OOMKilled, "The session exceeded its memory limit."),
        reason => {
            let code = container.exit_code;
            let message = text(&container.message);
            Failure::new(Cause::Interrupted, format!("The runner ended with exit code {code} ({reason}). {message}"))
        }
    }
}

fn stuck(container: &ContainerStateWaiting) -> Option<Failure> {
    let reason = text(&container.reason);
    let message = text(&container.message);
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
        for answer in ["429 Too Many Requests", "503 Service Unavailable", "toomanyrequests: rate limit", "i/o timeout"]
        {
            assert_eq!(waiting("ErrImagePull", answer), None);
        }
        assert_eq!(waiting("ImagePullBackOff", "Back-off pulling image: ErrImagePull: 502 Bad Gateway"), None);
        assert_eq!(waiting("ErrImagePull", "app:429-503: 401 Unauthorized"), Some(Cause::ImagePullFailed));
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
        for message in [
            "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ",
            r#"Container session exceeded its local ephemeral storage limit "1Gi". "#,
        ] {
            assert_eq!(evicted(message), Cause::WorkspaceTooLarge);
        }
        assert_eq!(evicted("The node was low on resource: ephemeral-storage."), Cause::Interrupted);
        assert_eq!(evicted("The node was low on resource: memory."), Cause::Interrupted);
    }

    #[test]
    fn a_service_that_ends_fails_only_a_pod_that_is_starting() {
        let ended = json!({"terminated": {"exitCode": 1, "reason": "Error", "message": "no such folder\n"}});
        let service =
            json!({"name": "service-db", "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": ended});
        let mut status = json!({"initContainerStatuses": [service], "podIP": "127.0.0.1"});
        let failure =
            Failure::new(Cause::PodStartFailed, "Service 'db' ended with exit code 1 (Error). no such folder");
        assert_eq!(of_status(status.clone()), Health::Stuck(failure));
        status["containerStatuses"] = json!([{"name": CONTAINER, "state": {"running": {}}}]);
        assert_eq!(of_status(status), Health::Running([127, 0, 0, 1].into()));
    }

    #[test]
    fn a_pod_that_preempts_is_not_unschedulable() {
        let mut status = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "full"}]});
        assert_eq!(of_status(status.clone()), Health::Unschedulable("full".into()));
        status["nominatedNodeName"] = json!("node");
        assert_eq!(of_status(status), Health::Starting);
    }
}
