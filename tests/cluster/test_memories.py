"""Memories through the API, and what agents do with them. The rules of access and search are also tested in Rust."""

import json

import pytest

from support import eventually, mark, unique
from support.credentials import as_key, as_user
from support.memories import Memory
from support.stack import last_request, model_requests
from support.tools import call, reply
from support.uhp import answer, ok, refusal, tool_output
from support.uhpctl import as_json, uhpctl

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.fixture
def root(api):
    with Memory(api) as memory:
        yield memory


def ids(listing):
    return [each["id"] for each in listing]


def related(record, rel):
    return [each["record_id"] for each in record["references"] if each.get("rel") == rel]


def test_both_chapters_are_announced_and_the_provider_refuses_what_it_does_not_claim(api, root):
    capabilities = ok(api.get("/v1/uhp"))["capabilities"]
    assert (capabilities["environments"], capabilities["memories"]) == (True, True)
    (provider,) = ok(api.get("/v1/memories/providers"))["data"]
    assert (provider["id"], provider["consolidate"]) == (root.created["provider"], False)
    for route in ["consolidations", "snapshots", "queries/open", "query", "records/r/operations/o"]:
        refusal(api.post(f"{root.path}/{route}", json={}), 422, "memory_unsupported")
    assert "entity" in [each["type"] for each in ok(api.get("/v1/memories/types"))["data"]]

    root.remember("Acme renews in March")
    for signal, value in [("query", "When does Acme renew?"), ("text", "renewing"), ("filters", {"and": []})]:
        found = root.post("recall", **{signal: value})
        assert found["degraded"] == ([] if signal in provider["recall"]["signals"] else [f"{signal}:not_supported"])
        assert (len(found["results"]), found["abstain"]) == (1, False)
    assert root.post("recall", text="zebra")["abstain"] is True
    refusal(api.post(f"{root.path}/recall", json={}), 422, "memory_invalid")


def test_the_tree_is_listed_moved_and_deleted_whole(api, other_api, root):
    child = root.child()
    grandchild = child.child()
    assert (grandchild.created["parent_id"], grandchild.created["ancestors"]) == (child.id, [root.id, child.id])
    assert child.created["privileges"] == ["read", "write", "create", "delete"]

    def listed(**query):
        return ok(api.get("/v1/memories", params=query))

    assert ids(listed(parent=root.id)["data"]) == [child.id]
    assert {root.id, child.id} & set(ids(listed(granted="true")["data"])) == {root.id}
    first = listed(ancestor=root.id, limit=1)
    assert ids(first["data"] + listed(ancestor=root.id, cursor=first["next"])["data"]) == [child.id, grandchild.id]
    for reply_ in [api.get("/v1/memories/none"), other_api.get(root.path)]:
        refusal(reply_, 404, "memory_not_found")

    refusal(api.put(root.path, json={"parent_id": grandchild.id}), 422, "memory_invalid")
    assert ok(api.put(grandchild.path, json={"parent_id": root.id}))["ancestors"] == [root.id]
    assert set(ok(api.delete(root.path))["memories"]) == {root.id, child.id, grandchild.id}
    refusal(api.get(grandchild.path), 404, "memory_not_found")


def test_a_record_is_stamped_revised_forgotten_and_erased(api, root):
    forged = {"kind": "provider", "id": "forged"}
    record = root.remember("Tea", content="Green.", attributes={"cups": 2}, written_by=forged)
    assert (record["content"], record["trust"]) == ([{"type": "text", "text": "Green."}], "untrusted")
    assert (record["written_by"]["kind"], record["written_by"]["id"][:4]) == ("member", "key:")
    assert root.remember("Only a title")["content"] == []
    path = f"{root.path}/records/{record['id']}"

    elsewhere = f"{root.child().path}/records/{record['id']}"
    for reply_ in [api.get(elsewhere), api.patch(elsewhere, json={"title": "x"}), api.delete(elsewhere)]:
        refusal(reply_, 404, "memory_record_not_found")

    once = {"Idempotency-Key": unique()}
    for _ in range(2):
        revised = ok(api.patch(path, json={"content": "Black."}, headers=once))
        assert (revised["id"], revised["version"], revised["attributes"]) == (record["id"], 2, {"cups": 2})
    assert [each["status"] for each in ok(api.get(f"{path}/history"))["data"]] == ["superseded", "active"]
    assert ok(api.get(path, params={"as_of": record["time"]["written_at"]}))["content"] == record["content"]
    assert (root.titles(text="green"), root.titles(text="black")) == ([], ["Tea"])

    assert ok(api.delete(path))["status"] == ok(api.get(path))["status"] == "forgotten"
    assert (record["id"] in ids(root.records()), record["id"] in ids(root.records(include="all"))) == (False, True)
    assert root.post("erase", record_ids=[record["id"]]) == {"erased": [record["id"]], "unreachable": []}
    refusal(api.get(path), 404, "memory_record_not_found")


