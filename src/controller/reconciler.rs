//! What the two reconcile loops have in common.

use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt};
use kube::runtime::controller::{self, Action};
use kube::{Client, Resource, ResourceExt};

use super::report;
use crate::cluster::{Cache, Cached, Guarded, status_code};

const CONCURRENCY: u16 = 16;
const RETRY: Duration = Duration::from_secs(2);

/// Why a reconcile is to be retried.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Kubernetes: {0}")]
    Kubernetes(#[from] kube::Error),
    #[error("ledger: {0}")]
    Ledger(#[from] crate::store::Error),
    /// Admission could not tell, since something that it needs is down.
    #[error("{0}")]
    Outage(String),
    #[error("the cached object is out of date")]
    Stale,
}

/// Calls `reconcile` for each object that `names` yields, never twice at once for the same one.
pub async fn run<K, F>(
    client: &Client,
    cache: &Cache<Guarded<K>>,
    names: impl Stream<Item = String> + Send + 'static,
    reconcile: impl Fn(K) -> F,
) where
    K: Cached,
    F: Future<Output = Result<Action, Error>> + Send + 'static,
{
    let namespace = cache.namespace().to_owned();
    let triggers = names.map(move |name| kube::runtime::reflector::ObjectRef::new(&name).within(&namespace));
    let guarded = |object: Arc<Guarded<K>>, _| {
        let decoded = object.0.clone().map(&reconcile);
        let client = client.clone();
        async move {
            match decoded {
                Ok(reconciled) => reconciled.await,
                Err(invalid) => {
                    let note = format!("The operator cannot read this object and leaves it alone: {invalid}");
                    tracing::warn!(kind = %K::kind(&()), name = object.name_any(), "{note}");
                    report::event(&client, object.as_ref(), "Undecodable", &note, true).await;
                    Ok(Action::await_change())
                }
            }
        }
    };
    let retry = |object: Arc<Guarded<K>>, error: &Error, _| {
        // The object changed or went after it was cached, and the watch is about to say so.
        let is_stale = match error {
            Error::Kubernetes(error) => matches!(status_code(error), Some(404 | 409)),
            Error::Ledger(_) | Error::Outage(_) => false,
            Error::Stale => true,
        };
        if !is_stale {
            crate::telemetry::METRICS.reconcile_errors.of([&K::kind(&())]).inc();
            tracing::warn!(kind = %K::kind(&()), namespace = object.meta().namespace, name = object.name_any(), %error, "cannot reconcile");
        }
        Action::requeue(RETRY)
    };
    controller::Controller::for_stream(futures::stream::pending(), cache.store.clone())
        .with_config(controller::Config::default().concurrency(CONCURRENCY))
        .reconcile_on(triggers)
        .run(guarded, retry, Arc::new(()))
        .for_each(|_| std::future::ready(()))
        .await;
}
