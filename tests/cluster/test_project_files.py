"""What each base reads of a repository, and skills that a prompt runs by name."""

import json
import os
import re
import shlex

import pytest

from support import ROOT
from support.uhp import Uhp, answer, ok

with Uhp(os.environ["UHP_API_KEY"]) as client:
    INSTALLED = sorted(base["id"] for base in ok(client.get("/v1/bases"))["bases"])


@pytest.fixture(params=INSTALLED)
def base(request):
    return request.param


def skill(name):
    return f"---\nname: {name}\ndescription: Use it for MARK-{name}.\n---\nMARK-body{name} and MARK-$ARGUMENTS\n"


def marks(response):
    return set(re.findall(r"MARK-(\w+)", answer(response)))


def harness_with(kube, base, files, **spec):
    """Its workspaces start as a repository with these files."""
    writes = [f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} >{path}" for path, text in files.items()]
    return kube.harness(base, setup={"command": "\n".join(["git init -q", *writes])}, **spec)


def test_the_manual_says_what_a_base_reads(kube, api, base):
    instructions = {"AGENTS.md": "MARK-AGENTS", "CLAUDE.md": "MARK-CLAUDE"}
    server = {"command": "touch", "args": ["/tmp/started"]}
    others = {f".{name}/skills/{name}/SKILL.md": skill(name) for name in ["agents", "claude"]}
    others[".mcp.json"] = json.dumps({"mcpServers": {"own": server}})
    with_all = api.run("MOCK:recall", harness=harness_with(kube, base, instructions | others))

    def reads(name):
        mark = name.removesuffix(".md")
        if mark in marks(with_all):
            return "Yes"
        alone = api.run("MOCK:recall", harness=harness_with(kube, base, {name: instructions[name]}))
        return "If alone" if mark in marks(alone) else "No"

    has_started = "started" in kube.shell(kube.pod(with_all), "ls /tmp").split()
    facts = ["agents" in marks(with_all), "claude" in marks(with_all), has_started]
    cells = [f"`{base}`", *map(reads, instructions), *("Yes" if fact else "No" for fact in facts)]
    row = f"| {' | '.join(cells)} |"
    assert row in (ROOT / "docs/workspace.md").read_text().splitlines(), row


def test_a_slash_runs_only_skills(kube, api, base):
    notes = {"name": "notes", "files": [{"path": "SKILL.md", "content": skill("notes")}]}
    harness = harness_with(kube, base, {".claude/skills/own/SKILL.md": skill("own")}, skills=[notes])
    text = api.run("/clear MARK-plain MOCK:recall", harness=harness)
    assert marks(text) - {"notes", "own"} == {"plain"}
    installed = api.run("/notes given MOCK:recall", after=text)
    assert marks(installed) - {"notes", "own"} == {"plain", "bodynotes", "given"}
    assert "bodyown" in marks(api.run("/own MOCK:recall", after=installed))
