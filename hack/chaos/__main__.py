"""Prints the tables of docs/reliability.md, and fails if a guarantee was broken."""

import argparse
import os
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext

from chaos import checker, evidence, setups, simulation
from chaos.trial import Trial, trial
from support.kube import Kube, on_node
from support.stack import chart_values

SOAK_PARTS = 4
CLEANUP_SECONDS_FOR_EACH_TASK = 0.03


def under_faults(run: Trial, options: argparse.Namespace) -> list[str]:
    faults = run.run(options.tasks, options.faults, options.only)
    fired = run.witness_firings()
    witnessed = evidence.witness(run.clients)
    evidence.delete_everything(run.clients, run.kube)
    cleanup_seconds = 180 + len(witnessed) * CLEANUP_SECONDS_FOR_EACH_TASK
    left = evidence.remains(run.clients, run.kube, run.setup, run.blobs_before, cleanup_seconds)
    violations = run.errors + checker.of_tasks(witnessed) + checker.of_firings(fired) + checker.of_remains(left)
    ends = Counter((seen.read_back["error"] or {}).get("code", seen.read_back["status"]) for seen in witnessed)
    print(f"| Tasks, faults, violations | {len(witnessed):,}, {options.faults}, {len(violations)} |")
    print(f"| How they ended | {', '.join(f'{count:,} `{end}`' for end, count in ends.most_common())} |")
    print(f"| Firings of triggers | {len(fired.causes):,} |")
    for how, seconds in faults.takeovers.items():
        print(f"| A {how} leader is replaced in | {min(seconds):.2f} to {max(seconds):.2f} s ({len(seconds)} times) |")
    print(*violations, sep="\n", file=sys.stderr)
    return violations


def soak(run: Trial, seconds: int) -> None:
    end, samples = time.monotonic() + seconds, []
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(run.work_while, lambda: time.monotonic() < end, tidies=True)
        while not working.done():
            samples.append(sum(map(int, on_node("ps -C uhp-operator -o rss=").split())) / 1024)
            time.sleep(min(5, seconds / 20))
        working.result()
    if run.errors:
        raise RuntimeError(run.errors)
    size = len(samples) // SOAK_PARTS
    medians = [f"{statistics.median(samples[part * size :][:size]):.1f}" for part in range(SOAK_PARTS)]
    print(f"| Memory of all replicas in each quarter of {seconds} s | {', '.join(medians)} MiB |")
    print(f"| Tasks meanwhile | {len(run.clients.tasks):,} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make chaos CHAOS_ARGS=", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tasks", type=int, default=500, help="at least so many for each set-up")
    parser.add_argument("--faults", type=int, default=50, help="for each set-up")
    parser.add_argument("--only", nargs="+", metavar="FAULT")
    parser.add_argument("--storage", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    parser.add_argument("--simulated", type=int, default=0, metavar="CLIENTS", help="more clients, on simulated Pods")
    parser.add_argument("--soak", type=int, metavar="SECONDS", help="measure memory, without faults")
    options, kube, violations = parser.parse_args(), Kube(os.environ["UHP_NAMESPACE"]), []
    for storage in options.storage:
        print(f"\n| {storage} | Result |\n|---|---|", flush=True)
        prepared: AbstractContextManager[setups.Setup] = (
            setups.volume() if storage == "sqlite" else setups.shared(replicas=3)
        )
        # Where NetworkPolicy is enforced, side effects must still reach their counter.
        host = {"to": [{"ipBlock": {"cidr": f"{setups.host_address()}/32"}}]}
        node = simulation.node() if options.simulated else nullcontext()
        with prepared as setup, chart_values({**setup.values, "networkPolicy": {"extraEgress": [host]}}), node:
            try:
                with trial(kube, setup, options.seed, options.simulated) as run:
                    if options.soak:
                        soak(run, options.soak)
                    else:
                        violations += under_faults(run, options)
            finally:
                kube.clear()
    sys.exit(f"chaos: {len(violations)} violations" if violations else None)


main()
