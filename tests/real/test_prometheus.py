"""The chart's alerts in a running Prometheus, which scrapes the operator."""

import httpx
import pytest
import yaml

from support import ROOT, eventually
from support.kube import run
from support.stack import SYSTEM, chart_values, failing_blob_store, operator_killed

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def firing(host_server):
    """Gives each firing alert's name and tenant. No alert waits for its `for`, which takes minutes."""
    run(ROOT / "hack/install-tools", "prometheus", seconds=600)
    server = host_server("prometheus")
    rules = yaml.safe_load((ROOT / "charts/uhp-operator/monitoring/rules.yaml").read_text())
    for rule in rules["groups"][0]["rules"]:
        rule.pop("for", None)
    target = f"{SYSTEM.get('service', 'uhp-operator-broker')['spec']['clusterIP']}:9090"
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [{"job_name": "uhp-operator", "static_configs": [{"targets": [target]}]}],
    }
    for name, content in {"rules.yaml": rules, "settings.yaml": settings}.items():
        (server.folder / name).write_text(yaml.safe_dump(content))
    options = [
        "--config.file=settings.yaml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={server.address}:{server.port}",
    ]
    server.start(["prometheus", *options], "/-/ready")

    def ask(path):
        return httpx.get(f"{server.url}/api/v1/{path}", trust_env=False).json()["data"]

    eventually(lambda: ask("query?query=uhp_leader")["result"])
    return lambda: {(alert["labels"]["alertname"], alert["labels"].get("tenant")) for alert in ask("alerts")["alerts"]}


def test_failing_tasks_a_failing_provider_and_failing_checkpoints(firing, api):
    latest = api.shell("echo a > a.txt")
    assert not {name for name, _ in firing()} & {"UhpTasksFailing", "UhpProviderFailing", "UhpCheckpointsFailing"}
    for _ in range(7):
        latest = api.run("MOCK:500", after=latest, expect="failed")
    with failing_blob_store("team-a"):
        api.shell("echo b > b.txt", after=latest, expect="failed")
    wanted = {("UhpTasksFailing", "team-a"), ("UhpProviderFailing", None), ("UhpCheckpointsFailing", "team-a")}
    eventually(lambda: wanted <= firing())
    assert ("UhpTasksFailing", "team-b") not in firing()


def test_a_queue_a_short_pool_and_an_open_network(firing, api):
    values = {
        "tenants": [{"namespace": "team-a", "maxPods": 1}, {"namespace": "team-b"}],
        "networkPolicy": {"enabled": False},
    }
    with chart_values(values):
        running = [api.start("MOCK:slow") for _ in range(2)]
        names = ["UhpTasksQueued", "UhpPoolShort", "UhpNetworkPolicyNotEnforced"]
        eventually(lambda: {(name, "team-a") for name in names} <= firing())
        for response in running:
            api.cancel(response)


def test_an_operator_that_is_down(firing):
    eventually(lambda: ("UhpOperatorDown", None) not in firing())
    with operator_killed():
        eventually(lambda: ("UhpOperatorDown", None) in firing())
