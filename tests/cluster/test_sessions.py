"""Listing, sharing, deleting, branching and handing off."""

import hashlib
import json
from types import SimpleNamespace

import pytest

from support import GREETING, eventually, mark, unique
from support.stack import model_requests, stored_blobs
from support.uhp import (
    Uhp,
    answer,
    citations,
    inline,
    ok,
    read_events,
    refusal,
    session_path,
    task_body,
    tool_output,
    with_files,
)


def session_id(response):
    return response["metadata"]["session_id"]


@pytest.fixture(scope="module")
def four_sessions(shared_kube, shared_api):
    """Their responses, and the two pages that list them once their harness has gone."""
    api = shared_api
    harness = ok(api.get(f"/v1/harnesses/{shared_kube.harness()}"))
    made = [api.start(f"Title {number}\nbody", harness=harness["id"]) for number in range(4)]
    for response in made:
        api.finish(response)
    shared_kube("delete", "uhph", harness["uhpop_resource"])

    def page(**query):
        return ok(api.get("/v1/sessions", params={"harness": harness["id"], "limit": 2, **query}))

    first = page()
    last = page(cursor=first["next_cursor"])
    return SimpleNamespace(made=made, first=first, last=last, newest=ok(api.get(session_path(made[-1]))))


def test_a_deleted_harnesss_sessions_are_listed_in_pages(four_sessions):
    assert four_sessions.last["next_cursor"] is None
    listed = four_sessions.first["sessions"] + four_sessions.last["sessions"]
    assert [session["id"] for session in listed] == [session_id(response) for response in reversed(four_sessions.made)]


def test_a_session_reads_as_it_is_listed(four_sessions):
    assert four_sessions.newest == four_sessions.first["sessions"][0]
    assert (four_sessions.newest["title"], four_sessions.newest["status"]) == ("Title 3", "completed")


def test_a_wrong_cursor_is_refused(api):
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


def test_requests_that_were_stopped_before_their_pod_was_up_reach_the_next_task(kube, api):
    words, harness, last = [mark(), mark()], kube.harness(), None
    for word in words:
        last = api.cancel(api.start(with_files(word, inline(f"{word}.txt", b"data")), harness=harness, after=last))
    listed = api.shell("ls", after=last)
    assert tool_output(listed).split() == sorted(f"{word}.txt" for word in words)
    assert set(words) <= set(answer(api.run("MOCK:recall", after=listed)).split())


@pytest.fixture(scope="module")
def branched(shared_api, shared_base):
    """Two turns, and two more in a branch from the first."""
    api = shared_api
    seen = SimpleNamespace(early=mark())
    seen.first = api.shell(f"echo {seen.early} | tee file", harness=shared_base)
    second = api.shell(f"echo {mark()} | tee file future", after=seen.first)
    seen.source_before = (api.archive(second), api.turns(second))
    seen.branch = api.run("MOCK:recall", after=seen.first, branch=True)
    seen.turns = api.turns(seen.branch)
    seen.following = api.shell("cat * | tee /tmp/all; touch more", after=seen.branch)
    seen.source_after = (api.archive(second), api.turns(second))
    return seen


def test_a_branch_has_the_conversation_up_to_its_origin(branched):
    assert answer(branched.branch).split()[1:] == [branched.early]


def test_a_branch_has_the_files_of_its_origin(branched):
    assert tool_output(branched.following).split() == [branched.early]


def test_a_branch_is_a_session_of_its_own(branched):
    assert session_id(branched.following) == session_id(branched.branch) != session_id(branched.first)


def test_a_branch_names_its_origin(api, branched):
    first, branch = branched.first, branched.branch
    assert branch["metadata"]["branched_from"] == api.read(branch)["metadata"]["branched_from"] == first["id"]
    origin = {"response_id": first["id"], "session_id": session_id(first), "turn": 1}
    assert ok(api.get(session_path(branch)))["branched_from"] == origin
    assert "branched_from" not in branched.following["metadata"]


def test_a_branch_has_copies_of_the_earlier_turns(api, branched):
    copied, _ = branched.turns
    assert (copied["imported"], copied["user"]) == (True, api.turns(branched.first)[0]["user"])
    assert copied["id"] != branched.first["id"]


def test_a_branch_leaves_its_source_alone(branched):
    assert branched.source_after == branched.source_before


