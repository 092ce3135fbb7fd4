"""One group on the last release and then on this build, since a machine's speed drifts from day to day."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from benchmarks.probes import Rows, await_calm
from chaos import setups
from chaos.release import Release
from support import eventually
from support.kube import Kube
from support.stack import chart_values, operator_metric

# The others measure what the release cannot do.
GROUPS = ["starts", "streams", "load", "checkpoints"]


def compare(measure: Callable[[], Rows]) -> Iterator[tuple[str, str, str]]:
    """Each measure, with its result on the release and on this build."""

    def on_empty_ledger(installed: Callable[[setups.Json], AbstractContextManager[object]]) -> dict[str, str]:
        with setups.volume(on_disk=True) as storage, installed(storage.values):
            await_only_warm_pods(Kube(os.environ["UHP_NAMESPACE"]))
            await_calm(patience_seconds=900)
            return dict(measure())

    before = on_empty_ledger(Release.build("release").installed)
    after = on_empty_ledger(chart_values)
    return ((name, before[name], result) for name, result in after.items())


def await_only_warm_pods(kube: Kube) -> None:
    """A new leader deletes its predecessor's Pods after some seconds of calm, which would slow the first samples."""
    eventually(lambda: len(kube.items("pods")) == operator_metric("uhp_wanted_warm_pods", tenant=kube.namespace), 120)
