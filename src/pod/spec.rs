//! Builds a session Pod. Its spec names no session and holds no credential but the token for its own environment.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{EnvVar, Pod, ResourceRequirements};
use serde_json::{Value, json};

use super::{environment, services};
use crate::config::{Base, SessionPod};
use crate::crd::{self, HARNESS_LABEL, MANAGED_BY_LABEL, OPERATOR_NAME, Resources};
use crate::link::{
    CONTAINER, EnvironmentFetch, EnvironmentMount, HARNESS_DIR, INJECTED_RUNNER, PROFILE_VARIABLE, Profile,
    RUNNER_PORT, SESSION_DIR,
};
use crate::net::PublicKey;
use crate::store::Plan;
use crate::text::quantity;

pub const SHAPE_ANNOTATION: &str = "uhp-operator.dev/shape";
/// Without it, the Cluster Autoscaler keeps a node for a Pod that has no controller.
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
/// A mesh's proxy cannot reach its control plane under the NetworkPolicy, and the link has TLS of its own.
const NO_MESH_LABELS: [(&str, &str); 3] = [
    ("sidecar.istio.io/inject", "false"),
    ("istio.io/dataplane-mode", "none"),
    ("kuma.io/sidecar-injection", "disabled"),
];
const NO_MESH_ANNOTATIONS: [(&str, &str); 2] =
    [("linkerd.io/inject", "disabled"), ("consul.hashicorp.com/connect-inject", "false")];
const RUNNER: &str = "/usr/local/bin/uhp-runner";
/// A mount's variable must not take the place of one that programs rely on.
const VITAL_VARIABLES: [&str; 8] = ["ENV", "HOME", "IFS", "LANG", "PATH", "SHELL", "TMPDIR", "USER"];
const MAX_LABEL_BYTES: usize = 63;
pub const SHARED_MEMORY: &str = "/dev/shm";
/// For a runner's container that has no memory limit.
const DEFAULT_SHARED_MEMORY_BYTES: u64 = 1 << 30;

pub struct PodBuilder<'a> {
    pub name: &'a str,
    /// The label that says whose it is, and its value.
    pub owner: (&'a str, &'a str),
    pub plan: &'a Plan,
    pub base: &'a Base,
    pub runner_image: &'a str,
    pub platform: &'a SessionPod,
    pub trusted_ca: &'a str,
    pub operator_key: PublicKey,
    /// Set if the plan has an environment to read.
    pub fetch: Option<EnvironmentFetch>,
}

