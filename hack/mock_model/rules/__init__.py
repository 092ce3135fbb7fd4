"""What each API refuses, in its provider's words. Each check raises RefusalError."""

import json
import re

from mock_model.errors import RefusalError
from mock_model.request import Request
from mock_model.rules import anthropic, chat, gemini, responses

APIS = {"anthropic": anthropic, "responses": responses, "chat": chat, "gemini": gemini}
SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
INLINE_IMAGE = re.compile(rb'"(data:|(media_type|mimeType|mime_type)": ?")image/')


def check_request(request: Request) -> None:
    if not request.body or has_lone_surrogate(request):
        raise RefusalError(APIS[request.api].INVALID_JSON)
    APIS[request.api].check(request)


def check_context(request: Request, tokens: int) -> None:
    if tokens > request.model.context_tokens:
        raise APIS[request.api].overflow(tokens, request.model.context_tokens)


def check_has_no_image(request: Request) -> None:
    """Treats every image as one that the provider cannot read."""
    if INLINE_IMAGE.search(request.raw):
        raise APIS[request.api].unreadable_image()


def has_lone_surrogate(request: Request) -> bool:
    """Python's parser takes half of a surrogate pair, which the providers' parsers do not."""
    try:
        if SURROGATE.search(request.raw):
            json.dumps(request.body, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        return True
    return False
