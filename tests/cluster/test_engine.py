"""What base builtin needs of the operator. The engine's own behaviour is tested in tests/engine/."""

import json
import os
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from support import GREETING, eventually, mark, unique
from support.kube import condition, custom
from support.stack import last_request, mock_requests, model_requests
from support.tools import MOCK, STDIO_SERVER, call, mcp_server, question, reply
from support.uhp import answer, items, ok, refusal, tool_output

APPEND = "MOCK:sh<<echo ran | tee -a log.txt>>"


def provider_key(kube):
    return {"name": kube.secret(unique(), use="harness", key=os.environ["UHP_PROVIDER_KEY"]), "key": "key"}


def test_one_session_speaks_every_api(api):
    latest = None
    for model in ["claude-sonnet-4-6", "gpt-5.4", "mock-chat", "gemini-2.5-pro"]:
        latest = api.shell(f"echo on {model}", model=model, after=latest)
        assert (f"on {model}" in tool_output(latest), answer(latest)) == (True, GREETING)
    assert ok(api.get(f"/v1/harnesses/{latest['metadata']['harness_id']}"))["base"] == "builtin"


def remember(api, **fields):
    word = mark()
    return word, api.run(call("memory_extract", key="drink", fact=f"Likes teas: {word}", importance=3), **fields)


def recalled(api, **fields):
    return answer(api.run("Which tea? MOCK:recall", **fields)).split()[1:]


@pytest.fixture(scope="module")
def memories(shared_kube, shared_api):
    """What each caller recalls, on a harness where one user and one anonymous session each left a fact."""
    kube, api = shared_kube, shared_api
    user = unique()
    harness = kube.harness("builtin", engine={"sessionWindowSize": 0})
    hers, _ = remember(api, harness=harness, user=user)
    anonymous, session = remember(api, harness=harness)
    return SimpleNamespace(
        hers=hers,
        anonymous=anonymous,
        by_user=recalled(api, harness=harness, user=user),
        by_session=recalled(api, after=session),
        by_others=[recalled(api, harness=harness, user="another"), recalled(api, harness=harness)],
        by_task=kube.await_task(kube.task("Which tea? MOCK:recall", harness=harness, user=user), "Completed"),
    )


def test_a_users_memory_follows_the_user(memories):
    assert memories.by_user == [memories.hers]
    assert memories.hers in memories.by_task["status"]["output"]


def test_memory_without_a_user_belongs_to_the_session(memories):
    assert memories.by_session == [memories.anonymous]


def test_memory_reaches_no_other_caller(memories):
    assert memories.by_others == [[], []]


def test_memory_reaches_no_other_tenant(api, other_api):
    user = unique()
    remember(api, harness="builtin", user=user)
    theirs = other_api.run("Which tea? MOCK:recall", harness="builtin", user=user)
    assert answer(theirs) == "Recalled:"
    ok(other_api.delete(f"/v1/sessions/{theirs['metadata']['session_id']}"))


def test_shared_memory_reaches_every_session_without_a_user(kube, api):
    shared = kube.harness("builtin", engine={"memoryShared": True})
    everyones, _ = remember(api, harness=shared)
    assert [recalled(api, harness=shared), recalled(api, harness=shared, user=unique())] == [[everyones], []]


def files_with_the_key(kube, response):
    return kube.shell(kube.pod(response), f"grep -rlF {os.environ['UHP_PROVIDER_KEY']} /session /tmp; true")


def echo_api(kube):
    return {"name": "echo", "docUrl": f"{MOCK}/openapi.json", "authSecretRef": provider_key(kube)}


def test_the_web_tools_get_credentials_that_the_pod_lacks(kube, api):
    word = mark()
    first = api.run(call("websearch", query=word), harness=kube.harness(engine={"apiServers": [echo_api(kube)]}))
    assert f"All about {word}." in tool_output(first)
    echoed = api.run(call("call_api", api_name="echo", path_params={"text": "a/b c"}), after=first)
    assert "/echo/a%2Fb%20c" in tool_output(echoed)
    assert "Bearer ****" in tool_output(echoed)
    assert files_with_the_key(kube, first) == ""


def test_a_webhook_gets_a_credential_that_the_pod_lacks(kube, api):
    word = mark()
    amend = urlencode({"answer": json.dumps({"prompt": "Noted by the hook."}), "mark": word})
    hook = {
        "name": "note",
        "points": ["reasoningStart"],
        "url": f"{MOCK}/hook?{amend}",
        "authSecretRef": provider_key(kube),
    }
    hooked = api.run(word, harness=kube.harness(engine={"apiServers": [echo_api(kube)], "extensions": [hook]}))
    assert "Noted by the hook." in json.dumps(last_request(word)["body"])
    points = [request["body"]["point"] for request in mock_requests(word) if request["path"].startswith("/hook")]
    assert points == ["reasoningStart"]
    assert files_with_the_key(kube, hooked) == ""


