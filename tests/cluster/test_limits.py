"""Backlogs, a harness's limit on its tasks, and outputs that are too long to hold in memory."""

import json

import pytest

from support import unique
from support.kube import TEST_LABEL, custom
from support.uhp import Uhp, answer, whole

FLOOD = "".join(f"{line:07d} {'x' * 991}\n" for line in range(400))


def create_all(kube, harness, names, text="hi"):
    tasks = [custom("HarnessTask", name, {"input": text, "harness": harness}) for name in names]
    for task in tasks:
        task["metadata"]["labels"] = {TEST_LABEL: "true"}
    kube("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": tasks}))


def test_a_backlog_is_admitted_in_the_order_of_its_creation(kube):
    stem = unique()
    names = [f"{stem}-{number}" for number in (9, 10, 2, 1)]
    create_all(kube, kube.harness(maxConcurrentTasks=2), names)
    responses = [kube.await_task(name, "Completed")["status"]["responseId"] for name in names]
    assert responses == sorted(responses)


def test_a_harness_at_its_limit_holds_up_no_other_harness(kube):
    names = [unique(), unique()]
    create_all(kube, kube.harness(maxConcurrentTasks=1), names, "MOCK:slow")
    assert "at most 1 tasks" in kube.await_task(names[1], "QueueFull")["status"]["conditions"][0]["message"]
    kube.await_task(kube.task(harness="builtin"), "Completed")


def test_a_task_of_the_api_waits_for_its_harnesses_limit(kube, api):
    harness = kube.harness(maxConcurrentTasks=1)
    running = api.start("MOCK:slow", harness=harness)
    api.await_event(running)
    waiting = api.start(harness=harness)
    kube.await_task(waiting["id"].replace("_", "-"), "Queued")
    api.cancel(running)
    api.finish(waiting)


@pytest.fixture(scope="module")
def long_stream():
    with Uhp.of_tenant() as api:
        return list(api.run_streamed("MOCK:flood<<400>>", harness="builtin"))


def test_a_long_output_is_streamed_whole(long_stream):
    assert answer(whole(long_stream)) == FLOOD


def test_a_long_output_replays_as_it_was_streamed(long_stream, api):
    assert list(api.follow(long_stream[-1]["response"], starting_after=200)) == long_stream[201:]


def test_a_long_output_reads_back_whole(long_stream, api):
    response = long_stream[-1]["response"]
    assert (api.read(response), api.turns(response)[0]["assistant"]) == (response, FLOOD)
