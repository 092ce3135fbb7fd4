"""The time of a recall in a small memory and in one that is ten times as large."""

import itertools
import os
import random
import time

from benchmarks.pressure import follow_ups
from benchmarks.probes import Json, Rows, await_calm, forget, median_ms
from support.kube import Kube
from support.memories import Memory
from support.uhp import Uhp

SIZES = (10_000, 100_000)
SAMPLES = 200
EPISODES_AT_ONCE = 100
WORDS = [f"w{rank}" for rank in range(1, 30_001)]
# As in a language, the word of each rank is as common as the first divided by that rank.
CUMULATIVE = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def sentence(chance: random.Random, length: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=CUMULATIVE, k=length))


def account(chance: random.Random) -> str:
    return f"account-{chance.randrange(20)}"


def add_records(memory: Memory, count: int, chance: random.Random) -> None:
    for _ in range(0, count, EPISODES_AT_ONCE):
        episodes = [
            {"content": sentence(chance, 15), "attributes": {"account": account(chance)}}
            for _ in range(EPISODES_AT_ONCE)
        ]
        memory.post("observe", episodes=episodes)


def recall_ms(memory: Memory, requests: list[Json]) -> float:
    await_calm()
    times = []
    for request in requests:
        start = time.perf_counter()
        memory.post("recall", **request)
        times.append(time.perf_counter() - start)
    return median_ms(times)


def measure(api: Uhp, _: Kube) -> Rows:
    chance = random.Random(1)
    by_words: list[Json] = [{"text": sentence(chance, 5)} for _ in range(SAMPLES)]
    filtered = [{**each, "filters": {"field": "attributes.account", "value": account(chance)}} for each in by_words]
    kinds = {"five words": by_words, "five words and an attribute": filtered}
    medians = []
    with Uhp(os.environ["UHP_OTHER_API_KEY"]) as other:
        with Memory(api) as memory:
            for held, size in itertools.pairwise((0, *SIZES)):
                add_records(memory, size - held, chance)
                medians.append([recall_ms(memory, requests) for requests in kinds.values()])
            neighbour = other.run(harness="builtin")
            await_calm()
            quiet = follow_up_ms(other, neighbour)
        # The purge begins with the next round of garbage collection.
        time.sleep(5)
        purging = follow_up_ms(other, neighbour)
        forget(other, [neighbour])
    for kind, small, large in zip(kinds, *medians, strict=True):
        yield (
            f"Recall by {kind}, among {SIZES[0]:,} and {SIZES[1]:,} records",
            f"{small:.1f} and {large:.1f} ms ({large / small:.2f})",
        )
    yield "Another tenant's first text, before and while those are purged", f"{quiet:.0f} and {purging:.0f} ms"


def follow_up_ms(api: Uhp, session: Json) -> float:
    with follow_ups(api, session) as times:
        time.sleep(10)
    return median_ms(times)
