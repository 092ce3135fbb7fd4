//! Keeps the operator from being aimed, by a URL that a tenant chose, at what only it can reach.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::net::{TcpStream, lookup_host};
use url::{Host, Url};

use super::scope::{PrivateRanges, Scope};
use super::{Destination, tunnel};

pub struct Guard {
    /// Names, which may start with `*.`, and addresses.
    private_hosts: Vec<String>,
    pub ranges: PrivateRanges,
    proxies: Matcher,
    public: reqwest::Client,
    private: reqwest::Client,
}

impl Guard {
    pub fn new(private_hosts: Vec<String>) -> reqwest::Result<Self> {
        let ranges = PrivateRanges::default();
        let client =
            |allowed| super::client().dns_resolver(Arc::new(Filter { allowed, ranges: ranges.clone() })).build();
        Ok(Self {
            private_hosts,
            proxies: Matcher::from_env(),
            public: client(Scope::Public)?,
            private: client(Scope::Private)?,
            ranges,
        })
    }

    /// A client that checks the addresses which it connects to, so that DNS cannot change them after.
    pub fn client(&self, url: &Url, is_vouched_for: bool) -> Result<&reqwest::Client, &'static str> {
        Ok(if self.allowed(url, is_vouched_for)? == Scope::Private { &self.private } else { &self.public })
    }

    pub fn reach(&self, url: &Url, is_vouched_for: bool) -> Result<Reach, &'static str> {
        let to = Destination::of(url).ok_or(REFUSAL)?;
        let allowed = self.allowed(url, is_vouched_for)?;
        let proxy = url.origin().ascii_serialization().parse().ok().and_then(|uri| self.proxies.intercept(&uri));
        // As it is written, since a last dot keeps the resolver from trying the cluster's domains.
        let name = format!("{}:{}", url.host_str().unwrap_or_default(), to.port);
        let filter = Filter { allowed, ranges: self.ranges.clone() };
        Ok(Reach { client: self.client(url, is_vouched_for)?.clone(), to, name, filter, proxy })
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
            Host::Ipv4(address) => self.ranges.scope(address.into()),
            Host::Ipv6(address) => self.ranges.scope(address.into()),
        };
        (literal <= allowed).then_some(allowed).ok_or(REFUSAL)
    }
}

/// The way to one host, directly or through the platform's proxy.
pub struct Reach {
    client: reqwest::Client,
    to: Destination,
    name: String,
    filter: Filter,
    proxy: Option<Intercept>,
}

impl Reach {
    /// A proxy resolves the name itself, so it is checked here as far as it resolves here.
    pub async fn client(&self) -> Result<&reqwest::Client, &'static str> {
        let is_barred = self.proxy.is_some()
            && lookup_host(&self.name).await.is_ok_and(|mut found| found.any(|address| !self.filter.allows(&address)));
        if is_barred { Err(REFUSAL) } else { Ok(&self.client) }
    }

    /// The outer error is the guard's refusal.
    pub async fn connect(&self) -> Result<io::Result<TcpStream>, &'static str> {
        self.client().await?;
        let connection = match &self.proxy {
            Some(proxy) => tunnel::through(proxy, &self.to).await,
            None => match lookup_host(&self.name).await {
                Ok(found) => TcpStream::connect(&self.filter.keep(found)?[..]).await,
                Err(error) => Err(error),
            },
        };
        Ok(connection.inspect(|connection| _ = connection.set_nodelay(true)))
    }
}

const REFUSAL: &str = "its address is private, and is not among the allowed hosts";

fn is_listed(private_hosts: &[String], url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    private_hosts.iter().any(|pattern| pattern.strip_prefix('*').map_or(host == pattern, |end| host.ends_with(end)))
}

/// The platform's proxy may have any address.
fn is_proxy(host: &str) -> bool {
    let proxies = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"]
        .map(|name| Url::parse(&std::env::var(name).ok()?).ok());
    proxies.iter().flatten().any(|proxy| proxy.host_str() == Some(host))
}

/// Keeps those of a name's addresses that may be connected to.
#[derive(Clone)]
struct Filter {
    allowed: Scope,
    ranges: PrivateRanges,
}

impl Filter {
    fn allows(&self, address: &SocketAddr) -> bool {
        self.ranges.scope(address.ip()) <= self.allowed
    }

    fn keep(&self, found: impl Iterator<Item = SocketAddr>) -> Result<Vec<SocketAddr>, &'static str> {
        let kept: Vec<_> = found.filter(|address| self.allows(address)).collect();
        if kept.is_empty() { Err(REFUSAL) } else { Ok(kept) }
    }
}

impl Resolve for Filter {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = if is_proxy(name.as_str()) { Scope::Local } else { self.allowed };
        let filter = Self { allowed, ..self.clone() };
        Box::pin(async move {
            let found = lookup_host((name.as_str(), 0)).await?;
            Ok(Box::new(filter.keep(found)?.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_listed_by_its_name_or_its_domain() {
        let allowed = |url: &str| is_listed(&["*.corp.example".into(), "10.0.0.1".into()], &url.parse().unwrap());
        assert!(["http://X.corp.example.", "http://10.0.0.1"].into_iter().all(allowed));
        assert!(!["http://evilcorp.example", "http://10.0.0.2"].into_iter().any(allowed));
    }

    #[test]
    fn a_learned_range_is_closed_unless_its_host_is_listed() {
        let guard = Guard::new(vec!["203.0.113.2".into()]).unwrap();
        let is_open = |url: &str| guard.client(&url.parse().unwrap(), false).is_ok();
        assert!(is_open("http://203.0.113.1"));
        guard.ranges.set("services", vec!["203.0.113.0/24".parse().unwrap()]);
        assert_eq!([is_open("http://203.0.113.1"), is_open("http://203.0.113.2")], [false, true]);
    }

    #[tokio::test]
    async fn loopback_is_refused_by_address_and_by_name_even_if_it_is_listed() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = |host| Url::parse(&format!("http://{host}:{}", listener.local_addr().unwrap().port())).unwrap();
        let guard = Guard::new(vec!["localhost".into(), "127.0.0.1".into()]).unwrap();
        assert!(guard.client(&url("127.0.0.1"), true).is_err() && guard.client(&url("2130706433"), true).is_err());
        let filter = Filter { allowed: Scope::Private, ranges: PrivateRanges::default() };
        assert!(filter.resolve("localhost".parse().unwrap()).await.is_err());
        assert!(guard.reach(&url("localhost"), true).unwrap().connect().await.is_err());
    }
}
