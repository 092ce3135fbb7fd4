"""Sessions outlive their Pods."""

import json
from types import SimpleNamespace

import pytest

from support import GREETING, eventually, mark
from support.kube import reason
from support.stack import failing_blob_store, model_requests, operator_killed
from support.uhp import answer, citations, inline, refusal, tool_output, with_files

MAKE_TREE = r"""
    import os
    os.makedirs("empty/inner"); os.makedirs("locked"); os.makedirs("node_modules/dep")
    for name in [b"a b\n'c'", b"\xff\xfe", b"-rf", "é😀".encode(), b"locked/secret", b"node_modules/dep/index.js"]:
        open(name, "wb").write(name)
    open("large", "wb").write(os.urandom(9_000_000))
    os.link("large", "twin"); os.symlink("/etc/passwd", "outward"); os.symlink("nowhere", "dangling")
    os.mkfifo("pipe")
    os.chmod("-rf", 0o755); os.chmod("locked/secret", 0); os.chmod("locked", 0o555); os.chmod("empty/inner", 0)
    open(os.path.expanduser("~/.toolrc"), "w").write("kept")
"""
DESCRIBE_TREE = r"""
    cd /session/workspace; cat /session/home/.toolrc
    find . -mindepth 1 ! -type p -printf '%P %y %m %n %T@ %l\n' 2>/dev/null | sort | md5sum
    find . -type f -readable -exec md5sum {} + 2>/dev/null | sort | md5sum
"""
RESUME = [{"type": "resume"}]


@pytest.fixture(scope="module")
def restored(shared_kube, shared_api, shared_base):
    """A session with awkward files, before and after the loss of its Pod."""
    kube, api = shared_kube, shared_api
    word = mark()
    first = api.python(MAKE_TREE, after=api.run(word, harness=shared_base))
    old = kube.pod(first)
    before = kube.shell(old, DESCRIBE_TREE)
    kube.lose_pod(first)
    second = api.run("MOCK:recall", after=first)
    assert kube.pod(second) != old
    after = kube.shell(kube.pod(second), DESCRIBE_TREE)
    return SimpleNamespace(word=word, before=before, after=after, response=second, request=model_requests(word)[-1])


def test_a_new_pod_has_every_file(restored):
    assert restored.before.startswith("kept")
    assert restored.after == restored.before


def test_restored_files_are_not_cited_again(restored):
    assert citations(restored.response) == {}


def test_a_new_pod_has_the_whole_conversation(restored):
    assert restored.word in answer(restored.response)
    # The harness resumed its own conversation, tool calls and all, and was given no summary.
    sent = json.dumps(restored.request["body"])
    assert "base64 -d" in sent
    assert "one turn per line" not in sent


def test_repeated_pod_deletions_between_turns_lose_nothing(kube, api, base):
    words, latest = [], None
    ways = [kube.lose_pod, kube.delete_pod, lambda response: kube.delete_pod(response, "--wait=false")]
    for lose in [*ways, lambda response: kube.delete_pod(response, "--force", "--grace-period=0")]:
        words.append(mark())
        latest = api.shell(f"echo {words[-1]} | tee -a log", harness=base, after=latest)
        lose(latest)
    assert answer(api.run("MOCK:recall", after=latest)).split()[1:] == sorted(words)
    assert api.download(api.files(latest)["log"]).decode().split() == words


def test_an_idle_pod_saves_when_it_is_evicted(kube, api):
    first = api.run()
    pod = kube.pod(first)
    kube.shell(pod, "echo late >/session/workspace/late")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    path = f"/api/v1/namespaces/{kube.namespace}/pods/{pod}/eviction"
    kube("create", "--raw", path, "-f", "-", stdin=json.dumps(eviction))
    assert tool_output(api.shell("cat late", after=first)).strip() == "late"


def test_an_evicted_turn_resumes_with_its_files(kube, api, base):
    word, note = mark(), mark()
    running = api.start(f"{word} MOCK:sh<<echo half | tee work; sleep 300>>", harness=base)
    eventually(lambda: "sleep 300 " in kube.commands(kube.pod(running)))
    kube.delete_pod(running, "--wait=false")
    cut = api.finish(running, "failed")
    assert cut["error"]["detail"] == {"reason": "interrupted", "workspace": "kept", "effects_may_repeat": True}
    assert api.download(citations(cut)["work"]) == b"half\n"

    resumed = api.run([{"type": "resume", "note": f"{note} MOCK:sh<<cat work>>"}], after=cut)
    assert tool_output(resumed).strip() == "half"
    assert "cut off by the server" in json.dumps(model_requests(note)[0]["body"])
    assert word in answer(api.run("MOCK:recall", after=resumed))
    refusal(api.submit(RESUME, after=cut), 409, "resume_not_pending")
    assert api.read(cut) == cut


