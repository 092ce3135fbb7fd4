"""What Gemini's generateContent refuses."""

import base64
from typing import Any, TypedDict

from pydantic.alias_generators import to_snake

from mock_model import signatures
from mock_model.conversation import Json
from mock_model.errors import RefusalError
from mock_model.images import read_header
from mock_model.models import version
from mock_model.request import Request
from mock_model.sdk_types import RequestType, load


def sdk(name: str) -> Any:  # noqa: ANN401
    return load("google.genai.types", f"{name}Dict")


# The SDK has types for a request's parts, but none for the request as it is sent.
FIELDS = {
    "model": str,
    "contents": list[sdk("Content")],  # type: ignore[misc]
    "systemInstruction": sdk("Content"),
    "tools": list[sdk("Tool")],  # type: ignore[misc]
    "toolConfig": sdk("ToolConfig"),
    "safetySettings": list[sdk("SafetySetting")],  # type: ignore[misc]
    "generationConfig": sdk("GenerationConfig"),
    "cachedContent": str,
    "serviceTier": str,
    "labels": dict[str, str],
}
TYPE = RequestType(
    TypedDict("Body", FIELDS | {to_snake(name): hint for name, hint in FIELDS.items()}, total=False),  # type: ignore[operator]
    # In Protocol Buffers' JSON, null stands for an absent field, and a 64-bit integer may be a string.
    r"null .*\D",
    r"type .*\.(min|max)(Items|Length|Properties)",
)
INVALID_JSON = "Invalid JSON payload received. Unexpected token, or an unpaired surrogate."
# Google documents these for calls that the model did not make.
PLACEHOLDERS = [b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go"]
UNCHECKED = {spelling.decode() for text in PLACEHOLDERS for spelling in (text, base64.b64encode(text))}


def overflow(tokens: int, limit: int) -> RefusalError:
    return RefusalError(f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({limit}).")


def unreadable_image() -> RefusalError:
    return RefusalError("Unable to process input image. Please retry or report in the troubleshooting guide.")


def get(holder: Json, name: str) -> Any:  # noqa: ANN401
    """A field by either of its two spellings."""
    return holder.get(name, holder.get(to_snake(name)))


def check(request: Request) -> None:
    if misfit := TYPE.first_misfit(request.body):
        if misfit.problem == "unknown":
            parent = misfit.indexed().rpartition(".")[0]
            at = f" at '{to_snake(parent)}'" if parent else ""
            raise RefusalError(
                f'Invalid JSON payload received. Unknown name "{misfit.path[-1]}"{at}: Cannot find field.'
            )
        raise RefusalError(f"Invalid value at '{to_snake(misfit.indexed())}'")
    if not (contents := request.body.get("contents")):
        raise RefusalError("* GenerateContentRequest.contents: contents is not specified\n")
    check_settings(request)
    for index, content in enumerate(contents):
        check_content(index, content)
    check_tool_pairs(contents)
    if version("gemini", request.model_name) >= (3, 0):
        check_signatures(contents)


def check_settings(request: Request) -> None:
    config, model = get(request.body, "generationConfig") or {}, request.model
    if (limit := get(config, "maxOutputTokens") or 0) > model.max_output_tokens:
        raise RefusalError(
            f"Unable to submit request because it has a maxOutputTokens value of {limit} but the supported range is "
            f"from 1 (inclusive) to {model.max_output_tokens + 1} (exclusive). Update the value and try again."
        )
    thinking = get(config, "thinkingConfig") or {}
    budget, level = get(thinking, "thinkingBudget"), get(thinking, "thinkingLevel")
    if level and budget is not None:
        raise RefusalError("You can only set only one of thinking budget and thinking level.")
    if level and "level" in model.refused_thinking:
        raise RefusalError("Thinking level is not supported for this model.")
    if level and level.lower() in model.refused_efforts:
        raise RefusalError(f"Thinking level {level.upper()} is not supported for this model.")
    if budget == 0 and "disabled" in model.refused_thinking:
        raise RefusalError("Budget 0 is invalid. This model only works in thinking mode.")


def check_content(index: int, content: Json) -> None:
    if content.get("role") not in (None, "", "user", "model", "function"):
        raise RefusalError("Please use a valid role: user, model.")
    if not content.get("parts"):
        raise RefusalError(f"* GenerateContentRequest.contents[{index}].parts: contents.parts must not be empty.\n")
    for blob in parts(content, "inlineData"):
        is_image = get(blob, "mimeType") in ("image/png", "image/jpeg", "image/webp")
        if is_image and read_header(blob.get("data") or "") is None:
            raise unreadable_image()


def parts(content: Json, kind: str) -> list[Any]:
    names = (kind, to_snake(kind))
    return [part[name] for part in content.get("parts", []) for name in names if part.get(name)]


def check_tool_pairs(contents: list[Json]) -> None:
    waiting = 0
    for content in contents:
        calls, responses = len(parts(content, "functionCall")), len(parts(content, "functionResponse"))
        if responses and not waiting:
            raise RefusalError(
                "Please ensure that function response turn comes immediately after a function call turn."
            )
        if responses != waiting:
            raise RefusalError(
                "Please ensure that the number of function response parts is equal to the number of "
                "function call parts of the function call turn."
            )
        waiting = calls


def check_signatures(contents: list[Json]) -> None:
    """The first call of each step needs one, from the user's last words on."""
    prompts = (
        index
        for index, content in enumerate(contents)
        if content.get("role") != "model" and not parts(content, "functionResponse")
    )
    turn_start = max(prompts, default=0)
    for index, content in enumerate(contents):
        if first := next((part for part in content["parts"] if get(part, "functionCall")), None):
            name = get(first, "functionCall").get("name")
            check_signature(get(first, "thoughtSignature"), name, index, is_required=index > turn_start)


def check_signature(signature: str | None, tool: str, position: int, *, is_required: bool) -> None:
    if not signature and is_required:
        raise RefusalError(
            "Function call is missing a thought_signature in functionCall parts. This is required for tools to work "
            "correctly, and missing thought_signature may lead to degraded model performance. "
            f"Additional data, function call `default_api:{tool}` , position {position + 1}."
        )
    if signature and signature not in UNCHECKED and signatures.verify("google", signature) is None:
        raise RefusalError("Corrupted thought signature.")
