//! ServiceAccount tokens. The API server vouches for a token, and RBAC gives its role.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{Principal, cannot_verify};
use crate::checkpoint::Digest;
use crate::cluster::{Tenants, call};
use crate::config::Role;
use crate::uhp::ApiError;

const PREFIX: &str = "system:serviceaccount:";
const FRESH_FOR: Duration = Duration::from_secs(2);
/// The limit on reviews of unknown tokens. Anyone can make up a token, and must not thereby load the API server.
const REVIEWS_AT_ONCE: usize = 4;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a token that was good does not queue behind unknown ones.
const KNOWN_FOR: Duration = Duration::from_hours(1);
/// Each role with the verb and resource that would let kubectl do as much. `use` on `uhproles` gives it without that.
const RIGHTS: [(Role, &str, &str); 3] = [
    (Role::Admin, "create", "harnesses"),
    (Role::Runner, "create", "harnesstasks"),
    (Role::Viewer, "get", "harnesstasks"),
];

pub struct Reviewer {
    client: Client,
    audience: String,
    reviews: Semaphore,
    renewals: Semaphore,
    /// When each role was granted, by the hash of a token and a namespace.
    granted: Mutex<HashMap<Digest, (Instant, Role)>>,
}

impl Reviewer {
    pub fn new(client: Client, audience: String) -> Self {
        Self {
            client,
            audience,
            reviews: Semaphore::new(REVIEWS_AT_ONCE),
            renewals: Semaphore::new(4 * REVIEWS_AT_ONCE),
            granted: Mutex::default(),
        }
    }

    pub async fn identify(
        &self,
        tenants: &Tenants,
        token: &str,
        claims: &Value,
        named: Option<&str>,
    ) -> Result<Option<Principal>, ApiError> {
        let subject = claims["sub"].as_str().unwrap_or_default();
        let home = subject.strip_prefix(PREFIX).and_then(|name| name.split(':').next());
        let Some(tenant) = home.and_then(|home| tenants.get(named.unwrap_or(home))) else { return Ok(None) };
        let key = Digest::of(format!("{token} {}", tenant.namespace).as_bytes());
        let role = match self.remembered(key) {
            Some((at, role)) if at.elapsed() < FRESH_FOR => role,
            known => {
                let queue = if known.is_some() { &self.renewals } else { &self.reviews };
                let _turn = timeout(QUEUE_TIMEOUT, queue.acquire()).await.map_err(cannot_verify)?;
                let role = self.review(token, subject, &tenant.namespace).await.map_err(cannot_verify)?;
                let mut granted = self.granted.lock();
                granted.retain(|other, (at, _)| *other != key && at.elapsed() < KNOWN_FOR);
                let Some(role) = role else { return Ok(None) };
                granted.insert(key, (Instant::now(), role));
                role
            }
        };
        Ok(Some(Principal::new(tenant, role, subject.to_owned())))
    }

    fn remembered(&self, key: Digest) -> Option<(Instant, Role)> {
        self.granted.lock().get(&key).copied()
    }

    async fn review(&self, token: &str, subject: &str, namespace: &str) -> kube::Result<Option<Role>> {
        let spec = TokenReviewSpec { token: Some(token.to_owned()), audiences: Some(vec![self.audience.clone()]) };
        let review = TokenReview { spec, ..TokenReview::default() };
        let status = call(Api::all(self.client.clone()).create(&PostParams::default(), &review))
            .await?
            .status
            .unwrap_or_default();
        // An authenticator that knows nothing of audiences leaves them out.
        let is_ours =
            status.authenticated == Some(true) && status.audiences.unwrap_or_default().contains(&self.audience);
        let Some(user) = status.user.filter(|user| is_ours && user.username.as_deref() == Some(subject)) else {
            return Ok(None);
        };
        for (role, verb, resource) in RIGHTS {
            let (with_kubectl, without) = tokio::try_join!(
                self.may(&user, (verb, resource, None), namespace),
                self.may(&user, ("use", "uhproles", Some(role.name())), namespace)
            )?;
            if with_kubectl || without {
                return Ok(Some(role));
            }
        }
        // kubectl has no right that is limited to one's own tasks.
        let is_member = self.may(&user, ("use", "uhproles", Some(Role::Member.name())), namespace).await?;
        Ok(is_member.then_some(Role::Member))
    }

    async fn may(
        &self,
        user: &UserInfo,
        (verb, resource, name): (&str, &str, Option<&str>),
        namespace: &str,
    ) -> kube::Result<bool> {
        let attributes = ResourceAttributes {
            group: Some("uhp-operator.dev".into()),
            namespace: Some(namespace.into()),
            resource: Some(resource.into()),
            name: name.map(Into::into),
            verb: Some(verb.into()),
            ..ResourceAttributes::default()
        };
        let UserInfo { username, groups, uid, extra } = user.clone();
        let spec = SubjectAccessReviewSpec {
            user: username,
            groups,
            uid,
            extra,
            resource_attributes: Some(attributes),
            non_resource_attributes: None,
        };
        let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
        Ok(call(Api::all(self.client.clone()).create(&PostParams::default(), &review))
            .await?
            .status
            .is_some_and(|status| status.allowed))
    }
}
