"""One tenant's objects do not exist for another. tests/tools checks that the document has the router's routes."""

import re

from support import unique
from support.automation import Trigger, apply_batch, items
from support.uhp import citations, ok, refusal, with_files

# A share is open to all. The other two are tried in test_users.py and test_webhooks.py.
LEFT_OUT = ("/v1/shares/", "/v1/users/", "/v1/webhooks/")


def test_every_route_with_an_id_is_404_to_another_tenant(kube, api, other_api, create_harness):
    bundle = [{"name": "s", "content": "x" * 9000}]
    harness, upload = ok(create_harness(skills=bundle)), api.upload("a", b"a")
    response = api.run("MOCK:write", harness=harness["id"])
    session, citation = response["metadata"]["session_id"], citations(response)["out.txt"]
    ids = {
        "harnesses": [harness["id"], "s"],
        "keys": [kube.secret(unique("key"), use="api-key", sha256="0")],
        "responses": [response["id"]],
        "sessions": [session],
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
        for method in operations.keys() & {"get", "post", "put", "delete"}:
            body = {"input": "hi", "metadata": {"harness_id": "codex"}} if "handoff" in path else {}
            reply = other_api.request(method, path, json=body)
            assert reply.status_code == 404, (method, template)
            assert reply.json()["error"]["code"] != "uhpop_route_not_found"
            tried += 1
    assert tried >= 43

    refusal(other_api.submit(after=response), 404, "response_not_found")
    refusal(other_api.submit(harness=harness["id"]), 404, "harness_not_found")
    refusal(other_api.submit(with_files("hi", {"type": "input_file", "file_id": upload["id"]})), 404, "file_not_found")
    stolen = other_api.post("/v1/harnesses", json={"base": "codex", "skills": harness["skills"]})
    refusal(stolen, 422, "invalid_input")
    assert session not in other_api.get("/v1/sessions", params={"harness": harness["id"]}).text
    assert api.read(response) == response
