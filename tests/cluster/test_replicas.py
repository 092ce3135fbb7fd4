"""An installation that moves from SQLite to two replicas on PostgreSQL and S3, and what happens to it there."""

import json
import signal

import pytest

from chaos import checker, evidence, setups
from chaos.trial import trial
from support import ROOT, eventually
from support.automation import Trigger, apply_batch, await_batch, items, made_by
from support.kube import Kube, run, signal_in_pod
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


def automate(kube, api):
    """A batch that has begun, and a trigger that has fired by hand and whose task is gone."""
    template = {"input": "hi", "continues": "absent", "failIfBlocked": True}
    batch = apply_batch(kube, template, items=items("a"), suspend=True)
    await_batch(kube, batch, "Suspended")
    trigger = Trigger(kube, api, template, webhook={})
    kube("annotate", "uhptr", trigger.name, "uhp-operator.dev/run-now=once")
    kube("delete", "uhpt", trigger.await_end(1)["name"])
    return batch, trigger


@pytest.fixture(scope="module")
def moved(shared_kube):
    """The storage, a response from before the move, the archive, and a batch and a trigger from before."""
    with setups.volume() as volume, setups.shared() as shared, chart_values(volume.values), Uhp.of_tenant() as api:
        before = api.shell("echo kept > old.txt", harness="claude-code")
        batch, trigger = automate(shared_kube, api)
        archive = operator_command("export").stdout
        run("kubectl", "patch", "crd", CRD, "--type", "json", "-p", json.dumps([{"op": "remove", "path": SUSPEND}]))
        host = {"to": [{"ipBlock": {"cidr": f"{setups.host_address()}/32"}}]}
        # After the uninstall, Pods try to save for all of their grace period.
        hasty = {"sessions": {"pod": {"terminationGracePeriodSeconds": 10}}}
        values = {**shared.values, **hasty, "crds": {"update": True}, "networkPolicy": {"extraEgress": [host]}}
        upgrade(values, "--reuse-values")
        await_batch(shared_kube, batch, "BatchNotFound")
        imported = operator_command("import", archive)
        assert imported.returncode == 0, imported.stderr
        yield shared, before, archive, (batch, trigger)


def test_moved_batches_and_triggers_go_on_and_repeat_nothing(moved, kube):
    """It comes first, since each test clears the tenant."""
    batch, trigger = moved[3]
    await_batch(kube, batch, "Suspended")
    assert made_by(kube, "trigger", trigger.name) == []
    assert trigger.send({})["firing"] == 2


def test_a_moved_session_goes_on_where_it_was(moved, api):
    before = moved[1]
    assert api.finish(before) == before
    assert tool_output(api.shell("cat old.txt", after=before)).strip() == "kept"


def test_an_archive_is_not_imported_twice(moved):
    assert b"not empty" in operator_command("import", moved[2]).stderr


def test_the_upgrade_updates_the_crds(moved):
    assert '"suspend"' in run("kubectl", "get", "crd", CRD, "-o", "json").stdout


def test_a_blob_store_that_hangs_delays_no_pods_deletion(moved, api, kube):
    sessions = [api.run("MOCK:write") for _ in range(2)]
    moved[0].s3.process.send_signal(signal.SIGSTOP)
    try:
        for response in sessions:
            session = response["metadata"]["session_id"]
            api.delete(f"/v1/sessions/{session}")
            eventually(lambda session=session: not kube.pods(session), 10)
    finally:
        moved[0].s3.process.send_signal(signal.SIGCONT)


def follower():
    (pod,) = (pod for pod in SYSTEM.items("pods", *OPERATOR) if pod["metadata"]["name"] != leader())
    return pod


def test_a_follower_streams_a_turn_that_the_leader_owns(moved):
    with replica(follower()["metadata"]["name"]) as there:
        first = whole(list(there.run_streamed("MOCK:write")))
        assert (first["usage"]["total_tokens"], list(there.files(first))) == (220, ["out.txt"])


def test_a_follower_owns_the_follow_up_that_it_admits(moved):
    with replica(follower()["metadata"]["name"]) as there:
        running = there.start("MOCK:count<<5>>", after=there.run())
        there.finish(running)
        owners = moved[0].column(
            f"SELECT owner = (SELECT leader FROM leadership) FROM turns WHERE id = '{running['id']}'"
        )
    assert owners == {"f"}


def test_a_lost_followers_turn_moves_without_a_gap(moved, api):
    lost = follower()
    with replica(lost["metadata"]["name"]) as there, replica(leader()) as elsewhere:
        running = there.start("MOCK:sh<<sleep 3; echo done>>", after=there.run())
        there.await_event(running, "response.function_call_arguments.done")
        signal_in_pod(lost, "uhp-operator", "STOP")
        SYSTEM("delete", "pod", lost["metadata"]["name"], "--grace-period", "1", "--wait=false")
        assert tool_output(elsewhere.finish(running)).strip() == "done"
    await_operator()


def test_the_leader_sheds_running_turns_to_a_follower(moved, api):
    running = [api.start("MOCK:slow") for _ in range(2)]
    eventually(lambda: len(moved[0].column("SELECT owner FROM turns WHERE outcome IS NULL")) == 2)
    for response in running:
        assert api.cancel(response) == api.finish(response, "cancelled")


def test_an_upgrade_of_every_replica_cuts_neither_a_stream_nor_its_model_call(moved, api):
    stream = api.run_streamed("MOCK:count<<130>>")
    events = [next(stream) for _ in range(8)]
    upgrade({"podAnnotations": {"example.com/new": "yes"}, "crds": {"update": False}}, "--reuse-values")
    response = whole(events + list(stream))
    assert answer(response).split() == [str(number) for number in range(130)]
    assert [item["status"] for item in response["output"] if item["type"] == "message"] == ["completed"]
    assert response["usage"]["total_tokens"] == 110


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_checker_finds_only_the_damage_that_is_done_after_a_run_under_faults(moved, kube):
    storage, faults = moved[0], ["freeze_leader", "stop_database", "delete_pod", "kill_cli", "break_answers"]
    with trial(kube, storage, seed=1) as run:
        run.run(tasks=30, count=len(faults), only=faults)
        assert not run.errors
        fired = run.witness_firings()
        assert (checker.of_firings(fired), len(fired.causes) > 1) == ([], True)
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
            "its webhook and its read-back differ",
        ]

        run.clients.tasks = tasks
        evidence.delete_everything(run.clients, kube)
        storage.s3.put("blobs/stray")
        (unstored,) = storage.column("SELECT id FROM sessions WHERE NOT stored")
        storage.column(f"UPDATE sessions SET deleted = TRUE WHERE id = '{unstored}'")

        def leaks():
            return checker.of_remains(evidence.remains(run.clients, kube, storage, run.blobs_before, seconds=0))

        eventually(lambda: leaks() == ["blob stray leaked"], 90)


def test_uninstalling_leaves_only_the_data(moved, api, kube):
    before, values = api.shell("echo kept > a.txt"), helm_values()
    run("helm", "uninstall", "uhp-operator", "-n", "uhp-system")
    try:
        eventually(lambda: not kube.items("pods") and not Kube("team-b").items("pods"), 90)
    finally:
        install = ["helm", "install", "uhp-operator", ROOT / "charts/uhp-operator", "-n", "uhp-system", "--skip-crds"]
        run(*install, "-f", "-", stdin=json.dumps(values))
        await_operator()
    assert tool_output(api.shell("cat a.txt", after=before)).strip() == "kept"
