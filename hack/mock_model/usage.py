"""Counts the tokens of a call."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from mock_model.cache import CacheUse
from mock_model.models import Model
from mock_model.prompt import CHARACTERS_PER_TOKEN


@dataclass(frozen=True)
class Usage:
    """`input` includes both cache figures, and `output` includes `reasoning`."""

    input: int
    cache_read: int
    cache_write: int
    output: int
    reasoning: int


FIXED = Usage(input=100, cache_read=20, cache_write=0, output=10, reasoning=2)


@dataclass
class Meter:
    model: Model
    input_tokens: int
    cache: CacheUse
    reasoning_tokens: int
    on_report: Callable[[Usage], None]

    def report(self, said: str, *, bills_cache_writes: bool = False) -> Usage:
        usage = FIXED
        if self.model.computes_usage:
            output = self.reasoning_tokens + math.ceil(len(said) / CHARACTERS_PER_TOKEN)
            written = self.cache.written if bills_cache_writes else 0
            usage = Usage(self.input_tokens, self.cache.read, written, output, self.reasoning_tokens)
        self.on_report(usage)
        return usage
