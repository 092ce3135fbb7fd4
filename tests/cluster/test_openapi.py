"""Fuzzes the server against the OpenAPI document that it serves."""

import json
import re

import hypothesis
import pytest
import requests
import schemathesis
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
)

from support import BASES, eventually, unique
from support.automation import Trigger, apply_batch, await_batch, items
from support.environments import Environment
from support.host_servers import webhook
from support.kube import Kube
from support.memories import Memory
from support.tools import call
from support.uhp import ok

SEED = 1
EXAMPLES = 10
EXAMPLES_WITH_BODY = 25
# For each operation that runs tasks, since every task starts a Pod.
MAX_TASKS = 3
CHECKS = [content_type_conformance, response_headers_conformance, response_schema_conformance]

# One has no end, and the others lead a browser elsewhere.
LEFT_OUT = {"followHarness", "startOidcSignIn", "finishOidcSignIn"}
PREVIEW = "previewArtifact"
TASKS = {"createResponse", "handOffResponse"}
# Their bodies are described by OpenAI and by MCP, so generated ones are refused. Those makers' clients test them.
FOREIGN = {"createResponseForOpenai", "createChatCompletion", "callMcp"}
# A generated one has no signature.
FOREIGN |= {"receiveWebhook"}
# In this order and after all others, since they remove what the others need.
REMOVALS = ["revokeShare", "deleteUpload", "deleteResponse", "deleteSession", "deleteTrace", "deleteHarness"]
REMOVALS += ["deleteUploadForOpenai", "deleteResponseForOpenai", "deleteContainerForOpenai", "deleteBatch"]
REMOVALS += ["deleteEnvironmentFile", "deleteEnvironment", "revokeMemoryGrant", "forgetMemoryRecord", "deleteMemory"]
# Each call of these starts a Pod, and tests of their own check their answers.
LEFT_OUT |= {"importEnvironment", "buildEnvironment"}
# What is laid over a generated body, which would seldom name anything real.
PLAIN_RECORD = {"type": None, "content": "a", "references": None, "time": None}
PLAIN_BODIES = {
    "createEnvironment": {"packages": None, "runtime": None, "uhpop_harness": None},
    "updateEnvironment": {"name": "a", "packages": None, "runtime": None, "uhpop_harness": None},
    "createMessage": {"input": "hi"},
    "createEnvironmentFolder": {"path": "folder"},
    "createMemory": {"name": "a", "parent_id": None, "provider": None},
    "updateMemory": {"parent_id": None},
    "createMemoryGrant": {"principal": "group:viewer"},
    "createMemoryRecord": PLAIN_RECORD,
    "reviseMemoryRecord": {"type": None, "content": None, "references": None, "time": None},
    "observeEpisodes": {"episodes": [PLAIN_RECORD]},
    "recallMemory": {"text": "hello", "filters": None, "as_of": None},
    "getMemoryGraph": {"around": None},
    "setHarnessMemories": {"default_memory_id": None},
}

PACKAGE = "seed"
MANIFEST = {"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": PACKAGE}
HARNESS = {
    "base": BASES[0],
    "mcp_servers": [{"name": "tools", "url": "https://tools.invalid/mcp", "auth": "token", "enabled": False}],
    "skills": [{"name": PACKAGE, "content": f"---\nname: {PACKAGE}\ndescription: Does nothing.\n---\n"}],
    "plugins": [{"files": [{"path": "plugin.json", "content": json.dumps(MANIFEST)}]}],
}


def name_of(operation):
    return operation.definition.raw["operationId"]


def rank(operation):
    """Reads come first, while the seeded objects are unchanged."""
    name = name_of(operation)
    return REMOVALS.index(name) if name in REMOVALS else -2 if operation.method.upper() == "GET" else -1


