"""The command by which a caller judges a task's work."""

from types import SimpleNamespace

import pytest

from support import eventually, unique
from support.kube import condition
from support.uhp import answer, refusal


@pytest.fixture(scope="module")
def checked(shared_kube, shared_api):
    forged = shared_api.run(metadata={"uhpop_check": {"passed": True}})
    passed = shared_api.run("MOCK:write", after=forged, uhpop_check="ls out.txt")
    failed = shared_api.run(after=passed, uhpop_check="seq 100000; echo é >&2; exit 3")
    late = shared_api.run(after=failed, uhpop_check="sleep 600", timeout_seconds=4)

    pod = shared_kube.pod(late)
    eventually(lambda: not any("sleep 600" in command for command in shared_kube.commands(pod)))
    return SimpleNamespace(passed=passed, failed=failed, forged=forged, late=late)


def test_a_check_sees_the_workspace(checked):
    assert checked.passed["metadata"]["uhpop_check"] == {"passed": True, "exit_code": 0, "output": "out.txt\n"}


def test_a_response_says_how_long_it_took(checked):
    assert checked.passed["uhpop_duration_ms"] > 0


def test_a_failed_check_does_not_decide_the_status(checked):
    result = checked.failed["metadata"]["uhpop_check"]
    assert (checked.failed["status"], result["passed"], result["exit_code"]) == ("completed", False, 3)


def test_the_end_of_a_checks_output_is_kept(checked):
    output = checked.failed["metadata"]["uhpop_check"]["output"]
    assert output.endswith("100000\né\n")
    assert len(output.encode()) == 4096


def test_a_caller_cannot_forge_a_checks_result(checked):
    assert "uhpop_check" not in checked.forged["metadata"]


def test_a_check_ends_with_the_tasks_time(checked):
    result = checked.late["metadata"]["uhpop_check"]
    assert (result["passed"], result["exit_code"]) == (False, None)


def test_a_cancel_ends_a_check(kube, api):
    running = api.start(uhpop_check="sleep 601")
    pod = kube.pod(running)
    eventually(lambda: any("sleep 601" in command for command in kube.commands(pod)))
    assert api.cancel(running)["status"] == "cancelled"
    eventually(lambda: not any("sleep 601" in command for command in kube.commands(pod)))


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


@pytest.fixture(scope="module")
def retried(shared_kube, shared_api):
    """Three tasks on a harness whose check never passes."""
    api = shared_api
    harness = shared_kube.harness(check={"command": "echo run >>runs; cat runs say; false", "retries": 2})
    first = api.shell("touch say", harness=harness)
    # Each try would fit by itself.
    slow = api.python(
        "open('say', 'w').write('MOCK:sh<<sleep 3>>')", after=first, timeout_seconds=5, expect="incomplete"
    )
    return SimpleNamespace(first=first, slow=slow, own=api.run(after=slow, uhpop_check="true"))


def test_retries_come_to_an_end(retried):
    assert retried.first["metadata"]["uhpop_check"] == {
        "passed": False,
        "exit_code": 1,
        "output": "run\n" * 3,
        "retries": 2,
    }


def test_retries_share_the_tasks_time(retried):
    assert retried.slow["incomplete_details"]["reason"] == "timeout"


def test_a_tasks_own_check_replaces_the_harnesss(retried):
    assert retried.own["metadata"]["uhpop_check"] == {"passed": True, "exit_code": 0, "output": ""}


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


def test_a_check_waits_for_its_config_map(kube):
    name = unique("map")
    waiting = kube.task(check={"command": "cat a", "files": [{"configMap": name, "key": "a"}]})
    kube.await_task(waiting, "ConfigMapNotFound")
    kube.config_map({"a": "late"}, name)
    assert kube.await_task(waiting, "Completed")["status"]["check"]["output"] == "late"
