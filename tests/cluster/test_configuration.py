"""What a Harness gives its agent. The contract suite checks the part that differs between bases."""

import json
import os
from types import SimpleNamespace

import pytest

from support import GREETING, eventually, mark, unique
from support.kube import TEST_LABEL, Kube, condition, on_node, run
from support.stack import last_request, mock_image, model_requests, operator_killed
from support.tools import MCP, MOCK, STDIO_SERVER, call, mcp_server, plugin, skill
from support.uhp import answer, ok, refusal, tool_output


def mcp_log():
    return Kube("uhp-mock")("logs", "deployment/mock-model", "-c", "mcp").stdout


def test_bases_are_listed_with_what_they_can_do(api):
    bases = {base["id"]: base for base in ok(api.get("/v1/bases"))["bases"]}
    assert {"name": "Bash", "kind": "bash", "block": "hard"} in bases["claude-code"]["tools"]
    assert {"name": "apply_patch", "kind": "edit", "block": "instruction"} in bases["codex"]["tools"]
    assert bases["codex"]["abilities"]["approvals"]


def test_a_model_of_another_api_is_refused_with_the_reason(api):
    error = refusal(api.submit(harness="claude-code", model="gpt-5.4"), 422, "model_unavailable")
    assert "does not speak" in error["message"]


@pytest.fixture(scope="module")
def mixed_servers(shared_kube, shared_api, shared_base):
    """One task with a live, a disabled and two unusable MCP servers."""
    kube = shared_kube
    word, unseen = mark(), mark()
    servers = [
        mcp_server(kube, "old style", "/sse", transport="sse"),
        mcp_server(kube, "off", f"/mcp?{unseen}", enabled=False),
        {"name": "keyless", "url": f"{MCP}/mcp"},
        {"name": "dead", "url": "http://mock-model.uhp-mock.svc:8080/nothing"},
    ]
    harness = kube.harness(shared_base, mcpServers=servers, disabledTools=["forbidden"])
    response = shared_api.run(f"{word} {call('reverse', text='live')}", harness=harness)
    leaks = kube.shell(kube.pod(response), f"grep -rlF {os.environ['UHP_PROVIDER_KEY']} /session /tmp; true")
    return SimpleNamespace(
        response=response, tools=last_request(word)["tools"], log=mcp_log(), unseen=unseen, leaks=leaks
    )


def test_an_mcp_server_is_reached_over_sse(mixed_servers):
    assert "reversed:evil" in tool_output(mixed_servers.response)
    assert "/sse" in mixed_servers.log


def test_unusable_mcp_servers_are_named(mixed_servers):
    down = {server["name"]: server["reason"] for server in mixed_servers.response["metadata"]["uhpop_mcp_unavailable"]}
    assert sorted(down) == ["dead", "keyless"]
    assert "401" in down["keyless"]


def test_a_disabled_mcp_tool_is_not_offered(mixed_servers):
    assert not [tool for tool in mixed_servers.tools if "forbidden" in tool]


def test_a_disabled_mcp_server_is_never_called(mixed_servers):
    assert mixed_servers.unseen not in mixed_servers.log


def test_an_mcp_servers_token_stays_out_of_the_pod(mixed_servers):
    assert mixed_servers.leaks == ""


@pytest.mark.parametrize("base", ["builtin", "claude-code"])
def test_an_mcp_server_that_speaks_only_the_stateless_version(kube, api, base):
    harness = kube.harness(base, mcpServers=[mcp_server(kube, path="/stateless")])
    assert "reversed:ba" in tool_output(api.run(call("reverse", text="ab"), harness=harness))


@pytest.mark.alone
def test_mcp_servers_work_again_after_both_ends_restart(kube, api):
    def use(name, **fields):
        return api.run(call(f"{name}__reverse", text="ab"), **fields)

    servers = [mcp_server(kube, "new"), mcp_server(kube, "old", "/sse", transport="sse")]
    first = use("old", harness=kube.harness(mcpServers=servers))
    with operator_killed():
        Kube("uhp-mock")("delete", "pod", "-l", "app.kubernetes.io/name=mock-model", "--grace-period", "1")
        Kube("uhp-mock")("rollout", "status", "deployment/mock-model", "--timeout", "60s")
    for name in ["new", "old"]:
        assert "reversed:ba" in tool_output(use(name, after=first))


