"""Runs the groups named in the first argument, or all, and prints a Markdown table for each."""

import os
import sys
from collections.abc import Iterable
from functools import partial

from benchmarks import (
    batches,
    checkpoints,
    comparison,
    environments,
    growth,
    ledgers,
    load,
    memories,
    pressure,
    scale,
    starts,
    streams,
)
from benchmarks.probes import Rows, await_calm
from support.kube import Kube
from support.uhp import Uhp

GROUPS = {
    "starts": starts.measure,
    "streams": streams.measure,
    "load": load.measure,
    "checkpoints": checkpoints.measure,
    "pressure": pressure.measure,
    "growth": growth.measure,
    "batches": batches.measure,
    "environments": environments.measure,
    "memories": memories.measure,
    "ledgers": ledgers.measure,
    "scale": scale.measure,
}


def measure(group: str) -> Rows:
    with Uhp(os.environ["UHP_API_KEY"]) as api:
        yield from GROUPS[group](api, Kube(os.environ["UHP_NAMESPACE"]))


def print_table(headings: list[str], rows: Iterable[tuple[str, ...]]) -> None:
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    compares = os.environ.get("COMPARE") == "1"
    known = comparison.GROUPS if compares else list(GROUPS)
    names = sys.argv[1].split(",") if sys.argv[1] else known
    if unknown := set(names) - set(known):
        sys.exit(f"bench: there is no group {', '.join(unknown)}; the groups are {', '.join(known)}")
    for name in names:
        # What the last group deleted is still being cleared away.
        await_calm(patience_seconds=900)
        if compares:
            print_table([name.capitalize(), "Last release", "This build"], comparison.compare(partial(measure, name)))
        else:
            print_table([name.capitalize(), "Result"], measure(name))


main()
