"""What the Helm chart renders, and what it refuses."""

import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
PROVIDER = {"api": "openai-chat", "models": ["m"]}


def helm(**values):
    command = ["helm", "template", "uhp-operator", ROOT / "charts/uhp-operator", "-n", "uhp-system", "-f", "-"]
    values = yaml.safe_dump({"image": {"registry": "example.com/team"}, **values})
    return subprocess.run(command, input=values, capture_output=True, text=True, check=False)


def render(**values):
    result = helm(**values)
    assert result.returncode == 0, result.stderr
    return [document for document in yaml.safe_load_all(result.stdout) if document]


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def config(**values):
    [config_map] = of_kind(render(**values), "ConfigMap")
    return yaml.safe_load(config_map["data"]["config.yaml"])


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"image": {}}, "image.registry is required"),
        ({"bases": {"own": {"apis": ["gemini"]}}}, "bases.own.command is required"),
        ({"tenant": []}, "tenant"),
        ({"tenants": [{"namespace": "Team A"}]}, "namespace"),
        ({"events": {"transport": "smoke"}}, "transport"),
        ({"providers": {"p": {**PROVIDER, "models": []}}}, "models"),
        ({"providers": {"p": {**PROVIDER, "apiKey": "sk-1"}}}, "apiKey"),
        ({"sessions": {"pod": {"runAsUser": 0}}}, "runAsUser"),
    ],
)
def test_refuses(values, named):
    result = helm(**values)
    assert result.returncode != 0
    assert named in result.stderr


def test_holds_no_credential_and_is_deterministic():
    objects = render()
    assert not of_kind(objects, "Secret")
    assert objects == render()


def test_grants_only_namespaced_rights():
    objects = render(tenants=[{"namespace": "a"}, {"namespace": "b"}])
    assert not of_kind(objects, "ClusterRoleBinding")
    bindings = {(each["metadata"]["namespace"], each["roleRef"]["kind"]) for each in of_kind(objects, "RoleBinding")}
    assert bindings == {("uhp-system", "Role"), ("a", "Role"), ("b", "Role")}


def test_reads_only_named_secrets_in_its_own_namespace():
    def readable(**providers):
        [role] = of_kind(render(providers=providers), "Role")
        return [rule["resourceNames"] for rule in role["rules"] if rule["verbs"] != ["create"]]

    assert readable(keyless=PROVIDER) == [["uhp-operator-identity"]]
    keyed = {**PROVIDER, "secretRef": {"name": "s", "key": "k"}}
    assert readable(a=keyed, b=keyed) == [["uhp-operator-identity"], ["s"]]


def test_writes_values_as_the_operator_reads_them():
    written = config(
        bases={"codex": {"enabled": False}},
        sessions={"pod": {"runAsUser": None, "resources": {"limits": {"cpu": 4, "memory": 4000000000}}}},
    )
    assert repr(written["tasks"]["maxOutputBytes"]) == "33554432"
    assert list(written["bases"]) == ["builtin", "claude-code"]
    assert "enabled" not in written["bases"]["claude-code"]
    assert written["bases"]["claude-code"]["image"] == "example.com/team/uhp-claude-code:0.1.0"
    assert "runAsUser" not in written["sessions"]["pod"]
    assert written["sessions"]["pod"]["resources"]["limits"] == {"cpu": "4", "memory": "4000000000"}


def test_each_tenant_gets_a_default_harness_once_there_is_a_provider():
    tenants = [{"namespace": "a"}, {"namespace": "b", "defaultHarness": {"base": "codex", "maxStep": 3}}]
    assert not of_kind(render(tenants=tenants), "Harness")
    harnesses = of_kind(render(tenants=tenants, providers={"p": PROVIDER}), "Harness")
    assert [harness["spec"] for harness in harnesses] == [{"base": "builtin"}, {"base": "codex", "maxStep": 3}]


def test_a_changed_configuration_restarts_the_operator():
    def pod(**values):
        return of_kind(render(**values), "Deployment")[0]["spec"]["template"]

    assert pod() != pod(api={"keepAliveSeconds": 1})


def test_the_kustomization_mounts_its_configuration():
    built = subprocess.run(["kubectl", "kustomize", ROOT / "config"], capture_output=True, text=True, check=True)
    objects = list(yaml.safe_load_all(built.stdout))
    [config_map], [deployment] = of_kind(objects, "ConfigMap"), of_kind(objects, "Deployment")
    assert deployment["spec"]["template"]["spec"]["volumes"][0]["configMap"]["name"] == config_map["metadata"]["name"]
