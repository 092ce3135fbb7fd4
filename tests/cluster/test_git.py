"""Workspaces from a repository, against git's own server."""

import base64
import json
import os
import time

import pytest

from support import eventually, unique
from support.kube import Kube, condition
from support.stand_ins import HOST, URL, ask, issued
from support.uhp import answer, citations, inline, ok, refusal, tool_output, with_files

DIFF = "uhp-changes.diff"


class Repository:
    def __init__(self, stem="private", name=None):
        self.name = name or unique(stem).replace("-", "")
        self.url = f"{URL}/acme/{self.name}.git"
        ask(f"/repositories/{self.name}", {})

    def __getitem__(self, part):
        return ask(f"/repositories/{self.name}")[part]

    def review(self, branch, script):
        """A reviewer runs the script in a fresh clone, and pushes what it changes. Returns its output."""
        script = f"""
            export HOME=$(mktemp -d) GIT_ALLOW_PROTOCOL=file; cd "$HOME"
            git config --global user.name Reviewer; git config --global user.email reviewer@example.com
            git clone -q --recurse-submodules -b {branch} file:///tmp/git/acme/{self.name}.git clone; cd clone
            {script}
            git add -A; git diff --cached --quiet || {{ git commit -qm 'Reviewer fix'; git push -q >&2; }}"""
        return Kube("uhp-mock")("exec", "deployment/mock-model", "-c", "stand-ins", "--", "sh", "-ec", script).stdout


@pytest.fixture
def repository():
    return Repository()


@pytest.fixture
def git(kube, repository):
    secret = kube.secret(unique(), use="harness", token=os.environ["UHP_PROVIDER_KEY"])
    return {"url": repository.url, "secretRef": {"name": secret, "key": "token"}}


def test_a_workspace_is_cloned_without_its_token_and_only_changes_are_artifacts(kube, api, base, git, repository):
    harness = kube.harness(base, git={**git, "ref": "dev"})
    first = api.shell(
        "cat DEV; git remote; git fetch; git branch -r; git describe --tags; echo new > src/a.txt; echo b > b.txt",
        harness=harness,
    )
    assert tool_output(first).split()[:2] == ["dev", "origin"]
    assert "origin/main\nv1-1-" in tool_output(first)
    assert set(citations(first)) == {"src/a.txt", "b.txt", DIFF}
    diff = api.download(citations(first)[DIFF]).decode()
    assert "-old\n+new" in diff
    assert "+++ b/b.txt" in diff
    assert repository["refs"].keys() == {"main", "v1", "dev"}
    pod = kube.pod(first)
    everything = kube.shell(pod, "(cat /proc/[0-9]*/environ; grep -rah '' /session /tmp) 2>/dev/null | base64 -w0")
    assert os.environ["UHP_PROVIDER_KEY"].encode() not in base64.b64decode(everything)

    kube.delete_pod(first)
    second = api.run(after=first, uhpop_git={"push": True, "commit_message": "--$(Say) 'it'"})
    pushed = second["metadata"]["uhpop_git"]
    assert pushed["branch"] == f"uhp/{first['metadata']['session_id']}"
    assert repository["refs"][pushed["branch"]] == {"commit": pushed["commit"], "subject": "--$(Say) 'it'"}
    assert set(api.files(second)) == {"src/a.txt", "b.txt", DIFF}


def test_pushes_are_limited_to_the_repository_and_the_prefix(kube, api, git, repository):
    library, stranger, before = Repository(), Repository(), repository["refs"]
    harness = kube.harness(git={**git, "branchPrefix": "bot/", "readOnly": [library.url]})
    commands = [
        # Larger than git's buffer, so that it is sent in chunks.
        "head -c 3000000 /dev/urandom > big; git add big; git commit -qm Mine",
        "git push origin HEAD:refs/heads/bot/fine",
        "git push origin HEAD:main",
        "git push origin :dev",
        "git push origin HEAD:refs/tags/bot/tag",
        "git push -o merge_request.create origin HEAD:refs/heads/bot/option",
        f"git clone -q {library.url} /tmp/library && cat /tmp/library/README.md",
        "git -C /tmp/library push origin HEAD:refs/heads/bot/x",
        f"git clone -q {stranger.url} /tmp/stranger || echo no stranger",
    ]
    response = api.shell("; ".join(commands), harness=harness)
    output, after = tool_output(response), repository["refs"]
    assert after.pop("bot/fine")["subject"] == "Mine"
    assert (after, library["refs"].keys()) == (before, {"main", "v1", "dev"})
    assert output.count("only branches that start with bot/") == 3
    assert all(said in output for said in (f"# {library.name}", "read-only", "no stranger", "push options are not"))
    assert {repository.url, library.url} <= {entry["target"] for entry in response["metadata"]["uhpop_refusals"]}


