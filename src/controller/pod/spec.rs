//! Builds a session Pod. Its spec names no session and holds no credential of the operator's.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{EnvVar, Pod, ResourceRequirements};
use serde_json::{Value, json};

use crate::config::{Base, SessionPod};
use crate::crd::{HARNESS_LABEL, MANAGED_BY_LABEL, OPERATOR_NAME, Resources, SESSION_LABEL};
use crate::link::{CONTAINER, PROFILE_VARIABLE, Profile, RUNNER_PORT, SESSION_DIR};
use crate::net::PublicKey;
use crate::store::Plan;

const MAX_LABEL_BYTES: usize = 63;

pub struct Blueprint<'a> {
    pub name: &'a str,
    pub session_id: &'a str,
    pub plan: &'a Plan,
    pub base: &'a Base,
    pub platform: &'a SessionPod,
    pub operator_key: PublicKey,
}

impl Blueprint<'_> {
    pub fn build(&self) -> Pod {
        let Self { plan, base, platform, .. } = self;
        let scratch = |name| json!({"name": name, "emptyDir": {"sizeLimit": platform.disk_size}});
        let harness_label =
            plan.harness[..plan.harness.floor_char_boundary(MAX_LABEL_BYTES)].trim_end_matches(['-', '.']);
        // The platform's selector comes last, so a harness cannot leave the nodes meant for it.
        let node_selector: BTreeMap<_, _> = plan.pod.node_selector.iter().chain(&platform.node_selector).collect();
        let pod = json!({
            "metadata": {
                "name": self.name,
                "labels": {
                    "app.kubernetes.io/name": "uhp-session",
                    MANAGED_BY_LABEL: OPERATOR_NAME,
                    HARNESS_LABEL: harness_label,
                    SESSION_LABEL: self.session_id,
                },
            },
            "spec": {
                "restartPolicy": "Never",
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "terminationGracePeriodSeconds": platform.termination_grace_period_seconds,
                "runtimeClassName": platform.runtime_class_name,
                "nodeSelector": node_selector,
                "tolerations": ([&platform.tolerations[..], &plan.pod.tolerations].concat()),
                "imagePullSecrets": ([&platform.image_pull_secrets[..], &plan.pod.image_pull_secrets].concat()),
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": platform.run_as_user,
                    "runAsGroup": platform.run_as_user,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "volumes": [scratch("session"), scratch("tmp")],
                "containers": [{
                    "name": CONTAINER,
                    "image": plan.pod.image.as_ref().unwrap_or(&base.image),
                    "imagePullPolicy": platform.image_pull_policy,
                    "command": ["/usr/local/bin/uhp-runner"],
                    // The image's own may lie in the volume, and the runtime would create it as root.
                    "workingDir": SESSION_DIR,
                    "env": self.environment(),
                    "ports": [{"name": "runner", "containerPort": RUNNER_PORT}],
                    "resources": resources(&platform.resources, plan.pod.resources.as_ref()),
                    "volumeMounts": [{"name": "session", "mountPath": SESSION_DIR}, {"name": "tmp", "mountPath": "/tmp"}],
                    "securityContext": {
                        "allowPrivilegeEscalation": false,
                        "readOnlyRootFilesystem": true,
                        "capabilities": {"drop": ["ALL"]},
                    },
                }],
            },
        });
        serde_json::from_value(pod).expect("the literal above is a Pod")
    }

    fn environment(&self) -> Vec<EnvVar> {
        let profile = Profile {
            operator_key: self.operator_key.to_string(),
            adapter: self.base.adapter,
            command: self.base.command.clone(),
            model: self.plan.terms.model.clone(),
        };
        // The kubelet would expand `$(NAME)`.
        let literal = |value: &str| json!({"value": value.replace('$', "$$")});
        let mut variables: BTreeMap<&str, Value> =
            self.base.env.iter().map(|(name, value)| (name.as_str(), literal(value))).collect();
        for variable in &self.plan.env {
            let source = variable.value.as_deref().map_or_else(|| json!({"valueFrom": variable.value_from}), literal);
            variables.insert(&variable.name, source);
        }
        variables.insert(PROFILE_VARIABLE, literal(&json!(profile).to_string()));
        let named = |(name, mut source): (&str, Value)| {
            source["name"] = json!(name);
            serde_json::from_value(source).expect("a name with a value or a source is a variable")
        };
        variables.into_iter().map(named).collect()
    }
}

