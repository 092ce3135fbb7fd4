//! Which provider serves a model, and with which key.

mod probe;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::Stream;
use futures::stream::select_all;
use k8s_openapi::api::core::v1::Secret;
use kube::Client;
use kube::runtime::watcher;
use url::Url;

use self::probe::Probe;
use crate::cluster::{Cache, Tenant, secret_text};
use crate::config::{Base, Config, Provider, SecretRef};
use crate::crd::ModelSpec;
use crate::engine::search::{Query, Results, Search, SearchClient};
use crate::net::{self, Guard};
use crate::provider::Api;

pub struct Catalog {
    config: Arc<Config>,
    /// One watch per Secret, since RBAC grants them by name.
    secrets: BTreeMap<String, Cache<Secret>>,
    probes: BTreeMap<String, Probe>,
    http: reqwest::Client,
    /// For the URLs that tenants choose.
    pub guard: Guard,
}

/// A provider that is ready to be called.
pub struct Route {
    pub name: String,
    pub api: Api,
    base_url: Option<Url>,
    key: Option<String>,
    http: reqwest::Client,
    /// Its address and key are both the platform's.
    is_shared: bool,
}

impl Route {
    /// Its name in metrics, where a tenant must not choose it.
    pub fn label(&self) -> &str {
        if self.is_shared { &self.name } else { "own" }
    }

    pub fn request(&self, method: reqwest::Method, endpoint: &str) -> reqwest::RequestBuilder {
        self.api
            .authorize(self.http.request(method, self.api.url(self.base_url.as_ref(), endpoint)), self.key.as_deref())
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
    #[error("Model '{0}' is not among the harness's models.")]
    NotListed(String),
    #[error("The harness's own provider of '{0}' cannot be used: {1}.")]
    Unusable(String, &'static str),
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
        let of_search = config.search.iter().map(|search| &search.secret_ref);
        for reference in config.providers.values().map(|provider| &provider.secret_ref).chain(of_search).flatten() {
            let only = watcher::Config::default().fields(&format!("metadata.name={}", reference.name));
            secrets.entry(reference.name.clone()).or_insert_with(|| Cache::start(client, namespace, only));
        }
        let probes = config.providers.keys().map(|name| (name.clone(), Probe::default())).collect();
        Ok(Self {
            guard: Guard::new(config.private_hosts.clone())?,
            config,
            secrets,
            probes,
            http: net::client().build()?,
        })
    }

    pub async fn synced(&self) {
        futures::future::join_all(self.secrets.values().map(Cache::synced)).await;
    }

    /// Fires when a provider's Secret changes.
    pub fn changes(&self) -> impl Stream<Item = String> + use<> {
        select_all(self.secrets.values().map(|cache| Box::pin(cache.changes())))
    }

    /// The first provider, by name, that offers `model` through one of `apis` and has its key.
    pub fn route(&self, apis: &[Api], model: &str) -> Result<Route, Unavailable> {
        self.route_with(apis, model, None)
    }

    /// `own` is the harness's entry for the model, if it has one.
    pub fn route_for(
        &self,
        tenant: &Tenant,
        apis: &[Api],
        model: &str,
        own: Option<&ModelSpec>,
    ) -> Result<Route, Unavailable> {
        let Some(own) = own else { return self.route(apis, model) };
        let unusable = |why| Unavailable::Unusable(model.to_owned(), why);
        let key = own
            .secret_ref
            .as_ref()
            .map(|reference| tenant.secret(reference).ok_or_else(|| unusable("its key is missing")));
        let key = key.transpose()?;
        let Some(api) = own.api else { return self.route_with(apis, model, key) };
        if !apis.contains(&api) {
            return Err(Unavailable::WrongApi(model.to_owned()));
        }
        let base_url =
            own.base_url.as_deref().map(Url::parse).transpose().map_err(|_| unusable("its baseUrl is malformed"))?;
        let http = base_url
            .as_ref()
            .map_or(Ok(&self.http), |url| self.guard.client(url, tenant.serves(url)))
            .map_err(unusable)?;
        Ok(Route { name: format!("models[{model}]"), api, base_url, key, http: http.clone(), is_shared: false })
    }

    fn route_with(&self, apis: &[Api], model: &str, own_key: Option<String>) -> Result<Route, Unavailable> {
        let mut unavailable = Unavailable::Unknown(model.to_owned());
        for (name, provider) in
            self.config.providers.iter().filter(|(_, provider)| provider.models.iter().any(|id| id == model))
        {
            match own_key.clone().map_or_else(|| self.key(name, provider), |key| Ok(Some(key))) {
                Ok(key) if apis.contains(&provider.api) => {
                    let (api, base_url, http) = (provider.api, provider.base_url.clone(), self.http.clone());
                    return Ok(Route { name: name.clone(), api, base_url, key, http, is_shared: own_key.is_none() });
                }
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
        self.secret(reference).map(Some).ok_or_else(|| Unavailable::NoKey {
            provider: name.to_owned(),
            secret: reference.name.clone(),
            key: reference.key.clone(),
        })
    }

    fn secret(&self, reference: &SecretRef) -> Option<String> {
        let secret = self.secrets.get(&reference.name)?.get(&reference.name)?;
        secret_text(&secret, &reference.key).map(str::to_owned)
    }

    /// Asks the platform's search service.
    pub async fn search(&self, query: &Query) -> Result<Results, String> {
        let service = self.config.search.as_ref().ok_or("the platform has no search service")?;
        let key = service
            .secret_ref
            .as_ref()
            .map(|reference| self.secret(reference).ok_or("its key is missing"))
            .transpose()?;
        let found = SearchClient::new(service.kind, service.url.clone(), key.clone()).search(query).await;
        found.map_err(|error| Redactor(key).redact(&format!("{error:#}")))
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
        let usable = base
            .apis
            .iter()
            .flat_map(|api| self.config.providers.values().filter(move |provider| provider.api == *api));
        base.default_model.as_ref().or_else(|| usable.flat_map(|provider| &provider.models).next()).map(String::as_str)
    }

    /// Whether the provider answers and accepts the key.
    pub async fn is_available(&self, route: &Route) -> bool {
        self.probes.get(&route.name).filter(|_| route.is_shared).unwrap_or(&Probe::default()).passes(route).await
    }
}
