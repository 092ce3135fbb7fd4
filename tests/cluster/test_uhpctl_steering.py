"""Messages to a running task, from `uhpctl send` and `uhpctl chat`."""

from support import mark
from support.tools import call
from support.uhp import answer, ok, session_path
from support.uhpctl import as_json, at_terminal, uhpctl

# It runs until the test lets it end, so that a message is sure to find it running.
HELD = "MOCK:sh<<until [ -e go ]; do sleep 0.1; done>>"


def release(kube, response):
    kube.shell(kube.pod(response), "touch /session/workspace/go")


def messages(api, response):
    return ok(api.get(f"{session_path(response)}/messages"))["messages"]


def test_a_sent_message_is_folded_into_the_running_task(kube, api):
    word, running = mark(), api.start(HELD)
    api.await_event(running, "response.function_call_arguments.done")
    assert uhpctl("send", running["id"], f"MOCK:say<<{word}>>")[0] in ("queued\n", f"folded into {running['id']}\n")
    release(kube, running)
    assert answer(api.finish(running)) == word
    assert f"you> MOCK:say<<{word}>>\n" in uhpctl("logs", running["metadata"]["session_id"])[0]


def test_a_message_to_a_task_that_has_ended_starts_the_next(kube, api):
    word, name = mark(), kube.task()
    first = kube.await_task(name, "Completed")["status"]
    message = as_json("send", name, "--wait", "-", stdin=f"MOCK:say<<{word}>>".encode())
    second = api.finish({"id": message["response_id"]})
    assert (message["status"], answer(second), second["previous_response_id"]) == ("started", word, first["responseId"])


def test_send_does_not_wait_behind_a_question(api):
    asked = api.run(call("ask_user", prompt="Well?"), expect="incomplete")
    outcome, note = uhpctl("send", asked["id"], "--wait", "later", seconds=30)
    assert (outcome, "waits for an answer" in note) == ("queued\n", True)


def test_a_chat_joins_a_running_task_and_folds_in_what_is_typed(kube, api):
    word, running = mark(), api.start(HELD)
    chat = at_terminal("chat", "--continue", running["id"], NO_COLOR="1")
    chat.expect_exact("> bash")
    chat.sendline(f"{word} MOCK:recall")
    chat.expect('" (queued|folded)')
    release(kube, running)
    chat.expect(f"Recalled:.*{word}")
    chat.sendeof()
    chat.expect_exact(f"chat --continue {running['id']}")
    assert [message["status"] for message in messages(api, running)] == ["delivered"]


def test_a_chat_follows_the_task_that_a_queued_message_starts(api):
    word, running = mark(), api.start(HELD)
    chat = at_terminal("chat", "--continue", running["id"], NO_COLOR="1")
    chat.expect_exact("> bash")
    chat.sendline(f"{word} MOCK:recall")
    chat.expect_exact('" queued')
    chat.sendintr()
    chat.expect(r'" started (resp_\w+)\s')
    started = chat.match[1]
    chat.expect_exact(f"Recalled: {word}")
    chat.expect_exact("you> ")
    chat.sendeof()
    chat.expect_exact(f"chat --continue {started}")
    assert [turn["status"] for turn in api.turns(running)] == ["cancelled", "completed"]


def test_a_chat_in_a_pipe_runs_a_task_for_each_line(api):
    said, notes = uhpctl("chat", stdin=b"MOCK:say<<one>>\nMOCK:say<<two>>\n")
    last = api.read({"id": notes.split()[-1]})
    assert ([word for word in said.split() if word in ("one", "two")], len(api.turns(last))) == (["one", "two"], 2)
    assert messages(api, last) == []
