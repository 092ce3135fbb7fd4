"""Tenants that are added, limited and removed by the chart's values while the operator runs."""

import hashlib
import json
from types import SimpleNamespace

import pytest

from support import ROOT, eventually, unique
from support.kube import Kube, condition, run
from support.stack import OPERATOR, SYSTEM, chart_values, helm_values, upgrade
from support.stand_ins import HOST, URL
from support.uhp import Uhp, answer, ok, refusal, whole

pytestmark = pytest.mark.alone


def test_one_entry_onboards_a_tenant_with_its_limits_and_disturbs_no_turn(api):
    name, key = unique("team"), unique("key")
    entry = {
        "namespace": name,
        "models": ["gpt-*"],
        "allowedHosts": ["*.example"],
        "tasksPerMinute": 2,
        "budget": {"month": {"tokens": 500}},
        "access": {"viewer": [{"kind": "Group", "name": "readers"}]},
        "apiAccess": {"runner": [{"kind": "ServiceAccount", "name": "default", "namespace": name}]},
        "apiKeys": [{"name": "ci", "sha256": hashlib.sha256(key.encode()).hexdigest(), "role": "runner"}],
        "defaultHarness": {"egress": {"hosts": [f"{HOST}:8082"]}},
    }
    tenants = helm_values()["tenants"]
    run("kubectl", "create", "namespace", name)
    kube, newcomer, [operator] = Kube(name), Uhp(key), SYSTEM.items("pods", *OPERATOR)
    stream = api.run_streamed("MOCK:count<<60>>")
    events = [next(stream)]
    try:
        with chart_values({"tenants": [*tenants, entry]}):
            eventually(lambda: newcomer.get("/v1/harnesses/builtin").is_success)
            first = newcomer.shell(f"curl -s {URL}/hello")
            assert (first["model"], kube.get("networkpolicy", "uhp-operator-sessions")["kind"]) == (
                "gpt-5.4",
                "NetworkPolicy",
            )
            assert first["metadata"]["uhpop_refusals"][0]["reason"] == "the platform does not allow its host"
            assert "beyond the platform's hosts" in str(kube.get("uhph", "builtin")["status"]["notHonoured"])
            assert "does not allow" in refusal(newcomer.submit(model="mock-chat"), 422, "model_unavailable")["message"]
            Uhp(kube("create", "token", "default", "--audience", "uhp-operator").stdout.strip()).run(after=first)
            can = {"--as=x --as-group=readers get": "yes", f"--as=system:serviceaccount:{name}:default create": "no"}
            assert {who: kube("auth", "can-i", *who.split(), "uhpt", check=False).stdout.strip() for who in can} == can

            limited = newcomer.submit()
            refusal(limited, 429, "rate_limited")
            assert 0 < int(limited.headers["retry-after"]) <= 60
            waiting = kube.task("MOCK:loop")
            kube.await_task(waiting, "RateLimited")
            upgrade({"tenants": [*tenants, {**entry, "tasksPerMinute": 0}]}, "--reuse-values")
            stopped = kube.await_task(waiting, "BudgetExhausted")
            assert "tenant's budget of 500 tokens a month" in condition(stopped, "Succeeded")["message"]
            refusal(newcomer.submit(), 429, "quota_exhausted")
            assert ok(newcomer.get("/v1/usage?group_by="))["data"][0]["model_calls"] == 5

            # The spent budget stays off, or it could end the task before the suspension does.
            unlimited = {**entry, "budget": {}, "tasksPerMinute": 0}
            upgrade({"tenants": [*tenants, unlimited]}, "--reuse-values")
            running = eventually(lambda: ok(newcomer.submit("MOCK:slow", background=True)))
            upgrade({"tenants": [*tenants, {**unlimited, "suspend": True, "cancelOnSuspend": True}]}, "--reuse-values")
            newcomer.finish(running, "cancelled")
            assert "tenant is suspended" in refusal(newcomer.submit(), 503, "harness_unavailable")["message"]
        eventually(lambda: newcomer.get("/v1/sessions").status_code == 401 and not kube.items("pods"))
    finally:
        run("kubectl", "delete", "namespace", name, "--wait=false")
    eventually(lambda: not kube.get("namespace", name))
    assert answer(whole(events + list(stream))).split() == [str(number) for number in range(60)]
    assert SYSTEM.items("pods", *OPERATOR)[0]["status"]["containerStatuses"] == operator["status"]["containerStatuses"]