def test_a_task_opens_a_github_pull_request_with_an_apps_refreshed_token(kube, repository):
    key = {"name": kube.secret(unique(), use="harness", pem=ask("/app-key")), "key": "pem"}
    app = {"appId": 42, "installationId": 7, "privateKeyRef": key}
    git = {"url": repository.url, "ref": "v1", "githubApp": app, "pullRequest": {"title": "Add a file", "draft": True}}
    first = kube.task("MOCK:write", git=git)
    status = kube.await_task(first, "Completed")["status"]
    [pull] = repository["pulls"]
    assert (pull["head"], pull["base"], pull["title"], pull["draft"]) == (
        status["git"]["branch"],
        "main",
        "Add a file",
        True,
    )
    assert status["git"]["pullRequestUrl"] == pull["html_url"]
    assert {artifact["path"] for artifact in status["artifacts"]} == {"out.txt", DIFF}

    time.sleep(5)
    second = kube.task("MOCK:sh<<echo more > more.txt>>", continues=first, git={"pullRequest": {}})
    later = kube.await_task(second, "Completed")["status"]["git"]
    assert (later["pullRequestUrl"], len(repository["pulls"])) == (pull["html_url"], 1)
    assert repository["refs"][later["branch"]]["commit"] == later["commit"] != status["git"]["commit"]
    assert len(issued(f"app-{repository.name}")) >= 2


def test_a_gitlab_merge_request_and_a_branch_of_the_session(kube, api, git, repository):
    harness = kube.harness(git={**git, "forge": "GitLab", "ref": "dev", "depth": 1})
    unchanged = api.run(harness=harness, uhpop_git={"push": True})["metadata"]
    assert ("uhpop_git" in unchanged, "changed nothing" in unchanged["uhpop_git_note"]) == (False, True)
    asked = {"branch": "uhp/named", "pull_request": {"body": "/merge"}}
    first = api.run("Write it\nMOCK:write", harness=harness, uhpop_git=asked)
    [request] = repository["pulls"]
    fields = [request[name] for name in ("source_branch", "target_branch", "title", "description")]
    assert fields == ["uhp/named", "dev", "Write it", "\\/merge"]
    assert first["metadata"]["uhpop_git"]["pull_request_url"] == request["web_url"]

    fork = api.shell("echo x > x", after=first, branch=True, uhpop_git={"push": True})
    assert repository["refs"].keys() == {"main", "v1", "dev", "uhp/named", f"uhp/{fork['metadata']['session_id']}"}
    assert "README.md" not in api.files(fork)


def test_another_url_gets_no_credential(kube, api, git):
    harness, private, public = kube.harness(git=git), Repository(), Repository("public")
    error = api.run(harness=harness, uhpop_git={"url": private.url}, expect="failed")["error"]
    assert (error["code"], "or needs one" in error["message"]) == ("uhpop_git_failed", True)
    assert public.name in tool_output(api.shell("cat README.md", harness=harness, uhpop_git={"url": public.url}))
    unlisted = public.url.replace(".svc", ".svc.cluster.local")
    assert "address is private" in api.run(uhpop_git={"url": unlisted}, expect="failed")["error"]["message"]


def test_each_mistake_is_named_and_a_failed_push_keeps_the_work(kube, api, git):
    harness = kube.harness(git=git)
    for asked, named in [
        ({"branch": "main"}, "does not start with uhp/"),
        ({"ref": "--upload-pack=x"}, "cannot be the name"),
        ({"url": "https://user:password@git.example/a"}, "without a credential"),
        ({"pull_request": {}}, "git.forge"),
        ({"url": "git@git.example:acme/shop.git"}, "Use https://git.example/acme/shop.git"),
        ({"author": {"name": "A\n[core]", "email": "a@example.com"}}, "git.author"),
        ({"push": True, "require_check": True}, "needs a check command"),
    ]:
        error = refusal(api.submit(harness=harness, uhpop_git=asked), 422, "invalid_input")
        assert named in error["message"]
        assert "password" not in json.dumps(error)
    assert "git.url is required" in refusal(api.submit(uhpop_git={"push": True}), 422, "invalid_input")["message"]
    assert "absent" in api.run(harness=harness, uhpop_git={"ref": "absent"}, expect="failed")["error"]["message"]
    missing = kube.harness(git={**git, "secretRef": {"name": "absent", "key": "token"}})
    eventually(lambda: condition(kube.get("uhph", missing), "Ready")["reason"] == "SecretNotFound")
    ssh = kube.harness(git={**git, "url": "ssh://git@git.example:22/acme/shop.git"})
    assert "Use https://git.example/acme/shop.git" in condition(kube.get("uhph", ssh), "Ready")["message"]
    gone = kube.harness(git={**git, "url": f"{URL}/acme/absent.git"})
    assert "does not exist" in api.run(harness=gone, expect="failed")["error"]["message"]

    taken = {"push": True, "branch": "uhp/taken"}
    api.run("MOCK:write", harness=harness, uhpop_git=taken)
    second = ok(api.submit("MOCK:sh<<echo other > other.txt>>", harness=harness, uhpop_git=taken))
    assert (second["error"]["code"], set(api.files(second))) == ("uhpop_git_failed", {"other.txt", DIFF})


