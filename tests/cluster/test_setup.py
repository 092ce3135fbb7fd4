"""What makes a Pod fit to build and test in: a setup command, services, and scratch folders."""

from types import SimpleNamespace

import pytest

from support import eventually, unique
from support.kube import condition, custom
from support.postgres import postgres_service
from support.uhp import ok, refusal, tool_output

# PostgreSQL's wire protocol, since the agent's image has no client.
QUERY = """
import socket, struct, sys
connection = socket.create_connection(("127.0.0.1", 5432))
replies = connection.makefile("rb")
def send(kind, body):
    connection.sendall(kind + struct.pack("!i", len(body) + 4) + body)
    while (head := struct.unpack("!ci", replies.read(5)))[0] != b"Z":
        reply = replies.read(head[1] - 4)
        assert head[0] != b"E", reply
        if head[0] == b"D":
            print(reply[6:].decode())
    replies.read(1)
send(b"", struct.pack("!i", 196608) + b"user\\0postgres\\0\\0")
send(b"Q", sys.argv[1].encode() + b"\\0")
"""


def sql(statement):
    return f'python3 -c "$QUERY" "{statement}"'


@pytest.fixture(scope="module")
def service(shared_kube, shared_api):
    """Makes one that runs a script in the agent's own image."""
    image = shared_kube.get("pod", shared_kube.pod(shared_api.run()))["spec"]["containers"][0]["image"]
    return lambda script, **fields: {"name": "own", "image": image, "command": ["sh", "-ec", script], **fields}


@pytest.fixture(scope="module")
def set_up(shared_kube, shared_api):
    """A session whose setup counts its runs: its first task, one in a new Pod, and one in a branch."""
    kube, api = shared_kube, shared_api
    command = "cat given.txt\r\necho $WORD >>runs.txt\r\n"
    harness = kube.harness(setup={"command": command}, env=[{"name": "WORD", "value": "once"}])
    files = [{"configMap": kube.config_map({"given.txt": "hello\n"})}]
    task = kube.await_task(kube.task("MOCK:sh<<cp runs.txt seen.txt>>", harness=harness, files=files), "Completed")
    first = api.read({"id": task["status"]["responseId"]})
    kube.delete_pod(first)
    woken = api.shell("cat runs.txt", after=first, metadata={"uhpop_setup": "forged"})
    branch = api.shell("cat runs.txt", after=woken, branch=True)
    return SimpleNamespace(status=task["status"], first=first, woken=woken, branch=branch)


def test_setups_result_is_reported(set_up):
    assert set_up.status["setup"] == {"passed": True, "exitCode": 0, "output": "hello\n"}
    assert set_up.first["metadata"]["uhpop_setup"] == {"passed": True, "exit_code": 0, "output": "hello\n"}


def test_setups_files_are_not_artifacts(set_up):
    assert [artifact["path"] for artifact in set_up.status["artifacts"]] == ["seen.txt"]


def test_setup_runs_once_for_a_session(set_up):
    assert tool_output(set_up.woken).split() == ["once"]


def test_a_caller_cannot_forge_setups_result(set_up):
    assert set_up.woken["metadata"].get("uhpop_setup") is None


def test_setup_runs_again_in_a_branch(set_up):
    # A branch has a new home folder, which is where many packages go.
    assert tool_output(set_up.branch).split() == ["once", "once"]


