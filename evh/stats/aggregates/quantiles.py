"""The median and p95. They are over all calls: averaging an item's passes would hide slow ones."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain
from math import floor, lcm, log, sqrt
from operator import mul
from typing import ClassVar

from evh.stats.distributions import ALPHA
from evh.stats.intervals import mean
from evh.stats.resampling import Resampled, Weighted, quantile

Calls = tuple[float, ...]
"""The values of one item's passes, or of one cluster's, in rising order."""
_SEARCH_STEPS = 30
"""About what a search costs for each unit. With larger units it beats a running total."""


class Quantile(Resampled):
    reads = "passes"
    share: ClassVar[float]

    @property
    def fewest_for_interval(self) -> int:
        # With fewer, the chance is over 2.5% that every item lies on one side of the quantile.
        return floor(log(ALPHA / 2) / log(max(self.share, 1 - self.share))) + 1

    def numbers(self, observations: Sequence[Calls]) -> Sequence[float]:
        return [calls[0] if len(calls) == 1 else mean(calls) for calls in observations]

    def value(self, observations: Sequence[Calls]) -> float | None:
        ordered = sorted(chain.from_iterable(observations))
        return quantile(ordered.__getitem__, len(ordered), self.share)

    def rank_scores(self, observations: Sequence[Calls]) -> None:
        return None

    def rank_differences(self, a: Sequence[Calls], b: Sequence[Calls]) -> Sequence[float]:
        """The arm with more calls above the two arms' joint quantile has the higher one."""
        joint = self.value([*a, *b]) or 0.0

        def below(calls: Calls) -> float:
            return bisect_right(calls, joint) / len(calls)

        return [below(theirs) - below(mine) for mine, theirs in zip(a, b, strict=True)]

    def pooled(self, units: Sequence[Calls]) -> Calls:
        return tuple(sorted(chain.from_iterable(units)))

    def swappable(self, a: Calls, b: Calls) -> tuple[Calls, Calls]:
        if len(a) == len(b):
            return a, b
        size = lcm(len(a), len(b))
        if size > 8 * max(len(a), len(b)):
            size = max(len(a), len(b))
        return _stretched(a, size), _stretched(b, size)

    def steps(self, units: Sequence[Calls]) -> int:
        return min(sum(map(len, units)), _SEARCH_STEPS * len(units))

    def weighted(self, units: Sequence[Calls]) -> Weighted:
        calls = sorted((value, index) for index, unit in enumerate(units) for value in unit)
        values, owners = [value for value, _ in calls], [index for _, index in calls]

        def by_running_total(counts: Sequence[int]) -> float | None:
            ranks = list(accumulate([counts[index] for index in owners]))
            return quantile(lambda rank: values[bisect_right(ranks, rank)], ranks[-1], self.share)

        @cache
        def up_to(value: float) -> list[int]:
            return [bisect_right(unit, value) for unit in units]

        def by_search(counts: Sequence[int]) -> float | None:
            def count(value: float) -> int:
                return sum(map(mul, counts, up_to(value)))

            def at(rank: int) -> float:
                return values[bisect_right(values, rank, key=count)]

            return quantile(at, count(values[-1]), self.share)

        return by_search if len(calls) > _SEARCH_STEPS * len(units) else by_running_total

    def merged(self, units: Sequence[Calls]) -> Sequence[Calls]:
        # A resampled quantile stays within a few standard errors of its rank. Beyond six, all
        # that matters about a value is its side, which leaves about 6 * sqrt(n) distinct values.
        ordered = sorted(chain.from_iterable(units))
        n, largest = len(ordered), max(map(len, units))
        reach = 6 * sqrt(n * largest * self.share * (1 - self.share)) + 10 * largest
        low = ordered[max(0, int(n * self.share - reach))]
        high = ordered[min(n - 1, int(n * self.share + reach))]
        return [
            (low,) * len(unit)
            if unit[-1] < low
            else (high,) * len(unit)
            if unit[0] > high
            else tuple(min(high, max(low, value)) for value in unit)
            for unit in units
        ]


class Median(Quantile):
    share = 0.5


class P95(Quantile):
    share = 0.95


def _stretched(calls: Calls, size: int) -> Calls:
    """The same values in the same proportions, or as near as `size` allows."""
    return tuple(calls[(2 * index + 1) * len(calls) // (2 * size)] for index in range(size))
