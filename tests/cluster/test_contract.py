"""What every base must do, with its real CLI in a Pod. It runs on each base that the dev stack has."""

import json
import os

import pytest

from support import GREETING, eventually, mark
from support.stack import last_request, model_requests
from support.tools import call, mcp_server, question, reply, skill
from support.uhp import Uhp, answer, citations, items, ok, tool_output, whole

with Uhp(os.environ["UHP_API_KEY"]) as client:
    INSTALLED = {base["id"]: base for base in ok(client.get("/v1/bases"))["bases"]}


@pytest.fixture(params=sorted(INSTALLED))
def base(request):
    return request.param


def shell_tool(base):
    return next(tool["name"] for tool in INSTALLED[base]["tools"] if tool["kind"] == "bash")


@pytest.fixture(scope="module")
def first_turns():
    return {}


@pytest.fixture
def first(api, base, first_turns):
    """One streamed turn per base, which several checks look at."""
    if base not in first_turns:
        word = mark()
        events = list(api.run_streamed(f"{word} MOCK:write", harness=base))
        first_turns[base] = (events, whole(events), word)
    assert first_turns[base][1]["status"] == "completed", first_turns[base][1]["error"]
    return first_turns[base]


def test_streamed_text(first):
    events, response, _ = first
    assert answer(response).strip() == GREETING
    assert len([event for event in events if event["type"] == "response.output_text.delta"]) > 1


def test_tool_call_and_result(first, base):
    (made,), (result,) = items(first[1], "function_call"), items(first[1], "function_call_output")
    assert (made["name"], made["call_id"]) == (shell_tool(base), result["call_id"])
    assert "echo hello" in " ".join(map(str, json.loads(made["arguments"]).values()))
    assert "wrote" in result["output"]


def test_artifact(api, first):
    assert list(citations(first[1])) == ["out.txt"]
    assert api.download(citations(first[1])["out.txt"]) == b"hello\n"


def test_exact_usage(first):
    usage = first[1]["usage"]
    assert (usage["input_tokens"], usage["output_tokens"], usage["cache_read_tokens"]) == (200, 20, 40)


def test_second_turn_in_a_new_pod(kube, api, first):
    _, response, word = first
    kube("delete", "pod", "-l", f"uhp-operator.dev/session={response['metadata']['session_id']}")
    assert word in answer(api.run("MOCK:recall", after=response))
    # It resumed its own conversation, and needed no summary.
    assert "one turn per line" not in json.dumps(last_request(word)["body"])


def test_second_turn_and_model_switch(api, base):
    word = mark()
    start = api.run(word, harness=base)
    assert word in answer(api.run("MOCK:recall", after=start))
    models = ok(api.get(f"/v1/harnesses/{base}/models"))["models"]
    others = [model["id"] for model in models if model["available"] and model["id"] != start["model"]]
    # The two ends of the list are in different APIs, if the base speaks several.
    for other in dict.fromkeys([others[0], others[-1]]):
        assert word in answer(api.run("MOCK:recall", after=start, model=other))
        assert last_request(word)["model"] == other


def test_cancel_in_a_tool_call_then_continue(kube, api, base):
    word = mark()
    running = api.start("MOCK:sh<<python3 -c 'import time; time.sleep(301)'>>", after=api.run(word, harness=base))

    def is_sleeping():
        return any(command.startswith("python3 -c import time") for command in kube.commands(kube.pod(running)))

    eventually(is_sleeping)
    assert api.cancel(running)["status"] == "cancelled"
    eventually(lambda: not is_sleeping())
    assert word in answer(api.run("MOCK:recall", after=running))


def test_step_and_time_budgets(api, base):
    stepped = api.run("MOCK:loop", harness=base, max_step=2, expect="incomplete")
    assert stepped["incomplete_details"] == {"reason": "max_steps"}
    assert ["step" in result["output"] for result in items(stepped, "function_call_output")] == [True, True]
    timed = api.run("MOCK:slow", after=api.run(after=stepped), timeout_seconds=2, expect="incomplete")
    assert timed["incomplete_details"] == {"reason": "timeout"}
    assert answer(api.run(after=timed)).strip() == GREETING


def test_provider_401_429_and_500_fail(api, base):
    latest = None
    for status in ["401", "429", "500"]:
        latest = api.run(f"MOCK:{status}", harness=base, after=latest, expect="failed")
        assert (latest["error"]["code"], items(latest, "message")) == ("provider_error", [])
        assert status in latest["error"]["message"]
    assert answer(api.run("MOCK:text", after=latest)).strip() == GREETING


def test_skill_and_system_prompt(kube, api, base):
    word, standing = mark(), mark()
    harness = kube.harness(base, systemPrompt=standing, skills=[skill("tide-tables", word)])
    response = api.shell("find /session/home -path '*tide-tables/scripts/go' -exec sh {} +", harness=harness)
    assert "skill tide-tables ran" in tool_output(response)
    assert word in json.dumps(last_request(standing)["body"])


def test_mcp_server(kube, api, base):
    response = api.run(call("reverse", text="stressed"), harness=kube.harness(base, mcpServers=[mcp_server(kube)]))
    assert "uhpop_mcp_unavailable" not in response["metadata"]
    assert "reversed:desserts" in tool_output(response)


def test_disabled_tool(kube, api, base):
    word, harness = mark(), kube.harness(base, disabledTools=["Bash"])
    assert {"name": shell_tool(base), "enforcement": "Hard"} in kube.get("uhph", harness)["status"]["blockedTools"]
    response = api.run(f"{word} MOCK:force<<{shell_tool(base)}>>", harness=harness)
    assert shell_tool(base) not in last_request(word)["tools"]
    # Some CLIs mend a misspelt name, or run a call that is written as text.
    api.run(f"MOCK:force<<{shell_tool(base)}_tool>>", after=response)
    markup = f'<invoke name="{shell_tool(base)}"><parameter name="command">touch ran</parameter></invoke>'
    api.run(f"MOCK:say<<{markup} >>", after=response)
    assert api.files(response) == {}


def test_approval_and_question(kube, api, base):
    asked = api.run("MOCK:write", harness=kube.harness(base, hitlEnabled=True), expect="incomplete")
    assert [option["id"] for option in question(asked)["options"]] == ["approve", "skip", "reject"]
    assert "echo hello > out.txt" in question(asked)["prompt"]
    assert api.files(asked) == {}
    approved = api.run(reply(asked, "approve"), after=asked)
    assert ("wrote" in tool_output(approved), list(api.files(approved))) == (True, ["out.txt"])

    word = mark()
    asked = api.run(call("ask_user", kind="free_text", prompt="Which?"), after=approved, expect="incomplete")
    api.run([*reply(asked, word), {"role": "user", "content": "MOCK:text"}], after=asked)
    assert model_requests(word)
