"""`make demo PROVIDER=local`: the built-in engine on llama.cpp's server, with SmolLM2-1.7B-Instruct."""

import os
import subprocess

import httpx
import pytest

from support import ROOT
from support.kube import Kube, run
from support.stack import helm_values
from support.uhp import items, ok

# The first run downloads the model.
pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def demo():
    """What the demo printed. Afterwards the stack has the scripted model again, and the server is gone."""
    bases = ",".join(name for name, base in helm_values()["bases"].items() if base.get("enabled"))
    try:
        printed = run("make", "-C", ROOT, "demo", "PROVIDER=local", seconds=1500)
        ((_, provider),) = helm_values()["providers"].items()
        assert "secretRef" not in provider
        yield printed.stdout
    finally:
        Kube("team-a")("delete", "harnesstask", "demo", "--ignore-not-found")
        subprocess.run([ROOT / "hack/dev-up"], env=os.environ | {"BASES": bases}, check=True)
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{provider['baseUrl']}/models", trust_env=False)


def test_the_model_does_the_applied_task_in_a_pod(demo, kube, api):
    status = kube.read("harnesstasks", "demo")["status"]
    response = ok(api.get(f"/v1/responses/{status['responseId']}"))
    assert (status["phase"], response["model"], len(items(response, "function_call"))) == ("Completed", "local", 1)
    # Only a command that ran in the Pod can have told the model its name.
    assert status["podName"] in status["output"]
    assert status["podName"] in demo
    assert api.download(api.files(response)["hello.txt"]).decode().strip() == status["podName"]
    assert response["usage"]["input_tokens"] > response["usage"]["input_tokens_details"]["cached_tokens"] > 0


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"MODEL_FILE": "absent.gguf"}, "MODEL_FILE names no file"),
        ({"MODEL_FILE": __file__}, "MODEL_FILE is not in the GGUF format"),
        ({"MODEL_CONTEXT": "8k"}, "MODEL_CONTEXT must be a number of tokens"),
    ],
)
def test_a_wrong_setting_is_named_before_anything_is_deployed(variables, complaint):
    done = subprocess.run([ROOT / "hack/demo", "local"], env=os.environ | variables, capture_output=True, text=True)
    assert (done.returncode, complaint in done.stderr, "Deploying" in done.stderr) == (1, True, False)
