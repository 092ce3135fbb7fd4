//! Asks a provider for its model list, which costs nothing, to learn whether it would take a call.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::route::{Route, Way};
use crate::provider::error_body;
use crate::text::root_cause;

const TIMEOUT: Duration = Duration::from_secs(3);
const FRESH_FOR: Duration = Duration::from_secs(15);

/// One provider's latest verdict. Callers that arrive during a probe share it.
#[derive(Default)]
pub struct Probe(Mutex<Option<Verdict>>);

struct Verdict {
    key: Option<String>,
    at: Instant,
    passed: bool,
}

impl Probe {
    pub async fn passes(&self, route: &Route) -> bool {
        let mut latest = self.0.lock().await;
        if let Some(verdict) =
            latest.as_ref().filter(|verdict| verdict.key == route.key && verdict.at.elapsed() < FRESH_FOR)
        {
            return verdict.passed;
        }
        let problem = ask(route).await.err();
        if let Some(problem) = &problem {
            tracing::warn!(provider = route.name, problem, "a provider is unavailable");
        }
        latest.insert(Verdict { key: route.key.clone(), at: Instant::now(), passed: problem.is_none() }).passed
    }
}

/// A gateway without a model list, or a key that may not read it, can still serve calls.
async fn ask(route: &Route) -> Result<(), String> {
    // The clouds list models elsewhere, and under other rights.
    if let Way::Platform { provider, identity, http } = &route.way
        && let Some(cloud) = &provider.cloud
    {
        return if route.key.is_some() { Ok(()) } else { identity.credential(cloud, http).await.map(drop) };
    }
    let request =
        route.request(Method::GET, "models").await?.header("anthropic-version", "2023-06-01").timeout(TIMEOUT);
    let answer = request.send().await.map_err(|error| root_cause(&error))?;
    match answer.status() {
        status if status.is_success() => Ok(()),
        status @ (StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT) => {
            Err(format!("HTTP {status}"))
        }
        status if route.api.rejects_key(status, &error_body(answer).await) => Err("it refuses the key".into()),
        _ => Ok(()),
    }
}
