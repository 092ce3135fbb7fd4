"""The official OpenAI SDKs, unchanged."""

import json
from pathlib import Path

import openai
import pytest

from support import GREETING, mark
from support.kube import run

# Long enough for a keep-alive to fall inside the stream.
QUIET_TASK = "MOCK:sh<<sleep 2.5; echo done>>"


def test_python_continues_a_session(client):
    word = mark()
    first = client.responses.create(input=word)
    assert word in client.responses.create(input="MOCK:recall", previous_response_id=first.id).output_text


def test_python_reads_a_response_until_it_is_deleted(client):
    word = mark()
    first = client.responses.create(input=word, model="claude-sonnet-4-6")
    assert (first.output_text, first.usage.input_tokens_details.cached_tokens) == (GREETING, 20)
    assert client.responses.retrieve(first.id) == first
    assert [item.content[0].text for item in client.responses.input_items.list(first.id)] == [word]
    client.responses.delete(first.id)
    with pytest.raises(openai.NotFoundError) as refused:
        client.responses.retrieve(first.id)
    assert refused.value.code == "response_not_found"


def test_python_stream_helper(client, api, base):
    model = api.get(f"/v1/harnesses/{base}").json()["defaultModel"]
    with client.responses.stream(input=QUIET_TASK, model=model, metadata={"harness_id": base}) as stream:
        snapshots = [event.snapshot for event in stream if event.type == "response.output_text.delta"]
        final = stream.get_final_response()
    assert snapshots[-1] == final.output_text == GREETING

    with client.responses.stream(response_id=final.id, starting_after=4) as resumed:
        assert next(iter(resumed)).sequence_number == 5
        assert resumed.get_final_response().output_text == GREETING


def test_python_controls_a_background_task(client):
    running = client.responses.create(input="MOCK:slow", background=True)
    with client.responses.retrieve(running.id, stream=True, starting_after=1) as events:
        assert next(events).sequence_number == 2
    with pytest.raises(openai.ConflictError):
        client.responses.create(input="hi", previous_response_id=running.id)
    assert client.responses.cancel(running.id).status == "cancelled"


def test_node():
    seen = json.loads(run("node", Path(__file__).with_name("node_sdk.mjs"), "codex", QUIET_TASK).stdout)
    assert seen == {
        "created": GREETING,
        "streamed": GREETING,
        "final": ["reasoning", "function_call", "function_call_output", "reasoning", "message"],
        "resumedAt": 5,
        "resumed": "completed",
        "inputs": [QUIET_TASK],
        "busy": "session_busy",
        "cancelled": "cancelled",
    }
