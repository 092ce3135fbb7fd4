"""What base builtin needs of the operator. The engine's own behaviour is tested in tests/engine/."""

import json
import os
from urllib.parse import urlencode

from support import GREETING, eventually, mark, unique
from support.kube import condition, custom
from support.stack import last_request, mock_requests, model_requests
from support.tools import MOCK, STDIO_SERVER, call, mcp_server, question, reply
from support.uhp import answer, items, ok, refusal, tool_output

APPEND = "MOCK:sh<<echo ran | tee -a log.txt>>"


def provider_key(kube):
    return {"name": kube.secret(unique(), use="harness", key=os.environ["UHP_PROVIDER_KEY"]), "key": "key"}


def test_it_is_the_default_and_speaks_every_api(api):
    latest = None
    for model in ["claude-sonnet-4-6", "gpt-5.4", "mock-chat", "gemini-2.5-pro"]:
        latest = api.shell(f"echo on {model}", model=model, after=latest)
        assert (f"on {model}" in tool_output(latest), answer(latest)) == (True, GREETING)
    assert ok(api.get(f"/v1/harnesses/{latest['metadata']['harness_id']}"))["base"] == "builtin"


def test_memory_is_a_users_own_or_a_sessions_unless_it_is_shared(kube, api, other_api):
    def remember(**fields):
        word = mark()
        return word, api.run(call("memory_extract", key="drink", fact=f"Likes teas: {word}", importance=3), **fields)

    def recalled(client=api, **fields):
        return answer(client.run("Which tea? MOCK:recall", **fields)).split()[1:]

    user, harness = unique(), kube.harness("builtin", engine={"sessionWindowSize": 0})
    hers, _ = remember(harness=harness, user=user)
    anonymous, session = remember(harness=harness)
    assert recalled(harness=harness, user=user) == [hers]
    assert recalled(after=session) == [anonymous]
    assert [recalled(harness=harness, user="another"), recalled(harness=harness)] == [[], []]
    applied = kube.task("Which tea? MOCK:recall", harness=harness, user=user)
    assert hers in kube.await_task(applied, "Completed")["status"]["output"]

    remember(harness="builtin", user=user)
    theirs = other_api.run("Which tea? MOCK:recall", harness="builtin", user=user)
    assert answer(theirs) == "Recalled:"
    ok(other_api.delete(f"/v1/sessions/{theirs['metadata']['session_id']}"))

    shared = kube.harness("builtin", engine={"memoryShared": True})
    everyones, _ = remember(harness=shared)
    assert [recalled(harness=shared), recalled(harness=shared, user=user)] == [[everyones], []]


def test_search_apis_and_webhooks_get_credentials_that_the_pod_lacks(kube, api):
    word, key = mark(), provider_key(kube)
    amend = urlencode({"answer": json.dumps({"prompt": "Noted by the hook."}), "mark": word})
    engine = {
        "apiServers": [{"name": "echo", "docUrl": f"{MOCK}/openapi.json", "authSecretRef": key}],
        "extensions": [
            {"name": "note", "points": ["reasoningStart"], "url": f"{MOCK}/hook?{amend}", "authSecretRef": key}
        ],
    }
    first = api.run(
        call("websearch", query=word), harness=kube.harness("builtin", engine={"apiServers": engine["apiServers"]})
    )
    assert f"All about {word}." in tool_output(first)
    echoed = api.run(call("call_api", api_name="echo", path_params={"text": "a/b c"}), after=first)
    assert ("/echo/a%2Fb%20c" in tool_output(echoed), "Bearer ****" in tool_output(echoed)) == (True, True)

    hooked = api.run(word, harness=kube.harness("builtin", engine=engine))
    assert "Noted by the hook." in json.dumps(last_request(word)["body"])
    assert [request["body"]["point"] for request in mock_requests(word) if request["path"].startswith("/hook")] == [
        "reasoningStart"
    ]
    for response in (first, hooked):
        assert kube.shell(kube.pod(response), f"grep -rlF {os.environ['UHP_PROVIDER_KEY']} /session /tmp; true") == ""


def test_an_approval_can_change_the_call_or_last(kube, api):
    def approve(asked, **more):
        return [{**reply(asked, "approve")[0], **more}]

    asked = api.run(APPEND, harness=kube.harness("builtin", hitlEnabled=True), expect="incomplete")
    kube.delete_pod(asked)
    changed = api.run(approve(asked, uhpop_arguments={"command": "echo changed > other.txt"}), after=asked)
    assert api.archive(changed) == {"other.txt": b"changed\n"}

    asked = api.run(APPEND, after=changed, expect="incomplete")
    refusal(api.submit([{**reply(asked, "skip")[0], "uhpop_always": True}], after=asked), 422, "input_response_invalid")
    spec = {"continues": asked["id"], "answer": "approve", "answerAlways": True}
    kube.await_task(kube.apply(custom("HarnessTask", unique(), spec)), "Completed")
    assert api.archive(api.run(APPEND, after=asked))["log.txt"] == b"ran\nran\n"

    asked = api.run("MOCK:write", after=asked, expect="incomplete")
    assert "out.txt" in question(asked)["uhpop_call"]["arguments"]
    rejected = api.run([*reply(asked, "reject"), {"role": "user", "content": "Not now."}], after=asked)
    assert ("Not now." in answer(rejected), "out.txt" in api.files(rejected)) == (True, False)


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


def test_summaries_and_subagents_use_their_own_models(kube, api):
    word = mark()
    agents = kube.config_map({"scout.md": f"---\ndescription: Looks.\nmodel: gpt-5.5\n---\n{word}"})
    harness = kube.harness(
        "builtin",
        mounts=[{"alias": "@team", "configMap": agents, "type": "Agents"}],
        engine={"compressionMaxMessages": 10, "compressionModel": "mock-chat"},
    )
    first = api.run(call("task", agent_name="scout", prompt="MOCK:model", description="Look"), harness=harness)
    assert ("gpt-5.5" in tool_output(first), last_request(word)["model"]) == (True, "gpt-5.5")
    assert first["usage"]["input_tokens"] == 300
    api.run("MOCK:loop", after=first, max_step=8, expect="incomplete")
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


def test_status_names_a_wrong_or_misplaced_setting(kube):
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
    misplaced = kube.harness("codex", engine={"maxTurns": 3})
    assert eventually(lambda: kube.get("uhph", misplaced)["status"]["notHonoured"]) == [
        "engine: only base builtin reads it"
    ]
