"""The latest requests, kept so that tests can see what reached the model."""

import json
import threading
from collections import deque

from mock_model.conversation import Json


class RequestLog:
    def __init__(self, max_bytes: int = 128 << 20) -> None:
        self._entries: deque[bytes] = deque()
        self._room = max_bytes
        self._lock = threading.Lock()

    def add(self, entry: Json) -> None:
        raw = json.dumps(entry).encode()
        with self._lock:
            self._entries.append(raw)
            self._room -= len(raw)
            while self._room < 0:
                self._room += len(self._entries.popleft())

    def find(self, text: str, limit: int) -> bytes:
        """A JSON array of the latest entries with the text in one of their strings, oldest first."""
        escaped = json.dumps(text)[1:-1].encode()
        with self._lock:
            entries = list(self._entries)
        found = deque((entry for entry in entries if escaped in entry), maxlen=limit)
        return b"[" + b",".join(found) + b"]"
