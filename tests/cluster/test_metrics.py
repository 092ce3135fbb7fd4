"""What Prometheus sees."""

import re
import time

import pytest

from support import ROOT, eventually, mark
from support.stack import operator_metric, operator_metrics

pytestmark = pytest.mark.alone


def test_a_task_is_counted(kube, api):
    def figures():
        return [
            operator_metric("uhp_tasks_total", tenant=kube.namespace, base="builtin", outcome="completed"),
            operator_metric("uhp_tokens_total", tenant=kube.namespace, kind="input"),
            operator_metric("uhp_model_calls_total", result="ok"),
            operator_metric("uhp_task_stage_seconds_count", stage="first_output"),
            operator_metric("uhp_http_requests_total", route="/v1/responses", code="200"),
        ]

    before = figures()
    api.run("MOCK:write", harness="builtin")
    eventually(lambda: [now - then for now, then in zip(figures(), before, strict=True)] == [1, 200, 2, 1, 1])


def test_no_label_comes_from_a_tenant(kube, api):
    word = mark().lower()
    api.run(harness=kube.harness("builtin", name=word))
    api.get(f"/v1/{word}")
    assert word not in operator_metrics().lower()


def test_the_charts_queries_name_real_metrics(api):
    api.run(harness="builtin")
    queries = "".join(path.read_text() for path in (ROOT / "charts/uhp-operator/monitoring").iterdir())
    queried = {re.sub("_(total|bucket)$", "", name) for name in re.findall(r"uhp_\w+", queries)}
    # These appear with their first count.
    assert queried - set(re.findall(r"# TYPE (\w+)", operator_metrics())) <= {
        "uhp_reconcile_errors",
        "uhp_refused_tasks",
        "uhp_network_isolated",
    }


def test_an_operator_at_rest_writes_nothing():
    def is_quiet():
        def writes():
            return sum(
                operator_metric("uhp_kubernetes_requests_total", method=verb)
                for verb in ("POST", "PUT", "PATCH", "DELETE")
            )

        before = writes()
        time.sleep(6)  # longer than any of its periods
        return writes() == before

    eventually(is_quiet)
