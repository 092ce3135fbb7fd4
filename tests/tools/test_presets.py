"""What the chart's presets render. No test has these clusters."""

import pytest
import yaml

from test_chart import ROOT, of_kind, render

PRESETS = ROOT / "charts/uhp-operator/presets"
VALUES = {"tenants": [{"namespace": "a"}], "ingress": {"enabled": True, "host": "uhp.example"}}


def preset(*names):
    return render(*(f"--values={PRESETS / name}.yaml" for name in names), **VALUES)


def session_pod(objects):
    return yaml.safe_load(of_kind(objects, "ConfigMap")[0]["data"]["config.yaml"])["sessions"]["pod"]


@pytest.mark.parametrize("name", ["aks", "eks", "gke", "openshift"])
def test_each_has_its_page_and_lets_sessions_reach_the_broker_alone(name):
    assert f"presets/{name}.yaml" in (ROOT / f"docs/clusters/{name}.md").read_text()
    [policy] = of_kind(preset(name), "NetworkPolicy")
    assert [rule["ports"] for rule in policy["spec"]["egress"]] == [[{"protocol": "TCP", "port": 8443}]]


def test_gke_gives_streams_a_day_and_autopilot_gives_sessions_their_disk():
    objects = preset("gke", "gke-autopilot")
    [backend], service = of_kind(objects, "BackendConfig"), of_kind(objects, "Service")[0]
    named = yaml.safe_load(service["metadata"]["annotations"]["cloud.google.com/backend-config"])
    assert (named["default"], backend["spec"]["timeoutSec"]) == (backend["metadata"]["name"], 86400)
    assert session_pod(objects)["resources"]["limits"]["ephemeral-storage"] == session_pod(objects)["diskSize"]


def test_openshift_names_no_id():
    objects = preset("openshift")
    context = of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]["securityContext"]
    assert not {"runAsUser", "runAsGroup", "fsGroup"} & {*context, *session_pod(objects)}


def test_the_link_goes_past_a_mesh_unless_the_values_say_otherwise():
    own = {"config.linkerd.io/skip-inbound-ports": "8443,9090"}
    annotations = of_kind(render(podAnnotations=own), "Deployment")[0]["spec"]["template"]["metadata"]["annotations"]
    assert (own | {"traffic.sidecar.istio.io/excludeInboundPorts": "8443"}).items() <= annotations.items()
