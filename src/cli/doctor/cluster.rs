//! Checks what a cluster may do to session Pods: its quotas, runtime classes, meshes and address ranges.
//!
//! A check that the user has no right to make is left out.

use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use k8s_openapi::api::core::v1::{Pod, ResourceQuota};
use k8s_openapi::api::node::v1::RuntimeClass;
use kube::api::{ListParams, PostParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::Report;
use crate::cli::installation::Installation;
use crate::cli::{items, text};
use crate::link::CONTAINER;
use crate::text::quantity;

const SESSION_PODS: &str = "app.kubernetes.io/name=uhp-session";
const MESH_PROXIES: [&str; 4] = ["istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane"];

pub async fn examine(installation: &Installation, tenants: &[String], report: &mut Report) {
    let cluster = &installation.cluster;
    let config = installation.config().await.unwrap_or_default();
    if items(&config["privateRanges"]).is_empty() && !config.is_null() {
        examine_ranges(installation, report).await;
    }
    if let Some(class) = config["sessions"]["pod"]["runtimeClassName"].as_str() {
        examine_runtime_class(cluster, class, "The chart's sessions.pod", report).await;
    }
    for namespace in tenants {
        let quotas = Api::<ResourceQuota>::namespaced(cluster.clone(), namespace).list(&ListParams::default()).await;
        quotas.iter().flatten().for_each(|quota| judge_quota(namespace, &json!(quota), report));
        let pods =
            Api::<Pod>::namespaced(cluster.clone(), namespace).list(&ListParams::default().labels(SESSION_PODS)).await;
        let pods: Vec<_> = pods.iter().flatten().map(|pod| json!(pod)).collect();
        judge_pods(namespace, &pods, config["sessions"]["maxBytes"].as_f64().unwrap_or_default(), report);
    }
}

pub async fn examine_runtime_class(cluster: &kube::Client, class: &str, named_by: &str, report: &mut Report) {
    if let Ok(None) = Api::<RuntimeClass>::all(cluster.clone()).get_opt(class).await {
        report.problem(
            format!("{named_by} names the RuntimeClass '{class}', which the cluster lacks."),
            "Choose one of: kubectl get runtimeclasses",
        );
    }
}

async fn examine_ranges(installation: &Installation, report: &mut Report) {
    let deployment = &installation.deployment;
    let pod = deployment.spec.as_ref().and_then(|spec| spec.template.spec.as_ref());
    let account = pod.and_then(|pod| pod.service_account_name.clone()).unwrap_or_else(|| deployment.name_any());
    let user = format!("system:serviceaccount:{}:{account}", installation.namespace());
    let review = json!({"spec": {"user": user, "resourceAttributes": {"resource": "nodes", "verb": "watch"}}});
    let review: SubjectAccessReview = serde_json::from_value(review).expect("the literal above is a review");
    let answer = Api::all(installation.cluster.clone()).create(&PostParams::default(), &review).await;
    if answer.is_ok_and(|answer| answer.status.is_some_and(|status| !status.allowed)) {
        report.warning(
            "The operator may not read the cluster's address ranges, so it takes those that look public for public.",
            "Set the chart's rbac.readClusterRanges, or list them in privateRanges.",
        );
    }
}

fn judge_quota(namespace: &str, quota: &Value, report: &mut Report) {
    let status = &quota["status"];
    let is_of_pods = |name: &str| {
        ["pods", "count/pods"].contains(&name)
            || ["cpu", "memory", "ephemeral-storage"].iter().any(|end| name.ends_with(end))
    };
    let is_full = |(name, hard): &(&String, &Value)| {
        is_of_pods(name) && quantity(text(&status["used"][name])) >= quantity(text(hard))
    };
    if let Some((resource, hard)) = status["hard"].as_object().into_iter().flatten().find(is_full) {
        let name = text(&quota["metadata"]["name"]);
        report.warning(
            format!("ResourceQuota {namespace}/{name} is full, at {resource}: {}, so new sessions wait.", text(hard)),
            "Raise it, or lower the tenant's maxPods so that its tasks wait in order.",
        );
    }
}

/// They show what the cluster's admission has added to them.
fn judge_pods(namespace: &str, pods: &[Value], max_session_bytes: f64, report: &mut Report) {
    let containers =
        || pods.iter().flat_map(|pod| ["containers", "initContainers"].map(|kind| items(&pod["spec"][kind]))).flatten();
    if let Some(proxy) = containers().map(|container| text(&container["name"])).find(|name| MESH_PROXIES.contains(name))
    {
        report.warning(
            format!("A service mesh has added {proxy} to session Pods in {namespace}. It cannot start under their NetworkPolicy."),
            "Keep the mesh out with the chart's sessions.pod.labels, or open its control plane in networkPolicy.extraEgress.",
        );
    }
    let sessions = containers().filter(|container| container["name"] == CONTAINER);
    let mut disks = sessions.filter_map(|container| container["resources"]["limits"]["ephemeral-storage"].as_str());
    if let Some(limit) = disks.find(|limit| quantity(limit) < max_session_bytes) {
        report.warning(
            format!(
                "Session Pods in {namespace} are evicted at {limit} of disk, which is less than a session may hold."
            ),
            "Raise ephemeral-storage in the chart's sessions.pod.resources, or lower sessions.maxBytes.",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(judge: impl FnOnce(&mut Report)) -> String {
        let mut report = Report::default();
        judge(&mut report);
        report.findings.into_iter().map(|finding| finding.message).collect()
    }

    #[test]
    fn only_a_quota_that_is_full_for_pods_is_named() {
        let judge = |used| {
            let status = json!({"hard": {"secrets": "0", "limits.memory": "4Gi"}, "used": {"secrets": "0", "limits.memory": used}});
            messages(|report| judge_quota("a", &json!({"status": status}), report))
        };
        assert_eq!(judge("4095Mi"), "");
        assert!(judge("4096Mi").contains("limits.memory: 4Gi"));
    }

    #[test]
    fn what_admission_added_to_a_pod_is_named() {
        let session = json!({"name": CONTAINER, "resources": {"limits": {"ephemeral-storage": "1Gi"}}});
        let pod = json!({"spec": {"containers": [session], "initContainers": [{"name": "istio-proxy"}]}});
        let said = messages(|report| judge_pods("a", &[pod], 5e9, report));
        assert!(said.contains("added istio-proxy") && said.contains("evicted at 1Gi"), "{said}");
        assert_eq!(messages(|report| judge_pods("a", &[json!({"spec": {"containers": [session]}})], 1e9, report)), "");
    }
}
