"""Harness and HarnessTask, as kubectl sees them."""

import json
from types import SimpleNamespace

import pytest

from support import GREETING, ROOT, eventually, mark, unique
from support.kube import condition, custom, reason
from support.stack import operator_killed
from support.uhp import answer, ok, tool_output


@pytest.fixture(scope="module")
def applied(shared_kube, shared_api):
    """A completed task, as each side shows it."""
    kube = shared_kube
    name = kube.task("MOCK:sh<<echo from $(uname -n)>>", harness="builtin")
    task = kube.await_task(name, "Completed")
    response = shared_api.read({"id": task["status"]["responseId"]})
    row = kube("get", "htask", name).stdout.splitlines()[1]
    events = eventually(lambda: "Completed" in (found := kube.events(name)) and found)
    return SimpleNamespace(name=name, task=task, response=response, pod=kube.pod(response), row=row, events=events)


def test_an_applied_tasks_status_has_its_result(applied):
    status = applied.task["status"]
    assert condition(applied.task, "Succeeded")["status"] == "True"
    assert status["output"] == GREETING
    assert status["usage"]["totalTokens"] == 220
    assert status["startTime"] <= status["completionTime"]


def test_an_applied_task_is_a_response_too(applied):
    status = applied.task["status"]
    assert applied.response["metadata"]["session_id"] == status["sessionId"]
    assert applied.response["model"] == status["model"]


def test_an_applied_task_names_the_pod_that_ran_it(applied):
    assert applied.task["status"]["podName"] == applied.pod
    assert f"from {applied.pod}" in tool_output(applied.response)


def test_a_completed_task_has_an_event(applied):
    assert applied.events["Completed"]["type"] == "Normal"


def test_kubectl_lists_a_tasks_outcome(applied):
    assert applied.row.split()[:5] == [applied.name, "builtin", "Completed", "Completed", "220"]


def test_an_api_task_has_a_resource_without_its_text(kube, api):
    secret = mark()
    response = api.run(f"{secret} MOCK:recall")
    task = kube.await_task(response["id"].replace("_", "-"), "Completed")
    assert task["status"]["responseId"] == response["id"]
    assert task["spec"]["ttlSecondsAfterFinished"] == 3600
    assert secret in answer(response)
    assert secret not in json.dumps(task)


def test_a_task_waits_for_the_session_that_it_continues(kube):
    first, word = unique(), mark()
    second = kube.task("MOCK:recall", continues=first)
    kube.await_task(second, "TaskNotFound")
    kube.task(f"{word} MOCK:count<<20>>", name=first)
    kube.await_task(second, "WaitingForTask")
    after = kube.await_task(second, "Completed")["status"]
    before = kube.get("uhpt", first)["status"]
    assert word in after["output"]
    assert (after["sessionId"], after["podName"]) == (before["sessionId"], before["podName"])


def test_continues_takes_a_response_id(kube, api):
    running = api.start("MOCK:count<<20>>")
    tasks = [kube.task(continues=running["id"]) for _ in range(2)]
    sessions = {kube.await_task(name, "Completed")["status"]["sessionId"] for name in tasks}
    assert sessions == {running["metadata"]["session_id"]}


def test_a_task_fails_with_the_one_it_waited_for(kube):
    second = kube.task(continues=kube.task("MOCK:401"))
    assert reason(kube.await_task(second, "Failed")) == "PreviousTaskFailed"


def test_a_task_waits_for_its_harness(kube):
    harness = unique("h")
    name = kube.task(harness=harness)
    waiting = kube.await_task(name, "HarnessNotFound")
    assert waiting["status"]["phase"] == "Pending"
    assert harness in condition(waiting, "Succeeded")["message"]
    assert eventually(lambda: kube.events(name).get("HarnessNotFound"))["type"] == "Warning"
    kube.harness(name=harness)
    kube.await_task(name, "Completed")


@pytest.mark.parametrize(
    "how", ["cancel", "delete", pytest.param("delete while the operator is down", marks=pytest.mark.alone)]
)
def test_withdrawing_a_task_stops_its_command(kube, api, how):
    name = kube.task("MOCK:sh<<sleep 301>>")
    status = kube.await_task(name, "Running")["status"]
    eventually(lambda: "sleep 301 " in kube.commands(status["podName"]))
    if how == "cancel":
        kube.patch("uhpt", name, {"cancel": True})
        kube.await_task(name, "Cancelled")
    elif how == "delete":
        kube("delete", "uhpt", name)
    else:
        with operator_killed():
            kube("delete", "uhpt", name)
    api.finish({"id": status["responseId"]}, "cancelled")
    eventually(lambda: "sleep 301 " not in kube.commands(status["podName"]))


