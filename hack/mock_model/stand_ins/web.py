"""Routing, and the short-lived tokens that several stand-ins issue."""

import json
import os
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

KEY = os.environ["MOCK_MODEL_KEY"]
# Short enough for a test to outlast one.
TOKEN_SECONDS = 4
LOG: list[dict[str, Any]] = []
_expiries: dict[tuple[str, str], float] = {}


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    parts: tuple[str, ...]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def bearer(self) -> str:
        return self.headers.get("authorization", "").removeprefix("Bearer ")

    def json(self) -> dict[str, Any]:
        return dict(json.loads(self.body))


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict[str, str] = field(default_factory=lambda: {"content-type": "application/json"})


Route = tuple[str, Callable[[Request], Reply]]


def issue(kind: str) -> tuple[str, str]:
    """A token, and its expiry in RFC 3339."""
    token, expiry = f"{kind}-{secrets.token_hex(16)}", int(time.time()) + TOKEN_SECONDS + 1
    _expiries[kind, token] = expiry
    LOG.append({"issued": kind, "token": token})
    return token, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(expiry))


def is_live(kind: str, token: str) -> bool:
    return _expiries.get((kind, token), 0) > time.time()


def server(port: int, routes: list[Route]) -> ThreadingHTTPServer:
    """A route is a pattern for the method and the path, whose groups become the request's parts."""
    routes = [("GET /log", lambda _: Reply(LOG)), *routes]

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self) -> None:
            body, reply = self.read_body(), Reply({"message": "Not Found"}, 404)
            for pattern, respond in routes:
                if match := re.fullmatch(pattern, f"{self.command} {urlsplit(self.path).path}"):
                    reply = respond(Request(self.command, self.path, self.headers, body, match.groups()))
                    break
            raw = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in {**reply.headers, "content-length": str(len(raw))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(raw)

        do_GET = do_POST = do_PUT = answer  # noqa: N815

        def read_body(self) -> bytes:
            if "chunked" not in self.headers.get("transfer-encoding", ""):
                return self.rfile.read(int(self.headers.get("content-length") or 0))
            chunks = []
            while size := int(self.rfile.readline(), 16):
                chunks.append(self.rfile.read(size + 2)[:-2])
            self.rfile.readline()
            return b"".join(chunks)

    return ThreadingHTTPServer(("0.0.0.0", port), Handler)
