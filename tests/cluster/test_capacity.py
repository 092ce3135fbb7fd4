"""A tenant with room for two Pods and two waiting tasks. Its operator exports traces too."""

import base64
import json
import os

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from support import eventually, mark
from support.environments import Environment
from support.kube import Kube
from support.stack import SYSTEM, chart_values, mock_requests, model_requests, operator_metric, upgrade
from support.uhp import Uhp, answer, ok, refusal

pytestmark = pytest.mark.alone

SMALL = Kube("team-b")
SMALL_LIMITS = {"namespace": "team-b", "maxPods": 2, "maxQueuedTasks": 2}


@pytest.fixture(scope="module", autouse=True)
def platform():
    variables = {
        "OTEL_EXPORTER_OTLP_HEADERS": f"x-api-key={os.environ['UHP_PROVIDER_KEY']}",
        "OTEL_BSP_SCHEDULE_DELAY": "200",
    }
    values = {
        "tenants": [{"namespace": "team-a"}, SMALL_LIMITS],
        "tracing": {"endpoint": "http://mock-model.uhp-mock.svc:8080"},
        "extraEnv": [{"name": name, "value": value} for name, value in variables.items()],
    }
    with chart_values(values):
        yield
    SMALL.clear()


def test_tasks_queue_in_order_up_to_a_bound(other_api):
    def start(text):
        return other_api.start(text, harness="builtin")

    def task(response):
        return response["id"].replace("_", "-")

    word = mark()
    running = [start(f"{word} MOCK:slow") for _ in range(2)]
    for response in running:
        other_api.await_event(response)
    withdrawn, second = start("hi"), start("MOCK:count<<5>>")
    SMALL.await_task(task(second), "Queued")
    full = other_api.submit(harness="builtin")
    refusal(full, 503, "harness_unavailable")
    assert int(full.headers["retry-after"]) > 0
    assert operator_metric("uhp_queued_tasks", tenant="team-b") == 2
    applied = SMALL.task(harness="builtin")
    SMALL.await_task(applied, "QueueFull")

    other_api.cancel(withdrawn)
    SMALL.await_task(applied, "Queued")
    other_api.cancel(running[0])
    other_api.await_event(second)
    assert SMALL.get("uhpt", applied)["status"]["phase"] == "Pending"
    other_api.finish(second)
    SMALL.await_task(applied, "Completed")

    # It gave its Pod to the waiting tasks, and lost nothing.
    assert SMALL.pods(running[0]["metadata"]["session_id"]) == []
    assert word in answer(other_api.run("MOCK:recall", after=running[0]))
    assert other_api.cancel(running[1])["status"] == "cancelled"


def test_a_backlog_leaves_the_api_room_at_the_front_of_the_queue(other_api):
    backlog = [SMALL.task("MOCK:slow", harness="builtin") for _ in range(5)]
    for name, state in zip(backlog, ["Running", "Running", "Queued", "QueueFull", "QueueFull"], strict=True):
        SMALL.await_task(name, state)
    interactive = other_api.start(harness="builtin")
    SMALL.await_task(interactive["id"].replace("_", "-"), "Queued")
    SMALL.patch("uhpt", backlog[0], {"cancel": True})
    other_api.finish(interactive)
    SMALL.clear()


class TestStorageQuota:
    """The tenant has filled its quota with one upload."""

    @pytest.fixture(scope="class")
    @classmethod
    def filler(cls):
        with Uhp(os.environ["UHP_OTHER_API_KEY"]) as api:
            upload = api.upload("filler", os.urandom(3_000_000))
            quota = ok(api.get("/v1/usage"))["storage"]["used_bytes"] - 1_000_000
            tenants = [{"namespace": "team-a"}, {**SMALL_LIMITS, "maxStorageBytes": quota}]
            upgrade({"tenants": tenants}, "--reuse-values")
            eventually(lambda: ok(api.get("/v1/usage"))["storage"]["max_bytes"] == quota)
            return upload

    def test_memories_and_environments_take_no_more(self, filler, other_api):
        refusal(other_api.post("/v1/memories", json={"name": "full"}), 429, "quota_exhausted")
        with Environment(other_api) as environment:
            refusal(other_api.put(f"{environment.path}/files/a", content=b"a"), 429, "quota_exhausted")
            refusal(other_api.post(f"{environment.path}/build"), 429, "quota_exhausted")

    def test_a_new_task_is_refused(self, filler, other_api):
        detail = refusal(other_api.submit(harness="builtin"), 429, "quota_exhausted")["detail"]
        assert detail["used_bytes"] > detail["max_bytes"]

    def test_an_upload_is_refused(self, filler, other_api):
        refusal(other_api.post("/v1/files", files={"file": ("a", b"more")}), 429, "quota_exhausted")

    def test_a_skill_that_would_be_stored_is_refused(self, filler, other_api):
        skill = {"name": "large", "files": [{"path": "SKILL.md", "content": "x" * 10_000}]}
        refusal(other_api.post("/v1/harnesses", json={"base": "builtin", "skills": [skill]}), 429, "quota_exhausted")

    def test_the_use_shows_in_a_harnesses_status(self, filler):
        shown = eventually(lambda: SMALL.read("harnesses", "builtin")["status"].get("storage"))
        assert shown["usedBytes"] > shown["maxBytes"]

    def test_the_use_shows_in_the_metrics(self, filler):
        eventually(lambda: operator_metric("uhp_storage_bytes", tenant="team-b") > filler["bytes"])

    def test_an_applied_task_waits_until_something_is_deleted(self, filler, other_api):
        name = SMALL.task(harness="builtin")
        SMALL.await_task(name, "StorageQuotaExceeded")
        ok(other_api.delete(f"/v1/files/{filler['id']}"))
        SMALL.await_task(name, "Completed")


def test_a_request_can_be_traced_to_the_model_without_its_prompt(api):
    word, trace, caller = mark(), os.urandom(16).hex(), os.urandom(8).hex()
    headers = {"traceparent": f"00-{trace}-{caller}-01", "x-request-id": (request_id := mark())}
    reply = api.submit(word, harness="builtin", headers=headers)
    assert reply.headers["x-request-id"] == request_id

    def lineage():
        exports = [base64.b64decode(request["body"]["base64"]) for request in mock_requests("/v1/traces")]
        assert word.encode() not in b"".join(exports)
        batches = (batch for export in exports for batch in ExportTraceServiceRequest.FromString(export).resource_spans)
        spans = {span.span_id.hex(): span for batch in batches for scope in batch.scope_spans for span in scope.spans}
        _, sent_trace, parent, _ = model_requests(word)[0]["headers"]["traceparent"].split("-")
        names = []
        while parent != caller:
            assert (sent_trace, parent in spans) == (trace, True)
            names.append(spans[parent].name)
            parent = spans[parent].parent_span_id.hex()
        return names

    assert eventually(lineage) == [f"chat {reply.json()['model']}", "task", "POST /v1/responses"]
    log = SYSTEM("logs", "deployment/uhp-operator").stdout
    ours = [line for line in map(json.loads, log.splitlines()) if line.get("span", {}).get("request_id") == request_id]
    assert [line.get("response") for line in ours] == [reply.json()["id"], None]
    assert [
        secret for secret in (word, os.environ["UHP_API_KEY"], os.environ["UHP_PROVIDER_KEY"]) if secret in log
    ] == []
