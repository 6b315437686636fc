"""The tokens and the cost that a reply reports, in each provider's dialect.

Nothing here can fail: a figure that cannot be read is unknown, and the answer still counts.
"""

from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

from evh.project.endpoints import Endpoint
from evh.providers.output import ModelOutput
from evh.tables import reach

_TICKS_IN_A_DOLLAR = 1e10


def model_output(value: Any, reply: dict[str, Any], endpoint: Endpoint) -> ModelOutput:
    usage = reply.get("usage")

    def tokens(*names: str) -> int | None:
        return as_count(_first(usage, *names))

    sent, received = tokens("prompt_tokens"), tokens("completion_tokens")
    total = tokens("total_tokens")
    reasoning = tokens("completion_tokens_details.reasoning_tokens", "reasoning_tokens")
    if sent is not None and total is not None:
        # Gemini and xAI bill reasoning as output, but count it only in the total.
        uncounted = max(0, total - sent - (received or 0))
        if uncounted and received is not None:
            reasoning = reasoning or uncounted
        received = (received or 0) + uncounted
    return ModelOutput(
        value,
        endpoint.model,
        input_tokens=sent,
        output_tokens=received,
        tokens=total,
        cost_usd=_reported_cost(usage),
        address=endpoint.address,
        served_model=_text(reply.get("model")),
        service_tier=_text(reply.get("service_tier")),
        cached_tokens=tokens(
            "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens"
        ),
        cache_write_tokens=tokens("prompt_tokens_details.cache_write_tokens"),
        reasoning_tokens=reasoning,
    )


def as_amount(given: object) -> float | None:
    if given is None:  # As most are, and the test for `Real` is slow.
        return None
    with suppress(OverflowError):
        if isinstance(given, Real | Decimal) and 0 <= float(given) < 1e15:
            return float(given)
    return None


def as_count(given: object) -> int | None:
    amount = as_amount(given)
    return None if amount is None else round(amount)


def _reported_cost(usage: Any) -> float | None:
    if (ticks := _first(usage, "cost_in_usd_ticks")) is not None:
        return ticks / _TICKS_IN_A_DOLLAR
    cost = _first(usage, "cost", "cost.total_cost")
    if cost is not None and usage.get("is_byok"):
        # With the user's own provider key, OpenRouter's `cost` is only its fee.
        upstream = _first(usage, "cost_details.upstream_inference_cost")
        return None if upstream is None else cost + upstream
    return cost


def _first(usage: Any, *names: str) -> float | None:
    amounts = (as_amount(reach(usage, name)) for name in names)
    return next((amount for amount in amounts if amount is not None), None)


def _text(given: object) -> str | None:
    return given if isinstance(given, str) and given else None
