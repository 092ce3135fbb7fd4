"""The violations that the cluster test does not stage."""

from dataclasses import replace

import pytest

from chaos import checker
from chaos.clients import Task
from chaos.evidence import Remains, Witnessed
from chaos.triggers import Fired

RESPONSE = {"status": "completed"}
WEBHOOK = ("evt_1", "response.completed")
CREATED, END = (
    {"type": "response.created", "sequence_number": 0},
    {"type": "response.completed", "sequence_number": 1, "response": RESPONSE},
)


def witnessed(events=(CREATED, END), **changes):
    task = Task("token", writes_file=True, response_id="r", events=list(events))
    resource = {"phase": "Completed", "responseId": "r"}
    return replace(Witnessed(task, list(events), RESPONSE, resource, 1, b"token", {WEBHOOK}), **changes)


@pytest.mark.parametrize(
    ("seen", "violations"),
    [
        (witnessed(), []),
        (witnessed([CREATED]), ["r: its stream did not end exactly once"]),
        (witnessed([CREATED, END, {**END, "sequence_number": 2}]), ["r: its stream did not end exactly once"]),
        (witnessed([END]), ["r: its stream has a gap or a repeat"]),
        (witnessed(file=None), ["r: its file is lost"]),
        (witnessed(webhooks=set()), ["r: its webhook is lost"]),
        (witnessed(webhooks={WEBHOOK, ("evt_2", WEBHOOK[1])}), ["r: its webhook and its read-back differ"]),
        (witnessed(effects=0), ["fewer than half of the tasks completed with their side effect"]),
    ],
)
def test_tasks(seen, violations):
    assert checker.of_tasks([seen]) == violations


def test_leaks():
    assert checker.of_remains(Remains({"p"}, {"t"}, set())) == ["Pod p leaked", "HarnessTask t leaked"]


def test_firings():
    sessions = [{"metadata": {"cause": cause}} for cause in "aac"]
    assert checker.of_firings(Fired({"a", "b", "c"}, sessions)) == [
        "the firing for b is lost",
        "the firing for a is doubled",
    ]
