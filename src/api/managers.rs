//! Which tool, if any, would undo a change that the API makes to a resource.

use kube::ResourceExt;

use crate::crd::{MANAGED_BY_LABEL, OPERATOR_NAME};

/// The tool that holds a manifest of the resource. A `kubectl edit` or `patch` leaves none.
pub fn other_manager(resource: &impl ResourceExt) -> Option<&str> {
    let has =
        |prefix: &str| resource.annotations().keys().chain(resource.labels().keys()).any(|key| key.starts_with(prefix));
    let is_applied = resource
        .managed_fields()
        .iter()
        .any(|entry| entry.operation.as_deref() == Some("Apply") && entry.subresource.is_none());
    match resource.labels().get(MANAGED_BY_LABEL).map(String::as_str) {
        _ if has("argocd.argoproj.io/") => Some("Argo CD"),
        _ if has("kustomize.toolkit.fluxcd.io/") || has("helm.toolkit.fluxcd.io/") => Some("Flux"),
        _ if has("meta.helm.sh/") => Some("Helm"),
        Some(OPERATOR_NAME) if !is_applied && !has("kubectl.kubernetes.io/last-applied-configuration") => None,
        Some(OPERATOR_NAME) | None => Some("kubectl"),
        other => other,
    }
}
