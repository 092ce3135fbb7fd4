"""End users: whose a session is, members, user tokens, their usage and budgets, and erasing them."""

import re
import time

import pytest

from support import eventually, mark, unique
from support.credentials import as_key, as_user
from support.memories import FITTING_BODY, Memory
from support.tools import call
from support.uhp import Uhp, citations, ok, refusal, session_path, tool_output, with_files

ORIGIN = "http://localhost:3000"


def session_ids(api, **query):
    return [session["id"] for session in ok(api.get("/v1/sessions", params=query))["sessions"]]


def session_id(response):
    return response["metadata"]["session_id"]


def usage(api, group_by, **wanted):
    rows = ok(api.get("/v1/usage", params={"group_by": group_by}))["data"]
    return sum(row["model_calls"] for row in rows if wanted.items() <= row.items())


@pytest.fixture(params=["member", "user token"])
def ann(request, api, kube):
    return as_key(kube, role="member")[1] if request.param == "member" else as_user(api, unique("ann"))


def test_a_session_keeps_who_began_it_and_is_found_by_that(api, anyone, kube):
    (key, backend), ann, ticket = as_key(kube, role="runner"), unique("ann é&"), unique()
    first = backend.run(user=ann, metadata={"ticket": ticket, "priority": 1})
    backend.run(after=first, metadata={"ticket": "another"})
    second = api.run(user="bob", metadata={"ticket": ticket})
    session = ok(api.get(session_path(first)))
    assert [session["user"], session["principal"]] == [ann, f"key:{key}"]
    assert session["metadata"] == {"ticket": ticket, "priority": 1}
    assert session_ids(api, user=ann) == [session_id(first)]
    assert session_ids(api, **{"metadata[ticket]": ticket}) == [session_id(second), session_id(first)]
    assert session_ids(api, **{"metadata[ticket]": ticket, "metadata[priority]": 1}) == [session_id(first)]
    shared = anyone.get(ok(api.post(f"{session_path(first)}/share"))["url"]).text
    assert ticket not in shared
    assert key not in shared


def test_a_listing_names_the_parameters_that_it_ignored(api):
    assert ok(api.get("/v1/sessions?usr=a&limit=1&metadata[a]=b"))["ignored_parameters"] == ["usr"]
    assert api.get("/v1/harnesses?user=a&é=1").headers["uhpop-ignored-parameters"] == "user, %C3%A9"


def test_no_route_shows_or_changes_what_is_anothers(api, ann):
    bob = as_user(api, unique("bob"))
    response, upload = bob.run("MOCK:write", headers={"Idempotency-Key": "one"}), bob.upload("a", b"a")
    citation = citations(response)["out.txt"]
    memory = Memory(bob)
    ids = {
        "memories": [memory.id, memory.remember("a")["id"], "99999"],
        "responses": [response["id"], "mcall_x"],
        "sessions": [session_id(response), "umsg_x"],
        "traces": [session_id(response)],
        "files": [upload["id"]],
        "containers": [citation["container_id"], citation["file_id"]],
    }
    routes, tried = ok(api.get("/v1/openapi.json"))["paths"], 0
    for template, operations in routes.items():
        owned = ids.get([*template.removeprefix("/openai").split("/"), ""][2])
        path = re.sub(r"\{\w+\}", "{}", template).format(*owned or ["builtin", "x", "x"])
        for method, operation in operations.items():
            if "x-uhpop-role" not in operation:
                continue
            body = {"input": "hi", "metadata": {"harness_id": "builtin"}} if "handoff" in path else {}
            body = FITTING_BODY if path.startswith("/v1/memories/") else body
            reply = ann.request(method, path, json=body)
            if owned and "{" in template and "x-uhpop-also" in operation:
                assert reply.status_code == 404, (method, template)
                assert reply.json()["error"]["code"] != "uhpop_route_not_found"
                tried += 1
            elif "x-uhpop-also" not in operation:
                refusal(reply, 403, "insufficient_scope")
            else:
                assert reply.status_code < 500
                assert not [each for group in ids.values() for each in group if each in reply.text], template
    assert tried >= 49
    ok(bob.delete(memory.path))

    refusal(ann.submit(after=response), 404, "response_not_found")
    refusal(
        ann.post("/openai/v1/responses", json={"previous_response_id": response["id"], "input": "hi"}),
        404,
        "response_not_found",
    )
    refusal(ann.submit(with_files("hi", {"type": "input_file", "file_id": upload["id"]})), 404, "file_not_found")
    bobs_name = ok(bob.get(session_path(response)))["user"]
    own = ann.run("MOCK:write", user=bobs_name, headers={"Idempotency-Key": "one"})
    assert own["metadata"]["ignored_fields"] == ["user"]
    assert [session_ids(ann), session_ids(ann, user=bobs_name)] == [[session_id(own)], []]
    assert ann.download(ann.files(own)["out.txt"]) == b"hello\n"
    assert bob.read(response) == response


