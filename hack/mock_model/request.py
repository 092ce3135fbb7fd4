"""One call of a model, as the rules and the wire formats see it."""

from dataclasses import dataclass
from functools import cached_property

from mock_model.conversation import Json
from mock_model.models import Model, find_model


@dataclass(frozen=True)
class Request:
    api: str
    """`anthropic`, `responses`, `chat` or `gemini`."""
    model_name: str
    body: Json
    raw: bytes
    betas: tuple[str, ...] = ()
    """The flags of the header `anthropic-beta`."""

    @cached_property
    def model(self) -> Model:
        return find_model(self.model_name)
