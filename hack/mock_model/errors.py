"""Failures in each wire API's shape."""

from mock_model.conversation import Json

# Anthropic's error type and Google's RPC status.
KINDS = {
    401: ("authentication_error", "UNAUTHENTICATED"),
    403: ("permission_error", "PERMISSION_DENIED"),
    404: ("not_found_error", "NOT_FOUND"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
}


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
