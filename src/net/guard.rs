//! Keeps the operator from being aimed, by a URL that a tenant chose, at what only it can reach.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::net::{TcpStream, lookup_host};
use url::{Host, Url};

use super::{Destination, tunnel};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Scope {
    Public,
    Private,
    /// The machine itself and its metadata service, which no setting opens.
    Local,
}

pub struct Guard {
    /// Names, which may start with `*.`, and addresses.
    private_hosts: Vec<String>,
    proxies: Matcher,
    public: reqwest::Client,
    private: reqwest::Client,
}

impl Guard {
    pub fn new(private_hosts: Vec<String>) -> reqwest::Result<Self> {
        let client = |scope| super::client().dns_resolver(Arc::new(Resolver(scope))).build();
        Ok(Self {
            private_hosts,
            proxies: Matcher::from_env(),
            public: client(Scope::Public)?,
            private: client(Scope::Private)?,
        })
    }

    /// A client that checks the addresses which it connects to, so that DNS cannot change them after.
    pub fn client(&self, url: &Url, is_vouched_for: bool) -> Result<&reqwest::Client, &'static str> {
        Ok(if self.allowed(url, is_vouched_for)? == Scope::Private { &self.private } else { &self.public })
    }

    pub fn reach(&self, url: &Url, is_vouched_for: bool) -> Result<Reach, &'static str> {
        let (to, allowed) = (Destination::of(url).ok_or(REFUSAL)?, self.allowed(url, is_vouched_for)?);
        let proxy = url.origin().ascii_serialization().parse().ok().and_then(|uri| self.proxies.intercept(&uri));
        // As it is written, since a last dot keeps the resolver from trying the cluster's domains.
        let name = format!("{}:{}", url.host_str().unwrap_or_default(), to.port);
        Ok(Reach { client: self.client(url, is_vouched_for)?.clone(), to, name, allowed, proxy })
    }

    fn allowed(&self, url: &Url, is_vouched_for: bool) -> Result<Scope, &'static str> {
        let allowed =
            if is_vouched_for || is_listed(&self.private_hosts, url) { Scope::Private } else { Scope::Public };
        let literal = match url.host().ok_or(REFUSAL)? {
            // The resolver lets that name through, so as a destination it is judged here.
            Host::Domain(name) if is_proxy(name) => {
                if name == "localhost" {
                    Scope::Local
                } else {
                    Scope::Private
                }
            }
            Host::Domain(_) => Scope::Public,
            Host::Ipv4(address) => scope(address.into()),
            Host::Ipv6(address) => scope(address.into()),
        };
        (literal <= allowed).then_some(allowed).ok_or(REFUSAL)
    }
}

/// The way to one host, directly or through the platform's proxy.
pub struct Reach {
    client: reqwest::Client,
    to: Destination,
    name: String,
    allowed: Scope,
    proxy: Option<Intercept>,
}

impl Reach {
    /// A proxy resolves the name itself, so it is checked here as far as it resolves here.
    pub async fn client(&self) -> Result<&reqwest::Client, &'static str> {
        let is_barred = self.proxy.is_some()
            && lookup_host(&self.name)
                .await
                .is_ok_and(|mut found| found.any(|address| scope(address.ip()) > self.allowed));
        if is_barred { Err(REFUSAL) } else { Ok(&self.client) }
    }

    /// The outer error is the guard's refusal.
    pub async fn connect(&self) -> Result<io::Result<TcpStream>, &'static str> {
        self.client().await?;
        let connection = match &self.proxy {
            Some(proxy) => tunnel::through(proxy, &self.to).await,
            None => match lookup_host(&self.name).await {
                Ok(found) => TcpStream::connect(&within(self.allowed, found)?[..]).await,
                Err(error) => Err(error),
            },
        };
        Ok(connection.inspect(|connection| _ = connection.set_nodelay(true)))
    }
}

