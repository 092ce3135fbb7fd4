"""API keys, ServiceAccount tokens and OIDC tokens, their roles, and the audit log."""

import base64
import datetime
import hashlib
import json
import os
import re
import time

from support import eventually, unique
from support.credentials import as_key
from support.kube import Kube
from support.stack import operator_log
from support.stand_ins import oidc_token
from support.uhp import Uhp, ok, refusal

OPEN_TO_ALL = ("/healthz", "/readyz", "/v1/uhp", "/v1/openapi.json", "/v1/shares/", "/v1/auth", "/.well-known/")


def role_of(token, tenant=None):
    """Found by requests that change nothing."""
    with Uhp(token) as client:
        client.headers.update({"Uhpop-Tenant": tenant} if tenant else {})
        tries = {
            "admin": ("DELETE", "/v1/harnesses/x"),
            "runner": ("DELETE", "/v1/files/x"),
            "viewer": ("GET", "/v1/files/x"),
        }
        statuses = {role: client.request(*request).status_code for role, request in tries.items()}
    assert set(statuses.values()) <= {401, 403, 404}, statuses
    return next((role for role, status in statuses.items() if status == 404), None)


def test_every_route_needs_a_credential_and_its_role(kube, anyone):
    (_, viewer), (_, runner) = as_key(kube, role="viewer"), as_key(kube, role="runner")
    tried = 0
    for template, operations in ok(anyone.get("/v1/openapi.json"))["paths"].items():
        for method in () if template.startswith(OPEN_TO_ALL) else operations:
            # A webhook's signature is its credential.
            if operations[method]["operationId"] == "receiveWebhook":
                continue
            path = re.sub(r"\{\w+\}", "x", template)
            refusal(anyone.request(method, path), 401, "missing_credential")
            is_for_admins = path.startswith(("/v1/keys", "/v1/responses/x/model_calls")) or (
                method != "get" and path.startswith(("/v1/harnesses", "/v1/environments", "/v1/triggers/x/x/actions"))
            )
            # The tools of /mcp check the role themselves, and the other two only read.
            is_write = (method != "get" and not path.endswith(("/mcp", "/recall", "/graph"))) or path.endswith("/share")
            refused = [client.request(method, path).status_code == 403 for client in (viewer, runner)]
            assert refused == [is_write or is_for_admins, is_for_admins], (method, path)
            tried += 1
    assert tried >= 36
    assert refusal(viewer.submit(), 403, "insufficient_scope")["type"] == "permission_error"
    assert viewer.read(runner.run())["status"] == "completed"


def test_a_key_may_come_from_a_secret_manager(kube):
    managed = unique("from-a-vault")
    kube.secret(unique(), use="api-key", key=f"{managed}\n", role="runner")
    assert eventually(lambda: role_of(managed) == "runner")


def test_a_key_that_two_tenants_have_is_listed_as_unusable(kube, api):
    key, name = unique("copied"), unique("key")
    other = Kube(({"team-a", "team-b"} - {kube.namespace}).pop())

    def state():
        problems = [each["problem"] for each in ok(api.get("/v1/keys"))["keys"] if each["name"] == name]
        return role_of(key), problems

    kube.secret(name, use="api-key", key=key, role="runner")
    eventually(lambda: state() == ("runner", [None]))
    other.secret(name, use="api-key", sha256=hashlib.sha256(key.encode()).hexdigest().upper())
    try:
        eventually(lambda: state() == (None, ["another tenant has the same key"]))
    finally:
        other("delete", "secret", name)
    eventually(lambda: state() == ("runner", [None]))


def test_a_key_expires(kube):
    key = unique("short-lived")
    expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=4)
    kube.secret(unique(), use="api-key", key=key, role="runner", expires=expiry.isoformat())
    eventually(lambda: role_of(key) == "runner")
    eventually(lambda: role_of(key) is None)
    assert datetime.datetime.now(datetime.UTC) >= expiry


