//! A host and a port, as a proxy's client names them.

use std::fmt;
use std::str::FromStr;

use url::{Host, Url};

use crate::text::matches;

#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    /// In its one spelling: in lower case, without a last dot, and for an address in the usual notation.
    pub host: String,
    pub port: u16,
}

impl Destination {
    pub fn of(url: &Url) -> Option<Self> {
        Some(Self { host: url.host_str()?.trim_end_matches('.').to_owned(), port: url.port_or_known_default()? })
    }

    /// A rule is `host`, `*.domain` or `*`, for ports 80 and 443 unless it ends in `:port`.
    pub fn is_among(&self, rules: &[String]) -> bool {
        rules.iter().any(|rule| {
            match rule.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse::<u16>().ok()?))) {
                Some((host, port)) => port == self.port && matches(host, &self.host),
                None => matches!(self.port, 80 | 443) && matches(rule, &self.host),
            }
        })
    }

    pub fn url(&self) -> Option<Url> {
        Url::parse(&format!("{}://{self}", if self.port == 80 { "http" } else { "https" })).ok()
    }
}

impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(authority: &str) -> Result<Self, Self::Err> {
        let parsed = authority.rsplit_once(':').filter(|_| authority.len() <= 260).and_then(|(host, port)| {
            let host = Host::parse(host.trim_end_matches('.')).ok()?.to_string();
            let is_plain = host.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._[]:".contains(letter));
            Some(Self { host, port: port.parse().ok()? }).filter(|parsed| is_plain && !parsed.host.ends_with('.'))
        });
        parsed.ok_or("it is not a host and a port")
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_opens_its_own_hosts_and_ports() {
        let rules = ["a.example", "*.b.example", "c.example:8443"].map(String::from);
        let is_open = |authority: &str| authority.parse::<Destination>().is_ok_and(|to| to.is_among(&rules));
        assert!(["A.example.:443", "a.example:80", "x.y.b.example:443", "c.example:8443"].into_iter().all(is_open));
        for shut in [
            "a.example:22",
            "b.example:443",
            "xb.example:443",
            "c.example:443",
            "e.example/.b.example:443",
            "e.example#.b.example:80",
            "a.example",
        ] {
            assert!(!is_open(shut), "{shut}");
        }
        assert_eq!("0x7f.1:80".parse::<Destination>().unwrap().host, "127.0.0.1");
    }
}
