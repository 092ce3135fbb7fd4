"""A task waits for what may yet come: a node, room in a quota, or a registry's patience."""

import subprocess
import time

import pytest

from storage_servers import free_ports
from support import ROOT, eventually, unique
from support.kube import Kube, condition, on_node, run
from support.uhp import tool_output

BUSY_REGISTRY = """
import http.server, sys, threading
class Busy(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(429)
    do_GET = do_HEAD
server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Busy)
threading.Thread(target=server.serve_forever, daemon=True).start()
print("listening", flush=True)
sys.stdin.read()
"""


def test_a_node_that_nobody_announced(kube):
    label, (node,) = f"example.com/{unique()}", kube.items("nodes")
    task = kube.task(harness=kube.harness(pod={"nodeSelector": {label: "yes"}}))
    kube.await_task(task, "Unschedulable")
    # Longer than an autoscaler takes to announce the nodes that it is adding.
    time.sleep(17)
    kube("label", "node", node["metadata"]["name"], f"{label}=yes")
    try:
        kube.await_task(task, "Completed")
    finally:
        kube("label", "node", node["metadata"]["name"], f"{label}-")


def test_a_registry_that_answers_429(kube, api):
    present, (port,) = kube.get("pod", kube.pod(api.run()))["spec"]["containers"][0]["image"], free_ports(1)
    image = f"127.0.0.1:{port}/toolchain:1"
    command = [ROOT / "hack/cluster", "node-exec", "python3", "-c", BUSY_REGISTRY, str(port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as registry:
        assert registry.stdout.readline()
        task = kube.task(harness=kube.harness(pod={"image": image}))
        assert "429" in condition(kube.await_task(task, "ImagePullDelayed"), "Succeeded")["message"]
        on_node(f"ctr -n k8s.io images tag {present} {image}")
        kube.await_task(task, "Completed")


@pytest.mark.alone
def test_a_full_quota_to_which_idle_sessions_yield(other_api):
    kube = Kube("team-b")
    kube.clear()
    eventually(lambda: not kube.items("pods"))
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "one"}, "spec": {"hard": {"pods": 1}}}
    try:
        kube.apply(quota)
        idle = other_api.shell("echo kept > a.txt")
        running = other_api.start("MOCK:slow", after=idle)
        other_api.await_event(running)
        task = kube.task()
        assert "exceeded quota: one" in condition(kube.await_task(task, "QuotaExceeded"), "Succeeded")["message"]
        assert "team-b/one is full" in run("uhpctl", "-n", "team-b", "doctor", check=False).stdout
        other_api.cancel(running)
        kube.await_task(task, "Completed")
        assert tool_output(other_api.shell("cat a.txt", after=running)).strip() == "kept"
    finally:
        kube.clear()
