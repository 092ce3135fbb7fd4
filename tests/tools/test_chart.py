"""What the Helm chart renders, and what it refuses."""

import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
PROVIDER = {"api": "openai-chat", "models": ["m"]}
SHARED = {"postgres": {"secretRef": {"name": "s", "key": "k"}}, "blobs": {"url": "s3://bucket"}}


def helm(*options, **values):
    command = ["helm", "template", "uhp-operator", ROOT / "charts/uhp-operator", "-n", "uhp-system", *options]
    values = yaml.safe_dump({"image": {"registry": "example.com/team"}, **values})
    return subprocess.run([*command, "-f", "-"], input=values, capture_output=True, text=True, check=False)


def render(*options, hooks=False, **values):
    result = helm(*options, **values)
    assert result.returncode == 0, result.stderr
    objects = [document for document in yaml.safe_load_all(result.stdout) if document]
    return [each for each in objects if ("helm.sh/hook" in each["metadata"].get("annotations", {})) == hooks]


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def config(**values):
    return yaml.safe_load(of_kind(render(**values), "ConfigMap")[0]["data"]["config.yaml"])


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
        ({"models": {"m": {"fallbacks": ["absent"]}}}, "no provider of that model"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"httpRoute": {"enabled": True, "host": "h"}}, "parentRefs"),
        ({"sessions": {"pod": {"runAsUser": 0}}}, "runAsUser"),
        ({"privateRanges": ["10.0.0.1"]}, "privateRanges"),
        ({"replicas": 2}, "cannot share SQLite"),
        ({"replicas": 2, "postgres": SHARED["postgres"]}, "blobs.url"),
        ({"postgres": {"secretRef": {"name": "s"}}}, "key"),
        ({"blobs": {"url": "/blobs"}}, "url"),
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


def test_grants_only_namespaced_rights_the_review_of_tokens_and_the_reading_of_ranges():
    objects = render(tenants=[{"namespace": "a"}, {"namespace": "b"}])
    [binding] = of_kind(objects, "ClusterRoleBinding")
    [role] = [
        each for each in of_kind(objects, "ClusterRole") if each["metadata"]["name"] == binding["roleRef"]["name"]
    ]
    assert {rule["resources"][0]: rule["verbs"] for rule in role["rules"]} == {
        "tokenreviews": ["create"],
        "subjectaccessreviews": ["create"],
        "nodes": ["list", "watch"],
        "servicecidrs": ["list", "watch"],
    }
    assert "nodes" not in str(render(rbac={"readClusterRanges": False}))
    assert not of_kind(render(auth={"serviceAccounts": {"enabled": False}}), "ClusterRoleBinding")
    bindings = {(each["metadata"]["namespace"], each["roleRef"]["kind"]) for each in of_kind(objects, "RoleBinding")}
    assert bindings == {("uhp-system", "Role"), ("a", "Role"), ("b", "Role")}


def test_the_upgrade_hook_may_change_its_own_crds_alone():
    [rule] = of_kind(render(hooks=True), "ClusterRole")[0]["rules"]
    assert rule["resourceNames"] == [
        f"harness{kind}.uhp-operator.dev" for kind in ["es", "tasks", "batches", "triggers"]
    ]
    assert not render(hooks=True, crds={"update": False})


def test_several_replicas_have_a_disruption_budget_spreading_and_no_volume():
    objects = render(replicas=3, **SHARED)
    [budget], [deployment] = of_kind(objects, "PodDisruptionBudget"), of_kind(objects, "Deployment")
    assert (budget["spec"]["selector"], budget["spec"]["maxUnavailable"]) == (deployment["spec"]["selector"], 1)
    pod = deployment["spec"]["template"]["spec"]
    assert (len(pod["topologySpreadConstraints"]), pod["terminationGracePeriodSeconds"]) == (2, 70)
    assert not of_kind(objects, "PersistentVolumeClaim")
    assert not of_kind(render(), "PodDisruptionBudget")
    assert objects == render(replicas=3, **SHARED)


def test_reads_only_named_secrets_in_its_own_namespace():
    def readable(**providers):
        [role] = of_kind(render(providers=providers), "Role")
        return [rule["resourceNames"] for rule in role["rules"][1:] if rule["verbs"] != ["create"]]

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
    builtin = {"base": "builtin", "engine": {"compressionRatio": 0.7, "compressionMaxMessages": 2000}}
    assert [harness["spec"] for harness in harnesses] == [builtin, {"base": "codex", "maxStep": 3}]


def test_a_default_harness_keeps_its_own_threshold_of_compression():
    tenants = [{"namespace": "a", "defaultHarness": {"engine": {"compressionMaxTokens": 9000}}}]
    [harness] = of_kind(render(tenants=tenants, providers={"p": PROVIDER}), "Harness")
    assert harness["spec"]["engine"] == {"compressionMaxTokens": 9000}


def test_a_changed_configuration_restarts_the_operator():
    def pod(**values):
        return of_kind(render(**values), "Deployment")[0]["spec"]["template"]

    assert pod() != pod(api={"keepAliveSeconds": 1})
    assert pod() == pod(tenants=[{"namespace": "a"}], capacity={"maxPods": 1}, tenantDefaults={"models": []})


