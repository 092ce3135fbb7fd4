"""What each item of a batch costs the operator, in a small batch and in a large one."""

import time
from statistics import mean

from benchmarks.growth import operator_seconds
from benchmarks.probes import Rows, await_calm
from chaos import simulation
from support.automation import apply_batch, items
from support.kube import Kube
from support.stack import operator_metric
from support.uhp import Uhp

SIZES = (50, 5000)
PARALLELISM = 10
# More than the tenant has Pods, so that every measured item also pays for giving up an idle one.
WARM_UP = 200
# Before the large batch, and as many after it, so that both sizes meet a cluster that is as full on average.
SMALL_BATCHES = 8


def measure(api: Uhp, kube: Kube) -> Rows:
    with simulation.node():
        harness = kube.harness("claude-code", pod=simulation.ON_NODE)
        try:
            cost_of_each_item(api, kube, harness, WARM_UP)
            before = cost_in_small_batches(api, kube, harness)
            large = cost_of_each_item(api, kube, harness, SIZES[1])
            after = cost_in_small_batches(api, kube, harness)
        finally:
            kube.clear()
            simulation.delete_pods(kube.namespace)
            # Kubernetes would take minutes to collect them.
            kube("delete", "--raw", f"/apis/uhp-operator.dev/v1alpha1/namespaces/{kube.namespace}/harnesstasks")
    for index, (what, unit) in enumerate([("Operator CPU", " ms"), ("Calls to the API server", "")]):
        small = mean([before[index], after[index]])
        yield (
            f"{what} for each item of a batch of {SIZES[0]}, and of {SIZES[1]:,}",
            f"{small:.1f} and {large[index]:.1f}{unit} ({large[index] / small:.2f}); "
            f"the small ones {before[index]:.1f} before and {after[index]:.1f} after",
        )


def cost_in_small_batches(api: Uhp, kube: Kube, harness: str) -> list[float]:
    runs = [cost_of_each_item(api, kube, harness, SIZES[0]) for _ in range(SMALL_BATCHES)]
    return [mean(costs) for costs in zip(*runs, strict=True)]


def cost_of_each_item(api: Uhp, kube: Kube, harness: str, size: int) -> tuple[float, float]:
    await_calm()
    seconds, calls = operator_seconds(), operator_metric("uhp_kubernetes_requests_total")
    template = {"harness": harness, "input": simulation.script(), "instructions": "{{ item.name }}"}
    name = apply_batch(
        kube, template, items=items(*(f"repository-{number}" for number in range(size))), parallelism=PARALLELISM
    )
    while (phase := api.get(f"/v1/batches/{name}").json().get("phase")) != "Completed":
        assert phase in (None, "Pending", "Running"), phase
        time.sleep(0.5)
    await_calm()
    return (operator_seconds() - seconds) / size * 1000, (
        operator_metric("uhp_kubernetes_requests_total") - calls
    ) / size
