//! Tells the address guard the cluster's own ranges, which on some clouds look public.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::net::IpAddr;

use futures::StreamExt;
use ipnet::IpNet;
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::api::networking::v1::ServiceCIDR;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, Resource, ResourceExt};
use serde::de::DeserializeOwned;

use crate::net::PrivateRanges;

/// The API server's Service, and the operator's own Pod.
const OWN_ADDRESS_VARIABLES: [&str; 2] = ["KUBERNETES_SERVICE_HOST", "POD_IPS"];
/// A whole Node is tens of kilobytes.
const PAGE_SIZE: u32 = 100;

/// Goes on for as long as the process does.
pub fn learn_ranges(client: &Client, ranges: &PrivateRanges) {
    for variable in OWN_ADDRESS_VARIABLES {
        ranges.set(variable, neighbourhoods(&std::env::var(variable).unwrap_or_default()));
    }
    tokio::spawn(follow(client.clone(), ranges.clone(), of_services));
    tokio::spawn(follow(client.clone(), ranges.clone(), of_node));
}

/// For where no object names the range: a Service range of GKE's size, or an IPv6 block of a VPC's.
fn neighbourhoods(addresses: &str) -> Vec<IpNet> {
    let around = |address: IpAddr| IpNet::new(address, if address.is_ipv4() { 20 } else { 56 }).ok();
    addresses.split(',').filter_map(|address| Some(around(address.parse().ok()?)?.trunc())).collect()
}

fn of_services(services: &ServiceCIDR) -> Vec<IpNet> {
    services.spec.iter().flat_map(|spec| &spec.cidrs).flatten().filter_map(|range| range.parse().ok()).collect()
}

fn of_node(node: &Node) -> Vec<IpNet> {
    let pods = node.spec.iter().flat_map(|spec| &spec.pod_cidrs).flatten().filter_map(|range| range.parse().ok());
    let addresses = node.status.iter().flat_map(|status| &status.addresses).flatten();
    // An external address may be where an ingress serves hosts that are meant to be public.
    let internal = addresses.filter(|address| address.type_ == "InternalIP");
    pods.chain(internal.filter_map(|address| address.address.parse::<IpAddr>().ok().map(IpNet::from))).collect()
}

async fn follow<K>(client: Client, ranges: PrivateRanges, ranges_of: fn(&K) -> Vec<IpNet>)
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let source = |object: &K| format!("{}/{}", K::kind(&()), object.name_any());
    let events = watcher::watcher(Api::<K>::all(client), watcher::Config::default().page_size(PAGE_SIZE));
    let mut events = std::pin::pin!(events.default_backoff());
    let mut known = BTreeSet::new();
    let mut unlisted = BTreeSet::new();
    let mut has_warned = false;
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => unlisted.clone_from(&known),
            Ok(Event::InitApply(object) | Event::Apply(object)) => {
                ranges.set(&source(&object), ranges_of(&object));
                unlisted.remove(&source(&object));
                known.insert(source(&object));
            }
            Ok(Event::Delete(object)) => {
                ranges.set(&source(&object), Vec::new());
                known.remove(&source(&object));
            }
            Ok(Event::InitDone) => {
                for gone in std::mem::take(&mut unlisted) {
                    ranges.set(&gone, Vec::new());
                    known.remove(&gone);
                }
            }
            // Once is enough, since the right may be withheld on purpose, and ServiceCIDRs need Kubernetes 1.33.
            Err(error) if !std::mem::replace(&mut has_warned, true) => {
                tracing::warn!(kind = %K::kind(&()), %error, "cannot learn the cluster's address ranges");
            }
            Err(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn written(ranges: Vec<IpNet>) -> Vec<String> {
        ranges.iter().map(IpNet::to_string).collect()
    }

    #[test]
    fn each_source_gives_its_ranges() {
        let addresses = [("InternalIP", "203.0.113.7"), ("ExternalIP", "198.51.100.7"), ("Hostname", "node")];
        let addresses = addresses.map(|(kind, address)| json!({"type": kind, "address": address}));
        let node = json!({"spec": {"podCIDRs": ["2001:db8:1::/80"]}, "status": {"addresses": addresses}});
        assert_eq!(written(of_node(&serde_json::from_value(node).unwrap())), ["2001:db8:1::/80", "203.0.113.7/32"]);
        let services = serde_json::from_value(json!({"spec": {"cidrs": ["192.0.2.0/24"]}})).unwrap();
        assert_eq!(written(of_services(&services)), ["192.0.2.0/24"]);
        assert_eq!(
            written(neighbourhoods("34.118.224.1,2001:db8:0:1ff::9")),
            ["34.118.224.0/20", "2001:db8:0:100::/56"]
        );
        assert_eq!([neighbourhoods(""), neighbourhoods("api.example")], [[], []]);
    }
}
