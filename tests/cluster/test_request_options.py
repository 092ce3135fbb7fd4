"""Output limits, reasoning effort and structured answers."""

import json

import pydantic
import pytest

from support import mark
from support.stack import last_request, model_requests
from support.uhp import items

SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


class Tally(pydantic.BaseModel):
    count: int


@pytest.fixture(scope="module")
def with_options(shared_api, shared_base):
    """The response, and the body that the model got."""
    word = mark()
    response = shared_api.run(
        word, harness=shared_base, max_output_tokens=500, reasoning={"effort": "low", "summary": "auto"}
    )
    return response, last_request(word)["body"]


def test_a_reasoning_summary_is_named_as_ignored(with_options):
    response, _ = with_options
    assert response["metadata"]["ignored_fields"] == ["reasoning.summary"]


def test_the_output_limit_reaches_the_model(with_options):
    _, body = with_options
    assert body.get("max_tokens", body.get("max_output_tokens")) == 500


def test_the_effort_reaches_the_model(with_options):
    _, body = with_options
    assert body.get("output_config", body.get("reasoning"))["effort"] == "low"


def test_the_output_limit_is_for_the_whole_task(api):
    response = api.run("MOCK:loop", max_output_tokens=20, expect="incomplete")
    assert response["incomplete_details"] == {"reason": "max_output_tokens"}
    assert response["usage"]["output_tokens"] == 20


def test_the_sdk_parses_a_structured_answer(client, base):
    fenced = '```json\n{"count": 3}\n```'
    parsed = client.responses.parse(input=f"MOCK:say<<{fenced}>>", text_format=Tally, metadata={"harness_id": base})
    assert parsed.output_parsed == Tally(count=3)


def test_an_answer_that_never_fits_fails_after_two_repairs(api):
    word, text = mark(), {"format": {"type": "json_schema", "name": "tally", "schema": SCHEMA}}
    response = api.run(f"{word} MOCK:say<<{json.dumps({'count': 'three'})}>>", text=text, expect="failed")
    assert (response["error"]["code"], items(response, "message")) == ("uhpop_invalid_output", [])
    assert len(model_requests(word)) == 3


def test_an_effort_that_the_model_refuses_is_named_as_ignored(api):
    response = api.run("MOCK:refuse<<minimal>>", harness="codex", reasoning={"effort": "minimal"})
    assert response["metadata"]["ignored_fields"] == ["reasoning.effort"]