class Fuzzer:
    def __init__(self, api, http):
        self.api, self.http = api, http
        self.sessions, self.uploads, self.keys, self.batches = set(), set(), set(), set()
        self.environments, self.memories = set(), set()
        self.tasks = dict.fromkeys(TASKS, 0)
        self.applied_harness = None

    def seed(self):
        """One real object of each kind, under the part of the path that takes its id."""
        harness = ok(self.api.post("/v1/harnesses", json=HARNESS))
        upload = ok(self.api.post("/v1/files", files={"file": ("in.txt", b"hello")}))
        self.uploads.add(upload["id"])
        response = self.run("MOCK:write")
        session_id = response["metadata"]["session_id"]
        (artifact,) = ok(self.api.get(f"/v1/sessions/{session_id}/files"))["files"]
        share = ok(self.api.post(f"/v1/sessions/{session_id}/share"))
        self.real = {
            "models": {"id": harness["id"]},
            **self.seed_automation(),
            "environments": self.seed_environment(),
            "memories": self.seed_memory(upload),
            "users": {"user": unique("user")},
            "webhooks": {"id": self.seed_delivery()},
            "harnesses": {"id": harness["id"], "name": PACKAGE},
            "keys": {"name": ok(self.api.post("/v1/keys", json={"name": unique("key"), "role": "viewer"}))["name"]},
            "responses": {"id": response["id"]},
            "sessions": {"id": session_id},
            "traces": {"id": self.run("hi")["metadata"]["session_id"]},
            "shares": {"id": share["id"], "file_id": artifact["id"]},
            "files": {"id": upload["id"]},
            "containers": {"id": artifact["container_id"], "file_id": artifact["id"]},
        }
        other = self.run("MOCK:write", harness="builtin")
        (artifact,) = self.api.files(other).values()
        upload = self.api.upload("in.txt", b"hello")
        self.uploads.add(upload["id"])
        self.real_for_openai = {
            "responses": {"id": other["id"]},
            "files": {"id": upload["id"]},
            "containers": {"id": artifact["container_id"], "file_id": artifact["id"]},
        }
        self.real_by_operation = self.seed_question()

    def seed_question(self):
        """Messages stay queued behind it, so that no generated one runs."""
        harness = Kube("team-b").harness(keepModelCalls={"hours": 1})
        asked = self.api.run(call("ask_user", kind="text", prompt="Which?"), harness=harness, expect="incomplete")
        session_id, path = asked["metadata"]["session_id"], f"/v1/responses/{asked['id']}"
        self.sessions.add(session_id)
        self.applied_harness = ok(self.api.get(f"/v1/harnesses/{harness}"))["id"]
        message = ok(self.api.post(f"{path}/messages", json={"input": "hi"}))
        (kept, *_) = ok(self.api.get(f"{path}/model_calls"))["model_calls"]
        return {
            "createMessage": {"id": asked["id"]},
            "listMessages": {"id": session_id},
            "deleteMessage": {"id": session_id, "message_id": message["id"]},
            "listModelCalls": {"id": asked["id"]},
            "getModelCall": {"id": asked["id"], "call_id": kept["id"]},
        }

    def seed_automation(self):
        """Their tasks fail at once, and need no Pod."""
        kube, template = Kube("team-b"), {"input": "hi", "continues": "absent", "failIfBlocked": True}
        batch = apply_batch(kube, template, items=items("a"))
        await_batch(kube, batch, "Failed")
        trigger = Trigger(kube, self.api, template, webhook={})
        trigger.await_end(trigger.send({})["firing"])
        return {
            "batches": {"name": batch, "action": "retry"},
            "triggers": {"namespace": kube.namespace, "name": trigger.name, "action": "resume"},
        }

    def seed_environment(self):
        environment = Environment(self.api, {"a/b": b"hello"})
        self.environments.add(environment.id)
        return {"id": environment.id, "path": "a/b", "version": environment.build()["version"]}

    def seed_memory(self, upload):
        memory = Memory(self.api)
        self.memories.add(memory.id)
        record = memory.remember("hello", content=[{"type": "file", "file": upload}], attributes={"standing": True})
        grant = memory.grant("group:runner", "read")
        return {"id": memory.id, "record_id": record["id"], "index": 0, "grant_id": grant["id"]}

    def seed_delivery(self):
        kube = Kube("team-b")
        kube.await_task(kube.task(cancel=True, notify=[webhook(kube, "http://127.0.0.1/")]), "Cancelled")
        return ok(self.api.get("/v1/webhooks/deliveries"))["deliveries"][0]["id"]

    def run(self, text, harness=BASES[0]):
        response = ok(self.api.submit(text, harness=harness))
        self.sessions.add(response["metadata"]["session_id"])
        assert response["status"] == "completed", response
        return response

    def aim(self, case, number, mode):
        """Points two cases in three at real objects, which generated ids never name."""
        name, is_real = name_of(case.operation), number % 3 != 2
        if is_real and case.path_parameters:
            door, kind = re.match(r"(/openai)?/v1/(\w+)", case.operation.path).groups()
            real = self.real_by_operation.get(name) or (self.real | self.real_for_openai if door else self.real)[kind]
            case.path_parameters = {key: real[key] for key in case.path_parameters}
        if is_real and name == "checkEnvironmentPackage":
            case.query = {"manager": "pip", "spec": "greeter"}
        if not isinstance(case.body, dict):
            return
        if is_real and name in PLAIN_BODIES:
            case.body = {**case.body, **PLAIN_BODIES[name]}
        if is_real and name == "createEnvironment":
            case.body["name"] = unique("env")
        if is_real and name in ("createHarness", "replaceHarness") and isinstance(case.body.get("base"), str):
            case.body = {**case.body, "base": BASES[0], "environment": None}
        if is_real and name == "createUserToken":
            case.body = {**case.body, "harness": None}
        if name == "createBatch":
            # Suspended, so that no generated task runs. Generated names and templates are seldom valid.
            plain = {"name": None, "template": {"input": "hi"}} if is_real else {}
            case.body = {**case.body, **plain, "suspend": True}
        if name in TASKS:
            self.ration(case, may_run=mode.is_positive and self.tasks[name] < MAX_TASKS)

    def ration(self, case, may_run):
        """No task runs on a fuzzed harness, whose MCP servers could be anywhere."""
        metadata = case.body.get("metadata")
        # Metadata of any other type is refused.
        if metadata is None or isinstance(metadata, dict):
            harness = BASES[0] if may_run else "no-such-harness"
            case.body = {**case.body, "metadata": {**(metadata or {}), "harness_id": harness}}
        if may_run:
            # Generated values of these name nothing, and the task would be refused.
            for field in ("model", "previous_response_id", "branch"):
                case.body.pop(field, None)
            for header in ("Idempotency-Key", "Last-Event-ID"):
                case.headers.pop(header, None)
            # So that both forms of the answer are checked.
            case.body["stream"] = self.tasks[name_of(case.operation)] % 2 == 1

    def send(self, case):
        name = name_of(case.operation)
        key = {"Authorization": self.api.headers["Authorization"]}
        reply = case.call(session=self.http, headers=key, timeout=60)
        if reply.status_code == 200 and name in TASKS:
            self.tasks[name] += 1
            self.sessions.update(re.findall(r'"session_id": ?"(hsess\w+)"', reply.text))
        if reply.status_code == 200 and name.startswith("createUpload"):
            self.uploads.add(reply.json()["id"])
        if reply.status_code == 200 and name == "createBatch":
            self.batches.add(reply.json()["name"])
        if reply.status_code == 200 and name == "createEnvironment":
            self.environments.add(reply.json()["id"])
        if reply.status_code == 200 and name == "createMemory":
            self.memories.add(reply.json()["id"])
        if reply.status_code == 200 and name == "createKey":
            self.keys.add(reply.json()["name"])
        assert reply.status_code < 500 or (name, reply.status_code) == (PREVIEW, 501), (
            f"{reply.status_code} {reply.text}\n{case.as_curl_command()}"
        )
        case.validate_response(reply, checks=CHECKS)
        return reply.status_code

    def fuzz(self, operation):
        """The statuses that the operation answered with."""
        statuses = set()
        for mode in GenerationMode:
            for number, case in enumerate(generate(operation, mode)):
                self.aim(case, number, mode)
                statuses.add(self.send(case))
        return statuses