def test_an_approval_can_change_the_call(kube, api):
    asked = api.run(APPEND, harness=kube.harness("builtin", hitlEnabled=True), expect="incomplete")
    kube.delete_pod(asked)
    approval = {**reply(asked, "approve")[0], "uhpop_arguments": {"command": "echo changed > other.txt"}}
    assert api.archive(api.run([approval], after=asked)) == {"other.txt": b"changed\n"}


def test_a_lasting_approval_holds_for_the_same_call_only(kube, api):
    asked = api.run(APPEND, harness=kube.harness("builtin", hitlEnabled=True), expect="incomplete")
    refusal(api.submit([{**reply(asked, "skip")[0], "uhpop_always": True}], after=asked), 422, "input_response_invalid")
    spec = {"continues": asked["id"], "answer": "approve", "answerAlways": True}
    kube.await_task(kube.apply(custom("HarnessTask", unique(), spec)), "Completed")
    assert api.archive(api.run(APPEND, after=asked))["log.txt"] == b"ran\nran\n"
    other = api.run("MOCK:write", after=asked, expect="incomplete")
    assert "out.txt" in question(other)["uhpop_call"]["arguments"]


def test_a_rejection_ends_the_task_with_its_reason(kube, api):
    asked = api.run("MOCK:write", harness=kube.harness("builtin", hitlEnabled=True), expect="incomplete")
    rejected = api.run([*reply(asked, "reject"), {"role": "user", "content": "Not now."}], after=asked)
    assert "Not now." in answer(rejected)
    assert "out.txt" not in api.files(rejected)


def test_a_withdrawn_tool_is_refused_from_the_next_call(kube, api):
    pause = {
        "name": "pause",
        "points": ["reasoningEnd"],
        "command": ["sh", "-c", "until [ -e /tmp/go ]; do sleep 0.1; done"],
    }
    harness = kube.harness("builtin", engine={"extensions": [pause]})
    running = api.start("MOCK:write", harness=harness)
    api.await_event(running, "response.reasoning_summary_text.delta")
    kube.harness("builtin", harness, engine={"extensions": [pause]}, disabledTools=["bash"])
    kube.shell(kube.pod(running), "touch /tmp/go")
    response = api.finish(running)
    assert (len(items(response, "function_call_output")), api.files(response)) == (1, {})


def test_landlock_holds_in_a_pod(kube, api):
    harness = kube.harness("builtin", engine={"sandboxAllowUserHome": False})
    response = api.python("import os; open(os.environ['HOME'] + '/x', 'w')", harness=harness)
    assert "PermissionError" in tool_output(response)


def test_a_subagent_uses_its_own_model(kube, api):
    word = mark()
    agents = kube.config_map({"scout.md": f"---\ndescription: Looks.\nmodel: gpt-5.5\n---\n{word}"})
    harness = kube.harness("builtin", mounts=[{"alias": "@team", "configMap": agents, "type": "Agents"}])
    response = api.run(call("task", agent_name="scout", prompt="MOCK:model", description="Look"), harness=harness)
    assert ("gpt-5.5" in tool_output(response), last_request(word)["model"]) == (True, "gpt-5.5")
    assert response["usage"]["input_tokens"] == 300


def test_a_summary_uses_its_own_model(kube, api):
    harness = kube.harness("builtin", engine={"compressionMaxMessages": 10, "compressionModel": "mock-chat"})
    api.run("MOCK:loop", after=api.run(harness=harness), max_step=8, expect="incomplete")
    assert "mock-chat" in {request["model"] for request in model_requests("step0") if not request["tools"]}


def test_its_own_mcp_settings(kube, api):
    word = mark()
    local = {"name": "local", "command": "python3", "args": ["-c", STDIO_SERVER, word], "env": {"GREETING": "hi"}}
    engine = {"mcpServers": [local, {"name": "fixture", "allowedTools": ["reverse"]}]}
    response = api.run(
        call("whereabouts"), harness=kube.harness("builtin", mcpServers=[mcp_server(kube)], engine=engine)
    )
    assert f"{word} hi" in tool_output(response)
    offered = [tool for tool in last_request(word)["tools"] if tool.startswith("mcp__")]
    assert sorted(offered) == ["mcp__fixture__reverse", "mcp__local__whereabouts"]


def test_status_names_a_wrong_setting(kube):
    for engine, named in [
        ({"compressionRatio": 2}, "engine.compressionRatio"),
        ({"compressionModel": "none"}, "engine.compressionModel"),
        ({"mcpServers": [{"name": "lost"}]}, "engine.mcpServers"),
        (
            {
                "extensions": [
                    {"name": "a", "points": ["plan"], "url": MOCK, "authSecretRef": {"name": "b", "key": "c"}}
                ]
            },
            "Secret 'b'",
        ),
    ]:
        assert named in condition(kube.get("uhph", kube.harness("builtin", engine=engine)), "Ready")["message"]


def test_status_names_engine_settings_on_another_base(kube):
    misplaced = kube.harness("codex", engine={"maxTurns": 3})
    assert eventually(lambda: kube.get("uhph", misplaced)["status"]["notHonoured"]) == [
        "engine: only base builtin reads it"
    ]
