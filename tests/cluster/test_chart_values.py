"""A platform that is set up differently from the dev stack."""

import os
from pathlib import Path

import pytest

from support import GREETING, eventually, mark
from support.kube import condition
from support.stack import SYSTEM, chart_values, last_request, mock_image
from support.tools import MOCK
from support.uhp import answer, ok, refusal, tool_output, whole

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
    values = {
        "search": None,
        "bases": {"own": own},
        "events": {"transport": "direct"},
        "providers": {"late": {"api": "anthropic-messages", **late}, "dead": {"api": "anthropic-messages", **dead}},
        "sessions": {"pod": {"runAsUser": 1000770000}},
        "tasks": {"maxOutputBytes": 200_000},
    }
    with chart_values(values):
        yield
    SYSTEM("delete", "secret", SECRET, "--ignore-not-found")


def test_any_uid_and_the_direct_transport(kube, api, base):
    word = mark()
    command = f"git init -q . && git status -s && echo {word} $(id -u)"
    response = whole(list(api.run_streamed(f"MOCK:sh<<{command}>>", harness=base)))
    assert tool_output(response).split()[-2:] == [word, "1000770000"]
    assert len(kube("logs", kube.pod(response)).stdout.splitlines()) == 1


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

    ungated = kube.harness("own", hitlEnabled=True)
    assert "hitlEnabled is refused" in condition(kube.get("uhph", ungated), "Ready")["message"]
    refusal(api.submit(harness=ungated), 503, "harness_unavailable")


def test_without_a_search_service_its_tools_are_not_offered(kube, api):
    word = mark()
    api.run(word)
    assert {"webfetch", "websearch", "codesearch"} & set(last_request(word)["tools"]) == {"webfetch"}
    assert "no search service" in eventually(lambda: kube.get("uhph", "builtin")["status"]["notHonoured"])[0]
