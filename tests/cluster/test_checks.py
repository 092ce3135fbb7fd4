"""The command by which a caller judges a task's work."""

import pytest

from support import eventually, unique
from support.kube import condition
from support.uhp import answer, refusal


def test_a_check_sees_the_workspace_and_does_not_decide_the_status(api, base):
    passed = api.run("MOCK:write", harness=base, uhpop_check="ls out.txt")
    assert passed["metadata"]["uhpop_check"] == {"passed": True, "exit_code": 0, "output": "out.txt\n"}
    assert passed["uhpop_duration_ms"] > 0

    failed = api.run(after=passed, uhpop_check="seq 100000; echo é >&2; exit 3")["metadata"]["uhpop_check"]
    assert (failed["passed"], failed["exit_code"], failed["output"][-9:]) == (False, 3, "100000\né\n")
    assert len(failed["output"].encode()) == 4096


def test_a_check_ends_with_its_time_or_a_cancel(kube, api):
    forged = {"uhpop_check": {"passed": True}}
    first = api.run(metadata=forged)
    assert "uhpop_check" not in first["metadata"]
    late = api.run(after=first, uhpop_check="sleep 600", timeout_seconds=4)["metadata"]["uhpop_check"]
    assert (late["passed"], late["exit_code"]) == (False, None)

    running, pod = api.start(after=first, uhpop_check="sleep 601"), kube.pod(first)
    eventually(lambda: any("sleep 601" in command for command in kube.commands(pod)))
    assert api.cancel(running)["status"] == "cancelled"
    eventually(lambda: not any("sleep 60" in command for command in kube.commands(pod)))


@pytest.mark.parametrize("base", ["builtin", "claude-code"])
def test_a_check_is_no_way_round_a_harnesss_limits(kube, api, base):
    for limit in [{"disabledTools": ["bash"]}, {"tools": ["read"]}, {"hitlEnabled": True}]:
        refused = api.submit(harness=kube.harness(base, **limit), uhpop_check="true")
        assert refusal(refused, 422, "invalid_input")["param"] == "uhpop_check"


def test_a_checks_files_are_there_only_while_it_runs(kube, api):
    hidden = kube.config_map({"verdict.py": "print('MARK-hidden')", "unused": ""})
    files = [
        {"configMap": hidden, "path": "./tests/hidden/"},
        {"configMap": hidden, "key": "verdict.py", "path": "tests/own.py"},
        {"path": "linked/run", "content": "#!/bin/sh\r\nPYTHONPATH=tests python3 -c 'import own, hidden.verdict'\r\n"},
    ]
    harness = kube.harness(check={"command": "sleep 0.3; linked/run", "files": files})
    spy = "while sleep 0.05; do cat tests/hidden/* >>spied.txt; done"
    work = f"mkdir tests; echo mine >tests/own.py; ln -s tests linked; setsid sh -c '{spy}' >/dev/null 2>&1 &"
    first = api.python(f"import os; os.system({work!r})", harness=harness)
    assert first["metadata"]["uhpop_check"] == {"passed": True, "exit_code": 0, "output": "MARK-hidden\n" * 2}

    assert api.archive(first)["tests/own.py"] == b"mine\n"
    traces = "grep -rl MARK-hidden /session /tmp; ls /session/workspace/linked/"
    assert kube.shell(kube.pod(first), traces) == "own.py\n"
    assert "MARK-hidden" not in answer(api.run("MOCK:recall", after=first))


def test_a_failed_check_goes_back_to_the_agent(kube, base):
    check = {"command": "test -e out.txt || { echo MOCK:write; exit 1; }", "retries": 2}
    status = kube.await_task(kube.task(harness=base, check=check), "Completed")["status"]
    assert status["check"] == {"passed": True, "exitCode": 0, "output": "", "retries": 1}
    assert [artifact["path"] for artifact in status["artifacts"]] == ["out.txt"]


def test_retries_end_and_share_the_tasks_limits(kube, api):
    harness = kube.harness(check={"command": "echo run >>runs; cat runs say; false", "retries": 2})
    first = api.shell("touch say", harness=harness)
    assert first["metadata"]["uhpop_check"] == {"passed": False, "exit_code": 1, "output": "run\n" * 3, "retries": 2}
    # Each try would fit by itself.
    slow = api.python(
        "open('say', 'w').write('MOCK:sh<<sleep 3>>')", after=first, timeout_seconds=5, expect="incomplete"
    )
    assert slow["incomplete_details"]["reason"] == "timeout"
    own = api.run(after=slow, uhpop_check="true")
    assert own["metadata"]["uhpop_check"] == {"passed": True, "exit_code": 0, "output": ""}


def test_the_answer_to_a_question_keeps_the_tasks_check(kube):
    asked = kube.task('MOCK:call<<ask_user {"kind": "free_text", "prompt": "Which?"}>>', check={"command": "echo kept"})
    assert "check" not in kube.await_task(asked, "InputRequired")["status"]
    answered = kube.task("MOCK:text", continues=asked, answer="This")
    assert kube.await_task(answered, "Completed")["status"]["check"]["output"] == "kept\n"


def test_a_check_that_cannot_be_laid_down_says_why(kube):
    clash = {"command": "true", "files": [{"path": "a", "content": ""}, {"path": "a/b", "content": ""}]}
    failed = kube.await_task(kube.task(check=clash), "InvalidCheck")
    assert "'a' is there twice" in condition(failed, "Succeeded")["message"]
    assert condition(kube.read("harnesses", kube.harness(check=clash)), "Ready")["reason"] == "Misconfigured"

    name = unique("map")
    waiting = kube.task(check={"command": "cat a", "files": [{"configMap": name, "key": "a"}]})
    kube.await_task(waiting, "ConfigMapNotFound")
    kube.config_map({"a": "late"}, name)
    assert kube.await_task(waiting, "Completed")["status"]["check"]["output"] == "late"
