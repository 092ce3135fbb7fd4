//! Tokens of the platform's OpenID Connect issuer. Each tenant says which claims give which role.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Principal, TENANT_HEADER, cannot_verify};
use crate::cluster::{Tenant, Tenants};
use crate::config::{ClaimRule, Oidc};
use crate::uhp::ApiError;

const TIMEOUT: Duration = Duration::from_secs(5);
const FRESH_FOR: Duration = Duration::from_secs(300);
/// The least time between two reads of the keys, which a token with an unknown key causes.
const LEAST_PAUSE: Duration = Duration::from_secs(5);
/// How long keys outlast an issuer that cannot be reached.
const USABLE_FOR: Duration = Duration::from_secs(3600);
const CLOCK_SKEW_SECONDS: u64 = 30;

type Keys = Arc<[(Option<String>, DecodingKey)]>;

/// A person, with those of their claims that some tenant's rule names. The rest would not fit a cookie.
#[derive(Deserialize, Serialize)]
pub struct Person {
    name: String,
    claims: BTreeSet<(String, String)>,
}

impl Person {
    /// A principal for each tenant in which the user has a role now.
    pub fn principals(&self, tenants: &Tenants) -> Vec<Principal> {
        let holds = |rule: &&ClaimRule| self.claims.contains(&(rule.claim.clone(), rule.value.clone()));
        let principal = |tenant: Arc<Tenant>| {
            let role = tenant.policy().oidc.iter().filter(holds).map(|rule| rule.role).max()?;
            Some(Principal::new(tenant, role, self.name.clone()))
        };
        tenants.all().into_iter().filter_map(principal).collect()
    }

    pub fn principal(&self, tenants: &Tenants, named: Option<&str>) -> Result<Option<Principal>, ApiError> {
        let mut principals = self.principals(tenants);
        principals.retain(|principal| named.is_none_or(|name| name == principal.tenant.namespace));
        if principals.len() > 1 {
            let names: Vec<_> = principals.iter().map(|principal| principal.tenant.namespace.as_str()).collect();
            return Err(ApiError::invalid_field(
                TENANT_HEADER,
                &format!("must be sent, with one of {}", names.join(", ")),
            ));
        }
        Ok(principals.pop())
    }
}

pub struct Issuer {
    pub config: Oidc,
    pub http: reqwest::Client,
    discovery: Mutex<Option<(Instant, Value)>>,
    keys: Mutex<Option<(Instant, Keys)>>,
    last_try: tokio::sync::Mutex<Option<Instant>>,
}

impl Issuer {
    pub fn new(config: Oidc, http: reqwest::Client) -> Self {
        Self {
            config,
            http,
            discovery: Mutex::default(),
            keys: Mutex::default(),
            last_try: tokio::sync::Mutex::default(),
        }
    }

    pub fn is_named_in(&self, claims: &Value) -> bool {
        claims["iss"] == self.config.issuer
    }

    /// The user that `claims` describe. They must have been verified.
    pub fn person(&self, tenants: &Tenants, claims: &Value) -> Person {
        let name = claims[&self.config.username_claim].as_str().or(claims["sub"].as_str()).unwrap_or_default();
        if let Some(omitted) = claims["_claim_names"].as_object() {
            // Entra ID does so with the groups of a user who has over 200.
            let omitted: Vec<_> = omitted.keys().collect();
            tracing::warn!(user = name, ?omitted, "the OIDC issuer left claims out of a token, so they give no role");
        }
        let policies: Vec<_> = tenants.all().iter().map(|tenant| tenant.policy()).collect();
        let rules = policies.iter().flat_map(|policy| &policy.oidc).filter(|rule| applies(rule, claims));
        Person {
            name: format!("oidc:{name}"),
            claims: rules.map(|rule| (rule.claim.clone(), rule.value.clone())).collect(),
        }
    }

