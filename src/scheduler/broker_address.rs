//! Resolves the broker's name on behalf of session Pods, so that they need no DNS.

use std::time::Duration;

use tokio::net::lookup_host;
use tokio::time::timeout;
use url::Url;

use crate::net::{Destination, Renewed};

/// A Service keeps its address for as long as it exists.
const LIFE: Duration = Duration::from_secs(60);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

pub struct BrokerAddress {
    named: String,
    resolved: Renewed<String>,
}

impl BrokerAddress {
    pub fn new(url: &str) -> Self {
        Self { named: url.to_owned(), resolved: Renewed::default() }
    }

    /// The broker's URL. It has the name still in it if that cannot be resolved, for the Pod to try.
    pub async fn url(&self) -> String {
        let resolve = async { with_address(&self.named).await.map(|url| (url, LIFE)).ok_or(()) };
        self.resolved.get(resolve).await.unwrap_or_else(|()| self.named.clone())
    }
}

/// A Pod knows the broker by its key, so the certificate need not name the address.
async fn with_address(named: &str) -> Option<String> {
    let mut url = Url::parse(named).ok()?;
    let Destination { host, port } = Destination::of(&url)?;
    let address = timeout(LOOKUP_TIMEOUT, lookup_host((host, port))).await.ok()?.ok()?.next()?;
    url.set_ip_host(address.ip()).ok()?;
    Some(url.as_str().trim_end_matches('/').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_name_gives_way_to_its_address() {
        let url = BrokerAddress::new("https://localhost:8443").url().await;
        assert!(["https://127.0.0.1:8443", "https://[::1]:8443"].contains(&url.as_str()), "{url}");
    }
}
