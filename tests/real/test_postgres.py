"""The ledger behind PgBouncer, through a failover to a standby, and through a long outage."""

import contextlib
import os
import signal
import subprocess

import pytest

from chaos import setups
from storage_servers import Postgres, free_ports
from support import ROOT, eventually, unique
from support.kube import run
from support.stack import OPERATOR, SYSTEM, chart_values
from support.uhp import answer, tool_output

# All else is PgBouncer's default, which is session pooling and no startup parameter that it does not know.
SETTINGS = """
[databases]
postgres = host={address} port={target}
[pgbouncer]
listen_addr = {address}
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
"""

pytestmark = pytest.mark.timeout(600)


class Bouncer:
    def __init__(self, folder, primary):
        self.folder, self.address, (self.port,) = folder, setups.host_address(), free_ports(1)
        self.url = primary.url.replace(f":{primary.port}/", f":{self.port}/")
        (folder / "users.txt").write_text(f'"uhp" "{primary.password}"\n')
        self.write_settings(primary)
        # It refuses to run as root.
        user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen([*user, "pgbouncer", "pgbouncer.ini"], cwd=folder)
        eventually(lambda: run("psql", "-Xc", "SELECT 1", self.url, check=False).returncode == 0)

    def write_settings(self, target):
        settings = SETTINGS.format(address=self.address, port=self.port, target=target.port)
        (self.folder / "pgbouncer.ini").write_text(settings)

    def point_at(self, target):
        """Connections that are in use stay with the old server, as they do when a name in DNS moves."""
        self.write_settings(target)
        self.process.send_signal(signal.SIGHUP)


@pytest.fixture
def servers(tmp_path):
    run(ROOT / "hack/install-tools", "storage", "pgbouncer", seconds=600)
    with setups.shared() as shared, contextlib.ExitStack() as cleanup:
        primary = shared.postgres
        standby = Postgres(tmp_path, setups.host_address(), standby_of=primary)
        standby.start()
        cleanup.callback(standby.crash)
        bouncer = Bouncer(tmp_path, primary)
        cleanup.enter_context(bouncer.process)
        cleanup.callback(bouncer.process.kill)
        secret = {"name": SYSTEM.secret(unique("bouncer"), None, url=bouncer.url), "key": "url"}
        with chart_values(shared.values | {"postgres": {"secretRef": secret}}):
            yield primary, standby, bouncer


def sql(server, statement):
    done = server.run(statement)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def operator_logs():
    return SYSTEM("logs", *OPERATOR, "--tail", "30").stdout


def restarts():
    return {
        pod["metadata"]["name"]: pod["status"]["containerStatuses"][0]["restartCount"]
        for pod in SYSTEM.items("pods", *OPERATOR)
    }


@pytest.mark.parametrize("old_primary", ["crashes", "stays up read-only"])
def test_a_running_task_and_its_session_outlast_a_failover(servers, api, old_primary):
    primary, standby, bouncer = servers
    # Without synchronous replication, a failover loses the last commits of any program.
    sql(primary, "ALTER SYSTEM SET synchronous_standby_names = '*'")
    sql(primary, "SELECT pg_reload_conf()")
    first, before = api.shell("echo kept > a.txt"), restarts()
    running = api.start("MOCK:count<<100>>", after=first)
    api.await_event(running)

    if old_primary == "crashes":
        primary.crash()
    else:
        sql(primary, "ALTER SYSTEM SET default_transaction_read_only = on")
        sql(primary, "SELECT pg_reload_conf()")
        eventually(lambda: sql(primary, "SELECT count(*) FROM pg_stat_activity WHERE backend_xid IS NOT NULL") == "0")
    assert sql(standby, "SELECT pg_promote()") == "t"
    bouncer.point_at(standby)

    def has_completed():
        reply = api.get(f"/v1/responses/{running['id']}").json()
        assert reply.get("status") == "completed", (reply.get("status"), reply.get("error"), operator_logs())
        return True

    eventually(has_completed, 90)
    assert answer(api.finish(running)).split() == [str(number) for number in range(100)]
    last = api.shell("cat a.txt", after=running)
    assert tool_output(last).strip() == "kept"
    assert sql(standby, f"SELECT count(*) FROM responses WHERE id = '{last['id']}'") == "1"
    assert restarts() == before


def test_tasks_wait_for_the_database_for_longer_than_for_a_provider_or_the_blob_store(kube, api):
    with setups.shared() as shared, chart_values(shared.values):
        # With a budget, each model call reads the ledger. Without one, only the save must.
        harnesses = [kube.harness("builtin", budget={"day": {"tokens": 10**9}}), kube.harness("builtin")]
        tasks = [api.start("MOCK:sh<<sleep 8; echo kept > a.txt>>", harness=harness) for harness in harnesses]
        for task in tasks:
            api.await_event(task, "response.function_call_arguments.done")

        shared.stop_database(50)

        eventually(lambda: all(api.read(task)["status"] != "in_progress" for task in tasks), 90)
        assert [api.read(task)["error"] for task in tasks] == [None, None]
        assert [list(api.files(task)) for task in tasks] == [["a.txt"], ["a.txt"]]
