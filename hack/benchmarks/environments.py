"""A session's start with a large environment, against one without it and one that installs the same by `setup`."""

import functools
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.probes import Rows, await_warm_pods, forget, median_ms, timed
from support.environments import Environment
from support.host_servers import exposed, host_address
from support.kube import Kube
from support.uhp import Uhp, ok

PACKAGES = ["numpy==2.2.6", "pandas==2.2.3", "scipy==1.15.3"]
WARM_ROUNDS = 7
COLD_ROUNDS = 3


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object, **__: object) -> None:
        pass


@contextmanager
def wheels() -> Iterator[str]:
    """The URL of a folder with the packages' wheels for the bases' Python. The cluster has no route to an index."""
    with tempfile.TemporaryDirectory() as folder:
        target = ["--python-version=3.11", "--only-binary=:all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", *target, *PACKAGES], check=True)
        with ThreadingHTTPServer((host_address(), 0), functools.partial(QuietHandler, directory=folder)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            with exposed(server.server_port) as url:
                yield url
            server.shutdown()


def first_texts(api: Uhp, kube: Kube, harnesses: list[str], rounds: int) -> list[float]:
    """Each harness's median. They take turns, so that a slow minute of the machine is shared."""
    samples: dict[str, list[float]] = {harness: [] for harness in harnesses}
    for _ in range(rounds):
        for harness, times in samples.items():
            await_warm_pods(kube)
            timing = timed(api, "hi", harness=harness)
            times.append(timing.first_text)
            forget(api, [timing.response])
    return [median_ms(times) for times in samples.values()]


def measure(api: Uhp, kube: Kube) -> Rows:
    with wheels() as url:
        host = url.removeprefix("http://")
        variables = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": url, "PIP_TRUSTED_HOST": host}
        access = {
            "env": [{"name": name, "value": value} for name, value in variables.items()],
            "egress": {"hosts": [f"{host}:80"]},
        }
        setup = {"command": f"python3 -m venv .venv && .venv/bin/pip install {' '.join(PACKAGES)}"}
        installing = kube.harness("claude-code", setup=setup, **access)
        with Environment(api, packages={"pip": PACKAGES}, uhpop_harness=installing) as environment:
            build = environment.build(seconds=600)
            yield "The environment", f"{build['bytes'] / 1e6:,.0f} MB in {build['files']:,} files"
            named = {"name": environment.slug}

            mounting = kube.harness("claude-code", environment=named)
            mounted, installed = first_texts(api, kube, [mounting, installing], COLD_ROUNDS)
            yield (
                "Cold start with it, and with `setup`",
                f"{mounted:,.0f} and {installed:,.0f} ms ({installed / mounted:.1f})",
            )

            pool = {"warm": 1, "max": 1}
            pooled = [kube.harness("claude-code", pool=pool, environment=named), kube.harness("claude-code", pool=pool)]
            with_it, without = first_texts(api, kube, pooled, WARM_ROUNDS)
            yield "New session in a warm Pod with it, and without", f"{with_it:.0f} and {without:.0f} ms"

            response = api.shell("python3 -c 'import pandas, scipy' && touch imported", harness=pooled[0])
            assert list(api.files(response)) == ["imported"], ok(api.get(f"/v1/responses/{response['id']}"))
            forget(api, [response])
            kube.clear()
