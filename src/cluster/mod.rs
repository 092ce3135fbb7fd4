//! The operator's view of Kubernetes: watched caches per tenant, and its own secret.

mod cache;
mod election;
mod keyring;
mod tenant;
mod tenants;

pub use cache::{Cache, Cached};
pub use election::Election;
pub use keyring::{Keyring, is_sealed};
pub use tenant::{Guarded, Tenant, is_for};
pub use tenants::Tenants;

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;

const CALL_TIMEOUT: Duration = Duration::from_secs(15);

/// Puts a deadline on a call to the API server, which the client itself does not.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    tokio::time::timeout(CALL_TIMEOUT, request).await.map_err(|elapsed| kube::Error::Service(elapsed.into()))?
}

/// The HTTP status with which the API server refused a call.
pub fn status_code(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}

/// The API server's words, if it refused a write in a way that a retry would not change.
pub fn lasting_refusal(error: &kube::Error) -> Option<&str> {
    match error {
        kube::Error::Api(status) if matches!(status.code, 400 | 403 | 404 | 413 | 422) => Some(&status.message),
        _ => None,
    }
}

/// A Secret's value as text, without the newline that `echo` and editors add.
pub fn secret_text<'a>(secret: &'a Secret, key: &str) -> Option<&'a str> {
    let text = str::from_utf8(&secret.data.as_ref()?.get(key)?.0).ok()?;
    Some(text.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty())
}
