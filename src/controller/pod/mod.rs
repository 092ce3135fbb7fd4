//! Session Pods: their spec, their health, and getting one ready for a first turn.

mod health;
mod spec;
mod start;

pub use start::start;

use std::net::IpAddr;

use kube::api::DeleteParams;
use uuid::Uuid;

use self::health::{Health, health};
use crate::cluster::{Tenant, call, status_code};
use crate::link::{Cause, Failure};

/// The harness's name and a random part, short enough to be a host name.
pub fn new_name(harness: &str) -> String {
    let stem = harness[..harness.floor_char_boundary(46)].replace('.', "-");
    format!("{}-{}", stem.trim_end_matches('-'), &Uuid::new_v4().simple().to_string()[20..])
}

/// The address of a Pod that has been running, or how it was lost. `None` while its state is unknown.
pub fn locate(tenant: &Tenant, name: &str, uid: &str) -> Result<Option<IpAddr>, Failure> {
    let pod = tenant.pods.get(name).filter(|pod| pod.metadata.uid.as_deref() == Some(uid));
    match pod.as_deref().map(health) {
        None | Some(Health::Terminating) => {
            Err(Failure::new(Cause::Interrupted, format!("Pod '{name}' was deleted or evicted.")))
        }
        Some(Health::Ended(failure)) => Err(failure),
        Some(Health::Running(address)) => Ok(Some(address)),
        Some(_) => Ok(None),
    }
}

/// A failure is left to the next sweep.
pub async fn delete(tenant: &Tenant, name: &str) {
    match call(tenant.pods.api.delete(name, &DeleteParams::default())).await {
        Err(error) if status_code(&error) != Some(404) => tracing::warn!(pod = name, %error, "cannot delete a Pod"),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_harness_name_gives_a_dns_label() {
        let name = super::new_name(&format!("{}.{}", "a".repeat(45), "b".repeat(200)));
        assert_eq!(name.split('-').map(str::len).collect::<Vec<_>>(), [45, 12]);
    }
}
