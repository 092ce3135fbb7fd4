"""What makes a Pod fit to build and test in: a setup command, services, and scratch folders."""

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


@pytest.fixture
def service(kube, api):
    """Makes one that runs a script in the agent's own image."""
    image = kube.get("pod", kube.pod(api.run()))["spec"]["containers"][0]["image"]
    return lambda script, **fields: {"name": "own", "image": image, "command": ["sh", "-ec", script], **fields}


def test_setup_runs_once_for_a_session_and_its_files_are_not_the_agents(kube, api):
    command = "cat given.txt\r\necho $WORD >>runs.txt\r\n"
    harness = kube.harness(setup={"command": command}, env=[{"name": "WORD", "value": "once"}])
    files = [{"configMap": kube.config_map({"given.txt": "hello\n"})}]
    task = kube.await_task(kube.task("MOCK:sh<<cp runs.txt seen.txt>>", harness=harness, files=files), "Completed")
    assert task["status"]["setup"] == {"passed": True, "exitCode": 0, "output": "hello\n"}
    assert [artifact["path"] for artifact in task["status"]["artifacts"]] == ["seen.txt"]

    first = api.read({"id": task["status"]["responseId"]})
    assert first["metadata"]["uhpop_setup"] == {"passed": True, "exit_code": 0, "output": "hello\n"}
    kube.delete_pod(first)
    woken = api.shell("cat runs.txt", after=first, metadata={"uhpop_setup": "forged"})
    assert (tool_output(woken).split(), woken["metadata"].get("uhpop_setup")) == (["once"], None)
    # A branch has a new home folder, which is where many packages go.
    assert tool_output(api.shell("cat runs.txt", after=woken, branch=True)).split() == ["once", "once"]


def test_a_failed_setup_keeps_the_agent_back_and_is_tried_again(kube, api):
    token = kube.secret(unique(), "harness", value="a-long-registry-token")
    env = [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": token, "key": "value"}}}]
    harness = kube.harness(setup={"command": "echo refused $TOKEN >&2\n(exit 7)\necho unreached"}, env=env)
    failed = api.run("MOCK:write", harness=harness, expect="failed")
    assert (failed["error"]["code"], failed["output"], failed["usage"]) == ("uhpop_setup_failed", [], None)
    assert failed["error"]["message"] == "The setup command failed with exit code 7.\nrefused [secret]"

    kube.harness(name=harness, setup={"command": "sleep 600"}, env=env)
    late = api.run(after=failed, timeout_seconds=1, expect="failed")
    assert "stopped after 1 seconds" in late["metadata"]["uhpop_setup"]["output"]
    running = api.start(after=late)
    eventually(lambda: any("sleep 600" in command for command in kube.commands(kube.pod(late))))
    assert api.cancel(running)["status"] == "cancelled"

    kube.harness(name=harness, setup={"command": "echo mended"}, env=env)
    assert api.run(after=running)["metadata"]["uhpop_setup"]["output"] == "mended\n"


def test_postgresql_is_ready_in_a_warm_pod_and_in_a_new_one(kube, api):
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


def test_a_service_that_cannot_start_is_named(kube, service):
    def failure(entry):
        task = kube.await_task(kube.task(harness=kube.harness(pod={"services": [entry]})), "Failed")
        return "{reason}: {message}".format(**condition(task, "Succeeded"))

    ends = service("touch /data/a", readinessProbe={"tcpSocket": {"port": 9000}})
    assert failure(ends).startswith("PodStartFailed: Service 'own' ended with exit code 1 (Error). touch: cannot")
    assert failure({"name": "db", "image": "localhost/Not An Image"}).startswith("ImagePullFailed: Service 'db'")


def test_services_stay_within_the_platforms_limits(kube):
    def why_not(**fields):
        harness = kube.harness(pod={"services": [{"name": "db", "image": "i", **fields}]})
        return condition(kube.read("harnesses", harness), "Ready")["message"]

    assert "memory: 15Gi + 2Gi" in why_not(resources={"limits": {"memory": "15Gi"}})
    reference = {"secretKeyRef": {"name": kube.secret(unique(), None, key="value"), "key": "key"}}
    assert "lacks the label" in why_not(env=[{"name": "A", "valueFrom": reference}])
    for fields in [{"runAsUser": 0}, {"readinessProbe": {}}, {"writablePaths": ["data"]}, {"securityContext": {}}]:
        spec = {"base": "builtin", "pod": {"services": [{"name": "db", "image": "i", **fields}]}}
        with pytest.raises(AssertionError, match=next(iter(fields))):
            kube.apply(custom("Harness", unique(), spec))


def test_the_api_manages_setup_check_and_services(api, create_harness, service):
    serve = "sleep 2; cd /srv; echo $WORD >index.html; trap exit TERM; python3 -m http.server 9000 & wait"
    web = service(serve, writablePaths=["/srv"], runAsUser=999, readinessProbe={"httpGet": {"port": 9000}})
    fields = {
        "uhpop_services": [{**web, "env": [{"name": "WORD", "value": "served"}]}],
        "uhpop_setup": {"command": "curl -sSf 127.0.0.1:9000 >got.txt"},
        "uhpop_check": {"command": "cmp got.txt want.txt", "files": [{"path": "want.txt", "content": "served\n"}]},
    }
    harness = ok(create_harness(base="builtin", **fields))
    assert {name: harness[name] for name in fields} == fields
    assert api.run(harness=harness["id"])["metadata"]["uhpop_check"]["passed"]

    path = f"/v1/harnesses/{harness['id']}"
    for body in [harness, {"name": "plain UHP"}]:
        assert {name: ok(api.put(path, json=body))[name] for name in fields} == fields
    error = refusal(api.put(path, json={"uhpop_services": [{**web, "runAsUser": 0}]}), 422, "invalid_input")
    assert "runAsUser" in error["message"]
    assert not fields.keys() & ok(api.put(path, json=dict.fromkeys(fields))).keys()


def test_var_tmp_and_shared_memory_are_usable(api):
    fill = "head -c 100M /dev/zero >/dev/shm/a && cat /bin/true >/var/tmp/a && chmod +x /var/tmp/a && /var/tmp/a"
    response = api.shell(f"{fill} && df -BM --output=size /dev/shm")
    assert tool_output(response).split()[-1] == "1024M"
