"""Streams stay exact, whatever happens to the pod log or the operator."""

import time
from types import SimpleNamespace

import httpx
import pytest

from mock_model.script import BIG_PATTERN
from support import BASES, GREETING, eventually, mark
from support.kube import on_node
from support.stack import model_requests, operator_killed, signal_operator
from support.uhp import answer, items, ok, tool_output, whole

EVERY_BASE = [*BASES, "builtin"]


def flood(lines):
    return "".join(f"{number:07d} {'x' * 991}\n" for number in range(lines))


def count(numbers):
    return "".join(f"{number} " for number in range(numbers))


def log_folder(pod):
    return f"/var/log/pods/*_{pod}_*/session"


@pytest.mark.alone
def test_log_rotation_under_a_stalled_follower(kube, api):
    running = api.start("MOCK:flood<<6000>>")
    api.await_event(running)
    pod = kube.pod(running)
    signal_operator("STOP")
    time.sleep(1)
    signal_operator("CONT")
    assert answer(api.finish(running)) == flood(6000)
    assert len(on_node(f"ls {log_folder(pod)}").split()) > 1, "the log did not rotate"


@pytest.mark.alone
def test_a_cut_follow(api):
    running = api.start("MOCK:count<<60>>")
    api.await_event(running)
    rule = "INPUT -p tcp --dport 10250 -j REJECT --reject-with tcp-reset"
    on_node(f"iptables -I {rule}")
    try:
        # The kubelet stays out of reach to the end, so only the journal can have delivered the rest.
        assert answer(api.finish(running)) == count(60)
    finally:
        on_node(f"iptables -D {rule}")


def test_lines_that_the_runner_did_not_just_write_are_skipped(kube, api):
    running = api.start("MOCK:count<<40>>")
    api.await_event(running)
    pod = kube.pod(running)
    on_node(rf"""
        cd {log_folder(pod)} && stamp="$(date -u +%FT%T.%NZ) stdout F" && frames=$(grep ' uhp1 ' 0.log)
        for number in $(seq 60); do
          echo "$frames" | tail -1 | sed -E "s/ [0-9]+ \. .*/ $number . {{\"type\":\"end\",\"outcome\":\"cancelled\"}}/"
        done >>0.log
        echo "$frames" >>0.log
        printf '%s noise \377\n%s uhp1 half a li\n' "$stamp" "$stamp" >>0.log
    """)
    assert '"outcome":"cancelled"' in on_node(f"grep -a cancelled {log_folder(pod)}/0.log")
    assert answer(api.finish(running)) == count(40)


def test_a_multi_megabyte_event(api, base):
    size = 3_000_000
    events = list(api.run_streamed(f"MOCK:big<<{size}>>", harness=base))
    assert answer(whole(events)) == (BIG_PATTERN * size)[:size]
    assert max(len(event.get("delta", "")) for event in events) == size


def test_only_stored_tasks_reach_the_pod_log(kube, api):
    public, private = mark(), mark()
    first = api.run(f"{public} MOCK:recall")
    assert private in answer(api.run(f"{private} MOCK:recall", after=first, store=False))
    log = kube("logs", kube.pod(first)).stdout
    assert (public in log, private in log) == (True, False)


@pytest.fixture(scope="module")
def killed_in_commands(shared_kube, shared_api):
    """One kill, while each CLI runs a command and just after a further task was accepted."""
    kube, api = shared_kube, shared_api
    command = "echo ran | tee -a runs; until [ -e /tmp/go ]; do sleep 0.1; done; cat runs"
    words = {name: mark() for name in [*BASES, "accepted"]}
    running = {base: api.start(f"{words[base]} MOCK:sh<<{command}>>", harness=base) for base in BASES}
    pods = {base: kube.pod(running[base]) for base in BASES}
    eventually(lambda: all(kube.shell(pod, "cat /session/workspace/runs") for pod in pods.values()))
    running["accepted"] = ok(api.submit(f"{words['accepted']} MOCK:sh<<echo ran >> runs; cat runs>>", background=True))
    with operator_killed():
        for pod in pods.values():
            kube.shell(pod, "touch /tmp/go")
        # The CLIs' next model calls now have to wait in the relay.
        time.sleep(1)
    responses = {name: api.finish(response) for name, response in running.items()}
    return SimpleNamespace(
        responses=responses,
        runs={base: kube.shell(pod, "cat /session/workspace/runs") for base, pod in pods.items()},
        requests={name: model_requests(word) for name, word in words.items()},
    )


@pytest.mark.alone
def test_a_command_runs_once_through_a_kill_of_the_operator(killed_in_commands, base):
    response = killed_in_commands.responses[base]
    assert (tool_output(response).split()[-1:], answer(response)) == (["ran"], GREETING)
    assert killed_in_commands.runs[base] == "ran\n"


@pytest.mark.alone
def test_model_calls_count_once_through_a_kill_of_the_operator(killed_in_commands, base):
    assert len(killed_in_commands.requests[base]) == 2
    assert killed_in_commands.responses[base]["usage"]["total_tokens"] == 220


@pytest.mark.alone
def test_a_task_accepted_just_before_a_kill_runs_once(killed_in_commands):
    response = killed_in_commands.responses["accepted"]
    assert (tool_output(response).count("ran"), answer(response).endswith(GREETING)) == (1, True)
    # A run makes two model calls. The kill may cut one, which is made again.
    assert len(killed_in_commands.requests["accepted"]) in (2, 3)


@pytest.fixture(scope="module")
def killed_in_model_calls(shared_api):
    """By base, the events that a client saw before and after one kill."""
    api = shared_api
    # Every CLI is up before the first answer begins, so that none has ended by the time of the kill.
    earlier = {base: api.run(harness=base) for base in EVERY_BASE}
    streams = {base: api.run_streamed("MOCK:count<<60>>", after=earlier[base]) for base in EVERY_BASE}
    seen = {base: [next(stream)] for base, stream in streams.items()}
    for base, stream in streams.items():
        while seen[base][-1]["type"] != "response.output_text.delta":
            seen[base].append(next(stream))
    with operator_killed():
        for base, stream in streams.items():
            with pytest.raises(httpx.TransportError):
                for event in stream:
                    seen[base].append(event)
    for events in seen.values():
        events += api.follow(events[0]["response"], headers={"Last-Event-ID": str(events[-1]["sequence_number"])})
    return seen


@pytest.mark.alone
@pytest.mark.parametrize("base", EVERY_BASE)
def test_a_stream_that_a_kill_cut_resumes_exactly(api, killed_in_model_calls, base):
    seen = killed_in_model_calls[base]
    assert seen == list(api.follow(whole(seen)))


@pytest.mark.alone
@pytest.mark.parametrize("base", EVERY_BASE)
def test_a_model_call_that_a_kill_cut_is_made_again(kube, killed_in_model_calls, base):
    response = whole(killed_in_model_calls[base])
    cut, retried = items(response, "message")
    assert (response["status"], cut["status"], retried["status"]) == ("completed", "incomplete", "completed")
    assert count(60).startswith(cut["content"][0]["text"])
    assert answer(response) == count(60)
    kube.await_task(response["id"].replace("_", "-"), "Completed")
