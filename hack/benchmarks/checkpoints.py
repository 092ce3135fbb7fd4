"""Saving and restoring a large workspace, and moving large files."""

import statistics
import tempfile

from benchmarks.probes import (
    Json,
    Rows,
    await_calm,
    await_warm_pods,
    forget,
    operator_mib,
    reset_peak_memory,
    spread,
    timed,
)
from support.kube import Kube
from support.uhp import Uhp, citations, ok

ROUNDS = 5
BASE = "builtin"
# No two files are alike, and they compress to about half.
MAKE_TREE = """
import os, random
random.seed(1)
for folder in range(500):
    os.makedirs(f"tree/{folder}")
    for file in range(100):
        with open(f"tree/{folder}/{file}.txt", "w") as out:
            out.write(random.randbytes(5000).hex())
"""
TIME_TAR = """
tar -cf /tmp/tree.tar -C /session/workspace tree && mkdir /tmp/out && sync
start=$(date +%s%N); tar -xf /tmp/tree.tar -C /tmp/out; echo $(($(date +%s%N) - start))
"""


def measure(api: Uhp, kube: Kube) -> Rows:
    small, large = api.run(harness=BASE), api.python(MAKE_TREE, harness=BASE)
    saves = [timed(api, f"MOCK:sh<<echo {n} > tree/7/7.txt>>", after=large) for n in range(2 * ROUNDS)]
    yield "Checkpoint of one changed file among 50,000", spread([save.end - save.last_text for save in saves])

    restores, tars = [], []
    for _ in range(ROUNDS):
        empty = wake(api, kube, small)
        restores.append(wake(api, kube, large) - empty)
        await_calm()
        tars.append(int(kube.shell(kube.pod(large), TIME_TAR)) / 1e9)
    yield "Restore of those files", spread(restores)
    yield "`tar -x` of the same tree", spread(tars)
    yield "Restore over `tar -x`", f"{statistics.median(restores) / statistics.median(tars):.2f}"
    forget(api, [small, large])

    for megabytes in (100, 1000):
        yield f"Operator's peak memory with one file of {megabytes:,} MB", f"{peak_memory(api, megabytes):.0f} MiB"


def wake(api: Uhp, kube: Kube, response: Json) -> float:
    kube.delete_pod(response)
    await_warm_pods(kube)
    return timed(api, "hi", after=response).first_text


def peak_memory(api: Uhp, megabytes: int) -> float:
    """While a file is checkpointed, downloaded and uploaded again."""
    reset_peak_memory()
    response = api.shell(f"head -c {megabytes}000000 /dev/urandom > large.bin", harness=BASE)
    with tempfile.TemporaryFile() as copy:
        with api.stream("GET", citations(response)["large.bin"]["download_url"]) as download:
            copy.writelines(download.iter_bytes())
        if copy.tell() != megabytes * 1_000_000:
            raise RuntimeError("the download was cut short")
        copy.seek(0)
        upload = api.upload("large.bin", copy)
    peak = operator_mib("VmHWM")
    ok(api.delete(f"/v1/files/{upload['id']}"))
    forget(api, [response])
    return peak
