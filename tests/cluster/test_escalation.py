"""What a harness may ask of its Pod, and where secrets may not show."""

import json
import os

from support import eventually, mark, unique
from support.kube import condition
from support.stack import model_requests
from support.uhp import ok, refusal, session_path, tool_output


def test_pod_options_reach_the_pod_within_the_platforms_limits(kube, api):
    extras = {"labels": {"example.com/team": "a"}, "annotations": {"example.com/note": "b"}}
    harness = kube.harness(pod={**extras, "tolerations": [{"key": "example.com/gpu", "operator": "Exists"}]})
    pod = kube.get("pod", kube.pod(api.run(harness=harness)))
    assert all(asked.items() <= pod["metadata"][field].items() for field, asked in extras.items())
    assert pod["spec"]["tolerations"][0]["key"] == "example.com/gpu"


def test_a_pod_asks_for_the_harnesss_runtime_class(kube):
    # The cluster has no such class, and so shows that the Pod asked for it.
    task = kube.await_task(kube.task(harness=kube.harness(pod={"runtimeClassName": "sandboxed"})), "AdmissionRefused")
    assert 'RuntimeClass "sandboxed"' in condition(task, "Succeeded")["message"]


def test_a_harness_beyond_the_limits_says_why_it_is_not_ready(kube, api):
    for pod, named in [
        ({"resources": {"limits": {"memory": "1Ti"}}}, "at most 16Gi"),
        ({"labels": {"app.kubernetes.io/name": "uhp-operator"}}, "reserved"),
        ({"tolerations": [{"operator": "Exists"}]}, "pod.tolerations"),
        ({"imagePullSecrets": [{"name": "dev-api-key"}]}, "lacks the label"),
    ]:
        harness = kube.harness(pod=pod)
        assert named in condition(kube.get("uhph", harness), "Ready")["message"]
        refusal(api.submit(harness=harness), 503, "harness_unavailable")


def test_a_uhp_caller_cannot_set_an_image_or_name_a_secret(create_harness, api):
    reference = {"name": "dev-api-key", "key": "sha256"}
    server = {"name": "s", "url": "https://mcp.example", "authSecretRef": reference}
    for fields in (
        {"pod": {"image": "x"}},
        {"env": []},
        {"models": []},
        {"egress": {}},
        {"git": {}},
        {"mcp_servers": [server]},
    ):
        assert "is not a field here" in refusal(create_harness(**fields), 422, "invalid_input")["message"]
    refusal(api.submit(uhpop_git={"url": "https://git.example/a", "secretRef": reference}), 400, "invalid_input")


def test_a_secret_variable_shows_in_no_event_log_or_model_request(kube, api, base):
    value, word = unique("a-long-password"), mark()
    source = {"secretKeyRef": {"name": kube.secret(unique(), use="harness", value=value), "key": "value"}}
    harness = kube.harness(base, env=[{"name": "PHRASE", "valueFrom": source}])
    eventually(lambda: condition(kube.get("uhph", harness), "Ready")["status"] == "True")
    events = list(api.run_streamed(f"{word} MOCK:sh<<printenv PHRASE | tee kept.txt>>", harness=harness))
    response = events[-1]["response"]
    assert tool_output(response).strip() == "[secret]"
    assert value not in json.dumps([events, model_requests(word)]) + kube("logs", kube.pod(response)).stdout
    assert api.download(api.files(response)["kept.txt"]) == f"{value}\n".encode()


def test_a_shared_view_hides_the_secrets_that_the_server_knows(kube, api, anyone):
    value, key = unique("a-long-password"), os.environ["UHP_PROVIDER_KEY"]
    kube.secret(unique(), use="harness", value=value)
    response = api.shell(f"echo {value} {key} > pasted.txt")
    view = anyone.get(ok(api.post(f"{session_path(response)}/share"))["url"])
    assert "pasted.txt" in view.text
    assert value not in view.text
    assert key not in view.text
    assert anyone.download(view.json()["files"][0]).split() == [b"*" * len(value), b"*" * len(key)]


def test_a_pods_way_to_the_model_ends_with_its_task(kube, api):
    response, word = api.run(), mark()
    body = json.dumps({"model": response["model"], "messages": [{"role": "user", "content": word}]})
    assert "No task is running" in kube.shell(kube.pod(response), f"curl -s -d '{body}' 127.0.0.1:7071/v1/messages")
    assert not model_requests(word)


def test_a_file_id_opens_nothing_outside_its_container(api):
    own = api.shell("echo a > a; ln -s ../../etc/passwd link")
    [file], foreign = api.files(own).values(), api.files(api.run("MOCK:write"))["out.txt"]
    for name in (foreign["id"], "link", "..%2F..%2Fetc%2Fpasswd", "%2Fetc%2Fpasswd"):
        refusal(api.get(f"/v1/containers/{file['container_id']}/files/{name}/content"), 404, "file_not_found")
