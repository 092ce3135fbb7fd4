"""Workspaces from a repository, against git's own server."""

import base64
import json
import os
import time
from types import SimpleNamespace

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
    return access(kube, repository)


def access(kube, repository):
    secret = kube.secret(unique(), use="harness", token=os.environ["UHP_PROVIDER_KEY"])
    return {"url": repository.url, "secretRef": {"name": secret, "key": "token"}}


@pytest.fixture(scope="module")
def cloned(shared_kube, shared_api, shared_base):
    """A session that changes a clone, and pushes from its next Pod."""
    kube, api = shared_kube, shared_api
    repository = Repository()
    seen = SimpleNamespace(repository=repository)
    seen.first = api.shell(
        "cat DEV; git remote; git fetch; git branch -r; git describe --tags; echo new > src/a.txt; echo b > b.txt",
        harness=kube.harness(shared_base, git={**access(kube, repository), "ref": "dev"}),
    )
    seen.refs_before_push = repository["refs"]
    seen.diff = api.download(citations(seen.first)[DIFF]).decode()
    script = "(cat /proc/[0-9]*/environ; grep -rah '' /session /tmp) 2>/dev/null | base64 -w0"
    seen.pod_content = base64.b64decode(kube.shell(kube.pod(seen.first), script))
    kube.delete_pod(seen.first)
    seen.second = api.run(after=seen.first, uhpop_git={"push": True, "commit_message": "--$(Say) 'it'"})
    seen.files = api.files(seen.second)
    return seen


def test_a_workspace_is_a_working_clone_at_its_ref(cloned):
    assert tool_output(cloned.first).split()[:2] == ["dev", "origin"]
    assert "origin/main\nv1-1-" in tool_output(cloned.first)


def test_only_changes_to_a_clone_are_artifacts(cloned):
    assert set(citations(cloned.first)) == set(cloned.files) == {"src/a.txt", "b.txt", DIFF}


def test_the_diff_shows_the_changes(cloned):
    assert "-old\n+new" in cloned.diff
    assert "+++ b/b.txt" in cloned.diff


def test_nothing_is_pushed_unasked(cloned):
    assert cloned.refs_before_push.keys() == {"main", "v1", "dev"}


def test_the_repositorys_token_stays_out_of_the_pod(cloned):
    assert os.environ["UHP_PROVIDER_KEY"].encode() not in cloned.pod_content


def test_a_new_pod_pushes_the_work_to_the_sessions_branch(cloned):
    pushed = cloned.second["metadata"]["uhpop_git"]
    assert pushed["branch"] == f"uhp/{cloned.first['metadata']['session_id']}"
    assert cloned.repository["refs"][pushed["branch"]] == {"commit": pushed["commit"], "subject": "--$(Say) 'it'"}


def test_an_agent_pushes_only_where_its_harness_allows(kube, api, git, repository):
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


@pytest.fixture(scope="module")
def on_github(shared_kube):
    """Two tasks of one session, which each ask for a pull request as a GitHub App."""
    kube = shared_kube
    repository = Repository()
    key = {"name": kube.secret(unique(), use="harness", pem=ask("/app-key")), "key": "pem"}
    app = {"appId": 42, "installationId": 7, "privateKeyRef": key}
    git = {"url": repository.url, "ref": "v1", "githubApp": app, "pullRequest": {"title": "Add a file", "draft": True}}
    first = kube.task("MOCK:write", git=git)
    status = kube.await_task(first, "Completed")["status"]
    [pull] = repository["pulls"]
    # Until the App's first token is due for renewal.
    time.sleep(5)
    second = kube.task("MOCK:sh<<echo more > more.txt>>", continues=first, git={"pullRequest": {}})
    later = kube.await_task(second, "Completed")["status"]["git"]
    return SimpleNamespace(repository=repository, status=status, pull=pull, later=later)


def test_a_task_opens_a_github_pull_request(on_github):
    pull, status = on_github.pull, on_github.status
    assert [pull[name] for name in ("head", "base", "title", "draft")] == [
        status["git"]["branch"],
        "main",
        "Add a file",
        True,
    ]
    assert status["git"]["pullRequestUrl"] == pull["html_url"]
    assert {artifact["path"] for artifact in status["artifacts"]} == {"out.txt", DIFF}


