"""What every base must do, with its real CLI in a Pod and a current model. It runs on each base that is deployed."""

import json

import pytest

from support import GREETING, eventually, mark
from support.environments import Environment
from support.images import png
from support.memories import Memory
from support.stack import last_request, model_calls, model_requests
from support.tools import STDIO_SERVER, call, mcp_server, plugin, question, reply, skill
from support.uhp import Uhp, answer, citations, inline, installed_bases, items, ok, tool_output, whole, with_files

# One for each API. The checks run on the first that the base is offered.
CURRENT_MODELS = ["claude-opus-5-5", "gpt-6-sol", "gemini-3.8-flash", "mock-vllm"]
SECOND_MODELS = ["claude-sonnet-5-5", "gpt-6.1-sol", "gemini-3.1-pro-preview"]
# These do not compress in the middle of a task before the provider refuses a call, and then the relay acts first.
SHORTENED_BY_THE_RELAY = {"cline", "deep-agents", "deepseek-harness", "gemini-cli", "goose"}
# What a CLI itself cannot do, by check and base. The support table gives these reasons.
GAPS = {
    (
        "test_image_that_the_provider_refuses",
        "cline",
    ): "It drops the images of an ACP prompt, and has them only as files.",
    ("test_image_that_the_provider_refuses", "grok-build"): "It takes no images over ACP, and has them only as files.",
    ("test_skill_and_system_prompt", "cline"): "It tells the model a skill's name, but not its description.",
    ("test_slow_mcp_server", "grok-build"): "A first turn often lacks even a quick server's tools.",
    ("test_streamed_text", "deepseek-harness"): "It reports each message only once that is whole.",
}

INSTALLED = installed_bases()


@pytest.fixture(params=sorted(INSTALLED))
def base(request):
    if reason := GAPS.get((request.node.originalname, request.param)):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
    return request.param


def offered(api, base, names):
    models = ok(api.get(f"/v1/harnesses/{base}/models"))["models"]
    return [name for name in names if any(model["id"] == name and model["available"] for model in models)]


class OnOneModel(Uhp):
    """Names its model in every task, since one that names none runs on the harness's default."""

    model = None

    def submit(self, text="hi", /, **fields):
        return super().submit(text, **{"model": self.model, **fields})


@pytest.fixture
def api(base):
    with OnOneModel.of_tenant() as api:
        # One failed probe of a provider marks its models unavailable for 15 s.
        api.model = eventually(lambda: offered(api, base, CURRENT_MODELS))[0]
        yield api


def refusals(calls):
    return [one["refusal"] for one in calls if one["refusal"]]


def call_mcp_tool(base, server, tool, **arguments):
    if base == "grok-build":  # which offers no MCP tool under its own name
        return call("use_tool", tool_name=f"{server}__{tool}", tool_input=arguments)
    return call(tool, **arguments)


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
        events = list(api.run_streamed(f"{word} MOCK:write", harness=base, model=api.model))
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
    _, response, word = first
    reported = [one["usage"] for one in model_calls(word) if one["directive"] == "write"]
    assert len(reported) == 2
    for name in ("input", "output", "cache_read", "cache_write"):
        assert response["usage"][f"{name}_tokens"] == sum(usage[name] for usage in reported), name
    assert response["usage"]["uhpop_cost_usd"] > 0


def test_second_turn_in_a_new_pod(kube, api, first):
    _, response, word = first
    kube("delete", "pod", "-l", f"uhp-operator.dev/session={response['metadata']['session_id']}")
    assert word in answer(api.run("MOCK:recall", after=response))
    # It resumed its own conversation, and needed no summary.
    assert "one turn per line" not in json.dumps(last_request(word)["body"])


def test_second_turn_and_model_switch(api, base):
    word = mark()
    start = api.run(f"{word} MOCK:write", harness=base)
    assert word in answer(api.run("MOCK:recall", after=start))
    # Another of the same vendor, and then one of another API if the base speaks several.
    for other in [offered(api, base, SECOND_MODELS)[0], *offered(api, base, CURRENT_MODELS)[1:2]]:
        assert word in answer(api.run("MOCK:recall", after=start, model=other))
        assert last_request(word)["model"] == other


class Session:
    """Runs tasks in one session, and keeps their responses and model calls in named groups."""

    def __init__(self, api, base):
        self.api, self.base, self.word = api, base, mark()
        self.groups, self.latest, self.calls_so_far = {}, None, 0

    def submit(self, text, *files, **fields):
        prompt = with_files(f"{self.word} {text}", *files)
        self.latest = ok(self.api.submit(prompt, harness=self.base, after=self.latest, **fields))
        return self.latest

    def keep(self, group, *responses):
        calls = model_calls(self.word)
        self.groups[group], self.calls_so_far = (responses, calls[self.calls_so_far :]), len(calls)

    def completed(self, group):
        responses, calls = self.groups[group]
        assert all(one["status"] == "completed" for one in responses), [one["error"] for one in responses]
        return responses, calls


@pytest.fixture(scope="module")
def sessions():
    return {}


