"""Reads what a request asks for, whatever its wire API."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

Json = dict[str, Any]

REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
# CLIs add context in the user's name: a part that is all markup, or the project's instructions.
# Cline and Grok Build put the user's own words in `<user_input>` and `<user_query>`.
INJECTED = re.compile(
    r"\A(<(?!user_input|user_query)[a-z]+[-_][\w-]+[ >].*</[\w-]+>\Z|# AGENTS\.md instructions)", re.DOTALL
)
# What Claude Code says in the user's name after an interrupt and after a broken stream.
INTERRUPTED = ("[Request interrupted by user", "Your response above was cut off")
# DeepSeek Harness adds this after the prompt.
RUNTIME_CONTEXT = "Current runtime context."
# LiteLLM turns a system message within a conversation into a user message that opens with this.
RELAYED_SYSTEM_MESSAGE = "Operator note (not from the user)"


@dataclass(frozen=True)
class Conversation:
    prompt: str
    """The latest thing that the user said."""
    results: int
    """How many tool results follow the prompt."""
    tools: dict[str, str | None]
    """The offered tools, each with its Responses namespace if it has one."""
    need_description: frozenset[str] = frozenset()
    """The tools that require the model to describe each call."""


def read_conversation(body: Json) -> Conversation:
    items = body.get("messages") or body.get("input") or body.get("contents") or []
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    prompt, results = "", 0
    for item in items:
        if item.get("role") == "tool" or str(item.get("type")).endswith("_call_output"):
            results += 1
        elif item.get("role") == "user":
            content = item.get("content") or item.get("parts") or []
            parts = [{"text": content}] if isinstance(content, str) else content
            if said := user_text(parts):
                prompt, results = said, 0
            else:
                results += sum(part.get("type") == "tool_result" or "functionResponse" in part for part in parts)
    return Conversation(prompt, results, offered_tools(body, items), tools_that_require("description", body))


def user_text(parts: list[Json]) -> str:
    """The last run of parts that the user wrote.

    Claude Code joins a prompt that got no answer to the next one, with a note of its own between.
    """
    if parts and str(parts[0].get("text")).startswith(RELAYED_SYSTEM_MESSAGE):
        return ""
    texts = (REMINDER.sub("", part["text"]).strip() for part in parts if part.get("text"))
    runs = ["\n".join(run) for is_users, run in groupby(texts, key=written_by_user) if is_users]
    return runs[-1] if runs else ""


def written_by_user(text: str) -> bool:
    return bool(text) and not text.startswith((*INTERRUPTED, RUNTIME_CONTEXT)) and not INJECTED.match(text)


def offered_tools(body: Json, items: list[Json]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    # Codex's code mode declares its tools in an input item.
    for holder in [body, *items]:
        for tool in holder.get("tools") or []:
            if tool.get("type") == "namespace":
                found.update({member["name"]: tool["name"] for member in tool.get("tools", [])})
            else:
                for function in tool.get("functionDeclarations") or [tool.get("function") or tool]:
                    found[function.get("name") or function.get("type") or next(iter(function), "?")] = None
    return found


def tools_that_require(argument: str, body: Json) -> frozenset[str]:
    functions = [tool.get("function") or tool for tool in body.get("tools") or []]
    schemas = {one.get("name", ""): one.get("parameters") or one.get("input_schema") or {} for one in functions}
    return frozenset(name for name, schema in schemas.items() if argument in (schema.get("required") or []))