impl PodBuilder<'_> {
    pub fn build(&self) -> Pod {
        let Self { plan, base, platform, .. } = self;
        let scratch = |name| json!({"name": name, "emptyDir": {"sizeLimit": platform.disk_size}});
        let harness_label =
            plan.harness[..plan.harness.floor_char_boundary(MAX_LABEL_BYTES)].trim_end_matches(['-', '.']);
        // The platform's selector comes last, so a harness cannot leave the nodes meant for it.
        let node_selector: BTreeMap<_, _> = plan.pod.node_selector.iter().chain(&platform.node_selector).collect();
        let resources = resources(&platform.resources, plan.pod.resources.as_ref());
        let shared_memory = json!({"medium": "Memory", "sizeLimit": shared_memory_bytes(&resources).to_string()});
        let mut volumes = vec![
            scratch("session"),
            scratch("tmp"),
            scratch("var-tmp"),
            json!({"name": "shm", "emptyDir": shared_memory}),
        ];
        let folders = [("session", SESSION_DIR), ("tmp", "/tmp"), ("var-tmp", "/var/tmp"), ("shm", SHARED_MEMORY)];
        let mut mounts = folders.map(|(name, path)| json!({"name": name, "mountPath": path})).to_vec();
        for mount in &plan.mounts {
            let name = format!("mount-{}", mount.name());
            let is_read_only = !mount.is_writeable();
            volumes.push(match &mount.claim {
                Some(claim) => {
                    json!({"name": name, "persistentVolumeClaim": {"claimName": claim, "readOnly": is_read_only}})
                }
                None => json!({"name": name, "configMap": {"name": mount.config_map}}),
            });
            mounts.push(
                json!({"name": name, "mountPath": mount.path(), "subPath": mount.sub_path, "readOnly": is_read_only}),
            );
        }
        let injectors = self.injectors();
        if !injectors.is_empty() {
            volumes.push(scratch("runner"));
            mounts.push(json!({"name": "runner", "mountPath": "/uhp", "readOnly": true}));
        }
        if plan.pod.image.is_some() {
            volumes.push(scratch("cli"));
            mounts.push(json!({"name": "cli", "mountPath": HARNESS_DIR, "readOnly": true}));
        }
        if !plan.pod.services.is_empty() {
            volumes.push(scratch(services::VOLUME));
        }
        if let Some(own) = &plan.environment {
            volumes.push(scratch(environment::VOLUME));
            mounts.extend(environment::mounts(own));
        }
        let sidecars = plan.pod.services.iter().map(|service| services::container(service, platform));
        let init_containers: Vec<_> = injectors.iter().cloned().chain(self.fetcher()).chain(sidecars).collect();
        let labels = [
            ("app.kubernetes.io/name", "uhp-session"),
            (MANAGED_BY_LABEL, OPERATOR_NAME),
            (HARNESS_LABEL, harness_label),
            self.owner,
        ];
        let shape = plan.pod_shape();
        let annotations = [(SHAPE_ANNOTATION, shape.as_str()), (SAFE_TO_EVICT, "true")];
        let pod = json!({
            "metadata": {
                "name": self.name,
                "annotations": layered(&NO_MESH_ANNOTATIONS, &plan.pod.annotations, &platform.annotations, &annotations),
                "labels": layered(&NO_MESH_LABELS, &plan.pod.labels, &platform.labels, &labels),
            },
            "spec": {
                "restartPolicy": "Never",
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "terminationGracePeriodSeconds": platform.termination_grace_period_seconds,
                "runtimeClassName": plan.pod.runtime_class_name.as_ref().or(platform.runtime_class_name.as_ref()),
                "priorityClassName": plan.pod.priority_class_name,
                "nodeSelector": node_selector,
                "tolerations": ([&platform.tolerations[..], &plan.pod.tolerations].concat()),
                "imagePullSecrets": ([&platform.image_pull_secrets[..], &plan.pod.image_pull_secrets].concat()),
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": platform.run_as_user,
                    "runAsGroup": platform.run_as_user,
                    "fsGroup": platform.run_as_user.filter(|_| plan.mounts.iter().any(|mount| mount.is_writeable())),
                    "fsGroupChangePolicy": "OnRootMismatch",
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "volumes": volumes,
                "initContainers": init_containers,
                "containers": [{
                    "name": CONTAINER,
                    "image": plan.pod.image.as_ref().unwrap_or(&base.image),
                    "imagePullPolicy": platform.image_pull_policy,
                    "command": [if injectors.is_empty() { RUNNER } else { INJECTED_RUNNER }],
                    // The image's own may lie in the volume, and the runtime would create it as root.
                    "workingDir": SESSION_DIR,
                    "env": self.variables(),
                    "ports": [{"name": "runner", "containerPort": RUNNER_PORT}],
                    "resources": resources,
                    "volumeMounts": mounts,
                    "securityContext": confinement(),
                }],
            },
        });
        serde_json::from_value(pod).expect("the literal above is a Pod")
    }

    /// The init containers that bring the runner, and the CLI, to an image without them.
    fn injectors(&self) -> Vec<Value> {
        let injector = |name: &str, image: &str, command: Value, more: Option<Value>| {
            let mut container = self.init_container(name, image, command);
            container["volumeMounts"] =
                [json!({"name": "runner", "mountPath": "/uhp"})].into_iter().chain(more).collect();
            container
        };
        let runner = self
            .base
            .inject_runner
            .then(|| injector("inject-runner", self.runner_image, json!([RUNNER, "inject"]), None));
        let command = json!([if self.base.inject_runner { INJECTED_RUNNER } else { RUNNER }, "inject", "/cli"]);
        let cli = injector("inject-cli", &self.base.image, command, Some(json!({"name": "cli", "mountPath": "/cli"})));
        runner.into_iter().chain(self.plan.pod.image.is_some().then_some(cli)).collect()
    }

    fn fetcher(&self) -> Option<Value> {
        let image = if self.base.inject_runner { self.runner_image } else { &self.base.image };
        let container = self.init_container("inject-environment", image, json!([RUNNER, "fetch-environment"]));
        self.fetch.as_ref().map(|fetch| environment::fetcher(container, fetch))
    }

    fn init_container(&self, name: &str, image: &str, command: Value) -> Value {
        json!({
            "name": name, "image": image, "imagePullPolicy": self.platform.image_pull_policy, "command": command,
            "resources": resources(&self.platform.resources, self.plan.pod.resources.as_ref()),
            "securityContext": confinement(),
        })
    }

    fn variables(&self) -> Vec<EnvVar> {
        let mut launch = self.base.launch.clone();
        launch.env.retain(|name, _| self.plan.env.iter().all(|own| own.name != *name));
        let model = self.plan.options.to_model();
        let from_secrets = self.plan.env.iter().filter(|variable| variable.value_from.is_some());
        let profile = Profile {
            operator_key: self.operator_key.to_string(),
            launch,
            model,
            secret_variables: from_secrets.map(|variable| variable.name.clone()).collect(),
            is_proxied: self.plan.is_proxied,
            trusted_ca: self.trusted_ca.to_owned(),
            environment: (self.plan.environment.as_ref())
                .map(|own| EnvironmentMount { path: own.mount.clone(), is_build: own.is_build }),
        };
        let plain =
            |name: &str, value: &str| EnvVar { name: name.to_owned(), value: Some(literal(value)), value_from: None };
        let of_mounts =
            self.plan.mounts.iter().map(|mount| plain(&mount.name().replace('-', "_").to_uppercase(), &mount.path()));
        let variables = of_mounts
            .filter(|variable| !VITAL_VARIABLES.contains(&variable.name.as_str()))
            .chain(self.plan.env.iter().map(variable))
            .chain([plain(PROFILE_VARIABLE, &json!(profile).to_string())]);
        // Of two with one name, the later stays.
        let by_name: BTreeMap<_, _> = variables.map(|variable| (variable.name.clone(), variable)).collect();
        by_name.into_values().collect()
    }
}

