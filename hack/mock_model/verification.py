"""Follows the prompts of `uhpctl verify`, which are written for real models.

It says only what the request shows it, so a result or a history that does not arrive fails the check.
"""

import json
import re
from dataclasses import dataclass

from mock_model.conversation import Conversation
from mock_model.long_task import ASKS_FOR_SUMMARY
from mock_model.request import Request

CODE_WORD = re.compile(rb"The code word is (tulip\d+)")
SUM = re.compile(r"tell me what it prints: expr (\d+) \+ (\d+)")
CHAIN = re.compile(r"`expr N \\+\* (\d+) % (\d+)` with (\d+) for N.*?until it prints (\d+)")
LONGEST_CHAIN = 100


@dataclass(frozen=True)
class Command:
    line: str


def follow_verification(conversation: Conversation, request: Request) -> Command | str | None:
    """A command to run or an answer. None if the request is not one of `uhpctl verify`."""
    word = CODE_WORD.search(request.raw)
    statement = f"The code word is {word[1].decode()}." if word else "I was told no code word."
    if "What is the code word" in conversation.prompt:
        return statement
    if b"expr " in request.raw and conversation.tools:
        return follow_arithmetic(conversation, request)
    if word and ASKS_FOR_SUMMARY.search(conversation.prompt):
        return f"<summary><state_snapshot>{statement}</state_snapshot></summary>"
    return None


def follow_arithmetic(conversation: Conversation, request: Request) -> Command | str | None:
    """An approval or a summary can come after the prompt, so this looks through the whole conversation."""
    body = request.body
    items = body.get("messages") or body.get("input") or body.get("contents") or []
    numbers_seen: set[int] = set()
    for item in map(json.dumps, reversed(items)):
        if match := SUM.search(item):
            left, right = map(int, match.groups())
            if left + right in numbers_seen:
                return f"It prints {left + right}."
            return "It prints something else." if conversation.results else Command(f"expr {left} + {right}")
        if match := CHAIN.search(item):
            factor, modulus, start, end = map(int, match.groups())
            if end in numbers_seen:
                return f"The last number is {end}."
            chain = [start]
            while chain[-1] != end and len(chain) < LONGEST_CHAIN:
                chain.append(chain[-1] * factor % modulus)
            latest = next((number for number in reversed(chain) if number in numbers_seen), start)
            return Command(f"expr {latest} \\* {factor} % {modulus}")
        numbers_seen.update(map(int, re.findall(r"(?<!\d)\d{1,7}(?!\d)", item)))
    return None
