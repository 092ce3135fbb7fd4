"""Anthropic's Messages API."""

from mock_model.binding import FLAG
from mock_model.conversation import Json
from mock_model.rules.anthropic import thinking_type
from mock_model.script import Call
from mock_model.wire.answer import THOUGHT, Answer, Events, halves, new_id


def render(answer: Answer) -> Events:
    request, content = answer.request, answer.reply.content
    message: Json = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": request.model_name}
    message.update(content=[], stop_reason=None, stop_sequence=None, usage=usage(answer, ""))
    if FLAG in request.betas:
        message["input_transformations"] = answer.binding.dropped
    yield {"type": "message_start", "message": message}
    answer.begin()
    yield {"type": "ping"}
    blocks: list[Json] = []
    # The models with fixed usage always stream some thinking, so that any test can see it arrive.
    always_thinks = not request.model.computes_usage and request.body.get("stream")
    if always_thinks or content is None or thinking_type(request) in ("enabled", "adaptive"):
        blocks.append((yield from thinking(answer)))
    index, said, stop = len(blocks), "", "max_tokens"
    if isinstance(content, Call):
        stop, call = "tool_use", {"type": "tool_use", "id": new_id("toolu"), "name": content.name}
        yield start(index, {**call, "input": {}})
        for piece in halves(content):
            said += piece
            yield delta(index, "input_json", partial_json=piece)
        blocks.append({**call, "input": content.arguments})
    elif content is not None:
        stop, pieces = "end_turn", []
        yield start(index, {"type": "text", "text": ""})
        for piece in content:
            pieces.append(piece)
            yield delta(index, "text", text=piece)
        said = "".join(pieces)
        blocks.append({"type": "text", "text": said})
    if content is not None:
        yield {"type": "content_block_stop", "index": index}
    ending, used = {"stop_reason": answer.reply.stop or stop, "stop_sequence": None}, usage(answer, said)
    yield {"type": "message_delta", "delta": ending, "usage": used}
    yield {"type": "message_stop"}
    return {**message, **ending, "content": blocks, "usage": used}


def thinking(answer: Answer) -> Events:
    request = answer.request
    default = "omitted" if request.model.binds_thinking else "summarized"
    display = (request.body.get("thinking") or {}).get("display") or default
    pieces, signature = [] if display == "omitted" else THOUGHT, answer.binding.sign(request.model_name)
    yield start(0, {"type": "thinking", "thinking": "", "signature": ""})
    for piece in pieces:
        yield delta(0, "thinking", thinking=piece)
    yield delta(0, "signature", signature=signature)
    yield {"type": "content_block_stop", "index": 0}
    return {"type": "thinking", "thinking": "".join(pieces), "signature": signature}


def start(index: int, block: Json) -> Json:
    return {"type": "content_block_start", "index": index, "content_block": block}


def delta(index: int, kind: str, **fields: str) -> Json:
    return {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", **fields}}


def usage(answer: Answer, said: str) -> Json:
    used = answer.meter.report(said, bills_cache_writes=True)
    return {
        "input_tokens": used.input - used.cache_read - used.cache_write,
        "cache_read_input_tokens": used.cache_read,
        "cache_creation_input_tokens": used.cache_write,
        "output_tokens": used.output,
    }
