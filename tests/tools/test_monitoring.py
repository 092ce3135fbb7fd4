"""The chart's alert rules and dashboard, checked with Prometheus's own tool."""

import json
import subprocess

import yaml

from test_chart import ROOT, of_kind, render

ALL = {name: {"enabled": True} for name in ("serviceMonitor", "rules", "dashboard")}


def promtool(folder, *arguments, **files):
    for name, content in files.items():
        (folder / name).write_text(yaml.safe_dump(content))
    done = subprocess.run(["promtool", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_monitor_finds_the_metrics_port():
    objects = render(monitoring=ALL)
    [monitor] = of_kind(objects, "ServiceMonitor")
    wanted, [endpoint] = monitor["spec"]["selector"]["matchLabels"], monitor["spec"]["endpoints"]
    services = [each for each in of_kind(objects, "Service") if wanted.items() <= each["metadata"]["labels"].items()]
    assert [
        port["port"] for each in services for port in each["spec"]["ports"] if port["name"] == endpoint["port"]
    ] == [9090]


def test_an_alert_fires_for_its_tenant_alone_and_each_is_explained(tmp_path):
    rules = of_kind(render(monitoring=ALL), "PrometheusRule")[0]["spec"]
    series = {
        'uhp_tasks_total{tenant="a",outcome="failed"}': "0+1x40",
        'uhp_tasks_total{tenant="b",outcome="failed"}': "0+1x40",
        'uhp_tasks_total{tenant="b",outcome="completed"}': "0+9x40",
    }
    fired = {
        "exp_labels": {"severity": "warning", "tenant": "a"},
        "exp_annotations": {
            "summary": "Over a fifth of the tasks of a fail.",
            "runbook_url": "docs/monitoring.md#uhptasksfailing",
        },
    }
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "alert_rule_test": [{"eval_time": "30m", "alertname": "UhpTasksFailing", "exp_alerts": [fired]}],
    }
    promtool(tmp_path, "test", "rules", "test", rules=rules, test={"rule_files": ["rules"], "tests": [case]})
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert [rule["alert"] for rule in rules["groups"][0]["rules"] if f"### {rule['alert']}\n" not in manual] == []


def test_every_query_of_the_dashboard_parses(tmp_path):
    [data] = [
        each["data"] for each in of_kind(render(monitoring=ALL), "ConfigMap") if "uhp-operator.json" in each["data"]
    ]
    queries = [
        target["expr"] for panel in json.loads(data["uhp-operator.json"])["panels"] for target in panel["targets"]
    ]
    rules = [
        {"record": f"q{index}", "expr": query.replace("$__rate_interval", "1m")} for index, query in enumerate(queries)
    ]
    assert rules
    promtool(tmp_path, "check", "rules", "rules", rules={"groups": [{"name": "panels", "rules": rules}]})
