"""The calls that tests make most, without kubectl. Starting it costs more than all else in a poll."""

import base64
import functools
import json
import ssl
import subprocess
import tempfile

import httpx

GROUPS = {
    "apis/uhp-operator.dev/v1alpha1": ["harnesstriggers", "harnessbatches", "harnesstasks", "harnesses"],
    "api/v1": [
        "pods",
        "secrets",
        "configmaps",
        "resourcequotas",
        "persistentvolumeclaims",
        "services",
        "serviceaccounts",
    ],
    "apis/rbac.authorization.k8s.io/v1": ["roles", "rolebindings"],
    "apis/networking.k8s.io/v1": ["networkpolicies"],
}
GROUP_OF = {resource: group for group, resources in GROUPS.items() for resource in resources}


@functools.cache
def connection():
    command = ["kubectl", "config", "view", "--minify", "--flatten", "-o", "json"]
    config = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    # Since Python 3.13 the default refuses a CA without a key usage.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with tempfile.NamedTemporaryFile(buffering=0) as identity:
        identity.write(base64.b64decode(user["client-certificate-data"]) + base64.b64decode(user["client-key-data"]))
        tls.load_cert_chain(identity.name)
    return httpx.Client(base_url=cluster["server"], verify=tls, trust_env=False, timeout=60)


def call(method, namespace, resource, name=None, selector=None):
    """None for an object that does not exist."""
    path = f"/{GROUP_OF[resource]}/namespaces/{namespace}/{resource}" + (f"/{name}" if name else "")
    try:
        reply = connection().request(method, path, params={"labelSelector": selector} if selector else None)
    except httpx.TransportError as error:
        raise AssertionError(f"{method} {path}: {error!r}") from error
    if name and reply.status_code == 404:
        return None
    assert reply.is_success, f"{method} {path}: {reply.text}"
    return reply.json()
