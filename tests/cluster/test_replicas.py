"""An installation that moves from SQLite to two replicas on PostgreSQL and S3, and what happens to it there."""

import json

import pytest

from chaos import checker, evidence, setups
from chaos.trial import trial
from support import ROOT, eventually
from support.kube import Kube, run
from support.stack import (
    OPERATOR,
    SYSTEM,
    await_operator,
    chart_values,
    helm_values,
    leader,
    operator_command,
    replica,
    upgrade,
)
from support.uhp import Uhp, answer, tool_output, whole

pytestmark = pytest.mark.alone

CRD = "harnesses.uhp-operator.dev"
SUSPEND = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/suspend"


@pytest.fixture(scope="module")
def moved():
    """The storage, a response from before the move, and the archive."""
    with setups.volume() as volume, setups.shared() as shared, chart_values(volume.values), Uhp.of_tenant() as api:
        before = api.shell("echo kept > old.txt", harness="claude-code")
        archive = operator_command("export").stdout
        run("kubectl", "patch", "crd", CRD, "--type", "json", "-p", json.dumps([{"op": "remove", "path": SUSPEND}]))
        host = {"to": [{"ipBlock": {"cidr": f"{setups.host_address()}/32"}}]}
        # After the uninstall, Pods try to save for all of their grace period.
        hasty = {"sessions": {"pod": {"terminationGracePeriodSeconds": 10}}}
        values = {**shared.values, **hasty, "crds": {"update": True}, "networkPolicy": {"extraEgress": [host]}}
        upgrade(values, "--reuse-values")
        imported = operator_command("import", archive)
        assert imported.returncode == 0, imported.stderr
        yield shared, before, archive


def test_the_move_keeps_history_files_and_conversation_and_the_upgrade_updates_the_crds(moved, api):
    _, before, archive = moved
    assert api.finish(before) == before
    assert tool_output(api.shell("cat old.txt", after=before)).strip() == "kept"
    assert b"not empty" in operator_command("import", archive).stderr
    assert '"suspend"' in run("kubectl", "get", "crd", CRD, "-o", "json").stdout


def test_a_replica_that_does_not_lead_admits_streams_and_cancels(moved, api):
    names = {pod["metadata"]["name"] for pod in SYSTEM.items("pods", *OPERATOR)}
    (follower,) = names - {leader()}
    with replica(follower) as there:
        first = whole(list(there.run_streamed("MOCK:write")))
        assert (first["usage"]["total_tokens"], list(there.files(first))) == (220, ["out.txt"])
        running = there.start("MOCK:slow", after=first)
        there.await_event(running)
        assert there.cancel(running) == api.finish(running, "cancelled")


def test_an_upgrade_of_every_replica_cuts_neither_a_stream_nor_its_model_call(moved, api):
    stream = api.run_streamed("MOCK:count<<130>>")
    events = [next(stream) for _ in range(8)]
    upgrade({"podAnnotations": {"example.com/new": "yes"}, "crds": {"update": False}}, "--reuse-values")
    response = whole(events + list(stream))
    assert answer(response).split() == [str(number) for number in range(130)]
    assert [item["status"] for item in response["output"] if item["type"] == "message"] == ["completed"]
    assert response["usage"]["total_tokens"] == 110


def test_a_short_run_under_faults_breaks_no_guarantee_and_the_checker_would_tell(moved, kube):
    storage, faults = moved[0], ["freeze_leader", "stop_database", "delete_pod", "kill_cli", "break_answers"]
    with trial(kube, storage, seed=1) as run:
        run.run(tasks=30, count=len(faults), only=faults)
        witnessed = evidence.witness(run.clients)
        assert checker.of_tasks(witnessed) == []

        victim = next(seen.task for seen in witnessed if seen.file and seen.read_back["status"] == "completed")
        where = f"id = '{victim.response_id}'"
        storage.column(f"DELETE FROM events WHERE response_{where} AND sequence_number = 1")
        storage.column(f"""UPDATE responses SET body = replace(body, '"completed"', '"cancelled"') WHERE {where}""")
        run.clients.api.shell(f"curl --noproxy '*' -X POST {run.clients.effects_url}/{victim.token}", store=False)
        tasks, run.clients.tasks = run.clients.tasks, [victim]
        assert list(checker.of_task(*evidence.witness(run.clients))) == [
            "its stream and its read-back differ",
            "its resource and its read-back differ",
            "its stream and its replay differ",
            "its side effect ran more than once",
        ]

        run.clients.tasks = tasks
        evidence.delete_everything(run.clients, kube)
        storage.s3.put("blobs/stray")
        (unstored,) = storage.column("SELECT id FROM sessions WHERE NOT stored")
        storage.column(f"UPDATE sessions SET deleted = TRUE WHERE id = '{unstored}'")

        def leaks():
            return checker.of_remains(evidence.remains(run.clients, kube, storage, run.blobs_before, seconds=0))

        eventually(lambda: leaks() == ["blob stray leaked"], 90)


def test_uninstalling_leaves_no_pod_and_keeps_the_data(moved, api, kube):
    before, values = api.shell("echo kept > a.txt"), helm_values()
    run("helm", "uninstall", "uhp-operator", "-n", "uhp-system")
    try:
        eventually(lambda: not kube.items("pods") and not Kube("team-b").items("pods"), 90)
    finally:
        install = ["helm", "install", "uhp-operator", ROOT / "charts/uhp-operator", "-n", "uhp-system", "--skip-crds"]
        run(*install, "-f", "-", stdin=json.dumps(values))
        await_operator()
    assert tool_output(api.shell("cat a.txt", after=before)).strip() == "kept"
