"""The seeded bootstrap and randomisation test, for aggregates that have no formula.

Both work on the sorted counts of distinct items, so the items' order cannot change a result.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, product
from math import exp, fsum, hypot, lgamma, log, prod, sqrt
from operator import sub
from random import Random
from typing import Any, TypeVar

from evh.stats.aggregates import Aggregator, Quantile, Weighted
from evh.stats.distributions import ALPHA, heads_chance, normal_p
from evh.stats.means import minus
from evh.stats.model import Interval

SEED = 0
MOST_DRAWS, FEWEST_DRAWS = 1999, 199
MOST_STEPS = 1_500_000
"""Draws times distinct items: where there are many of these, fewer draws are made."""

T = TypeVar("T")


def point(items: Sequence[Any], aggregator: Aggregator) -> float | None:
    distinct, counts = _counted(items)
    return aggregator.weighted(distinct)(counts)


def bootstrap(items: Sequence[Any], aggregator: Aggregator) -> Interval | None:
    distinct, counts = _counted(aggregator.merged(items))
    return _percentiles(map(aggregator.weighted(distinct), _resamples(counts)))


def paired_bootstrap(a: Sequence[Any], b: Sequence[Any], aggregator: Aggregator) -> Interval | None:
    a, b = aggregator.merged(a), aggregator.merged(b)
    forward, backward = _counted(zip(a, b, strict=True)), _counted(zip(b, a, strict=True))
    # The same draws whichever arm comes first, so that swapping the arms mirrors the interval.
    pairs, counts = min(forward, backward)
    first, second = (aggregator.weighted(side) for side in zip(*pairs, strict=True))
    ci = _percentiles(_gap(first(drawn), second(drawn)) for drawn in _resamples(counts))
    if ci is None:
        return None
    low, high = ci
    if forward == backward:
        low, high = (low - high) / 2, (high - low) / 2
    return (low, high) if forward <= backward else (0.0 - high, 0.0 - low)


def randomisation_p(
    a: Sequence[Any], b: Sequence[Any], aggregator: Aggregator, observed: float
) -> float:
    """How often swapping the arms' results, item by item, gives a gap as large as `observed`."""
    if observed == 0:
        return 1.0
    pooled = aggregator.merged([*a, *b])
    both = list(zip(pooled[: len(a)], pooled[len(a) :], strict=True))
    alike, fixed = _counted(x for x, y in both if x == y)
    pairs, counts = _counted((x, y) if x < y else (y, x) for x, y in both if x != y)
    aggregate: Weighted = aggregator.weighted([x for x, _ in pairs] + [y for _, y in pairs] + alike)

    def gap(swapped: Sequence[int]) -> float | None:
        kept = list(map(sub, counts, swapped))
        return _gap(aggregate([*kept, *swapped, *fixed]), aggregate([*swapped, *kept, *fixed]))

    as_large = abs(observed) * (1 - 1e-9)
    if len(counts) < MOST_DRAWS.bit_length() and prod(c + 1 for c in counts) <= MOST_DRAWS:
        outcomes = [
            (abs(found), prod(map(heads_chance, counts, swapped)))
            for swapped in product(*(range(count + 1) for count in counts))
            if (found := gap(swapped)) is not None
        ]
        extreme = fsum(chance for found, chance in outcomes if found >= as_large)
        return extreme / fsum(chance for _, chance in outcomes)

    coins = Random(SEED).getrandbits
    swaps = ([coins(c).bit_count() for c in counts] for _ in range(_draws(len(counts) * 2)))
    gaps = [abs(found) for found in map(gap, swaps) if found is not None]
    hits = sum(found >= as_large for found in gaps)
    p = (hits + 1) / (len(gaps) + 1)
    if hits:
        return p
    # Draws alone cannot go below 1 in 2,000, which Holm's correction over 100 arms would undo.
    tail = normal_p(observed * sqrt(len(gaps)) / hypot(*gaps)) if any(gaps) else p
    return max(min(p, tail), 2 * 0.5 ** sum(counts))


def _counted(items: Iterable[T]) -> tuple[list[T], list[int]]:
    counts = Counter(items)
    distinct = sorted(counts, key=lambda item: (counts[item], item))
    return distinct, [counts[item] for item in distinct]


def _draws(distinct: int) -> int:
    return max(FEWEST_DRAWS, min(MOST_DRAWS, MOST_STEPS // distinct))


def _gap(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else minus(a, b)


def _resamples(counts: Sequence[int]) -> Iterator[list[int]]:
    """The Poisson bootstrap: a thousand equal items take one random number, not a thousand."""
    choices = Random(SEED).choices
    runs = [(*_poisson(count), len(list(run))) for count, run in groupby(counts)]
    for _ in range(_draws(len(counts))):
        drawn: list[int] = []
        for outcomes, cumulative, length in runs:
            drawn += choices(outcomes, cum_weights=cumulative, k=length)
        yield drawn


def _poisson(mean: int) -> tuple[list[int], list[float]]:
    reach = int(7 * sqrt(mean)) + 5
    outcomes = list(range(max(0, mean - reach), mean + reach))
    return outcomes, list(accumulate(exp(k * log(mean) - mean - lgamma(k + 1)) for k in outcomes))


def _percentiles(draws: Iterable[float | None]) -> Interval | None:
    defined = [draw for draw in draws if draw is not None]
    if not defined:
        return None
    low, high = (point(defined, Quantile(share)) for share in (ALPHA / 2, 1 - ALPHA / 2))
    return None if low is None or high is None else (low, high)
