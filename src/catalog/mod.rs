//! Which provider serves a model, and with which key.

mod probe;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::Stream;
use futures::stream::select_all;
use k8s_openapi::api::core::v1::Secret;
use kube::Client;
use kube::runtime::watcher;

use self::probe::Probe;
use crate::cluster::{Cache, secret_text};
use crate::config::{Base, Config, Provider};
use crate::net;
use crate::provider::Api;

pub struct Catalog {
    config: Arc<Config>,
    /// One watch per Secret, since RBAC grants them by name.
    secrets: BTreeMap<String, Cache<Secret>>,
    probes: BTreeMap<String, Probe>,
    http: reqwest::Client,
}

/// A provider that is ready to be called.
pub struct Route<'a> {
    pub name: &'a str,
    provider: &'a Provider,
    key: Option<String>,
    http: &'a reqwest::Client,
}

impl Route<'_> {
    pub fn request(&self, method: reqwest::Method, endpoint: &str) -> reqwest::RequestBuilder {
        let api = self.provider.api;
        api.authorize(
            self.http.request(method, api.url(self.provider.base_url.as_ref(), endpoint)),
            self.key.as_deref(),
        )
    }

    pub fn redactor(&self) -> Redactor {
        Redactor(self.key.clone())
    }
}

/// Takes a provider's key out of its errors, where some quote it.
pub struct Redactor(Option<String>);

impl Redactor {
    pub fn redact(&self, text: &str) -> String {
        self.0.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, "[redacted]"))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("No provider offers model '{0}'.")]
    Unknown(String),
    #[error("Model '{0}' is offered only through APIs that this harness's base does not speak.")]
    WrongApi(String),
    #[error("No provider offers a model that this harness's base can use.")]
    NoModel,
    #[error(
        "Provider '{provider}' has no key: Secret '{secret}' in the operator's namespace is missing or lacks '{key}'."
    )]
    NoKey { provider: String, secret: String, key: String },
}

impl Unavailable {
    /// The Secret's name is the platform's business.
    pub fn for_clients(&self) -> String {
        match self {
            Self::NoKey { provider, .. } => format!("Provider '{provider}' has no key: its Secret is missing."),
            other => other.to_string(),
        }
    }
}

impl Catalog {
    pub fn start(config: Arc<Config>, client: &Client, namespace: &str) -> reqwest::Result<Self> {
        let mut secrets = BTreeMap::new();
        for reference in config.providers.values().filter_map(|provider| provider.secret_ref.as_ref()) {
            let only = watcher::Config::default().fields(&format!("metadata.name={}", reference.name));
            secrets.entry(reference.name.clone()).or_insert_with(|| Cache::start(client, namespace, only));
        }
        let probes = config.providers.keys().map(|name| (name.clone(), Probe::default())).collect();
        Ok(Self { config, secrets, probes, http: net::client().build()? })
    }

    pub async fn synced(&self) {
        futures::future::join_all(self.secrets.values().map(Cache::synced)).await;
    }

    /// Fires when a provider's Secret changes.
    pub fn changes(&self) -> impl Stream<Item = String> + use<> {
        select_all(self.secrets.values().map(|cache| Box::pin(cache.changes())))
    }

    /// The first provider, by name, that offers `model` through one of `apis` and has its key.
    pub fn route(&self, apis: &[Api], model: &str) -> Result<Route<'_>, Unavailable> {
        let mut unavailable = Unavailable::Unknown(model.to_owned());
        for (name, provider) in
            self.config.providers.iter().filter(|(_, provider)| provider.models.iter().any(|id| id == model))
        {
            match self.key(name, provider) {
                Ok(key) if apis.contains(&provider.api) => return Ok(Route { name, provider, key, http: &self.http }),
                Err(no_key) if apis.contains(&provider.api) => unavailable = no_key,
                _ if matches!(unavailable, Unavailable::Unknown(_)) => {
                    unavailable = Unavailable::WrongApi(model.to_owned())
                }
                _ => {}
            }
        }
        Err(unavailable)
    }

    fn key(&self, name: &str, provider: &Provider) -> Result<Option<String>, Unavailable> {
        let Some(reference) = &provider.secret_ref else { return Ok(None) };
        let secret = self.secrets.get(&reference.name).and_then(|cache| cache.get(&reference.name));
        let key = secret.as_deref().and_then(|secret| secret_text(secret, &reference.key));
        key.map(|key| Some(key.to_owned())).ok_or_else(|| Unavailable::NoKey {
            provider: name.to_owned(),
            secret: reference.name.clone(),
            key: reference.key.clone(),
        })
    }

    /// Every model of every provider, once.
    pub fn models(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        self.config
            .providers
            .values()
            .flat_map(|provider| &provider.models)
            .map(String::as_str)
            .filter(|id| seen.insert(*id))
            .collect()
    }

    /// The base's default model, or else the first that it can speak to.
    pub fn default_model<'a>(&'a self, base: &'a Base) -> Option<&'a str> {
        let usable = self.config.providers.values().filter(|provider| base.apis.contains(&provider.api));
        base.default_model.as_ref().or_else(|| usable.flat_map(|provider| &provider.models).next()).map(String::as_str)
    }

    /// Whether a task for `model` would reach a provider that answers and accepts its key.
    pub async fn is_available(&self, base: &Base, model: &str) -> bool {
        match self.route(&base.apis, model) {
            Ok(route) => self.probes[route.name].passes(&route).await,
            Err(_) => false,
        }
    }
}
