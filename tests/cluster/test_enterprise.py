"""A platform with TLS, a proxy, a private CA, fallback providers and the three clouds, all of them stand-ins."""

import json
import os
import shlex
import time

import pytest

from support import GREETING, eventually, mark, unique
from support.kube import on_node
from support.stack import SYSTEM, chart_values, model_requests, operator_log, upgrade
from support.stand_ins import HOST, URL, ask, issued
from support.tools import CALL_RELAY, MOCK
from support.uhp import answer, ok, tool_output

KEY = {"secretRef": {"name": "mock-provider", "key": "key"}}
AUDIENCES = {"aws": "sts.amazonaws.com", "eks": "pods.eks.amazonaws.com", "azure": "api://AzureADTokenExchange"}
IDENTITY = {
    "AWS_ENDPOINT_URL_STS": f"{URL}/sts",
    "AWS_ROLE_ARN": "arn:aws:iam::1:role/uhp",
    "AWS_WEB_IDENTITY_TOKEN_FILE": "/tokens/aws",
    "GCE_METADATA_HOST": f"{HOST}:8082",
    "AZURE_AUTHORITY_HOST": "https://login.corp.test/",
    "AZURE_TENANT_ID": "directory",
    "AZURE_CLIENT_ID": "client",
    "AZURE_FEDERATED_TOKEN_FILE": "/tokens/azure",
}
BEDROCK = {"cloud": {"kind": "bedrock", "region": "eu-west-1"}, "betas": ["interleaved-thinking-2025-05-14"]}
VERTEX = {"cloud": {"kind": "vertex", "project": "acme", "region": "global"}}
AZURE = {"cloud": {"kind": "azure"}}
# By model: its API, the provider's id for it, the provider's settings, and the kind of its tokens.
CLOUDS = {
    "on-bedrock": ("anthropic-messages", "arn:aws:bedrock:eu-west-1:1:profile/eu.claude-v1:0", BEDROCK, "aws"),
    "on-bedrock-by-key": ("anthropic-messages", "eu.claude", {**BEDROCK, **KEY}, None),
    "on-vertex": ("anthropic-messages", "claude@20260101", VERTEX, "google"),
    "gemini-on-vertex": ("gemini", "gemini-001", VERTEX, "google"),
    "on-azure": ("openai-responses", "my-deployment", AZURE, "azure"),
    "on-azure-by-key": ("openai-chat", "other-deployment", {**AZURE, **KEY}, None),
}

pytestmark = pytest.mark.alone


def variables(named):
    return [{"name": name, "value": value} for name, value in named.items()]


@pytest.fixture(scope="module", autouse=True)
def platform():
    issued_certificate = ask("/certificate")
    SYSTEM.secret("api-tls", use=None, **issued_certificate)
    providers = {
        model: {"api": api, "baseUrl": URL, "models": [model], "modelIds": {model: theirs}, **settings}
        for model, (api, theirs, settings, _) in CLOUDS.items()
    }
    chat, both = {"api": "openai-chat", "models": ["guarded"], **KEY}, ["guarded", "steady"]
    providers |= {
        "z-first": {**chat, "baseUrl": f"{URL}/outage"},
        "b-second": {**chat, "baseUrl": f"{MOCK}/v1", "modelIds": {"guarded": "second"}},
        "a-third": {**chat, "baseUrl": f"{MOCK}/v1", "models": both, "modelIds": dict.fromkeys(both, "third")},
        "y-steady": {**chat, "baseUrl": f"{MOCK}/v1", "models": ["steady"]},
        "proxied": {"api": "openai-chat", "baseUrl": "https://models.corp.test", "models": ["proxied"], **AZURE, **KEY},
        "mock-openai": {"allow": {"hostedTools": ["web_search"]}},
    }
    tokens = [{"serviceAccountToken": {"path": path, "audience": audience}} for path, audience in AUDIENCES.items()]
    values = {
        "providers": providers,
        "models": {"guarded": {"fallbacks": ["b-second", "a-third"]}, "steady": {"fallbacks": ["a-third"]}},
        "tls": {"secretName": "api-tls", "keepPlain": True},
        "proxy": {"url": f"http://user:password@{HOST}:3128"},
        "trustedCA": issued_certificate["ca.crt"],
        "extraEnv": variables(IDENTITY),
        "extraVolumes": [{"name": "tokens", "projected": {"sources": tokens}}],
        "extraVolumeMounts": [{"name": "tokens", "mountPath": "/tokens"}],
    }
    with chart_values(values):
        yield
    SYSTEM("delete", "secret", "api-tls")


def test_each_cloud_serves_its_model_with_a_fresh_credential(api):
    def ask_all(session):
        for model, (_, theirs, _, _) in CLOUDS.items():
            session = api.run("MOCK:model", model=model, after=session)
            assert (session["model"], theirs in answer(session), session["usage"]["total_tokens"]) == (model, True, 110)
        return session, {kind: len(issued(kind)) for *_, kind in CLOUDS.values() if kind}

    session, before = ask_all(None)
    time.sleep(5)
    _, after = ask_all(session)
    assert all(after[kind] > count > 0 for kind, count in before.items())
    assert issued("aws")[-1] not in json.dumps(operator_log())


