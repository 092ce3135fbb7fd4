"""Finding a session again: by its state, its last activity, anything that was said in it, its title and its source."""

from support import unique
from support.tools import call
from support.uhp import ok, refusal, session_path


def listed(api, **query):
    return [session["id"] for session in ok(api.get("/v1/sessions", params=query))["sessions"]]


def session_id(response):
    return response["metadata"]["session_id"]


def test_a_session_that_asks_has_a_state_of_its_own_and_comes_first(api):
    user = unique()
    older = api.run(user=user)
    out_of_steps = api.run("MOCK:loop", user=user, max_step=1, expect="incomplete")
    asked = api.run(call("ask_user", kind="text", prompt="Which?"), after=older, expect="incomplete")
    both = [session_id(asked), session_id(out_of_steps)]
    assert listed(api, user=user, uhpop_state="input_required") == both[:1]
    assert both[0] in listed(api, uhpop_state="input_required", uhpop_order="updated")
    assert listed(api, user=user, uhpop_state="incomplete") == both[1:]
    assert listed(api, user=user, uhpop_status="incomplete") == both[::-1]

    page = ok(api.get("/v1/sessions", params={"user": user, "uhpop_order": "updated", "limit": 1}))
    assert [(each["id"], each["status"], each["uhpop_state"]) for each in page["sessions"]] == [
        (both[0], "incomplete", "input_required")
    ]
    assert listed(api, user=user, uhpop_order="updated", cursor=page["next_cursor"]) == both[1:]
    refusal(api.get("/v1/sessions", params={"cursor": page["next_cursor"]}), 400, "invalid_input")

    api.run(after=asked)
    assert listed(api, user=user, uhpop_state="input_required") == []


def test_a_session_is_found_by_any_request_its_own_title_and_its_source(api):
    early, late, title = unique(), unique("größe"), unique()
    first = api.run(f"A title\n{early}")
    second = api.run(f"{'padding ' * 40} {late}", after=first)
    for search in (f"{late.upper()} {early}".replace("SS", "ß"), session_id(first)):
        assert listed(api, uhpop_search=search) == [session_id(first)]
    assert listed(api, uhpop_search=f"{early} {title}") == []

    path = session_path(first)
    assert ok(api.patch(path, json={"title": f" {title} "}))["title"] == title
    assert listed(api, uhpop_search=f"{early} {title}") == [session_id(first)]
    for body in ({"title": "two\nlines"}, {"title": "x" * 121}, {}, {"name": "x"}):
        refusal(api.patch(path, json=body), 400, "invalid_input")
    assert ok(api.patch(path, json={"title": None}))["title"] == "A title"

    branch = api.run(after=second, branch=True)
    assert listed(api, uhpop_origin=session_id(first)) == [session_id(branch)]
