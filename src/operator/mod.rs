//! Starts the operator's parts and wires them together.

mod definitions;
mod leader;
mod storage;

pub use definitions::update_definitions;
pub use storage::{export, import, usage};

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::FutureExt;
use futures::future::OptionFuture;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::leader::Candidate;
use crate::admission::Admission;
use crate::api::{self, Authenticator, Server};
use crate::broker::{self, Broker};
use crate::catalog::Catalog;
use crate::cluster::{Cache, Election, Keyring, Tenants};
use crate::config::Config;
use crate::forge::Forges;
use crate::net::{self, Drain};
use crate::store;
pub use crate::store::Dimension;
use crate::telemetry::{self, METRICS, METRICS_PORT};
use crate::turn::{Hub, Roster, Supervisor};

const API_PORT: u16 = 8080;
const BROKER_PORT: u16 = 8443;
const TLS_PORT: u16 = 8444;
/// One tenant that is slow to list must not keep the others from being served.
const TENANTS_TIMEOUT: Duration = Duration::from_secs(10);
/// The same while another replica serves, which a rollout would replace with this one. The startup probe allows it.
const TENANTS_TIMEOUT_BESIDE_OTHERS: Duration = Duration::from_secs(120);
/// How long a Service may still send connections to a Pod that is terminating.
const ROUTING_LAG: Duration = Duration::from_secs(3);

/// Runs until SIGTERM, and then drains. Running turns carry on in their Pods, and their next owners
/// pick them up from the ledger.
pub async fn serve(config: Config, namespace: &str) -> anyhow::Result<()> {
    let config = Arc::new(config);
    let drain = Drain::default();
    let stopping = CancellationToken::new();
    let mut running = std::pin::pin!(run(config.clone(), namespace, drain.clone(), stopping.clone()));
    tokio::select! {
        result = &mut running => return result,
        signal = net::termination() => signal?,
    }
    tracing::info!("draining");
    let drained = async {
        if config.postgres.is_some() {
            stopping.cancel();
            sleep(ROUTING_LAG).await;
        }
        drain.finish().await;
    };
    tokio::select! {
        result = running => result,
        _ = timeout(Duration::from_secs(config.drain_seconds.into()), drained) => Ok(()),
    }
}

