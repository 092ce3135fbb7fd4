"""The scripted model, over HTTP."""

import json
import threading
import time

import httpx
import openai
import pytest

from mock_model.request_log import RequestLog
from mock_model.server import Server

KEY = "test-key"
BASH = [{"name": "Bash"}]
GEMINI = "/v1beta/models/m:generateContent"


@pytest.fixture(scope="module")
def client():
    with Server(("127.0.0.1", 0), KEY) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with httpx.Client(base_url=url, headers={"authorization": f"Bearer {KEY}"}, trust_env=False) as client:
            yield client
        server.shutdown()


def user(*parts):
    return {"role": "user", "content": [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]}


def reply(client, *messages):
    response = client.post("/v1/messages", json={"model": "m", "messages": messages, "tools": BASH})
    return response.raise_for_status().json()["content"][0]


def stream(client, path, **body):
    response = client.post(path, json={"model": "m", "stream": True, **body})
    assert response.headers["transfer-encoding"] == "chunked"
    return [json.loads(line[6:]) for line in response.text.split("\n") if line.startswith("data: {")]


@pytest.mark.parametrize(
    ("method", "path", "header", "status", "sign"),
    [
        ("POST", "/v1/messages", "x-api-key", 401, "authentication_error"),
        ("POST", "/v1/responses", "authorization", 401, "invalid_api_key"),
        ("GET", "/v1/models", "authorization", 401, "invalid_api_key"),
        ("GET", "/requests", "authorization", 401, "invalid_api_key"),
        ("POST", GEMINI, "x-goog-api-key", 400, "API_KEY_INVALID"),
        ("GET", "/v1beta/models", "x-goog-api-key", 400, "API_KEY_INVALID"),
    ],
)
def test_checks_the_key(client, method, path, header, status, sign):
    def send(key):
        value = f"Bearer {key}" if header == "authorization" else key
        return client.request(method, path, headers={header: value}, json={})

    assert send(KEY).status_code == 200
    refusal = send("wrong-key")
    assert refusal.status_code == status
    assert sign in refusal.text
    assert "wrong-key" in refusal.json()["error"]["message"]


def test_calls_the_shell_once(client):
    prompt = user("MOCK:sh<<ls>>", "<system-reminder>MOCK:500</system-reminder>")
    assert reply(client, prompt)["input"] == {"command": "ls"}
    result = user({"type": "tool_result"}, "<system-reminder>Carry on.</system-reminder>")
    assert reply(client, prompt, result)["text"] == "Hello from the mock."


def test_obeys_only_the_latest_prompt(client):
    assert reply(client, user("MOCK:500"), user("Hi"))["text"] == "Hello from the mock."
    context = user("<environment_context><cwd>/</cwd></environment_context>")
    assert reply(client, user("MOCK:500"), user("MOCK:model"), context)["text"] == "m"
    for note in ("[Request interrupted by user]", "<system-reminder>Tokens left: 9</system-reminder>"):
        assert reply(client, user("MOCK:500", note, "Hi"))["text"] == "Hello from the mock."


def test_follows_conformance_prompts(client):
    started = time.monotonic()
    assert reply(client, user("MOCK:write"), user("Reply with exactly: ok"))["text"] == "ok"
    assert time.monotonic() - started >= 0.6
    assert reply(client, user("Count slowly from 1 to 2, one per line"))["text"] == "1\n2\n"
    assert reply(client, user("What is the secret token?", "uhp-0123abcd"))["text"] == "uhp-0123abcd"
    assert "artifact-ok" in reply(client, user("Create a file named uhp-conformance.txt"))["input"]["command"]


@pytest.mark.parametrize(
    ("prompt", "deltas"),
    [
        ("MOCK:big<<17>>", ['0123456789é😀"\\\n01']),
        ("MOCK:count<<3>>", ["0 ", "1 ", "2 "]),
        ("MOCK:flood<<2>>", [f"{i:07d} " + "x" * 991 + "\n" for i in range(2)]),
    ],
)
def test_says_the_same_streamed_or_not(client, prompt, deltas):
    events = stream(client, "/v1/responses", input=prompt, tools=BASH)
    assert [event["delta"] for event in events if event["type"] == "response.output_text.delta"] == deltas
    assert reply(client, user(prompt))["text"] == "".join(deltas)


@pytest.mark.parametrize(("prompt", "status"), [("MOCK:429", 429), ("MOCK:big<<many>>", 400), ("MOCK:flood", 400)])
def test_fails_with_a_status(client, prompt, status):
    assert client.post("/v1/responses", json={"input": prompt, "tools": BASH}).status_code == status


@pytest.mark.parametrize("asked", [False, True])
def test_chat_streams_usage_on_request(client, asked):
    events = stream(client, "/v1/chat/completions", messages=[user("Hi")], stream_options={"include_usage": asked})
    assert any("usage" in event for event in events) == asked


def test_satisfies_the_openai_stream_helper(client):
    sdk = openai.OpenAI(base_url=str(client.base_url.join("/v1")), api_key=KEY)
    with sdk.responses.stream(model="m", input="Hi") as events:
        response = events.get_final_response()
    assert (response.output_text, response.usage.total_tokens) == ("Hello from the mock.", 110)


def test_finds_requests(client):
    reply(client, user('MOCK:model "é"'))
    [entry] = client.get("/requests", params={"contains": '"é"'}).json()
    assert (entry["api"], entry["directive"], entry["tools"], entry["stream"]) == (
        "anthropic",
        "model",
        ["Bash"],
        False,
    )


def test_the_log_forgets_the_oldest():
    log = RequestLog(max_bytes=20)
    for number in range(5):
        log.add({"n": number})
    assert json.loads(log.find("", 50)) == [{"n": 3}, {"n": 4}]
