//! The tenants, as the platform grants them now: on its list, or each in a ConfigMap of its own.
//! All of these lie in the operator's namespace, where no tenant can write.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use futures::stream::{self, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::watcher;
use kube::{Client, ResourceExt};
use parking_lot::RwLock;
use tokio::sync::watch;

use super::{Cache, Tenant};
use crate::config::{DEFAULTS_KEY, OWN_TENANT_KEY, OWN_TENANT_LABEL, TenantPolicy};

const KEY: &str = "tenants.yaml";

pub struct Tenants {
    client: Client,
    source: Cache<ConfigMap>,
    own_maps: Cache<ConfigMap>,
    name: String,
    by_namespace: RwLock<BTreeMap<String, Arc<Tenant>>>,
    changed: watch::Sender<()>,
}

impl Tenants {
    pub async fn load(client: &Client, namespace: &str, name: &str) -> anyhow::Result<Self> {
        let source = Cache::of_one(client, namespace, name);
        let selector = format!("{OWN_TENANT_LABEL}={name}");
        let own_maps = Cache::start(client, namespace, watcher::Config::default().labels(&selector));
        let listed = tokio::time::timeout(super::calls::CALL_TIMEOUT, source.synced()).await;
        listed.with_context(|| format!("cannot watch ConfigMap '{name}'"))?;
        // A Role from an earlier release does not allow this watch, and then there are no such tenants.
        if tokio::time::timeout(super::calls::CALL_TIMEOUT, own_maps.synced()).await.is_err() {
            tracing::warn!(
                "starting without the tenants that have their own releases; may the operator watch ConfigMaps?"
            );
        }
        let tenants = Self {
            client: client.clone(),
            source,
            own_maps,
            name: name.to_owned(),
            by_namespace: RwLock::default(),
            changed: watch::Sender::default(),
        };
        tenants.reload().with_context(|| format!("cannot read the tenants in ConfigMap '{name}'"))?;
        Ok(tenants)
    }

    /// Never returns. A list that cannot be read leaves the last one in force.
    pub async fn follow(&self) {
        let reload = async |_| {
            if let Err(error) = self.reload() {
                tracing::error!(config_map = self.name, %error, "cannot read the tenants, and keeps those it has");
            }
        };
        stream::select(self.source.changes(), self.own_maps.changes()).ready_chunks(256).for_each(reload).await;
    }

    /// Waits until the tenants are those that the API server has now, and not those of a watch that is behind.
    pub async fn confirm(&self) {
        tokio::join!(self.source.confirm(), self.own_maps.confirm());
        // `follow` reports a list that cannot be read.
        let _ = self.reload();
    }

    fn reload(&self) -> anyhow::Result<()> {
        // Taken first, so that two reloads cannot apply their readings in the wrong order.
        let mut current = self.by_namespace.write();
        let map = self.source.get(&self.name).context("it does not exist")?;
        let mut policies = TenantPolicy::parse_all(entry(&map, KEY)?)?;
        let mut unreadable = Vec::new();
        let mut own_maps = self.own_maps.store.state();
        own_maps.sort_by_key(|own| own.name_any());
        for own in own_maps {
            let parsed =
                entry(&own, OWN_TENANT_KEY).and_then(|text| TenantPolicy::parse_own(text, entry(&map, DEFAULTS_KEY)?));
            match parsed {
                Ok(policy) if policies.iter().any(|other| other.namespace == policy.namespace) => {
                    tracing::error!(
                        config_map = own.name_any(),
                        "its namespace is a tenant already, so it is passed over"
                    );
                }
                Ok(policy) => policies.push(policy),
                Err(error) => {
                    tracing::error!(config_map = own.name_any(), error = format!("{error:#}"), "cannot read a tenant");
                    unreadable.push(own.name_any());
                }
            }
        }

        let mut old = std::mem::take(&mut *current);
        for policy in policies {
            let tenant = match old.remove(&policy.namespace) {
                Some(tenant) => {
                    tenant.set_policy(policy);
                    tenant
                }
                None => Arc::new(Tenant::start(&self.client, policy)),
            };
            current.insert(tenant.namespace.clone(), tenant);
        }
        for (namespace, tenant) in old {
            // A mistake in its ConfigMap, which is named after it, leaves its last policy in force.
            match unreadable.contains(&format!("{}-{namespace}", self.name)) {
                true => _ = current.insert(namespace, tenant),
                false => tenant.removed.cancel(),
            }
        }
        self.changed.send_replace(());
        Ok(())
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn get(&self, namespace: &str) -> Option<Arc<Tenant>> {
        self.by_namespace.read().get(namespace).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Tenant>> {
        self.by_namespace.read().values().cloned().collect()
    }
}

fn entry<'a>(map: &'a ConfigMap, key: &str) -> anyhow::Result<&'a str> {
    let text = map.data.as_ref().and_then(|data| data.get(key));
    text.map(String::as_str).with_context(|| format!("ConfigMap '{}' lacks '{key}'", map.name_any()))
}
