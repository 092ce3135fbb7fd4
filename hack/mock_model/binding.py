"""Anthropic's check of thinking blocks, which binds each to everything that came before it."""

import hashlib
from dataclasses import dataclass, field

from mock_model import signatures
from mock_model.conversation import Json
from mock_model.errors import RefusalError
from mock_model.prompt import Block
from mock_model.request import Request

FLAG = "thinking-binding-controls-2026-08-01"


@dataclass
class Binding:
    """Where a request leaves off, which is what the thinking of its answer is bound to."""

    prefix: str = ""
    previous: str | None = None
    """The id of the last thinking block that the model reads."""
    dropped: list[Json] = field(default_factory=list)
    """In the form of `input_transformations`."""

    def sign(self, model_name: str) -> str:
        return signatures.sign("anthropic", model=model_name, prefix=self.prefix, previous=self.previous)


def check_thinking_blocks(request: Request, blocks: list[Block]) -> Binding:
    """Thinking may be left out at the start and at the end of a conversation, but not between other thinking."""
    controls = (request.body.get("thinking") or {}).get("block_binding") or {}
    tools = sorted(block.digest for block in blocks if block.place.startswith("tools"))
    prefix, binding = hashlib.sha256(b"".join(tools)), Binding()
    for block in blocks:
        if not block.is_thinking:
            prefix.update(b"" if block.place.startswith("tools") else block.digest)
            continue
        name = "signature" if block.value["type"] == "thinking" else "data"
        invalid = f"{block.place}: Invalid `{name}` in `{block.value['type']}` block"
        if (claims := signatures.verify("anthropic", block.value[name])) is None:
            raise RefusalError(invalid)
        if not request.model.binds_thinking:
            continue
        if claims.get("model") != request.model_name:
            reason = "model_binding_mismatch"
        elif claims["prefix"] == prefix.hexdigest()[:24] and binding.previous in (None, claims["previous"]):
            binding.previous = claims["id"]
            continue
        elif controls.get("prefix_mismatch_behavior") == "drop_block":
            reason = "prefix_binding_mismatch"
        else:
            raise RefusalError(f"{invalid}. {advice(request)}")
        binding.dropped.append({"type": "thinking_dropped", "path": block.place, "reason": reason})
    binding.prefix = prefix.hexdigest()[:24]
    return binding


def advice(request: Request) -> str:
    text = (
        "The block is bound to a different conversation. Remove the block, or set "
        '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
    )
    needs_flag = f" That setting requires the `{FLAG}` value in the `anthropic-beta` header."
    return text if FLAG in request.betas else text + needs_flag
