"""UHP's class Core."""

import hashlib
import json

import httpx
import pytest

from support import GREETING, eventually, mark, unique
from support.uhp import Uhp, answer, ok, refusal, task_body, whole

VERSIONS = ["2026-10-19", "2026-10-04", "2026-09-28", "2026-09-12", "2026-08-11"]


def test_discovery_lists_the_versions(anyone):
    assert ok(anyone.get("/v1/uhp"))["versions"] == VERSIONS


def test_each_listed_version_can_be_asked_for(anyone):
    for version in VERSIONS:
        assert anyone.get("/v1/uhp", headers={"UHP-Version": version}).headers["uhp-version"] == version


def test_an_unknown_version_is_refused_with_the_known_ones(anyone):
    error = refusal(anyone.get("/v1/uhp", headers={"UHP-Version": "1999"}), 400, "unsupported_protocol_version")
    assert error["detail"]["supported"] == VERSIONS


def test_a_key_works_until_its_secret_goes(kube, anyone):
    refusal(anyone.get("/v1/harnesses"), 401, "missing_credential")
    key = mark()
    with Uhp(key) as client:
        refusal(client.get("/v1/harnesses"), 401, "invalid_credential")
        secret = kube.secret(unique("key"), use="api-key", sha256=hashlib.sha256(key.encode()).hexdigest())
        eventually(lambda: client.get("/v1/harnesses").is_success, 5)
        kube("delete", "secret", secret)
        eventually(lambda: refusal(client.get("/v1/harnesses"), 401, "invalid_credential"), 1)


def test_models_are_available_only_to_bases_that_speak_their_api(api):
    listing = ok(api.get("/v1/harnesses/codex/models"))
    available = {model["id"]: model["available"] for model in listing["models"]}
    assert (listing["default"], available["gpt-5.4"], available["claude-sonnet-4-6"]) == ("gpt-5.4", True, False)
    for model in ["claude-sonnet-4-6", "nonesuch"]:
        assert model in refusal(api.submit(harness="codex", model=model), 422, "model_unavailable")["message"]


SAID = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "a\u2028b <i>"}]


@pytest.fixture(scope="module")
def finished(shared_api):
    return shared_api.run(SAID, metadata={"ticket": "7"}, tools=[], temperature=1)


def test_a_response_keeps_the_callers_metadata(finished):
    assert finished["metadata"]["ticket"] == "7"


def test_fields_without_effect_are_named(finished):
    assert finished["metadata"]["ignored_fields"] == ["tools", "temperature"]


def test_a_finished_task_streams_again(api, finished):
    assert api.finish(finished) == finished


def test_a_tasks_input_reads_back(api, finished):
    inputs = ok(api.get(f"/v1/responses/{finished['id']}/input_items"))["data"]
    assert [{"role": item["role"], "content": item["content"][0]["text"]} for item in inputs] == SAID


def test_cancelling_a_finished_task_changes_nothing(api, finished):
    assert api.cancel(finished) == finished


def test_a_deleted_response_is_gone(api):
    response = api.run()
    path = f"/v1/responses/{response['id']}"
    assert ok(api.delete(path))["deleted"] is True
    refusal(api.get(path), 404, "response_not_found")
    refusal(api.submit(after=response), 404, "response_not_found")


def test_a_session_takes_one_task_at_a_time_on_one_harness(api):
    running = api.start("MOCK:slow")
    refusal(api.submit(after=running), 409, "session_busy")
    session = running["metadata"]["session_id"]
    assert ok(api.post(f"/v1/sessions/{session}/cancel"))["status"] == "cancelled"
    api.finish(running, "cancelled")
    refusal(api.submit(after=running, harness="codex"), 409, "harness_mismatch")
    following = api.run(after=running)
    assert (following["previous_response_id"], following["metadata"]["session_id"]) == (running["id"], session)


def test_deleting_a_response_does_not_stop_its_task(kube, api):
    running = api.start("MOCK:count<<10>>")
    ok(api.delete(f"/v1/responses/{running['id']}"))
    kube.await_task(running["id"].replace("_", "-"), "Completed")


def test_a_dropped_stream_resumes_both_ways(api):
    stream = api.run_streamed("MOCK:count<<20>>")
    seen = [next(stream) for _ in range(4)]
    stream.close()
    running = seen[0]["response"]
    rest = list(api.follow(running, headers={"Last-Event-ID": "3"}))
    assert whole(seen + rest)["status"] == "completed"
    assert list(api.follow(running, starting_after=3)) == rest
    assert list(api.follow(running, starting_after=9999)) == []


def test_a_dropped_blocking_call_does_not_stop_its_task(kube, api):
    before = {task["metadata"]["name"] for task in kube.items("uhpt")}
    with pytest.raises(httpx.ReadTimeout):
        api.post("/v1/responses", json=task_body("MOCK:count<<20>>"), timeout=1)
    (name,) = {task["metadata"]["name"] for task in kube.items("uhpt")} - before
    kube.await_task(name, "Completed")


def test_a_quiet_stream_is_kept_alive(api):
    with api.stream("POST", "/v1/responses", json=task_body("MOCK:sh<<sleep 3>>", stream=True)) as reply:
        lines = list(reply.iter_lines())
    assert ": keep-alive" in lines
    assert answer(json.loads(lines[-2].removeprefix("data: "))["response"]) == GREETING


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("GET", "/v1/nowhere", b"", 404, "uhpop_route_not_found"),
        ("PATCH", "/v1/responses", b"", 405, "uhpop_method_not_allowed"),
        ("GET", "/v1/responses/x?starting_after=soon", b"", 400, "invalid_input"),
        ("GET", "/v1/responses/%ff", b"", 400, "invalid_input"),
        ("POST", "/v1/responses", b"", 400, "invalid_input"),
        ("POST", "/v1/responses", b'{"input": "\xff"}', 400, "invalid_input"),
        ("POST", "/v1/responses", b'{"input": "hi", "max_step": 0}', 400, "invalid_input"),
        pytest.param("POST", "/v1/responses", b"[" * 100_000, 400, "invalid_input", id="deep"),
        pytest.param("POST", "/v1/responses", b" " * (64 << 20), 413, "file_too_large", id="large"),
    ],
)
def test_every_refusal_has_the_envelope(api, method, path, body, status, code):
    refusal(api.request(method, path, content=body), status, code)
