//! Decides where the server is and how to authenticate to it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, ListParams, PostParams};
use kube::config::KubeConfigOptions;
use kube::{Api, ResourceExt};
use reqwest::StatusCode;
use serde_json::json;

use super::client::{Client, has_status};
use super::installation::Installation;
use crate::net::{self, Backoff};

pub const HELP: &str = "\
The credential comes from UHP_API_KEY, or from the file that UHP_API_KEY_FILE names. Without UHP_URL, uhpctl finds the
operator through your kubeconfig. If there is no credential either, it makes a key there for the time of the command.";

/// Starts the name of a key that was made for one command, and is the `managed-by` label of all that a command makes.
pub const MAKER: &str = "uhpctl";
/// Bounds a key that its command could not delete. Nobody knows such a key any more.
const KEY_LIFETIME: SignedDuration = SignedDuration::from_hours(24);
const WATCH_LAG: Duration = Duration::from_secs(5);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub struct Target {
    /// The server's address
    #[arg(long, global = true, env = "UHP_URL", hide_env_values = true)]
    url: Option<String>,
    /// The tenant [default: the credential's own, or the kubeconfig's namespace]
    #[arg(long, short, global = true)]
    namespace: Option<String>,
    /// The kubeconfig's context
    #[arg(long, global = true)]
    context: Option<String>,
    /// Where the operator runs [default: wherever it is found]
    #[arg(long, global = true, value_name = "NAMESPACE")]
    pub operator_namespace: Option<String>,
}

impl Target {
    pub fn url(&self) -> Option<&str> {
        self.url.as_deref().filter(|url| !url.is_empty())
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// With `tenant` as the place to make a key in, if one must be made and none was named.
    pub fn or_tenant(&self, tenant: Option<String>) -> Self {
        let needs_key = self.url().is_none() && given_key().is_ok_and(|key| key.is_none());
        Self { namespace: self.namespace.clone().or(tenant.filter(|_| needs_key)), ..self.clone() }
    }

    pub async fn cluster(&self) -> anyhow::Result<kube::Client> {
        let mut config = match self.context.clone() {
            None => kube::Config::infer().await.map_err(|_| anyhow::anyhow!("no kubeconfig can be read"))?,
            context => kube::Config::from_kubeconfig(&KubeConfigOptions { context, ..Default::default() }).await?,
        };
        // No timeout for reads: a forwarded port is silent for as long as an upload takes.
        (config.connect_timeout, config.read_timeout) = (Some(CONNECT_TIMEOUT), None);
        Ok(config.try_into()?)
    }
}

pub struct Connection {
    pub client: Client,
    own_key: Option<(Api<Secret>, String)>,
}

impl Connection {
    pub async fn open(target: &Target) -> anyhow::Result<Self> {
        let key = given_key()?;
        if let Some(url) = target.url() {
            let client = Client::new(net::client(), url, key.as_deref(), target.namespace())?;
            return Ok(Self { client, own_key: None });
        }
        let cluster = target.cluster().await.context("UHP_URL is not set")?;
        let installation = Installation::find(&cluster, target.operator_namespace.as_deref()).await?;
        let (builder, url) = installation.forward().await?;
        if key.is_some() {
            return Ok(Self { client: Client::new(builder, &url, key.as_deref(), target.namespace())?, own_key: None });
        }

        let tenant = target.namespace().unwrap_or(cluster.default_namespace());
        let secrets = Api::namespaced(cluster.clone(), tenant);
        let key = net::random_token();
        let client = Client::new(builder, &url, Some(&key), None)?;
        let made = make_key(&secrets, &key).await;
        let name = made.with_context(|| format!("UHP_API_KEY is not set, and no key can be made in '{tenant}'"))?;
        let connection = Self { client, own_key: Some((secrets, name)) };
        if tokio::time::timeout(WATCH_LAG, connection.accepted()).await.is_err() {
            connection.close().await;
            anyhow::bail!("the operator does not serve namespace '{tenant}'; name a tenant with --namespace");
        }
        Ok(connection)
    }

    async fn accepted(&self) {
        let mut backoff = Backoff::up_to(Duration::from_millis(200));
        while self.client.get(&["bases"]).await.is_err_and(|error| has_status(&error, StatusCode::UNAUTHORIZED)) {
            backoff.pause().await;
        }
    }

    pub async fn close(self) {
        if let Some((secrets, name)) = self.own_key {
            let _ = secrets.delete(&name, &DeleteParams::default()).await;
        }
    }
}

fn given_key() -> anyhow::Result<Option<String>> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let from_file = |path: PathBuf| {
        let bytes =
            std::fs::read(&path).with_context(|| format!("cannot read UHP_API_KEY_FILE, {}", path.display()))?;
        anyhow::Ok(crate::text::from_saved(&bytes))
    };
    let key =
        variable("UHP_API_KEY").map(Ok).or_else(|| variable("UHP_API_KEY_FILE").map(|path| from_file(path.into())));
    Ok(key.transpose()?.map(|key| key.trim().to_owned()))
}

/// Whoever may create Secrets in a tenant can make any key there, so this grants nothing new.
async fn make_key(secrets: &Api<Secret>, key: &str) -> anyhow::Result<String> {
    let now = Timestamp::now();
    let secret = serde_json::from_value(json!({
        "metadata": {
            "generateName": format!("{MAKER}-"),
            "labels": {"uhp-operator.dev/use": "api-key", "app.kubernetes.io/managed-by": MAKER},
        },
        "stringData": {"sha256": net::token_hash(key), "expires": (now + KEY_LIFETIME).to_string()},
    }))?;
    let made = secrets.create(&PostParams::default(), &secret).await?;

    let ours = ListParams::default().labels(&format!("app.kubernetes.io/managed-by={MAKER}"));
    for old in secrets.list_metadata(&ours).await.into_iter().flatten() {
        if old.creation_timestamp().is_some_and(|made| now.as_second() - made.0.as_second() > KEY_LIFETIME.as_secs()) {
            let _ = secrets.delete(&old.name_any(), &DeleteParams::default()).await;
        }
    }
    Ok(made.name_any())
}