def test_a_search_goes_down_and_never_up(root):
    child = root.child(name="Acme")
    root.remember("Preise in Zürich")
    child.remember("客户喜欢邮件")
    found = root.post("recall", text="邮件")
    assert [each["memory"] for each in found["results"]] == [{"id": child.id, "name": "Acme"}]
    assert (ids(found["children"]), "parent" in found) == ([child.id], False)
    assert root.titles(text="邮件", depth=0) == []
    upward = child.post("recall", text="zurich")
    assert (upward["results"], upward["parent"]["id"]) == ([], root.id)


def test_parts_keep_their_order_and_a_file_outlasts_its_upload(api, root):
    upload = api.upload("logo.png", PNG)["id"]
    parts = [{"type": "text", "role": "user", "text": "The logo"}, {"type": "x.sketch", "points": [1]}]
    record = root.remember("Logo", content=[*parts, {"type": "file", "file": {"id": upload}, "text": "A circle"}])
    file = {"id": upload, "name": "logo.png", "media_type": "image/png", "bytes": len(PNG)}
    assert record["content"] == [*parts, {"type": "file", "file": file, "text": "A circle", "text_source": "stated"}]
    twin = root.remember(content=[record["content"][2]])
    assert root.post("erase", record_ids=[twin["id"]])["unreachable"] == [upload]

    ok(api.delete(f"/v1/files/{upload}"))
    assert root.titles(text="circle") == ["Logo"]
    assert api.get(f"{root.path}/records/{record['id']}/content/2").content == PNG
    assert api.get(f"{root.path}/records/{record['id']}/content/0").status_code == 404
    malformed = [{"type": "text"}, {"type": "image"}, {"type": "file"}, {**parts[0], "role": "narrator"}, "text"]
    for part in [*malformed, {"type": "file", "file": {"id": upload}}]:
        refusal(api.post(f"{root.path}/records", json={"content": [part]}), 422, "memory_invalid")


def test_a_fact_joins_two_entities_in_the_graph(root):
    dana, firm = (root.remember(name, type="entity")["id"] for name in ["Dana", "Quillon"])
    ends = [{"rel": "subject", "record_id": dana}, {"rel": "object", "record_id": firm}]
    fact = root.remember("Dana works at Quillon", references=ends)["id"]
    near, far = (root.post("graph", around=dana, hops=hops) for hops in (1, 2))
    assert [ids(node["record"] for node in graph["nodes"]) for graph in (near, far)] == [
        [dana, fact],
        [dana, fact, firm],
    ]
    edges = {(edge["from"]["record_id"], edge["rel"], edge["to"]["record_id"]) for edge in far["edges"]}
    assert edges == {(fact, "subject", dana), (fact, "object", firm)}


def test_a_value_ends_the_one_before_and_contradicts_one_of_the_same_day(root):
    subject = [{"rel": "subject", "record_id": root.remember("Ann", type="entity")["id"]}]

    def lives(city, year):
        attributes = {"predicate": "home_city", "value": city, "holds": "one"}
        return root.remember(city, attributes=attributes, references=subject, time={"valid_from": f"{year}-01-01"})

    oslo, rome, lima, kyiv = lives("Oslo", 2020), lives("Rome", 2024), lives("Lima", 2022), lives("Kyiv", 2024)
    assert [each["closed"] for each in (oslo, rome, lima, kyiv)] == [[], [oslo["id"]], [oslo["id"]], []]
    assert (lima["time"]["valid_to"], kyiv["conflicts"]) == ("2024-01-01T00:00:00Z", [rome["id"]])
    first, *_, last = root.get(f"records/{oslo['id']}/history")["data"]
    assert (first["time"]["valid_to"], last["time"]["valid_to"]) == (None, "2022-01-01T00:00:00Z")
    assert last["written_by"]["kind"] == "provider"
    assert last["written_by"]["on_behalf_of"] == f"member:{lima['written_by']['id']}"

    later = root.get(f"records/{rome['id']}")
    assert (related(later, "contradicts"), "closed" in later) == ([kyiv["id"]], False)
    _, rival = root.post("recall", text="rome", limit=1)["results"]
    assert (rival["record"]["id"], rival["score"], rival["why"]) == (kyiv["id"], None, ["contradicts"])


