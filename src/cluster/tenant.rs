//! A tenant: one namespace, watched with rights in that namespace alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret, Service};
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use kube::{Client, ResourceExt};

use super::{Cache, secret_text};
use crate::crd::{DEFAULT_ANNOTATION, Harness, HarnessTask, MANAGED_BY_LABEL, OPERATOR_NAME, SecretKeyRef, USE_LABEL};
use crate::uhp::id;

/// Without the guard, one object that does not decode would stop the whole watch.
pub type Guarded<K> = DeserializeGuard<K>;

pub struct Tenant {
    pub namespace: String,
    pub harnesses: Cache<Guarded<Harness>>,
    pub tasks: Cache<Guarded<HarnessTask>>,
    pub pods: Cache<Pod>,
    /// Only those labelled for the operator's use.
    pub secrets: Cache<Secret>,
    pub claims: Cache<PersistentVolumeClaim>,
    services: Cache<Service>,
}

impl Tenant {
    fn start(client: &Client, namespace: &str) -> Self {
        let all = watcher::Config::default;
        Self {
            namespace: namespace.to_owned(),
            harnesses: Cache::start(client, namespace, all()),
            tasks: Cache::start(client, namespace, all()),
            pods: Cache::start(client, namespace, all().labels(&format!("{MANAGED_BY_LABEL}={OPERATOR_NAME}"))),
            claims: Cache::start(client, namespace, all().labels(USE_LABEL)),
            services: Cache::start(client, namespace, all()),
            secrets: Cache::start(client, namespace, all().labels(USE_LABEL)),
        }
    }

    pub async fn synced(&self) {
        tokio::join!(
            self.harnesses.synced(),
            self.tasks.synced(),
            self.pods.synced(),
            self.secrets.synced(),
            self.claims.synced(),
            self.services.synced()
        );
    }

    /// The harnesses that decode, oldest first.
    pub fn list_harnesses(&self) -> Vec<Harness> {
        let mut harnesses: Vec<_> =
            self.harnesses.store.state().iter().filter_map(|guard| guard.0.clone().ok()).collect();
        harnesses.sort_by_key(|harness| (harness.creation_timestamp(), harness.name_any()));
        harnesses
    }

    /// The harness with this name or UHP id.
    pub fn harness(&self, reference: &str) -> Option<Arc<Guarded<Harness>>> {
        let has_id = |harness: &Guarded<Harness>| id::harness(&self.namespace, &harness.name_any()) == reference;
        self.harnesses.get(reference).or_else(|| self.harnesses.store.find(has_id))
    }

    /// The newest harness that is marked as the default, so that a tenant's own beats the chart's. Or else the oldest.
    pub fn default_harness(&self) -> Option<Harness> {
        let is_marked =
            |harness: &Harness| harness.annotations().get(DEFAULT_ANNOTATION).is_some_and(|value| value == "true");
        let all = self.harnesses.store.state();
        let all = || all.iter().filter_map(|guarded| guarded.0.as_ref().ok());
        let age = |harness: &&Harness| (harness.creation_timestamp(), harness.name_any());
        all().filter(|harness| is_marked(harness)).max_by_key(age).or_else(|| all().min_by_key(age)).cloned()
    }

    /// Whether the key exists in a Secret that harnesses may use.
    pub fn offers_secret(&self, reference: &SecretKeyRef) -> bool {
        self.secrets.get(&reference.name).is_some_and(|secret| {
            is_for(secret.as_ref(), "harness")
                && secret.data.as_ref().is_some_and(|data| data.contains_key(&reference.key))
        })
    }

    /// The value, from a Secret that harnesses may use.
    pub fn secret(&self, reference: &SecretKeyRef) -> Option<String> {
        let secret = self.secrets.get(&reference.name).filter(|secret| is_for(secret.as_ref(), "harness"))?;
        secret_text(&secret, &reference.key).map(str::to_owned)
    }

    pub fn offers_claim(&self, name: &str) -> bool {
        self.claims.get(name).is_some_and(|claim| is_for(claim.as_ref(), "harness"))
    }

    /// Whether the host is a Service that leads to this namespace's Pods. One without a selector,
    /// or with an external name, can lead anywhere.
    pub fn serves(&self, url: &url::Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let name =
            host.strip_suffix(".cluster.local").unwrap_or(host).strip_suffix(&format!(".{}.svc", self.namespace));
        let service = name.and_then(|name| self.services.get(name));
        let spec = service.as_ref().and_then(|service| service.spec.as_ref());
        spec.is_some_and(|spec| spec.selector.is_some() && spec.type_.as_deref() != Some("ExternalName"))
    }

    fn has_api_key(&self, sha256: &str) -> bool {
        let matches = |secret: &Secret| {
            is_for(secret, "api-key")
                && secret.metadata.deletion_timestamp.is_none()
                // `sha256sum` prints a file name after the hash.
                && secret_text(secret, "sha256")
                    .and_then(|text| text.split_whitespace().next())
                    .is_some_and(|stored| stored.eq_ignore_ascii_case(sha256))
        };
        self.secrets.store.find(matches).is_some()
    }
}

fn is_for(object: &impl ResourceExt, purpose: &str) -> bool {
    object.labels().get(USE_LABEL).is_some_and(|value| value == purpose)
}

pub struct Tenants(BTreeMap<String, Arc<Tenant>>);

impl Tenants {
    pub fn start<'a>(client: &Client, namespaces: impl Iterator<Item = &'a str>) -> Self {
        Self(namespaces.map(|namespace| (namespace.to_owned(), Arc::new(Tenant::start(client, namespace)))).collect())
    }

    pub fn get(&self, namespace: &str) -> Option<&Arc<Tenant>> {
        self.0.get(namespace)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Tenant>> {
        self.0.values()
    }

    /// The tenant whose key this is. A key that two tenants claim is nobody's: otherwise one could
    /// capture the other's tasks by copying a hash.
    pub fn authenticate(&self, token: &str) -> Option<Arc<Tenant>> {
        let sha256 = hex::encode(digest(&SHA256, token.as_bytes()));
        let mut owners = self.iter().filter(|tenant| !token.is_empty() && tenant.has_api_key(&sha256));
        let owner = owners.next()?;
        if let Some(other) = owners.next() {
            tracing::warn!(tenants = ?[&owner.namespace, &other.namespace], "refused an API key that two tenants share");
            return None;
        }
        Some(owner.clone())
    }
}
