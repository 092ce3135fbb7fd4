"""How the command-line client names tasks, waits for them and shows how they stand."""

import os
import re

from support import GREETING, eventually, mark, unique
from support.stand_ins import URL, ask
from support.tools import call
from support.uhp import ok, session_path
from support.uhpctl import as_json, at_terminal, uhpctl


def test_a_tasks_name_stands_for_its_response_and_its_session(kube):
    name = kube.task("MOCK:write")
    assert GREETING in uhpctl("logs", "--follow", name)[0]
    status = kube.await_task(name, "Completed")["status"]
    assert uhpctl("files", name, "out.txt")[0] == "hello\n"
    assert as_json("run", "--continue", name, "again")["previous_response_id"] == status["responseId"]
    assert uhpctl("sessions", "delete", name)[0] == f"{status['sessionId']} deleted\n"


def test_only_an_applied_tasks_name_needs_kubernetes(api):
    assert GREETING in uhpctl("logs", api.run()["id"].replace("_", "-"), KUBECONFIG=os.devnull)[0]
    assert "tasks cannot be looked up by name" in uhpctl("logs", "absent", code=1, KUBECONFIG=os.devnull)[1]


def test_a_name_is_looked_up_in_the_credentials_tenant_alone(kube):
    name = kube.task(harness="absent")
    complaint = uhpctl("cancel", name, code=1, UHP_API_KEY=os.environ["UHP_OTHER_API_KEY"])[1]
    assert ("has no task of that name" in complaint, f"'{kube.namespace}'" in complaint) == (True, False)


def test_a_task_without_a_response_says_why_and_can_be_cancelled(kube):
    name = kube.task(harness="absent")
    assert uhpctl("status", name)[0].startswith(f"{name} is Pending (HarnessNotFound): ")
    assert "HarnessNotFound" in uhpctl("logs", name, code=1)[1]
    notes = uhpctl("wait", name, "--timeout", "3s", code=124)[1]
    assert (notes.count("HarnessNotFound"), notes.endswith(f"waiting for {name}\n")) == (1, True)
    assert uhpctl("cancel", name)[0] == f"{name} cancelled\n"
    assert f"{name} is Cancelled" in uhpctl("wait", name, code=1)[1]


def test_wait_takes_names_and_ids_together(kube, api):
    running = api.start("MOCK:count<<10>>")
    ids = [kube.task(), running["id"], running["metadata"]["session_id"]]
    assert sorted(uhpctl("wait", *ids)[0].splitlines()) == sorted(f"{each} completed" for each in ids)


def test_wait_returns_at_the_first_failure(kube, api):
    endless = kube.task(harness="absent")
    for failing, why in [
        (kube.task(model="nonesuch"), "is Failed (ModelUnavailable): "),
        (api.start("MOCK:400")["id"], "(provider_error)"),
        (kube.task(check={"command": "echo wrong; false"}), "its check failed:\nwrong"),
        (unique(), "has no task of that name"),
    ]:
        complaint = uhpctl("wait", endless, failing, code=1, seconds=60)[1].partition("uhpctl: ")[2]
        assert (failing in complaint, why in complaint) == (True, True), complaint


def test_wait_follows_a_task_whose_resource_is_deleted_when_it_ends(kube):
    name = kube.task("MOCK:count<<40>>", ttlSecondsAfterFinished=0)
    assert uhpctl("wait", name)[0] == f"{name} completed\n"


def test_run_opens_a_pull_request(kube):
    repository, branch = unique("private").replace("-", ""), unique("uhp/own")
    ask(f"/repositories/{repository}", {})
    token = {"name": kube.secret(unique(), use="harness", token=os.environ["UHP_PROVIDER_KEY"]), "key": "token"}
    harness = kube.harness(git={"repositories": [f"{URL}/acme/*"], "forge": "GitHub", "secretRef": token})
    git = ["--repo", f"{URL}/acme/{repository}.git", "--ref", "dev", "--git-branch", branch, "--commit-message", "Own"]
    pull_request = ["--pull-request", "--title", "Greet", "--draft", "--check", "test -e DEV", "--require-check"]
    report = uhpctl("run", "--harness", harness, *git, *pull_request, "MOCK:write")[1]
    assert f"Pushed to {branch}\nPull request: https://forge.test/acme/{repository}/1\n" in report
    state = ask(f"/repositories/{repository}")
    [pull] = state["pulls"]
    assert [pull[field] for field in ("head", "base", "title", "draft")] == [branch, "dev", "Greet", True]
    assert state["refs"][branch]["subject"] == "Own"


