"""The two ways to store things, each empty and of its own, so that the dev stack's ledger is left alone."""

import json
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import storage_servers
from support import ROOT, host_servers, unique
from support.kube import on_node, run
from support.stack import SYSTEM

Json = dict[str, Any]


def host_address() -> str:
    return str(host_servers.host_address())


class Setup(Protocol):
    values: Json

    def column(self, query: str) -> set[str]: ...
    def objects(self) -> set[str]: ...
    def stop_database(self, seconds: float) -> None: ...
    def stop_blob_store(self, seconds: float) -> None: ...


class Volume:
    """One replica, with SQLite and a folder of blobs."""

    def __init__(self, claim: str, folder: str) -> None:
        self.folder, self.values = folder, {"persistence": {"existingClaim": claim}}

    def python(self, statements: str) -> str:
        script = f"import sqlite3, time; ledger = sqlite3.connect('{self.folder}/ledger.db', timeout=30); {statements}"
        return str(run(ROOT / "hack/cluster", "node-exec", "python3", "-c", script, stdin="").stdout)

    def column(self, query: str) -> set[str]:
        return set(self.python(f"[print(row[0]) for row in ledger.execute({query!r})]; ledger.commit()").split())

    def objects(self) -> set[str]:
        return {name.split("#")[0] for name in on_node(f"find {self.folder}/blobs -type f -printf '%P\\n'").split()}

    def stop_database(self, seconds: float) -> None:
        self.python(f"ledger.execute('BEGIN IMMEDIATE'); time.sleep({seconds})")

    def stop_blob_store(self, seconds: float) -> None:
        on_node(f"chmod 0 {self.folder}/blobs; sleep {seconds}; chmod 2775 {self.folder}/blobs")

    def fill_disk(self, seconds: float) -> None:
        on_node(f"cat /dev/zero >{self.folder}/filler; sleep {seconds}; rm {self.folder}/filler")


class Shared:
    """Several replicas, with PostgreSQL and S3."""

    def __init__(self, postgres: storage_servers.Postgres, s3: storage_servers.S3, replicas: int) -> None:
        self.postgres, self.s3 = postgres, s3
        self.values: Json = {
            "replicas": replicas,
            "postgres": {
                "secretRef": {"name": SYSTEM.secret(unique("postgres"), None, url=postgres.url), "key": "url"}
            },
            "blobs": {"url": f"s3://{s3.BUCKET}/blobs", "secretName": SYSTEM.secret(unique("s3"), None, **s3.settings)},
        }

    def column(self, query: str) -> set[str]:
        done = self.postgres.run(query)
        done.check_returncode()
        return set(done.stdout.split())

    def objects(self) -> set[str]:
        return self.s3.keys("blobs")

    def stop_database(self, seconds: float) -> None:
        self.postgres.crash()
        time.sleep(seconds)
        self.postgres.start()

    def stop_blob_store(self, seconds: float) -> None:
        self.s3.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.s3.process.send_signal(signal.SIGCONT)


@contextmanager
def volume(*, on_disk: bool = False) -> Iterator[Volume]:
    """A small one in memory, unless the time to flush the node's disk should count."""
    name = unique("ledger")
    folder, common = f"/var/lib/{name}", {"storageClassName": name, "accessModes": ["ReadWriteOnce"]}
    anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    disk = {"capacity": {"storage": "1Gi"}, "local": {"path": folder}}
    specs = {
        "PersistentVolume": {**common, **disk, "nodeAffinity": {"required": {"nodeSelectorTerms": [anywhere]}}},
        "PersistentVolumeClaim": {**common, "volumeName": name, "resources": {"requests": {"storage": "1Gi"}}},
    }
    on_node(f"mkdir {folder}")
    if not on_disk:
        on_node(f"mount -t tmpfs -o size=1g tmpfs {folder}")
    try:
        for kind, spec in specs.items():
            resource = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
            SYSTEM("create", "-f", "-", stdin=json.dumps(resource))
        yield Volume(name, folder)
    finally:
        SYSTEM("delete", "pvc,pv", name, "--wait=false", "--ignore-not-found")
        on_node(f"rm -r {folder}" if on_disk else f"umount -l {folder}")


@contextmanager
def shared(replicas: int = 2) -> Iterator[Shared]:
    with storage_servers.running(host_address()) as (postgres, s3):
        try:
            yield Shared(postgres, s3, replicas)
        finally:
            SYSTEM.clear()
