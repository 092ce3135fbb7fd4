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
    pub fn client(&self, url: &Url, namespace: &str) -> Result<&reqwest::Client, &'static str> {
        let allowed = allowed_scope(&self.private_hosts, url, namespace);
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

const REFUSAL: &str = "its address is private, and the platform has not allowed it";

/// A tenant's own Services are always allowed.
fn allowed_scope(private_hosts: &[String], url: &Url, namespace: &str) -> Scope {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let own = [format!("*.{namespace}.svc"), format!("*.{namespace}.svc.cluster.local")];
    let matches = |pattern: &String| pattern.strip_prefix('*').map_or(host == pattern, |end| host.ends_with(end));
    if private_hosts.iter().chain(&own).any(matches) { Scope::Private } else { Scope::Public }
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
    fn only_listed_hosts_and_the_tenants_own_may_be_private() {
        let allowed = |url: &str| {
            allowed_scope(&["*.corp.example".into(), "10.0.0.1".into()], &url.parse().unwrap(), "a") == Scope::Private
        };
        assert!(
            ["http://x.a.svc", "http://x.a.svc.cluster.local.", "http://X.corp.example", "http://10.0.0.1"]
                .into_iter()
                .all(allowed)
        );
        assert!(
            !["http://x.b.svc", "http://x.aa.svc", "http://evilcorp.example", "http://10.0.0.2"]
                .into_iter()
                .any(allowed)
        );
    }

    #[tokio::test]
    async fn loopback_is_refused_by_address_and_by_name_even_if_it_is_listed() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = |host| Url::parse(&format!("http://{host}:{}", listener.local_addr().unwrap().port())).unwrap();
        let guard = Guard::new(vec!["localhost".into(), "127.0.0.1".into()]).unwrap();
        assert!(guard.client(&url("127.0.0.1"), "a").is_err() && guard.client(&url("2130706433"), "a").is_err());
        assert!(Resolver(Scope::Private).resolve("localhost".parse().unwrap()).await.is_err());
    }
}
