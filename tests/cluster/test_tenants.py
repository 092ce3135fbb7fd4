"""One tenant's objects do not exist for another. tests/tools checks that the document has the router's routes."""

import re

from support import unique
from support.automation import Trigger, apply_batch, items
from support.environments import Environment
from support.memories import FITTING_BODY, Memory
from support.uhp import citations, ok, refusal, with_files

# A share is open to all. The other two are tried in test_users.py and test_webhooks.py.
LEFT_OUT = ("/v1/shares/", "/v1/users/", "/v1/webhooks/")


def test_every_route_with_an_id_is_404_to_another_tenant(kube, api, other_api, create_harness, request):
    bundle = [{"name": "s", "content": "x" * 9000}]
    harness, upload = ok(create_harness(skills=bundle)), api.upload("a", b"a")
    response = api.run("MOCK:write", harness=harness["id"])
    session, citation = response["metadata"]["session_id"], citations(response)["out.txt"]
    environment, memory = Environment(api, {"1": b"a"}), Memory(api)
    request.addfinalizer(environment.__exit__)
    request.addfinalizer(memory.__exit__)
    memory.grant("group:member", "read", "write", "create", "delete")
    ids = {
        "environments": [environment.id, "1"],
        "memories": [memory.id, memory.remember("a")["id"], "0"],
        "harnesses": [harness["id"], "s"],
        "keys": [kube.secret(unique("key"), use="api-key", sha256="0")],
        "responses": [response["id"], "mcall_x"],
        "sessions": [session, "umsg_x"],
        "traces": [session],
        "files": [upload["id"]],
        "containers": [citation["container_id"], citation["file_id"]],
        "models": [harness["id"]],
        "batches": [apply_batch(kube, "hi", items=items("a"), suspend=True), "cancel"],
        "triggers": [
            kube.namespace,
            Trigger(kube, api, "hi", "Suspended", schedule={"cron": "@daily"}, suspend=True).name,
            "resume",
        ],
    }
    routes = ok(api.get("/v1/openapi.json"))["paths"]
    tried = 0
    for template, operations in routes.items():
        if "{" not in template or template.startswith(LEFT_OUT):
            continue
        path = re.sub(r"\{\w+\}", "{}", template).format(*ids[template.removeprefix("/openai").split("/")[2]])
        for method in operations.keys() & {"get", "post", "put", "patch", "delete"}:
            body = {"input": "hi", "metadata": {"harness_id": "codex"}} if "handoff" in path else {}
            body = FITTING_BODY if path.startswith(("/v1/environments", "/v1/memories")) else body
            reply = other_api.request(method, path, json=body)
            assert reply.status_code == 404, (method, template)
            assert reply.json()["error"]["code"] != "uhpop_route_not_found"
            tried += 1
    assert tried >= 74

    refusal(other_api.submit(after=response), 404, "response_not_found")
    refusal(other_api.submit(harness=harness["id"]), 404, "harness_not_found")
    refusal(other_api.submit(with_files("hi", {"type": "input_file", "file_id": upload["id"]})), 404, "file_not_found")
    stolen = other_api.post("/v1/harnesses", json={"base": "codex", "skills": harness["skills"]})
    refusal(stolen, 422, "invalid_input")
    assert session not in other_api.get("/v1/sessions", params={"harness": harness["id"]}).text
    assert api.read(response) == response
