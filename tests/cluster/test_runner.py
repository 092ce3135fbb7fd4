"""The session Pod, and the real CLIs in it."""

import json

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


def test_a_turn_streams_reasoning_tools_and_text(api, base):
    events = list(api.run_streamed("MOCK:sh<<echo 'é \"q\"'>>", harness=base))
    response = whole(events)
    kinds = ["reasoning", "function_call", "function_call_output", "reasoning", "message"]
    assert [item["type"] for item in response["output"]] == kinds
    call, result = response["output"][1:3]
    assert call["call_id"] == result["call_id"]
    assert "echo" in json.dumps(json.loads(call["arguments"]))
    assert result["output"].strip() == 'é "q"'
    deltas = {
        kind: [event["delta"] for event in events if event["type"] == f"response.{kind}.delta"]
        for kind in ["output_text", "reasoning_summary_text"]
    }
    assert deltas["output_text"] == ["Hello ", "from ", "the ", "mock."]
    assert deltas["reasoning_summary_text"]


def test_the_cli_lives_on_between_turns(kube, api, base):
    word = mark()
    first = api.run(word, harness=base)
    before = cli_pids(kube, kube.pod(first))
    assert word in answer(api.run("MOCK:recall", after=first))
    assert cli_pids(kube, kube.pod(first)) == before


def test_a_killed_cli_fails_its_turn_and_keeps_the_conversation(kube, api, base):
    word = mark()
    running = api.start("MOCK:slow", after=api.run(word, harness=base))
    api.await_event(running)
    pod = kube.pod(running)
    kube.shell(pod, "kill -KILL " + " ".join(path.split("/")[2] for path in cli_pids(kube, pod)))
    assert api.finish(running, "failed")["error"]["code"] == "harness_error"
    assert word in answer(api.run("MOCK:recall", after=running))


def test_model_and_instructions_hold_for_one_task(kube, api, base):
    standing, passing, said = mark(), mark(), mark()
    first = api.run(f"{said} MOCK:model", harness=kube.harness(base, systemPrompt=standing), instructions=passing)
    assert answer(first) == first["model"]
    second = api.run("MOCK:model", after=first, model=OTHER_MODEL[base])
    assert answer(second) == second["model"] == OTHER_MODEL[base]

    one, two = (json.dumps(request["body"]) for request in model_requests(said))
    assert [word in one for word in (standing, passing)] == [True, True]
    assert [word in two for word in (standing, passing)] == [True, False]


def test_a_prompt_is_never_taken_for_a_command(api, base):
    word = mark()
    assert word in answer(api.run(f"/clear {word} MOCK:recall", harness=base))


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
