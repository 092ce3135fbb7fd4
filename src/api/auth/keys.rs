//! API keys, each a labelled Secret in its tenant's namespace.

use std::borrow::Cow;
use std::collections::HashSet;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;

use super::Principal;
use crate::cluster::{Tenants, is_for, secret_text};
use crate::config::Role;
use crate::net::token_hash;

/// The value of the label that makes a Secret a key.
pub const PURPOSE: &str = "api-key";

/// The holder of an API key. A key that two tenants claim is nobody's: otherwise one could capture the other's tasks by
/// copying a hash.
pub fn identify(tenants: &Tenants, token: &str) -> Option<Principal> {
    let sha256 = Some(token_hash(token)).filter(|_| !token.is_empty())?;
    let mut holders = tenants
        .all()
        .into_iter()
        .filter_map(|tenant| Some((tenant.secrets.store.find(|secret| holds(secret, &sha256))?, tenant)));
    let (secret, tenant) = holders.next()?;
    if let Some((_, other)) = holders.next() {
        tracing::warn!(tenants = ?[&tenant.namespace, &other.namespace], "refused an API key that two tenants share");
        return None;
    }
    let name = secret.name_any();
    let role = role(&secret, Timestamp::now())
        .inspect_err(|why| tracing::warn!(tenant = tenant.namespace, key = name, why, "refused an API key"));
    Some(Principal::new(tenant, role.ok()?, format!("key:{name}")))
}

fn holds(secret: &Secret, sha256: &str) -> bool {
    hash(secret).is_some_and(|hash| hash.eq_ignore_ascii_case(sha256))
}

/// The hash of the key that a Secret holds, in the case in which it was written.
pub fn hash(secret: &Secret) -> Option<Cow<'_, str>> {
    if !is_for(secret, PURPOSE) || secret.metadata.deletion_timestamp.is_some() {
        return None;
    }
    // `sha256sum` prints a file name after the hash.
    match secret_text(secret, "sha256").and_then(|text| text.split_whitespace().next()) {
        Some(stored) => Some(stored.into()),
        // As a secret manager delivers it.
        None => secret_text(secret, "key").map(|key| token_hash(key).into()),
    }
}

/// The hashes of every other tenant's keys, in lower case.
pub fn hashes_of_others(tenants: &Tenants, namespace: &str) -> HashSet<String> {
    let others = tenants.all().into_iter().filter(|tenant| tenant.namespace != namespace);
    let secrets = others.flat_map(|tenant| tenant.secrets.store.state());
    secrets.filter_map(|secret| Some(hash(&secret)?.to_ascii_lowercase())).collect()
}

/// Reads a key's expiry. A date stands for the start of that UTC day.
pub fn expiry(text: &str) -> Option<Timestamp> {
    text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).ok()
}

pub fn role(secret: &Secret, now: Timestamp) -> Result<Role, &'static str> {
    // A template that came out empty must not mean "no limit".
    let field = |name| secret.data.as_ref()?.get(name).map(|_| secret_text(secret, name).unwrap_or_default());
    if let Some(expires) = field("expires")
        && expiry(expires).ok_or("its 'expires' is neither a date nor an RFC 3339 time")? <= now
    {
        return Err("it has expired");
    }
    let name = field("role").unwrap_or(Role::Admin.name());
    Role::ALL.into_iter().find(|role| role.name() == name).ok_or("its 'role' is not member, viewer, runner or admin")
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;

    use super::*;

    #[test]
    fn a_mistake_in_a_key_grants_nothing() {
        let with = |field: &str, value: &str| {
            let secret = Secret { data: Some([(field.into(), ByteString(value.into()))].into()), ..Secret::default() };
            role(&secret, "2030-01-01T00:00:00Z".parse().unwrap()).ok()
        };
        assert_eq!([with("role", "viewer\n"), with("expires", "2030-01-02")], [Some(Role::Viewer), Some(Role::Admin)]);
        assert_eq!(
            [with("role", "Viewer"), with("expires", "soon"), with("expires", "2030-01-01T01:00:00+01:00")],
            [None; 3]
        );
        assert_eq!([with("role", ""), with("expires", "\n")], [None; 2]);
    }
}
