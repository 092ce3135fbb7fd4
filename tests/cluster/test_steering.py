"""Messages that are added to a running task: folded in or run next, and never lost or run twice."""

import json

import pytest

from support import eventually, mark, unique
from support.credentials import as_key, as_user
from support.stack import model_requests, operator_killed
from support.tools import call
from support.uhp import answer, installed_bases, ok, refusal, session_path

CAN_STEER = {"builtin", "claude-code", "codex", "pi"}
COMMAND_BEGINS = "response.function_call_arguments.done"


@pytest.fixture(params=sorted(installed_bases()))
def base(request):
    """Each adapter steers in its own way, or not at all."""
    return request.param


def send(api, response, text, **headers):
    return api.post(f"/v1/responses/{response['id']}/messages", json={"input": text}, headers=headers)


def messages(api, response):
    return ok(api.get(f"{session_path(response)}/messages"))["messages"]


def taken(api, response, message):
    """The message, once it has left the queue."""

    def has_left():
        (found,) = (each for each in messages(api, response) if each["id"] == message["id"])
        return found["status"] != "queued" and found

    return eventually(has_left)


def times_told(word):
    """How often the latest request that has the word has it."""
    return json.dumps(model_requests(word)[-1]).count(word)


def test_a_message_reaches_the_model_once_in_the_running_task_or_as_the_next(api, base):
    word = mark()
    running = api.start("MOCK:sh<<sleep 3>>", harness=base)
    api.await_event(running, COMMAND_BEGINS)
    message = ok(send(api, running, word, **{"Idempotency-Key": word}))
    assert ok(send(api, running, word, **{"Idempotency-Key": word}))["id"] == message["id"]
    api.finish(running)
    message = taken(api, running, message)
    api.finish({"id": message["response_id"]})
    turns = api.turns(running)
    if base in CAN_STEER:
        assert (message["status"], [turn.get("messages") for turn in turns]) == ("delivered", [[word]])
    else:
        assert (message["status"], [turn["user"] for turn in turns[1:]]) == ("started", [word])
    assert times_told(word) == 1
    assert word in answer(api.run("MOCK:recall", after=running))


def test_a_message_during_the_last_answer_is_answered_too(api, base):
    word = mark()
    running = api.start("MOCK:count<<20>>", harness=base)
    api.await_event(running)
    message = ok(send(api, running, f"MOCK:say<<{word}>>"))
    api.finish(running)
    assert answer(api.finish({"id": taken(api, running, message)["response_id"]})) == word
    assert answer(api.run("MOCK:say<<next>>", after=running)) == "next"


@pytest.mark.parametrize("task", ["MOCK:sh<<sleep 2>>", "MOCK:count<<20>>"], ids=["command", "answer"])
def test_messages_in_quick_succession_each_reach_the_model_once(api, base, task):
    words = [mark() for _ in range(3)]
    running = api.start(task, harness=base)
    api.await_event(running, COMMAND_BEGINS if "sh<<" in task else "response.output_text.delta")
    sent = [ok(send(api, running, word)) for word in words]
    api.finish(running)
    for message in sent:
        api.finish({"id": taken(api, running, message)["response_id"]})
    assert [times_told(word) for word in words] == [1, 1, 1]


def test_a_message_that_a_cancelled_task_never_read_is_told_to_the_next(api, base):
    word = mark()
    running = api.start("MOCK:sh<<sleep 60>>", harness=base)
    api.await_event(running, COMMAND_BEGINS)
    message = ok(send(api, running, word))
    if base in CAN_STEER:
        assert taken(api, running, message)["status"] == "delivered"
    api.cancel(running)
    list(api.follow({"id": taken(api, running, message)["response_id"]}))
    assert word in answer(api.run("MOCK:recall", after=running))


def test_messages_wait_for_an_answer_and_then_run_in_order_unless_withdrawn(api):
    asked = api.run(call("ask_user", kind="text", prompt="Which?"), expect="incomplete")
    first, withdrawn, last = (ok(send(api, asked, f"MOCK:say<<{text}>>")) for text in ("one", "two", "three"))
    assert ok(api.delete(f"{session_path(asked)}/messages/{withdrawn['id']}"))["deleted"]
    assert [each["status"] for each in messages(api, asked)] == ["queued", "queued"]

    api.run("MOCK:say<<instead>>", after=asked)
    api.finish({"id": taken(api, asked, last)["response_id"]})
    assert [turn["assistant"] for turn in api.turns(asked)[1:]] == ["instead", "one", "three"]
    refusal(api.delete(f"{session_path(asked)}/messages/{first['id']}"), 409, "uhpop_message_taken")


def test_a_message_that_cannot_become_a_task_says_why_and_keeps_its_text(api, kube):
    harness = kube.harness()
    ended = api.run(harness=harness)
    kube("delete", "uhph", harness)
    eventually(lambda: api.get(f"/v1/harnesses/{harness}").status_code == 404)
    failed = taken(api, ended, ok(send(api, ended, "too late")))
    assert (failed["status"], failed["text"]) == ("failed", "too late")
    assert harness in failed["error"]


def test_only_those_who_could_continue_a_session_can_add_to_it(api, other_api, kube):
    name = unique("ann")
    ann = as_user(api, name)
    ended = ann.run()
    for stranger in (other_api, as_user(api, unique("bob"))):
        refusal(send(stranger, ended, "hi"), 404, "response_not_found")
    refusal(send(as_key(kube, role="viewer")[1], ended, "hi"), 403, "insufficient_scope")
    assert refusal(send(ann, ended, " "), 400, "invalid_input")["param"] == "input"
    assert send(ann, ended, "x" * 65_537).status_code == 413

    ann.finish({"id": taken(ann, ended, ok(send(ann, ended, "hi")))["response_id"]})
    rows = ok(api.get("/v1/usage", params={"group_by": "user"}))["data"]
    assert [row["model_calls"] for row in rows if row["user"] == name] == [2]


@pytest.mark.alone
def test_a_message_outlives_the_operator(api):
    word = mark()
    running = api.start("MOCK:sh<<sleep 4>>")
    api.await_event(running, COMMAND_BEGINS)
    message = ok(send(api, running, word))
    with operator_killed():
        pass
    api.finish(running)
    api.finish({"id": taken(api, running, message)["response_id"]})
    assert times_told(word) == 1
