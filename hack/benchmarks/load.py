"""The operator's memory and throughput, with many streams and with a large ledger."""

import asyncio
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.probes import (
    Json,
    Rows,
    await_calm,
    await_warm_pods,
    forget,
    median_ms,
    operator_mib,
    reset_peak_memory,
)
from support import ROOT
from support.kube import Kube, run
from support.stack import data_folder, operator_killed, operator_metric
from support.uhp import Uhp, ok

SESSIONS, READERS, DELTAS = 80, 1000, 200
SAMPLES = 200


def measure(api: Uhp, kube: Kube) -> Rows:
    with operator_killed():
        pass
    stored = api.run(harness="builtin")
    await_warm_pods(kube)
    yield "Operator memory, idle", f"{operator_mib('VmRSS'):.0f} MiB, of which {operator_mib('RssAnon'):.0f} are data"

    url, key = f"{api.base_url}/v1/responses/{stored['id']}", f"Authorization: {api.headers['authorization']}"
    report = run("wrk", "-t1", "-c32", "-d10s", "-H", key, url).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    yield "`GET /v1/responses/{id}`", f"{float(report.split('Requests/sec:')[1].split()[0]):,.0f} a second"

    yield from many_streams(api, kube)
    yield from large_ledger(api, kube, stored)
    forget(api, [stored])


def many_streams(api: Uhp, kube: Kube) -> Rows:
    with ThreadPoolExecutor(8) as threads:
        sessions = list(threads.map(lambda _: api.run(harness="builtin"), range(SESSIONS)))
    await_calm()
    reset_peak_memory()
    running = [api.start(f"MOCK:count<<{DELTAS}>>", after=session) for session in sessions]

    async def read_all() -> list[bool]:
        return await asyncio.gather(*(is_whole(api, running[reader % SESSIONS]) for reader in range(READERS)))

    broken = asyncio.run(read_all()).count(False)
    yield (
        f"Operator's peak memory with {SESSIONS} streaming sessions and {READERS:,} readers",
        f"{operator_mib('VmHWM'):.0f} MiB, and {broken} streams with a gap",
    )
    forget(api, sessions)
    kube("wait", "pod", "-l", "uhp-operator.dev/session", "--for", "delete", "--timeout", "120s", check=False)


async def is_whole(api: Uhp, response: Json) -> bool:
    reader, writer = await asyncio.open_connection(api.base_url.host, api.base_url.port)
    # HTTP/1.0 has no chunks to decode.
    writer.write(
        f"GET /v1/responses/{response['id']}?stream=true HTTP/1.0\r\n"
        f"Authorization: {api.headers['authorization']}\r\n\r\n".encode()
    )
    stream = await asyncio.wait_for(reader.read(), 180)
    writer.close()
    numbers = [int(number) for number in re.findall(rb"^id: (\d+)$", stream, re.MULTILINE)]
    return (
        numbers == list(range(len(numbers)))
        and stream.count(b"event: response.output_text.delta") == DELTAS
        and b"event: response.completed" in stream
    )


def large_ledger(api: Uhp, kube: Kube, template: Json) -> Rows:
    def fill(count: int) -> None:
        script = Path(__file__).with_name("fill_ledger.py").read_text()
        ids = [template["id"], template["metadata"]["session_id"]]
        with operator_killed():
            command = [ROOT / "hack/cluster", "node-exec", "python3", "-c", script, ledger, *ids, count]
            run(*command, stdin="", seconds=900)
        os.sync()

    def admissions(part: str) -> float:
        return float(operator_metric(f"uhp_task_stage_seconds_{part}", stage="admission"))

    ledger = f"{data_folder()}/ledger.db"
    session = api.run(harness="builtin")
    try:
        for count in (10_000, 100_000):
            fill(count)
            await_warm_pods(kube)
            listings = []
            for _ in range(SAMPLES):
                start = time.perf_counter()
                ok(api.get("/v1/sessions"))
                listings.append(time.perf_counter() - start)
            for _ in range(SAMPLES):
                api.run("MOCK:say<<ok>>", after=session)
            admission = admissions("sum") / admissions("count") * 1000
            yield (
                f"With {count:,} stored responses",
                f"listing {median_ms(listings):.2f} ms; admission {admission:.2f} ms (mean)",
            )
    finally:
        fill(0)
        forget(api, [session])
