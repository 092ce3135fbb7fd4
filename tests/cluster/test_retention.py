"""Suspension, limits and expiry, with times and sizes that a test can reach."""

import os
import time

import pytest

from support import eventually, mark
from support.kube import reason
from support.stack import chart_values, failing_blob_store, stored_blobs
from support.uhp import answer, citations, ok, refusal, session_path, tool_output, with_files

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module", autouse=True)
def platform():
    values = {
        "api": {"maxUploadBytes": 30_000_000},
        "sessions": {"idleSeconds": 2, "maxBytes": 20_000_000, "maxFiles": 2000, "maxHistoryBytes": 25_000_000},
        "retention": {"sessionSeconds": 25, "uploadSeconds": 6, "unstoredSeconds": 2},
    }
    with chart_values(values):
        yield


def has_pod(kube, response):
    return bool(kube.pods(response["metadata"]["session_id"]))


def test_an_idle_session_loses_nothing_with_its_pod(kube, api, base):
    word = mark()
    first = api.run(f"{word} MOCK:write", harness=base)
    kube.shell(kube.pod(first), "echo late >/session/workspace/late")
    eventually(lambda: not has_pod(kube, first))
    assert api.archive(first) == {"late": b"late\n", "out.txt": b"hello\n"}
    assert [turn["status"] for turn in api.turns(first)] == ["completed"]
    assert word in answer(api.run("MOCK:recall", after=first))


def test_a_session_that_cannot_be_saved_keeps_its_pod(kube, api):
    first = api.run()
    with failing_blob_store(kube.namespace):
        first = api.shell(f"echo {mark()} | tee unsaved", after=first, expect="failed")
        time.sleep(6)
        assert has_pod(kube, first)
    eventually(lambda: not has_pod(kube, first))
    assert list(api.files(first)) == ["unsaved"]


@pytest.mark.parametrize("command", ["truncate -s 21M big", "mkdir big; cd big; seq 2001 | xargs touch; cd .."])
def test_a_workspace_over_its_limit_fails_turns_until_it_is_mended(kube, api, command):
    failed = kube.await_task(kube.task(f"MOCK:sh<<echo a | tee small; {command}>>"), "Failed")
    assert reason(failed) == "WorkspaceTooLarge"
    response = api.read({"id": failed["status"]["responseId"]})
    assert response["error"]["code"] == "uhpop_workspace_too_large"
    assert list(citations(api.shell("rm -r big", after=response))) == ["small"]


def test_a_session_near_its_history_limit_forgets_its_oldest_checkpoints(kube, api):
    turns = [None]
    for _ in range(5):
        turns.append(api.shell("head -c 7M /dev/urandom | tee big | md5sum", after=turns[-1]))
    refusal(api.submit(after=turns[1], branch=True), 409, "branch_unavailable")
    refusal(api.get(citations(turns[1])["big"]["download_url"]), 404, "file_not_found")
    restored = api.shell("md5sum big", after=turns[-1], branch=True)
    assert tool_output(restored).split()[0] == tool_output(turns[-1]).split()[0]


def test_uploads_have_a_limit_and_expire(api):
    oversize = api.post("/v1/files", files={"file": ("big", bytes(30_000_001))})
    assert refusal(oversize, 413, "file_too_large")["detail"] == {"max_bytes": 30_000_000}
    upload = api.upload("big", bytes(30_000_000))
    refusal(api.submit(with_files("hi", {"type": "input_file", "file_id": upload["id"]})), 413, "file_too_large")
    eventually(lambda: refusal(api.get(f"/v1/files/{upload['id']}"), 404, "file_not_found"))


def test_an_unstored_task_leaves_nothing(api):
    before = stored_blobs()
    response = api.shell(f"echo {mark()} | tee out", store=False)
    assert stored_blobs() - before
    eventually(lambda: not stored_blobs() - before)
    refusal(api.get(citations(response)["out"]["download_url"]), 404, "file_not_found")


def test_expiry_takes_a_session_but_not_a_skill_in_use(api, create_harness):
    files = [{"path": "SKILL.md", "content": os.urandom(9000).hex()}]
    harness = ok(create_harness(skills=[{"name": "s", "files": files}]))
    before = stored_blobs()
    response = api.shell(f"echo {mark()} | tee out")
    eventually(lambda: refusal(api.get(session_path(response)), 404, "session_expired"))
    refusal(api.submit(after=response), 404, "session_expired")
    refusal(api.get(f"/v1/responses/{response['id']}"), 404, "response_not_found")
    eventually(lambda: not stored_blobs() - before)
    assert ok(api.get(f"/v1/harnesses/{harness['id']}/skills/s/files"))["files"] == files
