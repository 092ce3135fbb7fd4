"""What the cluster tests use to drive the dev stack."""

import time
import uuid
from pathlib import Path

ROOT = Path(__file__).parents[3]
BASES = ["claude-code", "codex"]
GREETING = "Hello from the mock."


def unique(stem="t"):
    return f"{stem}-{uuid.uuid4().hex[:8]}"


def mark():
    """A word that MOCK:recall repeats, and that finds a request in the model's log."""
    return f"MARK-{uuid.uuid4().hex[:12]}"


def eventually(check, seconds=40):
    """Returns check's first truthy result. An AssertionError counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        is_last_try = time.monotonic() > deadline
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
            return result
        except AssertionError:
            if is_last_try:
                raise
        time.sleep(0.2)
