//! The node: it registers, starts a simulated runner for each Pod that is scheduled to it, and serves their logs.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use futures::{StreamExt, stream};
use ipnet::Ipv4Net;
use k8s_openapi::api::core::v1::{Node, Pod};
use k8s_openapi::jiff::Timestamp;
use kube::api::{DeleteParams, Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use uhp_operator::link::{self, Profile};
use uhp_operator::net::{self, Certificate, Drain, Identity};

use crate::runner::{Broker, Runner};

const NAME: &str = "simulated";
const TAINT: &str = "example.com/simulated";
const LOG_PORT: u16 = 10260;
const HEARTBEAT: Duration = Duration::from_secs(10);
static MERGE: LazyLock<PatchParams> = LazyLock::new(PatchParams::default);

/// The running Pods, by namespace and name.
type Pods = Arc<Mutex<HashMap<(String, String), Running>>>;

#[derive(Clone)]
struct Running {
    hello: String,
    stopped: CancellationToken,
}

pub async fn run(address: Ipv4Addr, pod_range: Ipv4Net, certificate_pem: &str, key_pem: &str) -> anyhow::Result<()> {
    let client = Client::try_default().await?;
    let pods = Pods::default();
    let certificate = Arc::new(Certificate::default());
    certificate.replace(certificate_pem, key_pem)?;
    let logs = Router::new().route("/containerLogs/{namespace}/{name}/{container}", get(log)).with_state(pods.clone());
    tokio::spawn(Drain::default().serve_clients(
        TcpListener::bind((address, LOG_PORT)).await?,
        certificate.server(),
        logs,
    ));
    tokio::spawn(stay_ready(Api::all(client.clone()), address));

    let mut addresses = pod_range.hosts().cycle();
    let mut broker = None;
    let ours = watcher::Config::default().fields(&format!("spec.nodeName={NAME}"));
    let mut events = watcher(Api::<Pod>::all(client.clone()), ours).default_backoff().boxed();
    while let Some(event) = events.next().await {
        let (pod, is_gone) = match event {
            Ok(watcher::Event::Apply(pod) | watcher::Event::InitApply(pod)) => (pod, false),
            Ok(watcher::Event::Delete(pod)) => (pod, true),
            _ => continue,
        };
        let key = (pod.namespace().unwrap_or_default(), pod.name_any());
        let api = Api::<Pod>::namespaced(client.clone(), &key.0);
        if is_gone || pod.metadata.deletion_timestamp.is_some() {
            pods.lock().remove(&key).inspect(|running| running.stopped.cancel());
            if !is_gone {
                let now = DeleteParams::default().grace_period(0);
                tokio::spawn(async move { repeat(|| api.delete(&key.1, &now)).await });
            }
        } else if !pods.lock().contains_key(&key) {
            // An address may still be that of a long-lived Pod.
            let listener = loop {
                if let Ok(listener) =
                    TcpListener::bind((addresses.next().context("no addresses")?, link::RUNNER_PORT)).await
                {
                    break listener;
                }
            };
            let status = running_status(&listener.local_addr()?.ip().to_string());
            let running = start(&pod, listener, &mut broker)?;
            pods.lock().insert(key.clone(), running);
            tokio::spawn(async move { repeat(|| api.patch_status(&key.1, &MERGE, &status)).await });
        }
    }
    Ok(())
}

fn start(pod: &Pod, listener: TcpListener, broker: &mut Option<Broker>) -> anyhow::Result<Running> {
    let mut variables =
        pod.spec.iter().flat_map(|spec| &spec.containers).flat_map(|container| container.env.iter().flatten());
    let profile =
        variables.find(|variable| variable.name == link::PROFILE_VARIABLE).and_then(|variable| variable.value.as_ref());
    let profile: Profile = serde_json::from_str(profile.context("only session Pods can be simulated")?)?;
    let operator: net::PublicKey = profile.operator_key.parse()?;
    let runner = Runner::new(broker.get_or_insert_with(|| Broker::new(operator.clone())).clone())?;
    let identity = Identity::generate();
    let stopped = runner.stopped.clone();
    let serving = net::serve(listener, Some(identity.server(Some(operator))), runner.router());
    tokio::spawn(stopped.clone().run_until_cancelled_owned(serving));
    Ok(Running { hello: link::hello_line(&identity.public_key()) + "\n", stopped })
}

fn running_status(address: &str) -> Patch<serde_json::Value> {
    let container = json!({
        "name": link::CONTAINER, "image": NAME, "imageID": NAME, "ready": true, "started": true, "restartCount": 0,
        "state": {"running": {"startedAt": Timestamp::now().to_string()}},
    });
    let status =
        json!({"phase": "Running", "podIP": address, "podIPs": [{"ip": address}], "containerStatuses": [container]});
    Patch::Merge(json!({"status": status}))
}

/// Only the greeting is logged, so the operator reads all frames from the journal.
async fn log(
    State(pods): State<Pods>,
    Path((namespace, name, _)): Path<(String, String, String)>,
) -> Result<Body, StatusCode> {
    let Running { hello, stopped } = pods.lock().get(&(namespace, name)).cloned().ok_or(StatusCode::NOT_FOUND)?;
    let lines = stream::iter([Ok::<_, Infallible>(hello)]).chain(stream::pending());
    Ok(Body::from_stream(lines.take_until(stopped.cancelled_owned())))
}

async fn stay_ready(nodes: Api<Node>, address: Ipv4Addr) {
    let node = json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": NAME, "labels": {"kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux"}},
        "spec": {"taints": [{"key": TAINT, "effect": "NoSchedule"}]},
    });
    let options = PatchParams::apply(NAME).force();
    let node = Patch::Apply(node);
    repeat(|| nodes.patch(NAME, &options, &node)).await;
    let room = json!({"cpu": "100000", "memory": "1000Ti", "ephemeral-storage": "1000Ti", "pods": "100000"});
    loop {
        let status = json!({
            "capacity": room, "allocatable": room,
            "addresses": [{"type": "InternalIP", "address": address}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": LOG_PORT}},
            "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": Timestamp::now().to_string()}],
        });
        let status = Patch::Merge(json!({"status": status}));
        repeat(|| nodes.patch_status(NAME, &MERGE, &status)).await;
        sleep(HEARTBEAT).await;
    }
}

/// Until the call succeeds or its object is gone, since the API server is among the things that are made to fail.
async fn repeat<T, F: Future<Output = kube::Result<T>>>(call: impl Fn() -> F) {
    while call().await.is_err_and(|error| !matches!(error, kube::Error::Api(status) if status.code == 404)) {
        sleep(Duration::from_millis(500)).await;
    }
}
