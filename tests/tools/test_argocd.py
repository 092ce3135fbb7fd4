"""The health checks for Argo CD, in the Lua 5.1 that it runs."""

import pytest
import yaml
from lupa.lua51 import LuaRuntime

from test_chart import ROOT

CHECKS = yaml.safe_load((ROOT / "charts/uhp-operator/argocd/argocd-cm.yaml").read_text())["data"]


@pytest.mark.parametrize(
    ("kind", "conditions", "expected"),
    [
        ("Harness", None, "Progressing"),
        ("Harness", ["Ready True Ready", "NetworkIsolated False NotEnforced"], "Healthy"),
        ("Harness", ["Ready False SecretNotFound", "Reconciling True SecretNotFound"], "Progressing"),
        ("Harness", ["Ready False UnknownBase", "Stalled True UnknownBase"], "Degraded"),
        ("Harness", ["Ready False Suspended"], "Suspended"),
        ("HarnessTask", None, "Progressing"),
        ("HarnessTask", ["Succeeded Unknown Running"], "Progressing"),
        ("HarnessTask", ["Succeeded True Completed"], "Healthy"),
        ("HarnessTask", ["Succeeded False InputRequired"], "Suspended"),
        ("HarnessTask", ["Succeeded False ProviderError"], "Degraded"),
        ("HarnessTask", ["Succeeded False NothingFailed"], "Healthy"),
        ("HarnessTrigger", ["Ready True Ready"], "Healthy"),
        ("HarnessTrigger", ["Ready False Suspended"], "Suspended"),
        ("HarnessTrigger", ["Ready False Paused", "Stalled True Paused"], "Degraded"),
    ],
)
def test_health(kind, conditions, expected):
    lua, resource = LuaRuntime(), {"metadata": {"generation": 1}}
    if conditions:
        listed = [dict(zip(("type", "status", "reason"), each.split(), strict=True)) for each in conditions]
        resource["status"] = {"observedGeneration": 1, "conditions": listed}
    lua.globals().obj = lua.table_from(resource, recursive=True)
    assert lua.execute(CHECKS[f"resource.customizations.health.uhp-operator.dev_{kind}"]).status == expected


@pytest.mark.parametrize(
    ("generation", "phase", "expected"),
    [
        (1, "Running", "Progressing"),
        (1, "Completed", "Healthy"),
        (1, "Failed", "Degraded"),
        (2, "Failed", "Progressing"),
    ],
)
def test_a_batchs_health(generation, phase, expected):
    lua, resource = (
        LuaRuntime(),
        {"metadata": {"generation": generation}, "status": {"observedGeneration": 1, "phase": phase}},
    )
    lua.globals().obj = lua.table_from(resource, recursive=True)
    assert lua.execute(CHECKS["resource.customizations.health.uhp-operator.dev_HarnessBatch"]).status == expected
