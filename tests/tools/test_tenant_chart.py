"""The chart that onboards one tenant."""

import subprocess

import pytest
import yaml

from test_chart import PROVIDER, ROOT, render

TENANT = {
    "namespace": "a",
    "podLimits": {"maxResources": {"cpu": 2}},
    "access": {"admin": [{"kind": "Group", "name": "leads"}]},
    "apiKeys": [{"name": "ci", "sha256": "0" * 64, "role": "runner"}],
}


def helm(namespace, tenant):
    command = ["helm", "template", "a", ROOT / "charts/uhp-tenant", "-n", namespace, "-f", "-"]
    return subprocess.run(command, input=yaml.safe_dump({"tenant": tenant}), capture_output=True, text=True)


def contents(objects, namespace):
    own = (each for each in objects if each and each["metadata"].get("namespace") == namespace)
    return {(each["kind"], each["metadata"]["name"]): each | {"metadata": None} for each in own}


def test_it_makes_what_an_entry_of_the_list_does_and_a_grant_beside_the_operator():
    objects = list(yaml.safe_load_all(helm("uhp-system", TENANT).stdout))
    listed = render(tenants=[TENANT], providers={"p": PROVIDER}, networkPolicy={"allowDns": False})
    assert contents(objects, "a") == contents(listed, "a")
    [grant] = contents(objects, "uhp-system").values()
    assert yaml.safe_load(grant["data"]["tenant.yaml"]) == {
        "version": 1,
        "tenant": {"namespace": "a", "role": "uhp-operator-tenant", "podLimits": {"maxResources": {"cpu": "2"}}},
    }


@pytest.mark.parametrize(
    ("namespace", "tenant", "named"),
    [("a", TENANT, "not in the tenant's"), ("uhp-system", {}, "namespace"), ("x", TENANT | {"maxPod": 1}, "maxPod")],
)
def test_refuses(namespace, tenant, named):
    assert named in helm(namespace, tenant).stderr
