"""Claude Code and Codex on one model, through LiteLLM. The configuration is that of docs/comparing.md."""

import os
import re
import secrets
import shutil
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from support import ROOT, mark
from support.kube import run
from support.stack import SYSTEM, chart_values
from support.uhp import answer, whole
from support.uhpctl import as_json

GUIDE = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", (ROOT / "docs/comparing.md").read_text(), re.DOTALL))
# What LiteLLM would otherwise download as it starts.
BUNDLED = ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"]
MODEL_KEY = secrets.token_hex(16)
AS_GATEWAY = {"Authorization": f"Bearer {MODEL_KEY}"}

# The first run installs LiteLLM and downloads the model.
pytestmark = pytest.mark.timeout(1200)


def installed(tools):
    """The folder that holds the tools."""
    run(ROOT / "hack/install-tools", tools, seconds=900)
    return Path(shutil.which("helm")).parents[1]


@pytest.fixture(scope="module")
def real_model(host_server):
    """The smallest SmolLM2. The demo's would take many minutes over a CLI's prompt."""
    model = run(ROOT / "hack/dev/local-model/fetch", "135M", seconds=900).stdout.strip()
    server = host_server("llama")
    variables = {"MODEL_FILE": model, "UHP_CACHE": str(installed("llama").parent)}
    variables |= {name: value for name, value in os.environ.items() if name.startswith("LLAMA_ARG_")}
    server.start([ROOT / "hack/dev/local-model/serve", server.address, server.port], "/health", variables)
    return server


@pytest.fixture(scope="module")
def scripted_model(host_server):
    server = host_server("scripted")
    command = [sys.executable, "-B", "-m", "mock_model", "--host", server.address, server.port]
    server.start(
        command, "/v1/models", {"PYTHONPATH": str(ROOT / "hack"), "MOCK_MODEL_KEY": MODEL_KEY}, headers=AS_GATEWAY
    )
    return server


@pytest.fixture(scope="module")
def gateway(host_server, real_model, scripted_model):
    """The guide's model `shared` is the scripted one, and `real` is set up alike."""
    server, key = host_server("litellm"), f"sk-{secrets.token_hex(16)}"

    def model(name, upstream, own_name):
        text = GUIDE["litellm.yaml"].replace("http://my-model.models.svc:8000", upstream.url)
        (entry,) = yaml.safe_load(text.replace("my-model", own_name))["model_list"]
        return entry | {"model_name": name}

    models = [model("shared", scripted_model, "mock-vllm"), model("real", real_model, "local")]
    (server.folder / "litellm.yaml").write_text(
        yaml.dump(yaml.safe_load(GUIDE["litellm.yaml"]) | {"model_list": models})
    )
    variables = {"LITELLM_MASTER_KEY": key, "MODEL_KEY": MODEL_KEY} | {
        f"LITELLM_LOCAL_{name}": "True" for name in BUNDLED
    }
    program = installed("litellm") / "litellm/bin/litellm"
    command = [program, "--config", "litellm.yaml", "--host", server.address, "--port", server.port]
    server.start(command, "/health/liveliness", variables)

    values = yaml.safe_load(GUIDE["values.yaml"].replace("http://litellm.models.svc:4000", server.url))
    for provider in values["providers"].values():
        provider["models"].append("real")
    SYSTEM("create", "secret", "generic", "gateway", "--from-literal", f"key={key}")
    try:
        with chart_values(values):
            yield server
    finally:
        SYSTEM("delete", "secret", "gateway")


@pytest.fixture
def harnesses(gateway, kube):
    """Applies the guide's harnesses with the given changes, and returns their names."""

    def apply(**changes):
        resources = yaml.safe_load_all(GUIDE["harnesses.yaml"])
        return [kube.harness(name=each["metadata"]["name"], **each["spec"], **changes) for each in resources]

    return apply


def test_both_clis_get_their_answer_and_its_usage_from_one_real_model(harnesses, api, real_model):
    """So small a model talks no sense after a CLI's prompt, and may never stop."""
    for harness in harnesses(tools=["bash"]):
        started = api.start("What is the capital of France?", harness=harness, model="real", max_output_tokens=16)
        response = whole(list(api.follow(started)))
        assert response["status"] == "completed" or response["incomplete_details"] == {"reason": "max_output_tokens"}
        assert answer(response).strip()
        # The server's log leaves out the last token.
        assert f"stop processing: n_tokens = {response['usage']['total_tokens'] - 1}," in real_model.log()


def test_both_clis_pass_the_whole_contract(harnesses):
    verifications = as_json("verify", "--long", *(f"--harness={name}" for name in harnesses()), seconds=600)
    assert [[check["result"] for check in each["checks"]] for each in verifications] == [["passed"] * 5] * 2


def test_an_arena_gives_both_the_same_model_and_price(harnesses, scripted_model):
    word, entrants = mark(), [f"--harness={name}" for name in harnesses()]
    runs = as_json("arena", f"MOCK:sh<<echo {word} > out.txt>>", *entrants, "--check", f"grep -q {word} out.txt")
    assert [(each["model"], each["success"], each["steps"]) for each in runs] == [("shared", True, 1)] * 2
    for each in runs:
        assert each["cost_usd"] == pytest.approx((0.2 * each["input_tokens"] + 0.8 * each["output_tokens"]) / 1e6)

    requests = httpx.get(
        f"{scripted_model.url}/requests", params={"contains": word}, headers=AS_GATEWAY, trust_env=False
    ).json()
    assert {(request["api"], request["model"]) for request in requests} == {("chat", "mock-vllm")}
