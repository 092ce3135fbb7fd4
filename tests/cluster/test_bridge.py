"""Streams stay exact, whatever happens to the pod log or the operator."""

import time

import httpx
import pytest

from mock_model.script import BIG_PATTERN
from support import BASES, GREETING, eventually, mark
from support.kube import on_node
from support.stack import model_requests, operator_killed, signal_operator
from support.uhp import answer, items, ok, tool_output, whole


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


def test_foreign_repeated_and_altered_lines(kube, api):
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


@pytest.mark.alone
def test_killing_the_operator_during_a_command(kube, api, base):
    word = mark()
    command = "echo ran | tee -a runs; until [ -e /tmp/go ]; do sleep 0.1; done; cat runs"
    running = api.start(f"{word} MOCK:sh<<{command}>>", harness=base)
    pod = kube.pod(running)
    eventually(lambda: kube.shell(pod, "cat /session/workspace/runs"))
    with operator_killed():
        kube.shell(pod, "touch /tmp/go")
        # The CLI's next model call now has to wait in the relay.
        time.sleep(1)
    response = api.finish(running)
    assert (tool_output(response).split()[-1:], answer(response)) == (["ran"], GREETING)
    assert kube.shell(pod, "cat /session/workspace/runs") == "ran\n"
    assert len(model_requests(word)) == 2
    assert response["usage"]["total_tokens"] == 220


@pytest.mark.alone
@pytest.mark.parametrize("base", [*BASES, "builtin"])
def test_killing_the_operator_during_a_model_call(kube, api, base):
    seen = []
    stream = api.run_streamed("MOCK:count<<40>>", harness=base)
    for event in stream:
        seen.append(event)
        if event["type"] == "response.output_text.delta":
            break
    with operator_killed(), pytest.raises(httpx.TransportError):
        for event in stream:
            seen.append(event)

    running = seen[0]["response"]
    seen += api.follow(running, headers={"Last-Event-ID": str(seen[-1]["sequence_number"])})
    response = whole(seen)
    assert seen == list(api.follow(running))
    cut, retried = items(response, "message")
    assert (response["status"], cut["status"], retried["status"]) == ("completed", "incomplete", "completed")
    assert count(40).startswith(cut["content"][0]["text"])
    assert answer(response) == count(40)
    kube.await_task(running["id"].replace("_", "-"), "Completed")


@pytest.mark.alone
def test_a_task_accepted_just_before_a_kill_runs_once(api):
    word = mark()
    running = ok(api.submit(word, background=True))
    with operator_killed():
        pass
    assert answer(api.finish(running)) == GREETING
    assert len(model_requests(word)) == 1
