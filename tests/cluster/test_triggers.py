"""Triggers on schedules and on Generic webhooks."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
import yaml

from support import eventually, unique
from support.automation import Trigger, await_batch, hex_tag, items, made_by, standard_headers
from support.credentials import as_key
from support.kube import custom
from support.stack import operator_killed, operator_metric
from support.stand_ins import URL
from support.uhp import ok, refusal
from support.uhpctl import uhpctl

HOSTILE = '"\n harness: other\n{{ event.secret }} {{ item.name }} $(id) {{ "{{" }}'
# Its tasks end at once and need no Pod.
WITHOUT_POD = {"continues": "absent", "failIfBlocked": True}


def test_a_signed_webhook_fires_once_and_its_text_stays_text(kube, api):
    trigger = Trigger(kube, api, "Fix: {{ event.title }}", webhook={"filter": "event.size < 3"})
    event = {"title": HOSTILE, "size": 1, "secret": "leaked"}
    with ThreadPoolExecutor(4) as threads:
        receipts = list(threads.map(lambda _: trigger.send(event, "same-id"), range(4)))
    assert sorted(receipt["repeat"] for receipt in receipts) == [False, True, True, True]
    assert trigger.await_end(1)["state"] == "completed"
    (task,) = made_by(kube, "trigger", trigger.name)
    assert (task["metadata"]["name"], task["spec"]) == (receipts[0]["name"], {"input": f"Fix: {HOSTILE}"})

    for other in ({"title": "a", "size": 9}, {"title": "a"}):
        firing = trigger.await_end(trigger.send(other)["firing"])
        assert (firing["state"], firing["details"]["reason"]) == ("ignored", "Filtered")
    firings = uhpctl("triggers", "firings", trigger.name, TZ="JST-9")[0]
    assert "filter" in firings
    assert " JST " in firings


def test_a_webhook_that_is_not_signed_or_not_json_is_refused(kube, api):
    trigger, body = Trigger(kube, api, "hi", webhook={}), b'{"a": 1}'
    assert "no signature" in refusal(trigger.post(body, {}), 401, "invalid_credential")["message"]
    refusal(trigger.post(b'{"a": 2}', standard_headers(body, "id")), 401, "invalid_credential")
    refusal(api.post(trigger.path, content=body), 401, "invalid_credential")
    for content, status in [(b"payload=%7B%7D", 415), (b"[1]", 400), (b" " * 2**20 + body, 413)]:
        assert trigger.post(content, {"X-Hub-Signature-256": f"sha256={hex_tag(content)}"}).status_code == status
    assert trigger.firings() == []


def test_failures_do_not_block_the_next_firing_until_they_pause_the_trigger(kube, api):
    trigger = Trigger(
        kube, api, "MOCK:{{ event.say }}", webhook={}, pauseAfterFailures=2, historyLimit=1, maxConcurrent=1
    )
    for event in ({"say": 400}, {"wrong": "field"}, {"say": "text"}):
        trigger.send(event)
    assert [trigger.await_end(number)["details"]["reason"] for number in (1, 2)] == ["ProviderError", "InvalidEvent"]
    trigger.await_reason("Paused")
    eventually(lambda: operator_metric("uhp_paused_triggers", tenant=kube.namespace) == 1)
    assert kube.events(trigger.name)["Paused"]["type"] == "Warning"
    assert trigger.firings()[2]["state"] == "waiting"

    uhpctl("triggers", "resume", trigger.name)
    last = trigger.await_end(3)
    assert last["state"] == "completed"
    eventually(lambda: [task["metadata"]["name"] for task in made_by(kube, "trigger", trigger.name)] == [last["name"]])


def test_an_event_chooses_a_repository_only_among_the_harnesss(kube, api):
    harness = kube.harness(git={"repositories": [f"{URL}/acme/*"]})
    template = {"harness": harness, "input": "hi", "git": {"url": "{{ event.url }}"}, **WITHOUT_POD}
    trigger = Trigger(kube, api, template, webhook={})
    inside, outside = (
        trigger.await_end(trigger.send({"url": f"{URL}/{path}"})["firing"]) for path in ("acme/a", "other/a")
    )
    assert trigger.task(inside)["spec"]["git"] == {"url": f"{URL}/acme/a"}
    assert (trigger.task(outside), outside["details"]["reason"]) == (None, "InvalidEvent")


def test_a_mistake_shows_in_status_when_it_is_applied(kube, api):
    for template, spec, said in [
        ({"input": "hi", "harness": "{{ event.harness }}"}, {"webhook": {}}, "template.harness"),
        ({"input": "{{ .Title }}"}, {"webhook": {}}, "is not a placeholder"),
        ({"instructions": "hi"}, {"webhook": {}}, "input is required"),
        ("hi", {"webhook": {"filter": "body.a == 1"}}, "'body' is unknown"),
        ("hi", {"schedule": {"cron": "0 25 * * *"}}, "schedule.cron"),
        ("hi", {"schedule": {"cron": "@daily", "timeZone": "Berlin"}}, "schedule.timeZone"),
    ]:
        assert said in Trigger(kube, api, template, wanted="InvalidSpec", **spec).message
    Trigger(kube, api, "hi", wanted="NoForgeCredential", webhook={"kind": "GitHub"})


def test_a_suspended_schedule_is_run_by_hand_as_a_batch(kube, api):
    schedule = {"cron": "0 3 1 1 *", "timeZone": "Pacific/Kiritimati"}
    template = "MOCK:say<<{{ item.name }} {{ event.time }}>>"
    trigger = Trigger(kube, api, template, "Suspended", schedule=schedule, batch={"items": items("a")}, suspend=True)
    name = uhpctl("triggers", "run", trigger.name)[0].strip()
    assert (trigger.await_end(1)["resource"], await_batch(kube, name, "Completed")["completed"]) == ("batch", 1)
    (task,) = made_by(kube, "trigger", trigger.name)
    assert (task["status"]["output"][:2], task["status"]["output"][-6:]) == ("a ", "+14:00")

    kube.patch("uhptr", trigger.name, {"batch": {"items": None, "itemsFrom": {"configMap": "absent", "key": "k"}}})
    for _ in range(2):
        kube("annotate", "uhptr", trigger.name, "uhp-operator.dev/run-now=once", "--overwrite")
    resumed = ok(api.post(f"{trigger.path}/actions/resume"))
    assert (resumed["reason"], resumed["active"], len(trigger.firings())) == ("Ready", 1, 2)
    assert time.strftime("%m-%d %H:%M", time.gmtime(resumed["next_schedule_time"])) == "12-31 13:00"
    _, runner = as_key(kube, role="runner")
    refusal(runner.post(f"{trigger.path}/firings", json={"event": {"time": "now"}}), 403, "insufficient_scope")


@pytest.mark.parametrize(("overlap", "state"), [("Skip", "ignored"), ("Replace", "cancelled")])
def test_a_time_that_comes_during_earlier_work(kube, api, overlap, state):
    trigger = Trigger(
        kube, api, {"input": "hi", "needs": ["absent"]}, schedule={"cron": "*/2 * * * * *", "overlap": overlap}
    )
    eventually(lambda: [firing["state"] for firing in trigger.firings()].count(state) >= 2)
    assert [firing["state"] for firing in trigger.firings()].count("running") <= 1


@pytest.mark.alone
def test_each_time_fires_once_across_a_kill_of_the_operator(kube, api):
    template = {"input": "{{ event.time }}", **WITHOUT_POD}
    spec = {"schedule": {"cron": "* * * * * *", "overlap": "Queue"}, "historyLimit": 1000, "pauseAfterFailures": 0}
    trigger = Trigger(kube, api, template, **spec)
    trigger.await_end(1)
    with operator_killed():
        time.sleep(3)
    back = time.time()

    def times():
        return sorted(
            datetime.fromisoformat(task["spec"]["input"]).timestamp() for task in made_by(kube, "trigger", trigger.name)
        )

    eventually(lambda: times()[-1] > back)
    fired = times()
    assert fired == [fired[0] + second for second in range(len(fired))]


def test_render_shows_the_task_without_a_cluster(tmp_path):
    source = {"kind": "Gitea", "secretRef": {"name": "s", "key": "k"}, "filter": "eventType == 'issues'"}
    trigger = custom("HarnessTrigger", unique(), {"webhook": source, "template": {"input": "Fix: {{ event.title }}"}})
    (manifest := tmp_path / "trigger.yaml").write_text(yaml.safe_dump(trigger), encoding="utf-16", newline="\r\n")
    (event := tmp_path / "event.json").write_text(json.dumps({"title": HOSTILE}), encoding="utf-8-sig")
    render = ["render", manifest, "--event", event]
    assert yaml.safe_load(uhpctl(*render, "--event-type", "issues", UHP_URL=None)[0])["spec"] == {
        "input": f"Fix: {HOSTILE}"
    }
    assert "would be ignored" in uhpctl(*render, code=1)[1]
    event.write_text("{}")
    assert "no 'title'" in uhpctl(*render, "--event-type", "issues", code=1)[1]
