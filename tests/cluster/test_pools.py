"""Warm Pods."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support import GREETING, eventually, mark, unique
from support.stack import model_requests, operator_killed
from support.tools import skill
from support.uhp import answer, ok, tool_output


def test_new_woken_and_branched_sessions_take_warm_pods(kube, api, base):
    word, described = mark(), mark()
    harness = kube.harness(base, pool={"warm": 3, "max": 3}, skills=[skill("tides", described)])
    warm = kube.await_pool(harness, 3)
    started = {pod: kube.cli_pids(pod) for pod in warm}

    first = api.shell(f"echo {word} > kept.txt", harness=harness)
    used = [kube.pod(first)]
    assert kube.cli_pids(used[0]) == started[used[0]]
    assert model_requests(described)

    branch = api.shell("cat kept.txt", after=first, branch=True)
    used.append(kube.pod(branch))
    kube.delete_pod(first)
    woken = api.run("MOCK:recall", after=first)
    used.append(kube.pod(woken))
    assert (word in tool_output(branch), word in answer(woken), described in answer(woken)) == (True, True, True)
    assert set(used) == warm
    assert not kube.await_pool(harness, 3) & warm


def test_a_burst_empties_the_pool_shares_no_pod_and_grows_it(kube, api):
    harness = kube.harness("builtin", pool={"warm": 1, "max": 3})
    kube.await_pool(harness, 1)
    with ThreadPoolExecutor(5) as threads:
        responses = list(threads.map(lambda _: api.shell("ls; touch mine; uname -n", harness=harness), range(5)))
    hosts = [tool_output(response).split()[0] for response in responses]
    assert (len(set(hosts)), hosts) == (5, [kube.pod(response) for response in responses])
    kube.await_pool(harness, 3)


def test_an_edit_or_a_new_secret_rolls_the_pool_and_spares_a_running_turn(kube, api):
    secret = kube.secret(unique(), use="harness", stage="one")
    env = [{"name": "STAGE", "valueFrom": {"secretKeyRef": {"name": secret, "key": "stage"}}}]
    harness = kube.harness("builtin", pool={"warm": 1, "max": 1})
    kube.await_pool(harness, 1)
    running = api.start("MOCK:count<<40>>", harness=harness)
    api.await_event(running)

    for edit in [
        lambda: kube.patch("uhph", harness, {"env": env}),
        lambda: kube.secret(secret, use="harness", stage="two"),
    ]:
        old = kube.await_pool(harness, 1)
        edit()
        eventually(lambda old=old: not kube.warm_pods(harness) & old)
    (warm,) = kube.await_pool(harness, 1)
    assert tool_output(api.shell("printenv STAGE; uname -n", harness=harness)).split()[:2] == ["two", warm]
    api.finish(running)

    kube("delete", "uhph", harness)
    eventually(lambda: not kube.warm_pods(harness))


def test_a_pool_that_cannot_start_says_why(kube):
    harness = kube.harness(pool={"warm": 1}, pod={"image": "localhost/none:1"})
    assert "ImagePullFailed" in eventually(lambda: kube.get("uhph", harness)["status"].get("pool", {}).get("problem"))


@pytest.mark.alone
def test_a_new_operator_keeps_warm_pods_and_never_reuses_one(kube, api):
    harness = kube.harness("builtin", pool={"warm": 2, "max": 2})
    kube.await_pool(harness, 2)
    first = api.run(harness=harness)
    used = kube.pod(first)
    warm = kube.await_pool(harness, 2)
    recipe = kube.get("pod", next(iter(warm)))["metadata"]["labels"]["uhp-operator.dev/pool"]
    with operator_killed():
        # As if the operator had died before it could write the label.
        kube("label", "pod", used, "uhp-operator.dev/session-", f"uhp-operator.dev/pool={recipe}")
    assert (kube.pod(first), kube.await_pool(harness, 2)) == (used, warm)
    second = api.run(harness=harness)
    assert (answer(second), kube.pod(second) in warm) == (GREETING, True)
    ok(api.delete(f"/v1/sessions/{first['metadata']['session_id']}"))
