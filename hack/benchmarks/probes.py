"""Timing a stream, and reading the operator's memory."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from support.kube import on_node
from support.uhp import Uhp

Json = dict[str, Any]
Rows = Iterator[tuple[str, str]]

OPERATOR = "/proc/$(pgrep -x uhp-operator)"


@dataclass(frozen=True)
class Timing:
    """In seconds from the request."""

    response: Json
    first_text: float
    last_text: float
    end: float


def timed(api: Uhp, text: str, **fields: object) -> Timing:
    start = time.perf_counter()
    events = [(time.perf_counter() - start, event) for event in api.run_streamed(text, **fields)]
    deltas = [at for at, event in events if event["type"] == "response.output_text.delta"]
    end, last = events[-1]
    if last["type"] != "response.completed":
        raise RuntimeError(f"the task did not complete: {last['response']['error']}")
    return Timing(last["response"], deltas[0], deltas[-1], end)


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1000:,.0f} ms ({min(seconds) * 1000:,.0f} to {max(seconds) * 1000:,.0f})"


def reset_peak_memory() -> None:
    on_node(f"echo 5 > {OPERATOR}/clear_refs")


def operator_mib(field: str) -> float:
    return int(on_node(f"grep {field} {OPERATOR}/status").split()[1]) / 1024
