"""Each way in which a Pod can fail has its own reason. None of these waits for the ten-minute start deadline."""

import pytest

from support import eventually, unique
from support.kube import condition, reason
from support.stack import SYSTEM
from support.uhp import refusal, tool_output


def failure(kube, harness, text="hi"):
    name = kube.task(text, harness=harness)
    task = kube.await_task(name, "Failed")
    assert eventually(lambda: kube.events(name).get(reason(task)))["type"] == "Warning"
    return task


def test_a_bad_image(kube, api):
    harness = kube.harness(pod={"image": "127.0.0.1:1/absent:1"})
    # Both wait for the pull at the same time.
    running = api.start(harness=harness)
    task = failure(kube, harness)
    assert reason(task) == "ImagePullFailed"
    assert "127.0.0.1:1/absent:1" in condition(task, "Succeeded")["message"]
    eventually(lambda: not kube.pods(task["status"]["sessionId"]))
    error = api.finish(running, "failed")["error"]
    assert (error["code"], "127.0.0.1" in error["message"]) == ("uhpop_image_pull_failed", False)


def test_a_missing_or_unlabelled_secret(kube, api):
    secret = unique("s")
    source = {"secretKeyRef": {"name": secret, "key": "word"}}
    harness = kube.harness(env=[{"name": "WORD", "valueFrom": source}, {"name": "TEXT", "value": "$(WORD)"}])
    task = kube.task('MOCK:sh<<echo "$WORD $TEXT">>', harness=harness)
    assert secret in condition(kube.await_task(task, "SecretNotFound"), "Succeeded")["message"]
    kube.secret(secret, use=None, word="sesame")
    refusal(api.submit(harness=harness), 503, "harness_unavailable")

    kube.secret(secret, use="harness", word="sesame")
    response = api.read({"id": kube.await_task(task, "Completed")["status"]["responseId"]})
    assert tool_output(response).strip() == "sesame $(WORD)"


def test_a_pod_that_no_autoscaler_will_find_a_node_for(kube):
    task = kube.task(harness=kube.harness(pod={"resources": {"requests": {"cpu": 4000}}}))
    waiting = kube.await_task(task, "Unschedulable")
    assert waiting["status"]["phase"] == "Pending"
    assert "Insufficient cpu" in condition(waiting, "Succeeded")["message"]
    (pod,) = kube.pods(waiting["status"]["sessionId"])
    about = {"kind": "Pod", **{field: pod["metadata"][field] for field in ("name", "namespace", "uid")}}
    said = {"reason": "NotTriggerScaleUp", "message": "pod didn't trigger scale-up: 2 Insufficient cpu"}
    kube.apply({"apiVersion": "v1", "kind": "Event", "metadata": {"name": unique()}, "involvedObject": about, **said})
    ended = condition(kube.await_task(task, "Failed"), "Succeeded")
    assert (ended["reason"], ended["message"].endswith(said["message"])) == ("Unschedulable", True)


def test_a_memory_limit_in_thousandths_is_refused(kube):
    harness = kube.harness(pod={"resources": {"limits": {"memory": "4m"}}})
    task = kube.await_task(kube.task(harness=harness), "NotAllowed")
    assert "write Mi or Gi" in condition(task, "Succeeded")["message"]


def test_too_little_memory_to_start(kube):
    harness = kube.harness(pod={"resources": {"limits": {"memory": "1M"}}})
    assert "FailedCreatePodSandBox" in condition(failure(kube, harness), "Succeeded")["message"]


def test_an_oom_kill(kube, base):
    harness = kube.harness(base, pod={"resources": {"limits": {"memory": "400Mi"}}})
    assert reason(failure(kube, harness, "MOCK:sh<<python3 -c \"b'x' * 2**30\">>")) == "OOMKilled"


@pytest.mark.alone
def test_a_pod_that_cannot_reach_the_broker(kube):
    def select(name):
        selector = {"selector": {"app.kubernetes.io/name": name}}
        SYSTEM.patch("service", "uhp-operator-broker", selector)

    select("nobody")
    try:
        task = failure(kube, "claude-code")
    finally:
        select("uhp-operator")
    assert reason(task) == "BrokerUnreachable"
    assert "uhp-operator-broker" in condition(task, "Succeeded")["message"]
