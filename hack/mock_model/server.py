"""HTTP: routing, the key check and streaming."""

import base64
import contextlib
import json
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from mock_model import errors, wire
from mock_model.cache import PromptCache
from mock_model.conversation import Conversation, Json, read_conversation
from mock_model.generation import prepare_answer
from mock_model.request import Request
from mock_model.request_log import Outcome, RequestLog
from mock_model.rules import check_request
from mock_model.script import Directive, read_directive

ROUTES = {
    "/messages": "anthropic",
    "/responses": "responses",
    "/chat/completions": "chat",
    ":generateContent": "gemini",
    ":streamGenerateContent": "gemini",
}
HANG_SECONDS = 120


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, address: tuple[str, int], key: str) -> None:
        super().__init__(address, Handler)
        self.key = key
        self.log = RequestLog()
        self.cache = PromptCache()


class Handler(BaseHTTPRequestHandler):
    server: Server
    outcome: Outcome
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # an interrupted CLI hangs up
            super().handle()

    def answer(self) -> None:
        arrived, url = time.time(), urlsplit(self.path)
        api = next((api for end, api in ROUTES.items() if url.path.endswith(end) and self.command == "POST"), None)
        raw = self.read_body()
        body = self.parse(raw)
        try:
            conversation = read_conversation(body)
        except (AttributeError, KeyError, TypeError):  # the API's rules will name the fault
            conversation = Conversation("", 0, {})
        directive = read_directive(conversation.prompt)
        in_path = re.search(r"/models/([^:]+):", url.path)
        model = in_path[1] if in_path else str(body.get("model", ""))
        stream = bool(body.get("stream")) or url.path.endswith(":streamGenerateContent")
        self.outcome = Outcome(arrived, api or "", model, directive.word, bool(conversation.tools))
        if url.path not in ("/requests", "/calls"):
            self.server.log.add(
                {
                    "t": arrived,
                    "method": self.command,
                    "path": self.path,
                    "api": api,
                    "model": model,
                    "tools": list(conversation.tools),
                    "directive": directive.word if api else None,
                    "stream": stream,
                    "headers": {name.lower(): value for name, value in self.headers.items()},
                    "body": body,
                },
                self.outcome if api else None,
            )
        try:
            if (key := self.given_key()) != self.server.key:
                self.send_json(*errors.refused_key(api or self.likely_api(), key))
            elif api:
                betas = tuple(re.findall(r"[^,\s]+", ",".join(self.headers.get_all("anthropic-beta", []))))
                self.generate(Request(api, model, body, raw, betas), directive, conversation, stream=stream)
            else:
                self.other_route(url.path, dict(parse_qsl(url.query)))
        except ValueError as error:
            self.send_json(*errors.failure(api, 400, f"mock cannot follow the request: {error}"))

    do_GET = do_HEAD = do_POST = answer  # noqa: N815

    def generate(self, request: Request, directive: Directive, conversation: Conversation, *, stream: bool) -> None:
        try:
            check_request(request)
            if failure := scripted_failure(request, directive):
                self.outcome.refusal = failure[1]
                self.send_json(*errors.failure(request.api, *failure))
                return
            answer = prepare_answer(request, directive, conversation, self.server.cache, self.outcome)
            if directive.word == "hang":
                time.sleep(HANG_SECONDS)
            if stream:
                self.send_stream(request.api, wire.render(answer))
            else:
                self.send_json(200, wire.whole_body(wire.render(answer)))
        except errors.RefusalError as error:
            self.outcome.refusal = error.message
            self.send_json(*errors.refusal(request, error))
        except errors.OverloadError as error:
            self.send_json(*errors.overload(request.api, error))

    def other_route(self, path: str, query: dict[str, str]) -> None:
        names = ("mock-a", "mock-b")
        if path == "/requests":
            self.send_raw(200, self.server.log.find(query.get("contains", ""), int(query.get("limit", "50"))))
        elif path == "/calls":
            self.send_json(200, self.server.log.outcomes(query.get("contains", ""), int(query.get("limit", "1000"))))
        elif path == "/search":
            hit = {"title": "A mock page", "url": "https://mock.example/", "content": f"All about {query.get('q')}."}
            self.send_json(200, {"results": [hit]})
        elif path == "/openapi.json":
            text = {"name": "text", "in": "path", "required": True, "schema": {"type": "string"}}
            paths = {"/echo/{text}": {"get": {"operationId": "echo", "parameters": [text], "responses": {}}}}
            self.send_json(200, {"openapi": "3.0.0", "info": {"title": "Echo", "version": "1"}, "paths": paths})
        elif path.startswith("/echo/"):
            self.send_json(200, {"path": path, "authorization": self.headers.get("authorization")})
        elif path == "/hook":
            self.send_json(200, json.loads(query.get("answer", "{}")))
        elif path == "/v1/traces":
            self.send_raw(200, b"")
        elif path.endswith(("/count_tokens", ":countTokens")):
            self.send_json(200, {"input_tokens": 100, "totalTokens": 100})
        elif path.endswith("/models") and self.likely_api() == "gemini":
            self.send_json(200, {"models": [{"name": f"models/{name}"} for name in names]})
        elif path.endswith("/models"):
            models = [{"id": name, "object": "model", "context_length": 200000} for name in names]
            self.send_json(200, {"object": "list", "data": models})
        else:
            self.send_json(*errors.failure(self.likely_api(), 404, "no such route"))

    def given_key(self) -> str:
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        bearer = token if scheme.lower() == "bearer" else ""
        return self.headers.get("x-api-key") or self.headers.get("x-goog-api-key") or bearer

    def likely_api(self) -> str | None:
        """For the routes that several APIs share."""
        if "x-goog-api-key" in self.headers or "/v1beta/" in self.path:
            return "gemini"
        return "anthropic" if "x-api-key" in self.headers or "anthropic-version" in self.headers else None

    def read_body(self) -> bytes:
        if "chunked" in self.headers.get("transfer-encoding", ""):
            chunks = []
            while size := int(self.rfile.readline().strip() or b"0", 16):
                chunks.append(self.rfile.read(size + 2)[:-2])
            self.rfile.readline()
            return b"".join(chunks)
        return self.rfile.read(int(self.headers.get("content-length") or 0))

    def parse(self, raw: bytes) -> Json:
        if self.headers.get("content-type") == "application/x-protobuf":
            return {"base64": base64.b64encode(raw).decode()}
        try:
            body = json.loads(raw)
        except ValueError:
            return {}
        return body if isinstance(body, dict) else {}

    def send_json(self, status: int, body: Json | list[Json]) -> None:
        self.send_raw(status, json.dumps(body).encode())

    def send_raw(self, status: int, raw: bytes) -> None:
        self.outcome.status = status
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(raw)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(raw)

    def send_stream(self, api: str, events: wire.Events) -> None:
        self.outcome.status = 200
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        try:
            for event in events:
                self.send_event(event)
            if api == "chat":
                self.send_chunk(b"data: [DONE]\n\n")
        except errors.OverloadError as error:
            self.outcome.stream_error = str(error)
        self.send_chunk(b"")

    def send_event(self, event: Json | str) -> None:
        if isinstance(event, str):
            self.send_chunk(f": {event}\n\n".encode())
        else:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.send_chunk(f"{name}data: {json.dumps(event)}\n\n".encode())

    def send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


def scripted_failure(request: Request, directive: Directive) -> tuple[int, str] | None:
    if re.fullmatch(r"[45]\d\d", directive.word):
        return int(directive.word), f"mock failure {directive.word}"
    if directive.word == "refuse" and json.dumps(directive.argument) in json.dumps(request.body):
        return 400, f"mock refusal of {directive.argument}"
    return None
