"""Renders an answer in each wire API.

Each API is a generator that yields the stream's events and returns the non-streaming body.
Events share objects that change later, so serialize each before asking for the next.
"""

from mock_model.conversation import Json
from mock_model.errors import OverloadError, overload
from mock_model.wire import anthropic, chat, gemini, responses
from mock_model.wire.answer import Answer, Events

__all__ = ["Events", "render", "whole_body"]

APIS = {"anthropic": anthropic.render, "responses": responses.render, "chat": chat.render, "gemini": gemini.render}


def render(answer: Answer) -> Events:
    """Raises OverloadError after the events that report it."""
    api = answer.request.api
    try:
        return (yield from APIS[api](answer))
    except OverloadError as error:
        if api != "responses":  # whose events are numbered, so it writes its own
            yield overload(api, error)[1]
        raise


def whole_body(events: Events) -> Json:
    while True:
        try:
            next(events)
        except StopIteration as end:
            body: Json = end.value
            return body
