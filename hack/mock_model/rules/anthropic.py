"""What Anthropic's Messages API refuses. The check of signatures is in `binding`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from mock_model.conversation import Json
from mock_model.errors import RefusalError
from mock_model.images import read_header
from mock_model.prompt import THINKING, as_blocks
from mock_model.request import Request
from mock_model.sdk_types import Misfit, RequestType, load

TYPE = RequestType(
    load("anthropic.types.beta.message_create_params", "MessageCreateParamsStreaming"),
    # The SDK has one type for each value of `stream`.
    r"(missing|value) stream",
    # The SDK has dropped these, but the older models still take them.
    r"unknown (temperature|top_p|top_k)",
    # A tool's schema is any JSON Schema.
    r"unknown tools\.\d+\.input_schema\..*",
)
INVALID_JSON = "The request body is not valid JSON: no low surrogate in string, or a syntax error"
# Fields, each with the beginnings of the flags that allow it.
BETA_FIELDS = {
    "compaction": ("compact-",),
    "context_management": ("context-management-", "compact-"),
    "fallback_credit_token": ("fallback-credit-", "server-side-fallback-"),
    "fallbacks": ("server-side-fallback-",),
    "mcp_servers": ("mcp-client-",),
    "resumption": ("resumption-",),
    "thread": ("message-threads-",),
    "task_budget": ("task-budgets-",),
    "block_binding": ("thinking-binding-controls-",),
}
BETA_MESSAGE_FIELDS = {
    "clear_at": ("mid-conversation-system-clear-at-",),
    "output_config": ("mid-conversation-output-config-", "per-turn-control-"),
}
TYPE_NAMES = {"array": "list", "object": "dictionary"}
NAME = re.compile(r"[a-zA-Z0-9_-]+")
MAX_REQUEST_BYTES = 32 << 20
MAX_IMAGE_BYTES = 5 << 20
MAX_CACHE_MARKS = 4
MANY_IMAGES = 20


@dataclass(frozen=True)
class Turn:
    """Consecutive messages of one role, which the API joins."""

    index: int
    role: str
    blocks: list[Json]

    def values(self, kind: str, name: str) -> list[str]:
        return [block[name] for block in self.blocks if block["type"] == kind]


def overflow(tokens: int, limit: int) -> RefusalError:
    return RefusalError(f"prompt is too long: {tokens} tokens > {limit} maximum")


def unreadable_image() -> RefusalError:
    return RefusalError("Could not process image")


def check(request: Request) -> None:
    if len(request.raw) > MAX_REQUEST_BYTES:
        raise RefusalError("Request exceeds the maximum size", status=413)
    if misfit := TYPE.first_misfit(request.body):
        raise RefusalError(f"{misfit.dotted()}: {describe(misfit)}")
    check_beta_fields(request)
    check_settings(request)
    check_thinking(request)
    check_tools(request.body.get("tools") or [])
    check_messages(request)
    turns = read_turns(request.body["messages"])
    check_tool_pairs(turns)
    check_last_turn(request, turns)
    check_cache_marks(request.body)
    check_images(request)


def describe(misfit: Misfit) -> str:
    match misfit.problem:
        case "missing":
            return "Field required"
        case "unknown":
            return "Extra inputs are not permitted"
        case "type":
            return f"Input should be a valid {TYPE_NAMES.get(misfit.expected[-1], misfit.expected[-1])}"
    return f"Input should be {' or '.join(map(repr, misfit.expected))}"


def check_beta_fields(request: Request) -> None:
    def has_flag(*beginnings: str) -> bool:
        return any(flag.startswith(beginnings) for flag in request.betas)

    body = request.body
    thinking = body.get("thinking") or {}
    holders = [
        ("", body, BETA_FIELDS),
        ("output_config.", body.get("output_config") or {}, BETA_FIELDS),
        (f"thinking.{thinking.get('type')}.", thinking, BETA_FIELDS),
        *((f"messages.{index}.", message, BETA_MESSAGE_FIELDS) for index, message in enumerate(body["messages"])),
    ]
    for place, holder, flags in holders:
        for name in holder:
            if name in flags and not has_flag(*flags[name]):
                raise RefusalError(f"{place}{name}: Extra inputs are not permitted")
    if (display := thinking.get("display")) in ("updates", "titles") and not has_flag(f"thinking-display-{display}-"):
        raise RefusalError(f"thinking.{thinking['type']}.display: Input should be 'summarized' or 'omitted'")


def check_settings(request: Request) -> None:
    body, model = request.body, request.model
    if body["max_tokens"] > model.max_output_tokens:
        raise RefusalError(
            f"max_tokens: {body['max_tokens']} > {model.max_output_tokens}, "
            f"which is the maximum allowed number of output tokens for {request.model_name}"
        )
    if body["max_tokens"] < 0:
        raise RefusalError("max_tokens: Input should be greater than or equal to 0")
    if (effort := (body.get("output_config") or {}).get("effort")) in model.refused_efforts:
        if "low" in model.refused_efforts:
            raise RefusalError("This model does not support the effort parameter.")
        raise RefusalError(f"This model does not support effort level '{effort}'.")
    for name, default in (("temperature", 1), ("top_p", 1), ("top_k", None)):
        if not model.takes_sampling and body.get(name) not in (None, default):
            raise RefusalError(f"`{name}` is deprecated for this model.")
    if forces_tool(body) and not model.takes_forced_tool:
        raise RefusalError('tool_choice: type "tool" and "any" are not supported for this model.')


def forces_tool(body: Json) -> bool:
    return (body.get("tool_choice") or {}).get("type") in ("any", "tool")


def thinking_type(request: Request) -> str:
    default = "adaptive" if request.model.thinks_by_default else "disabled"
    return str((request.body.get("thinking") or {}).get("type", default))


def check_thinking(request: Request) -> None:
    body, kind = request.body, thinking_type(request)
    if kind in request.model.refused_thinking:
        if kind == "adaptive":
            raise RefusalError("adaptive thinking is not supported on this model")
        raise RefusalError(
            f'"thinking.type.{kind}" is not supported for this model. '
            'Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
        )
    if kind == "disabled":
        for edit in (body.get("context_management") or {}).get("edits", []):
            if edit["type"].startswith("clear_thinking"):
                raise RefusalError(f"`{edit['type']}` strategy requires `thinking` to be enabled or adaptive")
    elif body.get("temperature") not in (None, 1):
        raise RefusalError("`temperature` may only be set to 1 when thinking is enabled or in adaptive mode.")
    if kind != "enabled":
        return
    budget = body["thinking"]["budget_tokens"]
    if budget < 1024:
        raise RefusalError("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
    if budget >= body["max_tokens"] and not any(flag.startswith("interleaved-thinking") for flag in request.betas):
        raise RefusalError("`max_tokens` must be greater than `thinking.budget_tokens`.")
    if forces_tool(body):
        raise RefusalError("Thinking may not be enabled when tool_choice forces tool use.")


def check_tools(tools: list[Json]) -> None:
    names = [tool["name"] for tool in tools if "name" in tool]
    if len(set(names)) < len(names):
        raise RefusalError("tools: Tool names must be unique.")
    for index, tool in enumerate(tools):
        if "input_schema" not in tool:
            continue
        if not NAME.fullmatch(tool["name"]) or len(tool["name"]) > 128:
            raise RefusalError(f"tools.{index}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{{1,128}}$'")
        if {"oneOf", "allOf", "anyOf"} & tool["input_schema"].keys():
            raise RefusalError(
                f"tools.{index}.custom.input_schema: "
                "input_schema does not support oneOf, allOf, or anyOf at the top level"
            )


def check_messages(request: Request) -> None:
    messages = request.body["messages"]
    if not messages:
        raise RefusalError("messages: at least one message is required")
    if isinstance(system := request.body.get("system"), list):
        check_texts("system", system)
    for index, message in enumerate(messages):
        if message["role"] == "system" and not request.model.takes_system_messages:
            raise RefusalError("role 'system' is not supported on this model")
        if message["role"] == "user" and not message["content"]:
            raise RefusalError(f"messages.{index}: user messages must have non-empty content")
        check_texts("messages", as_blocks(message.get("content") or None))
    for place, block in content_blocks(messages):
        if block["type"] == "tool_use" and not NAME.fullmatch(block["id"]):
            raise RefusalError(f"{place}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
        if block["type"] == "tool_result" and block.get("is_error") and not block.get("content"):
            raise RefusalError(f"{place}.tool_result: content cannot be empty if `is_error` is true")


def check_texts(place: str, blocks: list[Json]) -> None:
    for text in (block["text"] for block in blocks if block["type"] == "text"):
        if not text.strip():
            demand = "contain non-whitespace text" if text else "be non-empty"
            raise RefusalError(f"{place}: text content blocks must {demand}")


def content_blocks(messages: list[Json]) -> Iterator[tuple[str, Json]]:
    """Each block with its place, those inside tool results too."""
    for number, message in enumerate(messages):
        for index, block in enumerate(as_blocks(message.get("content"))):
            place = f"messages.{number}.content.{index}"
            yield place, block
            if block["type"] == "tool_result":
                for inner, part in enumerate(as_blocks(block.get("content"))):
                    yield f"{place}.tool_result.content.{inner}", part


def read_turns(messages: list[Json]) -> list[Turn]:
    spoken = [(index, message) for index, message in enumerate(messages) if message["role"] != "system"]
    runs = [(role, list(run)) for role, run in groupby(spoken, key=lambda pair: pair[1]["role"])]
    return [
        Turn(run[0][0], role, [block for _, message in run for block in as_blocks(message["content"])])
        for role, run in runs
    ]


def check_tool_pairs(turns: list[Turn]) -> None:
    nothing = Turn(0, "", [])
    for before, turn in zip([nothing, *turns], [*turns, nothing], strict=True):
        calls, results = before.values("tool_use", "id"), turn.values("tool_result", "tool_use_id")
        for index, result in enumerate(results):
            place = f"messages.{turn.index}.content.{index}"
            if result not in calls:
                raise RefusalError(
                    f"{place}: unexpected `tool_use_id` found in `tool_result` blocks: {result}. "
                    "Each `tool_result` block must have a corresponding `tool_use` block in the previous message."
                )
            if result in results[:index]:
                raise RefusalError(
                    f"{place}: each tool_use must have a single result. "
                    f"Found multiple `tool_result` blocks with id: {result}"
                )
        leading = [block.get("tool_use_id") for block in turn.blocks[: len(results)]]
        if unanswered := [call for call in calls if call not in leading]:
            raise RefusalError(
                f"messages.{before.index}: `tool_use` ids were found without `tool_result` blocks immediately after: "
                f"{', '.join(unanswered)}. Each `tool_use` block must have a corresponding `tool_result` block "
                "in the next message."
            )
    if any(count > 1 for count in Counter(id_ for turn in turns for id_ in turn.values("tool_use", "id")).values()):
        raise RefusalError("messages: `tool_use` ids must be unique")


def check_last_turn(request: Request, turns: list[Turn]) -> None:
    if request.body["messages"][-1]["role"] == "assistant" and not request.model.takes_prefill:
        raise RefusalError(
            "This model does not support assistant message prefill. The conversation must end with a user message."
        )
    if thinking_type(request) != "enabled":
        return
    # The assistant's turn goes on through tool results, and only its first message must begin with thinking.
    first = None
    for turn in turns:
        if turn.role == "assistant":
            first = first or turn
        elif any(block["type"] != "tool_result" for block in turn.blocks):
            first = None
    if first and first.blocks and (kind := first.blocks[0]["type"]) not in THINKING:
        raise RefusalError(
            f"messages.{first.index}.content.0.type: Expected `thinking` or `redacted_thinking`, but found `{kind}`. "
            "When `thinking` is enabled, a final `assistant` message must start with a thinking block "
            "(preceeding the lastmost set of `tool_use` and `tool_result` blocks)."
        )


def check_cache_marks(body: Json) -> None:
    blocks = [block for _, block in content_blocks(body["messages"])]
    holders = [*(body.get("tools") or []), *as_blocks(body.get("system")), *blocks]
    ttls = [holder["cache_control"].get("ttl", "5m") for holder in holders if holder.get("cache_control")]
    if body.get("cache_control") and not (blocks and blocks[-1].get("cache_control")):
        ttls.append(body["cache_control"].get("ttl", "5m"))
    if len(ttls) > MAX_CACHE_MARKS:
        raise RefusalError(f"A maximum of 4 blocks with cache_control may be provided. Found {len(ttls)}.")
    if "5m" in ttls and "1h" in ttls[ttls.index("5m") :]:
        raise RefusalError("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.")


def check_images(request: Request) -> None:
    images = [(place, block) for place, block in content_blocks(request.body["messages"]) if block["type"] == "image"]
    most = 100 if request.model.context_tokens <= 200_000 else 600
    if len(images) > most:
        raise RefusalError(f"too much media: 0 document pages + {len(images)} images > {most}")
    max_side, case = (2000, " for many-image requests") if len(images) > MANY_IMAGES else (8000, "")
    for place, image in images:
        source, at = image["source"], f"{place}.image.source.base64"
        if source["type"] != "base64":
            continue
        if (size := len(source["data"])) > MAX_IMAGE_BYTES:
            limit = f"{MAX_IMAGE_BYTES >> 20} MB maximum: {size} bytes > {MAX_IMAGE_BYTES} bytes"
            raise RefusalError(f"{at}: image exceeds {limit}")
        if (header := read_header(source["data"])) is None:
            raise unreadable_image()
        if header.media_type != source["media_type"]:
            raise RefusalError(f"{at}.data: Image does not match the provided media type {source['media_type']}")
        if header.longest_side > max_side:
            raise RefusalError(
                f"{at}.data: At least one of the image dimensions exceed max allowed size{case}: {max_side} pixels"
            )