def test_a_later_task_adds_to_the_same_pull_request(on_github):
    later, repository = on_github.later, on_github.repository
    assert (later["pullRequestUrl"], len(repository["pulls"])) == (on_github.pull["html_url"], 1)
    assert repository["refs"][later["branch"]]["commit"] == later["commit"] != on_github.status["git"]["commit"]


def test_a_github_apps_token_is_renewed(on_github):
    assert len(issued(f"app-{on_github.repository.name}")) >= 2


def test_a_task_that_changes_nothing_pushes_nothing(kube, api, git):
    harness = kube.harness(git={**git, "forge": "GitLab", "ref": "dev", "depth": 1})
    metadata = api.run(harness=harness, uhpop_git={"push": True})["metadata"]
    assert "uhpop_git" not in metadata
    assert "changed nothing" in metadata["uhpop_git_note"]


@pytest.fixture(scope="module")
def on_gitlab(shared_kube, shared_api):
    """A task that asks for a merge request, and a branch of its session that pushes."""
    repository = Repository()
    harness = shared_kube.harness(git={**access(shared_kube, repository), "forge": "GitLab", "ref": "dev", "depth": 1})
    asked = {"branch": "uhp/named", "pull_request": {"body": "/merge"}}
    first = shared_api.run("Write it\nMOCK:write", harness=harness, uhpop_git=asked)
    requests = repository["pulls"]
    fork = shared_api.shell("echo x > x", after=first, branch=True, uhpop_git={"push": True})
    return SimpleNamespace(
        first=first, requests=requests, fork=fork, files=shared_api.files(fork), refs=repository["refs"]
    )


def test_a_task_opens_a_gitlab_merge_request(on_gitlab):
    [request] = on_gitlab.requests
    fields = [request[name] for name in ("source_branch", "target_branch", "title", "description")]
    assert fields == ["uhp/named", "dev", "Write it", "\\/merge"]
    assert on_gitlab.first["metadata"]["uhpop_git"]["pull_request_url"] == request["web_url"]


def test_a_branch_of_a_session_pushes_to_a_git_branch_of_its_own(on_gitlab):
    own = f"uhp/{on_gitlab.fork['metadata']['session_id']}"
    assert on_gitlab.refs.keys() == {"main", "v1", "dev", "uhp/named", own}
    assert "README.md" not in on_gitlab.files


def test_another_url_gets_no_credential(kube, api, git):
    harness, private, public = kube.harness(git=git), Repository(), Repository("public")
    error = api.run(harness=harness, uhpop_git={"url": private.url}, expect="failed")["error"]
    assert (error["code"], "or needs one" in error["message"]) == ("uhpop_git_failed", True)
    assert public.name in tool_output(api.shell("cat README.md", harness=harness, uhpop_git={"url": public.url}))


def test_a_repository_at_a_private_address_is_refused(api):
    public = Repository("public")
    unlisted = public.url.replace(".svc", ".svc.cluster.local")
    assert "address is private" in api.run(uhpop_git={"url": unlisted}, expect="failed")["error"]["message"]


def test_a_mistake_in_the_git_settings_of_a_request_is_named(kube, api, git):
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


def test_a_ref_that_does_not_exist_is_named(kube, api, git):
    harness = kube.harness(git=git)
    assert "absent" in api.run(harness=harness, uhpop_git={"ref": "absent"}, expect="failed")["error"]["message"]


def test_a_harness_waits_for_its_git_secret(kube, git):
    missing = kube.harness(git={**git, "secretRef": {"name": "absent", "key": "token"}})
    eventually(lambda: condition(kube.get("uhph", missing), "Ready")["reason"] == "SecretNotFound")


def test_a_harness_with_an_ssh_url_is_told_the_https_one(kube, git):
    ssh = kube.harness(git={**git, "url": "ssh://git@git.example:22/acme/shop.git"})
    assert "Use https://git.example/acme/shop.git" in condition(kube.get("uhph", ssh), "Ready")["message"]


def test_a_repository_that_does_not_exist_is_named(kube, api, git):
    gone = kube.harness(git={**git, "url": f"{URL}/acme/absent.git"})
    assert "does not exist" in api.run(harness=gone, expect="failed")["error"]["message"]


def test_a_failed_push_keeps_the_work(kube, api, git):
    harness = kube.harness(git=git)
    taken = {"push": True, "branch": "uhp/taken"}
    api.run("MOCK:write", harness=harness, uhpop_git=taken)
    second = ok(api.submit("MOCK:sh<<echo other > other.txt>>", harness=harness, uhpop_git=taken))
    assert (second["error"]["code"], set(api.files(second))) == ("uhpop_git_failed", {"other.txt", DIFF})


