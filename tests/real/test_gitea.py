"""From a task to a pull request on a real Gitea, which also serves the project's LFS files and Python packages."""

import contextlib
import shlex
import sys

import pytest

from gitea_server import Gitea, start_gitea
from support import BASES, eventually, unique
from support.kube import run
from support.postgres import postgres_service
from support.stack import chart_values
from support.uhp import answer, tool_output

DIFF = "uhp-changes.diff"
DRIVER = "pg8000==1.31.2"
# It passes once the agent has written total.sql.
TEST = """
import pathlib, sys, unittest
import pg8000.native
sys.path.append("vendor/money")
import money

class Totals(unittest.TestCase):
    def test_total(self):
        database = pg8000.native.Connection("postgres", host="127.0.0.1")
        database.run("create temporary table prices (cents int)")
        for cents in pathlib.Path("prices.bin").read_text().split():
            database.run("insert into prices values (:cents)", cents=int(cents))
        [[total]] = database.run(pathlib.Path("total.sql").read_text())
        self.assertEqual(money.show(total), "3.50")
"""

# The first run installs Gitea and builds PostgreSQL's image.
pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def gitea(host_server):
    server = host_server("gitea")
    gitea = Gitea(server, start_gitea(server)[1])

    run(sys.executable, "-m", "pip", "download", "--only-binary", ":all:", "--dest", server.folder / "wheels", DRIVER)
    for wheel in (server.folder / "wheels").iterdir():
        gitea.publish(wheel)
    gitea.create("money", "echo 'def show(cents): return f\"{cents / 100:.2f}\"' > money.py")
    with contextlib.closing(gitea.http), chart_values({"privateHosts": ["*.uhp-mock.svc", server.address]}):
        yield gitea


@pytest.fixture
def shop(gitea):
    """The name of a repository with a dependency, a submodule, an LFS file and a test that needs PostgreSQL."""
    name = unique("shop")
    script = f"""
        TEST={shlex.quote(TEST)}
        git lfs track '*.bin' >&2; echo 100 250 > prices.bin; git submodule -q add ../money.git vendor/money
        echo {DRIVER} > requirements.txt; printf %s "$TEST" > test_totals.py; echo __pycache__ > .gitignore"""
    gitea.create(name, script)
    return name


@pytest.fixture
def git(kube, gitea):
    secret = {"name": kube.secret(unique(), use="harness", token=gitea.token), "key": "token"}
    return {"repositories": [f"{gitea.server.url}/acme/*"], "secretRef": secret, "forge": "Gitea"}