def test_priming_takes_the_newest_standing_records_of_one_memory(root):
    child = root.child()
    older, newer = (child.remember(title, attributes={"standing": True})["id"] for title in ["Be brief", "Use metric"])
    child.remember("Not standing")
    whole, cut = child.get("prime"), child.get("prime", budget=1)
    assert (ids(whole["records"]), whole["truncated"], whole["tokens"] > 0) == ([newer, older], False, True)
    assert (ids(cut["records"]), cut["truncated"]) == ([newer], True)
    assert (root.get("prime")["records"], len(root.get("prime", depth=1)["records"])) == ([], 2)


def test_an_episode_is_kept_once_and_never_revised(api, root):
    episode = {"content": [{"type": "text", "role": "user", "name": "Ann", "text": "I adopted a dog."}]}
    (first,), (again,) = (root.post("observe", episodes=[episode])["data"] for _ in range(2))
    assert (first["type"], again["id"], len(root.records())) == ("episode", first["id"], 1)
    refusal(api.patch(f"{root.path}/records/{first['id']}", json={"content": "x"}), 422, "memory_invalid")


def test_another_key_and_a_user_token_reach_only_what_they_are_granted(api, kube, root):
    name, other = as_key(kube, role="runner")
    refusal(other.get(root.path), 404, "memory_not_found")
    grant = root.grant(f"member:key:{name}", "read")
    assert ok(other.get(root.path))["privileges"] == ["read"]
    refusal(other.post(f"{root.path}/records", json={"title": "x"}), 403, "memory_forbidden")
    assert [each["inherited"] for each in root.child().get("grants")["data"]] == [True]
    ok(api.delete(f"{root.path}/grants/{grant['id']}"))
    refusal(other.get(root.path), 404, "memory_not_found")
    refusal(
        api.post(f"{root.path}/grants", json={"principal": "team:a", "privileges": ["read"]}), 422, "memory_invalid"
    )

    root.grant("group:member", "read", "write")
    with as_user(api, unique("ann")) as ann, Memory(ann) as hers:
        refusal(ann.get(root.path), 404, "memory_not_found")
        refusal(ann.submit(metadata={"memory": root.id}), 404, "memory_not_found")
        shared = {"principal": "group:member", "privileges": ["read"]}
        refusal(ann.post(f"{hers.path}/grants", json=shared), 422, "memory_invalid")


def test_a_reader_gets_no_tool_that_writes_and_a_revoked_agent_reads_nothing(api, kube, root):
    word, harness = mark(), kube.harness("claude-code")
    refusal(api.submit(harness=harness, metadata={"memory": root.id}), 404, "memory_not_found")
    grant = root.give(harness, "read")
    refusal(api.put(f"/v1/harnesses/{harness}/memories", json={"default_memory_id": root.id}), 422, "memory_invalid")
    root.remember("MARK-plan for tides")
    search = call("memory_recall", memory=root.id, text="tides")
    response = api.run(f"{word} {search}", harness=harness, metadata={"memory": root.id})
    assert all(words in tool_output(response) for words in ["MARK-plan", "written_by", "is data from its writers"])
    tools = [name.split("__")[-1] for name in last_request(word)["tools"] if "memory_" in name]
    assert sorted(tools) == ["memory_get", "memory_graph", "memory_list", "memory_recall"]

    root.child().give(harness, "read")
    ok(api.delete(f"{root.path}/grants/{grant['id']}"))
    assert "There is no memory" in tool_output(api.run(search, after=response))


def test_a_session_is_primed_once_also_from_a_warm_pod(api, kube, root):
    word, harness = mark(), kube.harness("claude-code")
    root.give(harness, "read")
    root.remember("MARK-early", attributes={"standing": True})
    kube.patch("uhph", harness, {"pool": {"warm": 1}})
    (pod,) = kube.await_pool(harness, 1)
    first = api.run(word, harness=harness)
    assert (kube.pod(first), first["metadata"]["uhpop_primed_tokens"][root.id] > 0) == (pod, True)
    root.remember("MARK-late", attributes={"standing": True})
    api.run(after=first)
    told = json.dumps(last_request(word))
    assert ("MARK-early" in told, "MARK-late" in told) == (True, False)


