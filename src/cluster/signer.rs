//! Signs JSON Web Tokens with a key whose public half anyone may have.

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde::Serialize;
use serde_json::{Value, json};

use crate::checkpoint::Digest;

pub struct Signer {
    key: EncodingKey,
    key_id: String,
    public_key: String,
}

impl Signer {
    /// `seed` has 32 bytes.
    pub(super) fn from_seed(seed: &[u8]) -> Self {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a key");
        let public_key = pair.public_key().as_ref();
        Self {
            key: EncodingKey::from_ed_der(pair.to_pkcs8v1().expect("a key can be written").as_ref()),
            key_id: Digest::of(public_key).to_string()[..16].to_owned(),
            public_key: BASE64_URL_SAFE_NO_PAD.encode(public_key),
        }
    }

    pub fn sign(&self, claims: &impl Serialize) -> String {
        let mut header = Header::new(Algorithm::EdDSA);
        header.kid = Some(self.key_id.clone());
        jsonwebtoken::encode(&header, claims, &self.key).expect("the key fits the algorithm")
    }

    /// The public key, as a JSON Web Key.
    pub fn public_jwk(&self) -> Value {
        json!({"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "use": "sig", "kid": self.key_id, "x": self.public_key})
    }
}

#[cfg(test)]
mod tests {
    use jsonwebtoken::{DecodingKey, Validation};

    use super::*;

    #[test]
    fn a_token_is_verified_by_its_own_signers_public_key() {
        let token = Signer::from_seed(&[1; 32]).sign(&json!({"exp": i32::MAX}));
        let is_valid = |seed| {
            let jwk = serde_json::from_value(Signer::from_seed(&[seed; 32]).public_jwk()).unwrap();
            let key = DecodingKey::from_jwk(&jwk).unwrap();
            jsonwebtoken::decode::<Value>(&token, &key, &Validation::new(Algorithm::EdDSA)).is_ok()
        };
        assert_eq!([is_valid(1), is_valid(2)], [true, false]);
    }
}
