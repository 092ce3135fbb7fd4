"""Seeing what a task is doing and where its time went, what was said to the model, and what is left of a budget."""

import os

from support import eventually, mark, unique
from support.credentials import as_key
from support.kube import condition
from support.stack import operator_metric
from support.uhp import ok, refusal


def timeline(api, response):
    return ok(api.get(f"/v1/responses/{response['id']}/timeline"))


def model_calls(api, response):
    path = f"/v1/responses/{response['id']}/model_calls"
    return [ok(api.get(f"{path}/{call['id']}")) for call in ok(api.get(path))["model_calls"]]


def test_a_hung_command_and_a_silent_model_can_be_told_apart(api, kube):
    hung, silent = kube.task("MOCK:sh<<sleep 90>>"), api.start("MOCK:hang")
    status = eventually(lambda: "activity" in (found := kube.read("harnesstasks", hung).get("status", {})) and found)
    assert (status["activity"]["kind"], status["activity"]["name"], status["steps"]) == ("tool", "bash", 1)
    assert "sleep 90" in status["activity"]["detail"]
    assert status["usage"]["totalTokens"] == 110
    assert timeline(api, {"id": status["responseId"]})["activity"]["name"] == "bash"
    waiting = timeline(api, silent)
    assert (waiting["activity"]["kind"], waiting["steps"], waiting["total_tokens"]) == ("model", 0, 0)
    assert waiting["spans"][-1]["duration_ms"] > 2000

    api.cancel(silent)
    api.cancel({"id": status["responseId"]})
    assert "activity" not in kube.await_task(hung, "Cancelled")["status"]


def test_a_timeline_adds_up_to_its_task(api, base):
    response = api.run("MOCK:sh<<sleep 1>>", harness=base, uhpop_check="sleep 0.5")
    ended = timeline(api, response)
    totals = {total["kind"]: total for total in ended["totals"]}
    assert (ended["activity"], ended["steps"]) == (None, 1)
    assert [span["kind"] for span in ended["spans"]][-4:] == ["tool", "model", "check", "finishing"]
    assert totals["tool"]["duration_ms"] > 500
    assert sum(span["duration_ms"] for span in ended["spans"]) == response["uhpop_duration_ms"]
    assert totals["model"]["total_tokens"] == ended["total_tokens"] == response["usage"]["total_tokens"]


def test_tasks_are_selected_by_phase_and_harness(kube):
    harness = kube.harness()
    failed, completed = kube.task("MOCK:401", harness=harness), kube.task(harness=harness)
    kube.await_task(failed, "Failed")
    kube.await_task(completed, "Completed")
    found = kube.items("harnesstasks", "--field-selector", f"status.phase=Failed,spec.harness={harness}")
    assert [task["metadata"]["name"] for task in found] == [failed]


def test_a_harness_can_keep_its_model_calls_for_admins_without_secrets(api, kube):
    secret, word = unique("password"), mark()
    kube.secret(unique(), use="harness", value=secret)
    harness = kube.harness(keepModelCalls={"hours": 1})
    response = api.run(f"{word} MOCK:say<<it is {secret}>>", harness=harness)
    (call,) = eventually(lambda: [call for call in model_calls(api, response) if call["status"]])
    assert (call["status"], call["expires_at"] - call["created_at"]) == (200, 3600)
    assert word in call["request"]
    assert "it is [redacted]" in call["answer"]
    assert secret not in str(call)
    assert os.environ["UHP_PROVIDER_KEY"] not in str(call)
    reader = as_key(kube, role="runner")[1]
    refusal(reader.get(f"/v1/responses/{response['id']}/model_calls"), 403, "insufficient_scope")

    refused = api.run("MOCK:400", harness=harness, expect="failed")
    assert {call["status"] for call in model_calls(api, refused)} == {400}
    assert model_calls(api, api.run()) == []


def test_a_budget_shows_what_is_left_and_warns_before_it_is_spent(api, kube):
    harness = kube.harness(budget={"day": {"tokens": 130}})

    def warning():
        return kube.read("harnesses", harness)["status"].get("warning")

    api.run(harness=harness)
    (budget,) = (each for each in ok(api.get("/v1/budgets"))["budgets"] if each["harness"] == harness)
    assert budget == {"harness": harness, "period": "day", "unit": "tokens", "limit": 130, "spent": 110, "left": 20}
    eventually(lambda: warning() == "BudgetNearlySpent")
    assert operator_metric("uhp_budget_spent_ratio", tenant=kube.namespace, scope="harness") > 0.8

    api.run(harness=harness)
    eventually(lambda: warning() == "BudgetExhausted")
    resource = kube.read("harnesses", harness)
    assert condition(resource, "WithinBudget")["status"] == "False"
    assert resource["status"]["budgets"][-1]["left"] == 0
    eventually(lambda: {"BudgetNearlySpent", "BudgetExhausted"} <= set(kube.events(harness)))


def test_a_deny_rule_without_effect_is_a_warning(kube):
    harness = kube.harness("claude-code", disabledTools=["Bash(rm:*)", "bsah", "WebSearch"])
    resource = kube.read("harnesses", harness)
    honoured = condition(resource, "Honoured")
    assert (condition(resource, "Ready")["status"], honoured["status"]) == ("True", "False")
    assert [name in honoured["message"] for name in ("Bash(rm:*)", "bsah", "WebSearch")] == [True, True, False]
    assert "SettingWithoutEffect" in kube("get", "uhph", harness).stdout
    assert eventually(lambda: kube.events(harness).get("SettingWithoutEffect"))["type"] == "Warning"


def test_the_standard_error_of_a_failed_task_has_no_escape_codes_or_noise(kube):
    status = kube.await_task(kube.task("MOCK:400", harness="codex"), "Failed")["status"]
    assert "\x1b" not in status.get("stderr", "")
    assert "bubblewrap" not in status.get("stderr", "")