    pub async fn verify(&self, token: &str) -> Result<Option<Value>, ApiError> {
        let Some(header) =
            jsonwebtoken::decode_header(token).ok().filter(|header| header.alg.family() != AlgorithmFamily::Hmac)
        else {
            return Ok(None);
        };
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.config.issuer]);
        validation.set_audience(&[&self.config.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW_SECONDS;
        let keys = self.keys_for(&header.kid).await?;
        let mut candidates = keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
        Ok(candidates
            .find_map(|(_, key)| jsonwebtoken::decode(token, key, &validation).ok())
            .map(|decoded| decoded.claims))
    }

    async fn keys_for(&self, wanted: &Option<String>) -> Result<Keys, ApiError> {
        let held = |age| self.keys.lock().clone().filter(|(at, _)| at.elapsed() < age).map(|(_, keys)| keys);
        let has_wanted = |keys: &Keys| wanted.is_none() || keys.iter().any(|(id, _)| id == wanted);
        if let Some(keys) = held(FRESH_FOR).filter(has_wanted) {
            return Ok(keys);
        }
        let mut last_try = match (self.last_try.try_lock(), held(USABLE_FOR).filter(has_wanted)) {
            (Ok(last_try), _) => last_try,
            // One caller waits for a slow issuer, and not all.
            (Err(_), Some(keys)) => return Ok(keys),
            (Err(_), None) => self.last_try.lock().await,
        };
        if last_try.is_none_or(|at| at.elapsed() > LEAST_PAUSE) {
            // Before, for a caller that hangs up, and after, for a fetch that takes as long as the pause.
            *last_try = Some(Instant::now());
            match self.fetch().await {
                Ok(keys) => *self.keys.lock() = Some((Instant::now(), keys)),
                Err(error) => tracing::warn!(error = format!("{error:#}"), "cannot read the OIDC issuer's keys"),
            }
            *last_try = Some(Instant::now());
        }
        held(USABLE_FOR).ok_or_else(|| cannot_verify("the OIDC issuer's keys are not known"))
    }

    async fn get(&self, url: &str) -> reqwest::Result<Value> {
        self.http.get(url).timeout(TIMEOUT).send().await?.error_for_status()?.json().await
    }

    pub async fn discover(&self) -> anyhow::Result<Value> {
        let known = self.discovery.lock().clone().filter(|(at, _)| at.elapsed() < FRESH_FOR);
        if let Some((_, discovery)) = known {
            return Ok(discovery);
        }
        let url = format!("{}/.well-known/openid-configuration", self.config.issuer.trim_end_matches('/'));
        let discovery = self.get(&url).await?;
        ensure!(discovery["issuer"] == self.config.issuer, "it calls itself {}", discovery["issuer"]);
        *self.discovery.lock() = Some((Instant::now(), discovery.clone()));
        Ok(discovery)
    }

    async fn fetch(&self) -> anyhow::Result<Keys> {
        let set = self.get(self.discover().await?["jwks_uri"].as_str().context("it names no jwks_uri")?).await?;
        // One key of an unknown kind must not spoil the others.
        let usable = |key: &Value| {
            let jwk: Jwk = serde_json::from_value(key.clone()).ok().filter(|_| key["use"] != "enc")?;
            Some((jwk.common.key_id.clone(), DecodingKey::from_jwk(&jwk).ok()?))
        };
        Ok(set["keys"].as_array().context("its key set has no keys")?.iter().filter_map(usable).collect())
    }
}

/// Whether a rule matches the claims. A claim is named as it is, or by a path with dots. An address that is not
/// verified proves nothing.
fn applies(rule: &ClaimRule, claims: &Value) -> bool {
    let claim =
        claims.get(&rule.claim).unwrap_or_else(|| rule.claim.split('.').fold(claims, |outer, name| &outer[name]));
    let is_unverified =
        rule.claim == "email" && claims.get("email_verified").is_some_and(|flag| *flag != true && *flag != "true");
    !is_unverified
        && claim.as_array().map_or(*claim == rule.value, |values| values.iter().any(|value| *value == rule.value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::Role;

    #[test]
    fn a_rule_matches_a_whole_value() {
        let claims = json!({"groups": ["dev"], "realm": {"roles": ["x"]}, "a.example/team": "t", "email": "e", "email_verified": false});
        let holds = |claim: &str, value: &str| {
            applies(&ClaimRule { claim: claim.into(), value: value.into(), role: Role::Admin }, &claims)
        };
        assert!(holds("groups", "dev") && holds("realm.roles", "x") && holds("a.example/team", "t"));
        assert!(!holds("groups", "de") && !holds("email", "e") && !holds("absent", ""));
    }
}