/// The platform's resources, with the harness's in place of those that it names.
fn resources(platform: &ResourceRequirements, harness: Option<&Resources>) -> ResourceRequirements {
    let mut merged = platform.clone();
    if let Some(harness) = harness {
        merged.requests.get_or_insert_default().extend(harness.requests.clone());
        merged.limits.get_or_insert_default().extend(harness.limits.clone());
    }
    // Kubernetes refuses a request above its limit, so a default gives way to what the harness set.
    let (Some(harness), Some(requests), Some(limits)) = (harness, &mut merged.requests, &mut merged.limits) else {
        return merged;
    };
    for (name, request) in requests {
        let Some(limit) = limits.get_mut(name).filter(|limit| amount(&request.0) > amount(&limit.0)) else { continue };
        if !harness.requests.contains_key(name) {
            request.clone_from(limit);
        } else if !harness.limits.contains_key(name) {
            limit.clone_from(request);
        }
    }
    merged
}

/// A quantity's size, near enough to compare. Not a number if it is malformed.
fn amount(quantity: &str) -> f64 {
    let scale =
        |prefix: char, base: f64| "KMGTPE".find(prefix.to_ascii_uppercase()).map(|index| base.powi(index as i32 + 1));
    let (number, suffix) = quantity.split_at(quantity.trim_end_matches(char::is_alphabetic).len());
    let factor = match suffix.chars().collect::<Vec<_>>()[..] {
        [] => Some(1.0),
        ['m'] => Some(0.001),
        [prefix] => scale(prefix, 1000.0),
        [prefix, 'i'] => scale(prefix, 1024.0),
        _ => None,
    };
    number.parse().unwrap_or(f64::NAN) * factor.unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, tests::SAMPLE};
    use crate::net::Identity;

    fn spec(env: Value, pod: Value) -> Value {
        let config = Config::parse(SAMPLE).unwrap();
        let plan = Plan {
            env: serde_json::from_value(env).unwrap(),
            pod: serde_json::from_value(pod).unwrap(),
            ..crate::store::tests::plan()
        };
        let (base, platform) = (&config.bases["claude-code"], &config.sessions.pod);
        let operator_key = Identity::generate().public_key();
        json!(Blueprint { name: "p", session_id: "hsess1", plan: &plan, base, platform, operator_key }.build().spec)
    }

    #[test]
    fn the_spec_names_no_session_and_keeps_text_literal() {
        let spec =
            spec(json!([{"name": "A", "value": "$(B)"}]), json!({"nodeSelector": {"pool": "other", "gpu": "yes"}}));
        assert!(!spec.to_string().contains("hsess1"));
        assert_eq!(spec["containers"][0]["env"][0], json!({"name": "A", "value": "$$(B)"}));
        assert_eq!(spec["nodeSelector"], json!({"gpu": "yes", "pool": "agents"}));
    }

    #[test]
    fn a_default_resource_gives_way_to_the_harness() {
        let memory = |resources| {
            let merged = &spec(json!([]), json!({"resources": resources}))["containers"][0]["resources"];
            assert_eq!(merged["limits"]["cpu"], "2");
            json!([merged["requests"]["memory"], merged["limits"]["memory"]])
        };
        assert_eq!(memory(json!({"limits": {"memory": "4G"}})), json!(["256Mi", "4G"]));
        assert_eq!(memory(json!({"limits": {"memory": "200M"}})), json!(["200M", "200M"]));
        assert_eq!(memory(json!({"requests": {"memory": "3e9"}})), json!(["3e9", "3e9"]));
    }
}
