"""Timing a stream, and reading the operator's memory."""

import os
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import eventually
from support.kube import Kube, on_node
from support.stack import operator_metric
from support.uhp import Uhp, ok, session_path

Json = dict[str, Any]
Rows = Iterator[tuple[str, str]]

OPERATOR = "/proc/$(pgrep -x uhp-operator)"


@dataclass(frozen=True)
class Timing:
    """In seconds from the request."""

    response: Json
    dispatched_at: float
    """By the wall clock."""
    first_text: float
    last_text: float
    end: float


def timed(api: Uhp, text: str, **fields: object) -> Timing:
    sent_at, start = time.time(), time.perf_counter()
    events = [(time.perf_counter() - start, event) for event in api.run_streamed(text, **fields)]
    deltas = [at for at, event in events if event["type"] == "response.output_text.delta"]
    end, last = events[-1]
    if last["type"] != "response.completed":
        raise RuntimeError(f"the task did not complete: {last['response']['error']}")
    return Timing(last["response"], sent_at + events[1][0], deltas[0], deltas[-1], end)


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1000:,.0f} ms ({min(seconds) * 1000:,.0f} to {max(seconds) * 1000:,.0f})"


def median_ms(seconds: list[float]) -> float:
    return statistics.median(seconds) * 1000


def with_tail(seconds: list[float]) -> str:
    tail = statistics.quantiles(seconds, n=100, method="inclusive")[98]
    return f"{median_ms(seconds):.1f} ms; p99 {tail * 1000:.1f} ms"


def await_warm_pods(kube: Kube) -> None:
    """Returns once the pools are full and the node has settled, so that no sample pays for the last."""
    tenant = {"tenant": kube.namespace}
    eventually(
        lambda: operator_metric("uhp_pods", **tenant, state="warm") >= operator_metric("uhp_wanted_warm_pods", **tenant)
    )
    await_calm()


def await_calm(patience_seconds: float = 10) -> None:
    def idle_ticks() -> int:
        return int(Path("/proc/stat").read_text().split()[4])

    deadline, before = time.monotonic() + patience_seconds, idle_ticks()
    while time.monotonic() < deadline:
        time.sleep(0.25)
        before, idle = (now := idle_ticks()), now - before
        if idle > 0.8 * 0.25 * os.sysconf("SC_CLK_TCK") * (os.cpu_count() or 1):
            return


def busy_seconds() -> float:
    """What all of the machine's cores have worked so far."""
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def forget(api: Uhp, responses: list[Json]) -> None:
    for path in {session_path(response) for response in responses}:
        ok(api.delete(path))


def reset_peak_memory() -> None:
    on_node(f"echo 5 > {OPERATOR}/clear_refs")


def operator_mib(field: str) -> float:
    return int(on_node(f"grep {field} {OPERATOR}/status").split()[1]) / 1024
