"""Warm Pods."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support import GREETING, eventually, mark, unique
from support.stack import model_requests, operator_killed
from support.tools import call, mcp_server, skill
from support.uhp import answer, ok, tool_output


def test_every_kind_of_start_takes_a_warm_pod(kube, api, base):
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


def test_a_warm_cli_has_its_mcp_servers_ready(kube, api, base):
    harness = kube.harness(base, pool={"warm": 1, "max": 1}, mcpServers=[mcp_server(kube)])
    (pod,) = kube.await_pool(harness, 1)
    started = kube.cli_pids(pod)
    response = api.run(call("reverse", text="stressed"), harness=harness)
    assert "reversed:desserts" in tool_output(response)
    assert (kube.pod(response), kube.cli_pids(pod)) == (pod, started)


def test_a_warm_cli_has_its_stored_skills_ready(kube, api, create_harness):
    described = mark()
    stored = skill("tides", described)
    stored["files"].append({"path": "table.txt", "content": "high water\n" * 20_000})
    harness = ok(create_harness(skills=[stored]))["uhpop_resource"]
    assert kube.read("harnesses", harness)["spec"]["skills"][0]["blob"]
    kube.patch("uhph", harness, {"pool": {"warm": 1, "max": 1}})
    (pod,) = kube.await_pool(harness, 1)
    started = kube.cli_pids(pod)
    assert (kube.pod(api.run(harness=harness)), kube.cli_pids(pod)) == (pod, started)
    assert model_requests(described)


def test_a_burst_beyond_the_pool_gets_a_pod_for_each_session(kube, api):
    harness = kube.harness("builtin", pool={"warm": 1, "max": 3})
    kube.await_pool(harness, 1)
    with ThreadPoolExecutor(5) as threads:
        responses = list(threads.map(lambda _: api.shell("ls; touch mine; uname -n", harness=harness), range(5)))
    hosts = [tool_output(response).split()[0] for response in responses]
    assert (len(set(hosts)), hosts) == (5, [kube.pod(response) for response in responses])
    kube.await_pool(harness, 3)


def test_a_change_rolls_the_pool_past_a_running_turn(kube, api):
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
def test_a_new_operator_adopts_only_unused_warm_pods(kube, api):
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
