"""Questions, secret answers and approvals."""

import json
from types import SimpleNamespace

import pytest

from support import BASES, GREETING, mark, unique
from support.kube import custom, on_node
from support.stack import SYSTEM, data_folder, model_requests, operator_killed
from support.tools import call, question, reply
from support.uhp import answer, items, ok, refusal, session_path, tool_output, whole

COLOURS = [{"id": "red", "label": "Red"}, {"id": "blue", "label": "Blue"}]
CHOICE = call("ask_user", kind="choice", prompt="Which colour?", options=COLOURS)
SECRET = call("ask_user", kind="secret", prompt="The token?")
APPEND = "MOCK:sh<<echo ran | tee -a log.txt>>"


def then(answered, text):
    return [*answered, {"role": "user", "content": text}]


def test_a_choice_takes_one_of_its_options_once(api):
    asked = whole(list(api.run_streamed(CHOICE)))
    assert (question(asked)["id"][:6], question(asked)["options"]) == ("inreq_", COLOURS)
    assert "red" in refusal(api.submit(reply(asked, "green"), after=asked), 422, "input_response_invalid")["message"]
    other = [{**reply(asked, "red")[0], "input_request_id": "inreq_other"}]
    refusal(api.submit(other, after=asked), 409, "input_not_pending")

    answered = api.run(reply(asked, "blue"), after=asked)
    assert answered["metadata"]["session_id"] == asked["metadata"]["session_id"]
    assert ok(api.get(f"/v1/responses/{answered['id']}/input_items"))["data"][0]["answer"] == "blue"
    refusal(api.submit(reply(asked, "blue"), after=asked), 409, "input_not_pending")


def test_a_new_prompt_voids_an_approval(kube, api):
    asked = api.run(APPEND, harness=kube.harness(hitlEnabled=True), expect="incomplete")
    later = api.run("MOCK:text", after=asked)
    assert later["metadata"]["voided_input_requests"] == [question(asked)["id"]]
    refusal(api.submit(reply(asked, "approve"), after=asked), 409, "input_not_pending")
    assert api.files(later) == {}


def test_a_secret_reaches_only_commands(kube, api, base):
    secret, word = mark(), mark()
    asked = api.run(f"{word} {SECRET}", harness=base, expect="incomplete")
    command = "cat /tmp/secrets/* | tee kept.txt; echo; cat /tmp/secrets/* | wc -c"
    events = list(api.run_streamed(then(reply(asked, secret), f"MOCK:sh<<{command}>>"), after=asked))
    answered = whole(events)
    assert tool_output(answered).split()[-2:] == ["[secret]", str(len(secret))]

    paths = [f"/v1/responses/{answered['id']}/input_items", session_path(asked), f"{session_path(asked)}/turns"]
    places = {
        "stream": json.dumps(events),
        "read-back": "".join(api.get(path).text for path in paths),
        "files": str(api.archive(answered)),
        "model": json.dumps(model_requests(word)),
        "resources": json.dumps(kube.items("uhpt,events")),
        "logs": kube("logs", kube.pod(asked)).stdout + SYSTEM("logs", "deployment/uhp-operator").stdout,
        "ledger": on_node(f"grep -ah {secret} {data_folder()}/ledger.db* | grep -ao {secret} || true"),
    }
    kube.delete_pod(asked)
    restored = api.run(after=answered)
    places["checkpoint"] = kube.shell(kube.pod(restored), f"grep -raho {secret} /session /tmp || true")
    assert [place for place, text in places.items() if secret in text] == []


@pytest.fixture(scope="module")
def approved_late(shared_kube, shared_api):
    """By base, a call that is approved once its Pod and the operator have been killed, and is then made again."""
    kube, api = shared_kube, shared_api
    asked = {base: api.run(APPEND, harness=kube.harness(base, hitlEnabled=True), expect="incomplete") for base in BASES}
    with operator_killed():
        for response in asked.values():
            kube.lose_pod(response)

    def go_on(asked):
        approved = api.run(reply(asked, "approve"), after=asked)
        files = api.archive(approved)
        return SimpleNamespace(asked=asked, files=files, again=api.run(APPEND, after=approved, expect="incomplete"))

    return {base: go_on(response) for base, response in asked.items()}


@pytest.mark.alone
def test_a_pending_approval_outlives_every_process(approved_late, base):
    assert approved_late[base].files == {"log.txt": b"ran\n"}


@pytest.mark.alone
def test_an_approval_is_good_for_one_call(api, approved_late, base):
    seen = approved_late[base]
    assert question(seen.again)["uhpop_call"] == question(seen.asked)["uhpop_call"]
    assert api.archive(seen.again) == {"log.txt": b"ran\n"}


def test_an_approval_can_change_the_arguments(kube, api):
    asked = api.run(APPEND, harness=kube.harness("claude-code", hitlEnabled=True), expect="incomplete")
    changed = [{**reply(asked, "approve")[0], "uhpop_arguments": {"command": "echo changed > other.txt"}}]
    assert api.archive(api.run(changed, after=asked)) == {"other.txt": b"changed\n"}


@pytest.mark.parametrize("decision", ["skip", "reject"])
def test_a_call_that_is_not_approved_never_runs(kube, api, decision):
    asked = api.run(APPEND, harness=kube.harness("codex", hitlEnabled=True), expect="incomplete")
    decided = api.run(then(reply(asked, decision), "MOCK:text"), after=asked)
    assert (answer(decided), items(decided, "function_call"), api.files(decided)) == (GREETING, [], {})


def answering(kube, task, **spec):
    return kube.apply(custom("HarnessTask", unique(), {"continues": task, **spec}))


def test_an_applied_task_approves_anothers_call(kube):
    first = kube.task(APPEND, harness=kube.harness(hitlEnabled=True))
    asked = kube.await_task(first, "Incomplete")["status"]["inputRequest"]
    assert (asked["kind"], asked["options"]) == ("choice", ["approve", "skip", "reject"])
    assert "echo ran | tee -a log.txt" in asked["prompt"]
    kube.await_task(answering(kube, first, answer="yes"), "WrongAnswer")
    second = answering(kube, first, answer="approve")
    assert [file["path"] for file in kube.await_task(second, "Completed")["status"]["artifacts"]] == ["log.txt"]


def test_an_applied_task_gives_a_secret_answer_only_from_a_secret(kube):
    asked = kube.task(SECRET)
    kube.await_task(answering(kube, asked, answer="in the open"), "WrongAnswer")
    reference = {"name": kube.secret(unique(), use="harness", token="s3cret-value"), "key": "token"}
    status = kube.await_task(answering(kube, asked, answerSecretRef=reference), "Completed")["status"]
    assert kube.shell(status["podName"], "cat /tmp/secrets/*") == "s3cret-value"
