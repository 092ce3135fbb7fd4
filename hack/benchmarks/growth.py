"""Costs that must grow no faster than the job: a chain's, a backlog's, a long session's and a long output's."""

import base64
import json
import os
import sysconfig
import time
from pathlib import Path

from benchmarks.probes import OPERATOR, Json, Rows, await_calm, forget
from support import eventually, unique
from support.kube import TEST_LABEL, Kube, custom, on_node
from support.stack import data_folder, operator_metric
from support.uhp import Uhp, answer


def measure(api: Uhp, kube: Kube) -> Rows:
    short, long = (chain(api, kube, length) for length in (50, 800))
    yield (
        "Operator CPU for each task in a chain of 50, and of 800",
        f"{short:.1f} and {long:.1f} ms ({long / short:.2f})",
    )
    yield from long_session(api)
    yield from long_output(api)


def chain(api: Uhp, kube: Kube, length: int) -> float:
    """Milliseconds for each task."""
    names = [f"{stem}-{number}" for stem in [unique("chain")] for number in range(length)]
    specs = [{"input": "hi", "harness": "builtin", "continues": previous} for previous in [None, *names]]
    tasks = [custom("HarnessTask", name, spec) for name, spec in zip(names, specs, strict=False)]
    for task in tasks:
        task["metadata"]["labels"] = {TEST_LABEL: "true"}
    await_calm()
    before = operator_seconds()
    kube("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": tasks}))
    last = kube.await_task(names[-1], "Completed", seconds=900)
    used = operator_seconds() - before
    api.delete(f"/v1/sessions/{last['status']['sessionId']}")
    kube.clear()
    eventually(lambda: not operator_metric("uhp_active_tasks"))
    return used / length * 1000


def operator_seconds() -> float:
    return sum(map(int, on_node(f"cat {OPERATOR}/stat").split()[13:15])) / os.sysconf("SC_CLK_TCK")


def query(sql: str) -> int:
    ledger = f"sqlite3.connect('file:{data_folder()}/ledger.db?mode=ro', uri=True)"
    script = f"import sqlite3; print({ledger}.execute({sql!r}).fetchone()[0])"
    return int(on_node(f"echo {base64.b64encode(script.encode()).decode()} | base64 -d | python3"))


def prose(length: int) -> str:
    """Text that compresses as an agent's does: Python's own library."""
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(path.read_text() for path in sources)[:length]


def long_session(api: Uhp) -> Rows:
    text = prose(300_000)
    response: Json | None = None
    sizes = {}
    for turn in range(1, 301):
        response = api.run(text[(turn - 1) * 1000 : turn * 1000], harness="builtin", after=response)
        if turn in (25, 300):
            time.sleep(1)
            session = response["metadata"]["session_id"]
            blobs = query(f"SELECT bytes FROM owners WHERE id = '{session}'")
            rows = query(
                f"SELECT SUM(stored_bytes) FROM responses JOIN turns USING (id) WHERE session_id = '{session}'"
            )
            sizes[turn] = (blobs, rows)
    for index, kind in enumerate(["blobs", "responses"]):
        early, late = sizes[25][index], sizes[300][index]
        yield (
            f"A session's {kind} after 25 turns, and after 300",
            f"{early / 1e6:.2f} and {late / 1e6:.2f} MB ({late / early:.1f})",
        )
    forget(api, [response] if response else [])


def long_output(api: Uhp) -> Rows:
    def ledger_bytes() -> int:
        return query(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )

    session = api.run(harness="builtin")
    # Earlier sessions are still being purged.
    time.sleep(6)
    before = ledger_bytes()
    response = api.run("MOCK:noise<<5000>>", after=session)
    output = len(answer(response))
    yield "Ledger bytes for each byte of 5 MB of random letters", f"{(ledger_bytes() - before) / output:.2f}"
    forget(api, [session])
