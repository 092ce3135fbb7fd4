//! Asks a provider for its model list, which costs nothing, to learn whether it would take a call.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde::Serialize;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Catalog;
use super::route::{Route, Way};
use crate::provider::error_body;
use crate::text::root_cause;

const TIMEOUT: Duration = Duration::from_secs(3);
const FRESH_FOR: Duration = Duration::from_secs(15);

/// What a probe found.
#[derive(Clone, Copy, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProviderStatus {
    Ok,
    /// It gave no model list, and may still serve calls. A gateway can lack one, and a key the right to read it.
    Unverified,
    /// Its Secret is missing, or its cloud gives no credential.
    NoKey,
    KeyRefused,
    Unreachable,
}

/// One provider's latest verdict. Callers that arrive during a probe share it.
#[derive(Default)]
pub struct Probe(Mutex<Option<Verdict>>);

struct Verdict {
    key: Option<String>,
    at: Instant,
    status: ProviderStatus,
}

impl Probe {
    pub async fn passes(&self, route: &Route) -> bool {
        matches!(self.status(route).await, ProviderStatus::Ok | ProviderStatus::Unverified)
    }

    async fn status(&self, route: &Route) -> ProviderStatus {
        let mut latest = self.0.lock().await;
        if let Some(verdict) =
            latest.as_ref().filter(|verdict| verdict.key == route.key && verdict.at.elapsed() < FRESH_FOR)
        {
            return verdict.status;
        }
        let status = ask(route).await.unwrap_or_else(|(status, problem)| {
            tracing::warn!(provider = route.name, problem, "a provider is unavailable");
            status
        });
        latest.insert(Verdict { key: route.key.clone(), at: Instant::now(), status }).status
    }
}

impl Catalog {
    /// Probes one of the configured providers, whether or not any model is routed to it first.
    pub async fn provider_status(&self, name: &str) -> ProviderStatus {
        match self.platform_route(name, None) {
            Ok(route) => self.providers[name].probe.status(&route).await,
            Err(_) => ProviderStatus::NoKey,
        }
    }
}

/// An error comes with its cause, for the log.
async fn ask(route: &Route) -> Result<ProviderStatus, (ProviderStatus, String)> {
    // The clouds list models elsewhere, and under other rights.
    if let Way::Platform { provider, identity, http } = &route.way
        && let Some(cloud) = &provider.cloud
    {
        if route.key.is_none() {
            identity.credential(cloud, http).await.map_err(|problem| (ProviderStatus::NoKey, problem))?;
        }
        return Ok(ProviderStatus::Unverified);
    }
    let unreachable = |problem| (ProviderStatus::Unreachable, problem);
    let request = route.request(Method::GET, "models").await.map_err(unreachable)?;
    let sent = request.header("anthropic-version", "2023-06-01").timeout(TIMEOUT).send().await;
    let answer = sent.map_err(|error| unreachable(root_cause(&error)))?;
    match answer.status() {
        status if status.is_success() => Ok(ProviderStatus::Ok),
        status @ (StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT) => {
            Err(unreachable(format!("HTTP {status}")))
        }
        status => {
            let body = error_body(answer).await;
            if route.api.rejects_key(status, &body) {
                return Err((ProviderStatus::KeyRefused, "it refuses the key".into()));
            }
            Ok(ProviderStatus::Unverified)
        }
    }
}
