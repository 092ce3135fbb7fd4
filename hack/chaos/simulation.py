"""Runs hack/simulated_node: a node whose Pods are simulated runners, readers of many streams, and a slow network."""

import json
import os
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from storage_servers import free_ports
from support import ROOT, eventually
from support.kube import on_node, run
from support.stack import SYSTEM

Json = dict[str, Any]

NODE = "simulated"
# A harness's `spec.pod`, to have its sessions simulated.
ON_NODE = {
    "nodeSelector": {"kubernetes.io/hostname": NODE},
    "tolerations": [{"key": "example.com/simulated", "operator": "Exists"}],
}


def program() -> str:
    return os.environ["UHP_SIMULATOR"]


def script(**steps: object) -> str:
    """The prompt of a simulated turn. hack/simulated_node/script.rs has the steps."""
    return json.dumps(steps)


def start_on_node(*arguments: str, stdin: int, stdout: int | None = None) -> "subprocess.Popen[str]":
    """With room for the sockets of thousands of Pods or streams."""
    command = [str(ROOT / "hack/cluster"), "node-exec", "sh", "-c", 'ulimit -n "$(ulimit -Hn)"; exec "$@"', "-"]
    return subprocess.Popen([*command, *arguments], text=True, stdin=stdin, stdout=stdout)


@contextmanager
def node() -> Iterator[None]:
    state = Path(os.environ["KUBECONFIG"]).parent
    if (state / "backend").read_text().strip() != "native":
        raise RuntimeError("simulated Pods need the cluster without Docker")
    (real,) = (each for each in SYSTEM.items("nodes") if each["metadata"]["name"] not in (NODE, "second"))
    address = real["status"]["addresses"][0]["address"]
    pods = f"{address.rsplit('.', 2)[0]}.64.0/18"
    # Their workspaces are in memory, like a real runner's journal, so that the disk is the ledger's alone.
    folder = f"/run/{NODE}-{uuid.uuid4().hex}"
    on_node(f"ip route replace local {pods} dev lo; mkdir {folder}")
    settings = [
        "--address",
        address,
        "--pods",
        pods,
        "--certificate",
        f"{state}/node.crt",
        "--key",
        f"{state}/node.key",
    ]
    clean = ["env", "-i", f"KUBECONFIG={os.environ['KUBECONFIG']}", f"TMPDIR={folder}"]
    with start_on_node(*clean, program(), "kubelet", *settings, stdin=subprocess.DEVNULL):
        try:
            eventually(lambda: len((SYSTEM.get("node", NODE) or {"spec": {}})["spec"].get("taints", [])) == 1)
            yield
        finally:
            # While it runs, since it is what confirms a Pod's deletion.
            its_pods = ("get", "pods", "-A", "--field-selector", f"spec.nodeName={NODE}", "-o", "name")
            with suppress(AssertionError):
                eventually(lambda: not run("kubectl", *its_pods).stdout, 120)
            on_node(f"pkill -x simulated-node; rm -rf {folder}")
            SYSTEM("delete", "node", NODE, "--ignore-not-found")


def delete_pods(namespace: str) -> None:
    """In one call, since there may be thousands."""
    query = f"fieldSelector=spec.nodeName={NODE}&gracePeriodSeconds=0"
    run("kubectl", "delete", "--raw", f"/api/v1/namespaces/{namespace}/pods?{query}")


@contextmanager
def readers() -> Iterator["subprocess.Popen[str]"]:
    """Follows each response whose id it is given, and prints what it saw once its input and all streams end."""
    service = SYSTEM.get("service", "uhp-operator")["spec"]
    url = f"http://{service['clusterIP']}:{service['ports'][0]['port']}"
    with start_on_node(program(), "follow", "--url", url, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            on_node("pkill -f '^[^ ]*simulated-node follow' || true")


@contextmanager
def delayed(address: str, port: int, microseconds: int) -> Iterator[int]:
    """Another port for a server at `address`, with a longer round trip."""
    (own_port,) = free_ports(1)
    options = ["--listen", f"{address}:{own_port}", "--to", f"{address}:{port}", "--microseconds", str(microseconds)]
    with subprocess.Popen([program(), "delay", *options]) as proxy:
        try:
            yield own_port
        finally:
            proxy.terminate()
