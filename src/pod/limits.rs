//! Whether a harness's `spec.pod` stays within what the platform allows its tenant.

use super::spec::resources;
use crate::config::{PodLimits, SessionPod};
use crate::crd::{PodOptions, Resources};
use crate::text::{Patterns, matches, quantity};

/// The operator's own, those that its NetworkPolicy selects by, and those that change a Pod's confinement.
const RESERVED_KEYS: [&str; 6] = [
    "uhp-operator.dev/*",
    "app.kubernetes.io/name",
    "app.kubernetes.io/managed-by",
    "*security.*kubernetes.io/*",
    "io.kubernetes.cri*",
    "k8s.v1.cni.cncf.io/*",
];

/// A sentence on the first field that goes too far.
pub fn excess(options: &PodOptions, limits: &PodLimits, platform: &SessionPod) -> Option<String> {
    let refused = |field: &str, allowed: &Patterns, asked: &mut dyn Iterator<Item = &str>| {
        let stray = asked.filter(|value| !allowed.matches(value)).collect::<Vec<_>>().into_iter().next()?;
        Some(format!("pod.{field} has '{stray}', and the platform allows {allowed}."))
    };
    let runtime =
        options.runtime_class_name.as_deref().filter(|name| platform.runtime_class_name.as_deref() != Some(name));
    // One without a key tolerates every taint.
    let mut tolerated = options.tolerations.iter().map(|toleration| toleration.key.as_deref().unwrap_or_default());
    let mut keys = options.labels.keys().chain(options.annotations.keys());
    let reserved = keys.find(|key| RESERVED_KEYS.iter().any(|pattern| matches(pattern, key)));
    let too_much = excess_of_one("pod.resources", options.resources.as_ref(), limits).or_else(|| {
        let mut services = options.services.iter();
        services.find_map(|service| {
            excess_of_one(&format!("Service '{}'", service.name), service.resources.as_ref(), limits)
        })
    });
    reserved
        .map(|key| format!("The Pod's label or annotation '{key}' is reserved."))
        .or(too_much)
        .or_else(|| excess_of_sum(options, limits, platform))
        .or_else(|| {
            refused("services", &limits.images, &mut options.services.iter().map(|service| service.image.as_str()))
        })
        .or_else(|| refused("image", &limits.images, &mut options.image.as_deref().into_iter()))
        .or_else(|| refused("runtimeClassName", &limits.runtime_classes, &mut runtime.into_iter()))
        .or_else(|| {
            refused(
                "priorityClassName",
                &limits.priority_classes,
                &mut options.priority_class_name.as_deref().into_iter(),
            )
        })
        .or_else(|| {
            refused("nodeSelector", &limits.node_selectors, &mut options.node_selector.keys().map(String::as_str))
        })
        .or_else(|| refused("tolerations", &limits.tolerations, &mut tolerated))
        .or_else(|| refused("labels", &limits.labels, &mut options.labels.keys().map(String::as_str)))
        .or_else(|| refused("annotations", &limits.annotations, &mut options.annotations.keys().map(String::as_str)))
}

fn excess_of_one(field: &str, resources: Option<&Resources>, limits: &PodLimits) -> Option<String> {
    let Resources { requests, limits: ceilings } = resources?;
    // A likely slip, since m means millicores beside it. The API server takes it, and no container starts.
    if let Some(limit) = ceilings.get("memory").filter(|limit| (f64::MIN_POSITIVE..1e6).contains(&quantity(&limit.0))) {
        return Some(format!(
            "{field} has memory: {}, which is under a megabyte. m means thousandths of a byte: write Mi or Gi.",
            limit.0
        ));
    }
    requests.iter().chain(ceilings).find_map(|(name, asked)| match limits.max_resources.get(name) {
        Some(most) if (f64::MIN_POSITIVE..=quantity(&most.0)).contains(&quantity(&asked.0)) => None,
        Some(_) if quantity(&asked.0).is_nan() => {
            Some(format!("{field} has {name}: {}, which is no quantity. Units are such as m, M, Mi and Gi.", asked.0))
        }
        // A limit of zero is none.
        Some(most) => Some(format!("{field} has {name}: {}, which must be above 0 and at most {}.", asked.0, most.0)),
        None => Some(format!("{field} has {name}, which the platform does not offer.")),
    })
}

/// Each container counts with its limit, or else its request, whether the harness or the platform has set that.
fn excess_of_sum(options: &PodOptions, limits: &PodLimits, platform: &SessionPod) -> Option<String> {
    if options.services.is_empty() {
        return None;
    }
    let asked = options.services.iter().map(|service| &service.resources).chain([&options.resources]);
    let containers: Vec<_> = asked.map(|asked| resources(&platform.resources, asked.as_ref())).collect();
    limits.max_resources.iter().find_map(|(name, most)| {
        let shares = containers.iter().filter_map(|container| {
            [&container.limits, &container.requests].into_iter().find_map(|amounts| amounts.as_ref()?.get(name))
        });
        let shares: Vec<_> = shares.map(|share| share.0.as_str()).collect();
        // Tenths of a core do not add up exactly.
        (shares.iter().map(|share| quantity(share)).sum::<f64>() > quantity(&most.0) + 1e-6).then(|| {
            let sum = shares.join(" + ");
            let most = &most.0;
            format!(
                "The services and the agent have {name}: {sum}, and the platform allows {most}. Lower their resources."
            )
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::config::{Config, tests::SAMPLE};

    #[test]
    fn each_field_has_its_limit() {
        let limits = json!({"images": ["corp.example/*"], "maxResources": {"memory": "4Gi"}, "tolerations": ["gpu"], "labels": ["*"], "annotations": ["*"]});
        let limits = serde_json::from_value(limits).unwrap();
        let platform = Config::parse(SAMPLE).unwrap().sessions.pod;
        let check = |options: Value| excess(&serde_json::from_value(options).unwrap(), &limits, &platform);
        let memory = |size| json!({"resources": {"limits": {"memory": size}}});
        assert_eq!(
            check(json!({"image": "corp.example/a:1", "tolerations": [{"key": "gpu"}], "labels": {"team": "a"}})),
            None
        );
        assert_eq!(check(memory("4096Mi")), None);
        let service = |image: &str, size: &str| json!({"services": [{"name": "db", "image": image, "resources": {"limits": {"memory": size}}}]});
        assert_eq!(check(service("corp.example/db", "2Gi")), None);
        for (options, named) in [
            (json!({"image": "corp.example.evil/a"}), "pod.image"),
            (memory("4097Mi"), "at most 4Gi"),
            (service("other/db", "1Gi"), "pod.services has 'other/db'"),
            (service("corp.example/db", "0"), "Service 'db' has memory"),
            (service("corp.example/db", "2049Mi"), "memory: 2049Mi + 2Gi"),
            (memory("4GB"), "no quantity"),
            (memory("0"), "above 0"),
            (memory("4m"), "write Mi or Gi"),
            (memory("512"), "under a megabyte"),
            (memory("lots"), "lots"),
            (json!({"resources": {"requests": {"nvidia.com/gpu": "1"}}}), "nvidia.com/gpu"),
            (json!({"tolerations": [{"operator": "Exists"}]}), "pod.tolerations"),
            (json!({"runtimeClassName": "runc"}), "allows none"),
            (json!({"labels": {"app.kubernetes.io/name": "uhp-operator"}}), "reserved"),
            (
                json!({"annotations": {"container.apparmor.security.beta.kubernetes.io/session": "unconfined"}}),
                "reserved",
            ),
        ] {
            assert!(check(options).is_some_and(|why| why.contains(named)), "{named}");
        }
    }
}
