"""What the wire formats share."""

import json
import secrets
from collections.abc import Generator
from dataclasses import dataclass

from mock_model.binding import Binding
from mock_model.conversation import Json
from mock_model.request import Request
from mock_model.script import Call, Reply
from mock_model.usage import Meter

Events = Generator[Json | str, None, Json]
"""A string is a comment line of the stream."""

THOUGHT = ["Thinking ", "it over."]


@dataclass(frozen=True)
class Answer:
    request: Request
    reply: Reply
    meter: Meter
    binding: Binding

    def begin(self) -> None:
        """Marks the point between a stream's opening and its first content, where it may fail."""
        if self.reply.early_error:
            raise self.reply.early_error


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def halves(call: Call) -> tuple[str, str]:
    text = json.dumps(call.arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]
