//! Elects a leader with a Lease. Candidates watch it, so one that is given up is taken at once, and they
//! time its expiry by their own clocks.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::PostParams;
use kube::{Client, ResourceExt};
use tokio::time::{Instant, timeout};

use super::{Cache, call, status_code};

const RETRY: Duration = Duration::from_secs(1);

pub struct Election {
    leases: Cache<Lease>,
    name: String,
    candidate: String,
}

impl Election {
    pub const DURATION: Duration = Duration::from_secs(10);
    pub const RENEWAL: Duration = Duration::from_secs(2);

    pub fn new(client: &Client, namespace: &str, name: &str, candidate: String) -> Self {
        Self { leases: Cache::of_one(client, namespace, name), name: name.to_owned(), candidate }
    }

    /// Returns once this candidate holds the Lease.
    pub async fn win(&self) {
        let mut changes = self.leases.watch(&self.name);
        self.leases.synced().await;
        let mut seen = (None, Instant::now());
        loop {
            let lease = self.leases.get(&self.name).unwrap_or_default();
            if seen.0 != lease.resource_version() {
                seen = (lease.resource_version(), Instant::now());
            }
            let mut left = Self::DURATION.saturating_sub(seen.1.elapsed());
            if left.is_zero() || holder(&lease).is_none_or(|holder| holder == self.candidate) {
                match self.write((*lease).clone(), Some(&self.candidate)).await {
                    Ok(()) => return,
                    Err(error) if status_code(&error) == Some(409) => {}
                    Err(error) => tracing::warn!(%error, "cannot take the Lease"),
                }
                left = RETRY;
            }
            let _ = timeout(left, changes.changed()).await;
        }
    }

    /// False if another holds it now.
    pub async fn renew(&self) -> kube::Result<bool> {
        self.pass_to(Some(&self.candidate)).await
    }

    pub async fn resign(&self) {
        if let Err(error) = self.pass_to(None).await {
            tracing::warn!(%error, "cannot give up the Lease, which is left to expire");
        }
    }

    async fn pass_to(&self, next: Option<&str>) -> kube::Result<bool> {
        match call(self.leases.api.get_opt(&self.name)).await? {
            Some(lease) if holder(&lease) == Some(&self.candidate) => self.write(lease, next).await.map(|()| true),
            _ => Ok(false),
        }
    }

    /// Fails if the Lease has changed since it was read.
    async fn write(&self, mut lease: Lease, next: Option<&str>) -> kube::Result<()> {
        let now = Some(MicroTime(k8s_openapi::jiff::Timestamp::now()));
        let is_takeover = next.is_some() && next != holder(&lease);
        let spec = lease.spec.get_or_insert_default();
        if is_takeover {
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.holder_identity = next.map(str::to_owned);
        (spec.renew_time, spec.lease_duration_seconds) = (now, Some(Self::DURATION.as_secs() as i32));
        lease.metadata.name = Some(self.name.clone());
        // The cache has emptied them.
        lease.metadata.managed_fields = None;
        let api = &self.leases.api;
        let params = PostParams::default();
        match lease.resource_version() {
            Some(_) => call(api.replace(&self.name, &params, &lease)).await.map(drop),
            None => call(api.create(&params, &lease)).await.map(drop),
        }
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}
