"""Batches, through kubectl, the API and uhpctl."""

import csv
import io

import pytest

from support import eventually, unique
from support.automation import apply_batch, await_batch, items, made_by, most_at_once, results
from support.stack import operator_killed
from support.uhp import ok, refusal
from support.uhpctl import as_json, uhpctl


def counts(status):
    return [status[count] for count in ("waiting", "active", "completed", "failed", "cancelled")]


def test_each_item_gets_one_task_within_the_parallelism(kube):
    names = ["=1+1", "{{ item.name }}", "c"]
    name = apply_batch(kube, "MOCK:say<<{{ item.name }}>>", items=items(*names), parallelism=2)
    said = uhpctl("batches", "watch", name)[1]
    assert "3/3 completed" in said
    status, tasks = await_batch(kube, name, "Completed"), made_by(kube, "batch", name)
    assert {task["metadata"]["name"]: task["status"]["output"] for task in tasks} == {
        f"{name}-{number}": text for number, text in enumerate(names, 1)
    }
    assert most_at_once(task["status"] for task in tasks) <= 2
    assert (counts(status), status["totalTokens"]) == ([0, 0, 3, 0, 0], 330)
    assert status["costUSD"] == pytest.approx(sum(task["status"]["usage"]["costUSD"] for task in tasks))

    rows = list(csv.DictReader(io.StringIO(uhpctl("batches", "results", name, "-o", "csv")[0])))
    assert [(row["item.name"], row["state"]) for row in rows] == [(text, "completed") for text in ["'=1+1", *names[1:]]]
    assert name in [batch["name"] for batch in as_json("batches")]
    uhpctl("batches", "delete", name)
    eventually(lambda: not made_by(kube, "batch", name))


def test_a_batch_stops_at_its_failures_and_runs_them_again_once_it_is_mended(kube, api):
    template = {"input": "MOCK:{{ item.name }}", "ttlSecondsAfterFinished": 0}
    name = apply_batch(kube, template, items=items("text", 400, "text"), parallelism=1, maxFailures=1)
    uhpctl("batches", "watch", name, code=1)
    assert counts(await_batch(kube, name, "TooManyFailures")) == [1, 0, 1, 1, 0]
    assert [item["details"]["reason"] for item in results(api, name, state="failed")] == ["ProviderError"]

    kube.patch("uhpb", name, {"template": {"input": "hi"}})
    uhpctl("batches", "retry", name)
    await_batch(kube, name, "Completed")
    assert [item["task"] for item in results(api, name)] == [f"{name}-1", f"{name}-2-try2", f"{name}-3"]
    refusal(api.post(f"/v1/batches/{name}/actions/retry"), 409, "uhpop_nothing_to_retry")


def test_the_budget_ends_a_running_task_and_starts_no_other_until_it_is_raised(kube, api):
    name = apply_batch(kube, "MOCK:{{ item.name }}", items=items("loop", "text"), parallelism=1, budget={"tokens": 300})
    status = await_batch(kube, name, "Failed")
    assert (counts(status), status["totalTokens"]) == ([1, 0, 0, 1, 0], 330)
    assert "batch's budget" in results(api, name)[0]["details"]["message"]
    kube.patch("uhpb", name, {"budget": {"tokens": 1000}})
    assert counts(await_batch(kube, name, "ItemsFailed")) == [0, 0, 1, 1, 0]


def test_a_batch_of_the_api_is_suspended_resumed_and_cancelled(kube, api, request):
    body = {"items": items(1, 2, 3), "template": {"input": "MOCK:slow"}, "parallelism": 1, "suspend": True}
    batch = ok(api.post("/v1/batches", json=body))
    path = f"/v1/batches/{batch['name']}"
    request.addfinalizer(lambda: api.delete(path))
    assert (batch["phase"], counts(batch), made_by(kube, "batch", batch["name"])) == ("Suspended", [3, 0, 0, 0, 0], [])
    refusal(api.post("/v1/batches", json={**body, "name": batch["name"]}), 409, "uhpop_name_taken")

    assert counts(ok(api.post(f"{path}/actions/resume"))) == [2, 1, 0, 0, 0]
    running = kube.await_task(f"{batch['name']}-1", "Running")
    ok(api.post(f"{path}/actions/cancel"))
    eventually(lambda: ok(api.get(path))["phase"] == "Cancelled")
    assert counts(ok(api.get(path))) == [0, 0, 0, 0, 3]
    assert api.read({"id": running["status"]["responseId"]})["status"] == "cancelled"
    first = ok(api.get(f"{path}/items", params={"limit": 2}))
    assert [item["number"] for item in results(api, batch["name"], cursor=first["next_cursor"])] == [3]


def test_a_mistake_shows_before_any_task_exists(kube, api):
    for template, said in [
        ({"input": "{{ item.nmae }}"}, "With item 1, template.input: {{ item.nmae }} has no value"),
        ({"input": "{{ event.a }}"}, "only a trigger has events"),
        ({"input": "hi", "git": {"url": "{{ item.name }}"}}, "spec.git.url"),
        ({"harness": "builtin"}, "input is required"),
    ]:
        name = apply_batch(kube, template, items=items("a"))
        (succeeded, stalled) = await_batch(kube, name, "InvalidSpec")["conditions"]
        assert (said in succeeded["message"], stalled["type"]) == (True, "Stalled"), succeeded
        assert made_by(kube, "batch", name) == []
    assert "immutable" in kube.patch("uhpb", name, {"items": items("b")}, check=False).stderr
    wrong = api.post("/v1/batches", json={"items": items("a"), "template": {"input": "{{ item.b }}"}})
    assert "no 'b' among name" in refusal(wrong, 422, "invalid_input")["message"]


def test_items_are_read_once_from_a_config_map(kube, api):
    source = {"configMap": unique("items"), "key": "items.yaml"}
    name = apply_batch(kube, "{{ item.version }}", itemsFrom=source, suspend=True)
    await_batch(kube, name, "ConfigMapNotFound")
    kube.config_map({"items.yaml": "version;name\r\n1.10;a\r\n"}, source["configMap"])
    assert "must be a list" in await_batch(kube, name, "InvalidItems")["conditions"][0]["message"]
    kube.config_map({"items.yaml": "\ufeff- version: 1.10\r\n- version: no\r\n"}, source["configMap"])
    await_batch(kube, name, "Suspended")
    kube("delete", "configmap", source["configMap"])
    assert [item["item"] for item in results(api, name)] == [{"version": "1.10"}, {"version": "no"}]


@pytest.mark.alone
def test_a_task_that_is_deleted_while_the_operator_is_down_is_not_created_again(kube, api):
    name = apply_batch(kube, "MOCK:{{ item.name }}", items=items("slow", "text"), parallelism=1)
    kube.await_task(f"{name}-1", "Running")
    with operator_killed():
        kube("delete", "uhpt", f"{name}-1")
    assert counts(await_batch(kube, name, "Cancelled")) == [0, 0, 1, 0, 1]
    assert [item["details"]["reason"] for item in results(api, name)] == ["Deleted", "Completed"]