def test_a_session_may_rewrite_only_its_own_commits(kube, api, git, repository):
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


MISSTEPS = {
    "a rebase is unfinished": "git fetch -q; git rebase origin/main",
    "not the session's line of work": "git rebase --abort; git checkout -q origin/dev",
    "'Reviewer fix'": "git checkout -q uhp/d; git reset -q --hard HEAD~2",
}


@pytest.fixture(scope="module")
def reviewed(shared_kube, shared_api):
    """A pull request on Gitea: a reviewer adds a commit, main moves on, and the agent errs before it rebases."""
    kube, api = shared_kube, shared_api
    repository = Repository()
    seen = SimpleNamespace(missteps={})
    author = {"name": "Shop Bot", "email": "bot@example.com"}
    harness = kube.harness(git={**access(kube, repository), "forge": "Gitea", "author": author})
    asked = {"branch": "uhp/d", "pull_request": {"title": "d", "draft": True}}
    work = "echo mine > README.md; git commit -qam one; echo feature > feature.txt"
    seen.first = api.shell(work, harness=harness, uhpop_git=asked, uhpop_check="echo 2 passed")
    [seen.pull] = repository["pulls"]
    seen.authors = repository.review("uhp/d", "git log -2 --format='%an %ae'")

    repository.review("uhp/d", "echo fix > fix.txt")
    unpushed = kube.task("MOCK:sh<<cp fix.txt three.txt>>", continues=seen.first["id"])
    seen.unpushed = kube.await_task(unpushed, "Completed")["status"]
    seen.listing = kube("get", "harnesstask", unpushed).stdout
    kube.delete_pod(seen.first)
    pushing = {"after": seen.first, "uhpop_git": {"push": True}}
    seen.woken = api.run(**pushing)

    repository.review("main", "echo theirs > README.md; echo moved > moved.txt")
    seen.refs = repository["refs"]
    for cause, command in MISSTEPS.items():
        refused = api.shell(f"{command}; git push -f --no-verify origin HEAD:uhp/d", **pushing, expect="failed")
        seen.missteps[cause] = (refused, repository["refs"])

    last = api.shell("git reset -q --hard origin/uhp/d; git rebase -X theirs origin/main", **pushing)
    seen.rebased = repository.review("uhp/d", "cat README.md fix.txt moved.txt")
    seen.files = api.files(last)
    seen.diff = api.download(seen.files[DIFF]).decode()
    seen.pulls = repository["pulls"]
    return seen


def test_a_task_opens_a_gitea_draft(reviewed):
    assert (reviewed.pull["title"], reviewed.pull["base"]["ref"]) == ("WIP: d", "main")


def test_a_pull_request_describes_its_task(reviewed):
    link = f"/console/#/sessions/{reviewed.first['metadata']['session_id']}"
    for part in (answer(reviewed.first), "The check passed.", "2 passed", link):
        assert part in reviewed.pull["body"]


def test_commits_have_the_harnesss_author(reviewed):
    assert reviewed.authors == "Shop Bot bot@example.com\n" * 2


def test_a_task_takes_in_a_reviewers_commit(reviewed):
    assert "took in the newer commits" in reviewed.unpushed["gitNote"]
    assert {artifact["path"] for artifact in reviewed.unpushed["artifacts"]} == {"three.txt", DIFF}


def test_a_task_says_that_it_left_changes_unpushed(reviewed):
    assert "changed files and pushed nothing" in reviewed.unpushed["gitNote"]


def test_a_session_keeps_its_one_pull_request(reviewed):
    url = reviewed.pull["html_url"]
    assert (
        reviewed.unpushed["git"]["pullRequestUrl"] == reviewed.woken["metadata"]["uhpop_git"]["pull_request_url"] == url
    )
    assert url in reviewed.listing
    assert len(reviewed.pulls) == 1


@pytest.mark.parametrize("cause", MISSTEPS)
def test_a_push_that_would_lose_work_is_refused(reviewed, cause):
    refused, refs = reviewed.missteps[cause]
    assert refused["error"]["code"] == "uhpop_git_failed"
    assert cause in refused["error"]["message"]
    assert cause in tool_output(refused)
    assert refs == reviewed.refs


