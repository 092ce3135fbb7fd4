"""Failures in each wire API's shape."""

from mock_model.conversation import Json
from mock_model.request import Request

# Anthropic's error type and Google's RPC status.
KINDS = {
    401: ("authentication_error", "UNAUTHENTICATED"),
    403: ("permission_error", "PERMISSION_DENIED"),
    404: ("not_found_error", "NOT_FOUND"),
    413: ("request_too_large", "INVALID_ARGUMENT"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
    529: ("overloaded_error", "UNAVAILABLE"),
}
SPEND_LIMIT = "You have reached your specified API usage limits. You will regain access on 2099-01-01 at 00:00 UTC."


class RefusalError(Exception):
    """A request that the provider does not take. Only OpenAI's errors have a `param` and a `code`."""

    def __init__(self, message: str, param: str | None = None, code: str | None = None, status: int = 400) -> None:
        super().__init__(message)
        self.message, self.param, self.code, self.status = message, param, code, status


class OverloadError(Exception):
    """A rate limit or an overload that the provider meets after it has taken the request."""

    def __init__(self, *, is_rate_limit: bool) -> None:
        super().__init__("rate_limit" if is_rate_limit else "overloaded")
        self.is_rate_limit = is_rate_limit


def failure(api: str | None, status: int, message: str) -> tuple[int, Json]:
    other = ("api_error", "INTERNAL") if status >= 500 else ("invalid_request_error", "INVALID_ARGUMENT")
    kind, rpc_status = KINDS.get(status, other)
    if api == "gemini":
        return status, {"error": {"code": status, "message": message, "status": rpc_status}}
    if api == "anthropic":
        return status, {"type": "error", "error": {"type": kind, "message": message}}
    return status, {"error": {"message": message, "type": kind, "param": None, "code": kind}}


def refused_key(api: str | None, key: str) -> tuple[int, Json]:
    """Echoes the key, as real providers do, so that tests can see whether the broker passes it on."""
    message = f"Incorrect API key provided: {key}"
    if api == "anthropic":
        return failure(api, 401, message)
    if api == "gemini":
        status, body = failure(api, 400, f"API key not valid: {key}")
        body["error"]["details"] = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]
    else:
        status, body = failure(api, 401, message)
        body["error"].update(type="invalid_request_error", code="invalid_api_key")
    return status, body


def refusal(request: Request, error: RefusalError) -> tuple[int, Json | list[Json]]:
    if request.api in ("anthropic", "gemini"):
        return failure(request.api, error.status, error.message)
    if request.api == "chat" and request.model.chat_server == "google":
        return error.status, [failure("gemini", error.status, error.message)[1]]
    fields = {"message": error.message, "type": "invalid_request_error", "param": error.param, "code": error.code}
    return error.status, {"error": fields}


def overload(api: str, error: OverloadError) -> tuple[int, Json]:
    """The status and the body of an answer that is not streamed."""
    if api == "anthropic" and error.is_rate_limit:
        return failure(api, 429, "This request would exceed your organization's rate limit. Please try again later.")
    if api == "anthropic":
        return failure(api, 529, "Overloaded")
    if api == "gemini" and error.is_rate_limit:
        return failure(api, 429, "Resource has been exhausted (e.g. check quota).")
    if api == "gemini":
        message = "The model is overloaded. Please try again later."
        return 503, {"error": {"code": 503, "message": message, "status": "UNAVAILABLE"}}
    if error.is_rate_limit:
        message = "Rate limit reached on tokens per min (TPM). Please try again in 200ms."
        return 429, {"error": {"message": message, "type": "tokens", "param": None, "code": "rate_limit_exceeded"}}
    message, kind = "Our servers are currently overloaded. Please try again later.", "service_unavailable_error"
    return 503, {"error": {"message": message, "type": kind, "param": None, "code": "server_is_overloaded"}}
