"""One group on the last release and then on this build, since a machine's speed drifts from day to day."""

import contextlib
from collections.abc import Callable, Iterator

from benchmarks.probes import Rows, await_calm
from chaos import setups
from chaos.release import Release
from support.stack import helm_values, overlaid, upgrade

# The others measure what the release cannot do.
GROUPS = ["starts", "streams", "load", "checkpoints"]


def compare(measure: Callable[[], Rows]) -> Iterator[tuple[str, str, str]]:
    """Each measure, with its result on the release and on this build."""
    released = Release.build("release")
    current = helm_values()

    def on_empty_ledger(install: Callable[[setups.Json], object]) -> dict[str, str]:
        with setups.volume(on_disk=True) as storage, contextlib.ExitStack() as cleanup:
            cleanup.callback(upgrade, current, "--reset-values")
            install(storage.values)
            await_calm(patience_seconds=900)
            return dict(measure())

    before = on_empty_ledger(released.install)
    after = on_empty_ledger(lambda changes: upgrade(overlaid(current, changes), "--reset-values"))
    return ((name, before[name], result) for name, result in after.items())
