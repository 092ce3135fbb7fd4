"""The session Pod, and the real CLIs in it."""

import json
from types import SimpleNamespace

import pytest

from support import GREETING, eventually, mark
from support.stack import model_requests
from support.uhp import answer, items, tool_output, whole

OTHER_MODEL = {"claude-code": "claude-haiku-4-5", "codex": "gpt-5.5"}


def cli_pids(kube, pod):
    return kube.shell(pod, "grep -lE '^(claude|codex)' /proc/[0-9]*/comm").split()


def test_the_pod_is_restricted(kube, api):
    probes = {
        "id -u": "10001",
        "touch /usr/x": "Read-only file system",
        "ls /var/run/secrets": "No such file",
        "cat /proc/1/environ": "environ: Permission denied",
        "echo forged | tee /proc/1/fd/1": "fd/1: Permission denied",
        "git --version && python3 -V && node -p 6006+1": "6007",
    }
    response = api.shell("; ".join(probes), harness="claude-code")
    assert [probe for probe, result in probes.items() if result not in tool_output(response)] == []

    assert kube.get("namespace", kube.namespace)["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == (
        "restricted"
    )
    spec = kube.get("pod", kube.pod(response))["spec"]
    assert spec["restartPolicy"] == "Never"
    assert set(spec["containers"][0]["resources"]["limits"]) >= {"cpu", "memory"}
    assert response["metadata"]["session_id"] not in json.dumps(spec)


@pytest.fixture(scope="module")
def two_turns(shared_kube, shared_api, shared_base):
    """A streamed turn with a command, and then a prompt that looks like one of the CLI's own commands."""
    kube, api = shared_kube, shared_api
    seen = SimpleNamespace(early=mark(), late=mark())
    seen.events = list(api.run_streamed(f"{seen.early} MOCK:sh<<echo 'é \"q\"'>>", harness=shared_base))
    seen.first = whole(seen.events)
    seen.first_pids = cli_pids(kube, kube.pod(seen.first))
    seen.second = api.run(f"/clear {seen.late} MOCK:recall", after=seen.first)
    seen.second_pids = cli_pids(kube, kube.pod(seen.first))
    return seen


def test_a_turns_items_come_in_order(two_turns):
    kinds = ["reasoning", "function_call", "function_call_output", "reasoning", "message"]
    assert [item["type"] for item in two_turns.first["output"]] == kinds


def test_a_call_is_paired_with_its_result(two_turns):
    call, result = two_turns.first["output"][1:3]
    assert call["call_id"] == result["call_id"]
    assert "echo" in json.dumps(json.loads(call["arguments"]))
    assert result["output"].strip() == 'é "q"'


def test_the_models_deltas_are_passed_on(two_turns):
    def deltas(kind):
        return [event["delta"] for event in two_turns.events if event["type"] == f"response.{kind}.delta"]

    assert deltas("output_text") == ["Hello ", "from ", "the ", "mock."]
    assert deltas("reasoning_summary_text")


def test_the_cli_lives_on_between_turns(two_turns):
    assert two_turns.early in answer(two_turns.second)
    assert two_turns.second_pids == two_turns.first_pids


def test_a_prompt_is_never_taken_for_a_command(two_turns):
    assert two_turns.late in answer(two_turns.second)


def test_a_killed_cli_costs_only_its_turn(kube, api, base):
    word = mark()
    running = api.start("MOCK:slow", after=api.run(word, harness=base))
    api.await_event(running)
    pod = kube.pod(running)
    kube.shell(pod, "kill -KILL " + " ".join(path.split("/")[2] for path in cli_pids(kube, pod)))
    assert api.finish(running, "failed")["error"]["code"] == "harness_error"
    assert word in answer(api.run("MOCK:recall", after=running))


def test_a_tasks_overrides_hold_for_it_alone(kube, api, base):
    standing, passing, said = mark(), mark(), mark()
    first = api.run(f"{said} MOCK:model", harness=kube.harness(base, systemPrompt=standing), instructions=passing)
    assert answer(first) == first["model"]
    second = api.run("MOCK:model", after=first, model=OTHER_MODEL[base])
    assert answer(second) == second["model"] == OTHER_MODEL[base]

    one, two = (json.dumps(request["body"]) for request in model_requests(said))
    assert [word in one for word in (standing, passing)] == [True, True]
    assert [word in two for word in (standing, passing)] == [True, False]


def test_max_step(api, base):
    response = api.run("MOCK:loop", harness=base, max_step=2, expect="incomplete")
    assert response["incomplete_details"] == {"reason": "max_steps"}
    assert tool_output(response).split() == ["step0", "step1"]
    assert len(items(response, "function_call")) == 2
    assert answer(api.run("MOCK:write", after=response, max_step=1)) == GREETING


def test_timeout(api, base):
    response = api.run("MOCK:slow", after=api.run(harness=base), timeout_seconds=2, expect="incomplete")
    assert response["incomplete_details"] == {"reason": "timeout"}
    assert answer(response).startswith("tick0 ")
    assert answer(api.run(after=response)) == GREETING


def test_stall(kube, api, base):
    response = api.run("MOCK:hang", harness=kube.harness(base, stallSeconds=4), expect="failed")
    assert response["error"]["code"] == "uhpop_stalled"
    assert answer(api.run(after=response)) == GREETING


def test_cancel_ends_the_commands_of_its_own_turn(kube, api, base):
    earlier = api.shell("setsid sleep 300 >/dev/null 2>&1 </dev/null & sleep 0.2", harness=base)
    running = api.start("MOCK:sh<<(setsid sleep 301 >/dev/null 2>&1 &); sleep 302>>", after=earlier)
    pod = kube.pod(earlier)

    def sleeps():
        return {command.split()[1] for command in kube.commands(pod) if command.startswith("sleep 30")}

    eventually(lambda: sleeps() == {"300", "301", "302"})
    assert api.cancel(running)["status"] == "cancelled"
    eventually(lambda: sleeps() == {"300"})
    assert tool_output(api.shell("echo alive", after=running)).strip() == "alive"
