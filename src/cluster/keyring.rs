//! The operator's one secret, and the keys derived from it. The ledger therefore holds none.

use anyhow::Context;
use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::{constant_time, hmac, rand};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};

use super::{Signer, call, status_code};
use crate::crd::{MANAGED_BY_LABEL, OPERATOR_NAME};
use crate::net::Identity;

/// The name versions the derivations below.
const SEED_KEY: &str = "seed-v1";
const SEALED_PREFIX: &str = "uhpop_sealed_v1_";

pub struct Keyring {
    root: hmac::Key,
    pub identity: Identity,
    pub signer: Signer,
}

/// A Pod that waits in a harness's pool.
#[derive(Debug, PartialEq)]
pub struct WarmPod<'a> {
    pub tenant: &'a str,
    pub harness: &'a str,
    pub name: &'a str,
}

/// A Pod that may fetch one version of an environment.
#[derive(Debug, PartialEq)]
pub struct EnvironmentReader<'a> {
    pub tenant: &'a str,
    pub pod: &'a str,
    pub environment_id: &'a str,
    pub version: i64,
}

impl Keyring {
    /// Reads the Secret, creating it on the first start.
    pub async fn load(client: &Client, namespace: &str, name: &str) -> anyhow::Result<Self> {
        let secrets = Api::<Secret>::namespaced(client.clone(), namespace);
        let secret = match call(secrets.get_opt(name)).await.with_context(|| format!("cannot read Secret '{name}'"))? {
            Some(secret) => secret,
            None => match call(secrets.create(&PostParams::default(), &fresh_secret(name)?)).await {
                // Another replica was quicker.
                Err(error) if status_code(&error) == Some(409) => call(secrets.get(name)).await?,
                created => created.with_context(|| format!("cannot create Secret '{name}'"))?,
            },
        };
        let seed = secret.data.as_ref().and_then(|data| data.get(SEED_KEY)).filter(|seed| seed.0.len() >= 32);
        let seed = seed.with_context(|| {
            format!("Secret '{name}' needs 32 bytes in '{SEED_KEY}'; delete it to have a new one made")
        })?;
        Ok(Self::from_seed(&seed.0))
    }

    pub(crate) fn from_seed(seed: &[u8]) -> Self {
        let root = hmac::Key::new(hmac::HMAC_SHA256, seed);
        let tls_seed = hmac::sign(&root, b"tls").as_ref().try_into().expect("SHA-256 gives 32 bytes");
        let signer = Signer::from_seed(hmac::sign(&root, b"jwt").as_ref());
        Self { root, identity: Identity::from_seed(&tls_seed), signer }
    }

    fn derive(&self, purpose: &str, subject: &str) -> String {
        hex::encode(hmac::sign(&self.root, format!("{purpose}/{subject}").as_bytes()))
    }

    /// A hash that nobody can test a guess against without the seed.
    pub fn fingerprint(&self, text: &str) -> String {
        self.derive("fingerprint", text)
    }

    pub fn frame_key(&self, pod_uid: &str) -> String {
        self.derive("frames", pod_uid)
    }

    /// What a Pod shows the broker.
    pub fn token(&self, pod_uid: &str) -> String {
        format!("{pod_uid}.{}", self.derive("token", pod_uid))
    }

    /// What a Pod shows the broker until it has a session. No Kubernetes name has a colon.
    pub fn warm_token(&self, WarmPod { tenant, harness, name }: &WarmPod<'_>) -> String {
        let pod = format!("{tenant}:{harness}:{name}");
        format!("{pod}:{}", self.derive("warm", &pod))
    }

