"""An upgrade from the last release, built from its commit, while its runners have turns in flight."""

import os
from typing import NamedTuple

import pytest

from chaos import release, setups
from support import GREETING, eventually, mark
from support.kube import Kube
from support.stack import helm_values, model_requests, overlaid, upgrade
from support.uhp import Uhp, answer, tool_output

# The first test waits for the release to be compiled.
pytestmark = pytest.mark.timeout(1500)

BASES = ["builtin", "claude-code"]
WAIT_FOR_GO = "echo ran | tee -a runs >/dev/null; until [ -e /tmp/go ]; do sleep 0.1; done; cat runs"


class Turn(NamedTuple):
    word: str
    response: dict
    pod: str


class Before(NamedTuple):
    """What the release had made when it was upgraded."""

    images: dict
    running: dict
    idle: Turn
    cancellable: Turn


def start_waiting(api, kube, base):
    word = mark()
    response = api.start(f"{word} MOCK:sh<<{WAIT_FOR_GO}>>", harness=base)
    pod = kube.pod(response)
    eventually(lambda: kube.shell(pod, "cat /session/workspace/runs"))
    return Turn(word, response, pod)


@pytest.fixture(scope="module", autouse=True)
def kube():
    """In the place of the usual one, which deletes all session Pods after each test."""
    kube = Kube(os.environ["UHP_NAMESPACE"])
    yield kube
    kube.clear()


@pytest.fixture(scope="module", params=["volume", "shared"])
def before(request, kube):
    released = release.Release.build()
    current = helm_values()
    with getattr(setups, request.param)() as storage, released.installed(storage.values), Uhp.of_tenant() as api:
        kept = api.shell("echo kept > old.txt", harness="claude-code")
        made = Before(
            released.images,
            running={base: start_waiting(api, kube, base) for base in BASES},
            idle=Turn("", kept, kube.pod(kept)),
            cancellable=start_waiting(api, kube, "builtin"),
        )
        upgrade(overlaid(current, storage.values | release.egress()), "--reset-values")
        yield made


@pytest.mark.parametrize("base", BASES)
def test_a_turn_in_flight_runs_once_to_its_end_in_the_old_runner(before, api, kube, base):
    turn = before.running[base]
    assert kube.get("pod", turn.pod)["spec"]["containers"][0]["image"] == before.images[base]
    kube.shell(turn.pod, "touch /tmp/go")
    response = api.finish(turn.response)
    assert (tool_output(response).split(), answer(response)) == (["ran"], GREETING)
    assert len(model_requests(turn.word)) == 2


def test_a_turn_in_flight_can_be_cancelled(before, api):
    assert api.cancel(before.cancellable.response) == api.finish(before.cancellable.response, "cancelled")


def test_a_finished_response_reads_the_same(before, api):
    assert api.finish(before.idle.response) == before.idle.response


def test_an_idle_session_goes_on_with_its_files(before, api):
    assert tool_output(api.shell("cat old.txt", after=before.idle.response)).strip() == "kept"
