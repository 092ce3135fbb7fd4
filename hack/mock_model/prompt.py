"""A request as the model reads it: a row of blocks, without what makes no difference to the model."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mock_model.conversation import Json
from mock_model.request import Request

CHARACTERS_PER_TOKEN = 4
ATTACHMENT_TOKENS = 1500
THINKING = ("thinking", "redacted_thinking")
# Claude Code's first system block. It changes between calls, and Anthropic removes it.
ATTRIBUTION = "x-anthropic-billing-header:"
UNREAD = {"cache_control", "prompt_cache_breakpoint", "caller", "status", "eager_input_streaming"}
OPAQUE = {"signature", "encrypted_content", "thoughtSignature", "thought_signature"}
CACHE_SECONDS = {"5m": 300, "1h": 3600}


@dataclass(frozen=True)
class Block:
    place: str
    """Where the request has it, such as `tools.0` or `messages.2.content.1`."""
    value: Json
    digest: bytes
    tokens: int
    is_answer: bool
    cache_seconds: int = 0
    """How long its `cache_control` mark asks for. 0 if it has none."""

    @property
    def is_thinking(self) -> bool:
        return self.value.get("type") in THINKING


def read_prompt(request: Request) -> list[Block]:
    """The request must fit its SDK's type."""
    body = request.body
    if request.api == "anthropic":
        return list(anthropic_blocks(body))
    items = body.get("messages") or body.get("input") or body.get("contents") or []
    preamble = {name: body[name] for name in ("tools", "instructions", "systemInstruction") if body.get(name)}
    return [block("preamble", preamble)] + [
        block(f"input.{index}", item) for index, item in enumerate(as_blocks(items))
    ]


def anthropic_blocks(body: Json) -> Iterator[Block]:
    for index, tool in enumerate(body.get("tools") or []):
        if not tool.get("defer_loading"):
            yield block(f"tools.{index}", tool)
    for index, part in enumerate(as_blocks(body.get("system"))):
        if not part["text"].startswith(ATTRIBUTION):
            yield block(f"system.{index}", part)
    for number, message in enumerate(body["messages"]):
        for index, part in enumerate(as_blocks(message.get("content"))):
            yield block(f"messages.{number}.content.{index}", part, message["role"])


def as_blocks(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def block(place: str, value: Json, role: str = "") -> Block:
    uncounted: list[int] = []
    text = json.dumps(normalized(value, uncounted), sort_keys=True, ensure_ascii=False)
    tokens = max(1, (len(text) - sum(uncounted)) // CHARACTERS_PER_TOKEN)
    inner = value["content"] if value.get("type") == "tool_result" and isinstance(value.get("content"), list) else []
    marks = [part["cache_control"] for part in [value, *inner] if part.get("cache_control")]
    seconds = cache_seconds(marks[0]) if marks else 0
    is_answer = (role or value.get("role")) in ("assistant", "model")
    return Block(place, value, hashlib.sha256((role + text).encode()).digest(), tokens, is_answer, seconds)


def cache_seconds(mark: Json) -> int:
    return CACHE_SECONDS.get(mark.get("ttl", ""), CACHE_SECONDS["5m"])


def normalized(value: Any, uncounted: list[int]) -> Any:  # noqa: ANN401
    """The same for all spellings of one content. Adds to `uncounted` the characters that are not read as text."""
    if isinstance(value, list):
        return [normalized(item, uncounted) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for name, member in value.items():
        if name in UNREAD or member is None or member is False or member == []:
            continue
        if not isinstance(member, str):
            member = normalized(member, uncounted)
        elif name == "content":
            member = [{"type": "text", "text": member.strip()}]
        elif name == "text":
            member = member.strip()
        elif name in OPAQUE:
            uncounted.append(len(member))
        elif name == "data" or (name in ("url", "image_url", "file_data") and member.startswith("data:")):
            uncounted.append(len(member) - ATTACHMENT_TOKENS * CHARACTERS_PER_TOKEN)
        result[name] = member
    return result