def test_a_push_may_amend_the_sessions_own_commit_and_undoes_nobody_elses(kube, api, git, repository):
    harness = kube.harness(git={**git, "push": True, "branch": "uhp/shared"})
    first = api.run("MOCK:write", harness=harness)
    api.shell("git commit -q --amend -m Amended", after=first)
    assert repository["refs"]["uhp/shared"]["subject"] == "Amended"
    api.shell("echo fix > fix", harness=harness, uhpop_git={"ref": "uhp/shared", "commit_message": "A reviewer's"})
    undone = api.shell("git reset -q --hard HEAD~1; echo more > more", after=first, expect="failed")
    assert undone["error"]["code"] == "uhpop_git_failed"
    deleted = api.shell("git push -q origin :uhp/shared", after=first, uhpop_git={"push": False})
    assert "did not make them" in tool_output(deleted)
    assert repository["refs"]["uhp/shared"]["subject"] == "A reviewer's"


def test_an_empty_repository_gets_the_work_without_inputs_or_nested_repositories(kube, api, git):
    empty = Repository("empty")
    sibling = Repository(name=f"{empty.name}2")
    harness = kube.harness(git={**git, "url": empty.url, "push": True}, egress={"hosts": [f"{HOST}:8082"]})
    commands = f"echo a > a; git ls-remote {sibling.url}; git init -q sub; git -C sub commit -q --allow-empty -m x"
    first = api.run(
        with_files(f"MOCK:sh<<{commands}>>", inline("customer [1].log", b"private")), harness=harness, expect="failed"
    )
    assert "could not read Username" in tool_output(first), "it is reached as any other host, without the credential"
    assert "'sub' is a repository of its own" in first["error"]["message"]
    second = api.shell("git rm -rqf --cached sub; mv sub /tmp", after=first)
    assert second["metadata"]["uhpop_git"]["branch"] in empty["refs"]
    assert tool_output(api.shell("git ls-tree --name-only HEAD", after=second)).split() == ["a"]


def test_the_relay_lends_its_token_to_no_other_route(kube, api, git):
    paths = ["git/0/r/../../../pushed", "git/0/../../checkpoint", "mcp/..%2Fpushed"]
    calls = (f"curl -s --path-as-is -o /dev/null -w '%{{http_code}} ' -d x 127.0.0.1:7071/{path}" for path in paths)
    assert tool_output(api.shell("; ".join(calls), harness=kube.harness(git=git))).split() == ["404"] * 3


def test_a_pull_request_goes_through_review_and_loses_nothing(kube, api, git, repository):
    author = {"name": "Shop Bot", "email": "bot@example.com"}
    harness = kube.harness(git={**git, "forge": "Gitea", "author": author})
    asked = {"branch": "uhp/d", "pull_request": {"title": "d", "draft": True}}
    work = "echo mine > README.md; git commit -qam one; echo feature > feature.txt"
    first = api.shell(work, harness=harness, uhpop_git=asked, uhpop_check="echo 2 passed")
    [pull] = repository["pulls"]
    assert (pull["title"], pull["base"]["ref"]) == ("WIP: d", "main")
    link = f"/console/#/sessions/{first['metadata']['session_id']}"
    assert all(part in pull["body"] for part in (answer(first), "The check passed.", "2 passed", link)), pull["body"]
    assert repository.review("uhp/d", "git log -2 --format='%an %ae'") == "Shop Bot bot@example.com\n" * 2

    repository.review("uhp/d", "echo fix > fix.txt")
    unpushed = kube.task("MOCK:sh<<cp fix.txt three.txt>>", continues=first["id"])
    status = kube.await_task(unpushed, "Completed")["status"]
    assert status["git"]["pullRequestUrl"] == pull["html_url"]
    assert all(said in status["gitNote"] for said in ("took in the newer commits", "changed files and pushed nothing"))
    assert {artifact["path"] for artifact in status["artifacts"]} == {"three.txt", DIFF}
    assert pull["html_url"] in kube("get", "harnesstask", unpushed).stdout
    kube.delete_pod(first)
    pushing = {"after": first, "uhpop_git": {"push": True}}
    assert api.run(**pushing)["metadata"]["uhpop_git"]["pull_request_url"] == pull["html_url"]

    repository.review("main", "echo theirs > README.md; echo moved > moved.txt")
    before = repository["refs"]
    for command, cause in [
        ("git fetch -q; git rebase origin/main", "a rebase is unfinished"),
        ("git rebase --abort; git checkout -q origin/dev", "not the session's line of work"),
        ("git checkout -q uhp/d; git reset -q --hard HEAD~2", "'Reviewer fix'"),
    ]:
        refused = api.shell(f"{command}; git push -f --no-verify origin HEAD:uhp/d", **pushing, expect="failed")
        assert refused["error"]["code"] == "uhpop_git_failed"
        assert cause in refused["error"]["message"]
        assert cause in tool_output(refused)
        assert repository["refs"] == before

    last = api.shell("git reset -q --hard origin/uhp/d; git rebase -X theirs origin/main", **pushing)
    assert repository.review("uhp/d", "cat README.md fix.txt moved.txt").split() == ["mine", "fix", "moved"]
    files = api.files(last)
    assert set(files) == {"README.md", "feature.txt", "three.txt", DIFF}
    assert api.download(files[DIFF]).decode().count("diff --git") == 3
    assert len(repository["pulls"]) == 1


