"""What hosted providers refuse, charge and cut off, on the strict scripted model's current models."""

import json
import os

import pytest

from support import GREETING, mark, unique
from support.images import png, png_size, sent_images
from support.stack import last_request, model_requests
from support.tools import MOCK
from support.uhp import Uhp, answer, inline, ok, tool_output, with_files

CURRENT = {
    "anthropic-messages": "claude-opus-5-5",
    "openai-responses": "gpt-6-sol",
    "openai-chat": "gemini-3.5-flash",
    "gemini": "gemini-3.8-flash",
}

with Uhp(os.environ["UHP_API_KEY"]) as client:
    APIS = {base["id"]: base["apis"] for base in ok(client.get("/v1/bases"))["bases"]}


@pytest.mark.parametrize("base", sorted(APIS))
def test_a_base_calls_a_tool_through_each_of_its_apis(api, base):
    for model in (CURRENT[name] for name in APIS[base]):
        response = api.run("MOCK:write", harness=base, model=model)
        assert "wrote" in tool_output(response), model
        assert response["usage"]["uhpop_cost_usd"] > 0, model
        assert "uhpop_repairs" not in response["metadata"], model


@pytest.mark.parametrize("base", sorted(base for base, apis in APIS.items() if "openai-chat" in apis))
def test_a_base_reads_the_streams_of_other_chat_servers(api, base):
    response = None
    for model in ("mock-vllm", "mock-openrouter", "mock-mistral"):
        response = api.run("MOCK:write", harness=base, model=model, after=response)
        assert ("wrote" in tool_output(response), answer(response).strip()) == (True, GREETING), model


@pytest.mark.parametrize(("harness", "word"), [("claude-code", "image"), ("codex", "input_image")])
def test_a_refused_image_is_left_out_for_good(kube, api, harness, word):
    directive = f"MOCK:refuse<<{word}>>"
    first = api.run(with_files(directive, inline("a.png", png(), "input_image")), harness=harness)
    assert "image" in first["metadata"]["uhpop_repairs"]
    kube.delete_pod(first)
    later = mark()
    task = kube.await_task(kube.task(f"{later} {directive}", harness=harness, continues=first["id"]), "Completed")
    assert "image" in task["status"]["repairs"]
    assert len(model_requests(later)) == 1


def test_a_large_image_is_scaled_for_the_model_only(api):
    word, image = mark(), png(9000, 3000)
    response = api.run(with_files(f"{word} MOCK:sh<<wc -c <a.png>>", inline("a.png", image, "input_image")))
    assert [png_size(sent) for sent in sent_images(last_request(word))] == [(2000, 667)]
    assert tool_output(response).strip() == str(len(image))


@pytest.mark.parametrize("model", ["gpt-6-sol", "mock-chat", "gemini-3.8-flash"])
def test_a_generous_output_budget_is_not_one_calls_limit(api, model):
    response = api.run("MOCK:write", model=model, max_output_tokens=900_000)
    assert "uhpop_repairs" not in response["metadata"]


def test_half_an_emoji_is_read_as_the_replacement_character(api):
    body = rb'{"input": "MOCK:say<<Great work \ud83d>>"}'
    response = ok(api.post("/v1/responses", content=body, headers={"content-type": "application/json"}))
    assert answer(response) == "Great work \ufffd"


def test_gpt_through_chat_completions_works_without_reasoning(kube, api):
    key = {"name": kube.secret(unique(), use="harness", key=os.environ["UHP_PROVIDER_KEY"]), "key": "key"}
    harness = kube.harness(models=[{"name": "gpt-6-sol", "api": "openai-chat", "baseUrl": MOCK, "secretRef": key}])
    response = api.run("MOCK:write", harness=harness)
    assert "reasoning was turned off" in response["metadata"]["uhpop_repairs"]


def test_an_effort_reaches_claude_wherever_claude_code_states_one(api):
    word = mark()
    api.run(word, harness="claude-code", model="claude-opus-5-5", reasoning={"effort": "xhigh"})
    body = last_request(word)["body"]
    stated = [part["output_config"]["effort"] for part in (body, *body["messages"]) if "output_config" in part]
    assert set(stated) == {"xhigh"}


@pytest.mark.parametrize(("harness", "error"), [("codex", "rate_limit"), ("claude-code", "overloaded")])
def test_an_error_at_the_start_of_a_stream_is_retried_for_free(api, harness, error):
    response = api.run(f"MOCK:stream_error<<{error} before {unique()}>>", harness=harness)
    assert (answer(response), response["usage"]["total_tokens"]) == (GREETING, 110)


def test_a_paused_answer_is_incomplete(api):
    paused = api.run("MOCK:stop<<pause_turn>>", harness="claude-code", expect="incomplete")
    assert paused["incomplete_details"] == {"reason": "max_output_tokens"}


def test_an_unknown_stop_reason_fails_the_task(api):
    odd = api.run("MOCK:stop<<MALFORMED_RESPONSE>>", model="gemini-3.8-flash", expect="failed")
    assert (odd["error"]["code"], "MALFORMED_RESPONSE" in odd["error"]["message"]) == ("provider_error", True)


def test_codex_cannot_spawn_an_agent_under_another_name(kube, api):
    word = mark()
    api.run(word, harness=kube.harness("codex", disabledTools=["task"]), model="gpt-6-sol")
    offered = json.dumps(last_request(word)["tools"])
    assert [name for name in ("agent", "followup_task", "request_user_input") if name in offered] == []


def test_a_models_known_facts_are_listed(api):
    facts = {model["id"]: model["uhpop_facts"] for model in ok(api.get("/v1/models"))["backends"]["builtin"]["models"]}
    assert (facts["claude-opus-5-5"]["max_output_tokens"], facts["claude-opus-5-5"]["price"]["input"]) == (128_000, 4)
    assert facts["mock-chat-2"] == {}


def test_a_models_unknown_facts_are_in_the_harnesss_status(kube):
    unknown = kube.get("uhph", kube.harness(defaultModel="mock-chat-2"))["status"]["unknownModelFacts"]
    assert [sentence.split()[1] for sentence in unknown] == ["context", "output", "price"]
    assert kube.get("uhph", "builtin")["status"]["unknownModelFacts"] == []


def test_every_base_waits_through_a_silence_with_pings_in_it(api):
    running = [api.start("MOCK:silence<<31>>", harness=base) for base in APIS]
    assert [answer(api.finish(response)).strip() for response in running] == [GREETING] * len(APIS)
