//! A harness's services, as native sidecars: init containers that keep running. The kubelet starts the runner only
//! after each has passed its startup probe, so a Pod that has a runner is ready, whether it is warm or new.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::spec::{SHARED_MEMORY, confinement, literal, resources, variable};
use crate::config::SessionPod;
use crate::crd::Service;

/// Starts the name of a service's container.
pub const PREFIX: &str = "service-";
/// One volume has the folders of all services, so that the platform's size limit holds for them together.
pub const VOLUME: &str = "services";
const PROBE_TIMEOUT_SECONDS: u32 = 5;
/// A day of tries. The deadline is the operator's own, for the whole Pod.
const PROBE_TRIES: u32 = 86_400;

pub fn container(service: &Service, platform: &SessionPod) -> Value {
    let asked = service.writable_paths.iter().map(|path| path.trim_end_matches('/'));
    let folders: BTreeSet<_> = asked.chain(["/tmp"]).filter(|path| *path != SHARED_MEMORY).collect();
    let mount =
        |(index, path)| json!({"name": VOLUME, "mountPath": path, "subPath": format!("{}/{index}", service.name)});
    let shared_memory = json!({"name": "shm", "mountPath": SHARED_MEMORY});
    let mounts: Vec<_> = folders.into_iter().enumerate().map(mount).chain([shared_memory]).collect();
    let words =
        |words: &[String]| (!words.is_empty()).then(|| words.iter().map(|word| literal(word)).collect::<Vec<_>>());
    let probe = service.readiness_probe.as_ref().map(|probe| {
        json!({
            "exec": probe.exec.as_ref().map(|exec| json!({"command": words(&exec.command)})),
            "tcpSocket": probe.tcp_socket,
            "httpGet": probe.http_get,
            "periodSeconds": 1,
            "timeoutSeconds": PROBE_TIMEOUT_SECONDS,
            "failureThreshold": PROBE_TRIES,
        })
    });
    let mut security = confinement();
    security["runAsUser"] = json!(service.run_as_user);
    json!({
        "name": format!("{PREFIX}{}", service.name),
        "image": service.image,
        "imagePullPolicy": platform.image_pull_policy,
        "restartPolicy": "Always",
        "command": words(&service.command),
        "args": words(&service.args),
        "env": service.env.iter().map(variable).collect::<Vec<_>>(),
        "startupProbe": probe,
        "resources": resources(&platform.resources, service.resources.as_ref()),
        "volumeMounts": mounts,
        "securityContext": security,
        "terminationMessagePolicy": "FallbackToLogsOnError",
    })
}
