"""Manifests, skills and prompt files with a byte order mark, CRLF and other scripts behave as clean ones do."""

import base64
import json

import pytest

from support import ROOT, mark, unique
from support.stack import last_request
from support.tools import STDIO_SERVER, call, plugin, skill
from support.uhp import tool_output

WORDS = "Marées 潮汐 приливы 🌊"


def from_windows(text, encoding="utf-8"):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)


def request_text(word):
    return json.dumps(last_request(word)["body"], ensure_ascii=False)


@pytest.fixture
def config_map(kube, tmp_path):
    """Made by kubectl, from files."""

    def make(files):
        name = unique("map")
        (tmp_path / name).mkdir()
        for key, content in files.items():
            (tmp_path / name / key).write_bytes(content)
        made = kube("create", "configmap", name, "--from-file", tmp_path / name, "--dry-run=client", "-o", "json")
        return kube.apply(json.loads(made.stdout))

    return make


def test_a_manifest(kube, tmp_path):
    def spec(content):
        (tmp_path / "harness.yaml").write_bytes(content)
        return json.loads(kube("apply", "--dry-run=server", "-o", "json", "-f", tmp_path / "harness.yaml").stdout)[
            "spec"
        ]

    text = (ROOT / "config/samples/equipped-harness.yaml").read_text().replace("Added", WORDS)
    saved = spec(from_windows(text))
    assert saved == spec(text.encode())
    assert WORDS in saved["skills"][0]["files"][0]["content"]


def test_the_files_that_codex_reads(kube, api, config_map):
    word, standing = mark(), mark()
    document, script = (from_windows(file["content"]) for file in skill("tides", f"{WORDS} {word}")["files"])
    source = {"name": config_map({"SKILL.md": document, "go": script}), "items": [{"key": "go", "path": "scripts/go"}]}
    instructions = from_windows(f"# Rules\n{standing} {WORDS}\n")
    task = kube.task(
        "MOCK:sh<<find /session/home -path '*tides/scripts/go' -exec env {} +; wc -c AGENTS.md>>",
        harness=kube.harness("codex", skills=[{"name": "tides", "configMap": source}]),
        files=[{"configMap": config_map({"AGENTS.md": instructions})}],
    )
    response = api.read({"id": kube.await_task(task, "Completed")["status"]["responseId"]})
    assert f"skill tides ran\n{len(instructions)} AGENTS.md" in tool_output(response)
    sent = request_text(standing)
    assert f"{WORDS} {word}" in sent
    assert f"{standing} {WORDS}" in sent


def test_the_files_that_the_engine_reads(kube, api, config_map):
    word, prompt = mark(), mark()
    server = {"type": "stdio", "command": "./serve", "args": [WORDS], "env": {"GREETING": "hi"}}
    files = plugin(servers={"own": server}, skills=[skill("packed", f"{word} {WORDS}")])["files"]
    # UTF-16 is what Windows PowerShell's > writes.
    saved = {file["path"]: from_windows(file["content"], "utf-16-le") for file in files}
    saved["serve"] = from_windows(STDIO_SERVER)
    files = [{"path": path, "contentBase64": base64.b64encode(content).decode()} for path, content in saved.items()]
    agents = {
        "scout.md": from_windows(f"---\ndescription: Looks.\ntools: read, ls\n---\n{prompt}\n{WORDS}\n"),
        "older.md": f"---\ndescription: {word}older café\n---\nLook.\n".encode("cp1252"),
    }
    mounts = [{"alias": "@team", "configMap": config_map(agents), "type": "Agents"}]
    harness = kube.harness(plugins=[{"name": "pack", "files": files}], mounts=mounts)

    first = api.run(call("whereabouts"), harness=harness)
    assert f"{WORDS} hi" in tool_output(first)
    sent = request_text(word)
    assert (f"{word} {WORDS}" in sent, f"{word}older" in sent) == (True, True)
    api.run(call("task", agent_name="scout", prompt="Look.", description="Look"), after=first)
    assert f"{prompt}\\n{WORDS}" in request_text(prompt)
