"""One tenant's heaviest loads: what they cost the operator in memory, and another tenant in time."""

import asyncio
import json
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache

from benchmarks.probes import (
    Json,
    Rows,
    await_calm,
    busy_seconds,
    forget,
    median_ms,
    operator_mib,
    reset_peak_memory,
    timed,
)
from support.kube import Kube
from support.stack import SYSTEM
from support.uhp import Uhp, session_path

# Each load is cut off after this long.
SECONDS = 10
Load = Callable[[], Coroutine[None, None, list[str]]]


def measure(api: Uhp, _: Kube) -> Rows:
    with Uhp(os.environ["UHP_OTHER_API_KEY"]) as other:
        neighbour = other.run(harness="builtin")
        await_calm()
        with follow_ups(other, neighbour) as quiet:
            time.sleep(5)
        yield "The other tenant's first text, without any load", f"{median_ms(quiet):.0f} ms"

        reset_peak_memory()
        with follow_ups(other, neighbour) as times:
            long = api.start("MOCK:flood<<30000>>", harness="builtin")
            api.get(f"/v1/responses/{long['id']}?stream=true")
        yield "One output of 30 MB", report(times)
        files = api.shell("head -c 63000000 /dev/urandom > noise", harness="builtin")
        busy = api.run(harness="builtin")
        for name, load in loads(api, long, files, busy):
            await_calm()
            reset_peak_memory()
            began, busy_before = time.monotonic(), busy_seconds()
            with follow_ups(other, neighbour) as times:
                answers = Counter(asyncio.run(load()))
                cores = (busy_seconds() - busy_before) / (time.monotonic() - began)
            counts = ", ".join(f"{count:,} {answer}" for answer, count in answers.most_common())
            yield name, f"{report(times)}; {cores:.1f} cores in use; {counts}"
        forget(api, [long, files, busy])
        forget(other, [neighbour])


def loads(api: Uhp, long: Json, files: Json, busy: Json) -> Iterator[tuple[str, Load]]:
    def many(count: int, line: str, body: bytes = b"", *, reads: bool = True) -> Load:
        async def run() -> list[str]:
            return await asyncio.gather(*(request(api, line, body, reads=reads) for _ in range(count)))

        return run

    response = f"GET /v1/responses/{long['id']}"
    archive = f"GET {session_path(files)}/files/archive"
    # All but the first find the session busy, which happens only once they have been read and parsed.
    prompt = json.dumps(
        {"input": "MOCK:slow " + "x" * 7_000_000, "previous_response_id": busy["id"], "background": True}
    )
    upload = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n' + os.urandom(60_000_000)
    for times in (1, 10):
        yield f"{40 * times} reads of that response", many(40 * times, response)
        yield f"{24 * times} replays of it", many(24 * times, f"{response}?stream=true")
        yield (
            f"{500 * times:,} readers of it that never read",
            many(500 * times, f"{response}?stream=true", reads=False),
        )
        yield f"{20 * times} downloads of a 63 MB archive", many(20 * times, archive)
        yield f"{120 * times:,} such downloads that are never read", many(120 * times, archive, reads=False)
        yield f"{70 * times} prompts of 7 MB", many(70 * times, "POST /v1/responses", prompt.encode())
        api.post(f"{session_path(busy)}/cancel")
        yield f"{20 * times} uploads of 60 MB, each cut short", many(20 * times, "POST /v1/files", upload)


async def request(api: Uhp, line: str, body: bytes, *, reads: bool) -> str:
    """The status of an answer that was read to its end, or else `open`. It bypasses the port forwarder."""
    kind = "multipart/form-data; boundary=b" if body.startswith(b"--") else "application/json"
    headers = f"Authorization: {api.headers['authorization']}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}"
    reader, writer = await asyncio.open_connection(*node_port(), limit=1 << 20 if reads else 1)
    try:
        async with asyncio.timeout(SECONDS):
            writer.write(f"{line} HTTP/1.0\r\n{headers}\r\n\r\n".encode())
            with suppress(ConnectionError):
                for start in range(0, len(body), 1 << 18):
                    writer.write(body[start : start + (1 << 18)])
                    await writer.drain()
            if not reads:
                writer.transport.pause_reading()  # type: ignore[attr-defined]
                await asyncio.sleep(SECONDS + 1)
            status = (await reader.readline()).split()[1].decode()
            while await reader.read(1 << 20):
                pass
            return status
    except (TimeoutError, ConnectionError):
        return "open"
    finally:
        writer.transport.abort()


@cache
def node_port() -> tuple[str, int]:
    address = SYSTEM.items("nodes")[0]["status"]["addresses"][0]["address"]
    return address, SYSTEM.get("service", "uhp-operator")["spec"]["ports"][0]["nodePort"]


@contextmanager
def follow_ups(api: Uhp, session: Json) -> Iterator[list[float]]:
    """The times to the first text of the follow-ups that run meanwhile, two a second."""
    times: list[float] = []
    is_over = threading.Event()

    def keep_asking() -> None:
        while not is_over.wait(0.5 if times else 0.1):
            times.append(timed(api, "hi", after=session).first_text)

    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(keep_asking)
        try:
            yield times
        finally:
            is_over.set()
        asking.result()


def report(times: list[float]) -> str:
    return f"{operator_mib('VmHWM'):.0f} MiB; first text {median_ms(times):.0f} ms, at worst {max(times) * 1000:,.0f}"
