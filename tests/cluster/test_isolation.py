"""What a session Pod cannot reach. Every address here is the cluster's own."""

from types import SimpleNamespace

import pytest

from support import eventually
from support.kube import Kube, condition, run
from support.stack import SYSTEM, operator_metric
from support.stand_ins import address
from support.uhp import tool_output


def cluster_ip(kube, service):
    return kube.get("service", service)["spec"]["clusterIP"]


def test_a_session_reaches_only_what_a_policy_opens(kube, api):
    harness = kube.harness()
    pod, neighbour = (kube.get("pod", kube.pod(api.run(harness=harness))) for _ in range(2))
    name, node, broker = pod["metadata"]["name"], pod["status"]["hostIP"], cluster_ip(SYSTEM, "uhp-operator-broker")
    closed = {
        "another namespace's Service": f"{address()}:8080",
        "the operator's API": f"{cluster_ip(SYSTEM, 'uhp-operator')}:8080",
        "the operator's metrics": f"{broker}:9090",
        "the API server": f"{cluster_ip(Kube('default'), 'kubernetes')}:443",
        "the kubelet": f"{node}:10250",
        "DNS": f"{node}:53",
        "another session": f"{neighbour['status']['podIP']}:7070",
    }
    assert kube.reached(name, *closed.values(), f"{broker}:8443") == [f"{broker}:8443"]

    # A Pod without a policy shows that all of these are there, and that the runner's port is closed from outside too.
    assert Kube("uhp-mock").reached("deployment/mock-model", *closed.values()) == list(closed.values())[:-1]
    kube.open_egress(harness, "uhp-mock", 8080)
    eventually(lambda: kube.reached(name, *closed.values()) == [f"{address()}:8080"])
    assert eventually(lambda: condition(kube.get("uhph", harness), "NetworkIsolated"))["reason"] == "Enforced"
    assert operator_metric("uhp_network_isolated", tenant=kube.namespace) == 1


@pytest.fixture(scope="module")
def gvisor(shared_kube, shared_api):
    """A session that starts under gVisor, and goes on after its harness has left it."""
    kube, api = shared_kube, shared_api
    harness = kube.harness(pod={"runtimeClassName": "gvisor"})
    seen = SimpleNamespace(harness=harness)
    task = kube.task("MOCK:sh<<dmesg | tee kernel.txt>>", harness=harness)
    seen.status = kube.await_task(task, "Completed")["status"]
    seen.response = api.read({"id": seen.status["responseId"]})
    seen.verdict = eventually(lambda: condition(kube.get("uhph", harness), "LandlockAvailable"))
    seen.doctor = run("uhpctl", "-n", kube.namespace, "doctor", check=False).stdout

    under_gvisor = kube.pod(seen.response)
    kube.harness(name=harness)
    seen.on_runc = api.shell("cat kernel.txt", after=seen.response)
    eventually(lambda: not condition(kube.get("uhph", harness), "LandlockAvailable"))
    eventually(lambda: under_gvisor not in [pod["metadata"]["name"] for pod in kube.items("pods")])
    return seen


def test_builtin_runs_commands_under_gvisor(gvisor):
    assert "gVisor" in tool_output(gvisor.response)


def test_what_gvisor_cannot_enforce_is_said_everywhere(gvisor):
    message = gvisor.verdict["message"]
    assert gvisor.verdict["status"] == "False"
    assert "sandboxSystemRestrict is not enforced" in message
    assert gvisor.status["notEnforced"] == gvisor.response["metadata"]["uhpop_not_enforced"] == message
    assert f"{gvisor.harness}: {message}" in gvisor.doctor


def test_a_session_leaves_gvisor_with_its_files(gvisor):
    assert "gVisor" in tool_output(gvisor.on_runc)
    assert "uhpop_not_enforced" not in gvisor.on_runc["metadata"]
