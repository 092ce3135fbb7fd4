"""An upgrade from the last release, built from its commit, while its runners have turns in flight."""

import contextlib
import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from chaos import setups
from support import GREETING, ROOT, eventually, mark
from support.kube import Kube, run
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


def released_values(sources, images):
    """The dev stack's values as they were in the release."""
    values = {"image": {"operator": images["operator"]}, "api": {"publicUrl": os.environ["UHP_URL"]}}
    for name in ["values.yaml", "providers/mock.yaml"]:
        values = overlaid(values, yaml.safe_load((sources / "hack/dev" / name).read_text()))
    bases = {name: {"enabled": True, "image": images[name]} for name in BASES}
    return overlaid(values, {"bases": {**bases, "codex": {"enabled": False}}})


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
    release = json.loads(run(ROOT / "hack/dev/build-released", seconds=1200).stdout)
    sources, images = Path(release["sources"]), release["images"]
    current = helm_values()
    with getattr(setups, request.param)() as storage, contextlib.ExitStack() as cleanup, Uhp.of_tenant() as api:
        cleanup.callback(upgrade, current, "--reset-values")
        host = {"to": [{"ipBlock": {"cidr": f"{setups.host_address()}/32"}}]}
        # The release's runners look the broker up by name, and this cluster's DNS is served by the node.
        dns = {"ports": [{"port": 53, "protocol": protocol} for protocol in ["UDP", "TCP"]]}
        shared = {**storage.values, "networkPolicy": {"extraEgress": [host, dns]}}
        old_values = overlaid(released_values(sources, images), shared)
        upgrade(old_values, "--reset-values", chart=sources / "charts/uhp-operator")

        kept = api.shell("echo kept > old.txt", harness="claude-code")
        made = Before(
            images,
            running={base: start_waiting(api, kube, base) for base in BASES},
            idle=Turn("", kept, kube.pod(kept)),
            cancellable=start_waiting(api, kube, "builtin"),
        )
        upgrade(overlaid(current, shared), "--reset-values")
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
