//! Checks the operator's own Pods and settings.

use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::{ListParams, LogParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::Report;
use crate::cli::installation::{Installation, explain, is_ready};
use crate::cli::{items, text};
use crate::config::{DEFAULTS_KEY, OWN_TENANT_KEY, OWN_TENANT_LABEL, TenantPolicy};

const LOG_LINES: i64 = 5000;

/// Returns the tenants' namespaces.
pub async fn examine(installation: &Installation, wants_logs: bool, report: &mut Report) -> Vec<String> {
    report.archive.add_resources("operator/deployment.json", [json!(installation.deployment)]);
    match installation.pods().await {
        Ok(pods) => {
            judge_pods(installation, &pods, report);
            report.archive.add_resources("operator/pods.json", pods.iter().map(|pod| json!(pod)));
            for pod in pods.iter().filter(|_| wants_logs) {
                collect_logs(installation, &pod.name_any(), report).await;
            }
        }
        Err(error) => {
            report.warning(format!("The operator's Pods were not checked: {}", explain(&error)), ASK_PLATFORM)
        }
    }
    settings(installation, report).await.unwrap_or_else(|error| {
        report.warning(format!("The operator's settings were not checked: {error:#}"), ASK_PLATFORM);
        vec![installation.cluster.default_namespace().to_owned()]
    })
}

const ASK_PLATFORM: &str = "Have someone who may read the operator's namespace run this.";

fn judge_pods(installation: &Installation, pods: &[Pod], report: &mut Report) {
    let namespace = installation.namespace();
    let wanted = installation.deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1);
    let ready = pods.iter().filter(|pod| is_ready(pod)).count();
    let message = format!("The operator in {namespace} has {ready} of {wanted} replicas ready.");
    let describe = format!("See: kubectl -n {namespace} describe deployment/{}", installation.deployment.name_any());
    match ready {
        0 => report.problem(message, describe),
        _ if ready < wanted as usize => report.warning(message, describe),
        _ => report.ok(message),
    }
    for pod in pods.iter().filter(|pod| !is_ready(pod) && pod.metadata.deletion_timestamp.is_none()) {
        let (why, remedy) = diagnose(&json!(pod.status));
        let name = pod.name_any();
        report.problem(format!("Pod {name} {why}"), remedy.replace("POD", &format!("-n {namespace} {name}")));
    }
}

/// What holds a Pod up, and the remedy.
fn diagnose(status: &Value) -> (String, &'static str) {
    let unplaced =
        items(&status["conditions"]).iter().find(|each| each["type"] == "PodScheduled" && each["status"] == "False");
    if let Some(message) = unplaced.map(|condition| text(&condition["message"])) {
        let remedy = match message.contains("PersistentVolumeClaim") {
            true => "Give the cluster a default StorageClass, or set the chart's persistence.storageClass.",
            false => "Add capacity, or loosen the chart's resources, nodeSelector and tolerations.",
        };
        return (format!("fits no node: {message}"), remedy);
    }
    let containers = items(&status["initContainerStatuses"]).iter().chain(items(&status["containerStatuses"]));
    let Some(container) = containers.into_iter().find(|container| container["ready"] != true) else {
        return ("has not started.".into(), "See: kubectl describe pod POD");
    };
    let waiting = &container["state"]["waiting"];
    let remedy = match text(&waiting["reason"]) {
        "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
            "Push the images with 'make images', and check the chart's image.registry, image.tag and pull secrets."
        }
        "CreateContainerConfigError" => "Create the Secret that is named, in the operator's namespace.",
        _ if container["lastState"]["terminated"]["reason"] == "OOMKilled" => {
            "Raise the chart's resources.limits.memory."
        }
        "CrashLoopBackOff" => "Its last words say why: kubectl logs --previous POD",
        _ => "If that lasts, see: kubectl logs POD",
    };
    (format!("is not ready. {} {}", text(&waiting["reason"]), text(&waiting["message"])), remedy)
}

async fn settings(installation: &Installation, report: &mut Report) -> anyhow::Result<Vec<String>> {
    let config = installation.config().await?;
    let policies = installation.document(text(&config["tenantsConfigMap"]), "tenants.yaml").await?;
    let mut tenants: Vec<_> =
        items(&policies["tenants"]).iter().map(|tenant| text(&tenant["namespace"]).to_owned()).collect();
    add_own_tenants(installation, text(&config["tenantsConfigMap"]), &mut tenants, report).await;
    if tenants.is_empty() {
        report.problem("No namespace is a tenant, so no task can run.", "Add one to the chart's tenants.");
    }
    if config["providers"].as_object().is_none_or(|providers| providers.is_empty()) {
        report.warning(
            "No provider is configured, so only harnesses with models of their own can run.",
            "Add one to the chart's providers.",
        );
    }
    // The chart writes this key only if it has something to say.
    let suspect = installation.document(text(&config["tenantsConfigMap"]), "warnings.yaml").await.unwrap_or_default();
    for warning in items(&suspect["warnings"]) {
        report.warning(text(warning), "Correct the chart's values.");
    }
    report.archive.add_json("operator/config.json", config);
    report.archive.add_json("operator/tenants.json", policies);
    Ok(tenants)
}

/// Those that have their own releases, read as the operator reads them.
async fn add_own_tenants(installation: &Installation, list: &str, tenants: &mut Vec<String>, report: &mut Report) {
    let api = Api::<ConfigMap>::namespaced(installation.cluster.clone(), installation.namespace());
    let defaults = installation.document(list, DEFAULTS_KEY).await.unwrap_or_default().to_string();
    for map in
        api.list(&ListParams::default().labels(&format!("{OWN_TENANT_LABEL}={list}"))).await.into_iter().flatten()
    {
        let name = map.name_any();
        let own = map.data.unwrap_or_default().remove(OWN_TENANT_KEY).unwrap_or_default();
        match TenantPolicy::parse_own(&own, &defaults) {
            Ok(policy) if tenants.contains(&policy.namespace) => report.warning(
                format!("ConfigMap {name} has no effect, since {} is a tenant already.", policy.namespace),
                "Keep either its release or its entry in the chart's tenants.",
            ),
            Ok(policy) => tenants.push(policy.namespace),
            Err(error) => report.problem(
                format!("The tenant in ConfigMap {name} cannot be read: {error:#}"),
                "Install its release from the same version as the operator's.",
            ),
        }
    }
}

async fn collect_logs(installation: &Installation, pod: &str, report: &mut Report) {
    for (previous, suffix) in [(false, ""), (true, ".previous")] {
        let options = LogParams { previous, tail_lines: Some(LOG_LINES), ..LogParams::default() };
        if let Ok(log) = installation.pod_api().logs(pod, &options).await {
            report.archive.add_text(&format!("operator/{pod}{suffix}.log"), &log);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_holdup_has_its_own_remedy() {
        let waiting = |reason, last| json!({"containerStatuses": [{"state": {"waiting": {"reason": reason}}, "lastState": {"terminated": {"reason": last}}}]});
        let unbound =
            json!({"type": "PodScheduled", "status": "False", "message": "unbound immediate PersistentVolumeClaims"});
        for (status, word) in [
            (json!({"conditions": [unbound]}), "storageClass"),
            (waiting("ImagePullBackOff", ""), "image.registry"),
            (waiting("CrashLoopBackOff", "OOMKilled"), "memory"),
            (waiting("CrashLoopBackOff", "Error"), "--previous"),
        ] {
            assert!(diagnose(&status).1.contains(word), "{word}");
        }
    }
}
