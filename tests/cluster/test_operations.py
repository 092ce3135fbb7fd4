"""Suspending a harness, autoscalers, and what a failed task keeps."""

from support import eventually
from support.kube import condition
from support.uhp import refusal

SAFE, KARPENTER = "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"


def test_a_suspended_harness_takes_no_task_and_cancels_its_own_only_if_asked(kube, api):
    harness = kube.harness(pool={"warm": 1})
    running = api.start("MOCK:slow", harness=harness)
    api.await_event(running)
    kube.harness(name=harness, pool={"warm": 1}, suspend=True)
    assert "suspended" in refusal(api.submit(harness=harness), 503, "harness_unavailable")["message"]
    assert condition(kube.get("uhph", harness), "Ready")["reason"] == "Suspended"
    waiting = kube.task(harness=harness)
    kube.await_task(waiting, "Suspended")
    eventually(lambda: not kube.warm_pods(harness))
    assert api.read(running)["status"] == "in_progress"

    kube.patch("uhph", harness, {"cancelOnSuspend": True})
    api.finish(running, "cancelled")
    kube.patch("uhph", harness, {"suspend": False})
    kube.await_task(waiting, "Completed")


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
