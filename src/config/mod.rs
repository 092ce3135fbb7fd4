//! The operator's configuration file. The chart writes it, and its values hold the defaults.

mod provider;
mod tenants;

pub(crate) use provider::{Cloud, ModelSettings, Provider};
pub(crate) use tenants::{ClaimRule, DEFAULTS_KEY, OWN_TENANT_KEY, OWN_TENANT_LABEL, PodLimits, Role, TenantPolicy};

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use ipnet::IpNet;
use k8s_openapi::api::core::v1::{LocalObjectReference, ResourceRequirements, Toleration};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::checkpoint::Size;
use crate::engine::search::SearchKind;
use crate::link::{AdapterKind, LaunchProfile, Transport};
use crate::provider::Api;

const VERSION: u32 = 1;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    version: u32,
    /// Where session Pods reach the broker.
    pub(crate) broker_url: String,
    /// An image that has the runner, for bases whose own lacks it.
    pub(crate) runner_image: String,
    /// Hosts with private addresses that a harness's own URLs may name.
    pub(crate) private_hosts: Vec<String>,
    /// Ranges in CIDR notation that count as private, besides the well-known ones and the cluster's own.
    #[serde(default)]
    pub(crate) private_ranges: Vec<String>,
    pub(crate) identity_secret: String,
    pub(crate) ledger_path: PathBuf,
    pub(crate) blobs_path: PathBuf,
    /// With PostgreSQL in place of `ledger_path`.
    pub(crate) postgres: Option<Postgres>,
    /// A bucket in place of `blobs_path`.
    pub(crate) blobs_url: Option<Url>,
    /// How long a replica that is told to stop goes on with the requests that it has.
    #[serde(default)]
    pub(crate) drain_seconds: u32,
    pub(crate) tenants_config_map: String,
    pub(crate) providers: BTreeMap<String, Arc<Provider>>,
    #[serde(default)]
    pub(crate) models: BTreeMap<String, ModelSettings>,
    #[serde(default)]
    pub(crate) auth: Auth,
    pub(crate) tls: Option<Tls>,
    /// Session Pods have a NetworkPolicy, and so no way out but the broker's proxy.
    #[serde(default)]
    pub(crate) network_policy: bool,
    /// Certificates in PEM that session Pods are to trust.
    #[serde(default, rename = "trustedCA")]
    pub(crate) trusted_ca: String,
    pub(crate) search: Option<SearchService>,
    pub(crate) bases: BTreeMap<String, Base>,
    pub(crate) events: Events,
    pub(crate) api: ApiLimits,
    pub(crate) tasks: Tasks,
    pub(crate) sessions: Sessions,
    pub(crate) retention: Retention,
    #[serde(default)]
    pub(crate) environments: Environments,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Postgres {
    /// The environment variable that has the connection URL.
    pub url_variable: String,
    /// The Lease that elects the leader.
    pub lease: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Auth {
    /// Without one, ServiceAccount tokens are not taken.
    pub service_account_audience: Option<String>,
    pub oidc: Option<Oidc>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Oidc {
    pub issuer: String,
    pub audience: String,
    pub username_claim: String,
    #[serde(default)]
    pub console: OidcConsole,
}

/// Signing in to the console, as the client that `audience` names.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct OidcConsole {
    pub enabled: bool,
    pub scopes: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Tls {
    pub secret_name: String,
    /// The API is served without TLS too.
    pub keep_plain: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SearchService {
    pub kind: SearchKind,
    pub url: Url,
    pub secret_ref: Option<SecretRef>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SecretRef {
    pub name: String,
    pub key: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Base {
    pub label: String,
    pub image: String,
    /// The image lacks the runner.
    #[serde(default)]
    pub inject_runner: bool,
    #[serde(flatten)]
    pub launch: LaunchProfile,
    pub apis: Vec<Api>,
    pub default_model: Option<String>,
    /// Its tools, by their common names.
    #[serde(default)]
    pub tools: BTreeMap<String, Vec<String>>,
    /// For a CLI that can call tools from a script: the only ones whose block is hard.
    pub hard_tools: Option<Vec<String>>,
    /// Its model writes tool calls as text, which the relay cannot see.
    #[serde(default)]
    pub text_tool_calls: bool,
}

impl Base {
    pub fn is_builtin(&self) -> bool {
        self.launch.adapter == AdapterKind::Builtin
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Events {
    pub transport: Transport,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ApiLimits {
    /// Where clients reach the server, for the download links in responses.
    pub public_url: String,
    pub max_body_bytes: usize,
    pub max_upload_bytes: u64,
    pub keep_alive_seconds: u64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Tasks {
    pub timeout_seconds: u32,
    pub stall_seconds: u32,
    pub provider_retry_seconds: u32,
    pub max_output_bytes: usize,
    pub ttl_seconds_after_finished: u32,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Sessions {
    pub idle_seconds: u32,
    pub start_seconds: u32,
    pub unschedulable_seconds: u32,
    pub max_bytes: u64,
    pub max_files: u64,
    pub max_history_bytes: u64,
    pub pod: SessionPod,
}

impl Sessions {
    pub fn size_limit(&self) -> Size {
        Size { entries: self.max_files, bytes: self.max_bytes }
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Retention {
    /// Zero keeps sessions for ever.
    pub session_seconds: u32,
    pub upload_seconds: u32,
    pub unstored_seconds: u32,
}

/// Where builds of environments get their packages. An empty value leaves the image's own setting.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Environments {
    pub pip_index: String,
    pub npm_registry: String,
    /// Lines of a sources.list.
    pub apt_sources: Vec<String>,
    /// More rules for a build's egress, such as the host from which an index's files come.
    pub extra_hosts: Vec<String>,
    pub runtimes: Runtimes,
}

/// What a build can be made with.
#[derive(Clone, Debug, Default, Deserialize, Serialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Runtimes {
    /// Minor versions.
    pub python: Vec<String>,
    /// Major versions.
    pub node: Vec<String>,
    pub os: OperatingSystem,
    /// Whether Debian packages can be declared.
    pub apt: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OperatingSystem {
    pub name: String,
    pub version: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SessionPod {
    pub run_as_user: Option<i64>,
    pub termination_grace_period_seconds: u32,
    pub disk_size: Quantity,
    pub image_pull_policy: String,
    #[serde(default)]
    pub image_pull_secrets: Vec<LocalObjectReference>,
    pub resources: ResourceRequirements,
    #[serde(default)]
    pub node_selector: BTreeMap<String, String>,
    #[serde(default)]
    pub tolerations: Vec<Toleration>,
    pub runtime_class_name: Option<String>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

impl Config {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text).with_context(|| format!("{} is invalid", path.display()))
    }

    pub(crate) fn parse(yaml: &str) -> anyhow::Result<Self> {
        let mut config: Self = serde_saphyr::from_str(yaml)?;
        for base in config.bases.values_mut().filter(|base| base.is_builtin()) {
            let kind =
                |(kind, tools): &(&str, &[&str])| (kind.to_string(), tools.iter().map(ToString::to_string).collect());
            base.tools = crate::engine::tool_kinds().iter().map(kind).collect();
        }
        ensure!(
            config.version == VERSION,
            "it has version {}, and this operator reads version {VERSION}",
            config.version
        );
        for range in &config.private_ranges {
            ensure!(range.parse::<IpNet>().is_ok(), "privateRanges has '{range}', which is not like 203.0.113.0/24");
        }
        for (name, provider) in &config.providers {
            provider.fault().map_or(Ok(()), |fault| Err(anyhow::anyhow!("providers.{name}.{fault}")))?;
        }
        for (model, settings) in &config.models {
            let is_stray = |name: &&String| config.providers.get(*name).is_none_or(|provider| !provider.offers(model));
            if let Some(stray) = settings.fallbacks.iter().find(is_stray) {
                anyhow::bail!("models.{model}.fallbacks has '{stray}', which is no provider of that model");
            }
        }
        Ok(config)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub const SAMPLE: &str = r#"
version: 1
brokerUrl: https://broker:8443
identitySecret: identity
runnerImage: operator
privateHosts: []
ledgerPath: /ledger.db
blobsPath: /blobs
retention: {sessionSeconds: 0, uploadSeconds: 60, unstoredSeconds: 60}
tenantsConfigMap: tenants
models: {sonnet: {fallbacks: []}}
providers:
  anthropic: {api: anthropic-messages, baseUrl: "http://gateway", models: [sonnet]}
bases:
  claude-code: {label: Claude Code, image: "claude:1", adapter: claude-code, command: [claude], apis: [anthropic-messages]}
events: {transport: log}
api: {publicUrl: "http://uhp", maxBodyBytes: 1000, maxUploadBytes: 1000, keepAliveSeconds: 15}
tasks: {timeoutSeconds: 60, stallSeconds: 30, providerRetrySeconds: 1, maxOutputBytes: 100000, ttlSecondsAfterFinished: 60}
sessions:
  idleSeconds: 60
  startSeconds: 60
  unschedulableSeconds: 15
  maxBytes: 1000
  maxFiles: 1000
  maxHistoryBytes: 1000
  pod:
    terminationGracePeriodSeconds: 60
    diskSize: 1Gi
    imagePullPolicy: IfNotPresent
    nodeSelector: {pool: agents}
    resources: {requests: {memory: 256Mi}, limits: {cpu: "2", memory: 2Gi}}
"#;

    #[test]
    fn a_mistake_is_named() {
        Config::parse(SAMPLE).unwrap();
        for (right, wrong, complaint) in [
            ("version: 1", "version: 2", "version 2"),
            ("fallbacks: []", "fallbacks: [other]", "models.sonnet.fallbacks"),
            ("[sonnet]", "[sonnet], cloud: {kind: azure}", "providers.anthropic.api"),
            ("http://gateway", "gateway:8080", "providers.anthropic.baseUrl"),
            ("privateHosts: []", "privateHosts: []\nprivateRanges: [10.0.0.0/33]", "privateRanges has '10.0.0.0/33'"),
            ("idleSeconds", "idelSeconds", "idelSeconds"),
        ] {
            let error = Config::parse(&SAMPLE.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
