"""Turns NetworkPolicies, Pods and namespaces into iptables rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Network, ip_network
from typing import Any

Json = dict[str, Any]
Labels = dict[str, str]
ANYWHERE = "0.0.0.0/0"


@dataclass
class Pod:
    namespace: str
    labels: Labels
    namespace_labels: Labels
    address: str
    # By name and protocol.
    ports: dict[tuple[str, str], int]


def selects(selector: Json, labels: Labels) -> bool:
    def holds(requirement: Json) -> bool:
        key, operator = requirement["key"], requirement["operator"]
        is_in = labels.get(key) in requirement.get("values", [])
        answers = {"In": is_in, "NotIn": not is_in, "Exists": key in labels, "DoesNotExist": key not in labels}
        return answers[operator]

    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return has_labels and all(map(holds, selector.get("matchExpressions", [])))


def block_ranges(block: Json) -> list[str]:
    whole = ip_network(block["cidr"], strict=False)
    ranges = [whole] if isinstance(whole, IPv4Network) else []
    for hole in (IPv4Network(cidr, strict=False) for cidr in block.get("except", []) if ranges):
        kept = (each for each in ranges if not each.subnet_of(hole))
        ranges = [part for each in kept for part in (each.address_exclude(hole) if hole.subnet_of(each) else [each])]
    return [str(each) for each in ranges]


def peer_ranges(peers: list[Json], namespace: str, pods: list[Pod]) -> list[str]:
    def is_peer(peer: Json, pod: Pod) -> bool:
        if "namespaceSelector" in peer:
            is_in_namespace = selects(peer["namespaceSelector"], pod.namespace_labels)
        else:
            is_in_namespace = pod.namespace == namespace
        return is_in_namespace and selects(peer.get("podSelector", {}), pod.labels)

    blocks = [cidr for peer in peers if "ipBlock" in peer for cidr in block_ranges(peer["ipBlock"])]
    selected = [pod.address for peer in peers if "ipBlock" not in peer for pod in pods if is_peer(peer, pod)]
    return blocks + selected if peers else [ANYWHERE]


def port_matches(ports: list[Json], destinations: list[Pod]) -> Iterator[str]:
    """A named port is each destination's own."""
    if not ports:
        yield ""
    for entry in ports:
        protocol, port = entry.get("protocol", "TCP"), entry.get("port")
        match = f" -p {protocol.lower()}"
        if port is None:
            yield match
        elif isinstance(port, int):
            yield f"{match} --dport {port}:{entry.get('endPort', port)}"
        else:
            for pod in destinations:
                if number := pod.ports.get((port, protocol)):
                    yield f"{match} --dport {number} -m iprange --dst-range {pod.address}-{pod.address}"


def allowed(pod: Pod, direction: str, policies: list[Json], pods: list[Pod]) -> list[str] | None:
    """The matches of what may pass, or None if no policy isolates the Pod in that direction."""
    own = (policy["spec"] for policy in policies if policy["metadata"]["namespace"] == pod.namespace)
    specs = [spec for spec in own if direction in spec["policyTypes"] and selects(spec["podSelector"], pod.labels)]
    field, flag, destinations = ("from", "-s", [pod]) if direction == "Ingress" else ("to", "-d", pods)
    matches = [
        f"{flag} {peer}{port}"
        for spec in specs
        for rule in spec.get(direction.lower(), [])
        for peer in peer_ranges(rule.get(field, []), pod.namespace, pods)
        for port in port_matches(rule.get("ports", []), destinations)
    ]
    return matches if specs else None


def table(policies: list[Json], pods: list[Pod]) -> str:
    """For iptables-restore. Nothing else uses the security table, which sees packets after a Service's translation."""
    chains = [":POLICY - [0:0]"]
    # INPUT has what Pods send to the node. What the node sends to them passes, as the API requires.
    rules = ["-A FORWARD -j POLICY", "-A INPUT -j POLICY"]
    rules.append("-A POLICY -m conntrack --ctstate ESTABLISHED,RELATED -j RETURN")
    for pod in pods:
        for direction, flag in [("Egress", "-s"), ("Ingress", "-d")]:
            if (matches := allowed(pod, direction, policies, pods)) is not None:
                chain = f"{direction}-{pod.address}"
                chains.append(f":{chain} - [0:0]")
                rules.append(f"-A POLICY {flag} {pod.address} -j {chain}")
                rules += [f"-A {chain} {match} -j RETURN" for match in matches]
                rules.append(f"-A {chain} -j DROP")
    return "\n".join(["*security", *chains, *rules, "COMMIT", ""])
