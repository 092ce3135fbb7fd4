"""The cluster, in one namespace."""

import json
import subprocess

from support import ROOT, api_server, eventually, unique

TEST_LABEL = "uhp-operator.dev/test"
CONNECT = """
import socket, sys
from concurrent.futures import ThreadPoolExecutor
def connects(target):
    with socket.socket() as connection:
        connection.settimeout(2)
        return connection.connect_ex((target.split(":")[0], int(target.split(":")[1]))) == 0
print(*(target for target, is_open in zip(sys.argv[1:], ThreadPoolExecutor(16).map(connects, sys.argv[1:])) if is_open))
"""


def run(*command, stdin=None, check=True, seconds=200):
    done = subprocess.run([str(word) for word in command], input=stdin, capture_output=True, text=True, timeout=seconds)
    assert done.returncode == 0 or not check, f"{command}: {done.stderr}"
    return done


def on_node(script):
    return run(ROOT / "hack/cluster", "node-exec", "sh", "-c", script, stdin="").stdout


def signal_in_pod(pod, program, name):
    cgroup = pod["metadata"]["uid"].replace("-", ".")
    on_node(f"for pid in $(pgrep -x {program}); do ! grep -q {cgroup} /proc/$pid/cgroup || kill -{name} $pid; done")


def condition(resource, kind):
    return next((each for each in resource.get("status", {}).get("conditions", []) if each["type"] == kind), {})


def reason(task):
    return condition(task, "Succeeded").get("reason")


def custom(kind, name, spec):
    return {"apiVersion": "uhp-operator.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


class Kube:
    def __init__(self, namespace):
        self.namespace = namespace

    def __call__(self, *arguments, **options):
        return run("kubectl", "-n", self.namespace, *arguments, **options)

    def get(self, *arguments):
        return json.loads(self("get", *arguments, "--ignore-not-found", "-o", "json").stdout or "null")

    def read(self, resource, name):
        return api_server.call("GET", self.namespace, resource, name)

    def items(self, *arguments):
        return (self.get(*arguments) or {"items": []})["items"]

    def apply(self, resource):
        """Labels the resource for removal after the test, and returns its name."""
        resource["metadata"].setdefault("labels", {})[TEST_LABEL] = "true"
        self("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=json.dumps(resource))
        return resource["metadata"]["name"]

    def patch(self, kind, name, spec, **options):
        return self("patch", kind, name, "--type", "merge", "-p", json.dumps({"spec": spec}), **options)

    def secret(self, name, use, **data):
        metadata = {"name": name, "labels": {"uhp-operator.dev/use": use} if use else {}}
        return self.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})

    def config_map(self, data, name=None):
        metadata = {"name": name or unique("map")}
        return self.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})

    def open_egress(self, harness, namespace, port):
        """Lets the harness's Pods connect directly to a port in another namespace."""
        peer = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
        spec = {
            "podSelector": {"matchLabels": {"uhp-operator.dev/harness": harness}},
            "egress": [{"to": [peer], "ports": [{"port": port}]}],
        }
        kind = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy"}
        return self.apply({**kind, "metadata": {"name": unique("open")}, "spec": spec})

    def harness(self, base="builtin", name=None, **spec):
        """Returns once the operator has seen it."""
        name = self.apply(custom("Harness", name or unique("h"), {"base": base, **spec}))

        def is_observed():
            harness = self.read("harnesses", name)
            return harness.get("status", {}).get("observedGeneration") == harness["metadata"]["generation"]

        eventually(is_observed)
        return name

    def task(self, text="hi", name=None, **spec):
        return self.apply(custom("HarnessTask", name or unique(), {"input": text, **spec}))

    def await_task(self, name, wanted, seconds=60):
        """The task, once its phase or reason is `wanted`."""

        def reached():
            task = self.read("harnesstasks", name) or {}
            phase = task.get("status", {}).get("phase")
            if wanted in (phase, reason(task)):
                return task
            if phase not in (None, "Pending", "Running"):
                raise RuntimeError(f"wanted {wanted}, and the task ended: {task['status']}")
            raise AssertionError(f"wanted {wanted}: {task.get('status')}")

        return eventually(reached, seconds)

    def events(self, name):
        found = self.items("events", "--field-selector", f"involvedObject.name={name}")
        return {event["reason"]: event for event in found}

    def live_pods(self, selector):
        pods = api_server.call("GET", self.namespace, "pods", selector=selector)["items"]
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def pods(self, session_id):
        return self.live_pods(f"uhp-operator.dev/session={session_id}")

    def pod(self, response):
        """The name of the one Pod of a response's session."""
        (pod,) = eventually(lambda: self.pods(response["metadata"]["session_id"]))
        return pod["metadata"]["name"]

    def warm_pods(self, harness):
        pods = self.live_pods(f"uhp-operator.dev/pool,uhp-operator.dev/harness={harness}")
        return {pod["metadata"]["name"] for pod in pods}

    def await_pool(self, harness, size):
        """The names of its warm Pods, once all have started their CLI."""

        def is_full():
            pods = self.warm_pods(harness)
            assert (len(pods), self.read("harnesses", harness)["status"].get("pool", {}).get("warm")) == (size, size)
            assert all(self.cli_pids(pod) for pod in pods)
            return pods

        return eventually(is_full)

    def cli_pids(self, pod):
        """The runner's children."""
        return self.shell(pod, "cat /proc/1/task/*/children").split()

    def clear(self):
        """Pods go last, so that their tasks are cancelled rather than interrupted."""
        labelled = {resource: TEST_LABEL for resource in api_server.GROUP_OF if resource != "pods"}
        for resource, selector in {**labelled, "pods": "uhp-operator.dev/session"}.items():
            for each in api_server.call("GET", self.namespace, resource, selector=selector)["items"]:
                api_server.call("DELETE", self.namespace, resource, each["metadata"]["name"])

    def shell(self, pod, script):
        return self("exec", pod, "--", "sh", "-c", script).stdout

    def reached(self, pod, *targets):
        """Those of the cluster's addresses, each with a port, to which the Pod can connect."""
        return self("exec", pod, "--", "python3", "-c", CONNECT, *targets).stdout.split()

    def commands(self, pod):
        return self.shell(pod, r"for p in /proc/[0-9]*; do tr '\0' ' ' <$p/cmdline; echo; done; true").splitlines()

    def delete_pod(self, response, *options):
        self("delete", "pod", self.pod(response), *options)

    def lose_pod(self, response):
        """As with its node: the runner gets no chance to save."""
        pod = self.get("pod", self.pod(response))
        signal_in_pod(pod, "uhp-runner", "KILL")
        self("delete", "pod", pod["metadata"]["name"], "--ignore-not-found")
