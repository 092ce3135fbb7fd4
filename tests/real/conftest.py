"""Tests on third-party servers. `make test-real` runs them one at a time, with the fixtures of tests/cluster."""

import contextlib
import os
import signal
import subprocess

import httpx
import pytest
from tests.cluster.conftest import anyone, api, client, create_harness, kube, other_api  # noqa: F401

from chaos.setups import host_address
from storage_servers import free_ports
from support import eventually


class HostServer:
    """A server on this machine, at an address that the operator's Pod can reach.

    Configure the program to listen on `address` and `port` and to keep its files in `folder`, then call `start`.
    """

    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.address, (self.port,) = host_address(), free_ports(1)
        self.url = f"http://{self.address}:{self.port}"

    def start(self, command, ready_path, environment=None, seconds=120, headers=None):
        """Runs the command in `folder`, and returns once `ready_path`, asked with `headers`, answers with success.

        The command gets PATH, `folder` as HOME and `environment`, and none of the caller's other variables.
        """
        variables = {"PATH": os.environ["PATH"], "HOME": str(self.folder), **(environment or {})}
        with (self.folder / "log").open("a") as log:
            options = {"cwd": self.folder, "env": variables, "stdout": log, "stderr": log}
            process = subprocess.Popen([str(word) for word in command], start_new_session=True, **options)
        self.cleanup.callback(stop, process)

        def is_ready():
            if process.poll() is not None:
                raise RuntimeError(f"{command} exited: {self.log()[-2000:]}")
            assert answers(self.url + ready_path, headers), self.log()[-2000:]
            return True

        eventually(is_ready, seconds)

    def log(self):
        return (self.folder / "log").read_text(errors="replace")


def answers(url, headers):
    try:
        return httpx.get(url, headers=headers, trust_env=False, timeout=5).is_success
    except httpx.TransportError:
        return False


def stop(process):
    """Kills the process with its children."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.fixture(scope="module")
def host_server(tmp_path_factory):
    """Makes a `HostServer` of the given name, which is stopped after the module's last test."""
    with contextlib.ExitStack() as cleanup:
        yield lambda name: HostServer(tmp_path_factory.mktemp(name), cleanup)
