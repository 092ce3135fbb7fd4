"""A real PostgreSQL and a real S3 server for tests, each in a temporary folder.

Usage: storage_servers.py COMMAND...   runs the command with their addresses in its environment
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Server:
    def __init__(self, folder: Path, command: list[str], environment: dict[str, str]) -> None:
        self.folder, self.command, self.environment = folder, command, {"PATH": os.environ["PATH"], **environment}

    def launch(self, is_ready: Callable[[], bool]) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        deadline = time.monotonic() + 90
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"{self.command} did not start: {(self.folder / 'log').read_text()[-2000:]}")
            time.sleep(0.1)


class Postgres(Server):
    def __init__(self, folder: Path, address: str, standby_of: "Postgres | None" = None) -> None:
        self.password: str = standby_of.password if standby_of else secrets.token_hex(16)
        (port,) = free_ports(1)
        self.port = port
        self.url: str = f"postgres://uhp:{self.password}@{address}:{port}/postgres"
        # It refuses to run as root, so root appears to it as someone else.
        user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
        programs = Path(shutil.which("postgres") or "postgres").resolve().parent
        if standby_of:
            create = [f"{programs}/pg_basebackup", "-d", standby_of.url, "--write-recovery-conf", "--checkpoint=fast"]
        else:
            (folder / "password").write_text(self.password)
            create = [f"{programs}/initdb", "-U", "uhp", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8"]
        subprocess.run([*user, *create, "-D", "data", "--no-sync"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with (folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all,replication all all scram-sha-256\n")
        command = [*user, str(programs / "postgres"), "-D", "data", "-h", address, "-p", str(port), "-k", ""]
        super().__init__(folder, command, {})

    def start(self) -> None:
        self.launch(lambda: self.run("SELECT 1").returncode == 0)

    def crash(self) -> None:
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def run(self, sql: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["psql", "-XAtq", "-c", sql, self.url], capture_output=True, text=True, check=False)


class S3(Server):
    BUCKET = "uhp"

    def __init__(self, folder: Path, address: str) -> None:
        ports = dict(
            zip(("master", "volume", "filer", "s3"), zip(*[iter(free_ports(8))] * 2, strict=True), strict=True)
        )
        keys = {"AWS_ACCESS_KEY_ID": "uhp", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
        self.endpoint, self.filer = f"http://{address}:{ports['s3'][0]}", f"http://127.0.0.1:{ports['filer'][0]}"
        self.settings = {**keys, "AWS_ENDPOINT": self.endpoint, "AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"}
        command = ["weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", f"-s3.ip.bind={address}"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=64", "-s3.port.iceberg=0"]
        command += [f"-{part}.port={http}" for part, (http, _) in ports.items()]
        command += [f"-{part}.port.grpc={grpc}" for part, (_, grpc) in ports.items()]
        super().__init__(folder, command, keys)
        self.http = httpx.Client(trust_env=False, timeout=20, headers={"Accept": "application/json"})

    def start(self) -> None:
        def is_ready() -> bool:
            try:
                self.http.get(self.endpoint)
                return self.put("ready").is_success
            except httpx.TransportError:
                return False

        self.launch(is_ready)

    def put(self, key: str) -> httpx.Response:
        return self.http.put(f"{self.filer}/buckets/{self.BUCKET}/{key}", content=b"x")

    def keys(self, prefix: str) -> set[str]:
        """Without the prefix."""
        listing = self.http.get(f"{self.filer}/buckets/{self.BUCKET}/{prefix}/", params={"limit": 100_000})
        found = set()
        for entry in (listing.json()["Entries"] or []) if listing.status_code != 404 else []:
            name, is_folder = entry["FullPath"].rsplit("/", 1)[1], entry["Mode"] >> 31
            found |= {f"{name}/{key}" for key in self.keys(f"{prefix}/{name}")} if is_folder else {name}
        return found


@contextmanager
def running(address: str) -> Iterator[tuple[Postgres, S3]]:
    with ExitStack() as stack:
        postgres = Postgres(Path(stack.enter_context(tempfile.TemporaryDirectory())), address)
        s3 = S3(Path(stack.enter_context(tempfile.TemporaryDirectory())), address)
        postgres.start()
        stack.callback(postgres.crash)
        s3.start()
        stack.enter_context(s3.process)
        stack.callback(s3.process.kill)
        yield postgres, s3


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with running("127.0.0.1") as (postgres, s3):
        # None of the user's own cloud settings or proxies may apply.
        own = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "PG"))}
        added = {"UHP_TEST_POSTGRES": postgres.url, "UHP_TEST_BUCKET": f"s3://{s3.BUCKET}", **s3.settings}
        added["NO_PROXY"] = f"127.0.0.1,{own.get('NO_PROXY', own.get('no_proxy', ''))}"
        sys.exit(subprocess.run(sys.argv[1:], env=own | added, check=False).returncode)


if __name__ == "__main__":
    main()
