"""Agent frameworks on /openai/v1, with nothing changed but their URL and their key."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import GREETING, ROOT, unique
from support.credentials import as_user, key_of
from support.kube import run
from support.tools import call
from support.uhp import ok

FOLDER = Path(__file__).with_name("frameworks")
PROMPTS = ["MOCK:write", call("get_weather", city="Oslo"), "MOCK:sh<<cp out.txt copy.txt>>"]
# Both APIs, streamed and not.
CONVERSATIONS = 4


@pytest.fixture(scope="module")
def programs():
    run(ROOT / "hack/install-tools", "frameworks", seconds=900)
    node = Path(shutil.which("node"))
    python = [node.parents[1] / "frameworks/bin/python", FOLDER / "converse.py"]
    javascript = [node, FOLDER / "converse.mjs"]
    return dict.fromkeys(["agents-sdk", "pydantic-ai", "langchain"], python) | dict.fromkeys(
        ["ai-sdk", "openai-node"], javascript
    )


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("framework", ["agents-sdk", "pydantic-ai", "langchain", "ai-sdk", "openai-node"])
def test_the_agent_uses_its_tools_and_the_frameworks_function_in_one_session(api, programs, framework):
    user = as_user(api, unique("user"), harness="builtin")
    environment = {
        "OPENAI_BASE_URL": f"{os.environ['UHP_URL']}/openai/v1",
        "OPENAI_API_KEY": key_of(user),
        "PROMPTS": json.dumps(PROMPTS),
    }
    done = subprocess.run([*programs[framework], framework], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = {"answers": [GREETING, "It is sunny.", GREETING], "cities": ["Oslo"]}
    assert [json.loads(line) for line in done.stdout.splitlines()] == [expected] * CONVERSATIONS

    sessions = ok(user.get("/v1/sessions"))["sessions"]
    assert len(sessions) == CONVERSATIONS
    for session in sessions:
        files = ok(user.get(f"/v1/sessions/{session['id']}/files"))["files"]
        assert [file["filename"] for file in files] == ["copy.txt", "out.txt"]
