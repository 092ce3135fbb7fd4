"""A real PostgreSQL for `pod.services`. Its image is built and loaded when a test first asks for it."""

import functools
from pathlib import Path

from support import ROOT
from support.kube import run

DATABASE_URL = "postgresql://postgres@127.0.0.1:5432/postgres"


@functools.cache
def postgres_image():
    archive = Path(run(ROOT / "hack/dev/build-stem", "postgres", seconds=1200).stdout.strip())
    run(ROOT / "hack/cluster", "import", archive)
    return "localhost/" + archive.stem.replace("@", ":")


def postgres_service():
    """An entry of `pod.services` that answers at DATABASE_URL, without a password."""
    return {
        "name": "postgres",
        "image": postgres_image(),
        "writablePaths": ["/var/lib/postgresql/data"],
        "readinessProbe": {"exec": {"command": ["pg_isready", "-h", "127.0.0.1"]}},
    }
