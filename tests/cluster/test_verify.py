"""`uhpctl verify`, whose prompts the scripted model knows."""

import json
import os

import pytest

from support import eventually, mark
from support.stack import model_requests
from support.tools import MOCK
from support.uhp import ok
from support.uhpctl import as_json, at_terminal, uhpctl


@pytest.fixture
def leaves_nothing(kube, api):
    def leftovers():
        sessions = {each["id"] for each in ok(api.get("/v1/sessions"))["sessions"] if "code word" in each["title"]}
        copies = kube.items("uhph", "-l", "app.kubernetes.io/managed-by=uhpctl")
        return sessions, copies, kube.live_pods("uhp-operator.dev/session")

    yield
    eventually(lambda: leftovers() == (set(), [], []))


def results(verification):
    return {each["check"]: (each["result"], each.get("reason")) for each in verification["checks"]}


def test_every_check_passes_within_the_cost_that_was_announced(leaves_nothing):
    harnesses = ["builtin:gpt-6-sol", "claude-code:claude-opus-5-5", "codex:gpt-6-sol"]
    arguments = ["verify", *(f"--harness={harness}" for harness in harnesses)]
    estimates = as_json(*arguments, "--dry-run")
    table, progress = uhpctl(*arguments)
    assert progress.index("may cost about $") < progress.index("text: passed")
    rows = [line.split() for line in table.splitlines()[1:]]
    assert [row[:7] for row in rows] == [[*harness.split(":"), *["passed"] * 4, "-"] for harness in harnesses]
    # These models of the scripted provider count their tokens.
    assert all(0 < float(row[8][1:]) < estimate["cost_usd"] for row, estimate in zip(rows, estimates, strict=True))


def test_long_makes_the_engine_compress_on_a_model_that_binds_its_thinking(kube, leaves_nothing):
    word = mark()
    harness = kube.harness(hitlEnabled=True, systemPrompt=word, defaultModel="claude-opus-5-5")
    (verification,) = as_json("verify", "--harness", harness, "--long")
    assert list(results(verification).values()) == [("passed", None)] * 5
    assert "Your earlier steps on this task" in json.dumps(model_requests(word)[-1])


def test_each_check_that_does_not_pass_says_why(kube, leaves_nothing):
    wrong_key = {"name": kube.secret("wrong", use="harness", key="wrong"), "key": "key"}
    refused = kube.harness(
        models=[{"name": "mine", "api": "openai-chat", "baseUrl": f"{MOCK}/v1", "secretRef": wrong_key}]
    )
    harnesses = [refused, kube.harness(tools=["read"]), "builtin"]
    arguments = ["verify", *(f"--harness={harness}" for harness in harnesses)]
    failed, shell_less, plain = map(results, as_json(*arguments, code=1, KUBECONFIG=os.devnull))

    assert (failed["text"][0], "provider_error" in failed["text"][1]) == ("failed", True)
    assert failed["tool"] == ("skipped", "The first task failed.")
    assert (shell_less["tool"], shell_less["second_turn"][0]) == (
        ("skipped", "The harness withholds the shell."),
        "passed",
    )
    assert (plain["approval"][0], "kubeconfig" in plain["approval"][1]) == ("skipped", True)
    assert "more for the models that have no price" in uhpctl(*arguments, "--dry-run")[0]


def test_a_terminal_is_asked_first(kube, leaves_nothing):
    word = mark()
    harness = kube.harness(systemPrompt=word)
    declined = at_terminal("verify", "--harness", harness)
    declined.expect_exact("Go on? [y/N]")
    declined.sendline("")
    assert ("nothing was run" in declined.read(), declined.wait(), model_requests(word)) == (True, 1, [])


def test_ctrl_c_cleans_up(kube, leaves_nothing):
    harness = kube.harness()
    running = at_terminal("verify", "--harness", harness, "--yes")
    running.expect_exact("second turn: passed")
    running.sendintr()
    assert ("approval skipped: The command was interrupted." in running.read(), running.wait()) == (True, 130)
