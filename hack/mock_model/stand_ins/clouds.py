"""Bedrock, Vertex AI and Azure OpenAI with their token services, in front of the scripted model.

AWS's own library checks each signature, and reads back each event stream.
"""

import base64
import json
import struct
import urllib.error
import urllib.request
import zlib
from typing import Any
from urllib.parse import parse_qsl, unquote

import jwt
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.eventstream import EventStreamBuffer

from mock_model.stand_ins.web import KEY, TOKEN_SECONDS, Reply, Request, Route, is_live, issue

MODEL_URL = "http://127.0.0.1:8080"
AWS_SECRET = "stand-in-secret-access-key"
BEDROCK_BETAS = {"interleaved-thinking-2025-05-14", "thinking-binding-controls-2026-08-01"}
REFUSED = Reply({"message": "The credential is wrong or has expired."}, 403)


def ask_model(path: str, body: dict[str, Any], betas: str = "") -> Reply:
    headers = {"x-api-key": KEY, "anthropic-beta": betas}
    request = urllib.request.Request(f"{MODEL_URL}{path}", json.dumps(body).encode(), headers)
    try:
        answer = urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        answer = error
    return Reply(answer.read(), answer.status, {"content-type": answer.headers["content-type"]})


def is_for(audience: str, token: str) -> bool:
    return audience in jwt.decode(token, options={"verify_signature": False})["aud"]


def sts(request: Request) -> Reply:
    form = dict(parse_qsl(request.body.decode()))
    if form["Action"] != "AssumeRoleWithWebIdentity" or not is_for("sts.amazonaws.com", form["WebIdentityToken"]):
        return REFUSED
    token, expiry = issue("aws")
    fields = {"AccessKeyId": "ASIA", "SecretAccessKey": AWS_SECRET, "SessionToken": token, "Expiration": expiry}
    elements = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    result = f"<AssumeRoleWithWebIdentityResult><Credentials>{elements}</Credentials></AssumeRoleWithWebIdentityResult>"
    document = f"<AssumeRoleWithWebIdentityResponse>{result}</AssumeRoleWithWebIdentityResponse>"
    return Reply(document.encode(), headers={"content-type": "text/xml"})


def pod_identity(request: Request) -> Reply:
    if not is_for("pods.eks.amazonaws.com", request.bearer):
        return REFUSED
    token, expiry = issue("aws")
    return Reply({"AccessKeyId": "ASIA", "SecretAccessKey": AWS_SECRET, "Token": token, "Expiration": expiry})


def is_signed(request: Request) -> bool:
    token, authorization = request.headers.get("x-amz-security-token", ""), request.headers["authorization"]
    names = authorization.partition("SignedHeaders=")[2].partition(",")[0].split(";")
    url, headers = f"http://{request.headers['host']}{request.target}", {name: request.headers[name] for name in names}
    signed, signer = (
        AWSRequest("POST", url, headers, request.body),
        SigV4Auth(Credentials("ASIA", AWS_SECRET, token), "bedrock", "eu-west-1"),
    )
    signed.context["timestamp"] = request.headers["x-amz-date"]
    signature = signer.signature(signer.string_to_sign(signed, signer.canonical_request(signed)), signed)
    return (
        is_live("aws", token)
        and f"Credential={signer.scope(signed)}," in authorization
        and authorization.endswith(signature)
    )


def event_message(event: bytes) -> bytes:
    def sealed(data: bytes) -> bytes:
        return data + struct.pack(">I", zlib.crc32(data))

    fields = {b":event-type": b"chunk", b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(text)) + text for name, text in fields.items()
    )
    payload = json.dumps({"bytes": base64.b64encode(event).decode()}).encode()
    message = sealed(sealed(struct.pack(">II", len(headers) + len(payload) + 16, len(headers))) + headers + payload)
    (reader := EventStreamBuffer()).add_data(message)
    assert next(reader).payload == payload
    return message


