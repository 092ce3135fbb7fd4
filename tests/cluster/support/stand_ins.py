"""The stand-ins of hack/mock_model/stand_ins, as a test reaches them."""

import functools
import json
import shlex

from support.kube import Kube, on_node

HOST = "mock-model.uhp-mock.svc"
URL = f"http://{HOST}:8082"


@functools.cache
def address():
    return Kube("uhp-mock").get("service", "mock-model")["spec"]["clusterIP"]


def ask(path, body=None):
    """With a body it is a POST."""
    data = [] if body is None else ["--data-binary", json.dumps(body)]
    return json.loads(on_node(shlex.join(["curl", "-fsS", "--noproxy", "*", *data, f"http://{address()}:8082{path}"])))


def issued(kind):
    return [entry["token"] for entry in ask("/log") if entry.get("issued") == kind]


def oidc_token(key="first", **claims):
    return ask(f"/oidc/token?key={key}", claims)
