"""Prices, usage reports and budgets. A reply of the scripted model has 110 tokens, which cost USD 0.000396."""

import json
import shlex
from types import SimpleNamespace

import pytest

from support import eventually, mark
from support.kube import condition
from support.stack import SYSTEM, model_requests
from support.uhp import items, ok, refusal, session_path

REPLY_USD = (80 * 3 + 20 * 0.3 + 10 * 15) / 1e6
HANG_UP = """
import sys, time, urllib.request
urllib.request.urlopen("http://127.0.0.1:7071/v1/responses", sys.argv[1].encode()).close()
time.sleep(1.5)
"""


def usage_of(api, harness, **query):
    rows = ok(api.get("/v1/usage", params=query))["data"]
    return [row for row in rows if row["harness"] == harness]


@pytest.fixture(scope="module")
def spent(shared_kube, shared_api):
    """Four calls to three models on one harness, most of them in a session that is then deleted."""
    kube, api = shared_kube, shared_api
    harness = kube.harness(defaultModel="gpt-5.4")
    response = api.run("MOCK:write", harness=harness)
    task = kube.await_task(kube.task(harness=harness, model="gemini-2.5-pro"), "Completed")
    unpriced = api.run(after=response, model="mock-chat-2")
    ok(api.delete(session_path(response)))
    return SimpleNamespace(harness=harness, response=response, task=task, unpriced=unpriced)


def test_a_response_has_its_cost(spent):
    assert spent.response["usage"]["uhpop_cost_usd"] == round(2 * REPLY_USD, 9)


def test_an_applied_task_has_its_cost(spent):
    assert spent.task["status"]["usage"]["costUSD"] == round(REPLY_USD, 9)


def test_a_model_without_a_price_has_no_cost(spent):
    assert spent.unpriced["usage"]["uhpop_cost_usd"] is None


def test_usage_outlives_its_session(api, spent):
    rows = usage_of(api, spent.harness, group_by="harness,model")
    assert {row["model"]: (row["model_calls"], row["input_tokens"], row["cost_usd"]) for row in rows} == {
        "gpt-5.4": (2, 200, round(2 * REPLY_USD, 9)),
        "gemini-2.5-pro": (1, 100, round(REPLY_USD, 9)),
        "mock-chat-2": (1, 100, 0),
    }


def test_usage_is_reported_by_day(api, spent):
    assert "day" in usage_of(api, spent.harness)[0]
    assert not usage_of(api, spent.harness, to="2020-01-01")


def test_another_tenant_sees_none_of_the_usage(other_api, spent):
    assert not usage_of(other_api, spent.harness)


def test_the_operator_reports_usage_by_tenant(kube, spent):
    report = SYSTEM("exec", "deployment/uhp-operator", "--", "uhp-operator", "usage", "--group-by", "tenant,harness")
    [row] = [row for row in json.loads(report.stdout) if row["harness"] == spent.harness]
    assert (row["tenant"], row["model_calls"]) == (kube.namespace, 4)


def test_an_unknown_grouping_is_refused(api):
    assert refusal(api.get("/v1/usage?group_by=colour"), 400, "invalid_input")["param"] == "group_by"


def test_a_tasks_budget_stops_it_and_its_session_goes_on(api, base):
    word = mark()
    response = api.run(f"{word} MOCK:loop", harness=base, uhpop_budget={"tokens": 200}, expect="incomplete")
    assert response["incomplete_details"] == {"reason": "uhpop_budget_exhausted"}
    assert response["metadata"]["uhpop_budget"] == "The task's budget of 200 tokens is spent."
    assert (response["usage"]["total_tokens"], len(model_requests(word))) == (220, 2)
    assert items(response, "function_call_output")
    api.run(after=response)


def test_no_task_gets_past_a_harnesss_budget(kube, api):
    harness = kube.harness(defaultModel="gpt-5.4", budget={"task": {"tokens": 100}, "month": {"usd": 2.5 * REPLY_USD}})
    first = kube.await_task(kube.task("MOCK:write", harness=harness, budget={"tokens": 9999}), "BudgetExhausted")
    assert (first["status"]["phase"], first["status"]["usage"]["totalTokens"]) == ("Incomplete", 110)
    eventually(lambda: kube.get("uhpt", first["metadata"]["name"])["status"].get("artifacts"))
    assert "no price" in refusal(api.submit(harness=harness, model="mock-chat-2"), 422, "model_unavailable")["message"]

    kube.harness(name=harness, defaultModel="gpt-5.4", budget={"day": {"usd": 2.5 * REPLY_USD}})
    second = api.run("MOCK:loop", harness=harness, expect="incomplete")
    assert second["usage"]["total_tokens"] == 220
    assert refusal(api.submit(harness=harness), 429, "quota_exhausted")["type"] == "rate_limit_error"
    third = kube.await_task(kube.task(harness=harness), "QuotaExhausted")
    assert "The harness's budget" in condition(third, "Succeeded")["message"]


def test_hanging_up_or_cancelling_before_the_usage_comes_is_not_free(kube, api):
    harness = kube.harness("codex")
    tools = [{"type": "function", "name": "t"}]
    body = json.dumps({"stream": True, "tools": tools, "input": [{"role": "user", "content": "MOCK:count<<5>>"}]})
    body = body.replace("MOCK", r"\u004dOCK").replace("<", r"\u003c").replace(">", r"\u003e")
    response = api.shell(shlex.join(["python3", "-c", HANG_UP, body]), harness=harness)
    assert response["usage"]["total_tokens"] == 330

    running = api.start("MOCK:slow", after=response)
    api.await_event(running)
    assert api.cancel(running)["usage"] is None
    eventually(lambda: usage_of(api, harness, group_by="harness")[0]["input_tokens"] > 1300)