def test_a_private_address_is_in_reach_only_if_it_is_the_tenants_own(kube, api):
    def service(**spec):
        name = kube.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": unique()}, "spec": spec})
        return f"{name}.{kube.namespace}.svc"

    word = mark()
    hosts = {
        "address": Kube("uhp-mock").get("service", "mock-model")["spec"]["clusterIP"],
        "alias": service(type="ExternalName", externalName="mock-model.uhp-mock.svc.cluster.local"),
        "own": service(clusterIP="None", selector={"uhp-operator.dev/harness": (harness := unique("h"))}),
    }
    servers = [{**mcp_server(kube, name), "url": f"http://{host}:8081/mcp?{word}"} for name, host in hosts.items()]
    down = api.run(harness=kube.harness(name=harness, mcpServers=servers))["metadata"]["uhpop_mcp_unavailable"]
    assert ["private" in server["reason"] for server in down] == [True, True, False]
    assert word not in mcp_log()


def test_a_plugin_from_a_config_map_survives_a_round_trip_through_the_api(kube, api, create_harness):
    files = {file["path"]: file["content"] for file in plugin(description="From a map.")["files"]}
    harness = ok(create_harness())
    plugins, path = [{"name": "pack", "configMap": {"name": kube.config_map(files)}}], f"/v1/harnesses/{harness['id']}"
    kube.patch("uhph", harness["uhpop_resource"], {"plugins": plugins})
    (shown,) = eventually(lambda: ok(api.get(path))["plugins"])
    assert shown["manifest"]["description"] == "From a map."
    assert [file["path"] for file in ok(api.get(f"{path}/plugins/pack/files"))["files"]] == ["plugin.json"]
    ok(api.put(path, json={**ok(api.get(path)), "name": "Renamed"}))
    assert kube.get("uhph", harness["uhpop_resource"])["spec"]["plugins"][0]["configMap"] == plugins[0]["configMap"]


def test_an_uploaded_plugin_and_a_sealed_token_work(api, create_harness, base):
    word = mark()
    process = {"type": "stdio", "command": "./bin/serve", "args": ["${PLUGIN_ROOT}"], "env": {"GREETING": "$HOME"}}
    package = plugin(servers={"own": process}, skills=[skill("packed", word)])
    package["files"] += [{"path": "bin/serve", "content": STDIO_SERVER}, {"path": "big", "content": "x" * 2_000_000}]
    remote = {"name": "remote", "url": f"{MCP}/mcp", "auth": os.environ["UHP_PROVIDER_KEY"]}
    harness = ok(create_harness(base=base, plugins=[package], mcp_servers=[remote]))
    assert harness["plugins"][0]["blob"]

    first = api.run(call("whereabouts"), harness=harness["id"])
    assert "/session/plugins/pack $HOME" in tool_output(first)
    assert model_requests(word)
    assert "reversed:ba" in tool_output(api.run(call("reverse", text="ab"), after=first))


@pytest.fixture(scope="module")
def edited(shared_kube, shared_api, shared_base):
    """A session whose harness is edited twice: in what the runner applies, and then in its Pod's spec."""
    kube, api = shared_kube, shared_api
    seen = SimpleNamespace(said=mark(), old=mark(), new=mark(), described=mark())
    harness = kube.harness(shared_base, systemPrompt=seen.old, skills=[skill("leaving", "Goes away.")])
    first = api.shell(f"echo {seen.said} > kept.txt", harness=harness)
    seen.first_pod = kube.pod(first)

    text, script = skill("arriving", seen.described)["files"]
    source = {
        "name": kube.config_map({"SKILL.md": text["content"], "go": script["content"]}),
        "items": [{"key": "go", "path": "scripts/go"}],
    }
    skills = [{"name": "arriving", "configMap": source}]
    kube.harness(shared_base, harness, systemPrompt=seen.new, skills=skills, mcpServers=[mcp_server(kube)])
    seen.second = api.shell("find /session/home -path '*/scripts/go' -exec sh {} +", after=first)
    seen.request = last_request(seen.said)
    seen.second_pod = kube.pod(seen.second)

    kube.harness(shared_base, harness, env=[{"name": "STAGE", "value": "two"}])
    seen.third = api.shell("printenv STAGE; cat kept.txt", after=seen.second)
    seen.recalled = api.run("MOCK:recall", after=seen.third)
    seen.third_pod = kube.pod(seen.third)
    return seen


def test_edited_skills_hold_from_the_next_turn(edited):
    assert tool_output(edited.second).split()[-3:] == ["skill", "arriving", "ran"]
    assert "leaving" not in tool_output(edited.second)
    assert edited.described in json.dumps(edited.request["body"])


def test_an_edited_system_prompt_holds_from_the_next_turn(edited):
    sent = json.dumps(edited.request["body"])
    assert edited.new in sent
    assert edited.old not in sent


