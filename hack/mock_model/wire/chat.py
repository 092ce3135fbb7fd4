"""Chat Completions, with the habits of the servers that imitate it."""

import secrets
import time

from mock_model import signatures
from mock_model.conversation import Json
from mock_model.models import ChatServer, version
from mock_model.script import Call
from mock_model.wire.answer import THOUGHT, Answer, Events, halves, new_id

KEEP_ALIVE = "OPENROUTER PROCESSING"


def render(answer: Answer) -> Events:
    request, content, server = answer.request, answer.reply.content, answer.request.model.chat_server
    head = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "created": int(time.time())}
    head["model"] = request.model_name

    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    message: Json = {"role": "assistant", "content": ""}
    comments = [KEEP_ALIVE] if server == "openrouter" else []
    yield from comments
    yield chunk({"role": "assistant"})
    answer.begin()
    for piece in [] if server == "google" else THOUGHT:
        yield chunk(reasoning_delta(server, piece))
    yield from comments
    finish, said = "length", ""
    if isinstance(content, Call):
        finish, said, call = "tool_calls", "".join(halves(content)), new_call(server, content)
        for delta in call_deltas(server, call, content):
            yield chunk({"tool_calls": [{"index": 0, **delta}]})
        message["tool_calls"] = [call]
    elif content is not None:
        finish = "stop"
        pieces: list[str] = []
        for piece in content:
            # Mistral's reasoning models go on with a list until their thinking is closed.
            is_list = server == "mistral" and not pieces
            pieces.append(piece)
            yield chunk({"content": [{"type": "text", "text": piece}] if is_list else piece})
        said = message["content"] = "".join(pieces)
    finish, used = answer.reply.stop or finish, usage(answer, said)
    if server in ("mistral", "openrouter"):  # which send it unasked
        yield {**chunk({"content": ""}, finish), "usage": used}
    else:
        yield chunk({}, finish)
        if (request.body.get("stream_options") or {}).get("include_usage"):
            yield {**head, "choices": [], "usage": used}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": used}


def reasoning_delta(server: ChatServer, text: str) -> Json:
    match server:
        case "vllm":
            return {"reasoning": text}
        case "openrouter":
            detail = {"type": "reasoning.text", "text": text, "format": "unknown", "index": 0}
            return {"content": "", "reasoning": text, "reasoning_details": [detail]}
        case "mistral":
            return {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}
    return {"reasoning_content": text}


def new_call(server: ChatServer, call: Call) -> Json:
    # Mistral's ids are nine letters and digits.
    made: Json = {"id": secrets.token_hex(5)[:9] if server == "mistral" else new_id("call"), "type": "function"}
    made["function"] = {"name": call.name, "arguments": "".join(halves(call))}
    if server == "google":
        made["extra_content"] = {"google": {"thought_signature": signatures.sign("google")}}
    return made


def call_deltas(server: ChatServer, made: Json, call: Call) -> list[Json]:
    if server in ("mistral", "google", "xai"):
        return [made]
    first = {**made, "function": {"name": call.name, "arguments": ""}}
    if server == "openai":
        return [first, *({"function": {"arguments": piece}} for piece in halves(call))]
    rest = ({"id": "", "type": "function", "function": {"name": "", "arguments": piece}} for piece in halves(call))
    return [first, *rest]


def usage(answer: Answer, said: str) -> Json:
    request = answer.request
    bills_writes = request.model.chat_server == "openrouter" or version("gpt", request.model_name) >= (5, 6)
    used = answer.meter.report(said, bills_cache_writes=bills_writes)
    figures: Json = {
        "prompt_tokens": used.input,
        "prompt_tokens_details": {"cached_tokens": used.cache_read},
        "completion_tokens": used.output,
        "total_tokens": used.input + used.output,
    }
    if bills_writes:
        figures["prompt_tokens_details"]["cache_write_tokens"] = used.cache_write
    if request.model.computes_usage:
        figures["completion_tokens_details"] = {"reasoning_tokens": used.reasoning}
    if request.model.chat_server == "xai":  # which counts reasoning apart, though its total has it
        figures["completion_tokens"] -= used.reasoning
    return figures
