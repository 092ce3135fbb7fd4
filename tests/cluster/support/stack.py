"""The parts of the dev stack that a tenant cannot touch: the operator, the node and the model."""

import contextlib
import json
import subprocess
import time
from datetime import datetime

from support import ROOT, eventually
from support.kube import Kube, on_node, run
from support.uhp import Uhp

SYSTEM = Kube("uhp-system")
CHART = ROOT / "charts/uhp-operator"
OPERATOR = ("-l", "app.kubernetes.io/name=uhp-operator")

READ_REQUESTS = """
import os, sys, urllib.request
request = urllib.request.Request(sys.argv[1], headers={"x-api-key": os.environ["MOCK_MODEL_KEY"]})
sys.stdout.buffer.write(urllib.request.urlopen(request).read())
"""


def mock_log(route, containing):
    url = f"http://127.0.0.1:8080/{route}?contains={containing}"
    found = Kube("uhp-mock")(
        "exec", "deployment/mock-model", "-c", "mock-model", "--", "python3", "-c", READ_REQUESTS, url
    )
    return json.loads(found.stdout)


def mock_requests(containing):
    """The requests that mention a word, oldest first."""
    return mock_log("requests", containing)


def model_calls(containing):
    """What the model refused, cached and reported for each call that mentions a word, oldest first."""
    return mock_log("calls", containing)


def model_requests(containing):
    return [request for request in mock_requests(containing) if request["api"]]


def last_request(containing):
    """The latest that is no chore of the CLI's, such as a title."""
    return [request for request in model_requests(containing) if request["tools"]][-1]


def mock_image():
    """An image with Python, and with neither the runner nor a CLI."""
    return Kube("uhp-mock").get("deployment", "mock-model")["spec"]["template"]["spec"]["containers"][0]["image"]


def operator_metrics():
    address = SYSTEM.get("service", "uhp-operator-broker")["spec"]["clusterIP"]
    return on_node(f"curl -fsS --noproxy '*' http://{address}:9090/metrics")


def operator_metric(name, **labels):
    """The sum of the series that have these labels."""
    wanted = [f'{label}="{value}"' for label, value in labels.items()]
    series = [line.rsplit(" ", 1) for line in operator_metrics().splitlines() if line.split("{")[0].split()[0] == name]
    return sum(float(value) for key, value in series if all(label in key for label in wanted))


def operator_log(**fields):
    """The lines that have these fields."""
    lines = SYSTEM("logs", "deployment/uhp-operator").stdout.splitlines()
    return [entry for entry in map(json.loads, lines) if fields.items() <= entry.items()]


def operator_command(name, stdin=b""):
    command = ["kubectl", "-n", "uhp-system", "exec", "-i", "deployment/uhp-operator", "--", "uhp-operator", name]
    return subprocess.run(command, input=stdin, capture_output=True, check=False)


def signal_operator(name):
    on_node(f"pkill -{name} -x uhp-operator")


def await_operator():
    SYSTEM("rollout", "status", "deployment/uhp-operator", "--timeout", "120s")
    replicas = SYSTEM.get("deployment", "uhp-operator")["spec"]["replicas"]
    eventually(lambda: len(SYSTEM.items("pods", *OPERATOR)) == replicas, 90)
    with Uhp() as anyone:
        anyone.await_server()


def leader():
    return eventually(lambda: SYSTEM.get("lease", "uhp-operator")["spec"].get("holderIdentity"))


def leader_pod():
    """The Lease names a killed leader until it expires."""
    return eventually(lambda: SYSTEM.get("pod", leader()))


def replace_leader(strike):
    """The seconds from the strike at its Pod until another replica says that it leads."""
    old = leader_pod()
    struck = time.time()
    strike(old)

    def began():
        new = leader()
        assert new != old["metadata"]["name"]
        lines = map(json.loads, SYSTEM("logs", new, "--since", "1m").stdout.splitlines())
        times = (
            datetime.fromisoformat(line["timestamp"]).timestamp() for line in lines if line["message"] == "leading"
        )
        return next((at for at in times if at > struck), None)

    return eventually(began) - struck


@contextlib.contextmanager
def replica(pod):
    """A client of that replica alone."""
    command = ["kubectl", "-n", "uhp-system", "port-forward", pod, ":8080"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forward, Uhp.of_tenant() as api:
        try:
            api.base_url = f"http://{forward.stdout.readline().split()[2]}"
            yield api
        finally:
            forward.terminate()


@contextlib.contextmanager
def operator_killed():
    """SIGKILL, and no operator until the block ends. Its Pod is replaced, to skip the kubelet's back-off."""
    signal_operator("STOP")
    SYSTEM("scale", "deployment/uhp-operator", "--replicas", "0")
    try:
        signal_operator("KILL")
        SYSTEM("wait", "pod", *OPERATOR, "--for", "delete", "--timeout", "60s", check=False)
        yield
    finally:
        SYSTEM("scale", "deployment/uhp-operator", "--replicas", "1")
        await_operator()


def upgrade(values, *options, chart=CHART):
    # Helm 4 applies on the server, where the replica count that a test changed would be a conflict.
    force = [] if run("helm", "version", "--short").stdout.startswith("v3") else ["--force-conflicts"]
    command = ["helm", "upgrade", "uhp-operator", chart, "-n", "uhp-system", "--history-max", "3", *force, *options]
    notes = run(*command, "-f", "-", stdin=json.dumps(values)).stdout
    await_operator()
    return notes


def helm_values():
    return json.loads(run("helm", "get", "values", "uhp-operator", "-n", "uhp-system", "-o", "json").stdout)


def overlaid(values, changes):
    """None removes a key, which it does not do with Helm's --reuse-values."""
    if not (isinstance(values, dict) and isinstance(changes, dict)):
        return changes
    merged = values | {key: overlaid(values.get(key), change) for key, change in changes.items()}
    return {key: value for key, value in merged.items() if value is not None}


@contextlib.contextmanager
def replaced_values(values, chart=CHART):
    before = helm_values()
    try:
        upgrade(values, "--reset-values", chart=chart)
        yield
    finally:
        upgrade(before, "--reset-values")


def chart_values(changes):
    return replaced_values(overlaid(helm_values(), changes))


def data_folder():
    """Where the node keeps the operator's volume."""
    volumes = SYSTEM.get("deployment", "uhp-operator")["spec"]["template"]["spec"]["volumes"]
    (claim,) = (volume["persistentVolumeClaim"]["claimName"] for volume in volumes if "persistentVolumeClaim" in volume)
    return SYSTEM.get("pv", SYSTEM.get("pvc", claim)["spec"]["volumeName"])["spec"]["local"]["path"]


def stored_blobs():
    return set(on_node(f"find {data_folder()}/blobs -type f").split())


@contextlib.contextmanager
def failing_blob_store(tenant):
    """Refuses new blobs, and still serves the old."""
    folder = f"{data_folder()}/blobs/v1/{tenant}"
    on_node(f"find {folder} -type d -exec chmod a-w {{}} +")
    try:
        yield
    finally:
        on_node(f"find {folder} -type d -exec chmod u+w {{}} +")