def test_an_added_mcp_server_holds_from_the_next_turn(edited):
    assert [tool for tool in edited.request["tools"] if "reverse" in tool]


def test_only_an_edit_of_the_pods_spec_replaces_the_pod(edited):
    assert edited.first_pod == edited.second_pod != edited.third_pod


def test_a_session_goes_on_with_edited_variables(edited):
    assert tool_output(edited.third).split()[-2:] == ["two", edited.said]
    assert edited.said in answer(edited.recalled)


def test_an_unknown_tool_in_an_allow_list_is_named(kube):
    harness = kube.harness("claude-code", tools=["read", "Nonesuch"])
    assert kube.get("uhph", harness)["status"]["notHonoured"] == ["tools: the base has no tool 'Nonesuch'"]


def test_an_allow_list_limits_the_offer(kube, api):
    word = mark()
    api.run(word, harness=kube.harness("claude-code", tools=["read", "Nonesuch"]))
    assert set(last_request(word)["tools"]) - {"ToolSearch"} == {"Read", "ask_user"}


def test_a_block_holds_in_codexs_code_mode(kube, api):
    script = "MOCK:sh<<echo hello > out.txt>>"
    assert list(api.files(api.run(script, harness="codex", model="gpt-6.1-sol"))) == ["out.txt"]
    assert api.files(api.run(script, harness=kube.harness("codex", disabledTools=["bash"]), model="gpt-6.1-sol")) == {}


def test_mounts(kube, api):
    name, word = unique("data"), mark()
    folder = f"/var/lib/uhp-dev-{name}"
    size = {"storageClassName": name, "accessModes": ["ReadWriteOnce"]}
    claim = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name},
        "spec": {**size, "resources": {"requests": {"storage": "1Mi"}}},
    }
    anywhere = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}]}
    volume = {**size, "capacity": {"storage": "1Mi"}, "local": {"path": folder}, "nodeAffinity": {"required": anywhere}}
    on_node(f"mkdir {folder}")
    try:
        kube.apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": volume})
        kube.apply(claim)
        mounts = [
            {"alias": "@style-guide", "configMap": kube.config_map({"rule": "tabs"}), "description": word},
            {"alias": "@shared", "claim": name, "writeable": True},
        ]
        harness = kube.harness(mounts=mounts)
        assert condition(kube.get("uhph", harness), "Ready")["reason"] == "ClaimNotFound"
        kube("label", "pvc", name, "uhp-operator.dev/use=harness")
        kube("wait", "uhph", harness, "--for", "condition=Ready", "--timeout", "20s")

        response = api.shell(
            "cp /mnt/style-guide/rule /mnt/shared; touch /mnt/style-guide/x; printenv SHARED", harness=harness
        )
        assert "Read-only file system" in tool_output(response)
        assert tool_output(response).split()[-1] == "/mnt/shared"
        assert on_node(f"cat {folder}/rule") == "tabs"
        assert "@style-guide" in json.dumps(last_request(word)["body"])
    finally:
        run("kubectl", "delete", "pv", "-l", TEST_LABEL, "--wait=false")
        on_node(f"rm -r {folder}")


def test_a_harness_with_its_own_models_never_gets_the_platforms_key(kube, api):
    def key(value):
        return {"name": kube.secret(unique(), use="harness", key=value), "key": "key"}

    word = mark()
    models = [
        {"name": "own", "api": "anthropic-messages", "baseUrl": MOCK, "secretRef": key(os.environ["UHP_PROVIDER_KEY"])},
        {"name": "claude-haiku-4-5", "secretRef": key("wrong-key")},
        {"name": "keyless", "api": "anthropic-messages", "baseUrl": MOCK},
    ]
    harness = kube.harness(models=models)
    first = api.run("MOCK:model", harness=harness)
    assert answer(first) == "own"
    for model in ["claude-haiku-4-5", "keyless"]:
        assert api.run(word, after=first, model=model, expect="failed")["error"]["code"] == "provider_error"
    assert os.environ["UHP_PROVIDER_KEY"] not in json.dumps(model_requests(word))
    refusal(api.submit(after=first, model="claude-opus-4-6"), 422, "model_unavailable")
    listed = ok(api.get(f"/v1/harnesses/{harness}/models"))["models"]
    assert {model["id"] for model in listed if model["available"]} <= {model["name"] for model in models}


def test_a_base_runs_in_a_teams_own_image(kube, api, base):
    harness = kube.harness(base, pod={"image": mock_image()})
    response = api.shell("ls /opt/mock_model /usr/local/bin", harness=harness)
    assert ("script.py" in tool_output(response), "uhp-runner" in tool_output(response)) == (True, False)
    assert answer(response) == GREETING
