"""Prepares the answer to a request that fits its API: its signatures, its script, its context and its cache."""

from dataclasses import replace

from mock_model.binding import Binding, check_thinking_blocks
from mock_model.cache import PromptCache
from mock_model.conversation import Conversation
from mock_model.prompt import read_prompt
from mock_model.request import Request
from mock_model.request_log import Outcome
from mock_model.rules import check_context, check_has_no_image
from mock_model.script import Directive, choose_reply
from mock_model.usage import Meter, Usage
from mock_model.wire.answer import Answer

REASONING_TOKENS = 8


def prepare_answer(
    request: Request, directive: Directive, conversation: Conversation, cache: PromptCache, outcome: Outcome
) -> Answer:
    if directive.word == "refuse_images":
        check_has_no_image(request)
    blocks = read_prompt(request)
    binding = check_thinking_blocks(request, blocks) if request.api == "anthropic" else Binding()
    dropped = {one["path"] for one in binding.dropped}
    blocks = [block for block in blocks if block.place not in dropped]
    reply = choose_reply(directive, conversation, request)
    tokens = sum(block.tokens for block in blocks) + reply.extra_tokens
    outcome.input_tokens, outcome.dropped_thinking, outcome.is_summary = tokens, len(dropped), reply.is_summary
    # A model with fixed usage has said that its answers are short, however long they were.
    uncounted = 0 if request.model.computes_usage else sum(block.tokens for block in blocks if block.is_answer)
    check_context(request, tokens - uncounted)
    use = cache.use(request, blocks)
    if use.read:
        use = replace(use, read=use.read + reply.extra_tokens)
    outcome.cache, outcome.cached_tokens = use.outcome, use.read

    def record(usage: Usage) -> None:
        outcome.usage = usage

    reasoning_tokens = output_limit(request) if reply.content is None else REASONING_TOKENS
    return Answer(request, reply, Meter(request.model, tokens, use, reasoning_tokens, record), binding)


def output_limit(request: Request) -> int:
    settings = request.body | (request.body.get("generationConfig") or {})
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")
    return next((int(settings[name]) for name in names if settings.get(name)), request.model.max_output_tokens)