@pytest.mark.parametrize("base", ["builtin", *BASES])
def test_a_task_becomes_a_pull_request_through_a_review_and_a_moved_main(kube, api, gitea, shop, git, base):
    server = gitea.server
    index = {"PIP_INDEX_URL": f"{server.url}/api/packages/acme/pypi/simple", "PIP_TRUSTED_HOST": server.address}
    harness = kube.harness(
        base,
        git={**git, "requireCheck": True, "author": {"name": "Shop Bot", "email": "bot@example.com"}},
        setup={"command": "pip install -r requirements.txt"},
        check={"command": "python3 -m unittest"},
        pod={"services": [postgres_service()]},
        egress={"hosts": [f"{server.address}:{server.port}"]},
        env=[{"name": name, "value": value} for name, value in index.items()],
    )

    def task(command, wanted="Completed", **spec):
        return kube.await_task(kube.task(f"MOCK:sh<<{command}>>", **spec), wanted, seconds=240)

    asked = {"url": gitea.url(shop), "pullRequest": {"title": "Total the prices"}}
    wrong = task("echo 'select max(cents) from prices' > total.sql", "CheckFailed", harness=harness, git=asked)
    assert "'2.50' != '3.50'" in wrong["status"]["check"]["output"]
    assert gitea.branches(shop).keys() <= {"HEAD", "main"}

    work = "echo 'select sum(cents) from prices' > total.sql; seq 300000 > report.bin"
    first = task(work, continues=wrong["status"]["responseId"], git=asked)
    pushed, response = first["status"]["git"], api.read({"id": first["status"]["responseId"]})
    pull, branch = gitea.call("GET", f"repos/acme/{shop}/pulls/1"), pushed["branch"]
    assert (pull["html_url"], pull["head"]["sha"]) == (pushed["pullRequestUrl"], pushed["commit"])
    assert (pull["title"], pull["base"]["ref"]) == ("Total the prices", "main")
    for part in (answer(response), "The check passed.", "Ran 1 test", first["status"]["sessionId"]):
        assert part in pull["body"]
    assert pull["html_url"] in kube("get", "harnesstask", first["metadata"]["name"]).stdout

    gitea.review(shop, branch, "echo 'Totals are in cents.' > REVIEW.md; echo of the reviewer > review.bin")
    gitea.review(shop, "main", "echo moved > CHANGES.md; echo 150 200 > prices.bin")
    kube.delete_pod(response)
    pushing = {"after": response, "uhpop_git": {"push": True}}
    second = api.shell("cat review.bin; git fetch -q; git rebase -q origin/main; cp REVIEW.md NOTES.md", **pushing)
    assert "of the reviewer" in tool_output(second)
    assert second["metadata"]["uhpop_git"]["pull_request_url"] == pull["html_url"]
    files = api.files(second)
    assert set(files) == {"total.sql", "report.bin", "NOTES.md", DIFF}
    assert api.download(files[DIFF]).decode().count("diff --git") == 3
    look = "git log --format=%an origin/main..; cat CHANGES.md review.bin; tail -1 report.bin; ls vendor/money/*.py"
    assert gitea.review(shop, branch, look).splitlines() == [
        *("Shop Bot", "Reviewer", "Shop Bot"),
        *("moved", "of the reviewer", "300000", "vendor/money/money.py"),
    ]

    before = gitea.branches(shop)
    refused = api.shell("git reset -q --hard HEAD~2", **pushing, expect="failed")
    assert ("'Reviewer fix'" in refused["error"]["message"], gitea.branches(shop)) == (True, before)
    everything = kube.shell(kube.pod(refused), "grep -rah '' /session /tmp 2>/dev/null | tr -cd '[:print:]'")
    assert gitea.token not in everything
    eventually(lambda: gitea.call("POST", f"repos/acme/{shop}/pulls/1/merge", {"Do": "merge"}) is None)
    assert gitea.review(shop, "main", "cat total.sql NOTES.md").splitlines()[1] == "Totals are in cents."


def test_a_draft_is_found_again_among_other_pull_requests(kube, api, gitea, shop, git):
    """Forgejo has Gitea's API, so its setting is tried here too."""
    harness = kube.harness(git={**git, "forge": "Forgejo"})
    asked = {"url": gitea.url(shop), "ref": "main", "pull_request": {"title": "A draft", "draft": True}}
    first, other = (api.run("MOCK:write", harness=harness, uhpop_git=asked) for _ in range(2))
    assert gitea.call("GET", f"repos/acme/{shop}/pulls/1")["draft"]
    links = [response["metadata"]["uhpop_git"]["pull_request_url"] for response in (first, other)]
    assert [link.rsplit("/", 1)[1] for link in links] == ["1", "2"]

    own_push = "echo mine > own.bin; git add .; git commit -qm Own; git push --no-verify origin HEAD"
    again = api.shell(own_push, after=first, uhpop_git={"pull_request": {}})["metadata"]["uhpop_git"]
    assert again["pull_request_url"] == links[0]
    assert gitea.review(shop, again["branch"], "cat own.bin") == "mine\n"

    gitea.call("PATCH", f"repos/acme/{shop}/pulls/1", {"state": "closed"})
    closed = api.shell("echo more > more", after=first, uhpop_git={"push": True})
    assert closed["metadata"]["uhpop_git"]["pull_request_url"] is None
