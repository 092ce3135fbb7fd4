"""The time from a request to its first text delta, against the same CLI as a bare process."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.probes import (
    Json,
    Rows,
    Timing,
    await_calm,
    await_warm_pods,
    forget,
    median_ms,
    spread,
    timed,
    with_tail,
)
from support import eventually, mark, unique
from support.kube import Kube
from support.stack import model_requests, operator_metric
from support.stand_ins import address
from support.tools import mcp_server, skill
from support.uhp import Uhp, ok

ROUNDS = 7
BUILTIN_ROUNDS = 50
COLD_ROUNDS = 15


def measure(api: Uhp, kube: Kube) -> Rows:
    yield from builtin(api, kube)
    for base in ("claude-code", "codex"):
        ours = warm_starts(api, kube, base) | cold_starts(api, kube, base)
        bare = as_bare_process(kube, base)
        yield (
            f"`{base}`: new session, warm pool",
            f"{ours['warm']:.0f} ms. "
            f"Bare: {bare['cold']:.0f} ms cold ({ours['warm'] / bare['cold']:.2f}), "
            f"{bare['started']:.0f} ms pre-started",
        )
        yield f"`{base}`: follow-up turn", f"{ours['followed']:.0f} ms. Bare: {bare['followed']:.0f} ms"
        yield f"`{base}`: wake, warm pool", f"{ours['woken']:.0f} ms. Bare: {bare['resumed']:.0f} ms"
        yield (
            f"`{base}`: cold start",
            f"{ours['cold']:,.0f} ms. Bare: {ours['pod']:,.0f} ms for the Pod and {bare['cold']:.0f} ms for the CLI",
        )
    yield from close_together(api, kube)
    yield from equipped(api, kube)


def close_together(api: Uhp, kube: Kube) -> Rows:
    """New sessions on `claude-code`, with a pool of three."""

    def session(harness: str) -> Timing:
        first = timed(api, "hi", harness=harness)
        timed(api, "hi", after=first.response)
        return first

    def first_texts(harness: str, count: int, at_once: int) -> list[float]:
        await_warm_pods(kube)
        with ThreadPoolExecutor(at_once) as threads:
            timings = list(threads.map(session, [harness] * count))
        forget(api, [timing.response for timing in timings])
        return [timing.first_text for timing in timings]

    harness = kube.harness("claude-code", pool={"warm": 3, "max": 3})
    alone = median_ms([first_texts(harness, 1, 1)[0] for _ in range(ROUNDS)])
    in_a_row = first_texts(harness, 10, 1)
    yield "Ten new sessions one after another, and one alone", f"{spread(in_a_row)} and {alone:.0f} ms"
    slowest = max(first_texts(harness, 10, 10))
    spec = kube.get("pod", next(iter(kube.await_pool(harness, 3))))["spec"]
    await_warm_pods(kube)
    with ThreadPoolExecutor(7) as threads:
        pods = max(threads.map(lambda _: bare_pod_start(kube, spec), range(7)))
    kube.clear()
    clis = max(times["cold"] for times in bare_rounds(kube, "claude-code", pods=7, rounds=1))
    yield (
        "Ten new sessions at once, the slowest",
        f"{slowest * 1000:,.0f} ms. "
        f"Bare: {pods * 1000:,.0f} ms for seven Pods and {clis * 1000:,.0f} ms for their CLIs",
    )


def equipped(api: Uhp, kube: Kube) -> Rows:
    # Too large to stay in the resource.
    stored = skill("tides", "Reads tide tables.")
    stored["files"].append({"path": "table.txt", "content": "high water\n" * 20_000})
    name = ok(api.post("/v1/harnesses", json={"base": "claude-code", "skills": [stored]}))["uhpop_resource"]
    pool = {"warm": 1, "max": 1}
    kube.patch("uhph", name, {"pool": pool, "mcpServers": [mcp_server(kube)]})
    samples: dict[str, list[float]] = {name: [], kube.harness("claude-code", pool=pool): []}
    for _ in range(ROUNDS):
        for harness, times in samples.items():
            await_warm_pods(kube)
            timing = timed(api, "hi", harness=harness)
            times.append(timing.first_text)
            forget(api, [timing.response])
    with_both, without = map(median_ms, samples.values())
    yield (
        "`claude-code`: a warm Pod with an MCP server and a stored skill",
        f"{with_both:.0f} ms. Without: {without:.0f} ms",
    )
    kube("delete", "uhph", name)
    kube.clear()


def warm_starts(api: Uhp, kube: Kube, base: str) -> dict[str, float]:
    samples = defaultdict(list)
    for _ in range(ROUNDS):
        await_warm_pods(kube)
        first = timed(api, "hi", harness=base)
        samples["warm"].append(first.first_text)
        await_warm_pods(kube)
        samples["followed"].append(timed(api, "hi", after=first.response).first_text)
        kube.delete_pod(first.response)
        await_warm_pods(kube)
        samples["woken"].append(timed(api, "hi", after=first.response).first_text)
        forget(api, [first.response])
    kube.clear()
    return {name: median_ms(seconds) for name, seconds in samples.items()}


def cold_starts(api: Uhp, kube: Kube, base: str) -> dict[str, float]:
    """The kubelet looks for started containers about once a second, which adds up to a second to each start.

    The rounds begin at even steps through that second. They count from the last dispatch, which follows a look.
    """

    def await_step(step: int, last: Timing) -> None:
        await_calm()
        time.sleep((last.dispatched_at + step / COLD_ROUNDS - time.time()) % 1)

    samples = defaultdict(list)
    unpooled = kube.harness(base)
    await_warm_pods(kube)
    cold = timed(api, "hi", harness=unpooled)
    spec = kube.get("pod", kube.pod(cold.response))["spec"]
    for step in range(COLD_ROUNDS):
        await_step(step, cold)
        samples["pod"].append(bare_pod_start(kube, spec))
        forget(api, [cold.response])
        await_step(step, cold)
        cold = timed(api, "hi", harness=unpooled)
        samples["cold"].append(cold.first_text)
    forget(api, [cold.response])
    kube.clear()
    return {name: median_ms(seconds) for name, seconds in samples.items()}


def bare_pod_start(kube: Kube, spec: Json) -> float:
    """From the creation of a session Pod's twin, which only sleeps, until a watch sees it running."""
    name, path = unique("bare"), f"http://localhost/api/v1/namespaces/{kube.namespace}/pods"
    spec = {
        **spec,
        "nodeName": None,
        "terminationGracePeriodSeconds": 0,
        "containers": [{**spec["containers"][0], "command": ["sleep", "60"]}],
    }
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "api")
        with subprocess.Popen(["kubectl", "proxy", "-u", socket], stdout=subprocess.DEVNULL) as proxy:
            try:
                eventually(socket.exists)
                with (
                    httpx.Client(transport=httpx.HTTPTransport(uds=str(socket)), timeout=60) as http,
                    http.stream(
                        "GET", path, params={"watch": 1, "resourceVersion": 0, "fieldSelector": f"metadata.name={name}"}
                    ) as watch,
                ):
                    start = time.perf_counter()
                    http.post(path, json={"metadata": {"name": name}, "spec": spec}).raise_for_status()
                    next(
                        line
                        for line in watch.iter_lines()
                        if json.loads(line)["object"]["status"]["phase"] == "Running"
                    )
                    return time.perf_counter() - start
            finally:
                proxy.terminate()
                kube("delete", "pod", name, "--ignore-not-found")