def test_a_tenants_own_values_replace_the_defaults_even_with_nothing():
    own = {"namespace": "a", "models": [], "tasksPerMinute": 0, "podLimits": {"images": [], "maxResources": {"cpu": 1}}}
    objects = render(tenants=[own, {"namespace": "b"}], capacity={"tasksPerMinute": 9})
    a, b = yaml.safe_load(of_kind(objects, "ConfigMap")[1]["data"]["tenants.yaml"])["tenants"]
    assert [(each["models"], each["tasksPerMinute"], each["podLimits"]["images"]) for each in (a, b)] == [
        ([], 0, []),
        (["*"], 9, ["*"]),
    ]
    assert (a["podLimits"]["maxResources"], a["podLimits"]["nodeSelectors"]) == ({"cpu": "1"}, ["*"])


def test_session_pods_reach_only_the_broker_and_dns_and_only_the_operator_reaches_them():
    objects = render(tenants=[{"namespace": "a"}])
    [policy], [deployment] = of_kind(objects, "NetworkPolicy"), of_kind(objects, "Deployment")
    operator = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "uhp-system"}},
        "podSelector": deployment["spec"]["selector"],
    }
    [inward], [broker, dns] = policy["spec"]["ingress"], policy["spec"]["egress"]
    assert policy["spec"]["policyTypes"] == ["Ingress", "Egress"]
    assert (inward["from"], broker["to"], dns["to"][0]["podSelector"]["matchLabels"]) == (
        [operator],
        [operator],
        {"k8s-app": "kube-dns"},
    )
    assert [{port["port"] for port in rule["ports"]} for rule in (inward, broker, dns)] == [{7070}, {8443}, {53}]


def test_routes_neither_buffer_nor_cut_streams_and_tls_closes_the_plain_port():
    route = {"enabled": True, "host": "uhp.example", "parentRefs": [{"name": "gateway"}]}
    values = {"ingress": {"enabled": True, "host": "uhp.example"}, "httpRoute": route, "tls": {"secretName": "s"}}
    objects = render(**values)
    [ingress], [rule] = of_kind(objects, "Ingress"), of_kind(objects, "HTTPRoute")[0]["spec"]["rules"]
    nginx = {name.split("/")[1]: value for name, value in ingress["metadata"]["annotations"].items()}
    assert (nginx["proxy-buffering"], nginx["proxy-read-timeout"], nginx["backend-protocol"]) == (
        "off",
        "604800",
        "HTTPS",
    )
    assert (rule["timeouts"]["request"], rule["backendRefs"][0]["port"]) == ("0s", 443)
    assert [port["name"] for port in of_kind(objects, "Service")[0]["spec"]["ports"]] == ["https"]
    assert config(**values)["api"]["publicUrl"] == "https://uhp.example"


def test_the_kustomization_mounts_its_configuration():
    built = subprocess.run(["kubectl", "kustomize", ROOT / "config"], capture_output=True, text=True, check=True)
    objects = list(yaml.safe_load_all(built.stdout))
    [config_map] = [each for each in of_kind(objects, "ConfigMap") if "config.yaml" in each["data"]]
    [deployment] = of_kind(objects, "Deployment")
    assert deployment["spec"]["template"]["spec"]["volumes"][0]["configMap"]["name"] == config_map["metadata"]["name"]


def warnings(**values):
    [tenants] = [each["data"] for each in of_kind(render(**values), "ConfigMap") if "tenants.yaml" in each["data"]]
    return yaml.safe_load(tenants.get("warnings.yaml", "warnings: []"))["warnings"]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"logLevel": "verbose"}, "logLevel is 'verbose'"),
        ({"models": {"misspelt": {"price": {"input": 1, "output": 1}}}}, "'misspelt', which no provider offers"),
        ({"bases": {"claudecode": {"enabled": False}}}, "'claudecode', which is no included base"),
        ({"tenants": [{"namespace": "a"}, {"namespace": "a", "maxPods": 3}]}, "'a' is listed twice"),
        ({"tenants": [{"namespace": "a", "defaultHarness": {"spec": {"base": "codex"}}}]}, "defaultHarness.spec"),
        ({"tenants": [{"namespace": "a", "access": {"admin": [{"kind": "group", "name": "x"}]}}]}, "kind 'group'"),
        ({"tenants": [{"namespace": "a", "allowedHosts": ["https://github.com"]}]}, "'https://github.com'"),
        ({"tenantDefaults": {"allowedHosts": ["github.com/acme"]}}, "tenantDefaults has 'github.com/acme'"),
    ],
)
def test_a_probable_mistake_installs_with_a_warning(values, named):
    [warning] = warnings(**values)
    assert named in warning


def test_the_dev_stacks_values_bring_no_warning():
    files = (yaml.safe_load((ROOT / "hack/dev" / name).read_text()) for name in ("values.yaml", "providers/mock.yaml"))
    assert warnings(logLevel="warn,kube=debug", **{key: value for file in files for key, value in file.items()}) == []


def test_a_workload_identity_is_not_sent_to_the_proxy():
    [operator] = of_kind(render(proxy={"url": "http://proxy:3128", "noProxy": ".corp"}), "Deployment")
    variables = {
        each["name"]: each.get("value") for each in operator["spec"]["template"]["spec"]["containers"][0]["env"]
    }
    assert {".corp", "169.254.170.23", "metadata.google.internal"} <= set(variables["NO_PROXY"].split(","))
