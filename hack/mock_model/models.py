"""What each model takes. The figures are those of LiteLLM 1.115.1's model map.

They are kept apart from the product's own table of model facts, so that they can find its mistakes.
"""

import re
from dataclasses import dataclass, replace
from typing import Literal

ChatServer = Literal["openai", "google", "vllm", "openrouter", "mistral", "xai"]


@dataclass(frozen=True)
class Model:
    """The defaults describe a model of unknown name, which takes whatever some model of its API takes."""

    context_tokens: int = 1_050_000
    max_output_tokens: int = 131_072
    min_cached_tokens: int = 1024
    computes_usage: bool = False
    """Otherwise every answer reports the same figures."""
    refused_efforts: tuple[str, ...] = ()
    refused_thinking: tuple[str, ...] = ()
    """Values of Anthropic's `thinking.type`. On Gemini, `disabled` is a budget of 0 and `level` is `thinkingLevel`."""
    thinks_by_default: bool = False
    binds_thinking: bool = False
    takes_sampling: bool = True
    takes_prefill: bool = True
    takes_forced_tool: bool = True
    takes_system_messages: bool = True
    chat_server: ChatServer = "openai"


CLAUDE_4_6 = Model(
    1_000_000,
    128_000,
    refused_efforts=("xhigh",),
    refused_thinking=("between_tools",),
    takes_prefill=False,
    takes_system_messages=False,
)
CLAUDE_5_5 = Model(
    1_000_000,
    128_000,
    min_cached_tokens=512,
    computes_usage=True,
    thinks_by_default=True,
    binds_thinking=True,
    takes_sampling=False,
    takes_prefill=False,
    takes_forced_tool=False,
)
GPT_5 = Model(1_050_000, 128_000, refused_efforts=("minimal", "max"))
GPT_6 = Model(922_000, 128_000, refused_efforts=("minimal",), thinks_by_default=True)
GEMINI_2_5 = Model(1_048_576, 65_536, min_cached_tokens=2048, refused_thinking=("level",), chat_server="google")
GEMINI_3 = Model(1_048_576, 65_536, min_cached_tokens=4096, computes_usage=True, chat_server="google")

MODELS = {
    "claude-haiku-4-5": Model(
        200_000,
        64_000,
        min_cached_tokens=4096,
        refused_efforts=("low", "medium", "high", "xhigh", "max"),
        refused_thinking=("adaptive", "between_tools"),
        takes_system_messages=False,
    ),
    "claude-sonnet-4-6": CLAUDE_4_6,
    "claude-opus-4-6": replace(CLAUDE_4_6, min_cached_tokens=4096),
    "claude-opus-5-5": replace(CLAUDE_5_5, refused_thinking=("enabled", "disabled", "between_tools")),
    "claude-sonnet-5-5": replace(CLAUDE_5_5, refused_thinking=("enabled", "disabled")),
    "claude-haiku-5-5": replace(CLAUDE_5_5, refused_thinking=("enabled", "between_tools"), takes_forced_tool=True),
    "gpt-5.4": GPT_5,
    "gpt-5.5": replace(GPT_5, thinks_by_default=True),
    "gpt-6-sol": replace(GPT_6, computes_usage=True),
    "gpt-6.1-sol": replace(GPT_6, refused_efforts=("none", "minimal")),
    "gemini-2.5-pro": replace(GEMINI_2_5, refused_thinking=("level", "disabled")),
    "gemini-2.5-flash": GEMINI_2_5,
    "gemini-3.1-pro-preview": replace(GEMINI_3, refused_efforts=("minimal",), refused_thinking=("disabled",)),
    "gemini-3.5-flash": GEMINI_3,
    "gemini-3.8-flash": replace(GEMINI_3, refused_efforts=("minimal",)),
    "mock-vllm": Model(computes_usage=True, chat_server="vllm"),
    "mock-openrouter": Model(computes_usage=True, chat_server="openrouter"),
    "mock-mistral": Model(computes_usage=True, chat_server="mistral"),
    "mock-xai": Model(computes_usage=True, chat_server="xai"),
}


def find_model(name: str) -> Model:
    """Also finds a model by a cloud's id for it, such as `eu.anthropic.claude-opus-5-5`."""
    return next((model for known, model in MODELS.items() if known in name), Model())


def version(family: str, name: str) -> tuple[int, int]:
    """For example, (5, 4) for `gpt` and `gpt-5.4`. It is (0, 0) for a model of another family."""
    match = re.search(rf"{family}-(\d+)(?:\.(\d+))?", name)
    return (int(match[1]), int(match[2] or 0)) if match else (0, 0)