def test_a_branch_needs_a_finished_response(kube, api):
    running = api.start("MOCK:count<<15>>")
    refusal(api.submit(after=running, branch=True, stream=True), 409, "branch_unavailable")
    lone = api.submit(branch=True, metadata={"session_id": session_id(running)})
    assert refusal(lone, 400, "invalid_input")["param"] == "branch"
    assert ok(api.get("/v1/sessions"))["sessions"][0]["id"] == session_id(running)

    task = kube.task(continues=running["id"], mode="Branch")
    assert kube.await_task(task, "Completed")["status"]["sessionId"] != session_id(running)


@pytest.fixture(scope="module")
def handed_off(shared_api):
    """The first of two turns on Claude Code is handed to Codex."""
    api = shared_api
    seen = SimpleNamespace(goal=mark(), later=mark())
    step = mark()
    seen.first = api.run(f"{seen.goal} MOCK:write", harness="claude-code")
    api.shell(f"echo {seen.later} | tee out.txt", after=seen.first)
    body = task_body(f"{step} MOCK:sh<<cat out.txt>>", harness="codex")
    seen.taken = ok(api.post(f"/v1/responses/{seen.first['id']}/handoff", json=body))
    seen.told = json.dumps(model_requests(step)[0]["body"])
    seen.branch = api.run("MOCK:recall", after=seen.taken, branch=True)
    return seen


def test_a_handoff_request_must_name_a_harness(api, handed_off):
    reply = api.post(f"/v1/responses/{handed_off.first['id']}/handoff", json={"input": "hi"})
    assert refusal(reply, 400, "invalid_input")["param"] == "metadata.harness_id"


def test_a_handoff_gives_another_harness_the_turns_files(handed_off):
    assert (handed_off.taken["model"], tool_output(handed_off.taken).strip()) == ("gpt-5.4", "hello")


def test_a_handoff_names_its_origin(api, handed_off):
    assert handed_off.taken["metadata"]["handed_off_from"] == handed_off.first["id"]
    assert ok(api.get(session_path(handed_off.taken)))["handed_off_from"]["session_id"] == session_id(handed_off.first)


def test_a_handoff_sums_up_the_session_as_far_as_its_turn(handed_off):
    assert all(text in handed_off.told for text in (handed_off.goal, GREETING, "files_written"))
    assert handed_off.later not in handed_off.told


def test_a_branch_keeps_a_handoffs_summary(handed_off):
    assert handed_off.goal in answer(handed_off.branch)


def test_a_task_hands_off_even_from_a_failure(kube):
    word = mark()
    # A name that is not valid fails without the wait for a pull.
    failed = kube.task(word, harness=kube.harness(pod={"image": "localhost/Not An Image"}))
    task = kube.task("MOCK:recall", harness="builtin", handoffFrom=failed)
    assert word in kube.await_task(task, "Completed")["status"]["output"]


def test_a_task_that_hands_off_must_name_a_harness(kube):
    with pytest.raises(AssertionError, match="needs harness"):
        kube.task(handoffFrom="earlier")


def test_the_harness_feed_ends_with_its_key(kube, api):
    key = mark()
    secret = kube.secret(unique("key"), use="api-key", sha256=hashlib.sha256(key.encode()).hexdigest())
    with Uhp(key) as client:
        eventually(lambda: client.get("/v1/harnesses").is_success)
        with client.stream("GET", "/v1/harnesses/builtin/events") as reply:
            kube("delete", "secret", secret)
            eventually(lambda: client.get("/v1/harnesses").status_code == 401)
            api.run(harness="builtin")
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


def test_a_search_finds_sessions_page_by_page(api):
    word = mark()
    done = [api.run(f"Über {word} {number}")["metadata"]["session_id"] for number in range(2)]
    failed = api.run(f"{word} MOCK:400", expect="failed")["metadata"]["session_id"]

    def found(**query):
        page = ok(api.get("/v1/sessions", params=query))
        return [session["id"] for session in page["sessions"]], page["next_cursor"]

    assert found(uhpop_search=f"über {word.lower()}", limit=1) == (done[1:], done[1])
    assert found(uhpop_search=f"über {word}", cursor=done[1])[0] == done[:1]
    assert found(uhpop_search=word, uhpop_status="failed")[0] == [failed]
