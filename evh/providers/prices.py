"""What a call cost: as reported, else by the goal's prices, else by the listed ones.

What is not known stays unknown: it is never 0.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from evh.project.endpoints import Price
from evh.providers.output import ModelOutput, Output
from evh.providers.usage import as_amount, as_count
from evh.records.rows import Call


class _Tokens(NamedTuple):
    """The last three are parts of the first two. The names are those of `genai-prices`."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_reasoning_tokens: int = 0


def call_of(output: Output | None, seconds: float, prices: Mapping[str, Price]) -> Call:
    if output is None:
        return Call(seconds=round(seconds, 4))
    sent, received, total = map(
        as_count, (output.input_tokens, output.output_tokens, output.tokens)
    )
    cost, own_seconds = as_amount(output.cost_usd), as_amount(output.seconds)
    details = output if isinstance(output, ModelOutput) else None
    if sent is not None and received is not None:
        total = sent + received
        if cost is None and output.model:
            tokens = _split(sent, received, details)
            price = prices.get(output.model)
            cost = (
                _own_cost(tokens, price) if price else _listed_cost(tokens, output.model, details)
            )
    return Call(
        seconds=round(seconds, 4) if own_seconds is None else own_seconds,
        tokens=total,
        input_tokens=sent,
        output_tokens=received,
        cost_usd=cost,
        cached_tokens=(details.cached_tokens or None) if details else None,
        reasoning_tokens=(details.reasoning_tokens or None) if details else None,
    )


def _split(sent: int, received: int, details: ModelOutput | None) -> _Tokens:
    if details is None:
        return _Tokens(sent, received)
    read = min(details.cached_tokens or 0, sent)
    written = min(details.cache_write_tokens or 0, sent - read)
    return _Tokens(sent, received, read, written, min(details.reasoning_tokens or 0, received))


def _own_cost(tokens: _Tokens, price: Price) -> float:
    sent, received, read, written, reasoning = tokens
    parts = (
        (sent - read - written, price.input),
        (read, price.input if price.cached_input is None else price.cached_input),
        (written, price.input if price.cache_write is None else price.cache_write),
        (received - reasoning, price.output),
        (reasoning, price.output if price.reasoning is None else price.reasoning),
    )
    return round(sum(count * dollars for count, dollars in parts) / 1e6, 12)


def _listed_cost(tokens: _Tokens, model: str, details: ModelOutput | None) -> float | None:
    """Where the address is known, only the prices of the provider at that address apply."""
    try:
        from genai_prices import Usage, calc_price
    except ImportError:
        return None
    tier = details.service_tier if details else None
    for name in filter(None, [details.served_model if details else None, model]):
        with suppress(LookupError, ValueError):
            listed = calc_price(
                Usage(**tokens._asdict()),
                name,
                provider_api_url=details.address if details else None,
                price_context={"service_tier": tier} if tier else None,
            )
            return float(listed.total_price)
    return None
