"""Listing, sharing, deleting, branching and handing off."""

import hashlib
import json

import pytest

from support import GREETING, eventually, mark, unique
from support.stack import model_requests, stored_blobs
from support.uhp import Uhp, answer, citations, ok, read_events, refusal, session_path, task_body, tool_output


def session_id(response):
    return response["metadata"]["session_id"]


def test_sessions_are_listed_in_pages_and_outlive_their_harness(kube, api):
    harness = ok(api.get(f"/v1/harnesses/{kube.harness()}"))
    made = [api.start(f"Title {number}\nbody", harness=harness["id"]) for number in range(4)]
    for response in made:
        api.finish(response)
    kube("delete", "uhph", harness["uhpop_resource"])

    def page(**query):
        return ok(api.get("/v1/sessions", params={"harness": harness["id"], "limit": 2, **query}))

    first = page()
    last = page(cursor=first["next_cursor"])
    assert last["next_cursor"] is None
    listed = first["sessions"] + last["sessions"]
    assert [session["id"] for session in listed] == [session_id(response) for response in reversed(made)]
    assert (listed[0]["title"], listed[0]["status"]) == ("Title 3", "completed")
    assert ok(api.get(session_path(made[-1]))) == listed[0]
    refusal(api.get("/v1/sessions?cursor=nonsense"), 400, "invalid_input")


def test_turns_show_what_was_stored(api):
    first = api.run("MOCK:write")
    unstored = api.run(after=first, store=False)
    deleted = api.run(after=first)
    ok(api.delete(f"/v1/responses/{deleted['id']}"))
    running = api.start("MOCK:slow", after=first)
    done, current = api.turns(first)
    assert (done["id"], done["user"], done["assistant"], done["imported"]) == (
        first["id"],
        "MOCK:write",
        GREETING,
        False,
    )
    assert (done["tools"][0]["name"], done["created_at"] <= done["completed_at"]) == ("bash", True)
    assert (current["id"], current["status"], current["completed_at"]) == (running["id"], "in_progress", None)
    refusal(api.get(f"/v1/responses/{unstored['id']}"), 404, "response_not_found")


def test_an_unstored_task_has_no_session_to_read_or_continue(api):
    response = api.run("MOCK:write", store=False)
    assert api.download(citations(response)["out.txt"]) == b"hello\n"
    assert session_id(response) not in api.get("/v1/sessions").text
    refusal(api.get(session_path(response)), 404, "session_not_found")
    refusal(api.submit(after=response), 404, "response_not_found")


@pytest.mark.alone
def test_deleting_a_session_stops_it_and_frees_what_only_it_held(kube, api):
    before = stored_blobs()
    first = api.shell(f"echo {mark()} | tee shared")
    branch = api.run(after=first, branch=True)
    with_branch = stored_blobs()
    running = api.start("MOCK:slow", after=api.shell(f"echo {mark()} | tee own", after=first))
    stream = api.follow(running)
    next(stream)
    only_in_source = stored_blobs() - with_branch

    assert ok(api.delete(session_path(first)))["deleted"] is True
    assert list(stream)[-1]["response"]["status"] == "cancelled"
    for suffix in ["", "/turns", "/files", "/files/archive"]:
        refusal(api.get(session_path(first) + suffix), 404, "session_not_found")
    refusal(api.get(f"/v1/responses/{first['id']}"), 404, "response_not_found")
    refusal(api.get(citations(first)["shared"]["download_url"]), 404, "file_not_found")
    eventually(lambda: not kube.items("pods,uhpt", "-l", f"uhp-operator.dev/session={session_id(first)}"))
    eventually(lambda: only_in_source and not only_in_source & stored_blobs())

    assert api.download(api.files(branch)["shared"]).startswith(b"MARK-")
    ok(api.delete(f"/v1/traces/{session_id(branch)}"))
    eventually(lambda: not stored_blobs() - before)


