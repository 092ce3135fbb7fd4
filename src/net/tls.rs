//! TLS between peers that know each other by public key (RFC 7250): no authority, no expiry.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::signature::Ed25519KeyPair;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{AlwaysResolvesClientRawPublicKeys, WantsClientCert};
use rustls::crypto::aws_lc_rs::{default_provider, sign::any_eddsa_type};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::AlwaysResolvesServerRawPublicKeys;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::CertifiedKey;
use rustls::{
    CertificateError, ConfigBuilder, ConfigSide, DigitallySignedStruct, DistinguishedName, Error, PeerIncompatible,
    SignatureScheme, WantsVerifier, WantsVersions,
};

/// A DER `SubjectPublicKeyInfo`, written as base64.
#[derive(Clone, Debug, PartialEq)]
pub struct PublicKey(Vec<u8>);

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl FromStr for PublicKey {
    type Err = base64::DecodeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

/// One side's Ed25519 key.
#[derive(Clone)]
pub struct Identity(Arc<CertifiedKey>);

impl Identity {
    pub fn generate() -> Self {
        Self::from_pair(&Ed25519KeyPair::generate().expect("the system has a random source"))
    }

    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self::from_pair(&Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed"))
    }

    fn from_pair(pair: &Ed25519KeyPair) -> Self {
        let pkcs8 = pair.to_pkcs8v1().expect("a key pair can be encoded");
        let key = any_eddsa_type(&pkcs8.as_ref().into()).expect("rustls supports Ed25519");
        let public = key.public_key().expect("an Ed25519 key has a public half").to_vec();
        Self(Arc::new(CertifiedKey::new(vec![public.into()], key)))
    }

    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.cert[0].to_vec())
    }

    /// A server for `client` alone, or for anyone.
    pub fn server(&self, client: Option<PublicKey>) -> rustls::ServerConfig {
        let builder = tls13(rustls::ServerConfig::builder_with_provider(default_provider().into()));
        let builder = match client {
            Some(key) => builder.with_client_cert_verifier(Arc::new(key)),
            None => builder.with_no_client_auth(),
        };
        builder.with_cert_resolver(Arc::new(AlwaysResolvesServerRawPublicKeys::new(self.0.clone())))
    }

    /// A client that talks to `server` alone, and proves this identity to it.
    pub fn client(&self, server: PublicKey) -> reqwest::Client {
        let proof = Arc::new(AlwaysResolvesClientRawPublicKeys::new(self.0.clone()));
        in_cluster_client(trusting(server).with_client_cert_resolver(proof))
    }
}

/// A client for a server that is open to anyone, which would refuse the offer of a key.
pub fn anonymous_client(server: PublicKey) -> reqwest::Client {
    in_cluster_client(trusting(server).with_no_client_auth())
}

fn trusting(server: PublicKey) -> ConfigBuilder<rustls::ClientConfig, WantsClientCert> {
    tls13(rustls::ClientConfig::builder_with_provider(default_provider().into()))
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(server))
}

fn in_cluster_client(tls: rustls::ClientConfig) -> reqwest::Client {
    super::client()
        .tls_backend_preconfigured(tls)
        .no_proxy()
        .connect_timeout(Duration::from_secs(3))
        .build()
        .expect("the TLS configuration is rustls's own")
}

fn tls13<Side: ConfigSide>(builder: ConfigBuilder<Side, WantsVersions>) -> ConfigBuilder<Side, WantsVerifier> {
    builder.with_protocol_versions(&[&rustls::version::TLS13]).expect("the provider supports TLS 1.3")
}

impl PublicKey {
    fn require(&self, presented: &CertificateDer<'_>) -> Result<(), Error> {
        if presented.as_ref() == self.0 { Ok(()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }

    fn verify(&self, message: &[u8], signature: &DigitallySignedStruct) -> Result<HandshakeSignatureValid, Error> {
        let key = SubjectPublicKeyInfoDer::from(self.0.as_slice());
        let algorithms = default_provider().signature_verification_algorithms;
        rustls::crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &algorithms)
    }
}

/// The methods that the two verifier traits have in common.
macro_rules! raw_key_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            _: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.verify(message, signature)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for PublicKey {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.require(presented).map(|()| ServerCertVerified::assertion())
    }

    raw_key_signatures!();
}

impl ClientCertVerifier for PublicKey {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.require(presented).map(|()| ClientCertVerified::assertion())
    }

    raw_key_signatures!();
}

#[cfg(test)]
mod tests {
    use axum::{Router, routing::get};

    use super::*;

    async fn serve(tls: rustls::ServerConfig) -> String {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{}/", listener.local_addr().unwrap());
        tokio::spawn(crate::net::serve(listener, Some(tls), Router::new().route("/", get(async || "hello"))));
        url
    }

    #[tokio::test]
    async fn each_side_accepts_only_the_key_that_it_knows() {
        let server = Identity::generate();
        let client = Identity::generate();
        let stranger = Identity::generate();
        let url = serve(server.server(Some(client.public_key()))).await;

        let answer = client.client(server.public_key()).get(&url).send().await.unwrap();
        assert_eq!(answer.text().await.unwrap(), "hello");
        assert!(stranger.client(server.public_key()).get(&url).send().await.is_err());
        assert!(anonymous_client(server.public_key()).get(&url).send().await.is_err());
        assert!(client.client(stranger.public_key()).get(&url).send().await.is_err());
    }

    #[tokio::test]
    async fn an_open_server_takes_an_anonymous_client_that_knows_it() {
        let server = Identity::generate();
        let url = serve(server.server(None)).await;
        assert!(anonymous_client(server.public_key()).get(&url).send().await.is_ok());
        assert!(anonymous_client(Identity::generate().public_key()).get(&url).send().await.is_err());
    }
}
