"""A receiver of the harnesses' webhooks, which refuses some of them the first time."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from support.host_servers import Received, serving, unwrap

REFUSED_ONE_IN = 20


@dataclass
class Receiver:
    url: str = ""
    taken: defaultdict[str, set[tuple[str, str]]] = field(default_factory=lambda: defaultdict(set))
    """By response, the id and the type of each event that was answered with success."""
    refused: set[str] = field(default_factory=set)

    def respond(self, request: Received) -> tuple[int, None]:
        event = unwrap(request)
        if zlib.crc32(event.id.encode()) % REFUSED_ONE_IN == 0 and event.id not in self.refused:
            self.refused.add(event.id)
            return 503, None
        self.taken[json.loads(request.body)["data"]["id"]].add((event.id, event.type))
        return 204, None


@contextmanager
def receiver() -> Iterator[Receiver]:
    receiving = Receiver()
    with serving(receiving.respond) as receiving.url:
        yield receiving
