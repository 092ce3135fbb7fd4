//! Keeps the operator from being aimed, by a URL that a tenant chose, at what only it can reach.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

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
    public: reqwest::Client,
    private: reqwest::Client,
}

impl Guard {
    pub fn new(private_hosts: Vec<String>) -> reqwest::Result<Self> {
        let client = |scope| super::client().dns_resolver(Arc::new(Resolver(scope))).build();
        Ok(Self { private_hosts, public: client(Scope::Public)?, private: client(Scope::Private)? })
    }

    /// A client that checks the addresses which it connects to, so that DNS cannot change them after.
    pub fn client(&self, url: &Url, is_vouched_for: bool) -> Result<&reqwest::Client, &'static str> {
        let allowed =
            if is_vouched_for || is_listed(&self.private_hosts, url) { Scope::Private } else { Scope::Public };
        let literal = match url.host().ok_or(REFUSAL)? {
            Host::Domain(_) => Scope::Public,
            Host::Ipv4(address) => scope(address.into()),
            Host::Ipv6(address) => scope(address.into()),
        };
        (literal <= allowed)
            .then_some(if allowed == Scope::Private { &self.private } else { &self.public })
            .ok_or(REFUSAL)
    }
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
            _ => Scope::Public,
        },
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 and 6to4 lead to the IPv4 address in them.
            [0x64, 0xff9b, .., high, low] | [0x2002, high, low, ..] => {
                scope((u32::from(high) << 16 | u32::from(low)).to_be_bytes().into())
            }
            [0xfd00, 0xec2, ..] => Scope::Local,
            [0xfc00..=0xfdff, ..] => Scope::Private,
            [0x2000..=0x3fff, ..] => Scope::Public,
            _ => Scope::Local,
        },
    }
}

struct Resolver(Scope);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let is_proxy = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"]
            .iter()
            .filter_map(|variable| Url::parse(&std::env::var(variable).ok()?).ok())
            .any(|proxy| proxy.host_str() == Some(name.as_str()));
        let allowed = if is_proxy { Scope::Local } else { self.0 };
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let addresses: Vec<SocketAddr> = found.filter(|address| scope(address.ip()) <= allowed).collect();
            if addresses.is_empty() { Err(REFUSAL.into()) } else { Ok(Box::new(addresses.into_iter()) as Addrs) }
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
                ][..],
            ),
            (Scope::Private, &["10.0.0.1", "172.31.0.1", "192.168.1.1", "100.64.0.1", "fd12::1", "2002:a00:1::"]),
            (Scope::Public, &["8.8.8.8", "172.32.0.1", "2606:4700::1"]),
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
    }
}
