"""The scripted model's routes and directives, over HTTP."""

import json
import time

import pytest

from mock_model.request_log import RequestLog
from mock_model_client import APIS, CURRENT, KEY, TOOLS, Dialogue, running_model

BASH = TOOLS["responses"]
GEMINI = "/v1beta/models/m:generateContent"


@pytest.fixture(scope="module")
def client():
    with running_model() as client:
        yield client


def user(*parts):
    return {"role": "user", "content": [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]}


def reply(client, *messages):
    body = {"model": "m", "max_tokens": 100, "messages": messages, "tools": TOOLS["anthropic"]}
    response = client.post("/v1/messages", json=body)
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

    assert sign not in send(KEY).text
    refusal = send("wrong-key")
    assert refusal.status_code == status
    assert sign in refusal.text
    assert "wrong-key" in refusal.json()["error"]["message"]


def test_calls_the_shell_once(client):
    prompt = user("MOCK:sh<<ls>>", "<system-reminder>MOCK:500</system-reminder>")
    call = reply(client, prompt)
    assert call["input"] == {"command": "ls"}
    result = user({"type": "tool_result", "tool_use_id": call["id"]}, "<system-reminder>Carry on.</system-reminder>")
    assert reply(client, prompt, {"role": "assistant", "content": [call]}, result)["text"] == "Hello from the mock."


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
    response = Dialogue(client, "responses", "m").say(prompt).send()
    assert (response.status_code, "mock" in response.text) == (status, True)


@pytest.mark.parametrize("asked", [False, True])
def test_chat_streams_usage_on_request(client, asked):
    events = stream(client, "/v1/chat/completions", messages=[user("Hi")], stream_options={"include_usage": asked})
    assert any("usage" in event for event in events) == asked


def chat_deltas(client, model, prompt):
    events = stream(client, "/v1/chat/completions", model=model, messages=[user(prompt)], tools=TOOLS["chat"])
    return [choice["delta"] for event in events for choice in event["choices"]]


@pytest.mark.parametrize("model", ["mock-vllm", "mock-openrouter"])
def test_some_servers_repeat_a_calls_id_and_name_as_empty_strings(client, model):
    first, *rest = [
        delta["tool_calls"][0] for delta in chat_deltas(client, model, "MOCK:write") if "tool_calls" in delta
    ]
    assert (bool(first["id"]), first["function"]["name"]) == (True, "Bash")
    assert {(call["id"], call["function"]["name"]) for call in rest} == {("", "")}


def test_mistral_streams_content_as_a_list(client):
    contents = [delta["content"] for delta in chat_deltas(client, "mock-mistral", "Hi") if delta.get("content")]
    assert contents[0][0]["type"] == "thinking"
    assert contents[-4:] == [[{"type": "text", "text": "Hello "}], "from ", "the ", "mock."]


def test_openrouter_sends_comments(client):
    assert Dialogue(client, "chat", "mock-openrouter").say("Hi").send(stream=True).text.startswith(": OPENROUTER")


def test_xai_counts_reasoning_apart(client):
    usage = Dialogue(client, "chat", "mock-xai").say("Hi").send().json()["usage"]
    reasoning = usage["completion_tokens_details"]["reasoning_tokens"]
    assert usage["total_tokens"] - usage["prompt_tokens"] - usage["completion_tokens"] == reasoning > 0


def test_a_spend_limit_can_hold_for_one_model(client):
    dialogue = Dialogue(client, "anthropic").say("MOCK:spend_limit<<first>>")
    assert [dialogue.send(model=model).status_code for model in ("first", "second")] == [400, 200]
    assert "specified API usage limits" in dialogue.calls()[0]["refusal"]


def test_is_silent_in_the_middle_of_an_answer(client):
    body = {"model": "m", "stream": True, "input": "MOCK:silence<<0.3>>", "tools": BASH}
    started = time.monotonic()
    with client.stream("POST", "/v1/responses", json=body) as response:
        times = [time.monotonic() for line in response.iter_lines() if line == "event: response.output_text.delta"]
    assert (len(times), times[2] - started >= 0.3) == (4, True)


@pytest.mark.parametrize("api", APIS)
def test_a_long_task_overflows_unless_it_is_summarized(client, api):
    dialogue = Dialogue(client, api).say(f"MOCK:steps<<30 {api}>> MOCK-HEAVY")
    while (response := dialogue.send()).is_success:
        assert dialogue.take(response) is None
    assert dialogue.calls()[-1]["input_tokens"] > 900_000
    assert f"{api} 26/30" in json.dumps(dialogue.history[-3:])
    assert "MOCK-%s HEAVY" in json.dumps(dialogue.history)

    asked = Dialogue(client, api, tools=None).say(f"Summarize: MOCK-STEP {api} 26/30")
    resumed = Dialogue(client, api).say(asked.finish())
    assert (resumed.finish(), len(resumed.calls())) == (f"Finished all steps of {api}.", 5)
    assert resumed.say("Hi").finish() == "Hello from the mock."


@pytest.mark.parametrize("api", APIS)
def test_tells_what_became_of_each_call(client, api):
    dialogue = Dialogue(client, api).say("MOCK:write")
    dialogue.finish()
    dialogue.say("MOCK:429").send()
    assert [(call["model"], call["status"], call["refusal"]) for call in dialogue.calls()] == [
        (CURRENT[api], 200, None),
        (CURRENT[api], 200, None),
        (CURRENT[api], 429, "mock failure 429"),
    ]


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