def test_a_user_token_is_for_one_harness_and_a_short_time(api):
    name = unique("ann")
    elsewhere = api.run(user=name)
    ann = as_user(api, name, harness="codex", metadata={"plan": "free"})
    refusal(ann.get(f"/v1/responses/{elsewhere['id']}"), 404, "response_not_found")
    refusal(ann.submit(harness="builtin"), 404, "harness_not_found")
    for refused in (
        ann.get("/v1/harnesses"),
        ann.submit(uhpop_check="true"),
        ann.post("/v1/tokens", json={"user": "b"}),
    ):
        refusal(refused, 403, "insufficient_scope")
    assert {model["id"].split("/")[0] for model in ok(ann.get("/openai/v1/models"))["data"]} == {"codex"}
    assert ann.run(metadata={"plan": "gold"})["metadata"]["plan"] == "free"

    brief = as_user(api, name, expires_in=1)
    time.sleep(1)
    refusal(brief.get("/v1/sessions"), 401, "invalid_credential")
    assert refusal(api.post("/v1/tokens", json={"user": name, "expires_in": 9999}), 400, "invalid_input")["param"]


def test_a_page_may_use_a_user_token_from_an_allowed_origin_and_nothing_else(api, anyone):
    def allowed(reply):
        assert "access-control-allow-credentials" not in reply.headers
        return reply.headers.get("access-control-allow-origin")

    ann, preflight = as_user(api, unique("ann")), {"Access-Control-Request-Method": "POST"}
    for origin, wanted in [(ORIGIN, ORIGIN), ("https://elsewhere.example", None)]:
        assert allowed(anyone.options("/v1/responses", headers={"Origin": origin, **preflight})) == wanted
        reply = ann.get("/v1/sessions", headers={"Origin": origin})
        assert (reply.status_code, allowed(reply)) == (200 if wanted else 403, wanted)
    assert allowed(api.get("/v1/sessions", headers={"Origin": ORIGIN})) is None


def test_usage_is_grouped_by_user_and_by_the_keys_that_the_tenant_names(api):
    ann, project = unique("ann"), unique()
    api.run(after=api.run(user=ann, metadata={"project": project}))
    api.run(metadata={"project": project})
    assert usage(api, "user", user=ann) == 2
    assert usage(api, "metadata[project]", metadata={"project": project}) == 3
    assert usage(api, "user,metadata[project]", user=None, metadata={"project": project}) == 1
    assert "usageKeys" in refusal(api.get("/v1/usage?group_by=metadata[other]"), 400, "invalid_input")["message"]


def test_a_budget_binds_each_user_alone(api, kube):
    harness = kube.harness(budget={"user": {"day": {"tokens": 100}}})
    spent = api.run("MOCK:write", harness=harness, user="ann", expect="incomplete")
    assert spent["metadata"]["uhpop_budget"] == "The user's budget of 100 tokens a day is spent."
    refusal(api.submit(after=spent), 429, "quota_exhausted")
    api.run(harness=harness, user="bob")


def test_erasing_a_user_takes_all_that_is_theirs_and_keeps_the_totals(api, other_api, kube):
    name, word, harness = unique("ann/é"), mark(), kube.harness()
    ann, path = as_user(api, name, harness=harness), f"/v1/users/{name.replace('/', '%2F')}"
    remembered = ann.run(call("memory_extract", key="drink", fact=word, importance=3))
    bobs = api.run(call("memory_extract", key="drink", fact=word, importance=3), harness=harness, user="bob")
    uploads = [ann.upload("a", b"a"), ok(api.post("/v1/files", params={"user": name}, files={"file": ("b", b"b")}))]
    as_guest = api.run(after=bobs, user=name)
    running = ann.start("MOCK:slow")
    ann.await_event(running)
    ok(other_api.delete(path))
    assert len(session_ids(api, user=name)) == 2

    assert ok(api.delete(path))["deleted"]
    for gone in [session_path(remembered), session_path(running), *(f"/v1/files/{each['id']}" for each in uploads)]:
        assert api.get(gone).status_code == 404
    assert api.get(f"/v1/responses/{as_guest['id']}").status_code == 404
    eventually(lambda: not kube.pods(session_id(running)))
    # The call that was cut may be counted only now.
    eventually(lambda: usage(api, "harness,user", harness=harness, user=None) == 4)
    assert usage(api, "user", user=name) == 0
    search = call("memory_search", query="drink")
    assert word not in tool_output(ann.run(search))
    assert word in tool_output(api.run(search, after=bobs))


def test_a_service_account_can_be_a_member(kube):
    name = kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": unique("app")}})
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name}}
    rule = {"apiGroups": ["uhp-operator.dev"], "resources": ["uhproles"], "resourceNames": ["member"], "verbs": ["use"]}
    kube.apply({**rbac, "kind": "Role", "rules": [rule]})
    subjects = [{"kind": "ServiceAccount", "name": name}]
    kube.apply({**rbac, "kind": "RoleBinding", "roleRef": {"kind": "Role", "name": name}, "subjects": subjects})
    member = Uhp(kube("create", "token", name, "--audience", "uhp-operator").stdout.strip())
    assert eventually(lambda: ok(member.get("/v1/auth"))["principal"])["role"] == "member"