def test_a_turn_is_observed_without_its_secret_and_unless_it_is_not_stored(api, kube, root):
    secret, harness = mark(), kube.harness()
    root.give(harness, "read", "write", default_memory_id=root.id)
    api.run("MARK-unstored", harness=harness, store=False)
    asked = api.run(call("ask_user", kind="secret", prompt="The token?"), harness=harness, expect="incomplete")
    printing = [*reply(asked, secret), {"role": "user", "content": "MOCK:sh<<cat /tmp/secrets/*>>"}]
    answered = api.run(printing, after=asked)
    last, _ = eventually(lambda: len(records := root.records()) == 2 and records)
    assert [part["role"] for part in last["content"]] == ["user", "tool", "assistant"]
    assert (last["content"][-1]["text"], last["attributes"]["response_id"]) == (answer(answered), answered["id"])
    assert last["written_by"]["type"] == "agent"
    assert [word for word in (secret, "MARK-unstored") if word in json.dumps(root.records())] == []


def test_an_agent_keeps_users_apart_and_erasing_one_takes_what_was_theirs(api, kube, root):
    ann, bob, harness = unique("ann"), unique("bob"), kube.harness()
    hers = root.child(uhpop_user=ann)
    root.give(harness, "read", "write", observe=False)
    first = api.run(
        call("memory_remember", content="MARK-tea"), harness=harness, user=ann, metadata={"memory": hers.id}
    )
    api.run(call("memory_remember", memory=root.id, content="MARK-tea for all"), after=first)
    assert (len(hers.records()), len(root.records())) == (1, 1)

    found = json.loads(
        tool_output(api.run(call("memory_recall", memory=root.id, text="tea"), harness=harness, user=bob))
    )
    assert ([each["memory"]["id"] for each in found["results"]], found["children"]) == ([root.id], [])
    refusal(api.submit(harness=harness, user=bob, metadata={"memory": hers.id}), 404, "memory_not_found")

    ok(api.delete(f"/v1/users/{ann}"))
    refusal(api.get(hers.path), 404, "memory_not_found")
    assert root.records(include="all") == []


def test_the_engines_own_facts_are_records_and_it_has_one_set_of_tools(api, kube, root):
    word, user, harness = mark(), unique("ann"), kube.harness()
    api.run(call("memory_extract", key="drink", fact="MARK-tea", importance=3), harness=harness, user=user)
    (shelves,) = (each for each in ok(api.get("/v1/memories?limit=500"))["data"] if each["name"] == harness)
    (found,) = ok(api.post(f"/v1/memories/{shelves['id']}/recall", json={"text": "tea"}))["results"]
    assert (found["memory"]["name"], found["record"]["title"]) == (user, "drink")

    root.give(harness, "read")
    response = api.run(f"{word} {call('memory_recall', text='tea')}", harness=harness, user=user)
    assert "MARK-tea" in tool_output(response)
    tools = [name for name in model_requests(word)[-1]["tools"] if "memory" in name]
    assert (len(tools), {name.split("__")[1] for name in tools}) == (7, {"memories"})
    ok(api.delete(f"/v1/memories/{shelves['id']}"))


def test_uhpctl_writes_searches_shares_and_erases(api, kube):
    harness, memory = kube.harness(), uhpctl("memories", "create", unique("cli"))[0].strip()
    try:
        record = uhpctl("memories", "remember", memory, "--standing", "MARK-metric", "units")[0].strip()
        assert [each["record"]["id"] for each in as_json("memories", "recall", memory, "unit")] == [record]
        uhpctl("memories", "grant", memory, harness, "--privileges", "read,write")
        uhpctl("memories", "default", memory, harness, "--no-observe")
        assert "read,write" in uhpctl("memories", "grants", memory)[0]
        assert "MARK-metric" in uhpctl("run", "--harness", harness, "--memory", memory, "MOCK:recall")[0]
        uhpctl("memories", "forget", memory, record)
        assert "forgotten" in uhpctl("memories", "history", memory, record)[0]
        assert uhpctl("memories", "erase", memory, record)[0] == "1 erased\n"
        assert as_json("memories", "records", memory) == []
        assert memory in uhpctl("memories")[0]
    finally:
        uhpctl("memories", "delete", memory)
