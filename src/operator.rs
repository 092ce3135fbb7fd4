//! Starts the operator's parts and wires them together.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::FutureExt;
use jiff::civil::Date;
use tokio::time::timeout;

use crate::api::{self, Authenticator, Server};
use crate::bridge::Hub;
use crate::broker::{self, Broker};
use crate::catalog::Catalog;
use crate::cluster::{Cache, Keyring, Tenants};
use crate::config::Config;
use crate::controller::Controller;
use crate::net;
pub use crate::store::Dimension;
use crate::store::{self, Blobs, Ledger, UsageQuery};
use crate::telemetry::{self, METRICS, METRICS_PORT};

const API_PORT: u16 = 8080;
const BROKER_PORT: u16 = 8443;
const TLS_PORT: u16 = 8444;
/// One tenant or provider that cannot be watched must not keep the others from being served.
const SYNC_PATIENCE: Duration = Duration::from_secs(10);

/// Runs until SIGTERM. Nothing needs saving then: running turns carry on in their Pods, and the
/// next operator picks them up from the ledger.
pub async fn serve(config: Config, namespace: &str) -> anyhow::Result<()> {
    tokio::select! {
        result = run(Arc::new(config), namespace) => result,
        signal = net::termination() => Ok(signal?),
    }
}

/// The usage of all tenants as JSON. `to` defaults to today, and `from` to the start of its month.
pub async fn usage(
    config: &Config,
    from: Option<Date>,
    to: Option<Date>,
    group_by: Vec<Dimension>,
) -> anyhow::Result<String> {
    let to = to.unwrap_or_else(store::today);
    let query = UsageQuery { tenant: None, from: from.unwrap_or(to.first_of_month()), to, group_by };
    Ok(serde_json::to_string_pretty(&query.run_on(&config.ledger_path).await.context("cannot read the ledger")?)?)
}

async fn run(config: Arc<Config>, namespace: &str) -> anyhow::Result<()> {
    let client = kubernetes_client().await.context("cannot configure the Kubernetes client")?;
    let ledger = Ledger::open(&config.ledger_path).await?;
    let blobs = Blobs::in_folder(ledger.clone(), &config.blobs_path)?;
    let keyring = Arc::new(Keyring::load(&client, namespace, &config.identity_secret).await?);
    let catalog = Arc::new(Catalog::start(config.clone(), &client, namespace)?);
    let tenants = Arc::new(Tenants::load(&client, namespace, &config.tenants_config_map).await?);
    let tenants_synced = futures::future::join_all(tenants.all().into_iter().map(async |tenant| tenant.synced().await));
    let (providers_read, tenants_read) =
        tokio::join!(timeout(SYNC_PATIENCE, catalog.synced()), timeout(SYNC_PATIENCE, tenants_synced));
    if providers_read.is_err() {
        tracing::warn!("starting without some provider keys; may the operator list and watch their Secrets?");
    }
    if tenants_read.is_err() {
        tracing::warn!("starting without some tenants; are the CRDs installed, and do all tenant namespaces exist?");
    }

    let hub = Arc::new(Hub::new(ledger.clone()));
    let controller = Arc::new(Controller {
        config: config.clone(),
        client: client.clone(),
        ledger: ledger.clone(),
        blobs: blobs.clone(),
        hub: hub.clone(),
        catalog: catalog.clone(),
        keyring: keyring.clone(),
        tenants: tenants.clone(),
        fleets: Default::default(),
        room_wanted: Default::default(),
        sweep_wanted: Default::default(),
    });
    // Before the broker listens, or it would refuse the model calls of turns that are running.
    controller.resume_turns().await.context("cannot read the ledger")?;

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
        lanes: Default::default(),
        app_tokens: Default::default(),
    });
    let (controller, loops) = (controller.clone(), controller.run());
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
        controller,
        callers: Default::default(),
    });
    let (plain, secure) = match &config.tls {
        None => (api, std::future::pending().left_future()),
        Some(tls) => {
            let listener = net::listen(TLS_PORT).await.context("cannot listen for UHP clients with TLS")?;
            let secure = api::tls::serve(listener, Cache::of_one(&client, namespace, &tls.secret_name), api.clone());
            (if tls.keep_plain { api } else { api::probes() }, secure.right_future())
        }
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "serving");
    tokio::select! {
        never = net::serve(api_listener, None, plain) => match never {},
        never = secure => match never {},
        () = tenants.follow() => anyhow::bail!("the tenants are no longer watched"),
        never = net::serve(broker_listener, Some(broker_tls), broker) => match never {},
        never = net::serve(metrics_listener, None, telemetry::router()) => match never {},
        () = loops => anyhow::bail!("a reconciler stopped"),
    }
}

async fn kubernetes_client() -> anyhow::Result<kube::Client> {
    let count = tower::util::MapRequestLayer::new(|request: axum::http::Request<kube::client::Body>| {
        METRICS.kubernetes_requests.of([request.method().as_str()]).inc();
        request
    });
    Ok(kube::client::ClientBuilder::try_from(kube::Config::infer().await?)?.with_layer(&count).build())
}
