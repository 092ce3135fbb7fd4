"""Webhooks, as OpenAI's SDK verifies them."""

import threading
import time

import pytest

from support import eventually, unique
from support.host_servers import serving, unwrap, webhook
from support.kube import TEST_LABEL
from support.tools import call
from support.uhp import ok, refusal


class Receiver:
    """Takes everything, except at a path that begins /hang, and for the first time at one that begins /flaky."""

    def __init__(self):
        self.received, self.is_closed = [], threading.Event()

    def respond(self, request):
        is_first = not self.at(request.path)
        self.received.append(request)
        if request.path.startswith("/hang"):
            self.is_closed.wait(60)
        return (302 if is_first and request.path.startswith("/flaky") else 204), None

    def at(self, path):
        return [request for request in self.received if request.path == path]

    def events(self, path, count):
        eventually(lambda: len(self.at(path)) >= count)
        return [unwrap(request) for request in self.at(path)]


@pytest.fixture(scope="module")
def receiver():
    receiver = Receiver()
    with serving(receiver.respond) as receiver.url:
        yield receiver
        receiver.is_closed.set()


def deliveries(api, response, **query):
    return ok(api.get("/v1/webhooks/deliveries", params={"response_id": response["id"], **query}))["deliveries"]


def test_each_kind_of_ending_is_reported_to_those_who_chose_it(api, kube, receiver):
    chosen = {"/all": {}, "/questions": {"on": ["InputRequired"]}, "/budgets": {"on": ["BudgetExhausted"]}}
    harness = kube.harness(notify=[webhook(kube, receiver.url + path, **on) for path, on in chosen.items()])
    done = api.run(harness=harness)
    failed = api.run("MOCK:400", after=done, expect="failed")
    asked = api.run(call("ask_user", prompt="Well?"), after=done, expect="incomplete")
    spent = api.run("MOCK:write", after=done, uhpop_budget={"tokens": 1}, expect="incomplete")
    cancelled = api.cancel(api.start("MOCK:slow", after=done))
    assert {event.data.id: (event.type, event.data.reason) for event in receiver.events("/all", 5)} == {
        done["id"]: ("response.completed", "Completed"),
        failed["id"]: ("response.failed", "ProviderError"),
        asked["id"]: ("response.incomplete", "InputRequired"),
        spent["id"]: ("response.incomplete", "BudgetExhausted"),
        cancelled["id"]: ("response.cancelled", "Cancelled"),
    }
    assert [event.data.id for event in receiver.events("/questions", 1)] == [asked["id"]]
    assert [event.data.id for event in receiver.events("/budgets", 1)] == [spent["id"]]


def test_a_task_has_webhooks_of_its_own_even_if_it_never_runs(kube, receiver):
    # `on` is not in quotes, as people write it.
    manifest = """
        apiVersion: uhp-operator.dev/v1alpha1
        kind: HarnessTask
        metadata: {{name: {name}, labels: {{{label}: "true"}}}}
        spec:
          input: hi
          model: {model}
          notify:
            - {{url: "{url}/own", secretRef: {{name: {secret}, key: key}}, on: [Ended]}}
            - {{url: "{url}/never", secretRef: {{name: {secret}, key: key}}, on: [InputRequired]}}
    """
    secret, names = webhook(kube, "")["secretRef"]["name"], {"gpt-5.4": unique(), "no-such-model": unique()}
    for model, name in names.items():
        text = manifest.format(name=name, label=TEST_LABEL, model=model, url=receiver.url, secret=secret)
        kube("apply", "-f", "-", stdin=text)
    events = {event.data.task: (event.type, event.data.id) for event in receiver.events("/own", 2)}
    assert events[names["no-such-model"]] == ("response.failed", None)
    ran = kube.await_task(names["gpt-5.4"], "Completed")
    assert events[names["gpt-5.4"]] == ("response.completed", ran["status"]["responseId"])
    assert receiver.at("/never") == []


def test_a_delivery_is_retried_listed_and_sent_again_under_one_id(api, other_api, kube, receiver):
    path = "/flaky?token=hidden"
    response = api.run(harness=kube.harness(notify=[webhook(kube, receiver.url + path)]))
    eventually(lambda: deliveries(api, response)[0]["last_error"] == "it answered HTTP 302")
    (delivery,) = eventually(lambda: deliveries(api, response, status="delivered"))
    first, second = receiver.at(path)
    assert second.at - first.at < 10
    assert (delivery["attempts"], delivery["url"]) == (2, f"{receiver.url}/flaky?token=[redacted]")

    resend = f"/v1/webhooks/deliveries/{delivery['id']}/resend"
    assert deliveries(other_api, response) == []
    refusal(other_api.post(resend), 404, "uhpop_delivery_not_found")
    ok(api.post(resend))
    assert [event.id for event in receiver.events(path, 3)] == [delivery["id"]] * 3
    assert {request.headers["webhook-id"] for request in receiver.at(path)} == {delivery["id"]}


def test_a_receiver_that_hangs_holds_up_no_other(api, kube, receiver):
    hanging = [webhook(kube, f"{receiver.url}/hang")] * 7
    response = api.run(harness=kube.harness(notify=[*hanging, webhook(kube, f"{receiver.url}/well")]))
    for _ in range(5):
        response = api.run(after=response)
    ended = time.monotonic()
    receiver.events("/well", 6)
    # Behind the 42 requests that each hang for 10 s, it would have waited for several rounds.
    assert receiver.at("/well")[-1].at - ended < 8
    assert deliveries(api, response, status="pending")


def test_a_private_address_is_not_called(api, kube):
    response = api.run(harness=kube.harness(notify=[webhook(kube, "http://127.0.0.1:8080/healthz")]))
    assert "address is private" in eventually(lambda: deliveries(api, response)[0]["last_error"])


def test_a_missing_secret_is_named(api, kube):
    absent = [{"url": "https://receiver.example", "secretRef": {"name": "absent", "key": "key"}}]
    assert "'absent'" in refusal(api.submit(harness=kube.harness(notify=absent)), 503, "harness_unavailable")["message"]
    kube.await_task(kube.task(notify=absent), "SecretNotFound")
