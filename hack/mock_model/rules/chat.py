"""What Chat Completions refuses, at OpenAI and at the servers that imitate it."""

from mock_model.conversation import Json
from mock_model.errors import RefusalError
from mock_model.models import version
from mock_model.request import Request
from mock_model.rules import gemini, openai
from mock_model.sdk_types import RequestType, load

PARAMETERS = load("openai.types.chat.completion_create_params", "CompletionCreateParamsStreaming")
TOLERATED = (
    # The SDK has one type for each value of `stream`.
    r"(missing|value|null) stream",
    # OpenAI ignores what it does not know inside a message, such as another server's `reasoning_content`.
    r"unknown messages\..*",
    r"null (tools|tool_choice|messages\.\d+\.(tool_calls|name))",
)
TYPE = RequestType(PARAMETERS, *TOLERATED)
# These ignore unknown parameters, or have many of their own.
OPEN_SERVERS = ("vllm", "openrouter", "xai")
OPEN_TYPE = RequestType(PARAMETERS, *TOLERATED, r"unknown .*")
# Mistral takes its own `thinking` parts back.
MISTRAL_TYPE = RequestType(PARAMETERS, *TOLERATED, r"value messages\.\d+\.content\.\d+\.type")
INVALID_JSON, unreadable_image = openai.INVALID_JSON, openai.unreadable_image
MAX_TOOLS = 128


def overflow(tokens: int, limit: int) -> RefusalError:
    return RefusalError(
        f"This model's maximum context length is {limit} tokens. However, your messages resulted in {tokens} tokens. "
        "Please reduce the length of the messages.",
        "messages",
        "context_length_exceeded",
    )


def check(request: Request) -> None:
    body, server = request.body, request.model.chat_server
    openai.check_type(OPEN_TYPE if server in OPEN_SERVERS else MISTRAL_TYPE if server == "mistral" else TYPE, body)
    check_gpt_parameters(request)
    for name in ("max_tokens", "max_completion_tokens"):
        openai.check_output_limit(request, name, 1)
    openai.check_reasoning(request, "reasoning_effort", body.get("reasoning_effort"))
    if body.get("stream_options") and not body.get("stream") and server == "openai":
        raise RefusalError("The 'stream_options' parameter is only allowed when 'stream' is enabled.", "stream_options")
    check_tools(request)
    if not body["messages"]:
        raise openai.empty("messages", "array")
    for index, message in enumerate(body["messages"]):
        check_message(f"messages[{index}]", message)
    check_tool_pairs(body["messages"])
    if version("gemini", request.model_name) >= (3, 0):
        check_thought_signatures(body["messages"])


def check_gpt_parameters(request: Request) -> None:
    body, gpt = request.body, version("gpt", request.model_name)
    if gpt >= (5, 0) and body.get("max_tokens") is not None:
        raise RefusalError(
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
            "max_tokens",
            "unsupported_parameter",
        )
    if gpt >= (5, 6) and body.get("tools") and body.get("reasoning_effort") != "none":
        raise RefusalError(
            f"Function tools with reasoning_effort are not supported for {request.model_name} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            "reasoning_effort",
        )


def check_tools(request: Request) -> None:
    tools = request.body.get("tools") or []
    if len(tools) > MAX_TOOLS and request.model.chat_server == "openai":
        raise RefusalError(
            f"Invalid 'tools': array too long. Expected an array with maximum length {MAX_TOOLS}, "
            f"but got an array with length {len(tools)} instead.",
            "tools",
            "array_above_max_length",
        )
    for index, tool in enumerate(tools):
        if tool["type"] == "function":
            openai.check_name(f"tools[{index}].function.name", tool["function"]["name"])


def check_message(place: str, message: Json) -> None:
    if message.get("tool_calls") == []:
        raise openai.empty(f"{place}.tool_calls", "array")
    if message.get("content") is None and not message.get("tool_calls"):
        raise RefusalError("Invalid value for 'content': expected a string, got null.", f"{place}.content")
    for index, call in enumerate(message.get("tool_calls") or []):
        if call["type"] == "function":
            openai.check_name(f"{place}.tool_calls[{index}].function.name", call["function"]["name"])
    for index, part in enumerate(message["content"] if isinstance(message.get("content"), list) else []):
        if part["type"] == "image_url":
            openai.check_image(f"{place}.content[{index}].image_url.url", part["image_url"]["url"])


def check_tool_pairs(messages: list[Json]) -> None:
    waiting: list[str] = []
    for index, message in enumerate([*messages, {"role": "user"}]):
        if message["role"] == "tool" and message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        elif message["role"] == "tool":
            raise RefusalError(
                "Invalid parameter: messages with role 'tool' must be a response to a preceeding message "
                "with 'tool_calls'.",
                f"messages.[{index}].role",
            )
        elif waiting:
            raise RefusalError(
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                f"'tool_call_id'. The following tool_call_ids did not have response messages: {', '.join(waiting)}",
                f"messages.[{index}].role",
            )
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]


def check_thought_signatures(messages: list[Json]) -> None:
    turn_start = max((index for index, message in enumerate(messages) if message["role"] == "user"), default=0)
    for index, message in enumerate(messages):
        if calls := message.get("tool_calls"):
            name = calls[0].get("function", {}).get("name", "")
            gemini.check_signature(thought_signature(calls[0]), name, index, is_required=index > turn_start)


def thought_signature(call: Json) -> str | None:
    match call:
        case {"extra_content": {"google": {"thought_signature": str(signature)}}}:
            return signature
    return None