def test_run_names_a_user_and_keeps_to_a_budget():
    user = unique("ann")
    spent = as_json("run", "MOCK:write", "--user", user, "--metadata", "query=a=b", "--budget-tokens", 1, code=1)
    assert spent["incomplete_details"] == {"reason": "uhpop_budget_exhausted"}
    (session,) = as_json("sessions", "--user", user)
    assert (session["id"], session["metadata"]) == (spent["metadata"]["session_id"], {"query": "a=b"})
    costly = as_json("run", "MOCK:write", "--continue", spent["id"], "--budget-usd", "0.00001", code=1)
    assert costly["incomplete_details"] == spent["incomplete_details"]


def test_a_wrong_option_is_refused_with_its_cause():
    for arguments, complaint in [
        (["run", "hi", "--metadata", "ticket"], "an equals sign"),
        (["run", "hi", "--metadata", "harness_id=other"], "'harness_id' is reserved"),
        (["run", "hi", "--budget-usd", "nan"], "a number from 0"),
        (["run", "hi", "--draft"], "--pull-request"),
        (["wait", "a", "--timeout", "soon"], "a time such as"),
    ]:
        assert complaint in uhpctl(*arguments, code=2)[1]


def test_status_shows_a_running_command_and_then_the_timeline(api):
    running = api.start("MOCK:sh<<sleep 600>>")
    now = r"Running bash for \d+ s: sleep 600\nSo far: 1 step · 110 tokens · \$0\.\d+\n"
    eventually(lambda: re.search(now, uhpctl("status", running["id"])[0]))
    assert re.search(now, uhpctl("logs", running["id"])[1])
    api.cancel(running)
    ended = uhpctl("status", running["id"])[0]
    assert (ended.startswith("cancelled"), "So far" in ended) == (True, False)
    assert re.search(r"^[\d.]+ s +tool +bash +[\d.]+ s ", ended, re.MULTILINE)
    assert re.search(r"^model +[\d.]+ s +110 +\$0\.\d+$", ended, re.MULTILINE)
    assert as_json("status", running["id"])["timeline"]["steps"] == 1


def test_a_harnesss_kept_calls_and_budgets_are_shown(kube, api):
    word = mark()
    harness = kube.harness(keepModelCalls={"hours": 1}, budget={"day": {"tokens": 1000}})
    response = api.run(word, harness=harness)
    (kept,) = eventually(lambda: as_json("model-calls", response["id"]))
    assert str(kept["id"]) in uhpctl("model-calls", response["id"])[0]
    request, _, answer = uhpctl("model-calls", response["id"], kept["id"])[0].partition("\nAnswer:\n")
    assert (word in request, "Hello" in answer) == (True, True)
    assert "keepModelCalls" in uhpctl("model-calls", api.run()["id"])[1]
    row = rf"^{harness} +day +1000 tokens +110 tokens +890 tokens$"
    eventually(lambda: re.search(row, uhpctl("budgets")[0], re.MULTILINE))


def test_a_waiting_session_is_found_and_renamed(api):
    word, title = mark(), unique("Title")
    asked = api.run(f"{word} {call('ask_user', prompt='Well?')}", expect="incomplete")
    session = asked["metadata"]["session_id"]
    assert uhpctl("sessions", "rename", asked["id"], title)[0] == f"{session} renamed to {title}\n"
    (row,) = uhpctl("sessions", "--state", "input_required", "--search", word)[0].splitlines()[1:]
    assert (row.split()[:3], row.split()[-1]) == ([session, "builtin", "input_required"], title)
    uhpctl("sessions", "rename", session, "")
    assert ok(api.get(session_path(asked)))["title"].startswith(word)


def test_ctrl_c_ends_a_wait_and_leaves_its_task(kube):
    name = kube.task(harness="absent")
    waiting = at_terminal("wait", name)
    waiting.expect_exact("HarnessNotFound")
    waiting.sendintr()
    waiting.read()
    assert (waiting.wait(), kube.read("harnesstasks", name)["status"]["phase"]) == (130, "Pending")