def test_an_upgrade_warns_of_a_tenant_that_it_drops():
    [first, second] = helm_values()["tenants"]
    notes = upgrade({"tenants": [first]}, "--reuse-values", "--dry-run=server")
    assert f"WARNING: '{second['namespace']}' is no longer a tenant" in notes


@pytest.fixture(scope="module")
def edited_tenant():
    """What two groups may read, and what the doctor says, after one upgrade."""
    [first, second] = helm_values()["tenants"]
    access = {"admin": [{"kind": "Group", "name": "leads"}], "runner": [{"kind": "Group", "name": "staff"}]}

    def may_read(group):
        ask = ("auth", "can-i", "--as=x", f"--as-group={group}", "get")
        things = (["pods"], ["pods", "--subresource=log"], ["events"])
        return [Kube(first["namespace"])(*ask, *what, check=False).stdout.strip() for what in things]

    with chart_values({"tenants": [first | {"access": access, "allowedHosts": ["*", "https://a.test"]}, second]}):
        admin, runner = map(may_read, ["leads", "staff"])
        return SimpleNamespace(admin=admin, runner=runner, doctor=run("uhpctl", "doctor", check=False).stdout)


def test_only_an_admin_reads_what_pods_did(edited_tenant):
    assert edited_tenant.admin == ["yes"] * 3
    assert edited_tenant.runner == ["no"] * 3


def test_doctor_names_a_malformed_allowed_host(edited_tenant):
    assert "'https://a.test' in allowedHosts" in edited_tenant.doctor


def test_a_tenant_is_a_release_of_its_own_that_only_the_platform_can_change(api):
    name, key = unique("team"), unique("key")
    kube, newcomer, grant = Kube(name), Uhp(key), f"uhp-operator-tenants-{name}"
    tenant = {
        "namespace": name,
        "models": ["gpt-*"],
        "access": {"admin": [{"kind": "Group", "name": "leads"}]},
        "apiKeys": [{"name": "ci", "sha256": hashlib.sha256(key.encode()).hexdigest(), "role": "runner"}],
    }

    def release(**changes):
        values = json.dumps({"tenant": tenant | changes})
        run("helm", "upgrade", "-i", name, ROOT / "charts/uhp-tenant", "-n", "uhp-system", "-f", "-", stdin=values)

    run("kubectl", "create", "namespace", name)
    try:
        release()
        eventually(lambda: newcomer.get("/v1/harnesses/builtin").is_success)
        first = newcomer.run()
        assert first["model"] == "gpt-5.4"
        assert f"Tenant {name} has 1 of 1 harnesses ready" in run("uhpctl", "doctor", check=False).stdout
        # What its release leaves out comes from the operator's tenantDefaults.
        limited = kube.harness(pod={"resources": {"limits": {"memory": "1Ti"}}})
        assert "at most 16Gi" in condition(kube.get("uhph", limited), "Ready")["message"]

        ask = ("auth", "can-i", "--as=x", "--as-group=leads")
        assert SYSTEM(*ask, "update", f"configmap/{grant}", check=False).stdout.strip() == "no"
        forged = SYSTEM.get("configmap", grant)
        forged["data"]["tenant.yaml"] = forged["data"]["tenant.yaml"].replace("gpt-*", "'*'")
        kube.apply(forged | {"metadata": {"name": grant, "labels": forged["metadata"]["labels"]}})
        # Neither that copy nor a mistake in the real one changes its limits, or anyone else's.
        SYSTEM("patch", "configmap", grant, "-p", '{"data": {"tenant.yaml": "version: 9"}}')
        assert f"ConfigMap {grant} cannot be read" in run("uhpctl", "doctor", check=False).stdout
        refusal(newcomer.submit(model="mock-chat"), 422, "model_unavailable")
        api.run()

        SYSTEM("delete", "configmap", grant)
        release(models=["*"])
        eventually(lambda: newcomer.submit(model="mock-chat", after=first).is_success)
        run("helm", "uninstall", name, "-n", "uhp-system")
        eventually(lambda: newcomer.get("/v1/sessions").status_code == 401 and not kube.items("pods"), 90)
    finally:
        run("helm", "uninstall", name, "-n", "uhp-system", "--ignore-not-found")
        run("kubectl", "delete", "namespace", name, "--wait=false")
