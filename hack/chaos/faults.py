"""The faults. Each mends what it broke before it returns, as far as that is not the operator's job."""

import json
import random
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from chaos import simulation
from chaos.clients import Clients, Task, call
from chaos.setups import Json, Setup, Volume
from support import ROOT, eventually, unique
from support.kube import Kube, on_node, run, signal_in_pod
from support.stack import OPERATOR, SYSTEM, await_operator, leader_pod, replace_leader, upgrade

FLOW = "flowcontrol.apiserver.k8s.io/v1"
SECOND_NODE = {"key": "example.com/second", "operator": "Exists"}


@dataclass
class Faults:
    kube: Kube
    clients: Clients
    setup: Setup
    dice: random.Random
    takeovers: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """Seconds until another replica led, by how the last one went."""

    def all(self) -> dict[str, Callable[[], None]]:
        common = [
            self.kill_operator,
            self.kill_operator_between_ledger_and_resource,
            self.upgrade,
            self.delete_pod,
            self.evict_pod,
            self.exhaust_memory,
            self.kill_cli,
            self.hang_cli,
            self.lose_node,
            self.restart_api_server,
            self.throttle_api_server,
            self.stop_database,
            self.stop_blob_store,
            self.rotate_logs,
            self.cut_follows,
            self.break_answers,
        ]
        own = (
            [self.fill_disk]
            if isinstance(self.setup, Volume)
            else [self.kill_leader, self.stop_leader, self.freeze_leader, self.freeze_follower]
        )
        return {fault.__name__: fault for fault in common + own}

    def a_while(self) -> float:
        return round(self.dice.uniform(2, 8), 1)

    def operator(self) -> Json:
        pod: Json = self.dice.choice(SYSTEM.items("pods", *OPERATOR))
        return pod

    def strike(self, blow: Callable[[str], object], code: str) -> None:
        """Strikes two Pods: one wherever its task has got to, and one in a command whose side effect has run."""

        def busy() -> list[str]:
            real = f"status.phase=Running,spec.nodeName!={simulation.NODE}"
            pods = self.kube.items("pods", "-l", "uhp-operator.dev/session", "--field-selector", real)
            metadata = (pod["metadata"] for pod in pods)
            return [of["name"] for of in metadata if "karpenter.sh/do-not-disrupt" in of["annotations"]]

        blow(eventually(busy, 120)[0])
        harness = self.dice.choice(self.clients.harnesses)
        first = self.clients.next_task(random.Random(0), harness, None)
        cut = self.clients.start_long_task(harness, first)
        blow(self.kube.pod(first.response))
        self.expect(cut, code, harness)

    def expect(self, cut: Task, code: str, harness: str) -> None:
        """The task fails with `code`, and its session goes on."""
        self.clients.follow(cut)
        if (cut.response["error"] or {}).get("code") != code:
            raise RuntimeError(f"{cut.response_id} should have failed as {code}: {cut.response['error']}")
        after = self.clients.next_task(random.Random(0), harness, cut)
        if after.response["status"] != "completed":
            raise RuntimeError(f"{after.response_id} did not continue its session: {after.response['error']}")

    def strike_with(self, script: str, code: str) -> None:
        self.strike(lambda pod: self.kube("exec", pod, "--", "sh", "-c", script, check=False), code)

    def kill(self, pod: Json) -> None:
        """Its Pod is replaced, to skip the kubelet's back-off."""
        signal_in_pod(pod, "uhp-operator", "KILL")
        SYSTEM("delete", "pod", pod["metadata"]["name"], "--grace-period", "1", "--ignore-not-found")
        await_operator()

    def kill_operator(self) -> None:
        self.kill(self.operator())

    def kill_operator_between_ledger_and_resource(self) -> None:
        """The API server is frozen, so the tasks that are accepted meanwhile have no resource yet."""
        pod = self.operator() if isinstance(self.setup, Volume) else leader_pod()
        on_node("pkill -STOP -x kube-apiserver")
        try:
            time.sleep(3)
            signal_in_pod(pod, "uhp-operator", "KILL")
        finally:
            on_node("pkill -CONT -x kube-apiserver")
        self.kill(pod)

    def kill_leader(self) -> None:
        def vanish(pod: Json) -> None:
            # Frozen first, or its restarted container would take the Lease back.
            signal_in_pod(pod, "uhp-operator", "STOP")
            SYSTEM("delete", "pod", pod["metadata"]["name"], "--grace-period", "1", "--wait=false")

        self.takeovers["killed"].append(replace_leader(vanish))
        await_operator()

    def stop_leader(self) -> None:
        self.takeovers["stopped"].append(
            replace_leader(lambda pod: SYSTEM("delete", "pod", pod["metadata"]["name"], "--wait=false"))
        )
        await_operator()

    def freeze_leader(self) -> None:
        """It wakes up believing that it still leads."""
        try:
            self.takeovers["frozen"].append(replace_leader(lambda pod: signal_in_pod(pod, "uhp-operator", "STOP")))
        finally:
            on_node("pkill -CONT -x uhp-operator")

    def freeze_follower(self) -> None:
        """For long enough to lose its turns. It wakes up believing that it still owns them."""
        leader = leader_pod()["metadata"]["name"]
        followers = [pod for pod in SYSTEM.items("pods", *OPERATOR) if pod["metadata"]["name"] != leader]
        try:
            signal_in_pod(self.dice.choice(followers), "uhp-operator", "STOP")
            time.sleep(8)
        finally:
            on_node("pkill -CONT -x uhp-operator")

    def upgrade(self) -> None:
        upgrade({"podAnnotations": {"example.com/round": unique()}}, "--reuse-values")

    def delete_pod(self) -> None:
        options = ("--grace-period", "0", "--force", "--ignore-not-found")
        self.strike(lambda pod: self.kube("delete", "pod", pod, *options), "uhpop_interrupted")

    def evict_pod(self) -> None:
        def evict(pod: str) -> None:
            path = f"/api/v1/namespaces/{self.kube.namespace}/pods/{pod}/eviction"
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
            call(self.clients.cluster, "POST", path, eviction)

        self.strike(evict, "uhpop_interrupted")

    def exhaust_memory(self) -> None:
        """The memory is in a file, or the kernel would pick its writer and spare the CLI."""
        fill = "import os; os.dup2(os.memfd_create('hog'), 1); os.execlp('cat', 'cat', '/dev/zero')"
        self.strike_with(f'python3 -c "{fill}"', "uhpop_oom_killed")

    def kill_cli(self) -> None:
        self.strike_with("kill -KILL $(cat /proc/1/task/*/children)", "harness_error")

    def hang_cli(self) -> None:
        self.strike_with("kill -STOP $(cat /proc/1/task/*/children)", "uhpop_stalled")

    def lose_node(self) -> None:
        # The checker expects a webhook for every task.
        notify = self.kube.get("uhph", self.clients.harnesses[0])["spec"]["notify"]
        try:
            run(ROOT / "hack/cluster", "add-node")
            there = {"nodeSelector": {"kubernetes.io/hostname": "second"}, "tolerations": [SECOND_NODE]}
            harness = self.kube.harness(pod=there, notify=notify)
            first = self.clients.next_task(random.Random(0), harness, None)
            cut = self.clients.start_long_task(harness, first)
        finally:
            run(ROOT / "hack/cluster", "remove-node")
        self.kube.harness(name=harness, notify=notify)
        self.expect(cut, "uhpop_interrupted", harness)

    def restart_api_server(self) -> None:
        """It forgets the history that watches resume from, so they expire."""
        on_node("pkill -KILL -x kube-apiserver")
        time.sleep(1)
        eventually(lambda: SYSTEM("get", "--raw", "/readyz", check=False).returncode == 0, 120)
        await_operator()

    def throttle_api_server(self) -> None:
        no_seats = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
        operator = {"kind": "ServiceAccount", "serviceAccount": {"namespace": "uhp-system", "name": "uhp-operator"}}
        everything = {name: ["*"] for name in ("verbs", "apiGroups", "resources", "namespaces")}
        specs = {
            "PriorityLevelConfiguration": {"type": "Limited", "limited": no_seats},
            "FlowSchema": {
                "priorityLevelConfiguration": {"name": "chaos"},
                "matchingPrecedence": 50,
                "rules": [{"subjects": [operator], "resourceRules": [everything]}],
            },
        }
        items = [
            {"apiVersion": FLOW, "kind": kind, "metadata": {"name": "chaos"}, "spec": spec}
            for kind, spec in specs.items()
        ]
        manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        SYSTEM("apply", "-f", "-", stdin=manifest)
        try:
            eventually(
                lambda: 'rejected_requests_total{flow_schema="chaos"' in SYSTEM("get", "--raw", "/metrics").stdout
            )
            time.sleep(self.a_while())
        finally:
            SYSTEM("delete", "-f", "-", stdin=manifest)

    def stop_database(self) -> None:
        self.setup.stop_database(self.a_while() * 1.5)

    def stop_blob_store(self) -> None:
        self.setup.stop_blob_store(self.a_while())

    def fill_disk(self) -> None:
        assert isinstance(self.setup, Volume)
        self.setup.fill_disk(self.a_while())

    def rotate_logs(self) -> None:
        self.clients.flooding_logs += 1

    def cut_follows(self) -> None:
        rule = "INPUT -p tcp --dport 10250 -j REJECT --reject-with tcp-reset"
        on_node(f"iptables -I {rule}; sleep {self.a_while()}; iptables -D {rule}")

    def break_answers(self) -> None:
        self.clients.breaking_answers += 3
