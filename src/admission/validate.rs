//! Whether a harness could run a task now, as far as the caches tell.

use kube::ResourceExt;

use super::Admission;
use super::{Denial, git};
use crate::catalog::{Route, Unavailable};
use crate::cluster::Tenant;
use crate::config::Base;
use crate::crd::{Harness, McpServer, PodOptions};
use crate::pod;
use crate::quota;

impl Admission {
    pub fn default_model<'a>(&'a self, tenant: &Tenant, harness: &'a Harness) -> Option<&'a str> {
        let spec = &harness.spec;
        let of_base = || self.catalog.default_model(tenant, self.config.bases.get(&spec.base)?);
        spec.default_model.as_deref().or(spec.models.first().map(|model| model.name.as_str())).or_else(of_base)
    }

    pub fn base(&self, harness: &Harness) -> Result<&Base, Denial> {
        self.config.bases.get(&harness.spec.base).ok_or_else(|| Denial::UnknownBase {
            base: harness.spec.base.clone(),
            installed: self.config.bases.keys().cloned().collect::<Vec<_>>().join(", "),
        })
    }

    /// The model that a task would use, and its provider.
    pub fn check_harness(
        &self,
        tenant: &Tenant,
        harness: &Harness,
        model: Option<&str>,
    ) -> Result<(String, Route), Denial> {
        let spec = &harness.spec;
        let base = self.base(harness)?;
        if tenant.policy().suspend || spec.suspend == Some(true) {
            return Err(Denial::Suspended(if tenant.policy().suspend { "tenant" } else { "harness" }));
        }
        if spec.needs_approval() && base.text_tool_calls {
            return Err(Denial::Misconfigured(format!(
                "Base '{}' cannot hold its tool calls for approval, so hitlEnabled is refused.",
                spec.base
            )));
        }
        let model = model.or_else(|| self.default_model(tenant, harness)).ok_or(Unavailable::NoModel)?;
        let own = spec.models.iter().find(|own| own.name == model);
        if own.is_none() && !spec.models.is_empty() {
            return Err(Unavailable::NotListed(model.to_owned()).into());
        }
        let variables = spec.env.iter().chain(spec.pod.iter().flat_map(PodOptions::service_variables));
        let variables = variables.filter_map(|variable| Some(&variable.value_from.as_ref()?.secret_key_ref));
        let of_servers = spec.mcp_servers.iter().filter(|server| server.is_enabled()).flat_map(McpServer::secrets);
        let tokens = of_servers.chain(spec.notify.iter().map(|webhook| &webhook.secret_ref));
        let of_engine = spec.engine.iter().filter(|_| base.is_builtin()).flat_map(|engine| engine.secrets());
        let mut secrets =
            variables.chain(tokens).chain(own.and_then(|own| own.secret_ref.as_ref())).cloned().chain(of_engine);
        if let Some(missing) = secrets.find(|reference| !tenant.offers_secret(reference)) {
            return Err(Denial::SecretNotFound { name: missing.name, key: missing.key });
        }
        if let Some(missing) =
            spec.enabled_mounts().filter_map(|mount| mount.claim.as_ref()).find(|claim| !tenant.offers_claim(claim))
        {
            return Err(Denial::ClaimNotFound(missing.clone()));
        }
        self.check_limits(tenant, harness)?;
        let route = self.catalog.route_for(tenant, &base.apis, model, own)?;
        if self.catalog.price(model).is_none() && quota::counts_money(tenant, &harness.name_any()) {
            return Err(Unavailable::Unpriced(model.to_owned()).into());
        }
        Ok((model.to_owned(), route))
    }

    /// A task checks its own, which may replace the harness's.
    pub fn check_git(&self, tenant: &Tenant, harness: &Harness) -> Result<(), Denial> {
        harness.spec.git.as_ref().map_or(Ok(()), |spec| git::check(tenant, spec))
    }

    fn check_limits(&self, tenant: &Tenant, harness: &Harness) -> Result<(), Denial> {
        let Some(options) = &harness.spec.pod else { return Ok(()) };
        if let Some(why) = pod::excess(options, &tenant.policy().pod_limits, &self.config.sessions.pod) {
            return Err(Denial::NotAllowed(why));
        }
        let missing = options.image_pull_secrets.iter().find(|secret| !tenant.offers_pull_secret(&secret.name));
        missing.map_or(Ok(()), |secret| {
            Err(Denial::SecretNotFound { name: secret.name.clone(), key: ".dockerconfigjson".into() })
        })
    }
}
