"""Setup and checks in a repository: what they keep out of a commit, and a check that decides the push."""

import os

import pytest

from support import unique
from support.kube import condition
from support.stand_ins import HOST, URL, ask
from support.uhp import citations, refusal, tool_output

DIFF = "uhp-changes.diff"


@pytest.fixture
def name():
    name = unique("private").replace("-", "")
    ask(f"/repositories/{name}", {})
    return name


@pytest.fixture
def git(kube, name):
    secret = kube.secret(unique(), use="harness", token=os.environ["UHP_PROVIDER_KEY"])
    return {"url": f"{URL}/acme/{name}.git", "secretRef": {"name": secret, "key": "token"}, "push": True}


def changed_files(api, response):
    lines = api.download(citations(response)[DIFF]).decode().splitlines()
    return {line.rpartition(" b/")[2] for line in lines if line.startswith("diff --git")}


def test_only_the_agents_own_changes_are_committed(kube, api, git):
    setup = f"test -e README.md; pip install -q --index-url {URL}/simple --trusted-host {HOST} greeter; greet-pip >log"
    mess = "echo a >>README.md; echo b >>mine.txt; rm src/a.txt; echo c >report; echo d >cache; git reset -q"
    check = {"command": f"cat secret.txt; {mess}", "files": [{"path": "secret.txt", "content": "hidden"}]}
    harness = kube.harness(git=git, egress={"hosts": [f"{HOST}:8082"]}, setup={"command": setup}, check=check)
    work = "cat log; echo mine >mine.txt; echo cache >.gitignore; git add .gitignore"
    response = api.shell(work, harness=harness)
    assert "pip" in tool_output(response)
    assert response["metadata"]["uhpop_check"] == {"passed": True, "exit_code": 0, "output": "hidden"}
    assert changed_files(api, response) == {"mine.txt", ".gitignore"}

    script = "cd /session/workspace; git show --name-only --format=; git status --short; git show :mine.txt; cat cache"
    assert kube.shell(kube.pod(response), script).split() == [".gitignore", "mine.txt", "mine", "d"]


def test_a_required_check_that_fails_pushes_nothing(kube, api, git, name):
    check = {"command": "cat verdict", "retries": 1}
    harness, before = kube.harness(git={**git, "requireCheck": True}, check=check), ask(f"/repositories/{name}")["refs"]
    status = (task := kube.await_task(kube.task("MOCK:write", harness=harness), "CheckFailed"))["status"]
    assert condition(task, "Succeeded")["message"].startswith("The check failed with exit code 1.\ncat: verdict")
    assert (status["phase"], status["check"]["retries"], status.get("git")) == ("Failed", 1, None)
    assert {artifact["path"] for artifact in status["artifacts"]} == {"out.txt", DIFF}
    assert ask(f"/repositories/{name}")["refs"] == before

    failed = api.read({"id": status["responseId"]})
    assert failed["error"]["code"] == "uhpop_check_failed"
    assert "requires its own" in refusal(api.submit(after=failed, uhpop_check="true"), 422, "invalid_input")["message"]
    pushed = api.shell("touch verdict", after=failed)["metadata"]["uhpop_git"]
    assert ask(f"/repositories/{name}")["refs"][pushed["branch"]]["commit"] == pushed["commit"]