def test_a_hook_that_refuses_fails_the_task_and_keeps_its_files(kube, api, git, repository):
    hook = "printf '#!/bin/sh\\n! grep -H DEBUG *.py' > .githooks/pre-commit; chmod +x .githooks/*"
    repository.review("main", f"mkdir .githooks; {hook}")
    harness = kube.harness(git={**git, "push": True, "branch": "uhp/h"})
    first = api.shell("git config core.hooksPath .githooks; echo DEBUG > d.py", harness=harness, expect="failed")
    assert "d.py:DEBUG" in first["error"]["message"]
    assert ("uhp/h" in repository["refs"], set(api.files(first))) == (False, {"d.py", DIFF})
    api.run(after=first, uhpop_git={"hooks": False})
    assert repository.review("uhp/h", "cat d.py") == "DEBUG\n"


def test_one_credential_serves_a_pattern_with_submodules_and_lfs(kube, api, git):
    family = unique("private").replace("-", "")
    shop, library, stranger = Repository(name=family), Repository(name=f"{family}lib"), Repository()
    track = "git lfs install --local >&2; git lfs track '*.bin' >&2"
    library.review("main", f"{track}; echo of the library > model.bin")
    shop.review("main", f"{track}; echo of the shop > data.bin; git submodule -q add ../{library.name}.git vendor/lib")
    harness = kube.harness(git={"repositories": [f"{URL}/acme/{family}*"], "secretRef": git["secretRef"]})
    asked = {"url": shop.url, "push": True, "branch": "uhp/lfs"}

    # With hooks elsewhere, as many projects have them.
    work = "git config core.hooksPath .githooks; cat data.bin vendor/lib/model.bin; seq 400000 > new.bin; git add ."
    first = api.shell(work, harness=harness, uhpop_git={**asked, "hooks": False})
    assert tool_output(first).splitlines()[:2] == ["of the shop", "of the library"]
    assert {name for name in api.files(first) if not name.startswith(".githooks/")} == {"new.bin", DIFF}
    found = shop.review("uhp/lfs", "tail -1 new.bin; git diff --name-only origin/main; git lfs ls-files -n")
    assert found.split() == ["400000", "new.bin", "data.bin", "new.bin"]

    batch = json.dumps({"operation": "upload", "objects": [{"oid": "a" * 64, "size": 1}]})
    calls = (f"curl -s -d '{batch}' 127.0.0.1:7071/git/0/r{name}.git/info/lfs/objects/batch" for name in ("", "lib"))
    commit = "cd vendor/lib; echo z > z.txt; git add z.txt; git commit -qm sub"
    second = api.shell("; ".join([*calls, commit]), after=first, uhpop_git={"push": True}, expect="failed")
    assert "nobody could check the branch out" in second["error"]["message"]
    assert all(said in tool_output(second) for said in ("uhpop_sealed", "This repository is read-only"))
    assert "Basic" not in tool_output(second)

    task = kube.task("MOCK:write", harness=harness, git={"url": library.url, "push": True})
    assert kube.await_task(task, "Completed")["status"]["git"]["branch"] in library["refs"]
    error = api.run(harness=harness, uhpop_git={"url": stranger.url}, expect="failed")["error"]
    assert "or needs one" in error["message"]
