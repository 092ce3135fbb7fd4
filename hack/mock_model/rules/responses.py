"""What OpenAI's Responses API refuses."""

import re

from mock_model import signatures
from mock_model.conversation import Json
from mock_model.errors import RefusalError
from mock_model.request import Request
from mock_model.rules import openai
from mock_model.sdk_types import RequestType, load

TYPE = RequestType(
    load("openai.types.responses.response_create_params", "ResponseCreateParamsStreaming"),
    # The SDK has one type for each value of `stream`.
    r"(missing|value|null) stream",
    # Codex sends these to OpenAI with every call.
    r"unknown (client_metadata|input\.\d+\.(id|status))",
    r"null input\.\d+\.content",
    # The SDK demands these, though the API has defaults for them, and the CLIs leave them out.
    r"missing (input\.\d+\.)?tools\.\d+\.(strict|parameters)",
    r"missing input\.\d+\.(type|id|status|(content|output)\.\d+\.(annotations|detail))",
)
INVALID_JSON, unreadable_image = openai.INVALID_JSON, openai.unreadable_image
ID_PREFIXES = {"message": "msg", "reasoning": "rs", "function_call": "fc", "custom_tool_call": "ctc"}
CALLS = {"function_call": "function call", "custom_tool_call": "custom tool call"}
# The sessions in tests/fixtures were recorded with such ids, and without encrypted reasoning.
RECORDED_ID = re.compile(r"rs_\d{13}")


def overflow(_tokens: int, _limit: int) -> RefusalError:
    message = "Your input exceeds the context window of this model. Please adjust your input and try again."
    return RefusalError(message, "input", "context_length_exceeded")


def check(request: Request) -> None:
    body = request.body
    openai.check_type(TYPE, body)
    for name in ("model", "input"):
        if not body.get(name):
            raise RefusalError(f"Missing required parameter: '{name}'.", name, "missing_required_parameter")
    openai.check_output_limit(request, "max_output_tokens", 16)
    openai.check_reasoning(request, "reasoning.effort", (body.get("reasoning") or {}).get("effort"))
    for index, tool in enumerate(body.get("tools") or []):
        if tool["type"] == "function":
            openai.check_name(f"tools[{index}].name", tool["name"])
    items = [] if isinstance(body["input"], str) else body["input"]
    for index, item in enumerate(items):
        check_item(f"input[{index}]", item)
        if item.get("type") == "reasoning":
            check_reasoning_item(item, is_stored=body.get("store") is not False)
    if not body.get("previous_response_id"):
        check_tool_pairs(items)


def check_item(place: str, item: Json) -> None:
    prefix = ID_PREFIXES.get(item.get("type", ""))
    if prefix and item.get("id") and not item["id"].startswith(prefix):
        message = f"Invalid '{place}.id': '{item['id']}'. Expected an ID that begins with '{prefix}'."
        raise RefusalError(message, f"{place}.id", "invalid_value")
    if item.get("type") == "function_call":
        openai.check_name(f"{place}.name", item["name"])
    if item.get("call_id") == "":
        raise openai.empty(f"{place}.call_id", "string")
    for name in ("content", "output"):
        for index, part in enumerate(item[name] if isinstance(item.get(name), list) else []):
            at, kind = f"{place}.{name}[{index}]", part.get("type")
            if item.get("role") == "assistant" and kind not in ("output_text", "refusal"):
                message = f"Invalid value: '{kind}'. Supported values are: 'output_text' and 'refusal'."
                raise RefusalError(message, at, "invalid_value")
            if kind == "input_image":
                openai.check_image(f"{at}.image_url", part.get("image_url") or "")


def check_reasoning_item(item: Json, *, is_stored: bool) -> None:
    if encrypted := item.get("encrypted_content"):
        if signatures.verify("openai", encrypted) is None:
            message = f"The encrypted content {encrypted[:4]}...{encrypted[-4:]} could not be verified."
            raise RefusalError(message, code="invalid_encrypted_content")
    elif item.get("id") and not is_stored and not RECORDED_ID.fullmatch(item["id"]):
        raise RefusalError(
            f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to false. "
            "Try again with `store` set to true, or remove this item from your input.",
            "input",
            status=404,
        )


def check_tool_pairs(items: list[Json]) -> None:
    for kind, name in CALLS.items():
        calls = dict.fromkeys(item["call_id"] for item in items if item.get("type") == kind)
        outputs = dict.fromkeys(item.get("call_id") for item in items if item.get("type") == f"{kind}_output")
        for output in outputs:
            if output and output not in calls:
                raise RefusalError(f"No tool call found for {name} output with call_id {output}.", "input")
        for call in calls:
            if call not in outputs:
                raise RefusalError(f"No tool output found for {name} {call}.", "input")
