"""What the scripted model refuses, and the nearest requests that it takes."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mock_model_client import APIS, TOOLS, Dialogue, png, running_model

BINDING = "thinking-binding-controls-2026-08-01"
DROP_BLOCK = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
OPUS, GPT, GEMINI = "claude-opus-5-5", "gpt-6-sol", "gemini-3.8-flash"


@pytest.fixture(scope="module")
def client():
    with running_model() as client:
        yield client


def refusal(response, status=400):
    assert response.status_code == status, response.text
    body = response.json()
    return (body[0] if isinstance(body, list) else body)["error"]["message"]


def budget(tokens):
    return {"type": "enabled", "budget_tokens": tokens}


def marked(count):
    return [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}] * count


@pytest.mark.parametrize(
    ("api", "model", "name", "taken", "refused", "words"),
    [
        ("anthropic", OPUS, "max_tokens", 1, None, "max_tokens: Field required"),
        ("anthropic", OPUS, "max_tokens", 128_000, 200_000, "max_tokens: 200000 > 128000, which is the maximum"),
        ("anthropic", "claude-haiku-4-5", "max_tokens", 64_000, 64_001, "64001 > 64000"),
        ("anthropic", OPUS, "store", None, False, "store: Extra inputs are not permitted"),
        ("anthropic", OPUS, "stop_sequences", ["a"], "a", "stop_sequences: Input should be a valid list"),
        ("anthropic", OPUS, "output_config", {"effort": "max"}, {"effort": "none"}, "output_config.effort: Input"),
        ("anthropic", OPUS, "temperature", 1, 0.2, "`temperature` is deprecated"),
        ("anthropic", "claude-sonnet-4-6", "output_config", {"effort": "max"}, {"effort": "xhigh"}, "level 'xhigh'"),
        ("anthropic", OPUS, "thinking", {"type": "adaptive"}, budget(2000), '"thinking.type.enabled" is not supported'),
        ("anthropic", "claude-haiku-4-5", "thinking", budget(4095), budget(4096), "must be greater than"),
        ("anthropic", OPUS, "tool_choice", {"type": "auto"}, {"type": "any"}, "not supported for this model"),
        ("anthropic", OPUS, "system", marked(4), marked(5), "A maximum of 4 blocks"),
        ("anthropic", OPUS, "system", marked(1), [{"type": "text", "text": ""}], "must be non-empty"),
        ("anthropic", OPUS, "tools", TOOLS["anthropic"], TOOLS["anthropic"] * 2, "must be unique"),
        ("responses", GPT, "max_output_tokens", 128_000, 900_000, "max_output_tokens is too large"),
        ("responses", GPT, "max_output_tokens", 16, 15, "below minimum value"),
        ("responses", GPT, "max_tokens", None, 100, "Unknown parameter: 'max_tokens'"),
        ("responses", GPT, "reasoning", {"effort": "low"}, {"effort": "minimal"}, "does not support 'minimal'"),
        ("responses", GPT, "temperature", 1, 0.2, "Unsupported parameter: 'temperature'"),
        ("responses", GPT, "tools", TOOLS["responses"], TOOLS["chat"], "Missing required parameter: 'tools[0].name'"),
        ("chat", "gpt-5.4", "max_tokens", None, 100, "Use 'max_completion_tokens' instead"),
        ("chat", "gpt-5.4", "max_completion_tokens", 128_000, 131_072, "at most 128000 completion tokens"),
        ("chat", GPT, "reasoning_effort", "none", None, "Function tools with reasoning_effort are not supported"),
        ("chat", "gpt-5.4", "top_k", None, 5, "Unknown parameter: 'top_k'"),
        ("chat", "mock-vllm", "messages", [{"role": "user", "content": "a"}], [{"role": "human"}], "'human'"),
        ("gemini", GEMINI, "generationConfig", {"maxOutputTokens": 65_536}, {"maxOutputTokens": 65_537}, "range is"),
        ("gemini", GEMINI, "generationConfig", {"top_k": 5}, {"maxTokens": 5}, 'Unknown name "maxTokens"'),
    ],
)
def test_a_field(client, api, model, name, taken, refused, words):
    dialogue = Dialogue(client, api, model).say("MOCK:model")
    assert dialogue.send(**{name: taken}).status_code == 200
    assert words in refusal(dialogue.send(**{name: refused}))
    assert words in dialogue.calls()[-1]["refusal"]


def test_each_provider_has_its_shape_of_error(client):
    def error(api, model=None):
        return Dialogue(client, api, model).say("Hi").send(extra=1).json()

    message = "extra: Extra inputs are not permitted"
    assert error("anthropic") == {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    fields = {"type": "invalid_request_error", "param": "extra", "code": "unknown_parameter"}
    assert error("responses") == {"error": {"message": "Unknown parameter: 'extra'.", **fields}}
    assert error("gemini")["error"]["status"] == error("chat", GEMINI)[0]["error"]["status"] == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("fields", "flag", "words"),
    [
        ({"thinking": DROP_BLOCK}, BINDING, "thinking.adaptive.block_binding: Extra inputs are not permitted"),
        ({"context_management": {"edits": []}}, "context-management-2025-06-27", "context_management: Extra inputs"),
        ({"thinking": {"type": "adaptive", "display": "updates"}}, "thinking-display-updates-2026-08-18", "display"),
    ],
)
def test_a_field_needs_its_beta_flag(client, fields, flag, words):
    assert words in refusal(Dialogue(client, "anthropic", betas="other").say("Hi").send(**fields))
    assert Dialogue(client, "anthropic", betas=f"other, {flag}").say("MOCK:model").send(**fields).status_code == 200


@pytest.mark.parametrize(
    ("api", "no_result", "no_call"),
    [
        ("anthropic", "without `tool_result` blocks", "unexpected `tool_use_id`"),
        ("responses", "No tool output found", "No tool call found"),
        ("chat", "must be followed by tool messages", "must be a response to"),
        ("gemini", "number of function response parts", "immediately after a function call"),
    ],
)
def test_calls_and_results_come_in_pairs(client, api, no_result, no_call):
    dialogue = Dialogue(client, api).say("MOCK:write").step()
    prompt, *said, result = dialogue.history
    dialogue.history = [prompt, *said, prompt]
    assert no_result in refusal(dialogue.send())
    dialogue.history = [prompt, result]
    assert no_call in refusal(dialogue.send())


def three_steps(client):
    return Dialogue(client, "anthropic", OPUS, BINDING, system="Be brief.").say("MOCK:loop").step().step().step()


@pytest.mark.parametrize(
    "edit",
    [
        lambda dialogue: dialogue.fields.update(system="Be long."),
        lambda dialogue: dialogue.fields.update(tools=[{"name": "bash", "input_schema": {"type": "object"}}]),
        lambda dialogue: dialogue.history[2]["content"][0].update(content="shortened"),
        lambda dialogue: dialogue.history.__delitem__(slice(1, 3)),
        lambda dialogue: dialogue.history[3]["content"].pop(0),
    ],
    ids=["system", "tools", "a result", "older steps", "thinking between thinking"],
)
def test_thinking_is_bound_to_what_came_before_it(client, edit):
    dialogue = three_steps(client)
    edit(dialogue)
    assert "The block is bound to a different conversation" in refusal(dialogue.send())
    assert dialogue.send(thinking=DROP_BLOCK).json()["input_transformations"]
    for message in dialogue.history:
        message["content"] = [block for block in message["content"] if block["type"] != "thinking"]
    assert dialogue.step().send().status_code == 200


def test_what_leaves_thinking_valid(client):
    dialogue = three_steps(client)
    assert dialogue.send(system=marked(1), max_tokens=5).status_code == 200
    dialogue.history[1]["content"].pop(0)
    assert dialogue.send().status_code == 200
    assert dialogue.send(model="claude-sonnet-4-6", system="Be long.").status_code == 200


@pytest.mark.parametrize(
    ("api", "model", "field", "words"),
    [
        ("anthropic", OPUS, "signature", "Invalid `signature` in `thinking` block"),
        ("responses", GPT, "encrypted_content", "could not be verified"),
        ("gemini", GEMINI, "thoughtSignature", "Corrupted thought signature"),
        ("chat", GEMINI, "thought_signature", "Corrupted thought signature"),
    ],
)
def test_a_signature_must_be_the_providers_own(client, api, model, field, words):
    dialogue = Dialogue(client, api, model).say("MOCK:write").step()
    dialogue.history = json.loads(json.dumps(dialogue.history).replace(f'"{field}": "', f'"{field}": "AAAA'))
    assert words in refusal(dialogue.send())


def test_gemini_wants_a_signature_on_the_calls_of_the_current_turn(client):
    native, chat = (Dialogue(client, api, GEMINI).say("MOCK:write").step() for api in ("gemini", "chat"))
    del chat.history[1]["tool_calls"][0]["extra_content"]
    native.history[1]["parts"][0]["thoughtSignature"] = "skip_thought_signature_validator"
    assert native.send().status_code == 200
    del native.history[1]["parts"][0]["thoughtSignature"]
    for dialogue in (native, chat):
        assert "missing a thought_signature" in refusal(dialogue.send())
        assert dialogue.say("MOCK:model").send().status_code == 200


def test_reasoning_that_was_not_stored_needs_its_content(client):
    dialogue = Dialogue(client, "responses").say("MOCK:write").step()
    del dialogue.history[1]["encrypted_content"]
    assert "Items are not persisted" in refusal(dialogue.send(), 404)


def test_what_clis_send_beyond_the_sdks_types_is_taken(client):
    dialogue = Dialogue(client, "responses").say("MOCK:write").step()
    dialogue.history[0] |= {"type": "message", "id": "msg_1"}
    dialogue.history[1]["content"] = None
    dialogue.history.insert(1, {"role": "assistant", "content": [{"type": "output_text", "text": "Hello."}]})
    assert dialogue.send(client_metadata={"a": "b"}).status_code == 200


def test_only_a_thinking_budget_needs_thinking_before_the_turns_first_call(client):
    dialogue = Dialogue(client, "anthropic", "claude-sonnet-4-6").say("MOCK:write").step()
    assert dialogue.send(thinking={"type": "adaptive"}).status_code == 200
    assert "Expected `thinking`" in refusal(dialogue.send(thinking=budget(2000)))


@pytest.mark.parametrize("api", APIS)
def test_an_image_must_be_readable(client, api):
    assert Dialogue(client, api).say("MOCK:model", png()).send().status_code == 200
    message = refusal(Dialogue(client, api).say("Hi", "bm8gaW1hZ2U=").send())
    assert "image" in message
    assert refusal(Dialogue(client, api).say("Hi", png()).say("MOCK:refuse_images").send()) == message
    assert Dialogue(client, api).say("MOCK:refuse_images").send().status_code == 200


def test_anthropic_limits_the_size_of_images(client):
    def send(*images):
        return Dialogue(client, "anthropic").say("MOCK:model", *images).send()

    assert send(png(8000, 1), *[png()] * 19).status_code == 200
    assert "max allowed size: 8000 pixels" in refusal(send(png(9000, 3000)))
    assert "many-image requests: 2000 pixels" in refusal(send(png(2001, 1), *[png()] * 20))
    assert "MB maximum" in refusal(send("A" * (11 << 20)))


@pytest.mark.parametrize("api", APIS)
def test_half_of_a_surrogate_pair_is_no_json(client, api):
    for text, status in [("MOCK:model \ud83d", 400), ("MOCK:model 😀", 200)]:
        dialogue = Dialogue(client, api).say(text)
        assert dialogue.post(content=json.dumps(dialogue.body())).status_code == status


def test_a_model_with_fixed_usage_does_not_count_its_own_answers(client):
    dialogue = Dialogue(client, "anthropic", "claude-haiku-4-5").say("MOCK:big<<900000>>").step()
    assert dialogue.say("MOCK:model").send().status_code == 200
    assert "> 200000 maximum" in refusal(dialogue.say("x" * 900_000).send())


def places(value):
    """Every list and object in a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.fixture(scope="module", params=[*zip(APIS, [None] * 4, strict=True), ("chat", GEMINI)], ids=str)
def valid(client, request):
    return Dialogue(client, *request.param).say("MOCK:write", png()).step().step().say("MOCK:model")


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(data=st.data(), value=st.sampled_from([..., None, True, 7, "", "text", [], [None], [{}], {}, {"type": []}]))
def test_any_damage_gets_an_answer_or_a_refusal(valid, data, value):
    body = copy.deepcopy(valid.body())
    spots = list(places(body))
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    if value is ...:
        del holder[key]
    else:
        holder[key] = value
    response = valid.post(json=body)
    assert response.status_code in (200, 400, 404)
    assert "mock cannot follow" not in response.text