def test_a_share_is_public_read_only_and_revocable(api, anyone):
    response = api.run("MOCK:write")
    path = f"{session_path(response)}/share"
    refusal(api.get(path), 404, "uhpop_share_not_found")
    share = ok(api.post(path))
    assert ok(api.get(path)) == ok(api.post(path, json={"enabled": True})) == share

    view = ok(anyone.get(share["url"]))
    assert view["turns"][0]["assistant"] == GREETING
    assert anyone.download(view["files"][0]) == anyone.download(view["turns"][0]["files"][0]) == b"hello\n"
    for method in ["POST", "PUT", "PATCH", "DELETE"]:
        for suffix in ["", "/cancel", "/responses", "/files"]:
            assert anyone.request(method, share["url"] + suffix).status_code in (404, 405)
    refusal(anyone.get("/v1/sessions", headers={"Authorization": f"Bearer {share['id']}"}), 401, "invalid_credential")

    ok(api.delete(path))
    again = ok(api.post(path))
    for url in [share["url"], view["files"][0]["download_url"]]:
        refusal(anyone.get(url), 404, "uhpop_share_not_found")
    ok(anyone.get(again["url"]))
    ok(api.delete(session_path(response)))
    refusal(anyone.get(again["url"]), 404, "uhpop_share_not_found")


def test_history_in_the_input_becomes_the_first_turns(kube, api, base):
    asked, replied = mark(), mark()
    history = [{"role": "user", "content": asked}, {"role": "assistant", "content": replied}]
    response = api.run([*history, {"role": "user", "content": "MOCK:recall"}], harness=base)
    assert answer(response).split()[1:] == sorted([asked, replied])
    imported, own = api.turns(response)
    assert (imported["user"], imported["assistant"], imported["imported"]) == (asked, replied, True)
    assert (imported["model"], imported["usage"], answer(api.finish(imported))) == (None, None, replied)
    assert (own["user"], own["imported"]) == ("MOCK:recall", False)

    api.run(after=response)
    assert json.dumps(model_requests(asked)[-1]["body"]).count(replied) == 2


def test_history_survives_a_first_turn_that_never_reached_the_harness(kube, api):
    word = mark()
    history = [{"role": "user", "content": "a"}, {"role": "assistant", "content": word}] * 501
    cancelled = api.cancel(api.start([*history, {"role": "user", "content": "hi"}]))
    assert len(api.turns(cancelled)) == 1
    assert word in answer(api.run("MOCK:recall", after=cancelled))


def test_a_branch_starts_from_an_earlier_turn_and_leaves_its_source_alone(kube, api, base):
    early, late = mark(), mark()
    first = api.shell(f"echo {early} | tee file", harness=base)
    second = api.shell(f"echo {late} | tee file future", after=first)
    source = (api.archive(second), api.turns(second))

    branch = api.run("MOCK:recall", after=first, branch=True)
    assert answer(branch).split()[1:] == [early]
    assert session_id(branch) != session_id(first)
    assert branch["metadata"]["branched_from"] == api.read(branch)["metadata"]["branched_from"] == first["id"]
    origin = {"response_id": first["id"], "session_id": session_id(first), "turn": 1}
    assert ok(api.get(session_path(branch)))["branched_from"] == origin
    copied, _ = api.turns(branch)
    assert (copied["imported"], copied["user"]) == (True, source[1][0]["user"])
    assert copied["id"] != first["id"]

    following = api.shell("cat * | tee /tmp/all; touch more", after=branch)
    assert tool_output(following).split() == [early]
    assert (session_id(following), "branched_from" in following["metadata"]) == (session_id(branch), False)
    assert (api.archive(second), api.turns(second)) == source


