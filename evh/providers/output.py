"""An answer together with what it took."""

from typing import Any

from msgspec import Struct


class Output(Struct, frozen=True):
    """Return this from an adapter to report usage beside the output. Leave out what is unknown."""

    value: Any
    model: str | None = None
    """With input and output tokens, this lets evh look up the cost."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    seconds: float | None = None
    """In place of the time that evh measured."""
