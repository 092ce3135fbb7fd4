//! The tenants, as the platform's ConfigMap lists them now.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Client;
use parking_lot::RwLock;
use tokio::sync::watch;

use super::{Cache, Tenant};
use crate::config::TenantPolicy;

const KEY: &str = "tenants.yaml";

pub struct Tenants {
    client: Client,
    source: Cache<ConfigMap>,
    name: String,
    by_namespace: RwLock<BTreeMap<String, Arc<Tenant>>>,
    changed: watch::Sender<()>,
}

impl Tenants {
    pub async fn load(client: &Client, namespace: &str, name: &str) -> anyhow::Result<Self> {
        let source = Cache::of_one(client, namespace, name);
        let listed = tokio::time::timeout(super::calls::CALL_TIMEOUT, source.synced()).await;
        listed.with_context(|| format!("cannot watch ConfigMap '{name}'"))?;
        let tenants = Self {
            client: client.clone(),
            source,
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
        self.source.changes().for_each(reload).await;
    }

    fn reload(&self) -> anyhow::Result<()> {
        let map = self.source.get(&self.name).context("it does not exist")?;
        let text = map.data.as_ref().and_then(|data| data.get(KEY)).with_context(|| format!("it lacks '{KEY}'"))?;
        let policies = TenantPolicy::parse_all(text)?;
        let mut current = self.by_namespace.write();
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
        old.values().for_each(|tenant| tenant.removed.cancel());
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
