"""The scripted model's prompt cache."""

import uuid

import pytest

from mock_model.cache import PromptCache
from mock_model.prompt import read_prompt
from mock_model.request import Request
from mock_model_client import APIS, Dialogue, running_model

MARK = {"type": "ephemeral"}


@pytest.fixture(scope="module")
def client():
    with running_model() as client:
        yield client


def long_prompt():
    return f"{uuid.uuid4()} {'Some context. ' * 1500} MOCK:loop"


def outcomes(dialogue):
    return [call["cache"] for call in dialogue.calls()]


@pytest.mark.parametrize("api", APIS)
def test_a_call_reads_all_of_the_one_before_until_the_prefix_changes(client, api):
    fields = {"cache_control": MARK, "thinking": {"type": "disabled"}} if api == "anthropic" else {}
    dialogue = Dialogue(client, api, "claude-haiku-5-5" if fields else None, **fields)
    dialogue.say(long_prompt()).step().step().step()
    dialogue.send(tools=None)
    assert outcomes(dialogue) == ["miss", "hit", "hit", "miss"]
    first, second, third, _ = dialogue.calls()
    assert [second["cached_tokens"], third["usage"]["cache_read"]] == [first["input_tokens"], second["input_tokens"]]


def test_anthropic_reports_reads_and_writes_apart_from_input(client):
    dialogue = Dialogue(client, "anthropic", cache_control=MARK).say(long_prompt()).step()
    usage, (first, second) = dialogue.send().json()["usage"], dialogue.calls()
    assert (usage["input_tokens"], usage["cache_read_input_tokens"]) == (0, first["input_tokens"])
    assert usage["cache_creation_input_tokens"] == second["input_tokens"] - first["input_tokens"]


def test_anthropic_caches_only_what_is_marked_and_long_enough(client):
    assert outcomes(Dialogue(client, "anthropic").say(long_prompt()).step().step()) == ["off", "off"]
    assert outcomes(Dialogue(client, "anthropic", cache_control=MARK).say("MOCK:loop").step().step()) == ["off", "off"]


def test_a_change_of_thinking_loses_the_messages_but_not_the_system_prompt(client):
    system = [{"type": "text", "text": long_prompt(), "cache_control": MARK}]
    dialogue = Dialogue(client, "anthropic", "claude-haiku-5-5", system=system, cache_control=MARK).say(long_prompt())
    for thinking in ("adaptive", "adaptive", "disabled"):
        dialogue.send(thinking={"type": thinking})
    none, everything, some = (call["cached_tokens"] for call in dialogue.calls())
    assert 0 == none < some < everything * 0.6


@pytest.mark.parametrize(("ttl", "seconds"), [("5m", 300), ("1h", 3600)])
def test_an_entry_expires_unless_it_is_read(ttl, seconds):
    body = {"messages": [{"role": "user", "content": long_prompt()}], "cache_control": {**MARK, "ttl": ttl}}
    request, times = Request("anthropic", "m", body, b""), [0, seconds - 1, 2 * seconds - 2, 3 * seconds]
    cache = PromptCache(iter(times).__next__)
    assert [cache.use(request, read_prompt(request)).outcome for _ in times] == ["miss", "hit", "hit", "miss"]
