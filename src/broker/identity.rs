//! The signed token that tells a tenant's servers who is calling them. The key never enters a Pod.

use serde::Serialize;
use url::Url;

use super::Broker;
use crate::store::{self, Turn};

pub const HEADER: &str = "uhpop-identity";
const VERSION: u32 = 1;
const LIFE_SECONDS: i64 = 300;

/// Who a call is made for. A warm Pod has only a tenant and a harness.
#[derive(Default, Serialize)]
pub struct Identity {
    pub tenant: String,
    pub harness: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

#[derive(Serialize)]
struct Claims<'a> {
    iss: &'a str,
    aud: String,
    sub: String,
    iat: i64,
    exp: i64,
    version: u32,
    #[serde(flatten)]
    identity: &'a Identity,
}

impl Identity {
    pub fn of(turn: &Turn) -> Self {
        Self {
            tenant: turn.tenant.clone(),
            harness: turn.plan.harness.clone(),
            session: Some(turn.session_id.clone()),
            response: Some(turn.id.clone()),
            user: turn.plan.user.clone(),
        }
    }
}

impl Broker {
    /// The token for a request to `url`. It names that origin, so that one server cannot use it at another.
    pub(super) fn identity_token(&self, identity: &Identity, url: &Url) -> String {
        let now = store::now() / 1000;
        self.keyring.signer.sign(&Claims {
            iss: self.config.api.public_url.trim_end_matches('/'),
            aud: url.origin().ascii_serialization(),
            sub: format!("{}/{}", identity.tenant, identity.harness),
            iat: now,
            exp: now + LIFE_SECONDS,
            version: VERSION,
            identity,
        })
    }
}