@pytest.fixture
def session(api, base, sessions):
    """One session per base, which several checks look at, because starting a CLI takes longer than they do."""
    if base not in sessions:
        session = Session(api, base)
        # The prompt and the tool's result have about 1,000 tokens each.
        long_prompt = f"MARK-start {'Some context. ' * 300} MOCK:sh<<seq 800>>"
        session.keep("steady", session.submit(long_prompt), session.submit(long_prompt))
        session.keep(
            "instructed",
            session.submit("MOCK:write", instructions="MARK-earlier"),
            session.submit("MOCK:recall", instructions="MARK-later"),
            session.submit("MOCK:write"),
        )
        session.keep("image", session.submit("MOCK:refuse_images", inline("a.png", png(64, 64), "input_image")))
        session.keep("after the image", session.submit("MOCK:refuse_images"))
        sessions[base] = session
    return sessions[base]


def test_cache_hit_on_every_call_after_the_first(session):
    _, calls = session.completed("steady")
    assert (len(calls), refusals(calls)) == (4, [])
    # `builtin` keeps only the prompt and the answer of an earlier task, so the third call is held against the first.
    for earlier, later in [(0, 1), (0, 2), (2, 3)]:
        # Some CLIs end a request with a short note that they leave unmarked.
        assert calls[later]["cached_tokens"] > calls[earlier]["input_tokens"] - 300


def test_instructions_that_change_between_tasks(session):
    (_, recalled, last), calls = session.completed("instructed")
    assert {"MARK-start", "MARK-later"} <= set(answer(recalled).split())
    assert "wrote" in tool_output(last)
    # Each change may cost one refused call.
    assert len(refusals(calls)) <= 3


def test_image_that_the_provider_refuses(session):
    (response,), calls = session.completed("image")
    assert any("image" in refusal for refusal in refusals(calls))
    assert "image" in response["metadata"]["uhpop_repairs"]
    (response,), calls = session.completed("after the image")
    assert (answer(response).strip(), [one["status"] for one in calls]) == (GREETING, [200])


def test_60_steps_with_compression(api, base):
    word = mark()
    response = api.finish(api.start(f"MOCK:steps<<60 {word}>>", harness=base, max_step=80))
    assert answer(response).strip() == f"Finished all steps of {word}."
    assert f"{word} 60/60" in tool_output(response)
    if base in SHORTENED_BY_THE_RELAY:
        assert "uhpop_repairs" in response["metadata"]
    else:
        assert any(one["is_summary"] for one in model_calls(word))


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
    assert answer(api.run("MOCK:text", after=timed)).strip() == GREETING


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
    # Claude Code replaces `find` with a function, which fails under the dev cluster's gVisor.
    response = api.shell("env find /session/home -path '*tide-tables/scripts/go' -exec sh {} +", harness=harness)
    assert "skill tide-tables ran" in tool_output(response)
    assert word in json.dumps(last_request(standing)["body"])


def test_mcp_server(kube, api, base):
    prompt = call_mcp_tool(base, "fixture", "reverse", text="stressed")
    response = api.run(prompt, harness=kube.harness(base, mcpServers=[mcp_server(kube)]))
    assert "uhpop_mcp_unavailable" not in response["metadata"]
    assert "reversed:desserts" in tool_output(response)


def test_slow_mcp_server(api, create_harness, base):
    process = {"type": "stdio", "command": "./serve", "args": ["slow"], "env": {"GREETING": "start"}}
    package = plugin(servers={"own": process})
    slow = STDIO_SERVER.replace("for message in", "import time; time.sleep(2)\nfor message in")
    package["files"].append({"path": "serve", "content": slow})
    harness = ok(create_harness(base=base, plugins=[package]))
    prompt = call_mcp_tool(base, "own", "whereabouts")
    assert "slow start" in tool_output(api.run(prompt, harness=harness["id"]))


def test_memories(kube, api, base):
    word, harness = mark(), kube.harness(base)
    prompt = call_mcp_tool(base, "memories", "memory_remember", content="MARK-kept")
    with Memory(api) as memory:
        memory.remember("MARK-standing", attributes={"standing": True})
        memory.give(harness, "read", "write", default_memory_id=memory.id)
        assert "MARK-kept" in tool_output(api.run(f"{word} {prompt}", harness=harness))
        assert "MARK-standing" in json.dumps(last_request(word))
        eventually(lambda: [record["type"] for record in memory.records()] == ["episode", "fact", "fact"])


@pytest.fixture(scope="module")
def environment():
    with Uhp.of_tenant() as api, Environment(api, packages={"npm": ["greeter"]}, entry="MARK-entry") as environment:
        environment.build()
        yield environment


def test_environment(api, base, environment):
    word = mark()
    prompt = f"{word} MOCK:sh<<greet-npm; touch $PROJECT_ROOT/probe 2>&1; true>>"
    output = tool_output(api.run(prompt, harness=base, metadata={"environment": environment.id}))
    assert "hello from npm" in output
    assert "Read-only file system" in output
    assert "MARK-entry" in json.dumps(last_request(word))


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


def test_callers_function(api, base):
    word, tools = mark(), [{"type": "function", "name": "get_weather"}]
    request = {"model": f"{base}/{api.model}", "tools": tools}
    first = ok(api.post("/openai/v1/responses", json={**request, "input": call("get_weather", city="Oslo")}))
    asked = first["output"][-1]
    assert (asked["type"], json.loads(asked["arguments"])) == ("function_call", {"city": "Oslo"})
    assert not items(first, "message")
    output = {"type": "function_call_output", "call_id": asked["call_id"], "output": f"{word} MOCK:recall"}
    request |= {"input": [output], "previous_response_id": first["id"]}
    assert word in answer(ok(api.post("/openai/v1/responses", json=request)))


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
