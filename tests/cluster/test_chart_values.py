"""A platform that is set up differently from the dev stack."""

import json
import os
from pathlib import Path

import pytest

from support import BASES, GREETING, eventually, mark
from support.kube import condition
from support.stack import SYSTEM, chart_values, last_request, mock_image, operator_metric
from support.stand_ins import address
from support.tools import MOCK
from support.uhp import answer, ok, refusal, tool_output, whole

MESH_LABELS = {"sidecar.istio.io/inject": "true", "app.kubernetes.io/name": "other"}
SECRET = "late-provider"

pytestmark = pytest.mark.alone


@pytest.fixture(scope="module", autouse=True)
def platform():
    late = {"baseUrl": MOCK, "secretRef": {"name": SECRET, "key": "key"}, "models": ["late"]}
    dead = {"baseUrl": "http://127.0.0.1:1", "models": ["dead"]}
    own = {
        "image": mock_image(),
        "injectRunner": True,
        "command": ["python3", "${UHP_HOME}/agent.py", "${UHP_MODEL}", "${UHP_BASE_URL}"],
        "files": {"agent.py": Path(__file__).with_name("own_agent.py").read_text()},
        "apis": ["openai-chat"],
        "textToolCalls": True,
    }
    terminal_agent = {"agent.py": Path(__file__).with_name("terminal_agent.py").read_text()}
    values = {
        "search": None,
        "bases": {"own": own, "terminals": {**own, "files": terminal_agent, "terminals": True}},
        "events": {"transport": "direct"},
        "providers": {"late": {"api": "anthropic-messages", **late}, "dead": {"api": "anthropic-messages", **dead}},
        "networkPolicy": {"enabled": False},
        "sessions": {"pod": {"runAsUser": 1000770000, "labels": MESH_LABELS}},
        "tasks": {"maxOutputBytes": 200_000},
    }
    with chart_values(values):
        yield
    SYSTEM("delete", "secret", SECRET, "--ignore-not-found")


@pytest.fixture(scope="module")
def first_turns(platform, shared_kube, shared_api):
    """By base, the response and the log of its Pod."""
    turns = {}
    for base in BASES:
        command = "git init -q . && git status -s && echo uid $(id -u)"
        response = whole(list(shared_api.run_streamed(f"MOCK:sh<<{command}>>", harness=base)))
        turns[base] = (response, shared_kube("logs", shared_kube.pod(response)).stdout)
    return turns


def test_a_cli_runs_under_any_uid(first_turns, base):
    response, _ = first_turns[base]
    assert tool_output(response).split()[-2:] == ["uid", "1000770000"]


def test_the_direct_transport_keeps_frames_out_of_the_log(first_turns, base):
    _, log = first_turns[base]
    assert len(log.splitlines()) == 1


def test_the_output_limit(api):
    response = api.run("MOCK:flood<<1000>>", expect="incomplete")
    assert response["incomplete_details"] == {"reason": "uhpop_output_limit"}
    assert 100_000 < len(answer(response)) < 200_000


def test_availability_follows_the_provider_and_its_key(api):
    def available():
        models = ok(api.get("/v1/models"))["backends"]["claude-code"]["models"]
        return {model["id"] for model in models if model["available"]}

    current = {"claude-opus-5-5", "claude-sonnet-5-5", "claude-haiku-5-5"}
    assert available() == {"claude-sonnet-4-6", "claude-opus-4-6", "claude-haiku-4-5", *current}
    assert "no key" in refusal(api.submit(model="late"), 422, "model_unavailable")["message"]

    SYSTEM.secret(SECRET, use=None, key=os.environ["UHP_PROVIDER_KEY"] + "\n")
    eventually(lambda: "late" in available())
    first = api.run(model="late")
    assert answer(first) == GREETING

    SYSTEM.secret(SECRET, use=None, key="revoked-key")
    eventually(lambda: "late" not in available())
    error = api.run(model="late", after=first, expect="failed")["error"]
    assert error["code"] == "provider_error"
    assert "revoked-key" not in error["message"]


def test_a_platforms_own_acp_agent(kube, api):
    standing = mark()
    response = api.run("MOCK:recall", harness=kube.harness("own", systemPrompt=standing), max_step=3)
    assert (answer(response), response["usage"]["total_tokens"]) == (f"Recalled: {standing}", 110)
    assert response["metadata"]["ignored_fields"] == ["max_step"]


@pytest.fixture
def in_terminal(kube, api):
    """Runs a command through ACP's terminal methods. Returns their results by name, and the task's response."""

    def run(*then, **command):
        response = api.run(json.dumps({**command, "then": then}), harness=kube.harness("terminals"))
        return json.loads(answer(response)), response

    return run


def test_a_terminals_output_is_the_result_of_the_call_that_embeds_it(in_terminal):
    command = {"command": "echo $WORD; pwd >&2; exit 3", "env": [{"name": "WORD", "value": "né"}], "cwd": "/tmp"}
    results, response = in_terminal("wait_for_exit", "output", "release", **command)
    assert results["wait_for_exit"]["exitCode"] == results["output"]["exitStatus"]["exitCode"] == 3
    assert results["output"]["output"] == tool_output(response) == "né\n/tmp\n"


def test_a_terminal_keeps_the_end_of_long_output(in_terminal):
    results, _ = in_terminal("wait_for_exit", "output", command="seq", args=["100000"], outputByteLimit=13)
    assert (results["output"]["output"], results["output"]["truncated"]) == ("99999\n100000\n", True)


def test_a_killed_terminal_can_be_read_and_a_released_one_cannot(in_terminal):
    results, _ = in_terminal("kill", "wait_for_exit", "release", "output", command="sleep", args=["300"])
    assert results["wait_for_exit"]["signal"] == "9"
    assert "no terminal" in results["output"]["error"]


def test_a_terminal_for_a_missing_program_is_an_error(in_terminal):
    results, _ = in_terminal(command="no-such-program", args=["now"])
    assert "No such file" in results["create"]["error"]


def test_an_agent_without_a_gate_cannot_require_approvals(kube, api):
    ungated = kube.harness("own", hitlEnabled=True)
    assert "hitlEnabled is refused" in condition(kube.get("uhph", ungated), "Ready")["message"]
    refusal(api.submit(harness=ungated), 503, "harness_unavailable")


def test_without_a_search_service_its_tools_are_not_offered(kube, api):
    word = mark()
    api.run(word)
    assert {"webfetch", "websearch", "codesearch"} & set(last_request(word)["tools"]) == {"webfetch"}
    assert "no search service" in eventually(lambda: kube.get("uhph", "builtin")["status"]["notHonoured"])[0]


def test_pods_are_labelled_as_the_platform_asks(kube, api):
    pod = kube.get("pod", kube.pod(api.run(harness=kube.harness())))["metadata"]
    assert [pod["labels"][name] for name in MESH_LABELS] == ["true", "uhp-session"]
    assert pod["annotations"]["linkerd.io/inject"] == "disabled"


def test_the_operator_says_when_no_policy_holds(kube, api):
    harness = kube.harness()
    assert kube.reached(kube.pod(api.run(harness=harness)), f"{address()}:8080")
    eventually(lambda: condition(kube.get("uhph", harness), "NetworkIsolated").get("reason") == "NotEnforced")
    assert operator_metric("uhp_network_isolated", tenant=kube.namespace) == 0
