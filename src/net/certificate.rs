//! TLS for clients, with a certificate that can be replaced while the server runs.

use std::sync::Arc;

use anyhow::Context;
use parking_lot::RwLock;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

#[derive(Debug, Default)]
pub struct Certificate(RwLock<Option<Arc<CertifiedKey>>>);

impl Certificate {
    /// Keeps the old one if the new one is unusable.
    pub fn replace(&self, chain_pem: &str, key_pem: &str) -> anyhow::Result<()> {
        let chain = CertificateDer::pem_slice_iter(chain_pem.as_bytes()).collect::<Result<_, _>>();
        let key = PrivateKeyDer::from_pem_slice(key_pem.as_bytes()).ok().context("tls.key is not a PEM key")?;
        let certified = CertifiedKey::from_der(chain.context("tls.crt is not PEM")?, key, &default_provider());
        *self.0.write() = Some(Arc::new(certified.context("tls.key does not go with tls.crt")?));
        Ok(())
    }

    pub fn server(self: Arc<Self>) -> rustls::ServerConfig {
        rustls::ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("the provider supports the default versions")
            .with_no_client_auth()
            .with_cert_resolver(self)
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().clone()
    }
}