def test_a_branch_needs_a_finished_response(kube, api):
    running = api.start("MOCK:count<<15>>")
    refusal(api.submit(after=running, branch=True, stream=True), 409, "branch_unavailable")
    lone = api.submit(branch=True, metadata={"session_id": session_id(running)})
    assert refusal(lone, 400, "invalid_input")["param"] == "branch"
    assert ok(api.get("/v1/sessions"))["sessions"][0]["id"] == session_id(running)

    task = kube.task(continues=running["id"], mode="Branch")
    assert kube.await_task(task, "Completed")["status"]["sessionId"] != session_id(running)


def test_a_handoff_gives_another_harness_the_files_and_a_summary(api):
    goal, later, step = mark(), mark(), mark()
    first = api.run(f"{goal} MOCK:write", harness="claude-code")
    api.shell(f"echo {later} | tee out.txt", after=first)
    path = f"/v1/responses/{first['id']}/handoff"
    assert refusal(api.post(path, json={"input": "hi"}), 400, "invalid_input")["param"] == "metadata.harness_id"

    taken = ok(api.post(path, json=task_body(f"{step} MOCK:sh<<cat out.txt>>", harness="codex")))
    assert (taken["model"], tool_output(taken).strip()) == ("gpt-5.4", "hello")
    assert taken["metadata"]["handed_off_from"] == first["id"]
    assert ok(api.get(session_path(taken)))["handed_off_from"]["session_id"] == session_id(first)
    told = json.dumps(model_requests(step)[0]["body"])
    assert [text in told for text in (goal, GREETING, "files_written", later)] == [True, True, True, False]
    assert goal in answer(api.run("MOCK:recall", after=taken, branch=True))


def test_a_task_hands_off_even_from_a_failure(kube):
    word = mark()
    failed = kube.task(word, harness=kube.harness("codex", pod={"image": "127.0.0.1:1/absent:1"}))
    task = kube.task("MOCK:recall", harness="claude-code", handoffFrom=failed)
    assert word in kube.await_task(task, "Completed")["status"]["output"]
    with pytest.raises(AssertionError, match="needs harness"):
        kube.task(handoffFrom=failed)


def test_the_harness_feed_ends_with_its_key(kube, api):
    key = mark()
    secret = kube.secret(unique("key"), use="api-key", sha256=hashlib.sha256(key.encode()).hexdigest())
    with Uhp(key) as client:
        eventually(lambda: client.get("/v1/harnesses").is_success)
        with client.stream("GET", "/v1/harnesses/codex/events") as reply:
            kube("delete", "secret", secret)
            eventually(lambda: client.get("/v1/harnesses").status_code == 401)
            api.run(harness="codex")
            assert list(read_events(reply)) == []


def test_the_harness_feed_carries_each_stored_task_of_that_harness(kube, api):
    harness = kube.harness()
    early = api.start("MOCK:count<<20>>", harness=harness)
    with api.stream("GET", f"/v1/harnesses/{harness}/events") as reply:
        api.run()
        api.run(harness=harness, store=False)
        late = api.run(harness=harness)
        expected = {response["id"]: list(api.follow(response)) for response in (early, late)}
        seen = {response_id: [] for response_id in expected}
        for event in read_events(reply):
            assert event.pop("session_id").startswith("hsess")
            seen[event.pop("response_id")].append(event)
            if seen == expected:
                break
    assert seen == expected


def test_sessions_are_found_by_title_and_status_page_by_page(api):
    word = mark()
    done = [api.run(f"Über {word} {number}")["metadata"]["session_id"] for number in range(2)]
    failed = api.run(f"{word} MOCK:400", expect="failed")["metadata"]["session_id"]

    def found(**query):
        page = ok(api.get("/v1/sessions", params=query))
        return [session["id"] for session in page["sessions"]], page["next_cursor"]

    assert found(uhpop_search=f"über {word.lower()}", limit=1) == (done[1:], done[1])
    assert found(uhpop_search=f"über {word}", cursor=done[1])[0] == done[:1]
    assert found(uhpop_search=word, uhpop_status="failed")[0] == [failed]
