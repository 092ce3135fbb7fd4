//! HTTP clients, each built when it is first needed, since loading the system's certificates takes
//! longer than all else that precedes a model call.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Context, bail};
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder, Response};
use url::{Host, Url};

use crate::net::{self, Guard};
use crate::text::root_cause;

#[derive(Default)]
pub struct Http {
    loopback: OnceLock<Client>,
    plain: OnceLock<Client>,
    secure: OnceLock<Client>,
    guard: OnceLock<Guard>,
}

impl Http {
    pub fn client(&self, url: &Url) -> anyhow::Result<Client> {
        let is_loopback = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        match url.scheme() {
            "http" if is_loopback => once(&self.loopback, || net::client().no_proxy().tls_certs_only([]).build()),
            "http" => once(&self.plain, || net::client().tls_certs_only([]).build()),
            "https" => once(&self.secure, || net::client().build()),
            scheme => bail!("only http and https are supported, not {scheme}"),
        }
        .cloned()
    }

    pub fn request(&self, method: Method, url: &str) -> anyhow::Result<RequestBuilder> {
        let url = Url::parse(url).context("the URL is not valid")?;
        Ok(self.client(&url)?.request(method, url))
    }

    /// A client for a URL that a model chose: only for public addresses, and for `private_hosts`.
    pub fn guarded(&self, url: &Url, private_hosts: &[String]) -> anyhow::Result<Client> {
        let host = url.host_str().unwrap_or_default();
        if !matches!(url.scheme(), "http" | "https") || private_hosts.iter().any(|name| name.eq_ignore_ascii_case(host))
        {
            return self.client(url);
        }
        let guard = once(&self.guard, || Guard::new(private_hosts.to_vec()))?;
        guard.client(url, false).cloned().map_err(|why| anyhow::anyhow!("{host} is refused: {why}"))
    }
}

fn once<T>(cell: &OnceLock<T>, build: impl FnOnce() -> reqwest::Result<T>) -> anyhow::Result<&T> {
    if let Some(built) = cell.get() {
        return Ok(built);
    }
    let built = build().context("cannot set up an HTTP client")?;
    Ok(cell.get_or_init(|| built))
}

pub fn headers(pairs: &BTreeMap<String, String>) -> anyhow::Result<HeaderMap> {
    HeaderMap::try_from(&pairs.clone().into_iter().collect::<std::collections::HashMap<_, _>>())
        .context("a header is not valid")
}

/// At most `max_bytes` of a body, and whether that is all of it.
pub async fn start_of(mut answer: Response, max_bytes: usize) -> anyhow::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = answer.chunk().await.map_err(plain)? {
        body.extend_from_slice(&chunk);
        if body.len() > max_bytes {
            body.truncate(max_bytes);
            return Ok((body, false));
        }
    }
    Ok((body, true))
}

/// The whole body of a successful answer.
pub async fn body(answer: Response, max_bytes: usize) -> anyhow::Result<Vec<u8>> {
    let status = answer.status();
    if !status.is_success() {
        let why = crate::provider::error_message(&crate::provider::error_body(answer).await);
        bail!("HTTP {status}{}", why.map(|why| format!(": {why}")).unwrap_or_default());
    }
    match start_of(answer, max_bytes).await? {
        (body, true) => Ok(body),
        _ => bail!("the answer is larger than {max_bytes} bytes"),
    }
}

/// The cause alone, without the URL, which may hold a credential.
pub fn plain(error: reqwest::Error) -> anyhow::Error {
    anyhow::anyhow!(root_cause(&error.without_url()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only a client is chosen. Nothing is sent.
    #[test]
    fn a_wildcard_opens_private_networks_but_not_loopback() {
        let http = Http::default();
        let hosts = ["*.0.0.1".to_owned()];
        let is_open = |host: &str| http.guarded(&format!("http://{host}").parse().unwrap(), &hosts).is_ok();
        assert_eq!(["10.0.0.1", "10.0.0.2", "127.0.0.1"].map(is_open), [true, false, false]);
    }
}
