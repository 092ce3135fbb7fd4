//! Whether an address is public, private or the machine's own.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use parking_lot::RwLock;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Scope {
    Public,
    Private,
    /// The machine itself and its metadata service, which no setting opens.
    Local,
}

/// Ranges that look public and are not, by where each was learned. Clones share them.
#[derive(Clone, Default)]
pub struct PrivateRanges(Arc<RwLock<BTreeMap<String, Vec<IpNet>>>>);

impl PrivateRanges {
    /// Replaces what was learned from `source`.
    pub fn set(&self, source: &str, ranges: Vec<IpNet>) {
        match ranges.is_empty() {
            true => self.0.write().remove(source),
            false => self.0.write().insert(source.to_owned(), ranges),
        };
    }

    pub(super) fn scope(&self, address: IpAddr) -> Scope {
        let is_in_range = || {
            let forms = [address, embedded_ipv4(address)];
            self.0.read().values().flatten().any(|range| forms.iter().any(|form| range.contains(form)))
        };
        match well_known_scope(address) {
            Scope::Public if is_in_range() => Scope::Private,
            scope => scope,
        }
    }
}

/// Mapped, NAT64 and 6to4 addresses lead to the IPv4 address in them. Any other is returned as it is.
fn embedded_ipv4(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else { return address };
    match v6.segments() {
        [0x64, 0xff9b, .., high, low] | [0x2002, high, low, ..] => {
            (u32::from(high) << 16 | u32::from(low)).to_be_bytes().into()
        }
        _ => address.to_canonical(),
    }
}

fn well_known_scope(address: IpAddr) -> Scope {
    match embedded_ipv4(address) {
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
            // The metadata services of AWS and Google Cloud.
            [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => Scope::Local,
            [0xfc00..=0xfdff, ..] => Scope::Private,
            [0x2000..=0x3fff, ..] => Scope::Public,
            _ => Scope::Local,
        },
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
            for address in addresses {
                assert_eq!(well_known_scope(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_learned_range_is_private_in_any_notation_until_it_is_forgotten() {
        let ranges = PrivateRanges::default();
        let scopes = |addresses: [&str; 4]| addresses.map(|address| ranges.scope(address.parse().unwrap()));
        let inside = ["203.0.113.9", "::ffff:203.0.113.9", "64:ff9b::cb00:7109", "2001:db8:0:1::5"];
        ranges.set("pods", ["203.0.113.0/25", "2001:db8::/56"].map(|range| range.parse().unwrap()).to_vec());
        assert_eq!(scopes(inside), [Scope::Private; 4]);
        let outside = ["203.0.113.128", "2001:db8:0:100::", "::ffff:203.0.112.9", "169.254.169.254"];
        assert_eq!(scopes(outside), [Scope::Public, Scope::Public, Scope::Public, Scope::Local]);
        ranges.set("pods", Vec::new());
        assert_eq!(scopes(inside), [Scope::Public; 4]);
    }

    #[test]
    fn no_range_opens_the_machine_itself() {
        let ranges = PrivateRanges::default();
        ranges.set("all", vec!["0.0.0.0/0".parse().unwrap()]);
        let scopes = ["127.0.0.1", "8.8.8.8"].map(|address| ranges.scope(address.parse().unwrap()));
        assert_eq!(scopes, [Scope::Local, Scope::Private]);
    }
}
