//! Which provider serves a model, and with which key.

mod cloud;
mod probe;
mod route;

pub use probe::ProviderStatus;
pub use route::{Answer, Route};

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::Stream;
use futures::stream::select_all;
use k8s_openapi::api::core::v1::Secret;
use kube::Client;
use url::Url;

use self::cloud::WorkloadIdentity;
use self::probe::Probe;
use self::route::Way;
use crate::cluster::{Cache, Tenant, secret_text};
use crate::config::{Base, Config, Provider, SecretRef};
use crate::crd::ModelSpec;
use crate::engine::search::{Query, Results, Search, SearchClient};
use crate::link::Model;
use crate::net::{self, Guard, Reach};
use crate::provider::{Api, ModelFacts, Price};
use crate::redact::Redactor;

pub struct Catalog {
    config: Arc<Config>,
    /// One watch per Secret, since RBAC grants them by name.
    secrets: BTreeMap<String, Cache<Secret>>,
    providers: BTreeMap<String, ProviderState>,
    pub http: reqwest::Client,
    guard: Guard,
}

/// What is remembered of one of the platform's providers from call to call.
#[derive(Default)]
struct ProviderState {
    probe: Probe,
    identity: Arc<WorkloadIdentity>,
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
    #[error("The platform does not allow this tenant the model '{0}'.")]
    NotAllowed(String),
    #[error("Model '{0}' has no price, so a budget in dollars could not bind it.")]
    Unpriced(String),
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
            secrets.entry(reference.name.clone()).or_insert_with(|| Cache::of_one(client, namespace, &reference.name));
        }
        let providers = config.providers.keys().map(|name| (name.clone(), ProviderState::default())).collect();
        let guard = Guard::new(config.private_hosts.clone())?;
        guard.ranges.set("privateRanges", config.private_ranges.iter().flat_map(|range| range.parse()).collect());
        crate::cluster::learn_ranges(client, &guard.ranges);
        Ok(Self { guard, config, secrets, providers, http: net::client().build()? })
    }

    /// Resolves once a provider's key that is not known can be taken to be missing.
    pub async fn loaded(&self) {
        for secret in self.secrets.values() {
            secret.loaded().cancelled().await;
        }
    }

    /// Fires when a provider's Secret changes.
    pub fn changes(&self) -> impl Stream<Item = String> + use<> {
        select_all(self.secrets.values().map(|cache| Box::pin(cache.changes())))
    }

    /// The way to a host that a tenant chose.
    pub fn reach(&self, tenant: &Tenant, url: &Url) -> Result<Reach, &'static str> {
        tenant.may_name(url).then_some(()).ok_or("the platform does not allow its host")?;
        self.guard.reach(url, tenant.serves(url))
    }

    /// What the platform says of a model, and for the rest what is well known under its name or a provider's id for it.
    pub fn facts(&self, model: &str) -> ModelFacts {
        let stated = self.config.models.get(model).map(|settings| settings.facts()).unwrap_or_default();
        let ids = self.config.providers.values().filter_map(|provider| provider.model_ids.get(model));
        [model].into_iter().chain(ids.map(String::as_str)).map(ModelFacts::well_known).fold(stated, ModelFacts::or)
    }

    pub fn price(&self, model: &str) -> Option<Price> {
        self.facts(model).price
    }

    /// A model as a Pod is told of it.
    pub fn model(&self, name: String, route: &Route) -> Model {
        Model { capabilities: self.facts(&name).capabilities(), name, api: route.api }
    }

    /// `own` is the harness's entry for the model, if it has one.
    pub fn route_for(
        &self,
        tenant: &Tenant,
        apis: &[Api],
        model: &str,
        own: Option<&ModelSpec>,
    ) -> Result<Route, Unavailable> {
        if !tenant.policy().models.matches(model) {
            return Err(Unavailable::NotAllowed(model.to_owned()));
        }
        let unusable = |why| Unavailable::Unusable(model.to_owned(), why);
        let reference = own.and_then(|own| own.secret_ref.as_ref());
        let key = reference
            .map(|reference| tenant.secret(reference).ok_or_else(|| unusable("its key is missing")))
            .transpose()?;
        let Some((own, api)) = own.and_then(|own| Some((own, own.api?))) else {
            return self.first_route(apis, model, key);
        };
        if !apis.contains(&api) {
            return Err(Unavailable::WrongApi(model.to_owned()));
        }
        let malformed = |_| unusable("its baseUrl is malformed");
        let base_url = own.base_url.as_deref().map(Url::parse).transpose().map_err(malformed)?;
        let reach =
            self.reach(tenant, &api.url(base_url.as_ref(), "").parse().map_err(malformed)?).map_err(unusable)?;
        Ok(Route { name: format!("models[{model}]"), api, base_url, key, way: Way::Own(reach), is_shared: false })
    }

    /// What to try when `first` fails. A harness's own key goes nowhere else, and has no other to stand in for it.
    pub fn fallbacks(&self, first: &Route, model: &str) -> Vec<Route> {
        let others = self.fallback_names(model).iter().filter(|name| first.is_shared && **name != first.name);
        others.filter_map(|name| self.platform_route(name, None).ok()).filter(|route| route.api == first.api).collect()
    }

    fn fallback_names(&self, model: &str) -> &[String] {
        self.config.models.get(model).map_or(&[], |settings| &settings.fallbacks)
    }

    /// The first provider that offers `model` through one of `apis` and has its key: by name, and then its fallbacks.
    /// Chat Completions comes last for a model that it serves only in part.
    fn first_route(&self, apis: &[Api], model: &str, own_key: Option<String>) -> Result<Route, Unavailable> {
        let mut offering: Vec<_> =
            self.config.providers.iter().filter(|(_, provider)| provider.offers(model)).collect();
        let avoids_chat = self.facts(model).avoids_chat();
        offering.sort_by_key(|(name, provider)| {
            let rank = self.fallback_names(model).iter().position(|fallback| fallback == *name);
            (avoids_chat && provider.api == Api::OpenaiChat, rank)
        });
        let mut unavailable =
            if offering.is_empty() { Unavailable::Unknown } else { Unavailable::WrongApi }(model.to_owned());
        for (name, _) in offering.into_iter().filter(|(_, provider)| apis.contains(&provider.api)) {
            match self.platform_route(name, own_key.clone()) {
                Ok(route) => return Ok(route),
                Err(no_key) => unavailable = no_key,
            }
        }
        Err(unavailable)
    }

    fn platform_route(&self, name: &str, own_key: Option<String>) -> Result<Route, Unavailable> {
        let provider = self.config.providers[name].clone();
        let identity = self.providers[name].identity.clone();
        let is_shared = own_key.is_none();
        let key = if is_shared { self.key(name, &provider)? } else { own_key };
        let api = provider.api;
        let base_url = provider.base_url.clone();
        Ok(Route {
            name: name.to_owned(),
            api,
            base_url,
            key,
            is_shared,
            way: Way::Platform { provider, identity, http: self.http.clone() },
        })
    }

    /// Knows the keys of the platform's providers and all of the tenant's labelled Secrets.
    pub fn redactor(&self, tenant: &Tenant) -> Redactor {
        let references = self.config.providers.values().filter_map(|provider| provider.secret_ref.as_ref());
        Redactor::new(references.filter_map(|reference| self.secret(reference)).chain(tenant.secret_values()))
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
        found.map_err(|error| Redactor::new(key).redact(&format!("{error:#}")))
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

    /// The base's default model, or else the first that it can speak to, of those that the tenant is allowed.
    pub fn default_model<'a>(&'a self, tenant: &Tenant, base: &'a Base) -> Option<&'a str> {
        let providers = &self.config.providers;
        let policy = tenant.policy();
        let usable = base.apis.iter().flat_map(|api| providers.values().filter(move |provider| provider.api == *api));
        let mut models = base.default_model.iter().chain(usable.flat_map(|provider| &provider.models));
        models.find(|model| policy.models.matches(model)).map(String::as_str)
    }

    /// Whether the provider, or one of the model's fallbacks, answers and accepts its key.
    pub async fn is_available(&self, route: Route, model: &str) -> bool {
        let fallbacks = self.fallbacks(&route, model);
        for route in [route].into_iter().chain(fallbacks) {
            let shared = self.providers.get(&route.name).filter(|_| route.is_shared).map(|state| &state.probe);
            if shared.unwrap_or(&Probe::default()).passes(&route).await {
                return true;
            }
        }
        false
    }
}