    /// The Pod that a [`Self::warm_token`] was made for.
    pub fn verify_warm<'a>(&self, token: &'a str) -> Option<WarmPod<'a>> {
        let mut parts = token.split(':');
        let pod = WarmPod { tenant: parts.next()?, harness: parts.next()?, name: parts.next()? };
        constant_time::verify_slices_are_equal(token.as_bytes(), self.warm_token(&pod).as_bytes()).ok().map(|()| pod)
    }

    /// What a Pod's init container shows the broker.
    pub fn environment_token(
        &self,
        EnvironmentReader { tenant, pod, environment_id, version }: &EnvironmentReader<'_>,
    ) -> String {
        let reader = format!("{tenant}:{pod}:{environment_id}:{version}");
        format!("{reader}:{}", self.derive("environment", &reader))
    }

    /// The reader that an [`Self::environment_token`] was made for.
    pub fn verify_environment<'a>(&self, token: &'a str) -> Option<EnvironmentReader<'a>> {
        let [tenant, pod, environment_id, version, _] = Vec::from_iter(token.split(':')).try_into().ok()?;
        let reader = EnvironmentReader { tenant, pod, environment_id, version: version.parse().ok()? };
        let expected = self.environment_token(&reader);
        constant_time::verify_slices_are_equal(token.as_bytes(), expected.as_bytes()).ok().map(|()| reader)
    }

    /// Encrypts a credential for one URL of one tenant. The same input gives the same text, so that
    /// writing a harness back changes nothing.
    pub fn seal(&self, tenant: &str, url: &str, credential: &str) -> String {
        let mut bytes = credential.as_bytes().to_vec();
        let sealed = self.sealing_key().seal_in_place_append_tag(
            fixed_nonce(),
            Aad::from(format!("{tenant} {url}")),
            &mut bytes,
        );
        sealed.expect("a credential is shorter than 64 GiB");
        format!("{SEALED_PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }

    pub fn unseal(&self, tenant: &str, url: &str, sealed: &str) -> Option<String> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed.strip_prefix(SEALED_PREFIX)?).ok()?;
        let opened =
            self.sealing_key().open_in_place(fixed_nonce(), Aad::from(format!("{tenant} {url}")), &mut bytes).ok()?;
        String::from_utf8(opened.to_vec()).ok()
    }

    fn sealing_key(&self) -> LessSafeKey {
        let key = UnboundKey::new(&AES_256_GCM_SIV, hmac::sign(&self.root, b"seal").as_ref());
        LessSafeKey::new(key.expect("SHA-256 gives 32 bytes"))
    }

    /// The UID of the Pod that `token` was made for.
    pub fn verify<'a>(&self, token: &'a str) -> Option<&'a str> {
        let (pod_uid, _) = token.split_once('.')?;
        constant_time::verify_slices_are_equal(token.as_bytes(), self.token(pod_uid).as_bytes()).ok().map(|()| pod_uid)
    }
}

pub fn is_sealed(text: &str) -> bool {
    text.starts_with(SEALED_PREFIX)
}

/// With GCM-SIV, a repeated nonce shows only whether two messages are equal.
fn fixed_nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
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
    fn a_sealed_credential_opens_for_its_own_tenant_and_url() {
        let keyring = Keyring::from_seed(&[1; 32]);
        let sealed = keyring.seal("a", "https://x", "secret");
        assert_eq!(keyring.unseal("a", "https://x", &sealed).as_deref(), Some("secret"));
        assert_eq!(keyring.unseal("a", "https://y", &sealed), None);
        assert_eq!(keyring.unseal("b", "https://x", &sealed), None);
    }

    #[test]
    fn a_warm_pods_token_is_for_its_own_harness_and_is_no_sessions() {
        let keyring = Keyring::from_seed(&[1; 32]);
        let pod = WarmPod { tenant: "a", harness: "h.1", name: "p" };
        let token = keyring.warm_token(&pod);
        assert_eq!(keyring.verify_warm(&token), Some(pod));
        assert_eq!(keyring.verify_warm(&token.replace("h.1", "h.2")), None);
        assert_eq!(keyring.verify(&token), None);
    }

    #[test]
    fn an_environments_token_opens_one_version_and_nothing_else() {
        let keyring = Keyring::from_seed(&[1; 32]);
        let reader = EnvironmentReader { tenant: "a", pod: "p", environment_id: "henv_x", version: 7 };
        let token = keyring.environment_token(&reader);
        assert_eq!(keyring.verify_environment(&token), Some(reader));
        for (own, other) in [("henv_x", "henv_y"), (":7:", ":8:"), (":p:", ":q:")] {
            assert_eq!(keyring.verify_environment(&token.replace(own, other)), None);
        }
        assert_eq!((keyring.verify(&token), keyring.verify_warm(&token)), (None, None));
    }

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
