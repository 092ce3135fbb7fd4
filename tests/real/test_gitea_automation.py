"""Triggers and batches on a real Gitea."""

import contextlib
import csv
import io
import os
import secrets

import pytest
import yaml

from chaos import setups
from gitea_server import Gitea, start_gitea
from support import ROOT, eventually, unique
from support.automation import SECRET, Trigger, apply_batch, await_batch, made_by, most_at_once
from support.kube import signal_in_pod
from support.stack import await_operator, chart_values, leader_pod
from support.uhpctl import uhpctl

pytestmark = pytest.mark.timeout(1200)

SAMPLE = list(yaml.safe_load_all((ROOT / "config/samples/issue-trigger.yaml").read_text()))[-1]["spec"]
EVENTS = ["issues", "issue_label", "issue_comment", "pull_request", "pull_request_comment", "pull_request_review"]


@pytest.fixture(scope="module")
def gitea(host_server):
    """`acme` owns the repositories. The harness works as `bot`, who is no admin of the server."""
    server = host_server("gitea")
    gitea, password = Gitea(server, start_gitea(server)[1]), secrets.token_hex(16)
    for name in ("bot", "writer", "reader"):
        user = {"username": name, "email": f"{name}@example.com", "password": password, "must_change_password": False}
        gitea.call("POST", "admin/users", user)
    token = {"name": "harness", "scopes": ["write:repository", "write:issue", "read:user"]}
    gitea.bot_token = gitea.http.post("/api/v1/users/bot/tokens", json=token, auth=("bot", password)).json()["sha1"]
    with contextlib.closing(gitea.http), chart_values({"privateHosts": ["*.uhp-mock.svc", server.address]}):
        yield gitea


def repository(gitea, **rights):
    name = unique("shop")
    gitea.call("POST", "user/repos", {"name": name, "private": True, "auto_init": True, "default_branch": "main"})
    for user, permission in rights.items():
        gitea.call("PUT", f"repos/acme/{name}/collaborators/{user}", {"permission": permission})
    return name


def harness(kube, gitea):
    secret = {"name": kube.secret(unique(), use="harness", token=gitea.bot_token), "key": "token"}
    return kube.harness(git={"repositories": [f"{gitea.server.url}/acme/*"], "secretRef": secret, "forge": "Gitea"})


def test_a_label_ends_in_a_pull_request_and_a_review_in_a_commit_on_it(kube, api, gitea):
    shop = repository(gitea, bot="write", writer="write", reader="read")
    home = f"repos/acme/{shop}"
    source = {"kind": "Gitea", "filter": SAMPLE["webhook"]["filter"]}
    trigger = Trigger(kube, api, {**SAMPLE["template"], "harness": harness(kube, gitea)}, webhook=source)
    hook = {"url": os.environ["UHP_URL"] + trigger.path, "content_type": "json", "secret": SECRET}
    gitea.call("POST", f"{home}/hooks", {"type": "gitea", "active": True, "events": EVENTS, "config": hook})
    agent, other = (
        gitea.call("POST", f"{home}/labels", {"name": name, "color": "#000000"})["id"] for name in ("agent", "bug")
    )
    issue = {"title": "Add {{ event.sender }} totals", "body": "MOCK:sh<<echo first > totals.txt>>"}
    gitea.call("POST", f"{home}/issues", issue, user="reader")
    gitea.call("POST", f"{home}/issues/1/labels", {"labels": [agent]}, user="writer")

    # The webhook waits until the bot can tell who may write.
    assert "Make the bot one" in trigger.await_reason("ForgeUnavailable")["message"]
    gitea.call("PUT", f"{home}/collaborators/bot", {"permission": "admin"})

    def bot_comment(part):
        comments = [
            each["body"] for each in gitea.call("GET", f"{home}/issues/1/comments") if each["user"]["login"] == "bot"
        ]
        assert [part in text for text in comments] == [True], (comments, trigger.firings())
        return comments[0]

    def runs(count):
        ran = [firing for firing in trigger.firings() if firing["state"] != "ignored"]
        assert [firing["state"] for firing in ran] == ["completed"] * count, trigger.firings()
        return ran

    comment = eventually(lambda: bot_comment("Done."), 90)
    pull = gitea.call("GET", f"{home}/pulls/2")
    assert (pull["title"], pull["html_url"] in comment) == (issue["title"], True)

    gitea.call("POST", f"{home}/issues/1/labels", {"labels": [other]}, user="writer")
    gitea.call(
        "POST", f"{home}/issues/2/comments", {"body": "MOCK:sh<<echo reader >> totals.txt; true>>"}, user="reader"
    )
    on_line = {"path": "totals.txt", "new_position": 1, "body": "MOCK:sh<<echo second | tee -a totals.txt>>"}
    gitea.call("POST", f"{home}/pulls/2/reviews", {"event": "COMMENT", "comments": [on_line]}, user="writer")
    gitea.call(
        "POST", f"{home}/issues/2/comments", {"body": "MOCK:sh<<echo third | tee -a totals.txt>>"}, user="writer"
    )
    ran = eventually(lambda: runs(3), 120)
    assert len({firing["details"]["session_id"] for firing in ran}) == 1
    assert "On totals.txt, line 1:" in trigger.task(ran[1])["spec"]["input"]
    look = "cat totals.txt; git rev-list --count origin/main..HEAD"
    assert gitea.review(shop, pull["head"]["ref"], look).split() == ["first", "second", "third", "3"]
    assert {firing["details"]["pull_request_url"] for firing in ran} == {pull["html_url"]}
    assert "NotAllowed" in [firing["details"]["reason"] for firing in trigger.firings()]
    eventually(lambda: bot_comment("Done."))


def test_a_batch_over_twenty_repositories_keeps_its_parallelism_through_a_killed_leader(kube, gitea):
    shops = [repository(gitea, bot="write") for _ in range(20)]
    with (
        setups.shared() as storage,
        chart_values({**storage.values, "privateHosts": ["*.uhp-mock.svc", gitea.server.address]}),
    ):
        git = {
            "url": f"{gitea.server.url}/acme/{{{{ item.name }}}}",
            "pullRequest": {"title": "Migrate {{ item.name }}"},
        }
        template = {"harness": harness(kube, gitea), "input": "MOCK:sh<<sleep 3; echo new > a.txt>>", "git": git}
        name = apply_batch(kube, template, items=[{"name": shop} for shop in shops], parallelism=5)
        try:
            eventually(lambda: kube.read("harnessbatches", name).get("status", {}).get("completed", 0) >= 3, 120)
            signal_in_pod(leader_pod(), "uhp-operator", "KILL")
            assert await_batch(kube, name, "Completed", seconds=400)["completed"] == 20
            await_operator()
            tasks = made_by(kube, "batch", name)
            assert (len(tasks), most_at_once(task["status"] for task in tasks)) == (20, 5)
            rows = csv.DictReader(io.StringIO(uhpctl("batches", "results", name, "-o", "csv")[0]))
            links = {row["item.name"]: row["pull_request_url"] for row in rows}
        finally:
            kube.clear()
    assert links == {shop: f"{gitea.server.url}/acme/{shop}/pulls/1" for shop in shops}
    assert [len(gitea.branches(shop)) for shop in shops[:3]] == [3] * 3
