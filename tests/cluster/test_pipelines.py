"""Tasks that need others."""

import json

from support import eventually, unique
from support.kube import condition, custom, reason
from support.tools import call, reply
from support.uhp import answer, ok

ASK = call("ask_user", kind="confirm", prompt="Drop the table?")


def input_of(api, task):
    (message,) = ok(api.get(f"/v1/responses/{task['status']['responseId']}/input_items"))["data"]
    return message["content"][0]["text"]


def test_a_task_waits_for_all_that_it_needs_and_quotes_them(kube, api):
    plan, long = unique("plan"), unique("long")
    text = f"{{{{ tasks.{plan}.structuredOutput.steps.1 }}}}|{{{{ tasks.{long}.output }}}}"
    last = kube.task(text, needs=[plan, long])
    kube.await_task(last, "TaskNotFound")
    steps = json.dumps({"steps": ["a", f"{{{{ tasks.{long}.phase }}}}"]})
    kube.task(
        f"MOCK:say<<{steps}>>",
        name=plan,
        outputSchema={"type": "object", "required": ["steps"]},
        ttlSecondsAfterFinished=0,
    )
    planned = kube.await_task(plan, "Completed")
    kube.task("MOCK:big<<9000>>", name=long)

    done = kube.await_task(last, "Completed")
    whole_answer = answer(api.read({"id": kube.await_task(long, "Completed")["status"]["responseId"]}))
    assert input_of(api, done) == f"{{{{ tasks.{long}.phase }}}}|{whole_answer}"
    assert done["status"]["sessionId"] != planned["status"]["sessionId"]
    eventually(lambda: not kube.read("harnesstasks", plan))


def test_a_failure_passes_down_to_the_step_that_handles_it(kube, api):
    first = kube.task("MOCK:400")
    second = kube.task(needs=[first])
    third = kube.task(needs=[second])
    handler = kube.task(f"{{{{ tasks.{third}.reason }}}}", needs=[third], onlyIf="Failed")
    not_called_for = kube.task(needs=[handler], onlyIf="Failed")
    after_that = kube.task(needs=[not_called_for])

    for name, phase, why in [
        (second, "Failed", "PreviousTaskFailed"),
        (third, "Failed", "PreviousTaskFailed"),
        (not_called_for, "Cancelled", "NothingFailed"),
        (after_that, "Cancelled", "PreviousTaskSkipped"),
    ]:
        task = kube.await_task(name, phase)
        assert (reason(task), task["status"].get("responseId")) == (why, None)
    assert first in condition(kube.read("harnesstasks", second), "Succeeded")["message"]
    assert input_of(api, kube.await_task(handler, "Completed")) == "PreviousTaskFailed"


def test_only_if_keeps_a_step_from_continuing_a_cancelled_one(kube):
    plan = kube.task("MOCK:slow")
    guarded, unguarded = kube.task(continues=plan, onlyIf="Completed"), kube.task(continues=plan)
    kube.await_task(plan, "Running")
    kube.patch("uhpt", plan, {"cancel": True})
    assert reason(kube.await_task(guarded, "Cancelled")) == "PreviousTaskCancelled"
    kube.await_task(unguarded, "Completed")


def test_a_question_holds_the_next_steps_until_its_answer_has_ended(kube, api):
    asking = kube.task(ASK)
    elsewhere = kube.task(f"{{{{ tasks.{asking}.output }}}}", needs=[asking])
    same_session = kube.task(continues=asking, onlyIf="Completed")
    for name in (elsewhere, same_session):
        kube.await_task(name, "WaitingForAnswer")
    asked = api.read({"id": kube.await_task(asking, "InputRequired")["status"]["responseId"]})

    answered = api.run([*reply(asked, "yes"), {"role": "user", "content": "MOCK:say<<Dropped.>>"}], after=asked)
    assert input_of(api, kube.await_task(elsewhere, "Completed")) == "Dropped."
    continued = api.read({"id": kube.await_task(same_session, "Completed")["status"]["responseId"]})
    assert continued["previous_response_id"] == answered["id"]


def test_a_question_that_is_passed_over_or_deleted_does_not_release_the_next_step(kube, api):
    passed_over, deleted = kube.task(ASK), kube.task(ASK)
    followers = [kube.task(needs=[name]) for name in (passed_over, deleted)]
    for name in followers:
        kube.await_task(name, "WaitingForAnswer")
    api.delete(f"/v1/sessions/{kube.await_task(deleted, 'InputRequired')['status']['sessionId']}")
    kube.await_task(followers[1], "PreviousTaskIncomplete")
    kube.task(continues=passed_over)
    kube.await_task(followers[0], "PreviousTaskIncomplete")


def test_a_cycle_or_a_wrong_quote_fails_at_once(kube):
    one, other = unique(), unique()
    kube.task(name=one, needs=[other])
    kube.await_task(one, "TaskNotFound")
    kube.task(name=other, needs=["absent", one])
    assert {reason(kube.await_task(name, "Failed")) for name in (one, other)} <= {"NeedsCycle", "PreviousTaskFailed"}

    misspelled = kube.await_task(kube.task("{{ tasks.absent.outptu }}", needs=["absent"]), "InvalidInput")
    assert "outptu" in condition(misspelled, "Succeeded")["message"]
    alone = json.dumps(custom("HarnessTask", unique(), {"input": "hi", "onlyIf": "Ended"}))
    assert "onlyIf goes with" in kube("create", "-f", "-", stdin=alone, check=False).stderr


def test_an_output_schema_cannot_be_changed_and_does_not_keep_a_task_from_being_cancelled(kube):
    name = kube.task(needs=["absent"], outputSchema={"type": "object"}, metadata={"ticket": "7"})
    assert "immutable" in kube.patch("uhpt", name, {"outputSchema": {"type": "array"}}, check=False).stderr
    kube.patch("uhpt", name, {"cancel": True})
    kube.await_task(name, "Cancelled")
