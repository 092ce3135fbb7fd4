"""Writing harnesses through the API."""

import base64
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import mark
from support.kube import custom
from support.stack import model_requests
from support.tools import SCHEMAS, plugin
from support.uhp import ok, refusal, session_path

SERVER = {"name": "vault", "url": "https://mcp.example.invalid/mcp", "transport": "http", "enabled": False}


def path(harness):
    return f"/v1/harnesses/{harness['id']}"


def skill(name="manual", binary=b"\0\xff"):
    files = [
        {"path": "SKILL.md", "content": f"---\nname: {name}\ndescription: A test.\n---\r\né\0\n"},
        {"path": "assets/deep/blob.bin", "content_b64": base64.b64encode(binary).decode()},
        {"path": "empty", "content": ""},
    ]
    return {"name": name, "files": files}


def test_a_created_harness_is_a_resource(kube, create_harness):
    harness = ok(create_harness(name="Code Review!", base="codex", system_prompt="Review.", max_step=7))
    assert harness["uhpop_resource"].startswith("code-review-")
    spec = {"base": "codex", "displayName": "Code Review!", "systemPrompt": "Review.", "maxStep": 7}
    assert kube.get("uhph", harness["uhpop_resource"])["spec"] == spec


def test_a_created_harness_runs_tasks_at_once(api, create_harness):
    standing = mark()
    api.run(harness=ok(create_harness(base="builtin", system_prompt=standing))["id"])
    assert model_requests(standing)


def test_writing_a_harness_back_changes_nothing(kube, api, create_harness):
    harness = ok(create_harness(name="Code Review!", base="codex", system_prompt="Review.", max_step=7))
    assert ok(api.put(path(harness), json=harness)) == harness
    assert "defaultModel" not in kube.get("uhph", harness["uhpop_resource"])["spec"]


def test_a_write_replaces_only_the_fields_that_the_api_has(kube, api, create_harness):
    harness = ok(create_harness(name="Code Review!", base="codex", system_prompt="Review.", max_step=7))
    others = {"stallSeconds": 99, "env": [{"name": "A", "value": "b"}]}
    kube.patch("uhph", harness["uhpop_resource"], others)
    replaced = ok(api.put(path(harness), json={"name": "New"}))
    assert replaced == {**harness, "name": "New", "systemPrompt": "", "maxStep": None}
    assert kube.get("uhph", harness["uhpop_resource"])["spec"] == {"base": "codex", "displayName": "New", **others}


def test_deleting_a_harness_keeps_its_sessions(api, create_harness):
    harness = ok(create_harness(base="builtin"))
    response = api.run(harness=harness["id"])
    assert ok(api.delete(path(harness)))["sessions"] == "kept"
    refusal(api.get(path(harness)), 404, "harness_not_found")
    assert ok(api.get(session_path(response)))["harness_id"] == harness["id"]


@pytest.mark.parametrize(
    ("fields", "status", "code", "words"),
    [
        ({"base": "nonesuch"}, 422, "unsupported_base", "nonesuch"),
        ({"model": "claude-opus-4-6"}, 422, "invalid_input", "'default_model'"),
        ({"default_model": "gpt-5.4"}, 422, "model_not_available", "gpt-5.4"),
        ({"max_step": "7"}, 400, "invalid_input", "max_step"),
        ({"environment": "henv_1"}, 404, "environment_not_found", "henv_1"),
        ({"skills": [{"name": "s", "files": [{"path": "notes.md"}]}]}, 422, "invalid_input", "SKILL.md"),
        ({"skills": [{"name": "s", "content": "x", "files": [{"path": "../x"}]}]}, 422, "invalid_input", "../x"),
        ({"skills": [{"name": "s", "blob": "bndl_00"}]}, 422, "invalid_input", "blob"),
        ({"mcp_servers": [{"name": "m", "url": "file:///x"}]}, 422, "invalid_input", "mcp_servers[0].url"),
        ({"plugins": [{"files": skill()["files"]}]}, 422, "plugin_invalid", "plugin.json"),
        ({"plugins": [{**plugin(), "name": "other"}]}, 422, "plugin_invalid", "name"),
        ({"plugins": [plugin(**{"$schema": "x"})]}, 422, "unsupported_plugin_schema", SCHEMAS),
        ({"plugins": [plugin(), plugin()]}, 409, "plugin_conflict", "pack"),
        ({"skills": [skill()], "plugins": [plugin(skills=[skill()])]}, 409, "plugin_conflict", "manual"),
    ],
)
def test_a_write_that_cannot_be_kept_is_refused_whole(api, create_harness, fields, status, code, words):
    assert words in refusal(create_harness(**fields), status, code)["message"]
    harness = ok(create_harness(name="Before"))
    assert api.put(path(harness), json={"name": "After", **fields}).status_code == status
    assert ok(api.get(path(harness))) == harness


def test_if_match(api, create_harness):
    harness = ok(create_harness())
    tag = api.get(path(harness)).headers["etag"]

    def put(name, tag):
        return api.put(path(harness), json={"name": name}, headers={"If-Match": tag})

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda number: put(f"writer {number}", tag), range(6)))
    (winner,) = (reply for reply in replies if reply.is_success)
    assert sorted(reply.status_code for reply in replies) == [200] + [412] * 5
    refusal(api.put(path(harness), content=b"junk", headers={"If-Match": tag}), 412, "precondition_failed")
    assert ok(api.get(path(harness))) == winner.json()
    ok(put("listed", f'"other", W/{winner.headers["etag"]}'))
    ok(put("any", "*"))