def bedrock(request: Request) -> Reply:
    body, is_streamed = request.json(), request.parts[1] != "invoke"
    if request.bearer != KEY and not is_signed(request):
        return REFUSED
    if body.pop("anthropic_version") != "bedrock-2023-05-31" or {"model", "stream", "context_management"} & body.keys():
        return Reply({"message": "Malformed input request"}, 400)
    if set(betas := body.pop("anthropic_beta", [])) - BEDROCK_BETAS:
        return Reply({"message": "invalid beta flag"}, 400)
    body |= {"model": unquote(request.parts[0]), "stream": is_streamed}
    reply = ask_model("/v1/messages", body, ",".join(betas))
    assert isinstance(reply.body, bytes)
    if reply.status != 200:
        message = json.loads(reply.body)["error"]["message"]
        is_overflow = message.startswith("prompt is too long")
        return Reply({"message": "Input is too long for requested model." if is_overflow else message}, reply.status)
    if not is_streamed:
        return reply
    events = (line.removeprefix(b"data: ") for line in reply.body.splitlines() if line.startswith(b"data: "))
    # Bedrock sends no pings.
    messages = (event_message(event) for event in events if json.loads(event)["type"] != "ping")
    return Reply(b"".join(messages), headers={"content-type": "application/vnd.amazon.eventstream"})


def oauth(kind: str, is_entitled: bool) -> Reply:
    if not is_entitled:
        return REFUSED
    return Reply({"access_token": issue(kind)[0], "expires_in": TOKEN_SECONDS, "token_type": "Bearer"})


def google_metadata(request: Request) -> Reply:
    reply = oauth("google", request.headers.get("metadata-flavor") == "Google")
    return Reply(reply.body, reply.status, {**reply.headers, "metadata-flavor": "Google"})


def vertex(request: Request) -> Reply:
    (publisher, model, verb), body = request.parts, request.json()
    if not is_live("google", request.bearer):
        return REFUSED
    if publisher == "google":
        reply = ask_model(f"/v1beta/models/{model}:{verb}", body)
        assert isinstance(reply.body, bytes)
        # Google wraps the error of a streaming method in an array.
        return Reply([json.loads(reply.body)], reply.status) if reply.status != 200 and "stream" in verb else reply
    if (
        body.pop("anthropic_version") != "vertex-2023-10-16"
        or "model" in body
        or bool(body.get("stream")) != ("stream" in verb)
    ):
        return Reply({"error": {"message": "Extra inputs are not permitted"}}, 400)
    betas = ",".join([*request.headers.get_all("anthropic-beta", []), *body.pop("anthropic_beta", [])])
    return ask_model("/v1/messages", {**body, "model": model}, betas)


def entra(request: Request) -> Reply:
    form = dict(parse_qsl(request.body.decode()))
    asked = (form["grant_type"], form["scope"], form["client_id"])
    is_right = asked == ("client_credentials", "https://cognitiveservices.azure.com/.default", "client")
    return oauth("azure", is_right and is_for("api://AzureADTokenExchange", form["client_assertion"]))


def azure(request: Request) -> Reply:
    if request.headers.get("api-key") != KEY and not is_live("azure", request.bearer):
        return REFUSED
    body = request.json()
    if place := undescribed_namespace(body):
        expected = "Expected a string with minimum length 1, but got an empty string instead."
        error = {"message": f"Invalid '{place}': empty string. {expected}", "param": place, "code": "empty_string"}
        return Reply({"error": {**error, "type": "invalid_request_error"}}, 400)
    return ask_model(f"/v1/{request.parts[0]}", body)


def undescribed_namespace(body: dict[str, Any]) -> str | None:
    """The place of an empty description of a namespace, which OpenAI takes and Azure does not."""
    items = body["input"] if isinstance(body.get("input"), list) else []
    for place, holder in [("", body), *((f"input[{index}].", item) for index, item in enumerate(items))]:
        for index, tool in enumerate(holder.get("tools") or []):
            if tool.get("type") == "namespace" and tool.get("description") == "":
                return f"{place}tools[{index}].description"
    return None


ROUTES: list[Route] = [
    ("POST /sts/?", sts),
    ("GET /pod-identity", pod_identity),
    ("POST /model/([^/]+)/(invoke|invoke-with-response-stream)", bedrock),
    ("GET /computeMetadata/v1/instance/service-accounts/default/token", google_metadata),
    (r"POST /v1/projects/acme/locations/global/publishers/(\w+)/models/([^:]+):(\w+)", vertex),
    ("POST /directory/oauth2/v2.0/token", entra),
    ("POST /openai/v1/(responses|chat/completions)", azure),
    (r"\w+ /outage/.*", lambda _: Reply({"error": {"message": "down for maintenance"}}, 503)),
]