def as_bare_process(kube: Kube, base: str) -> dict[str, float]:
    rounds = bare_rounds(kube, base, pods=1, rounds=ROUNDS)
    return {name: median_ms([times[name] for times in rounds]) for name in rounds[0]}


def bare_rounds(kube: Kube, base: str, *, pods: int, rounds: int) -> list[dict[str, float]]:
    """The CLI's times in all of some Pods at once. They serve no session, since they get the provider's key."""
    harness = kube.harness(base, pool={"warm": pods})
    kube.open_egress(harness, "uhp-mock", 8080)
    names = kube.await_pool(harness, pods)
    await_warm_pods(kube)
    script = Path(__file__).with_name("bare_cli.py").read_text()
    order = f"http://{address()}:8080 {os.environ['UHP_PROVIDER_KEY']} {rounds}"
    with ThreadPoolExecutor(pods) as threads:
        runs = list(threads.map(lambda pod: kube("exec", "-i", pod, "--", "python3", "-c", script, stdin=order), names))
    kube.clear()
    return [times for run in runs for times in json.loads(run.stdout)]


def builtin(api: Uhp, kube: Kube) -> Rows:
    def writes() -> float:
        return float(
            sum(
                operator_metric("uhp_kubernetes_requests_total", method=verb)
                for verb in ("POST", "PUT", "PATCH", "DELETE")
            )
        )

    # A pool of fixed size, so that its growth is not counted as the tasks' writes.
    harness, samples = kube.harness("builtin", pool={"warm": 3, "max": 3}), []
    await_warm_pods(kube)
    before, word, dispatches = writes(), mark(), []
    for _ in range(BUILTIN_ROUNDS):
        sample = timed(api, word, harness=harness)
        dispatches.append(sample.dispatched_at)
        samples.append(sample.first_text)
        time.sleep(0.1)
        forget(api, [sample.response])
        await_warm_pods(kube)
    yield "`builtin`: new session, warm pool", with_tail(samples)
    leads = [request["t"] - at for request, at in zip(model_requests(word), dispatches, strict=True)]
    yield "`builtin`: from dispatch until the model has the request", f"{median_ms(leads):.1f} ms"
    time.sleep(6)
    yield "Kubernetes API writes for each of those, with its deletion", f"{(writes() - before) / BUILTIN_ROUNDS:.1f}"
    idle = api.shell("true", harness=harness)
    fields = kube.shell(kube.pod(idle), "for pid in 1 $(cat /proc/1/task/1/children); do cat /proc/$pid/status; done")
    own, shared = (
        [int(kib) / 1024 for kib in re.findall(rf"{name}:\s+(\d+)", fields)] for name in ("RssAnon", "RssFile")
    )
    yield (
        "`builtin`: memory of an idle session's runner and engine",
        f"{sum(own):.1f} MiB of their own, and {max(shared):.1f} MiB shared by all on a node",
    )
    kube.clear()
