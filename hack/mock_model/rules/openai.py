"""What both of OpenAI's APIs refuse."""

import re

from mock_model.conversation import Json
from mock_model.errors import RefusalError
from mock_model.images import read_header
from mock_model.models import version
from mock_model.request import Request
from mock_model.sdk_types import RequestType, kind_of

INVALID_JSON = "Invalid body: failed to parse JSON value. Please check the value to ensure it is valid JSON."
NAME = re.compile(r"[a-zA-Z0-9_-]+")
MAX_IMAGE_BYTES = 20 << 20


def check_type(request_type: RequestType, body: Json) -> None:
    if not (misfit := request_type.first_misfit(body)):
        return
    place = misfit.indexed()
    match misfit.problem:
        case "missing":
            raise RefusalError(f"Missing required parameter: '{place}'.", place, "missing_required_parameter")
        case "unknown":
            raise RefusalError(f"Unknown parameter: '{place}'.", place, "unknown_parameter")
        case "type":
            kinds = f"expected {' or '.join(misfit.expected)}, but got {kind_of(misfit.found)} instead"
            raise RefusalError(f"Invalid type for '{place}': {kinds}.", place, "invalid_type")
    allowed = ", ".join(map(repr, misfit.expected))
    raise RefusalError(f"Invalid value: {misfit.found!r}. Supported values are: {allowed}.", place, "invalid_value")


def check_output_limit(request: Request, name: str, minimum: int) -> None:
    limit, most = request.body.get(name), request.model.max_output_tokens
    if limit is not None and limit > most:
        raise RefusalError(
            f"{name} is too large: {limit}. "
            f"This model supports at most {most} completion tokens, whereas you provided {limit}.",
            name,
            "invalid_value",
        )
    if limit is not None and limit < minimum:
        raise RefusalError(
            f"Invalid '{name}': integer below minimum value. Expected a value >= {minimum}, but got {limit} instead.",
            name,
            "integer_below_min_value",
        )


def check_reasoning(request: Request, place: str, effort: str | None) -> None:
    """A GPT model that reasons takes no sampling parameters."""
    if effort in request.model.refused_efforts:
        message = f"Unsupported value: '{place}' does not support '{effort}' with this model."
        raise RefusalError(message, place, "unsupported_value")
    reasons = effort != "none" if effort else request.model.thinks_by_default
    for name in ("temperature", "top_p"):
        if reasons and version("gpt", request.model_name) >= (5, 0) and request.body.get(name) not in (None, 1):
            message = f"Unsupported parameter: '{name}' is not supported with this model."
            raise RefusalError(message, name, "unsupported_parameter")


def check_name(place: str, name: str) -> None:
    if not name:
        raise empty(place, "string")
    if not NAME.fullmatch(name):
        raise RefusalError(
            f"Invalid '{place}': string does not match pattern. "
            "Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'.",
            place,
            "invalid_value",
        )


def empty(place: str, kind: str) -> RefusalError:
    article = "an" if kind == "array" else "a"
    expected = f"Expected {article} {kind} with minimum length 1, but got an empty {kind} instead."
    return RefusalError(f"Invalid '{place}': empty {kind}. {expected}", place, f"empty_{kind}")


def check_image(place: str, url: str) -> None:
    """OpenAI scales an image down by itself, so its pixels have no limit."""
    if not url.startswith("data:"):
        return
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    if not media_type.startswith("image/"):
        raise RefusalError(
            f"Invalid '{place}'. Expected a base64-encoded data URL with an image MIME type "
            f"(e.g. 'data:image/png;base64,aW1nIGJ5dGVzIGhlcmU='), but got unsupported MIME type '{media_type[:80]}'.",
            place,
            "invalid_value",
        )
    if len(data) * 3 // 4 > MAX_IMAGE_BYTES or read_header(data) is None:
        raise unreadable_image()


def unreadable_image() -> RefusalError:
    return RefusalError(
        "You uploaded an unsupported image. Please make sure your image is below 20 MB in size "
        "and is of one the following formats: ['png', 'jpeg', 'gif', 'webp'].",
        code="invalid_image_format",
    )
