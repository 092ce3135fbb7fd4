//! The operator's one secret, and the keys derived from it. The ledger therefore holds none.

use anyhow::Context;
use aws_lc_rs::{constant_time, hmac, rand};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};

use super::call;
use crate::crd::{MANAGED_BY_LABEL, OPERATOR_NAME};
use crate::net::Identity;

/// The name versions the derivations below.
const SEED_KEY: &str = "seed-v1";

pub struct Keyring {
    root: hmac::Key,
    pub identity: Identity,
}

impl Keyring {
    /// Reads the Secret, creating it on the first start.
    pub async fn load(client: &Client, namespace: &str, name: &str) -> anyhow::Result<Self> {
        let secrets = Api::<Secret>::namespaced(client.clone(), namespace);
        let secret = match call(secrets.get_opt(name)).await.with_context(|| format!("cannot read Secret '{name}'"))? {
            Some(secret) => secret,
            None => call(secrets.create(&PostParams::default(), &fresh_secret(name)?))
                .await
                .with_context(|| format!("cannot create Secret '{name}'"))?,
        };
        let seed = secret.data.as_ref().and_then(|data| data.get(SEED_KEY)).filter(|seed| seed.0.len() >= 32);
        let seed = seed.with_context(|| {
            format!("Secret '{name}' needs 32 bytes in '{SEED_KEY}'; delete it to have a new one made")
        })?;
        Ok(Self::from_seed(&seed.0))
    }

    fn from_seed(seed: &[u8]) -> Self {
        let root = hmac::Key::new(hmac::HMAC_SHA256, seed);
        let tls_seed = hmac::sign(&root, b"tls").as_ref().try_into().expect("SHA-256 gives 32 bytes");
        Self { root, identity: Identity::from_seed(&tls_seed) }
    }

    fn derive(&self, purpose: &str, pod_uid: &str) -> String {
        hex::encode(hmac::sign(&self.root, format!("{purpose}/{pod_uid}").as_bytes()))
    }

    pub fn frame_key(&self, pod_uid: &str) -> String {
        self.derive("frames", pod_uid)
    }

    /// What a Pod shows the broker.
    pub fn token(&self, pod_uid: &str) -> String {
        format!("{pod_uid}.{}", self.derive("token", pod_uid))
    }

    /// The UID of the Pod that `token` was made for.
    pub fn verify<'a>(&self, token: &'a str) -> Option<&'a str> {
        let (pod_uid, _) = token.split_once('.')?;
        constant_time::verify_slices_are_equal(token.as_bytes(), self.token(pod_uid).as_bytes()).ok().map(|()| pod_uid)
    }
}

fn fresh_secret(name: &str) -> anyhow::Result<Secret> {
    let mut seed = vec![0; 32];
    rand::fill(&mut seed).context("the system has no random source")?;
    Ok(Secret {
        metadata: ObjectMeta {
            name: Some(name.to_owned()),
            labels: Some([(MANAGED_BY_LABEL.to_owned(), OPERATOR_NAME.to_owned())].into()),
            ..ObjectMeta::default()
        },
        immutable: Some(true),
        data: Some([(SEED_KEY.to_owned(), ByteString(seed))].into()),
        ..Secret::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_speaks_for_one_pod_of_one_operator() {
        let keyring = Keyring::from_seed(&[1; 32]);
        let token = keyring.token("pod-a");
        assert_eq!(keyring.verify(&token), Some("pod-a"));
        assert_eq!(keyring.verify(&token.replace("pod-a", "pod-b")), None);
        assert_eq!(keyring.verify(&format!("pod-a.{}", keyring.frame_key("pod-a"))), None);
        assert_eq!(Keyring::from_seed(&[2; 32]).verify(&token), None);
    }
}
