//! Whether a session's Pod is still there.
//!
//! A cache can be far behind, most of all on a replica that has just become the leader. What it shows of a Pod's
//! end is true for good, but a Pod that it lacks counts as lost only once the API server agrees.

use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use tokio::time::{sleep, timeout};

use super::Runner;
use super::health::{Health, health};
use crate::cluster::{CACHE_LAG, Keyring, Tenant, call_confirmed};
use crate::link::{Binding, Cause, Failure};
use crate::net::retry;
use crate::store;

/// A Pod that has not ended.
pub struct Presence {
    /// `None` while its state is unknown.
    pub address: Option<IpAddr>,
    /// What is left of its grace period, if it is being deleted.
    pub leaving_in: Option<Duration>,
}

impl Presence {
    /// A client for the Pod's runner.
    pub fn runner(&self, keyring: &Keyring, binding: &Binding) -> Result<Runner, Failure> {
        let address = self.address.ok_or_else(|| interrupted(binding, "is not running"))?;
        let key = binding.runner_key.parse().map_err(|_| interrupted(binding, "has an unreadable key"))?;
        Ok(Runner::new(&keyring.identity, address, key))
    }
}

/// What the cache shows of a Pod that has been running.
pub enum Sighting {
    Present(Presence),
    Lost(Failure),
    NotCached,
}

/// Asks the cache alone.
pub fn locate(tenant: &Tenant, binding: &Binding) -> Sighting {
    let Some(pod) = tenant.pods.get(&binding.pod_name).filter(|pod| is_bound_by(pod, binding)) else {
        return Sighting::NotCached;
    };
    examine(&pod, binding).map_or_else(Sighting::Lost, Sighting::Present)
}

/// Asks the API server, and waits for it if it is down.
pub async fn look_up(tenant: &Tenant, binding: &Binding) -> Result<Presence, Failure> {
    let pods = &tenant.pods.api;
    let client = pods.clone().into_client();
    match retry("read a Pod", || call_confirmed(&client, || pods.get_opt(&binding.pod_name))).await {
        Ok(Some(pod)) if is_bound_by(&pod, binding) => examine(&pod, binding),
        Ok(_) => Err(deleted(binding)),
        Err(error) => Err(interrupted(binding, &format!("cannot be read: {error}"))),
    }
}

/// Asks the cache, and then the API server if the cache may be behind.
pub async fn find(tenant: &Tenant, binding: &Binding) -> Result<Presence, Failure> {
    match locate(tenant, binding) {
        Sighting::Present(presence) if presence.address.is_some() => Ok(presence),
        Sighting::Lost(failure) => Err(failure),
        Sighting::Present(_) | Sighting::NotCached => look_up(tenant, binding).await,
    }
}

/// Waits until the cache shows how the Pod ended, or with `None` until it lacks the Pod.
pub async fn watch_for_loss(tenant: &Tenant, binding: &Binding) -> Option<Failure> {
    let mut changes = tenant.pods.watch(&binding.pod_name);
    loop {
        match locate(tenant, binding) {
            Sighting::Present(presence) => {
                let _ = timeout(presence.leaving_in.unwrap_or(Duration::MAX), changes.changed()).await;
            }
            Sighting::Lost(failure) => return Some(failure),
            Sighting::NotCached => return None,
        }
    }
}

/// Waits until the Pod has certainly ended, and so has had its chance to save its session.
pub async fn lost(tenant: &Tenant, binding: &Binding) -> Failure {
    loop {
        if let Some(failure) = watch_for_loss(tenant, binding).await {
            return failure;
        }
        if let Err(failure) = look_up(tenant, binding).await {
            return failure;
        }
        sleep(CACHE_LAG).await;
    }
}

/// Finds the Pod, and returns a client for its runner.
pub async fn connect(keyring: &Keyring, tenant: &Tenant, binding: &Binding) -> Result<Runner, Failure> {
    find(tenant, binding).await?.runner(keyring, binding)
}

fn is_bound_by(pod: &Pod, binding: &Binding) -> bool {
    pod.metadata.uid.as_ref() == Some(&binding.pod_uid)
}

fn examine(pod: &Pod, binding: &Binding) -> Result<Presence, Failure> {
    let leaving_in = match &pod.metadata.deletion_timestamp {
        None => None,
        Some(end) => {
            // A Pod on a lost node stays in the API for ever, so the end of its grace period counts as its own.
            let left = u64::try_from(end.0.as_millisecond() - store::now()).map_err(|_| deleted(binding))?;
            Some(Duration::from_millis(left))
        }
    };
    match health(pod) {
        Health::Ended(failure) if leaving_in.is_some() && failure.cause == Cause::Interrupted => Err(deleted(binding)),
        Health::Ended(failure) => Err(failure),
        Health::Running(address) => Ok(Presence { address: Some(address), leaving_in }),
        _ => Ok(Presence { address: None, leaving_in }),
    }
}

fn deleted(binding: &Binding) -> Failure {
    interrupted(binding, "was deleted or evicted")
}

fn interrupted(binding: &Binding, what_happened: &str) -> Failure {
    Failure::new(Cause::Interrupted, format!("Pod '{}' {what_happened}.", binding.pod_name))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::cluster::testing::{client, empty_list, refusal, tenant};

    /// Whether the Pod counts as lost within a minute, when the cache lacks it and the API server gives this answer.
    async fn is_lost(answer: Option<(u16, Value)>) -> bool {
        let tenant = tenant(&client(move |path| if path.ends_with("/pods/p") { answer.clone() } else { empty_list() }));
        tenant.synced().await;
        let binding = Binding { pod_name: "p".into(), pod_uid: "ours".into(), ..Binding::default() };
        timeout(Duration::from_secs(60), lost(&tenant, &binding)).await.is_ok()
    }

    fn pod(uid: &str) -> Option<(u16, Value)> {
        Some((200, json!({"metadata": {"name": "p", "uid": uid}})))
    }

    #[tokio::test(start_paused = true)]
    async fn a_pod_that_only_the_cache_lacks_is_not_lost() {
        assert!(!is_lost(pod("ours")).await);
    }

    #[tokio::test(start_paused = true)]
    async fn an_api_server_that_cannot_answer_loses_no_pod() {
        assert!(!is_lost(refusal(500, "InternalError")).await);
        assert!(!is_lost(None).await);
    }

    #[tokio::test(start_paused = true)]
    async fn a_pod_is_lost_once_the_api_server_lacks_it_too() {
        assert!(is_lost(refusal(404, "NotFound")).await);
        assert!(is_lost(pod("another")).await);
    }
}
