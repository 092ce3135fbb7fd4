"""Renders a reply in each wire API.

Each API is a generator that yields the stream's events and returns the non-streaming body.
Events share objects that change later, so serialize each before asking for the next.
"""

import itertools
import json
import time
from collections.abc import Callable, Generator

from mock_model.conversation import Json
from mock_model.script import Call, Reply

Events = Generator[Json, None, Json]

THOUGHT = ["Thinking ", "it over."]
SIGNATURE = "c2ln"
IDS = itertools.count(int(time.time() * 1000))


def new_id(prefix: str) -> str:
    return f"{prefix}_{next(IDS)}"


def halves(call: Call) -> tuple[str, str]:
    text = json.dumps(call.arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


def anthropic(model: str, reply: Reply) -> Events:
    def start(index: int, block: Json) -> Json:
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(index: int, kind: str, **fields: str) -> Json:
        return {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", **fields}}

    usage = {"input_tokens": 80, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 0, "output_tokens": 10}
    message: Json = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    message.update(stop_reason=None, stop_sequence=None, usage=usage)
    yield {"type": "message_start", "message": message}
    yield start(0, {"type": "thinking", "thinking": "", "signature": ""})
    for piece in THOUGHT:
        yield delta(0, "thinking", thinking=piece)
    yield delta(0, "signature", signature=SIGNATURE)
    yield {"type": "content_block_stop", "index": 0}
    block: Json
    if isinstance(reply, Call):
        stop, block = "tool_use", {"type": "tool_use", "id": new_id("toolu"), "name": reply.name, "input": {}}
        yield start(1, block)
        for piece in halves(reply):
            yield delta(1, "input_json", partial_json=piece)
        block["input"] = reply.arguments
    else:
        stop, block, said = "end_turn", {"type": "text", "text": ""}, []
        yield start(1, block)
        for piece in reply:
            said.append(piece)
            yield delta(1, "text", text=piece)
        block["text"] = "".join(said)
    yield {"type": "content_block_stop", "index": 1}
    yield {"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": usage}
    yield {"type": "message_stop"}
    return {**message, "content": [block], "stop_reason": stop}


def responses(model: str, reply: Reply) -> Events:
    sequence = itertools.count()

    def event(kind: str, **fields: object) -> Json:
        return {"type": f"response.{kind}", "sequence_number": next(sequence), **fields}

    response: Json = {"id": new_id("resp"), "object": "response", "created_at": int(time.time()), "model": model}
    response.update(status="in_progress", output=[])
    yield event("created", response=response)
    thought: Json = {"type": "reasoning", "id": new_id("rs"), "summary": []}
    at = {"item_id": thought["id"], "output_index": 0, "summary_index": 0}
    yield event("output_item.added", output_index=0, item=thought)
    yield event("reasoning_summary_part.added", part={"type": "summary_text", "text": ""}, **at)
    for piece in THOUGHT:
        yield event("reasoning_summary_text.delta", delta=piece, **at)
    thought["summary"] = [{"type": "summary_text", "text": "".join(THOUGHT)}]
    yield event("reasoning_summary_text.done", text="".join(THOUGHT), **at)
    yield event("reasoning_summary_part.done", part=thought["summary"][0], **at)
    yield event("output_item.done", output_index=0, item=thought)
    item: Json
    if isinstance(reply, Call) and reply.script is not None:
        item = {"type": "custom_tool_call", "id": new_id("ctc"), "call_id": new_id("call"), "name": reply.name}
        item["input"] = reply.script
        yield event("output_item.added", output_index=1, item=item)
    elif isinstance(reply, Call):
        item = {"type": "function_call", "id": new_id("fc"), "call_id": new_id("call"), "name": reply.name}
        item.update(arguments="", status="in_progress")
        if reply.namespace:
            item["namespace"] = reply.namespace
        at = {"item_id": item["id"], "output_index": 1}
        yield event("output_item.added", output_index=1, item=item)
        for piece in halves(reply):
            item["arguments"] += piece
            yield event("function_call_arguments.delta", delta=piece, **at)
        yield event("function_call_arguments.done", arguments=item["arguments"], **at)
    else:
        item = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": [], "status": "in_progress"}
        part, said = {"type": "output_text", "text": "", "annotations": []}, []
        at = {"item_id": item["id"], "output_index": 1, "content_index": 0}
        yield event("output_item.added", output_index=1, item=item)
        yield event("content_part.added", part=part, **at)
        for piece in reply:
            said.append(piece)
            yield event("output_text.delta", delta=piece, **at)
        part["text"] = "".join(said)
        yield event("output_text.done", text=part["text"], **at)
        yield event("content_part.done", part=part, **at)
        item["content"] = [part]
    item["status"] = "completed"
    yield event("output_item.done", output_index=1, item=item)
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 20},
        "output_tokens": 10,
        "output_tokens_details": {"reasoning_tokens": 2},
        "total_tokens": 110,
    }
    response.update(status="completed", output=[thought, item], usage=usage)
    yield event("completed", response=response)
    return response


def chat(model: str, reply: Reply, *, include_usage: bool = False) -> Events:
    head = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "created": int(time.time()), "model": model}
    usage = {
        "prompt_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 20},
        "completion_tokens": 10,
        "total_tokens": 110,
    }

    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    message: Json = {"role": "assistant", "content": ""}
    yield chunk({"role": "assistant"})
    for piece in THOUGHT:
        yield chunk({"reasoning_content": piece})
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": ""}
        finish, tool = "tool_calls", {"id": new_id("call"), "type": "function", "function": function}
        yield chunk({"tool_calls": [{"index": 0, **tool}]})
        for piece in halves(reply):
            function["arguments"] += piece
            yield chunk({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})
        message["tool_calls"] = [tool]
    else:
        finish, said = "stop", []
        for piece in reply:
            said.append(piece)
            yield chunk({"content": piece})
        message["content"] = "".join(said)
    yield chunk({}, finish)
    if include_usage:
        yield {**head, "choices": [], "usage": usage}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}


def gemini(model: str, reply: Reply) -> Events:
    def chunk(part: Json, **fields: str) -> Json:
        candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, **fields}
        return {"candidates": [candidate], "modelVersion": model}

    def last(part: Json) -> Json:
        usage = {
            "promptTokenCount": 100,
            "cachedContentTokenCount": 20,
            "candidatesTokenCount": 10,
            "totalTokenCount": 110,
        }
        return {**chunk(part, finishReason="STOP"), "usageMetadata": usage}

    yield chunk({"thought": True, "text": "**Plan** " + "".join(THOUGHT)})
    if isinstance(reply, Call):
        whole = last({"functionCall": {"name": reply.name, "args": reply.arguments}, "thoughtSignature": SIGNATURE})
        yield whole
        return whole
    said = []
    for piece in reply:
        said.append(piece)
        yield chunk({"text": piece})
    yield last({"text": ""})
    return last({"text": "".join(said)})


def render(api: str, model: str, reply: Reply, request: Json) -> Events:
    if api == "chat":
        return chat(model, reply, include_usage=bool((request.get("stream_options") or {}).get("include_usage")))
    apis: dict[str, Callable[[str, Reply], Events]] = {"anthropic": anthropic, "responses": responses, "gemini": gemini}
    return apis[api](model, reply)


def whole_body(events: Events) -> Json:
    while True:
        try:
            next(events)
        except StopIteration as end:
            body: Json = end.value
            return body
