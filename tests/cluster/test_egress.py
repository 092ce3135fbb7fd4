"""The way out of a session Pod, which leads only to the stand-ins here."""

from support.stand_ins import HOST, URL
from support.uhp import tool_output

OPEN = {"hosts": [f"{HOST}:8082"]}
CURL = "curl -sS --max-time 20"


def refused(response):
    return {entry["target"]: entry["reason"] for entry in response["metadata"].get("uhpop_refusals", [])}


def test_packages_installed_through_the_proxy_survive_the_pod(kube, api, base):
    mirrors = {"PIP_INDEX_URL": f"{URL}/simple", "PIP_TRUSTED_HOST": HOST, "NPM_CONFIG_REGISTRY": f"{URL}/npm/"}
    harness = kube.harness(base, egress=OPEN, env=[{"name": name, "value": value} for name, value in mirrors.items()])
    first = api.shell("pip install greeter && npm install greeter && npm install -g greeter", harness=harness)
    kube.delete_pod(first)
    second = api.shell("greet-pip; greet-npm; node node_modules/greeter/index.js", after=first)
    assert tool_output(second).split()[2::3] == ["pip", "npm", "npm"], tool_output(first)
    assert set(api.files(second)) == {"package.json", "package-lock.json"}


def test_a_host_is_refused_until_an_edit_lists_it(kube, api):
    harness = kube.harness()
    command = f"MOCK:sh<<{CURL} {URL}/hello; {CURL} --proxytunnel {URL}/hello>>"
    status = kube.await_task(kube.task(command, harness=harness), "Completed")["status"]
    assert status["refusals"] == [{"target": f"{HOST}:8082", "reason": "it is not among the harness's egress hosts"}]
    first = api.read({"id": status["responseId"]})
    assert "is refused: it is not among" in tool_output(first)
    assert "hello from outside" not in tool_output(first)

    kube.harness(name=harness, egress=OPEN)
    second = api.run(command, after=first)
    assert (tool_output(second).count("hello from outside"), refused(second)) == (2, {})
    assert kube.pod(second) == status["podName"]
    assert "No task is running" in kube.shell(status["podName"], f"{CURL} -x http://127.0.0.1:7072 {URL}/hello")


def test_a_host_that_resolves_to_a_private_address_is_refused(kube, api):
    # The stand-ins by a name that the platform does not list as private, and the operator's own API.
    unlisted, loopback = f"{HOST}.cluster.local:8082", "localhost:8080"
    harness = kube.harness(egress={"hosts": ["*:8082", "*:8080"]})
    command = f"{CURL} -L '{URL}/redirect?to=http://{unlisted}/hello'; {CURL} --noproxy '' http://{loopback}/healthz"
    response = api.shell(command, harness=harness)
    assert refused(response).keys() == {unlisted, loopback}
    assert all("its address is private" in reason for reason in refused(response).values())


def test_the_engines_webfetch_follows_the_same_rules(kube, api):
    fetch = f'MOCK:call<<webfetch {{"url": "{URL}/hello"}}>>'
    assert "hello from outside" in tool_output(api.run(fetch, harness=kube.harness(egress=OPEN)))
    assert refused(api.run(fetch)).keys() == {f"{HOST}:8082"}
