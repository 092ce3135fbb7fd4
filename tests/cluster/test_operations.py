"""Suspending a harness, autoscalers, and what a failed task keeps."""

from types import SimpleNamespace

import pytest

from support import eventually
from support.kube import condition
from support.uhp import refusal, whole

SAFE, KARPENTER = "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"


@pytest.fixture(scope="module")
def suspended(shared_kube, shared_api):
    """A harness is suspended during a task, told to cancel its tasks, and resumed."""
    kube, api = shared_kube, shared_api
    seen = SimpleNamespace()
    harness = kube.harness(pool={"warm": 1})
    running = api.start("MOCK:slow", harness=harness)
    api.await_event(running)
    kube.harness(name=harness, pool={"warm": 1}, suspend=True)
    seen.reply = api.submit(harness=harness)
    seen.harness = kube.get("uhph", harness)
    waiting = kube.task(harness=harness)
    seen.waiting = kube.await_task(waiting, "Suspended")
    eventually(lambda: not kube.warm_pods(harness))
    seen.spared = api.read(running)

    kube.patch("uhph", harness, {"cancelOnSuspend": True})
    seen.ended = whole(list(api.follow(running)))
    kube.patch("uhph", harness, {"suspend": False})
    seen.resumed = kube.await_task(waiting, "Completed")
    return seen


def test_a_suspended_harness_refuses_requests(suspended):
    assert "suspended" in refusal(suspended.reply, 503, "harness_unavailable")["message"]
    assert condition(suspended.harness, "Ready")["reason"] == "Suspended"


def test_a_suspended_harness_cancels_its_tasks_only_if_asked(suspended):
    assert (suspended.spared["status"], suspended.ended["status"]) == ("in_progress", "cancelled")


def test_an_applied_task_waits_out_a_suspension(suspended):
    assert [task["status"]["phase"] for task in (suspended.waiting, suspended.resumed)] == ["Pending", "Completed"]


def test_a_pod_asks_autoscalers_to_spare_it_during_a_turn_only(kube, api):
    running = api.start("MOCK:slow")
    pod = kube.pod(running)

    def asks():
        annotations = kube.get("pod", pod)["metadata"]["annotations"]
        return annotations[SAFE], annotations.get(KARPENTER)

    eventually(lambda: asks() == ("false", "true"))
    api.cancel(running)
    eventually(lambda: asks() == ("true", None))


def test_a_failed_task_keeps_the_end_of_stderr_without_secrets(kube, api):
    secret = {"secretKeyRef": {"name": kube.secret("token", "harness", key="hunter2-hunter2"), "key": "key"}}
    harness = kube.harness(env=[{"name": "TOKEN", "valueFrom": secret}], engine={"sandboxEnabled": False})
    command = "printf 'first\\nthen %s\\n' $TOKEN >/proc/$PPID/fd/2; python3 -c \"import os; os.kill($PPID, 9)\""
    status = kube.await_task(kube.task(f"MOCK:sh<<{command}>>", harness=harness), "HarnessError")["status"]
    assert status["stderr"] == "first\nthen [secret]"
    assert api.read({"id": status["responseId"]})["metadata"]["uhpop_stderr"] == status["stderr"]
