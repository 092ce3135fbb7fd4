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
    start = time.monotonic()
    while True:
        is_last_try = time.monotonic() > start + seconds
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
            return result
        except AssertionError:
            if is_last_try:
                raise
        # A long wait is not worth the processor time of frequent checks.
        time.sleep(min(0.2 + (time.monotonic() - start) / 20, 0.6))