/// Labels or annotations, of which each argument's replace those before it.
fn layered<'a>(
    defaults: &[(&'a str, &'a str)],
    harness: &'a BTreeMap<String, String>,
    platform: &'a BTreeMap<String, String>,
    operator: &[(&'a str, &'a str)],
) -> BTreeMap<&'a str, &'a str> {
    let configured = harness.iter().chain(platform).map(|(key, value)| (key.as_str(), value.as_str()));
    defaults.iter().copied().chain(configured).chain(operator.iter().copied()).collect()
}

/// The kubelet would expand `$(NAME)`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

pub fn variable(own: &crd::EnvVar) -> EnvVar {
    let variable = json!({"name": own.name, "value": own.value.as_deref().map(literal), "valueFrom": own.value_from});
    serde_json::from_value(variable).expect("a name with a value or a source is a variable")
}

/// What is written there counts as the container's memory. With half, a write fails before the container is killed.
fn shared_memory_bytes(resources: &ResourceRequirements) -> u64 {
    let limit = resources.limits.as_ref().and_then(|limits| limits.get("memory")).map(|limit| quantity(&limit.0));
    limit.filter(|bytes| *bytes >= 2.0).map_or(DEFAULT_SHARED_MEMORY_BYTES, |bytes| (bytes / 2.0) as u64)
}

pub fn confinement() -> Value {
    json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}})
}

/// The platform's resources, with the harness's in place of those that it names.
pub fn resources(platform: &ResourceRequirements, harness: Option<&Resources>) -> ResourceRequirements {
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
        let Some(limit) = limits.get_mut(name).filter(|limit| quantity(&request.0) > quantity(&limit.0)) else {
            continue;
        };
        if !harness.requests.contains_key(name) {
            request.clone_from(limit);
        } else if !harness.limits.contains_key(name) {
            limit.clone_from(request);
        }
    }
    merged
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
            ..crate::store::testing::plan()
        };
        let base = &config.bases["claude-code"];
        let platform = &config.sessions.pod;
        let operator_key = Identity::generate().public_key();
        json!(
            PodBuilder {
                name: "p",
                owner: ("session", "hsess1"),
                plan: &plan,
                runner_image: "r",
                trusted_ca: "",
                base,
                platform,
                operator_key,
                fetch: None,
            }
            .build()
            .spec
        )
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
    fn shared_memory_is_half_of_the_memory_limit() {
        let spec = spec(json!([]), json!({"resources": {"limits": {"memory": "3Gi"}}}));
        assert_eq!(spec["volumes"][3]["emptyDir"], json!({"medium": "Memory", "sizeLimit": "1610612736"}));
    }

    #[test]
    fn a_service_is_a_confined_sidecar_that_sees_nothing_of_the_session() {
        let service = json!({
            "name": "db", "image": "i", "args": ["$(A)"], "writablePaths": ["/data/", "/tmp", "/dev/shm"],
            "readinessProbe": {"tcpSocket": {"port": 5432}},
        });
        let spec = spec(json!([{"name": "A", "value": "b"}]), json!({"image": "own", "services": [service]}));
        let sidecar = spec["initContainers"].as_array().unwrap().last().unwrap();
        assert_eq!(
            [&sidecar["name"], &sidecar["restartPolicy"], &sidecar["args"][0]],
            ["service-db", "Always", "$$(A)"]
        );
        assert_eq!([&sidecar["securityContext"], &sidecar["env"]], [&confinement(), &json!([])]);
        assert_eq!(sidecar["startupProbe"]["tcpSocket"], json!({"port": 5432}));
        let mounts =
            sidecar["volumeMounts"].as_array().unwrap().iter().map(|mount| [&mount["name"], &mount["mountPath"]]);
        assert_eq!(mounts.collect::<Vec<_>>(), [["services", "/data"], ["services", "/tmp"], ["shm", "/dev/shm"]]);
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
