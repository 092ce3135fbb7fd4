"""Many turns that stream at once from simulated Pods, through three replicas and a distant PostgreSQL."""

import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.ledgers import distant_postgres
from benchmarks.probes import Json, Rows, await_calm, busy_seconds, with_tail
from chaos import simulation
from support import eventually
from support.kube import Kube, on_node
from support.stack import OPERATOR, SYSTEM, helm_values
from support.uhp import Uhp

COUNTS = [int(count) for count in os.environ.get("TURNS", "250,500,1000").split(",")]
SECONDS = 30
# Time to admit and dispatch a turn, and to move it, before all begin to stream together.
LEAD_SECONDS_PER_TURN = 0.06


def measure(api: Uhp, kube: Kube) -> Rows:
    tenants = [{**tenant, "maxPods": 2 * max(COUNTS)} for tenant in helm_values()["tenants"]]
    values = {"tenants": tenants, "events": {"transport": "direct"}}
    with distant_postgres(replicas=3, values=values), simulation.node():
        harness = kube.harness("claude-code", pod=simulation.ON_NODE)
        sessions: list[Json] = []
        try:
            for count in COUNTS:
                with ThreadPoolExecutor(16) as threads:
                    missing = range(count - len(sessions))
                    sessions += threads.map(lambda _: api.run(simulation.script(), harness=harness), missing)
                await_calm()
                yield from stream_together(api, sessions)
        finally:
            # The ledger is thrown away, so only the cluster needs tidying.
            kube("delete", "uhph", harness)
            simulation.delete_pods(kube.namespace)
            kube("delete", "--raw", f"/apis/uhp-operator.dev/v1alpha1/namespaces/{kube.namespace}/harnesstasks")


def stream_together(api: Uhp, sessions: list[Json]) -> Rows:
    count = len(sessions)
    start_at = time.time() + 10 + count * LEAD_SECONDS_PER_TURN

    def start(index: int) -> Json:
        text = simulation.script(start_at=start_at + index / count / 10, deltas=10 * SECONDS)
        response: Json = api.start(text, after=sessions[index])
        return response

    with simulation.readers() as readers, ThreadPoolExecutor(4) as threads:
        assert readers.stdin
        for response in threads.map(start, range(count)):
            print(response["id"], file=readers.stdin, flush=True)
        time.sleep(max(0, start_at + 2 - time.time()))
        before = processor_seconds()
        time.sleep(SECONDS - 4)
        cores = {name: (seconds - before[name]) / (SECONDS - 4) for name, seconds in processor_seconds().items()}
        loads = active_tasks()
        streams = json.loads(readers.communicate(timeout=600)[0])
    eventually(lambda: not sum(active_tasks()), 120)

    delays = [delay for stream in streams for _, delay in stream["deltas"]]
    broken = sum(
        stream["gap"] or not stream["completed"] or len(stream["deltas"]) != 10 * SECONDS for stream in streams
    )
    peaks = [
        int(kib) // 1024
        for kib in re.findall(
            r"\d+", on_node("for pid in $(pgrep -x uhp-operator); do grep VmHWM /proc/$pid/status; done")
        )
    ]
    yield f"{count:,} turns: runner to client", f"{with_tail(delays)}, and {broken} streams with a gap"
    yield f"{count:,} turns: on the busiest replica", f"{max(loads) / sum(loads):.0%}"
    yield f"{count:,} turns: cores in use", ", ".join(f"{name} {share:.2f}" for name, share in cores.items())
    yield f"{count:,} turns: each replica's peak memory", f"{', '.join(map(str, sorted(peaks)))} MiB"


def active_tasks() -> list[float]:
    """For each replica."""
    pages = (
        on_node(f"curl -fsS --noproxy '*' http://{pod['status']['podIP']}:9090/metrics")
        for pod in SYSTEM.items("pods", *OPERATOR)
    )
    return [sum(map(float, re.findall(r"^uhp_active_tasks\S* (\S+)$", page, re.MULTILINE))) for page in pages]


def processor_seconds() -> dict[str, float]:
    """What the programs of each name have used so far, and the machine as a whole."""
    ticks = dict.fromkeys(["uhp-operator", "postgres", "simulated-node"], 0)
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, fields = path.read_text().rsplit(")", 1)
        except OSError:
            continue
        if (name := head.split("(", 1)[1]) in ticks:
            ticks[name] += sum(map(int, fields.split()[11:13]))
    return {name: count / os.sysconf("SC_CLK_TCK") for name, count in ticks.items()} | {"all": busy_seconds()}
