"""Servers in the test's own process, under names that the operator is allowed to call."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai

from support import ROOT, eventually, unique
from support.kube import Kube, on_node, run

WEBHOOK_SECRET = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cw=="


def host_address():
    return run(ROOT / "hack/cluster", "host-address").stdout.strip()


@contextlib.contextmanager
def exposed(port):
    """The URL of a Service that leads to a port of this machine. The dev stack allows its namespace's names."""
    mock, name = Kube("uhp-mock"), unique("host")
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"ports": [{"port": 80}]}}
    endpoints = {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": [host_address()]}],
        "ports": [{"name": "", "port": port}],
    }
    mock("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": [service, endpoints]}))
    try:
        address = mock.get("service", name)["spec"]["clusterIP"]
        eventually(lambda: on_node(f"curl -sm 1 --noproxy '*' -o /dev/null -X HEAD -I http://{address} && echo up"))
        yield f"http://{name}.uhp-mock.svc"
    finally:
        mock("delete", "service,endpointslice", name, "--ignore-not-found")


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes
    at: float
    method: str


@contextlib.contextmanager
def serving(respond):
    """Yields its URL. `respond` takes each request, and returns a status and JSON."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("content-length") or 0))
            headers = {name.lower(): value for name, value in self.headers.items()}
            status, content = respond(Received(self.path, headers, body, time.monotonic(), self.command))
            raw = b"" if content is None else json.dumps(content).encode()
            with contextlib.suppress(ConnectionError):
                self.send_response_only(status)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(raw)))
                self.end_headers()
                self.wfile.write(raw)

        do_GET = do_POST = do_PUT = do_PATCH = answer  # noqa: N815

        def log_message(self, *_):
            pass

    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer((host_address(), 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with exposed(server.server_port) as url:
                yield url
        finally:
            server.shutdown()


def webhook(kube, url, **fields):
    secret = kube.secret("webhook-secret", use="harness", key=WEBHOOK_SECRET)
    return {"url": url, "secretRef": {"name": secret, "key": "key"}, **fields}


_webhooks = openai.OpenAI(api_key="unused", webhook_secret=WEBHOOK_SECRET).webhooks


def unwrap(received):
    """The event, as OpenAI's SDK verifies and reads it."""
    return _webhooks.unwrap(received.body, received.headers)
