"""The same work on SQLite, and on a PostgreSQL that is a millisecond away."""

import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.probes import Json, Rows, await_calm, forget, median_ms, timed
from chaos import setups, simulation
from support import eventually
from support.kube import Kube
from support.stack import SYSTEM, chart_values
from support.uhp import Uhp

FLOODS = 8
FLOOD_DELTAS = 1000
FOLLOW_UPS = 40
# For each replica.
CONNECTIONS = 18
# The proxy's own work makes up the rest of a millisecond.
DELAY_MICROSECONDS = 880


def measure(api: Uhp, _: Kube) -> Rows:
    yield from on_ledger(api, "SQLite")
    with distant_postgres(replicas=2) as round_trip:
        yield "PostgreSQL: round trip", f"{round_trip:.2f} ms"
        yield from on_ledger(api, "PostgreSQL")


@contextmanager
def distant_postgres(replicas: int, values: Json | None = None) -> Iterator[float]:
    """Runs the operator on it. Gives the round trip, in milliseconds."""
    address = setups.host_address()
    with setups.shared() as shared, simulation.delayed(address, shared.postgres.port, DELAY_MICROSECONDS) as port:
        url = shared.postgres.url.replace(f":{shared.postgres.port}/", f":{port}/")
        SYSTEM.secret(shared.values["postgres"]["secretRef"]["name"], None, url=f"{url}?pool_max_conns={CONNECTIONS}")
        round_trip = eventually(lambda: round_trip_ms(url))
        with chart_values({**shared.values, "replicas": replicas, **(values or {})}):
            yield round_trip


def round_trip_ms(url: str) -> float | None:
    queries = "\\timing\n" + "SELECT 1;\n" * 300
    report = subprocess.run(["psql", "-XAtq", url], input=queries, capture_output=True, text=True, check=False).stdout
    times = [float(milliseconds) / 1000 for milliseconds in re.findall(r"Time: ([\d.]+)", report)]
    return median_ms(times) if times else None


def on_ledger(api: Uhp, name: str) -> Rows:
    with ThreadPoolExecutor(FLOODS) as threads:
        sessions = list(threads.map(lambda _: api.run(harness="builtin"), range(FLOODS)))

    def follow_up(_: int) -> float:
        time.sleep(0.1)
        # A connection of its own, so that the Service picks any replica.
        with Uhp.of_tenant() as client:
            client.get("/readyz")
            return timed(client, "hi", after=sessions[0]).first_text

    # The first ones open the connections to the database, and prepare their statements.
    list(map(follow_up, range(FOLLOW_UPS)))
    await_calm()
    yield f"{name}: follow-up's first text", f"{median_ms(list(map(follow_up, range(FOLLOW_UPS)))):.1f} ms"

    def flood(session: Json) -> int:
        body = {"input": f"MOCK:flood<<{FLOOD_DELTAS}>>", "previous_response_id": session["id"], "stream": True}
        stream: bytes = api.post("/v1/responses", json=body).content
        return stream.count(b"event: response.output_text.delta")

    await_calm()
    start = time.perf_counter()
    with ThreadPoolExecutor(FLOODS) as threads:
        deltas = sum(threads.map(flood, sessions))
    yield f"{name}: deltas of 1 kB, in {FLOODS} floods", f"{deltas / (time.perf_counter() - start):,.0f} a second"
    forget(api, sessions)
