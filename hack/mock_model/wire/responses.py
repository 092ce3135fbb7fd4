"""OpenAI's Responses API."""

import itertools
import time
from collections.abc import Iterator

from mock_model import signatures
from mock_model.conversation import Json
from mock_model.errors import OverloadError, overload
from mock_model.models import version
from mock_model.script import Call
from mock_model.wire.answer import THOUGHT, Answer, Events, halves, new_id


class Stream:
    """Numbers the events of one response."""

    def __init__(self) -> None:
        self.sequence = itertools.count()

    def event(self, kind: str, **fields: object) -> Json:
        return {"type": f"response.{kind}", "sequence_number": next(self.sequence), **fields}

    def reasoning(self) -> Events:
        item: Json = {"type": "reasoning", "id": new_id("rs"), "summary": []}
        at = {"item_id": item["id"], "output_index": 0, "summary_index": 0}
        yield self.event("output_item.added", output_index=0, item=item)
        yield self.event("reasoning_summary_part.added", part={"type": "summary_text", "text": ""}, **at)
        for piece in THOUGHT:
            yield self.event("reasoning_summary_text.delta", delta=piece, **at)
        item["summary"] = [{"type": "summary_text", "text": "".join(THOUGHT)}]
        item["encrypted_content"] = signatures.sign("openai")
        yield self.event("reasoning_summary_text.done", text="".join(THOUGHT), **at)
        yield self.event("reasoning_summary_part.done", part=item["summary"][0], **at)
        yield self.event("output_item.done", output_index=0, item=item)
        return item

    def call(self, call: Call) -> Events:
        item: Json = {"call_id": new_id("call"), "name": call.name}
        if call.script is not None:
            item.update(type="custom_tool_call", id=new_id("ctc"), input=call.script)
            yield self.event("output_item.added", output_index=1, item=item)
            return item
        item.update(type="function_call", id=new_id("fc"), arguments="", status="in_progress")
        if call.namespace:
            item["namespace"] = call.namespace
        at = {"item_id": item["id"], "output_index": 1}
        yield self.event("output_item.added", output_index=1, item=item)
        for piece in halves(call):
            item["arguments"] += piece
            yield self.event("function_call_arguments.delta", delta=piece, **at)
        yield self.event("function_call_arguments.done", arguments=item["arguments"], **at)
        return item

    def message(self, pieces: Iterator[str]) -> Events:
        item: Json = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": []}
        item["status"] = "in_progress"
        part, said = {"type": "output_text", "text": "", "annotations": []}, []
        at = {"item_id": item["id"], "output_index": 1, "content_index": 0}
        yield self.event("output_item.added", output_index=1, item=item)
        yield self.event("content_part.added", part=part, **at)
        for piece in pieces:
            said.append(piece)
            yield self.event("output_text.delta", delta=piece, **at)
        part["text"] = "".join(said)
        yield self.event("output_text.done", text=part["text"], **at)
        yield self.event("content_part.done", part=part, **at)
        item["content"] = [part]
        return item


def render(answer: Answer) -> Events:
    stream, content = Stream(), answer.reply.content
    reason = answer.reply.stop or ("max_output_tokens" if content is None else None)
    status, said = "incomplete" if reason else "completed", ""
    response: Json = {"id": new_id("resp"), "object": "response", "created_at": int(time.time())}
    response.update(model=answer.request.model_name, status="in_progress", output=[])
    yield stream.event("created", response=response)
    try:
        answer.begin()
        output = [(yield from stream.reasoning())]
        if content is not None:
            item = yield from stream.call(content) if isinstance(content, Call) else stream.message(content)
            item["status"] = status
            yield stream.event("output_item.done", output_index=1, item=item)
            output.append(item)
            said = item["content"][0]["text"] if "content" in item else item.get("input") or item["arguments"]
    except OverloadError as error:
        fields = overload("responses", error)[1]["error"]
        yield {"type": "error", "sequence_number": next(stream.sequence), "error": fields}
        response.update(status="failed", error={"code": fields["code"], "message": fields["message"]})
        yield stream.event("failed", response=response)
        raise
    response.update(status=status, output=output, usage=usage(answer, said))
    if reason:
        response["incomplete_details"] = {"reason": reason}
    yield stream.event(status, response=response)
    return response


def usage(answer: Answer, said: str) -> Json:
    used = answer.meter.report(said, bills_cache_writes=version("gpt", answer.request.model_name) >= (5, 6))
    return {
        "input_tokens": used.input,
        "input_tokens_details": {"cached_tokens": used.cache_read, "cache_write_tokens": used.cache_write},
        "output_tokens": used.output,
        "output_tokens_details": {"reasoning_tokens": used.reasoning},
        "total_tokens": used.input + used.output,
    }