fn within(allowed: Scope, found: impl Iterator<Item = SocketAddr>) -> Result<Vec<SocketAddr>, &'static str> {
    Some(found.filter(|address| scope(address.ip()) <= allowed).collect::<Vec<_>>())
        .filter(|kept| !kept.is_empty())
        .ok_or(REFUSAL)
}

const REFUSAL: &str = "its address is private, and is not among the allowed hosts";

fn is_listed(private_hosts: &[String], url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    private_hosts.iter().any(|pattern| pattern.strip_prefix('*').map_or(host == pattern, |end| host.ends_with(end)))
}

fn scope(address: IpAddr) -> Scope {
    match address.to_canonical() {
        IpAddr::V4(v4) => match v4.octets() {
            [0 | 127 | 224.., ..] | [169, 254, ..] | [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, _] => {
                Scope::Local
            }
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] | [198, 18..=19, ..] => Scope::Private,
            // GKE's default range for Services, 34.118.224.0/20.
            [34, 118, 224..=239, _] => Scope::Private,
            _ => Scope::Public,
        },
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 and 6to4 lead to the IPv4 address in them.
            [0x64, 0xff9b, .., high, low] | [0x2002, high, low, ..] => {
                scope((u32::from(high) << 16 | u32::from(low)).to_be_bytes().into())
            }
            // The metadata services of AWS and Google Cloud.
            [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => Scope::Local,
            [0xfc00..=0xfdff, ..] => Scope::Private,
            [0x2000..=0x3fff, ..] => Scope::Public,
            _ => Scope::Local,
        },
    }
}

/// The platform's proxy may have any address.
fn is_proxy(host: &str) -> bool {
    let proxies = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"]
        .map(|name| Url::parse(&std::env::var(name).ok()?).ok());
    proxies.iter().flatten().any(|proxy| proxy.host_str() == Some(host))
}

struct Resolver(Scope);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = if is_proxy(name.as_str()) { Scope::Local } else { self.0 };
        Box::pin(async move {
            let found = lookup_host((name.as_str(), 0)).await?;
            Ok(Box::new(within(allowed, found)?.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_have_their_scope_in_any_notation() {
        for (expected, addresses) in [
            (
                Scope::Local,
                &[
                    "127.0.0.1",
                    "0.0.0.0",
                    "169.254.169.254",
                    "::1",
                    "::ffff:127.0.0.1",
                    "fe80::1",
                    "64:ff9b::a9fe:a9fe",
                    "fd00:ec2::254",
                    "fd20:ce::254",
                ][..],
            ),
            (
                Scope::Private,
                &["10.0.0.1", "172.31.0.1", "192.168.1.1", "100.64.0.1", "34.118.224.10", "fd12::1", "2002:a00:1::"],
            ),
            (Scope::Public, &["8.8.8.8", "172.32.0.1", "34.118.240.1", "2606:4700::1"]),
        ] {
            addresses.iter().for_each(|address| assert_eq!(scope(address.parse().unwrap()), expected, "{address}"));
        }
    }

    #[test]
    fn a_host_is_listed_by_its_name_or_its_domain() {
        let allowed = |url: &str| is_listed(&["*.corp.example".into(), "10.0.0.1".into()], &url.parse().unwrap());
        assert!(["http://X.corp.example.", "http://10.0.0.1"].into_iter().all(allowed));
        assert!(!["http://evilcorp.example", "http://10.0.0.2"].into_iter().any(allowed));
    }

    #[tokio::test]
    async fn loopback_is_refused_by_address_and_by_name_even_if_it_is_listed() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = |host| Url::parse(&format!("http://{host}:{}", listener.local_addr().unwrap().port())).unwrap();
        let guard = Guard::new(vec!["localhost".into(), "127.0.0.1".into()]).unwrap();
        assert!(guard.client(&url("127.0.0.1"), true).is_err() && guard.client(&url("2130706433"), true).is_err());
        assert!(Resolver(Scope::Private).resolve("localhost".parse().unwrap()).await.is_err());
        assert!(guard.reach(&url("localhost"), true).unwrap().connect().await.is_err());
    }
}
