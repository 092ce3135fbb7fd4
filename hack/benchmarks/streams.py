"""The delays within a running task."""

import time

from benchmarks.probes import Rows, await_warm_pods, forget, median_ms, with_tail
from support.kube import Kube
from support.uhp import TERMINAL, Uhp

ROUNDS = 7
# MOCK:clock ends its answer this long after its first delta.
CLOCK_SECONDS = 3.0


def measure(api: Uhp, kube: Kube) -> Rows:
    for base in ("builtin", "claude-code", "codex"):
        session = api.run(harness=base)
        await_warm_pods(kube)
        deltas, ends, cancels = [], [], []
        for _ in range(ROUNDS):
            events = [(time.time_ns(), event) for event in api.run_streamed("MOCK:clock", after=session)]
            stamps = [
                (seen, int(event["delta"].strip()[2:]))
                for seen, event in events
                if event["type"] == "response.output_text.delta"
            ]
            deltas += [(seen - sent) / 1e9 for seen, sent in stamps]
            ends.append((events[-1][0] - stamps[0][1]) / 1e9 - CLOCK_SECONDS)
        for _ in range(ROUNDS):
            stream = api.run_streamed("MOCK:slow", after=session)
            running = next(stream)["response"]
            next(event for event in stream if event["type"] == "response.output_text.delta")
            start = time.perf_counter()
            api.cancel(running)
            next(event for event in stream if event["type"] in TERMINAL)
            cancels.append(time.perf_counter() - start)
        forget(api, [session])
        yield f"`{base}`: model delta to SSE client", with_tail(deltas)
        yield f"`{base}`: last model byte to terminal event", f"{median_ms(ends):.0f} ms"
        yield f"`{base}`: cancel to terminal event", f"{median_ms(cancels):.0f} ms"
