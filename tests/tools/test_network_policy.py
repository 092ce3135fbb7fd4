"""The rules by which the dev cluster enforces NetworkPolicy."""

from network_policy.rules import Pod, allowed

WEB = Pod("a", {"app": "web"}, {"team": "a"}, "192.0.2.1", {("http", "TCP"): 80})
NEAR = Pod("a", {"app": "db"}, {"team": "a"}, "192.0.2.2", {})
FAR = Pod("b", {"app": "db"}, {"team": "b"}, "192.0.2.3", {})


def ingress(*rules, to=WEB):
    spec = {"podSelector": {"matchLabels": {"app": "web"}}, "policyTypes": ["Ingress"], "ingress": list(rules)}
    return allowed(to, "Ingress", [{"metadata": {"namespace": "a"}, "spec": spec}], [WEB, NEAR, FAR])


def test_a_selected_pod_is_closed_but_for_its_rules():
    assert (ingress(), ingress({}), ingress(to=NEAR)) == ([], ["-s 0.0.0.0/0"], None)


def test_a_pod_selector_stays_in_its_namespace_unless_a_namespace_selector_is_beside_it():
    databases = {"podSelector": {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}}
    assert ingress({"from": [databases]}) == ["-s 192.0.2.2"]
    assert ingress({"from": [databases | {"namespaceSelector": {"matchLabels": {"team": "b"}}}]}) == ["-s 192.0.2.3"]
    assert ingress({"from": [{"podSelector": {"matchLabels": {"app": "absent"}}}]}) == []


def test_a_block_leaves_out_its_exceptions_and_a_port_may_be_named():
    block = {"ipBlock": {"cidr": "198.51.100.0/24", "except": ["198.51.100.0/25"]}}
    assert ingress({"from": [block], "ports": [{"port": "http"}, {"port": "absent"}]}) == [
        "-s 198.51.100.128/25 -p tcp --dport 80 -m iprange --dst-range 192.0.2.1-192.0.2.1"
    ]
