"""A measure's value, its interval and its paired comparison, each by the method that suits it."""

from collections.abc import Sequence
from typing import Any, cast

from evh.stats.aggregates import Aggregator, ClassRatio, Quantile, share_right, tallies
from evh.stats.means import gains_and_losses, mean, minus, paired_means, t_interval, wilson
from evh.stats.model import CLASS_AGGREGATES, ClassPairs, Interval, Observation, Paired, Statistic
from evh.stats.resampling import bootstrap, paired_bootstrap, point, randomisation_p

_QUANTILES = {"median": Quantile(0.5), "p95": Quantile(0.95)}


def value(observations: Sequence[Observation], statistic: Statistic) -> float | None:
    """None with no items, or where undefined, as precision is with no predicted positive."""
    if not observations:
        return None
    if statistic.aggregate == "mean":
        return mean(_numbers(observations, statistic))
    return point(_items(observations, statistic), _aggregator(statistic))


def interval(observations: Sequence[Observation], statistic: Statistic) -> Interval | None:
    """The 95% interval. Only Wilson's exists for a single item."""
    if not observations:
        return None
    if statistic.aggregate == "mean":
        return (wilson if statistic.binary else t_interval)(_numbers(observations, statistic))
    if len(observations) < 2:
        return None
    return bootstrap(_items(observations, statistic), _aggregator(statistic))


def paired(a: Sequence[Observation], b: Sequence[Observation], statistic: Statistic) -> Paired:
    """Compare two arms whose observations are of the same items, in the same order."""
    if not a and not b:
        return Paired(0, 0, 0, None, None, 1.0)
    numbers = _numbers(a, statistic), _numbers(b, statistic)
    if statistic.aggregate == "mean":
        return paired_means(*numbers, statistic.binary)
    n, (higher, lower) = len(a), map(len, gains_and_losses(*numbers))
    items, aggregator = (_items(a, statistic), _items(b, statistic)), _aggregator(statistic)
    of_a, of_b = (point(side, aggregator) for side in items)
    if of_a is None or of_b is None:
        return Paired(n, higher, lower, None, None, 1.0)
    difference = minus(of_a, of_b)
    ci = paired_bootstrap(*items, aggregator) if n > 1 else None
    return Paired(n, higher, lower, difference, ci, randomisation_p(*items, aggregator, difference))


def holm(ps: Sequence[float]) -> list[float]:
    """The p-values corrected for their number, in the order given."""
    corrected, floor = [1.0] * len(ps), 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[index] = floor = min(1.0, max(floor, ps[index] * (len(ps) - rank)))
    return corrected


def _numbers(observations: Sequence[Observation], statistic: Statistic) -> Sequence[float]:
    if statistic.aggregate in CLASS_AGGREGATES:
        return list(map(share_right, cast("Sequence[ClassPairs]", observations)))
    return cast("Sequence[float]", observations)


def _items(observations: Sequence[Observation], statistic: Statistic) -> Sequence[Any]:
    if statistic.aggregate in CLASS_AGGREGATES:
        return tallies(cast("Sequence[ClassPairs]", observations), statistic)
    return observations


def _aggregator(statistic: Statistic) -> Aggregator:
    if statistic.aggregate in CLASS_AGGREGATES:
        return ClassRatio()
    return _QUANTILES[statistic.aggregate]
