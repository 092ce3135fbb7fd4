"""The official SDKs read the scripted model's streams, stop reasons and errors."""

import anthropic
import openai
import pytest
from google import genai

from mock_model_client import APIS, CURRENT, KEY, TOOLS, running_model

ERRORS = (anthropic.APIError, openai.APIError, genai.errors.APIError)


class Sdks:
    """Each method streams one answer, and returns its text, its stop reason and its output tokens."""

    def __init__(self, url):
        self.claude = anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0)
        self.openai = openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0)
        self.google = genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": url})

    def ask(self, api, prompt, model=None):
        return getattr(self, api)(model or CURRENT[api], prompt)

    def anthropic(self, model, prompt):
        with self.claude.messages.stream(model=model, max_tokens=99, messages=[user(prompt)]) as stream:
            message = stream.get_final_message()
        return getattr(message.content[-1], "text", ""), message.stop_reason, message.usage.output_tokens

    def responses(self, model, prompt):
        with self.openai.responses.stream(model=model, input=prompt) as stream:
            response = list(stream)[-1].response
        reason = response.incomplete_details.reason if response.incomplete_details else response.status
        return response.output_text, reason, response.usage.output_tokens

    def chat(self, model, prompt):
        options = {"stream": True, "stream_options": {"include_usage": True}}
        *chunks, last = self.openai.chat.completions.create(model=model, messages=[user(prompt)], **options)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        return text, chunks[-1].choices[0].finish_reason, last.usage.completion_tokens

    def gemini(self, model, prompt):
        chunks = list(self.google.models.generate_content_stream(model=model, contents=prompt))
        text, usage = "".join(chunk.text or "" for chunk in chunks), chunks[-1].usage_metadata
        return text, chunks[-1].candidates[0].finish_reason, usage.total_token_count - usage.prompt_token_count


def user(text):
    return {"role": "user", "content": text}


@pytest.fixture(scope="module")
def sdks():
    with running_model() as client, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        yield Sdks(str(client.base_url))


@pytest.mark.parametrize(("api", "reason"), list(zip(APIS, ["end_turn", "completed", "stop", "STOP"], strict=True)))
def test_usage_is_fixed_on_older_models_and_counted_on_current_ones(sdks, api, reason):
    assert sdks.ask(api, f"MOCK:say<<{'x' * 400}>>", "m") == ("x" * 400, reason, 10)
    assert sdks.ask(api, f"MOCK:say<<{'x' * 400}>>") == ("x" * 400, reason, 108)


@pytest.mark.parametrize(
    ("api", "reason"), list(zip(APIS, ["pause_turn", "max_messages", "content_filter", "MODEL_ARMOR"], strict=True))
)
def test_any_stop_reason(sdks, api, reason):
    assert sdks.ask(api, f"MOCK:stop<<{reason}>>")[:2] == ("Hello from the mock.", reason)


@pytest.mark.parametrize(
    ("api", "reason"), list(zip(APIS, ["max_tokens", "max_output_tokens", "length", "MAX_TOKENS"], strict=True))
)
def test_thinking_can_use_up_the_output_limit(sdks, api, reason):
    assert sdks.ask(api, "MOCK:only_thinking")[:2] == ("", reason)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(("fault", "words"), [("overloaded before", "verloaded"), ("rate_limit after", "limit|quota")])
def test_an_error_inside_a_stream_comes_always_or_once(sdks, api, fault, words):
    always, once = f"MOCK:stream_error<<{fault}>>", f"MOCK:stream_error<<{fault} {api}-{fault[0]}>>"
    for prompt in (always, always, once):
        with pytest.raises(ERRORS, match=words) as raised:
            sdks.ask(api, prompt)
        assert getattr(raised.value, "status_code", 200) == 200
    assert sdks.ask(api, once)[0] == "Hello from the mock."


@pytest.mark.parametrize("api", APIS)
def test_an_overflow_is_a_bad_request(sdks, api):
    with pytest.raises((anthropic.BadRequestError, openai.BadRequestError, genai.errors.ClientError)) as raised:
        sdks.ask(api, "x" * 4_400_000)
    raised.match("too long|context (window|length)|input token count")


def test_what_an_sdk_makes_of_a_streamed_call_is_taken_back(sdks):
    messages = [user("MOCK:write")]
    request = {"model": CURRENT["anthropic"], "max_tokens": 99, "tools": TOOLS["anthropic"], "messages": messages}
    with sdks.claude.messages.stream(**request) as stream:
        thought, call = stream.get_final_message().content
    messages += [{"role": "assistant", "content": [thought, call]}]
    messages += [user([{"type": "tool_result", "tool_use_id": call.id, "content": "ok"}])]
    assert sdks.claude.messages.create(**request).stop_reason == "end_turn"

    items = [user("MOCK:write")]
    request = {"model": CURRENT["responses"], "store": False, "tools": TOOLS["responses"], "input": items}
    items += list(sdks.openai.responses.create(**request, stream=True))[-1].response.output
    items += [{"type": "function_call_output", "call_id": items[-1].call_id, "output": "ok"}]
    assert sdks.openai.responses.create(**request).output_text == "Hello from the mock."

    chat = sdks.google.chats.create(model=CURRENT["gemini"], config={"tools": TOOLS["gemini"]})
    assert list(chat.send_message_stream("MOCK:write"))[-1].function_calls[0].name == "Bash"
    result = genai.types.Part.from_function_response(name="Bash", response={"output": "ok"})
    assert chat.send_message(result).text == "Hello from the mock."
