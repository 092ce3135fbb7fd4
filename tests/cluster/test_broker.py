"""Model calls, as the provider and the Pod see them."""

import base64
import json
import os
import shlex

from support import GREETING, mark
from support.stack import model_requests
from support.tools import CALL_RELAY
from support.uhp import answer, tool_output


def call_relay(api, path, body):
    return api.shell(shlex.join(["python3", "-c", CALL_RELAY, path, json.dumps(body)]), harness="codex")


def test_the_provider_gets_the_key_and_the_pod_does_not(kube, api, base):
    key, word = os.environ["UHP_PROVIDER_KEY"], mark()
    response = api.run(f"{word} MOCK:write", harness=base)
    assert all(key in json.dumps(request["headers"]) for request in model_requests(word))
    pod = kube.pod(response)
    everything = kube.shell(pod, "(cat /proc/[0-9]*/environ; grep -rah '' /session /tmp) 2>/dev/null | base64 -w0")
    assert word.encode() in base64.b64decode(everything)
    assert key.encode() not in base64.b64decode(everything)
    assert key not in json.dumps(kube.get("pod", pod)) + kube("logs", pod).stdout


def test_usage_is_counted_for_each_response(api, base):
    def figures(response):
        return [response["usage"][name] for name in ("input_tokens", "output_tokens", "cache_read_tokens")]

    first = api.run("MOCK:write", harness=base)
    assert figures(first) == [200, 20, 40]
    assert figures(api.run(after=first)) == [100, 10, 20]


def test_other_paths_are_refused(api):
    assert tool_output(call_relay(api, "/v1/files", {})).strip() == "refused 404"


def test_what_a_provider_hosts_itself_is_refused(api):
    word = mark()
    for asked in ({"tools": [{"type": "web_search"}]}, {"previous_response_id": "resp_other"}):
        body = json.dumps({"input": word, **asked}).replace("MARK", r"\u004dARK")
        response = api.shell(shlex.join(["python3", "-c", CALL_RELAY, "/v1/responses", body]), harness="codex")
        assert tool_output(response).strip() == "refused 400"
    assert not model_requests(word)


def test_a_pod_gets_no_model_but_its_turns(api):
    word = mark()
    # Spelled apart, so that only the call itself has the word.
    body = json.dumps({"model": "claude-opus-4-6", "max_tokens": 100, "messages": [{"role": "user", "content": word}]})
    command = shlex.join(["python3", "-c", CALL_RELAY, "/v1/messages", body.replace("MARK", r"\u004dARK")])
    response = api.shell(command, harness="claude-code")
    assert [request["model"] for request in model_requests(word)] == [response["model"]]
    assert response["usage"]["total_tokens"] == 330


def test_a_refused_key_fails_the_task_at_the_first_call(api, base):
    word = mark()
    response = api.run(f"{word} MOCK:401", harness=base, expect="failed")
    assert response["error"]["code"] == "provider_error"
    assert "refused the key" in response["error"]["message"]
    assert answer(api.run(after=response)) == GREETING
    assert [request["directive"] for request in model_requests(word)] == ["401", "text"]


def test_a_providers_own_error_is_passed_on(api, base):
    error = api.run("MOCK:400", harness=base, expect="failed")["error"]
    assert error["code"] == "provider_error"
    assert "mock failure 400" in error["message"]
