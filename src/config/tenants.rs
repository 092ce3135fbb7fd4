//! What the platform grants each tenant. The chart writes it to a ConfigMap of its own, which the
//! operator watches, so that a change needs no restart.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::crd::BudgetSpec;
use crate::text::Patterns;

const VERSION: u32 = 1;
/// In the list's ConfigMap, for the tenants that are not on the list.
pub(crate) const DEFAULTS_KEY: &str = "defaults.yaml";
/// In such a tenant's own ConfigMap, whose label names the list's.
pub(crate) const OWN_TENANT_KEY: &str = "tenant.yaml";
pub(crate) const OWN_TENANT_LABEL: &str = "uhp-operator.dev/tenant-of";

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct TenantPolicy {
    pub namespace: String,
    pub max_pods: u32,
    pub max_queued_tasks: u32,
    /// Zero is no limit.
    pub tasks_per_minute: u32,
    /// Zero is no limit.
    #[serde(default)]
    pub max_storage_bytes: u64,
    pub models: Patterns,
    /// The hosts that its URLs and its `egress` may name.
    pub allowed_hosts: Patterns,
    #[serde(default)]
    pub budget: BudgetSpec,
    /// The keys of its requests' metadata by which its usage is also counted.
    #[serde(default)]
    pub usage_keys: Vec<String>,
    /// The origins from which a browser may use its user tokens.
    #[serde(default)]
    pub allowed_origins: Patterns,
    pub pod_limits: PodLimits,
    #[serde(default)]
    pub oidc: Vec<ClaimRule>,
    /// The Role that gives the operator its rights there, and owns its Pods.
    pub role: Option<String>,
    #[serde(default)]
    pub suspend: bool,
    #[serde(default)]
    pub cancel_on_suspend: bool,
}

/// What a harness's `spec.pod` may ask for.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct PodLimits {
    pub images: Patterns,
    pub max_resources: BTreeMap<String, Quantity>,
    pub runtime_classes: Patterns,
    pub priority_classes: Patterns,
    pub node_selectors: Patterns,
    pub tolerations: Patterns,
    pub labels: Patterns,
    pub annotations: Patterns,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClaimRule {
    pub claim: String,
    pub value: String,
    pub role: Role,
}

/// Each reaches more than those before it. A member runs tasks, but sees only their own.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Member,
    Viewer,
    Runner,
    Admin,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Member, Self::Viewer, Self::Runner, Self::Admin];

    pub fn name(self) -> &'static str {
        match self {
            Self::Member => "member",
            Self::Viewer => "viewer",
            Self::Runner => "runner",
            Self::Admin => "admin",
        }
    }
}

impl TenantPolicy {
    /// Applied tasks leave a tenth of the Pods to the API's, and at least one unless the tenant has very few.
    pub fn pods_for_applied_tasks(&self) -> u32 {
        if self.max_pods < 5 { self.max_pods } else { self.max_pods - self.max_pods.div_ceil(10) }
    }

    pub fn parse_all(yaml: &str) -> anyhow::Result<Vec<Self>> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Document {
            version: u32,
            tenants: Vec<TenantPolicy>,
        }
        let Document { version, tenants } = serde_saphyr::from_str(yaml)?;
        check_version(version)?;
        let mut namespaces = BTreeSet::new();
        for Self { namespace, .. } in &tenants {
            ensure!(namespaces.insert(namespace), "tenant '{namespace}' is listed twice");
        }
        Ok(tenants)
    }

    /// One that has a ConfigMap of its own, with only the fields in which it differs from the platform's defaults.
    pub fn parse_own(yaml: &str, defaults: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Document {
            version: u32,
            tenant: Map<String, Value>,
        }
        let parse = |yaml| {
            let Document { version, tenant } = serde_saphyr::from_str(yaml)?;
            check_version(version).map(|()| tenant)
        };
        let mut fields = parse(defaults).context("the defaults cannot be read")?;
        for (name, own) in parse(yaml)? {
            match (fields.get_mut(&name), own) {
                (Some(Value::Object(limits)), Value::Object(own)) if name == "podLimits" => limits.extend(own),
                (_, own) => _ = fields.insert(name, own),
            }
        }
        Ok(serde_json::from_value(fields.into())?)
    }
}

fn check_version(version: u32) -> anyhow::Result<()> {
    ensure!(version == VERSION, "it has version {version}, and this operator reads version {VERSION}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenants_own_fields_replace_the_defaults_even_with_nothing() {
        let defaults = "{version: 1, tenant: {maxPods: 9, maxQueuedTasks: 0, tasksPerMinute: 5, models: ['*'], allowedHosts: [], \
                        podLimits: {images: ['*'], labels: ['*']}}}";
        let own = "{version: 1, tenant: {namespace: a, tasksPerMinute: 0, models: [], podLimits: {images: []}}}";
        let policy = TenantPolicy::parse_own(own, defaults).unwrap();
        assert_eq!((policy.max_pods, policy.tasks_per_minute), (9, 0));
        let lists = [policy.models, policy.pod_limits.images, policy.pod_limits.labels];
        assert_eq!(lists.map(|patterns| patterns.matches("x")), [false, false, true]);
    }

    #[test]
    fn a_mistake_is_named() {
        let entry = "{namespace: a, maxPods: 1, maxQueuedTasks: 0, tasksPerMinute: 0, models: [], allowedHosts: [], podLimits: {}}";
        let parse =
            |version, entries: &str| TenantPolicy::parse_all(&format!("version: {version}\ntenants: [{entries}]"));
        assert_eq!(parse(1, entry).unwrap()[0].namespace, "a");
        for (wrong, complaint) in [
            (parse(2, entry), "version 2"),
            (parse(1, &[entry, entry].join(",")), "listed twice"),
            (parse(1, &entry.replace("models", "modles")), "modles"),
        ] {
            assert!(wrong.unwrap_err().to_string().contains(complaint), "{complaint}");
        }
    }
}
