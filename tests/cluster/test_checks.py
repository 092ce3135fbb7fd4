"""The command by which a caller judges a task's work."""

import pytest

from support import eventually
from support.uhp import refusal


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