def generate(operation, mode):
    """Cases are drawn before any is sent: requests change the server, so they cannot be replayed or shrunk."""
    cases = []

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=EXAMPLES_WITH_BODY if operation.body else EXAMPLES,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        database=None,
        deadline=None,
    )
    @hypothesis.given(operation.as_strategy(generation_mode=mode))
    def draw(case):
        cases.append(case)

    draw()
    return cases


@pytest.fixture
def fuzzer(other_api):
    def harnesses():
        return {harness["id"] for harness in ok(other_api.get("/v1/harnesses"))["harnesses"]}

    with requests.Session() as http:
        http.trust_env = False
        before, fuzzer = harnesses(), Fuzzer(other_api, http)
        yield fuzzer
    made = {
        "sessions": fuzzer.sessions,
        "files": fuzzer.uploads,
        "keys": fuzzer.keys,
        "batches": fuzzer.batches,
        "environments": fuzzer.environments,
        "memories": fuzzer.memories,
        "harnesses": harnesses() - before - {fuzzer.applied_harness},
    }
    replies = [other_api.delete(f"/v1/{kind}/{each}") for kind, ids in made.items() for each in ids]
    assert [reply.text for reply in replies if reply.status_code not in (200, 404)] == []
    Kube("team-b").clear()
    eventually(lambda: harnesses() == before)


@pytest.mark.alone
@pytest.mark.slow
@pytest.mark.timeout(600)
def test_generated_requests_get_documented_answers(fuzzer, anyone, subtests):
    # The key is always the real one, so that cases get past authentication.
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    schema = schemathesis.openapi.from_dict(ok(anyone.get("/v1/openapi.json")), config=config)
    schema.config.update(base_url=str(anyone.base_url))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert {name_of(operation) for operation in operations} >= {*LEFT_OUT, PREVIEW, *TASKS, *REMOVALS}
    fuzzer.seed()

    for operation in sorted(operations, key=rank):
        name = name_of(operation)
        if name not in LEFT_OUT:
            with subtests.test(name):
                # Refusals alone would leave the schema of the real answer unchecked.
                statuses = fuzzer.fuzz(operation)
                assert name in FOREIGN or (501 if name == PREVIEW else 200) in statuses
