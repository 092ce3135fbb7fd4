"""Runs the groups named in the first argument, or all, and prints a Markdown table for each."""

import os
import sys

from benchmarks import (
    batches,
    checkpoints,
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
from benchmarks.probes import await_calm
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


def main() -> None:
    names = sys.argv[1].split(",") if sys.argv[1] else list(GROUPS)
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"bench: there is no group {', '.join(unknown)}; the groups are {', '.join(GROUPS)}")
    with Uhp(os.environ["UHP_API_KEY"]) as api:
        for name in names:
            # What the last group deleted is still being cleared away.
            await_calm(patience_seconds=900)
            print(f"\n| {name.capitalize()} | Result |\n|---|---|", flush=True)
            for measure, result in GROUPS[name](api, Kube(os.environ["UHP_NAMESPACE"])):
                print(f"| {measure} | {result} |", flush=True)


main()
