//! Finds the operator in a cluster, and reaches its API through the API server.

use std::net::Ipv4Addr;

use anyhow::{Context, bail};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::{Api, ResourceExt};
use reqwest::ClientBuilder;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::text;
use crate::net;

const SELECTOR: &str = "app.kubernetes.io/name=uhp-operator";
const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
/// Tried when the user may not look in all namespaces.
const USUAL_NAMESPACE: &str = "uhp-system";
const PLAIN_PORT: u16 = 8080;
const TLS_PORT: u16 = 8444;

#[derive(Clone)]
pub struct Installation {
    pub cluster: kube::Client,
    pub deployment: Deployment,
}

impl Installation {
    pub async fn find(cluster: &kube::Client, namespace: Option<&str>) -> anyhow::Result<Self> {
        let ours = ListParams::default().labels(SELECTOR);
        let within = async |namespace| Api::<Deployment>::namespaced(cluster.clone(), namespace).list(&ours).await;
        let found = match namespace {
            Some(namespace) => within(namespace).await,
            None => match Api::all(cluster.clone()).list(&ours).await {
                Err(kube::Error::Api(status)) if status.code == 403 => within(USUAL_NAMESPACE).await,
                found => found,
            },
        };
        let found = found.map_err(|error| anyhow::anyhow!("cannot look for the operator: {}", explain(&error)))?;
        match &found.items[..] {
            [deployment] => Ok(Self { cluster: cluster.clone(), deployment: deployment.clone() }),
            [] => bail!("uhp-operator is not installed in {}", namespace.unwrap_or("this cluster")),
            several => {
                let places: Vec<_> = several.iter().filter_map(ResourceExt::namespace).collect();
                bail!("there are operators in {}; choose one with --operator-namespace", places.join(", "))
            }
        }
    }

    pub fn namespace(&self) -> &str {
        self.deployment.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn pod_api(&self) -> Api<Pod> {
        Api::namespaced(self.cluster.clone(), self.namespace())
    }

    pub async fn pods(&self) -> kube::Result<Vec<Pod>> {
        let instance = self.deployment.labels().get(INSTANCE_LABEL).map(|name| format!(",{INSTANCE_LABEL}={name}"));
        let selector = format!("{SELECTOR}{}", instance.unwrap_or_default());
        Ok(self.pod_api().list(&ListParams::default().labels(&selector)).await?.items)
    }

    /// What the operator was started with. Kustomize adds a hash to the ConfigMap's name.
    pub async fn config(&self) -> anyhow::Result<Value> {
        let volumes = self.deployment.spec.iter().flat_map(|spec| &spec.template.spec).flat_map(|pod| &pod.volumes);
        let source =
            volumes.flatten().find(|volume| volume.name == "config").and_then(|volume| volume.config_map.as_ref());
        self.document(&source.context("the operator has no configuration")?.name, "config.yaml").await
    }

    pub async fn document(&self, config_map: &str, key: &str) -> anyhow::Result<Value> {
        let found = Api::<ConfigMap>::namespaced(self.cluster.clone(), self.namespace()).get(config_map).await;
        let data = found.map_err(|error| anyhow::anyhow!(explain(&error)))?.data.unwrap_or_default();
        Ok(serde_saphyr::from_str(data.get(key).with_context(|| format!("ConfigMap '{config_map}' lacks {key}"))?)?)
    }

    /// Forwards a loopback port for as long as the process runs. Returns a client's settings, and its URL.
    pub async fn forward(&self) -> anyhow::Result<(ClientBuilder, String)> {
        let config = self.config().await.context("cannot read the operator's settings")?;
        let needs_tls = config["tls"].is_object() && config["tls"]["keepPlain"] != true;
        let port = if needs_tls { TLS_PORT } else { PLAIN_PORT };
        // Now, since a failure inside a forwarded connection cannot say why.
        self.open(port).await.context("cannot forward a port to the operator")?.abort();

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let installation = self.clone();
        tokio::spawn(async move {
            while let Ok((local, _)) = listener.accept().await {
                tokio::spawn(installation.clone().carry(local, port));
            }
        });
        let builder = net::client().no_proxy();
        if !needs_tls {
            return Ok((builder, format!("http://{address}")));
        }
        // The certificate is for the name that clients use.
        let public = Url::parse(text(&config["api"]["publicUrl"]))?;
        let host = public.host_str().context("api.publicUrl has no host")?;
        Ok((builder.resolve(host, address), format!("https://{host}:{}", address.port())))
    }

    /// Each connection picks a Pod anew, so that a stream can resume after a restart.
    async fn open(&self, port: u16) -> anyhow::Result<kube::api::Portforwarder> {
        let pods = self.pods().await.map_err(|error| anyhow::anyhow!(explain(&error)))?;
        let pod = pods.iter().find(|pod| is_ready(pod)).context("none of its Pods is ready; try 'uhpctl doctor'")?;
        Ok(self.pod_api().portforward(&pod.name_any(), &[port]).await?)
    }

    async fn carry(self, mut local: TcpStream, port: u16) -> Option<()> {
        let mut forwarder = self.open(port).await.ok()?;
        let _ = tokio::io::copy_bidirectional(&mut local, &mut forwarder.take_stream(port)?).await;
        forwarder.abort();
        Some(())
    }
}

/// Untyped, so that a resource of another version than this client's is read whole.
pub fn custom_resources(cluster: &kube::Client, namespace: &str, kind: &str, plural: &str) -> Api<DynamicObject> {
    let resource =
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk("uhp-operator.dev", "v1alpha1", kind), plural);
    Api::namespaced_with(cluster.clone(), namespace, &resource)
}

pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| &status.conditions).flatten();
    pod.metadata.deletion_timestamp.is_none() && conditions.any(|each| each.type_ == "Ready" && each.status == "True")
}

pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => crate::text::root_cause(other),
    }
}
