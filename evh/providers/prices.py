"""What a call cost. What is not known stays unknown: it is never 0."""

import math
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from numbers import Real

from evh.project.endpoints import Price
from evh.providers.output import Output
from evh.records.rows import Call


def call_of(output: Output | None, seconds: float, prices: Mapping[str, Price]) -> Call:
    if output is None:
        return Call(seconds=round(seconds, 4))
    sent, received, total = (
        _count(n) for n in (output.input_tokens, output.output_tokens, output.tokens)
    )
    cost, own_seconds = _amount(output.cost_usd), _amount(output.seconds)
    if sent is not None and received is not None:
        total = sent + received
        if cost is None and output.model:
            cost = _listed_cost(output.model, sent, received, prices)
    return Call(
        round(seconds, 4) if own_seconds is None else own_seconds, total, sent, received, cost
    )


def _listed_cost(model: str, sent: int, received: int, prices: Mapping[str, Price]) -> float | None:
    if price := prices.get(model):
        return round((sent * price.input + received * price.output) / 1e6, 12)
    with suppress(ImportError, LookupError):
        from genai_prices import Usage, calc_price

        return float(
            calc_price(Usage(input_tokens=sent, output_tokens=received), model).total_price
        )
    return None


def _amount(given: object) -> float | None:
    number = float(given) if isinstance(given, Real | Decimal) else math.nan
    return number if 0 <= number < 1e15 else None


def _count(given: object) -> int | None:
    amount = _amount(given)
    return None if amount is None else round(amount)
