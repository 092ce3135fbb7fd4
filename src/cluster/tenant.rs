//! A tenant: one namespace, watched with rights in that namespace alone.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::OptionFuture;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret, Service};
use k8s_openapi::api::rbac::v1::Role;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use kube::{Client, Resource, ResourceExt};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Cache, secret_text};
use crate::config::TenantPolicy;
use crate::crd::{
    BudgetUse, DEFAULT_ANNOTATION, Harness, HarnessBatch, HarnessTask, HarnessTrigger, MANAGED_BY_LABEL, OPERATOR_NAME,
    SecretKeyRef, StorageStatus, USE_LABEL,
};
use crate::uhp::id;

/// How long a request waits for a tenant whose caches are still being filled.
const LOAD_TIMEOUT: Duration = Duration::from_secs(3);

/// Without the guard, one object that does not decode would stop the whole watch.
pub type Guarded<K> = DeserializeGuard<K>;

pub struct Tenant {
    pub namespace: String,
    pub harnesses: Cache<Guarded<Harness>>,
    pub tasks: Cache<Guarded<HarnessTask>>,
    /// These two are no part of [`Self::synced`]. A tenant whose Role is from an earlier release may not list them.
    pub batches: Cache<Guarded<HarnessBatch>>,
    pub triggers: Cache<Guarded<HarnessTrigger>>,
    pub pods: Cache<Pod>,
    /// Only those labelled for the operator's use.
    pub secrets: Cache<Secret>,
    pub claims: Cache<PersistentVolumeClaim>,
    services: Cache<Service>,
    role: Option<Cache<Role>>,
    policy: Mutex<Arc<TenantPolicy>>,
    /// Whether its NetworkPolicy was found to be enforced, and when.
    pub isolation: Mutex<Option<(Instant, bool)>>,
    /// By harness, for the latest Pod of each on base `builtin`.
    pub has_landlock: Mutex<HashMap<String, bool>>,
    /// What its harnesses show of its storage quota. Only the leader measures it.
    pub storage: Mutex<Option<StorageStatus>>,
    /// What they show of its budgets and their own, once the leader has measured those.
    pub budgets: Mutex<Option<Vec<BudgetUse>>>,
    /// It has been taken off the platform's list.
    pub removed: CancellationToken,
}

impl Tenant {
    pub(super) fn start(client: &Client, policy: TenantPolicy) -> Self {
        let all = watcher::Config::default;
        let namespace = &policy.namespace.clone();
        Self {
            role: policy.role.as_ref().map(|name| Cache::of_one(client, namespace, name)),
            policy: Mutex::new(policy.into()),
            isolation: Mutex::default(),
            has_landlock: Mutex::default(),
            storage: Mutex::default(),
            budgets: Mutex::default(),
            removed: CancellationToken::new(),
            namespace: namespace.to_owned(),
            harnesses: Cache::start(client, namespace, all()),
            tasks: Cache::start(client, namespace, all()),
            batches: Cache::start(client, namespace, all()),
            triggers: Cache::start(client, namespace, all()),
            pods: Cache::start(client, namespace, all().labels(&format!("{MANAGED_BY_LABEL}={OPERATOR_NAME}"))),
            claims: Cache::start(client, namespace, all().labels(USE_LABEL)),
            services: Cache::start(client, namespace, all()),
            secrets: Cache::start(client, namespace, all().labels(USE_LABEL)),
        }
    }

    pub fn policy(&self) -> Arc<TenantPolicy> {
        self.policy.lock().clone()
    }

    pub(super) fn set_policy(&self, policy: TenantPolicy) {
        *self.policy.lock() = policy.into();
        self.harnesses.touch_all();
    }

    /// With it, Kubernetes deletes the Pods that an uninstalled operator cannot.
    pub fn pod_owner(&self) -> Option<OwnerReference> {
        self.role.as_ref()?.store.state().first()?.owner_ref(&())
    }

    pub fn cancels_tasks_of(&self, harness: &str) -> bool {
        let cancels =
            |Harness { spec, .. }: &Harness| spec.suspend == Some(true) && spec.cancel_on_suspend == Some(true);
        let policy = self.policy();
        (policy.suspend && policy.cancel_on_suspend)
            || self.harnesses.get(harness).is_some_and(|found| found.0.as_ref().is_ok_and(cancels))
    }

    /// How many of a harness's tasks may run at once, if that is limited.
    pub fn concurrency_limit(&self, harness: &str) -> Option<u32> {
        self.harnesses.get(harness)?.0.as_ref().ok()?.spec.max_concurrent_tasks
    }

    /// Whether the platform lets it aim the broker at this host.
    pub fn may_name(&self, url: &url::Url) -> bool {
        self.policy().allowed_hosts.matches(url.host_str().unwrap_or_default().trim_end_matches('.'))
    }

    pub async fn synced(&self) {
        tokio::join!(
            self.harnesses.synced(),
            self.tasks.synced(),
            self.pods.synced(),
            self.secrets.synced(),
            self.claims.synced(),
            self.services.synced(),
            OptionFuture::from(self.role.as_ref().map(Cache::synced)),
        );
    }

    /// Whether its caches have been filled, as far as the API server allows that.
    pub fn is_loaded(&self) -> bool {
        self.load_signals().into_iter().all(CancellationToken::is_cancelled)
    }

    /// [`Self::is_loaded`], after a short wait if need be.
    pub async fn loads_soon(&self) -> bool {
        self.is_loaded() || timeout(LOAD_TIMEOUT, self.loaded()).await.is_ok()
    }

    pub async fn loaded(&self) {
        for signal in self.load_signals() {
            signal.cancelled().await;
        }
    }

    /// Those of the caches from which requests are answered.
    fn load_signals(&self) -> [&CancellationToken; 6] {
        [
            self.harnesses.loaded(),
            self.batches.loaded(),
            self.triggers.loaded(),
            self.secrets.loaded(),
            self.claims.loaded(),
            self.services.loaded(),
        ]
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

    pub fn offers_pull_secret(&self, name: &str) -> bool {
        self.secrets.get(name).is_some_and(|secret| is_for(secret.as_ref(), "harness"))
    }

    /// The text of all its labelled Secrets, apart from what a key's says of itself.
    pub fn secret_values(&self) -> Vec<String> {
        let values = |secret: &Secret| {
            let keys = secret
                .data
                .iter()
                .flat_map(|data| data.keys())
                .filter(|key| is_for(secret, "harness") || *key == "key");
            keys.filter_map(|key| secret_text(secret, key).map(str::to_owned)).collect::<Vec<_>>()
        };
        self.secrets.store.state().iter().flat_map(|secret| values(secret)).collect()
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
}

pub fn is_for(object: &impl ResourceExt, purpose: &str) -> bool {
    object.labels().get(USE_LABEL).is_some_and(|value| value == purpose)
}

#[cfg(test)]
mod tests {
    use crate::cluster::testing::{client, empty_list, refusal, tenant};

    #[tokio::test(start_paused = true)]
    async fn a_tenant_is_not_loaded_while_its_secrets_cannot_be_listed() {
        for answer in [None, refusal(429, "TooManyRequests")] {
            let client = client(move |path| if path.ends_with("/secrets") { answer.clone() } else { empty_list() });
            assert!(!tenant(&client).loads_soon().await);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_tenant_is_loaded_once_every_list_is_answered_or_forbidden() {
        for answer in [empty_list(), refusal(403, "Forbidden")] {
            let client = client(move |path| if path.ends_with("/secrets") { answer.clone() } else { empty_list() });
            assert!(tenant(&client).loads_soon().await);
        }
    }
}