def test_a_service_account_has_the_role_that_rbac_gives_it(kube):
    name, home = unique("product"), Kube("uhp-mock")

    def grant(verb, resource):
        rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name}}
        rule = {"apiGroups": ["uhp-operator.dev"], "resources": [resource], "verbs": [verb]}
        kube.apply({**rbac, "kind": "Role", "rules": [rule]})
        subjects = [{"kind": "ServiceAccount", "name": name, "namespace": each.namespace} for each in (kube, home)]
        kube.apply({**rbac, "kind": "RoleBinding", "roleRef": {"kind": "Role", "name": name}, "subjects": subjects})

    def token(owner, *options):
        return owner("create", "token", name, *options).stdout.strip()

    for owner in (kube, home):
        owner.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
    inside, outside = (token(owner, "--audience", "uhp-operator") for owner in (kube, home))
    assert role_of(inside) is None
    grant("get", "harnesstasks")
    eventually(lambda: role_of(inside) == "viewer")
    grant("create", "harnesstasks")
    eventually(lambda: role_of(inside) == "runner")
    Uhp(inside).run()
    other = ({"team-a", "team-b"} - {kube.namespace}).pop()
    assert [role_of(outside, kube.namespace), role_of(outside), role_of(inside, other)] == ["runner", None, None]
    assert role_of(token(kube)) is None, "that token is for the API server"
    home("delete", "serviceaccount", name)
    eventually(lambda: role_of(outside, kube.namespace) is None)


def test_an_oidc_token_acts_in_the_tenant_of_its_group(kube, api):
    member = oidc_token(groups=[kube.namespace, "x"])
    assert role_of(member) == "admin"
    assert api.read(Uhp(member).run())["status"] == "completed"


def test_an_oidc_token_for_several_tenants_must_name_one():
    auditor = oidc_token(groups="auditors")
    assert "team-a, team-b" in refusal(Uhp(auditor).get("/v1/sessions"), 400, "invalid_input")["message"]
    assert [role_of(auditor, tenant) for tenant in ("team-a", "team-b", "default")] == ["viewer", "viewer", None]


def test_an_issuers_new_signing_key_is_picked_up(kube):
    assert role_of(oidc_token(groups=[kube.namespace])) == "admin"
    rotated = oidc_token(unique(), groups=[kube.namespace])
    eventually(lambda: role_of(rotated) == "admin")


def test_every_wrong_token_gets_the_same_answer(kube):
    def encoded(fields):
        return base64.urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")

    groups, now = [kube.namespace], int(time.time())
    (head, claims, _), signature = oidc_token(groups=groups).split("."), oidc_token().split(".")[2]
    wrong = [
        "no-such-key",
        oidc_token(groups=["strangers"]),
        oidc_token(groups=groups, aud="another"),
        oidc_token(groups=groups, iss="http://another.test"),
        oidc_token(groups=groups, exp=now - 60),
        oidc_token(groups=groups, nbf=now + 600),
        f"{head}.{claims}.{signature}",
        f"{encoded({'alg': 'none'})}.{claims}.",
        f"{head}.{encoded({'sub': f'system:serviceaccount:{kube.namespace}:default'})}.{signature}",
    ]
    errors = [refusal(Uhp(token).get("/v1/sessions"), 401, "invalid_credential") for token in wrong]
    assert all(error == errors[0] for error in errors)


def test_the_audit_log_says_who_did_what_and_holds_no_credential(kube):
    (name, runner), request = as_key(kube, role="runner"), unique("request")
    response = ok(runner.submit("MOCK:write", headers={"X-Request-Id": request}))
    runner.download(runner.files(response)["out.txt"])
    runner.delete("/v1/harnesses/builtin")
    entries = operator_log(target="audit", principal=f"key:{name}", tenant=kube.namespace, role="runner")
    assert [(entry["method"], entry["path"].split("/")[2], entry["status"]) for entry in entries] == [
        ("POST", "responses", 200),
        ("GET", "containers", 200),
        ("DELETE", "harnesses", 403),
    ]
    [admission] = operator_log(target="audit", response=response["id"])
    assert admission["span"]["request_id"] == entries[0]["request_id"] == request
    task = kube.task()
    assert eventually(lambda: operator_log(target="audit", task=task))[0]["manager"] == "kubectl"
    log = json.dumps(operator_log())
    assert not any(secret in log for secret in (f"{name}!", os.environ["UHP_API_KEY"], os.environ["UHP_PROVIDER_KEY"]))
