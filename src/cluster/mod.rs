//! The operator's view of Kubernetes: watched caches per tenant, and its own secret.

mod cache;
mod calls;
mod election;
mod keyring;
mod ranges;
mod signer;
mod tenant;
mod tenants;
#[cfg(test)]
pub mod testing;

pub use cache::{CACHE_LAG, Cache, Cached};
pub use calls::{call, call_confirmed, is_too_large, lasting_refusal, status_code};
pub use election::Election;
pub use keyring::{EnvironmentReader, Keyring, WarmPod, is_sealed};
pub use ranges::learn_ranges;
pub use signer::Signer;
pub use tenant::{Guarded, Tenant, is_for};
pub use tenants::Tenants;

use k8s_openapi::api::core::v1::Secret;

/// A Secret's value as text, without the newline that `echo` and editors add.
pub fn secret_text<'a>(secret: &'a Secret, key: &str) -> Option<&'a str> {
    let text = str::from_utf8(&secret.data.as_ref()?.get(key)?.0).ok()?;
    Some(text.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty())
}
