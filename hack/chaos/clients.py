"""Clients that behave as the manual asks: they repeat a request with its key, and resume a stream."""

import json
import os
import random
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from chaos import simulation
from chaos.setups import Json, host_address
from chaos.webhooks import Receiver
from support import eventually, unique
from support.kube import TEST_LABEL, custom
from support.uhp import TERMINAL, Uhp, task_body

PATIENCE_SECONDS = 300
ENDED = {"Completed", "Incomplete", "Failed", "Cancelled"}


@dataclass
class Task:
    """What a client knows of a task that was accepted."""

    token: str
    writes_file: bool
    resource: str = ""
    response_id: str = ""
    events: list[Json] = field(default_factory=list)
    """As they came, over all connections."""
    last_status: Json | None = None
    """Of its resource, once that has been deleted."""

    @property
    def has_ended(self) -> bool:
        return bool(self.events) and self.events[-1]["type"] in TERMINAL

    @property
    def response(self) -> Json:
        response: Json = self.events[-1]["response"]
        return response


def patiently() -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.2)
    raise TimeoutError(f"no success in {PATIENCE_SECONDS} s")


def call(
    http: httpx.Client, method: str, path: str, body: Json | None = None, headers: dict[str, str] | None = None
) -> httpx.Response:
    """Until it gets an answer that is not an outage's."""
    for _ in patiently():
        try:
            reply = http.request(method, path, json=body, headers=headers)
        except httpx.TransportError:
            continue
        if reply.status_code < 429:
            break
    return reply


@contextmanager
def kubernetes() -> Iterator[httpx.Client]:
    """Much cheaper for each call than kubectl."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "api")
        quiet = subprocess.DEVNULL
        with subprocess.Popen(["kubectl", "proxy", "-u", socket], stdout=quiet, stderr=quiet) as proxy:
            try:
                eventually(socket.exists)
                transport = httpx.HTTPTransport(uds=str(socket))
                with httpx.Client(transport=transport, base_url="http://localhost", timeout=20) as http:
                    yield http
            finally:
                proxy.terminate()


@contextmanager
def effect_counter() -> Iterator[tuple[str, Counter[str]]]:
    """Counts side effects outside the Pod, where no restore can undo them."""
    effects: Counter[str] = Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            effects[self.path[1:]] += 1
            self.send_response_only(204)
            self.end_headers()

    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer((host_address(), 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{host_address()}:{server.server_port}", effects
        server.shutdown()


@dataclass
class Clients:
    cluster: httpx.Client
    harnesses: list[str]
    effects_url: str
    effects: Counter[str]
    webhooks: Receiver
    simulated_harness: str | None = None
    tasks: list[Task] = field(default_factory=list)
    breaking_answers: int = 0
    """How many of the next tasks get a provider that fails mid-stream."""
    flooding_logs: int = 0
    """How many of the next tasks say enough to rotate their Pod's log."""

    def __post_init__(self) -> None:
        self.api = Uhp.of_tenant()
        self.api.timeout = httpx.Timeout(15)
        self.tasks_path = f"/apis/uhp-operator.dev/v1alpha1/namespaces/{os.environ['UHP_NAMESPACE']}/harnesstasks"

    def next_task(self, dice: random.Random, harness: str, previous: Task | None) -> Task:
        kind, way, pause = dice.random(), dice.random(), dice.choice([0, 0.2, 1])
        task, text = (
            self.compose_script(kind, pause) if harness == self.simulated_harness else self.compose(kind, pause)
        )
        self.tasks.append(task)
        # An applied task fails if the one that it continues did.
        if way < 0.3 and (not previous or previous.response["status"] == "completed"):
            self.apply(task, {"input": text, "harness": harness, "continues": previous and previous.response_id})
        else:
            self.submit(task, task_body(text, harness, previous and previous.response, background=True))
        if way > 0.95:
            time.sleep(pause)
            call(self.api, "POST", f"/v1/responses/{task.response_id}/cancel").raise_for_status()
        self.follow(task)
        return task

    def start_long_task(self, harness: str, previous: Task) -> Task:
        """Returns once its side effect has run."""
        task = Task(unique("chaos"), writes_file=False)
        self.tasks.append(task)
        # Within the stall deadline, so that it completes unless a fault prevents that.
        text = f"MOCK:sh<<{self.effect(task.token)}; sleep 25>>"
        self.submit(task, task_body(text, harness, previous.response, background=True))
        eventually(lambda: self.effects[task.token], PATIENCE_SECONDS)
        return task

    def effect(self, token: str) -> str:
        return f"curl -sm 5 --noproxy '*' -X POST {self.effects_url}/{token}"

    def compose(self, kind: float, pause: float) -> tuple[Task, str]:
        token = unique("chaos")
        if self.breaking_answers > 0:
            self.breaking_answers -= 1
            return Task(token, writes_file=False), f"MOCK:break<<{token}>>"
        if self.flooding_logs > 0:
            self.flooding_logs -= 1
            return Task(token, writes_file=False), "MOCK:flood<<2500>>"
        if kind < 0.2:
            return Task(token, writes_file=False), "MOCK:count<<15>>"
        return Task(token, writes_file=True), f"MOCK:sh<<printf {token} >{token}; {self.effect(token)}; sleep {pause}>>"

    def compose_script(self, kind: float, pause: float) -> tuple[Task, str]:
        """A few stream for long enough to be moved between replicas."""
        token = unique("chaos")
        deltas = 40 if kind < 0.1 else int(pause * 10)
        effect = f"{self.effects_url}/{token}"
        return Task(token, writes_file=True), simulation.script(
            calls_model=True, file=token, effect=effect, deltas=deltas
        )

    def submit(self, task: Task, body: Json) -> None:
        # On a new connection, so that the Service picks any replica.
        reply = call(self.api, "POST", "/v1/responses", body, {"Idempotency-Key": task.token, "Connection": "close"})
        if not reply.is_success:
            raise RuntimeError(f"a task was refused: {reply.text}")
        task.response_id = reply.json()["id"]
        task.resource = task.response_id.replace("_", "-")

    def apply(self, task: Task, spec: Json) -> None:
        task.resource, resource = task.token, custom("HarnessTask", task.token, spec)
        resource["metadata"]["labels"] = {TEST_LABEL: "true"}
        call(self.cluster, "POST", self.tasks_path, resource)
        for _ in patiently():
            status = call(self.cluster, "GET", f"{self.tasks_path}/{task.token}").json().get("status", {})
            if "responseId" in status:
                task.response_id = status["responseId"]
                return
            if status.get("phase") in ENDED:
                raise RuntimeError(f"a task was refused: {status}")

    def follow(self, task: Task) -> None:
        for _ in patiently():
            seen = {"Last-Event-ID": str(task.events[-1]["sequence_number"])} if task.events else {}
            try:
                with self.api.stream("GET", f"/v1/responses/{task.response_id}?stream=true", headers=seen) as reply:
                    if reply.status_code < 429:
                        # Keep-alives would hold a stream that never ends open for ever.
                        deadline = time.monotonic() + PATIENCE_SECONDS
                        for line in reply.iter_lines():
                            if time.monotonic() > deadline:
                                break
                            task.events += [json.loads(line[6:])] if line.startswith("data: ") else []
            except (httpx.TransportError, json.JSONDecodeError):
                pass
            if task.has_ended:
                return
