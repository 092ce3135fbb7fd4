"""The latest requests, kept so that tests can see what reached the model."""

import json
import threading
from collections import deque
from dataclasses import asdict, dataclass

from mock_model.conversation import Json
from mock_model.usage import Usage


@dataclass
class Outcome:
    """What became of a call of a model. It is filled in as the call goes on."""

    t: float
    api: str
    model: str
    directive: str
    has_tools: bool
    status: int | None = None
    refusal: str | None = None
    stream_error: str | None = None
    input_tokens: int = 0
    """As counted, even on a model that reports fixed figures. So is `cached_tokens`."""
    cached_tokens: int = 0
    cache: str | None = None
    usage: Usage | None = None
    """As reported to the client."""
    dropped_thinking: int = 0
    is_summary: bool = False


class RequestLog:
    def __init__(self, max_bytes: int = 128 << 20) -> None:
        self._entries: deque[tuple[bytes, Outcome | None]] = deque()
        self._room = max_bytes
        self._lock = threading.Lock()

    def add(self, entry: Json, outcome: Outcome | None = None) -> None:
        raw = json.dumps(entry).encode()
        with self._lock:
            self._entries.append((raw, outcome))
            self._room -= len(raw)
            while self._room < 0:
                self._room += len(self._entries.popleft()[0])

    def find(self, text: str, limit: int) -> bytes:
        """A JSON array of the latest entries with the text in one of their strings, oldest first."""
        return b"[" + b",".join(deque((raw for raw, _ in self._matching(text)), maxlen=limit)) + b"]"

    def outcomes(self, text: str, limit: int) -> list[Json]:
        """The same for the outcomes of the entries that are calls of a model."""
        return [asdict(one) for one in deque((one for _, one in self._matching(text) if one), maxlen=limit)]

    def _matching(self, text: str) -> list[tuple[bytes, Outcome | None]]:
        escaped = json.dumps(text)[1:-1].encode()
        with self._lock:
            entries = list(self._entries)
        return [entry for entry in entries if escaped in entry[0]]
