"""Triggers on the webhooks of GitHub and GitLab, against stand-ins. tests/real has Gitea."""

from types import SimpleNamespace

import pytest

from support import eventually, unique
from support.automation import Trigger
from support.host_servers import serving
from support.issue_trackers import TOKEN, GitHub, GitLab
from support.tools import call

COLOURS = [{"id": "red", "label": "Red"}, {"id": "blue", "label": "Blue"}]


@pytest.fixture(params=[GitHub, GitLab], ids=lambda forge: forge.kind)
def forge(request, kube, api):
    tracker = request.param()
    with serving(tracker.respond) as url:
        secret = {"name": kube.secret(unique(), use="harness", token=TOKEN), "key": "token"}
        # With patterns alone, a task has no repository to clone.
        harness = kube.harness(git={"repositories": [f"{url}/acme/*"], "secretRef": secret})

        def make(**webhook):
            template = {"harness": harness, "input": f"{{{{ {tracker.title} }}}}"}
            trigger = Trigger(kube, api, template, webhook={"kind": tracker.kind, "filter": tracker.filter, **webhook})
            trigger.deliver = lambda event: trigger.post(*event).raise_for_status().json()["firing"]
            return trigger

        yield SimpleNamespace(tracker=tracker, trigger=make)


def await_comment(tracker, part):
    """The one comment, once it has `part`."""

    def comment():
        texts = list(tracker.comments.values())
        assert [part in text for text in texts] == [True], texts
        return texts[0]

    return eventually(comment)


def test_only_a_writer_of_the_harnesss_repositories_starts_work(forge):
    tracker, trigger = forge.tracker, forge.trigger()
    for event, why in [
        (tracker.labelled("reader", "hi"), "NotAllowed"),
        (tracker.labelled("stranger", "hi"), "NotAllowed"),
        (tracker.labelled("bot", "hi"), "OwnEvent"),
        (tracker.labelled("writer", "hi", project="other/shop"), "UnknownRepository"),
        (tracker.commented("writer", "hi"), "Filtered"),
    ]:
        firing = trigger.await_end(trigger.deliver(event))
        assert (firing["state"], firing["details"]["reason"]) == ("ignored", why)
    for_reader_alone = forge.trigger(allowedUsers=["Reader"])
    assert for_reader_alone.await_end(for_reader_alone.deliver(tracker.labelled("writer", "hi")))["state"] == "ignored"
    assert tracker.comments == {}


def test_comments_answer_and_continue_one_session_in_order_under_one_comment(forge, api):
    tracker, trigger = forge.tracker, forge.trigger()
    tracker.is_down = True
    trigger.deliver(
        tracker.labelled("writer", call("ask_user", kind="choice", prompt="Which colour?", options=COLOURS))
    )
    trigger.await_reason("ForgeUnavailable")
    tracker.is_down = False
    assert "`red`, `blue`" in await_comment(tracker, "Which colour?")

    remarks = [
        ("writer", "Blue.\nMOCK:count<<10>>"),
        ("reader", "MOCK:400"),
        ("bot", "MOCK:400"),
        ("writer", "MOCK:say<</close>>"),
    ]
    numbers = [trigger.deliver(tracker.commented(*remark)) for remark in remarks]
    asked, answered, _, _, last = firings = [trigger.await_end(number) for number in [1, *numbers]]
    assert [firing["state"] for firing in firings] == ["completed", "completed", "ignored", "ignored", "completed"]
    assert trigger.task(answered)["spec"]["answer"] == "blue"
    chain = [trigger.task(firing)["spec"]["continues"] for firing in (answered, last)]
    assert chain == [firing["details"]["response_id"] for firing in (asked, answered)]
    comment = await_comment(tracker, "/close")
    assert asked["details"]["session_id"] in comment
    assert ("\n/close" in comment) == (tracker.kind == "GitHub")

    tracker.comments.clear()
    api.delete(f"/v1/sessions/{asked['details']['session_id']}")
    anew = trigger.await_end(trigger.deliver(tracker.commented("writer", "Once more.")))
    assert ("Which colour?" in trigger.task(anew)["spec"]["input"], "continues" in trigger.task(anew)["spec"]) == (
        True,
        False,
    )
    await_comment(tracker, anew["details"]["session_id"])


@pytest.mark.parametrize("forge", [GitHub], indirect=True)
def test_a_review_brings_its_comments_on_lines(forge):
    tracker, trigger = forge.tracker, forge.trigger(filter="event.comment.body == '/agent'")
    trigger.deliver(
        tracker.event(
            "issue_comment",
            "writer",
            action="created",
            comment={"body": "/agent"},
            issue={"number": 7, "title": "hi", "pull_request": {}},
        )
    )
    review = {"action": "submitted", "pull_request": {"number": 7}, "review": {"id": 5, "body": None}}
    reviewed = trigger.await_end(trigger.deliver(tracker.event("pull_request_review", "writer", **review)))
    assert trigger.task(reviewed)["spec"]["input"] == "writer wrote:\n\nOn a.py, line 3:\nMOCK:say<<Renamed.>>"
    await_comment(tracker, "Renamed.")
