"""Gemini's generateContent."""

import json

from mock_model import signatures
from mock_model.conversation import Json
from mock_model.script import Call
from mock_model.wire.answer import THOUGHT, Answer, Events


def render(answer: Answer) -> Events:
    content = answer.reply.content

    def chunk(part: Json, **fields: str) -> Json:
        candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, **fields}
        return {"candidates": [candidate], "modelVersion": answer.request.model_name}

    def last(part: Json, said: str) -> Json:
        reason = answer.reply.stop or ("MAX_TOKENS" if content is None else "STOP")
        return {**chunk(part, finishReason=reason), "usageMetadata": usage(answer, said)}

    answer.begin()
    yield chunk({"thought": True, "text": "**Plan** " + "".join(THOUGHT)})
    if isinstance(content, Call):
        call = {"name": content.name, "args": content.arguments}
        whole = last({"functionCall": call, "thoughtSignature": signatures.sign("google")}, json.dumps(call))
        yield whole
        return whole
    pieces = []
    for piece in content or ():
        pieces.append(piece)
        yield chunk({"text": piece})
    said = "".join(pieces)
    yield last({"text": ""}, said)
    return last({"text": said}, said)


def usage(answer: Answer, said: str) -> Json:
    used = answer.meter.report(said)
    figures = {
        "promptTokenCount": used.input,
        "cachedContentTokenCount": used.cache_read,
        "candidatesTokenCount": used.output,
        "totalTokenCount": used.input + used.output,
    }
    if answer.request.model.computes_usage:
        figures.update(candidatesTokenCount=used.output - used.reasoning, thoughtsTokenCount=used.reasoning)
    return figures
