"""What a session Pod cannot reach. Every address here is the cluster's own."""

import pytest

from support import eventually
from support.kube import Kube, condition, run
from support.stack import SYSTEM, chart_values, operator_metric
from support.stand_ins import address
from support.uhp import tool_output

CONNECT = """
import socket, sys
from concurrent.futures import ThreadPoolExecutor
def connects(target):
    with socket.socket() as connection:
        connection.settimeout(2)
        return connection.connect_ex((target.split(":")[0], int(target.split(":")[1]))) == 0
print(*(target for target, is_open in zip(sys.argv[1:], ThreadPoolExecutor(16).map(connects, sys.argv[1:])) if is_open))
"""


def reached(kube, pod, *targets):
    return kube("exec", pod, "--", "python3", "-c", CONNECT, *targets).stdout.split()


def cluster_ip(kube, service):
    return kube.get("service", service)["spec"]["clusterIP"]


def test_a_session_reaches_the_broker_and_nothing_else_not_even_dns(kube, api):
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
    assert reached(kube, name, *closed.values(), f"{broker}:8443") == [f"{broker}:8443"]

    # A Pod without a policy shows that all of these are there, and that the runner's port is closed from outside too.
    assert reached(Kube("uhp-mock"), "deployment/mock-model", *closed.values()) == list(closed.values())[:-1]
    kube.open_egress(harness, "uhp-mock", 8080)
    eventually(lambda: reached(kube, name, *closed.values()) == [f"{address()}:8080"])
    assert eventually(lambda: condition(kube.get("uhph", harness), "NetworkIsolated"))["reason"] == "Enforced"
    assert operator_metric("uhp_network_isolated", tenant=kube.namespace) == 1


def test_under_gvisor_builtin_runs_commands_and_says_what_is_not_enforced(kube, api):
    harness = kube.harness(pod={"runtimeClassName": "gvisor"})
    status = kube.await_task(kube.task("MOCK:sh<<dmesg | tee kernel.txt>>", harness=harness), "Completed")["status"]
    response = api.read({"id": status["responseId"]})
    assert "gVisor" in tool_output(response)
    verdict = eventually(lambda: condition(kube.get("uhph", harness), "LandlockAvailable"))
    assert (verdict["status"], "sandboxSystemRestrict is not enforced" in verdict["message"]) == ("False", True)
    assert status["notEnforced"] == response["metadata"]["uhpop_not_enforced"] == verdict["message"]
    assert f"{harness}: {verdict['message']}" in run("uhpctl", "-n", kube.namespace, "doctor", check=False).stdout

    under_gvisor = kube.pod(response)
    kube.harness(name=harness)
    on_runc = api.shell("cat kernel.txt", after=response)
    assert ("gVisor" in tool_output(on_runc), "uhpop_not_enforced" in on_runc["metadata"]) == (True, False)
    eventually(lambda: not condition(kube.get("uhph", harness), "LandlockAvailable"))
    eventually(lambda: under_gvisor not in [pod["metadata"]["name"] for pod in kube.items("pods")])


@pytest.mark.alone
def test_the_operator_says_when_no_policy_holds_and_labels_pods_as_the_platform_asks(kube, api):
    in_mesh = {"labels": {"sidecar.istio.io/inject": "true", "app.kubernetes.io/name": "other"}}
    with chart_values({"networkPolicy": {"enabled": False}, "sessions": {"pod": in_mesh}}):
        harness = kube.harness()
        pod = kube.get("pod", kube.pod(api.run(harness=harness)))["metadata"]
        assert [pod["labels"][name] for name in in_mesh["labels"]] == ["true", "uhp-session"]
        assert pod["annotations"]["linkerd.io/inject"] == "disabled"
        assert reached(kube, pod["name"], f"{address()}:8080")
        eventually(lambda: condition(kube.get("uhph", harness), "NetworkIsolated").get("reason") == "NotEnforced")
        assert operator_metric("uhp_network_isolated", tenant=kube.namespace) == 0
