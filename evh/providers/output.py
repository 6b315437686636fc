"""An answer together with what it took, and how it came about."""

from typing import Any

from msgspec import Struct


class Output(Struct, frozen=True):
    """Return this from an adapter to report usage or a transcript. Leave out what is unknown."""

    value: Any
    model: str | None = None
    """With input and output tokens, this lets evh look up the cost."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    seconds: float | None = None
    """In place of the time that evh measured."""
    messages: list[Any] | None = None
    """The whole conversation, as OpenAI's or Anthropic's messages. It is stored in format 2."""


class ModelOutput(Output, frozen=True, kw_only=True):
    """An output of a model that evh called itself, with the details that only it can know."""

    address: str
    """The API's base address, which decides whose prices apply."""
    served_model: str | None = None
    """The name in the reply, which is more exact than an alias or a deployment's name."""
    service_tier: str | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    """These two are among the input tokens."""
    reasoning_tokens: int | None = None
    """These are among the output tokens."""
    finish_reason: str | None = None
    reasoning: str | None = None