def test_the_clouds_models_are_listed_as_available(api):
    listed = ok(api.get("/v1/models"))["backends"]["builtin"]["models"]
    assert CLOUDS.keys() <= {model["id"] for model in listed if model["available"]}


@pytest.mark.parametrize(("harness", "model"), [("claude-code", "on-bedrock"), ("codex", "on-azure")])
def test_a_cli_runs_a_tool_on_a_cloud(api, harness, model):
    assert "wrote" in tool_output(api.run("MOCK:write", harness=harness, model=model))


def test_a_model_falls_back_in_order_but_not_for_a_fault_of_the_request(api):
    first = api.run("MOCK:model", model="guarded")
    assert "second" in answer(first)
    # A fallback's 400 can be its own, such as a feature that it lacks.
    for model, asked in {"steady": ["steady"], "guarded": ["second", "third"]}.items():
        word = mark()
        api.run(f"{word} MOCK:400", model=model, after=first, expect="failed")
        assert [request["model"] for request in model_requests(word)][:2] == asked


def test_a_spent_account_moves_to_the_fallback(api):
    word = mark()
    api.run(f"{word} MOCK:spend_limit<<steady>>", model="steady")
    assert [request["model"] for request in model_requests(word)] == ["steady", "third"]


def test_a_hosted_tool_works_where_the_platform_allows_it(api):
    body = json.dumps({"input": "hi", "tools": [{"type": "web_search"}]})
    command = shlex.join(["python3", "-c", CALL_RELAY, "/v1/responses", body])
    allowed = api.shell(command, harness="codex")
    assert GREETING in tool_output(allowed)
    assert "refused 400" in tool_output(api.shell(command, after=allowed, model="on-azure"))


def test_a_provider_is_reached_through_the_corporate_proxy(api):
    assert answer(api.run(model="proxied")) == GREETING
    assert "models.corp.test:443" in {entry.get("proxied") for entry in ask("/log")}


def test_a_sessions_tools_work_behind_the_corporate_proxy(kube, api):
    ask(f"/repositories/{(name := unique())}", {})
    token = {"name": kube.secret(unique(), use="harness", token=os.environ["UHP_PROVIDER_KEY"]), "key": "token"}
    mirrors = {"PIP_INDEX_URL": "https://pip.corp.test/simple", "NPM_CONFIG_REGISTRY": "https://npm.corp.test/npm/"}
    git = {"url": f"https://git.corp.test/acme/{name}.git", "secretRef": token}
    harness = kube.harness(git=git, egress={"hosts": ["*.corp.test"]}, env=variables(mirrors))
    ask(f"/repositories/{(public := unique('public'))}", {})
    commands = [
        "pip install -q greeter && greet-pip",
        "npm install -g greeter && greet-npm",
        "curl -sS https://www.corp.test/hello",
        f"git clone -q https://open.corp.test/acme/{public}.git && cat README.md {public}/README.md",
    ]
    output = tool_output(api.shell("; ".join(commands), harness=harness))
    assert all(said in output for said in ("from pip", "from npm", "from outside", f"# {name}", f"# {public}")), output
    proxied = {entry.get("proxied") for entry in ask("/log")}
    assert {f"{host}.corp.test:443" for host in ("git", "pip", "npm", "www", "open")} <= proxied


def test_the_api_speaks_tls_and_takes_a_renewed_certificate_without_a_restart():
    address = SYSTEM.get("service", "uhp-operator")["spec"]["clusterIP"]

    def served(issued_certificate):
        curl = f"curl -fsSi --noproxy '*' --cacert /dev/stdin --resolve api.corp.test:443:{address} -w '%{{certs}}'"
        text = on_node(f"echo {shlex.quote(issued_certificate['ca.crt'])} | {curl} https://api.corp.test/v1/uhp")
        assert "strict-transport-security" in text
        return issued_certificate["tls.crt"].strip() in text

    renewed = ask("/certificate")
    assert not served(renewed)
    SYSTEM.secret("api-tls", use=None, **renewed)
    eventually(lambda: served(renewed))
    SYSTEM.secret("api-tls", use=None, **{**ask("/certificate"), "tls.key": renewed["tls.key"]})
    eventually(lambda: operator_log(message="cannot load the TLS certificate"))
    assert served(renewed)


def test_bedrock_with_eks_pod_identity(api):
    agent = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": "https://agent.corp.test/pod-identity",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "/tokens/eks",
    }
    upgrade({"extraEnv": variables({"GCE_METADATA_HOST": IDENTITY["GCE_METADATA_HOST"], **agent})}, "--reuse-values")
    first = api.run(model="on-bedrock")
    assert "workload identity" in api.run(model="on-azure", after=first, expect="failed")["error"]["message"]