@pytest.fixture(scope="module")
def mended(shared_kube, shared_api):
    """A session whose setup fails, runs out of time, is cancelled, and at last passes."""
    kube, api = shared_kube, shared_api
    token = kube.secret(unique(), "harness", value="a-long-registry-token")
    env = [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": token, "key": "value"}}}]
    harness = kube.harness(setup={"command": "echo refused $TOKEN >&2\n(exit 7)\necho unreached"}, env=env)
    failed = api.run("MOCK:write", harness=harness, expect="failed")

    kube.harness(name=harness, setup={"command": "sleep 600"}, env=env)
    late = api.run(after=failed, timeout_seconds=1, expect="failed")
    running = api.start(after=late)
    eventually(lambda: any("sleep 600" in command for command in kube.commands(kube.pod(late))))
    cancelled = api.cancel(running)

    kube.harness(name=harness, setup={"command": "echo mended"}, env=env)
    return SimpleNamespace(failed=failed, late=late, cancelled=cancelled, passed=api.run(after=running))


def test_a_failed_setup_keeps_the_agent_back(mended):
    failed = mended.failed
    assert (failed["error"]["code"], failed["output"], failed["usage"]) == ("uhpop_setup_failed", [], None)


def test_a_failed_setup_says_why_without_secrets(mended):
    assert mended.failed["error"]["message"] == "The setup command failed with exit code 7.\nrefused [secret]"


def test_setup_ends_with_the_tasks_time(mended):
    assert "stopped after 1 seconds" in mended.late["metadata"]["uhpop_setup"]["output"]


def test_setup_can_be_cancelled(mended):
    assert mended.cancelled["status"] == "cancelled"


def test_setup_is_tried_again_until_it_passes(mended):
    assert mended.passed["metadata"]["uhpop_setup"]["output"] == "mended\n"


def test_postgresql_is_ready_in_each_pod_of_a_session(kube, api):
    spec = {
        "pod": {"services": [postgres_service()]},
        "env": [{"name": "QUERY", "value": QUERY}],
        "setup": {"command": sql("create table stock as select 41 as count")},
    }
    harness = kube.harness(pool={"warm": 1}, **spec)
    warm = kube.await_pool(harness, 1)
    first = api.shell(sql("select count + 1 from stock"), harness=harness)
    assert (tool_output(first).split(), {kube.pod(first)}) == (["42"], warm)

    kube.harness(name=harness, **spec)
    kube.delete_pod(first)
    assert tool_output(api.shell(sql("select to_regclass('stock') is null"), after=first)).split() == ["t"]


def service_failure(kube, entry):
    task = kube.await_task(kube.task(harness=kube.harness(pod={"services": [entry]})), "Failed")
    return "{reason}: {message}".format(**condition(task, "Succeeded"))


def test_a_service_that_ends_is_named(kube, service):
    failure = service_failure(kube, service("touch /data/a", readinessProbe={"tcpSocket": {"port": 9000}}))
    assert failure.startswith("PodStartFailed: Service 'own' ended with exit code 1 (Error). touch: cannot")


def test_a_service_without_an_image_is_named(kube):
    failure = service_failure(kube, {"name": "db", "image": "localhost/Not An Image"})
    assert failure.startswith("ImagePullFailed: Service 'db'")


def test_services_stay_within_the_platforms_limits(kube):
    def why_not(**fields):
        harness = kube.harness(pod={"services": [{"name": "db", "image": "i", **fields}]})
        return condition(kube.read("harnesses", harness), "Ready")["message"]

    assert "memory: 15Gi + 2Gi" in why_not(resources={"limits": {"memory": "15Gi"}})
    reference = {"secretKeyRef": {"name": kube.secret(unique(), None, key="value"), "key": "key"}}
    assert "lacks the label" in why_not(env=[{"name": "A", "valueFrom": reference}])


def test_the_api_server_refuses_a_bad_service(kube):
    for fields in [{"runAsUser": 0}, {"readinessProbe": {}}, {"writablePaths": ["data"]}, {"securityContext": {}}]:
        spec = {"base": "builtin", "pod": {"services": [{"name": "db", "image": "i", **fields}]}}
        with pytest.raises(AssertionError, match=next(iter(fields))):
            kube.apply(custom("Harness", unique(), spec))


@pytest.fixture
def workspace_fields(service):
    serve = "sleep 2; cd /srv; echo $WORD >index.html; trap exit TERM; python3 -m http.server 9000 & wait"
    web = service(serve, writablePaths=["/srv"], runAsUser=999, readinessProbe={"httpGet": {"port": 9000}})
    return {
        "uhpop_services": [{**web, "env": [{"name": "WORD", "value": "served"}]}],
        "uhpop_setup": {"command": "curl -sSf 127.0.0.1:9000 >got.txt"},
        "uhpop_check": {"command": "cmp got.txt want.txt", "files": [{"path": "want.txt", "content": "served\n"}]},
    }


def test_a_workspace_that_the_api_describes_is_set_up(api, create_harness, workspace_fields):
    harness = ok(create_harness(base="builtin", **workspace_fields))
    assert api.run(harness=harness["id"])["metadata"]["uhpop_check"]["passed"]


def test_a_write_keeps_the_workspaces_fields_unless_it_sets_them_to_null(api, create_harness, workspace_fields):
    fields = workspace_fields
    harness = ok(create_harness(base="builtin", **fields))
    assert {name: harness[name] for name in fields} == fields
    path = f"/v1/harnesses/{harness['id']}"
    for body in [harness, {"name": "plain UHP"}]:
        assert {name: ok(api.put(path, json=body))[name] for name in fields} == fields
    assert not fields.keys() & ok(api.put(path, json=dict.fromkeys(fields))).keys()


def test_the_api_refuses_a_service_that_runs_as_root(api, create_harness, service):
    path = f"/v1/harnesses/{ok(create_harness(base='builtin'))['id']}"
    error = refusal(api.put(path, json={"uhpop_services": [service("true", runAsUser=0)]}), 422, "invalid_input")
    assert "runAsUser" in error["message"]


def test_scratch_folders_are_usable(api):
    fill = "head -c 100M /dev/zero >/dev/shm/a && cat /bin/true >/var/tmp/a && chmod +x /var/tmp/a && /var/tmp/a"
    response = api.shell(f"{fill} && df -BM --output=size /dev/shm")
    assert tool_output(response).split()[-1] == "1024M"
