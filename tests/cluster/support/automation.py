"""Batches and triggers, and the webhooks that fire them."""

import base64
import hmac
import json
import time

from support import eventually, unique
from support.kube import condition, custom, reason
from support.uhp import ok

SECRET = "a-secret-of-the-tests"
OPEN_STATES = {"received", "waiting", "starting", "running"}


def items(*values):
    return [{"name": str(value)} for value in values]


def apply_batch(kube, template, name=None, **spec):
    template = {"input": template} if isinstance(template, str) else template
    return kube.apply(custom("HarnessBatch", name or unique("batch"), {"template": template, **spec}))


def await_batch(kube, name, wanted, seconds=90):
    """Its status, once that is about the present spec and has `wanted` as its phase or reason."""

    def reached():
        batch = kube.read("harnessbatches", name)
        status = batch.get("status", {})
        assert status.get("observedGeneration") == batch["metadata"]["generation"]
        assert wanted in (status["phase"], reason(batch)), status
        return status

    return eventually(reached, seconds)


def results(api, name, **query):
    return ok(api.get(f"/v1/batches/{name}/items", params=query))["items"]


def made_by(kube, kind, name, resource="uhpt"):
    """The tasks that a `batch` or a `trigger` has made."""
    return kube.items(resource, "-l", f"uhp-operator.dev/{kind}={name}")


def most_at_once(statuses):
    """Of tasks that have ended. Their times have whole seconds, so one that ends as another starts is not counted."""
    spans = [(status["startTime"], status["completionTime"]) for status in statuses]
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


def hex_tag(body):
    return hmac.digest(SECRET.encode(), body, "sha256").hex()


def standard_headers(body, delivery):
    now = str(int(time.time()))
    tag = base64.b64encode(hmac.digest(SECRET.encode(), f"{delivery}.{now}.".encode() + body, "sha256")).decode()
    return {"webhook-id": delivery, "webhook-timestamp": now, "webhook-signature": f"v1,{tag}"}


class Trigger:
    """One that has been applied, and that the operator has seen. With `webhook` it gets a secret."""

    def __init__(self, kube, api, template, wanted="Ready", **spec):
        self.kube, self.api, self.name = kube, api, unique("trigger")
        self.path = f"/v1/triggers/{kube.namespace}/{self.name}"
        if "webhook" in spec:
            secret = {"name": kube.secret("trigger-secret", use="harness", key=SECRET), "key": "key"}
            spec["webhook"] = {"kind": "Generic", "secretRef": secret, **spec["webhook"]}
        template = {"input": template} if isinstance(template, str) else template
        kube.apply(custom("HarnessTrigger", self.name, {"template": template, **spec}))
        self.message = self.await_reason(wanted)["message"]

    def await_reason(self, wanted):
        def reached():
            trigger = self.kube.read("harnesstriggers", self.name)
            ready = condition(trigger, "Ready")
            assert (ready.get("reason"), ready.get("observedGeneration")) == (
                wanted,
                trigger["metadata"]["generation"],
            ), ready
            return ready

        return eventually(reached)

    def post(self, body, headers):
        """Without the API key."""
        return self.api.post(self.path, content=body, headers={**headers, "Authorization": ""})

    def send(self, event, delivery=None):
        """A Generic webhook. Returns its receipt."""
        body = json.dumps(event).encode()
        reply = self.post(body, standard_headers(body, delivery or unique()))
        assert reply.status_code == 202, reply.text
        return reply.json()

    def firings(self):
        """Oldest first."""
        return ok(self.api.get(f"{self.path}/firings", params={"limit": 1000}))["firings"][::-1]

    def await_end(self, number, seconds=90):
        def ended():
            found = [firing for firing in self.firings() if firing["number"] == number]
            assert [firing["state"] in OPEN_STATES for firing in found] == [False], found
            return found[0]

        return eventually(ended, seconds)

    def task(self, firing):
        return self.kube.read("harnesstasks", firing["name"])