async fn run(config: Arc<Config>, namespace: &str, drain: Drain, stopping: CancellationToken) -> anyhow::Result<()> {
    let client = kubernetes_client().await.context("cannot configure the Kubernetes client")?;
    let (election, _lock) = match &config.postgres {
        Some(postgres) => {
            let pod = std::env::var("POD_NAME").context("POD_NAME must name this replica")?;
            (Some(Election::new(&client, namespace, &postgres.lease, pod)), None)
        }
        None => (None, Some(store::lock(&config.ledger_path).await?)),
    };
    let (ledger, blobs) = storage::open(&config).await?;
    if config.blobs_url.is_some() {
        tokio::spawn(blobs.clone().probe().map(|probed| {
            probed.inspect_err(|error| tracing::error!(%error, "cannot write to the bucket, so checkpoints will fail"))
        }));
    }
    let keyring = Arc::new(Keyring::load(&client, namespace, &config.identity_secret).await?);
    let catalog = Arc::new(Catalog::start(config.clone(), &client, namespace)?);
    let tenants = Arc::new(Tenants::load(&client, namespace, &config.tenants_config_map).await?);
    catalog.loaded().await;
    let roster = Arc::new(Roster::new(ledger.clone()));
    await_tenants(&tenants, &roster).await;

    let (hub, leases) = Hub::start(ledger.clone());
    let leadership = watch::Sender::new(None);
    let supervisor = Arc::new(Supervisor {
        config: config.clone(),
        client: client.clone(),
        hub: hub.clone(),
        keyring: keyring.clone(),
        tenants: tenants.clone(),
        leadership: leadership.subscribe(),
    });
    let admission = Arc::new(Admission {
        config: config.clone(),
        client: client.clone(),
        ledger: ledger.clone(),
        blobs: blobs.clone(),
        hub: hub.clone(),
        catalog: catalog.clone(),
        keyring: keyring.clone(),
    });
    let candidate = Candidate {
        admission: admission.clone(),
        tenants: tenants.clone(),
        roster: roster.clone(),
        leadership,
        election,
    };

    let api_listener = net::listen(API_PORT).await.context("cannot listen for UHP clients")?;
    let broker_listener = net::listen(BROKER_PORT).await.context("cannot listen for session Pods")?;
    let metrics_listener = net::listen(METRICS_PORT).await.context("cannot listen for Prometheus")?;
    let broker_tls = keyring.identity.server(None);
    let broker = broker::router(Broker {
        config: config.clone(),
        ledger: ledger.clone(),
        blobs: blobs.clone(),
        keyring: keyring.clone(),
        hub: hub.clone(),
        catalog: catalog.clone(),
        tenants: tenants.clone(),
        admission: admission.clone(),
        semaphores: Default::default(),
        forges: Forges::new(catalog.clone()),
    });
    let authenticator = Authenticator::new(&config.auth, tenants.clone(), client.clone(), catalog.http.clone());
    let api = api::router(Server {
        authenticator,
        config: config.clone(),
        ledger,
        blobs,
        hub,
        catalog,
        keyring,
        tenants: tenants.clone(),
        admission,
        client: client.clone(),
        callers: Default::default(),
    });
    let (plain, secure) = match &config.tls {
        None => (api, None),
        Some(tls) => {
            let listener = net::listen(TLS_PORT).await.context("cannot listen for UHP clients with TLS")?;
            let secure = api::tls::serve(
                listener,
                Cache::of_one(&client, namespace, &tls.secret_name),
                api.clone(),
                drain.clone(),
            );
            (if tls.keep_plain { api } else { api::probes() }, Some(secure))
        }
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "serving");
    let servers = async {
        tokio::join!(
            drain.clone().serve(api_listener, None, plain),
            OptionFuture::from(secure),
            drain.clone().serve(broker_listener, Some(broker_tls), broker),
            net::serve(metrics_listener, None, telemetry::router()),
        );
        anyhow::Ok(())
    };
    let tenants_watched = tenants.follow().map(|()| Err::<(), _>(anyhow::anyhow!("the tenants are no longer watched")));
    let supervised =
        tokio::spawn(supervisor.run(leases)).map(|_| Err::<(), _>(anyhow::anyhow!("turns are no longer driven")));
    let attended = async {
        tokio::select! {
            () = roster.attend() => {}
            result = candidate.run(&stopping) => result?,
        }
        roster.leave().await;
        Ok(())
    };
    tokio::try_join!(servers, tenants_watched, supervised, attended).map(drop)
}

/// Returns once this replica can answer for all tenants, or it is better to serve the others than none.
async fn await_tenants(tenants: &Tenants, roster: &Roster) {
    let started = Instant::now();
    let mut loaded =
        std::pin::pin!(futures::future::join_all(tenants.all().into_iter().map(async |tenant| tenant.loaded().await)));
    while timeout(Duration::from_secs(1), &mut loaded).await.is_err() {
        let is_alone = roster.look().await.is_ok_and(|others| others.alive.is_empty());
        if started.elapsed() > if is_alone { TENANTS_TIMEOUT } else { TENANTS_TIMEOUT_BESIDE_OTHERS } {
            tracing::warn!("starting without some tenants, whose requests get 503 until they have been read");
            return;
        }
    }
}

async fn kubernetes_client() -> anyhow::Result<kube::Client> {
    let count = tower::util::MapRequestLayer::new(|request: axum::http::Request<kube::client::Body>| {
        METRICS.kubernetes_requests.of([request.method().as_str()]).inc();
        request
    });
    Ok(kube::client::ClientBuilder::try_from(kube::Config::infer().await?)?.with_layer(&count).build())
}