def test_an_idempotent_create(api, create_harness):
    key = {"Idempotency-Key": mark()}
    with ThreadPoolExecutor(6) as pool:
        (harness_id,) = set(pool.map(lambda _: ok(create_harness(key, name="Once"))["id"], range(6)))
    refusal(create_harness(key, name="Other"), 409, "idempotency_key_reused")
    ok(api.delete(f"/v1/harnesses/{harness_id}"))
    assert ok(create_harness(key, name="Once"))["id"] != harness_id


def test_a_harness_with_a_manifest_is_read_only(kube, api, create_harness):
    adopted, released = (ok(create_harness())["uhpop_resource"] for _ in range(2))
    kube("apply", "-f", "-", stdin=json.dumps(custom("Harness", adopted, {"base": "claude-code"})))
    kube("annotate", "uhph", released, "meta.helm.sh/release-name=agents")
    for name, tool in [(kube.harness(), "kubectl"), (adopted, "kubectl"), (released, "Helm")]:
        for reply in [api.put(f"/v1/harnesses/{name}", json={"name": "x"}), api.delete(f"/v1/harnesses/{name}")]:
            assert tool in refusal(reply, 409, "uhpop_harness_read_only")["message"]


@pytest.mark.parametrize("size", [2, 3_000_000])
def test_packages_come_back_byte_for_byte(kube, api, create_harness, size):
    folder, package = skill(binary=os.urandom(size)), plugin(skills=[skill("inner", os.urandom(size // 2))])
    harness = ok(create_harness(skills=[folder], plugins=[{**package, "enabled": False}]))
    assert len(json.dumps(kube.get("uhph", harness["uhpop_resource"]))) < 10_000
    assert ok(api.put(path(harness), json={**harness, "name": "Renamed"})) == {**harness, "name": "Renamed"}
    assert ok(api.get(f"{path(harness)}/skills/manual/files"))["files"] == folder["files"]
    assert ok(api.get(f"{path(harness)}/plugins/pack/files")) == package
    (installed,) = harness["plugins"]
    assert (installed["enabled"], installed["skills"]) == (False, [{"name": "inner", "description": "A test."}])
    refusal(api.get(f"{path(harness)}/plugins/other/files"), 404, "plugin_not_found")


def test_a_plugins_parts_are_shown_apart_from_the_harnesss_own(create_harness):
    local = {"command": "./bin/run", "args": ["${PLUGIN_DATA}"]}
    servers = {
        "vault": {"type": "streamable-http", "url": SERVER["url"]},
        "local": {"type": "stdio", **local},
        "odd": {"type": "x"},
    }
    harness = ok(
        create_harness(
            mcp_servers=[SERVER], disabled_tools=["WebSearch"], plugins=[plugin(servers=servers, version="1")]
        )
    )
    assert (harness["mcpServers"], harness["skills"], harness["disabledTools"]) == ([SERVER], [], ["WebSearch"])
    (installed,) = harness["plugins"]
    assert installed["manifest"]["version"] == "1"
    assert installed["mcpServers"] == [
        {**SERVER, "enabled": True},
        {"name": "local", "transport": "stdio", "enabled": True, **local},
    ]
    assert [skipped["path"] for skipped in installed["skipped"]] == ["mcp.json#/mcpServers/odd"]


def test_a_plugins_server_cannot_have_the_name_of_an_enabled_one(create_harness):
    servers = {"vault": {"type": "streamable-http", "url": SERVER["url"]}}
    clash = create_harness(mcp_servers=[{**SERVER, "enabled": True}], plugins=[plugin(servers=servers)])
    detail = {"component": "mcp_server", "name": "vault", "between": ["harness", "pack"]}
    assert refusal(clash, 409, "plugin_conflict")["detail"] == detail


def test_credentials_are_sealed_bound_to_their_url_and_never_exported(kube, api, create_harness):
    token = mark()
    server = {**SERVER, "enabled": True, "auth": token, "headers": {"X-Api-Key": token, "X-Team": "a"}}
    harness = ok(create_harness(name="My Tools", mcp_servers=[server], skills=[skill()]))
    exported = ok(api.get(f"{path(harness)}/plugin"))
    assert token not in json.dumps([harness, exported, kube.get("uhph", harness["uhpop_resource"])])
    (sealed,) = harness["mcpServers"]
    assert sealed["headers"]["X-Team"] == "a"
    assert ok(api.put(path(harness), json=harness)) == harness
    moved = {**harness, "mcpServers": [{**sealed, "url": "https://other.example.invalid/"}]}
    assert "another URL" in refusal(api.put(path(harness), json=moved), 422, "invalid_input")["message"]

    assert {skipped["path"] for skipped in exported["skipped"]} == {"mcp.json#/mcpServers/vault"}
    (installed,) = ok(create_harness(plugins=[exported]))["plugins"]
    assert (installed["name"], installed["files"], installed["skipped"]) == ("my-tools", exported["files"], [])
    assert (installed["mcpServers"], installed["skills"][0]["name"]) == ([{**SERVER, "enabled": True}], "manual")
