"""The providers' prompt caches. Each model has its own, and only an unchanged prefix is found in it."""

import hashlib
import json
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from mock_model.prompt import CACHE_SECONDS, Block, cache_seconds
from mock_model.request import Request

LOOK_BACK_BLOCKS = 20
MAX_ENTRIES = 200_000


@dataclass(frozen=True)
class CacheUse:
    read: int = 0
    written: int = 0

    @property
    def outcome(self) -> str:
        """`off` means that nothing was marked for the cache, or that it was too short."""
        return "hit" if self.read else "miss" if self.written else "off"


class PromptCache:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._expiries: OrderedDict[bytes, float] = OrderedDict()
        self._clock = clock
        self._lock = threading.Lock()

    def use(self, request: Request, blocks: list[Block]) -> CacheUse:
        keys, totals = prefix_keys(request, blocks), list(accumulate(block.tokens for block in blocks))
        minimum = request.model.min_cached_tokens
        marks = {at: seconds for at, seconds in breakpoints(request, blocks).items() if totals[at] >= minimum}
        reach = LOOK_BACK_BLOCKS if request.api == "anthropic" else 1
        searched = {at for mark in marks for at in range(max(0, mark - reach + 1), mark + 1)}
        with self._lock:
            now = self._clock()
            found = max((at for at in searched if self._expiries.get(keys[at], 0) > now), default=None)
            renewed = {} if found is None else {found: CACHE_SECONDS["5m"]}
            for at, seconds in (renewed | marks).items():
                self._expiries[keys[at]] = max(now + seconds, self._expiries.pop(keys[at], 0))
            while len(self._expiries) > MAX_ENTRIES:
                self._expiries.popitem(last=False)
        read = 0 if found is None else totals[found]
        return CacheUse(read, totals[max(marks)] - read if marks else 0)


def breakpoints(request: Request, blocks: list[Block]) -> dict[int, int]:
    """The blocks at which a prefix is stored, each with the seconds for which it is kept."""
    if request.api != "anthropic":
        return dict.fromkeys(range(len(blocks)), CACHE_SECONDS["5m"])
    marks = {at: block.cache_seconds for at, block in enumerate(blocks) if block.cache_seconds}
    if blocks and (automatic := request.body.get("cache_control")):
        marks.setdefault(len(blocks) - 1, cache_seconds(automatic))
    return marks


def prefix_keys(request: Request, blocks: list[Block]) -> list[bytes]:
    # At Anthropic, a change of these loses the cached messages, but not the tools or the system prompt.
    thinking = request.body.get("thinking") if request.api == "anthropic" else None
    mode = (thinking or {}).get("type", "adaptive" if request.model.thinks_by_default else "disabled")
    settings = json.dumps([mode, (thinking or {}).get("budget_tokens")]).encode()
    prefix, keys = hashlib.sha256(f"{request.api} {request.model_name}".encode()), []
    for block in blocks:
        prefix.update(block.digest + (settings if block.place.startswith("messages") else b""))
        keys.append(prefix.digest())
    return keys