@pytest.mark.parametrize("left", ["lost", "checkpoint"])
def test_a_lost_turn_resumes_from_what_was_committed(kube, api, left):
    word = mark()
    earlier = api.shell("echo old | tee kept") if left == "checkpoint" else None
    running = api.start(with_files(f"{word} MOCK:slow", inline("sent", b"sent\n")), after=earlier)
    api.await_event(running)
    kube.lose_pod(running)
    cut = api.finish(running, "failed")
    assert cut["error"]["detail"]["workspace"] == left
    assert answer(cut).startswith("tick0 ")
    refusal(api.submit(after=cut, branch=True), 409, "branch_unavailable")

    task = kube.task("MOCK:sh<<cat *>>", continues=cut["id"], mode="Resume")
    resumed = api.read({"id": kube.await_task(task, "Completed")["status"]["responseId"]})
    assert tool_output(resumed).split() == (["old", "sent"] if earlier else ["sent"])
    assert "tick0" in json.dumps(model_requests(word)[-1]["body"])


def test_only_an_interrupted_response_can_be_resumed(api):
    done = api.run()
    refusal(api.submit(RESUME, after=done), 409, "resume_not_pending")
    refusal(api.submit(RESUME), 400, "invalid_input")
    for items in [RESUME * 2, [*RESUME, {"role": "user", "content": "hi"}]]:
        refusal(api.submit(items, after=done), 400, "invalid_input")
    assert [turn["id"] for turn in api.turns(done)] == [done["id"]]


def test_a_cancelled_turn_is_saved_too(kube, api):
    task = kube.task("MOCK:sh<<echo half | tee work; sleep 300>>")
    status = kube.await_task(task, "Running")["status"]
    eventually(lambda: "sleep 300 " in kube.commands(status["podName"]))
    cancelled = api.cancel({"id": status["responseId"]})
    assert list(api.files(cancelled)) == ["work"]
    assert eventually(lambda: kube.get("uhpt", task)["status"].get("artifacts"))[0]["path"] == "work"


def test_other_processes_stand_still_during_a_checkpoint(kube, api):
    writer = """
        import os
        if os.fork() == 0:
            os.setsid(); os.closerange(0, 3)
            files = [os.open(name, os.O_WRONLY | os.O_CREAT) for name in ("a", "z")]
            for count in range(10**9):
                for file in files:
                    os.pwrite(file, b"%12d" % count, 0)
        open("m", "wb").write(os.urandom(20_000_000))
    """
    first = api.python(writer)
    files = api.files(first)
    saved = [int(api.download(files[name])) for name in "az"]
    assert saved[0] - saved[1] in (0, 1)
    eventually(lambda: int(kube.shell(kube.pod(first), "cat /session/workspace/z")) > saved[1])


@pytest.fixture(scope="module")
def unsaved(shared_kube, shared_api):
    """Three turns, of which the second cannot store its checkpoint."""
    kube, api = shared_kube, shared_api
    first = api.shell("echo one | tee file")
    seen = SimpleNamespace(first_pod=kube.pod(first))
    with failing_blob_store(kube.namespace):
        task = kube.task(f"MOCK:sh<<echo two {mark()} | tee file>>", continues=first["id"])
        seen.task = kube.await_task(task, "Failed")
    seen.response = api.read({"id": seen.task["status"]["responseId"]})
    seen.stored = api.download(api.files(first)["file"])
    seen.stored_later = api.download(citations(api.run(after=seen.response))["file"])
    seen.last_pod = kube.pod(first)
    return seen


@pytest.mark.alone
def test_a_failed_upload_fails_the_turn(unsaved):
    assert reason(unsaved.task) == "CheckpointFailed"
    assert (unsaved.response["error"]["code"], answer(unsaved.response)) == ("uhpop_checkpoint_failed", GREETING)


@pytest.mark.alone
def test_a_failed_upload_keeps_the_last_checkpoint(unsaved):
    assert unsaved.stored == b"one\n"


@pytest.mark.alone
def test_the_same_pod_saves_the_work_after_a_failed_upload(unsaved):
    assert unsaved.stored_later.startswith(b"two")
    assert unsaved.last_pod == unsaved.first_pod


@pytest.mark.alone
def test_a_checkpoint_waits_for_a_killed_operator(kube, api):
    running = api.start("MOCK:sh<<head -c 300M /dev/urandom | tee big | md5sum>>")
    api.await_event(running)
    with operator_killed():
        pass
    response = api.finish(running)
    assert api.files(response)["big"]["bytes"] == 300 << 20
    kube.lose_pod(response)
    again = api.shell("md5sum big", after=response)
    assert tool_output(again).split()[0] == tool_output(response).split()[0]
    api.delete(f"/v1/sessions/{response['metadata']['session_id']}")
