//! Whether a harness's `spec.pod` stays within what the platform allows its tenant.

use super::spec::amount;
use crate::config::{PodLimits, SessionPod};
use crate::crd::PodOptions;
use crate::text::{Patterns, matches};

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
    let mut resources =
        options.resources.iter().flat_map(|resources| resources.requests.iter().chain(&resources.limits));
    let too_much = resources.find_map(|(name, asked)| match limits.max_resources.get(name) {
        Some(most) if (f64::MIN_POSITIVE..=amount(&most.0)).contains(&amount(&asked.0)) => None,
        // A limit of zero is none.
        Some(most) => {
            Some(format!("pod.resources has {name}: {}, which must be above 0 and at most {}.", asked.0, most.0))
        }
        None => Some(format!("pod.resources has {name}, which the platform does not offer.")),
    });
    reserved
        .map(|key| format!("The Pod's label or annotation '{key}' is reserved."))
        .or(too_much)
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::config::{Config, tests::SAMPLE};

    #[test]
    fn each_field_has_its_limit() {
        let limits = json!({"images": ["corp.example/*"], "maxResources": {"memory": "4Gi"}, "tolerations": ["gpu"], "labels": ["*"], "annotations": ["*"]});
        let (limits, platform) = (serde_json::from_value(limits).unwrap(), Config::parse(SAMPLE).unwrap().sessions.pod);
        let check = |options: Value| excess(&serde_json::from_value(options).unwrap(), &limits, &platform);
        let memory = |size| json!({"resources": {"limits": {"memory": size}}});
        assert_eq!(
            check(json!({"image": "corp.example/a:1", "tolerations": [{"key": "gpu"}], "labels": {"team": "a"}})),
            None
        );
        assert_eq!(check(memory("4096Mi")), None);
        for (options, named) in [
            (json!({"image": "corp.example.evil/a"}), "pod.image"),
            (memory("4097Mi"), "at most 4Gi"),
            (memory("0"), "above 0"),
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