def test_a_rebase_that_keeps_the_reviewers_commit_is_pushed(reviewed):
    assert reviewed.rebased.split() == ["mine", "fix", "moved"]


def test_only_the_sessions_own_changes_are_artifacts_after_a_rebase(reviewed):
    assert set(reviewed.files) == {"README.md", "feature.txt", "three.txt", DIFF}
    assert reviewed.diff.count("diff --git") == 3


def test_a_hook_that_refuses_holds_the_push_until_hooks_are_turned_off(kube, api, git, repository):
    hook = "printf '#!/bin/sh\\n! grep -H DEBUG *.py' > .githooks/pre-commit; chmod +x .githooks/*"
    repository.review("main", f"mkdir .githooks; {hook}")
    harness = kube.harness(git={**git, "push": True, "branch": "uhp/h"})
    first = api.shell("git config core.hooksPath .githooks; echo DEBUG > d.py", harness=harness, expect="failed")
    assert "d.py:DEBUG" in first["error"]["message"]
    assert ("uhp/h" in repository["refs"], set(api.files(first))) == (False, {"d.py", DIFF})
    api.run(after=first, uhpop_git={"hooks": False})
    assert repository.review("uhp/h", "cat d.py") == "DEBUG\n"


@pytest.fixture(scope="module")
def family(shared_kube, shared_api):
    """One credential for a pattern of repositories: a shop with LFS files, and a library that is its submodule."""
    kube, api = shared_kube, shared_api
    stem = unique("private").replace("-", "")
    shop, library = Repository(name=stem), Repository(name=f"{stem}lib")
    track = "git lfs install --local >&2; git lfs track '*.bin' >&2"
    library.review("main", f"{track}; echo of the library > model.bin")
    shop.review("main", f"{track}; echo of the shop > data.bin; git submodule -q add ../{library.name}.git vendor/lib")
    harness = kube.harness(git={"repositories": [f"{URL}/acme/{stem}*"], "secretRef": access(kube, shop)["secretRef"]})
    seen = SimpleNamespace(library=library)

    # With hooks elsewhere, as many projects have them.
    work = "git config core.hooksPath .githooks; cat data.bin vendor/lib/model.bin; seq 400000 > new.bin; git add ."
    asked = {"url": shop.url, "push": True, "branch": "uhp/lfs", "hooks": False}
    seen.first = api.shell(work, harness=harness, uhpop_git=asked)
    seen.files = api.files(seen.first)
    seen.pushed = shop.review("uhp/lfs", "tail -1 new.bin; git diff --name-only origin/main; git lfs ls-files -n")

    batch = json.dumps({"operation": "upload", "objects": [{"oid": "a" * 64, "size": 1}]})
    calls = (f"curl -s -d '{batch}' 127.0.0.1:7071/git/0/r{name}.git/info/lfs/objects/batch" for name in ("", "lib"))
    commit = "cd vendor/lib; echo z > z.txt; git add z.txt; git commit -qm sub"
    seen.second = api.shell("; ".join([*calls, commit]), after=seen.first, uhpop_git={"push": True}, expect="failed")

    task = kube.task("MOCK:write", harness=harness, git={"url": library.url, "push": True})
    seen.in_library = kube.await_task(task, "Completed")["status"]
    seen.in_stranger = api.run(harness=harness, uhpop_git={"url": Repository().url}, expect="failed")
    return seen


def test_a_clone_has_the_lfs_files_of_its_submodules_too(family):
    assert tool_output(family.first).splitlines()[:2] == ["of the shop", "of the library"]


def test_a_new_lfs_file_is_pushed(family):
    assert {name for name in family.files if not name.startswith(".githooks/")} == {"new.bin", DIFF}
    assert family.pushed.split() == ["400000", "new.bin", "data.bin", "new.bin"]


def test_a_commit_in_a_submodule_holds_the_push(family):
    assert "nobody could check the branch out" in family.second["error"]["message"]


def test_an_lfs_transfers_credential_is_sealed(family):
    assert "uhpop_sealed" in tool_output(family.second)
    assert "Basic" not in tool_output(family.second)


def test_a_submodule_takes_no_lfs_upload(family):
    assert "This repository is read-only" in tool_output(family.second)


def test_a_credential_serves_only_the_repositories_of_its_pattern(family):
    assert family.in_library["git"]["branch"] in family.library["refs"]
    assert "or needs one" in family.in_stranger["error"]["message"]