def test_deleting_a_harness_lets_its_turn_finish(kube, api):
    harness = kube.harness()
    running = api.start("MOCK:count<<10>>", harness=harness)
    kube("delete", "uhph", harness)
    api.finish(running)


def test_a_ttl_removes_only_the_resource(kube, api):
    name = kube.task(ttlSecondsAfterFinished=3)
    response = {"id": kube.await_task(name, "Completed")["status"]["responseId"]}
    eventually(lambda: kube.get("uhpt", name) is None)
    assert answer(api.read(response)) == GREETING


def test_a_harness_on_an_unknown_base_is_stalled(kube):
    broken = kube.get("uhph", kube.harness(base="nonesuch"))
    assert (condition(broken, "Ready")["status"], condition(broken, "Stalled")["reason"]) == ("False", "UnknownBase")
    assert "claude-code" in condition(broken, "Ready")["message"]


def test_a_ready_harness_is_served_by_its_id(kube, api):
    harness = kube.get("uhph", kube.harness(displayName="Réviseur <1>"))
    assert condition(harness, "Ready")["status"] == "True"
    assert ok(api.get(f"/v1/harnesses/{harness['status']['id']}"))["name"] == "Réviseur <1>"


def test_a_harness_that_is_made_again_keeps_its_id(kube, api):
    name = kube.harness()
    before = kube.get("uhph", name)["status"]["id"]
    kube("delete", "uhph", name)
    kube.harness(name=name)
    assert ok(api.get(f"/v1/harnesses/{name}"))["id"] == before


@pytest.mark.parametrize(
    ("kind", "spec", "complaint"),
    [
        ("Harness", {}, "spec.base"),
        ("Harness", {"base": "codex", "maxStep": 0}, "spec.maxStep"),
        ("Harness", {"base": "codex", "env": [{"name": "A"}]}, "either value or valueFrom"),
        ("Harness", {"base": "codex", "env": [{"name": "UHP_RUNNER_X", "value": ""}]}, "reserved"),
        ("HarnessTask", {}, "input is required"),
        ("HarnessTask", {"input": " \n"}, "must not be blank"),
        ("HarnessTask", {"input": "hi", "continues": "invalid"}, "cannot continue itself"),
    ],
)
def test_the_api_server_refuses_a_bad_spec(kube, kind, spec, complaint):
    refused = kube("create", "-f", "-", stdin=json.dumps(custom(kind, "invalid", spec)), check=False)
    assert complaint in refused.stderr


def test_specs_are_immutable_where_they_must_be(kube):
    task = kube.task(harness="absent")
    for kind, name, change, complaint in [
        ("uhph", kube.harness(), {"base": "codex"}, "base is immutable"),
        ("uhpt", task, {"input": "other"}, "input is immutable"),
        ("uhpt", task, {"model": "added"}, "model is immutable"),
        ("uhpt", task, {"harness": None}, "harness is immutable"),
    ]:
        assert complaint in kube.patch(kind, name, change, check=False).stderr
    kube.patch("uhpt", task, {"cancel": True})
    kube.await_task(task, "Cancelled")
    assert "cannot be taken back" in kube.patch("uhpt", task, {"cancel": False}, check=False).stderr


def test_the_samples_are_valid(kube):
    assert kube("apply", "--dry-run=server", "-f", ROOT / "config/samples").stdout


def test_every_field_is_explained(kube):
    for plural in ["harnesses", "harnesstasks", "harnessbatches", "harnesstriggers"]:
        definition = kube.get("crd", f"{plural}.uhp-operator.dev")["spec"]
        for part in ["spec", "status"]:
            fields = definition["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part]["properties"]
            assert [name for name, field in fields.items() if not field.get("description")] == []
    assert "session" in kube("explain", "harnesstask.spec.continues").stdout


@pytest.fixture
def lax_crds(kube):
    """Lets in a negative maxStep, as the CRDs of another version might."""

    def set_minimum(value):
        path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/maxStep/minimum"
        change = json.dumps([{"op": "replace", "path": path, "value": value}])
        for plural in ["harnesses", "harnesstasks"]:
            kube("patch", "crd", f"{plural}.uhp-operator.dev", "--type", "json", "-p", change)

    set_minimum(-1)
    yield
    set_minimum(1)


@pytest.mark.alone
@pytest.mark.usefixtures("lax_crds")
def test_an_undecodable_object_stops_nothing_else(kube, api):
    harness = eventually(lambda: kube.apply(custom("Harness", "undecodable", {"base": "codex", "maxStep": -1})))
    task = eventually(lambda: kube.task(maxStep=-1))
    for name in [harness, task]:
        eventually(lambda name=name: "Undecodable" in kube.events(name))
    # A new operator meets them in its first list.
    with operator_killed():
        healthy = kube.task()
    kube.await_task(healthy, "Completed")
    assert len(ok(api.get("/v1/harnesses"))["harnesses"]) >= 2
