"""The median and p95. They are over all calls: averaging an item's passes would hide slow ones."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from math import floor, isqrt, lcm, log, sqrt
from operator import mul
from typing import TYPE_CHECKING, Any, ClassVar

from evh.stats.distributions import ALPHA
from evh.stats.intervals import mean
from evh.stats.resampling import Resampled, Weighted, quantile

if TYPE_CHECKING:
    from evh.stats.draws import Counts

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

    def of_units(self, units: Sequence[Calls]) -> float | None:
        ordered = sorted(chain.from_iterable(units))
        return quantile(ordered.__getitem__, len(ordered), self.share)

    def rank_scores(self, observations: Sequence[Calls]) -> None:
        return None

    def rank_differences(
        self, arms: Sequence[Sequence[Calls]]
    ) -> Callable[[int, int], Sequence[float]]:
        """The arm with more calls above the two arms' joint quantile has the higher one."""
        import numpy as np

        sizes = np.array([list(map(len, arm)) for arm in arms])
        calls = [np.fromiter(chain.from_iterable(arm), float) for arm in arms]
        items = [np.arange(len(each)).repeat(each) for each in sizes]

        def differences(one: int, other: int) -> Sequence[float]:
            shared = (sizes[one] > 0) & (sizes[other] > 0)
            both = np.sort(np.concatenate([calls[i][shared[items[i]]] for i in (one, other)]))
            joint = quantile(both.item, len(both), self.share) or 0.0
            mine, theirs = (
                np.bincount(items[i], calls[i] <= joint, len(shared)) / np.maximum(sizes[i], 1)
                for i in (one, other)
            )
            found: list[float] = ((theirs - mine) * shared).tolist()
            return found

        return differences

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
        has_large_units = sum(map(len, units)) > _SEARCH_STEPS * len(units)
        return (_by_search if has_large_units else _by_running_total)(units, self.share)

    def merged(self, units: Sequence[Calls]) -> Sequence[Calls]:
        # A resampled quantile stays within a few standard errors of its rank. Beyond six, all
        # that matters about a value is its side, which leaves about 6 * sqrt(n) distinct values.
        ordered = sorted(chain.from_iterable(units))
        n, largest = len(ordered), max(map(len, units))
        reach = 6 * sqrt(n * largest * self.share * (1 - self.share)) + 10 * largest
        low = ordered[max(0, int(n * self.share - reach))]
        high = ordered[min(n - 1, int(n * self.share + reach))]
        if n == len(units):  # One call each, which is the usual case.
            below, above = (low,), (high,)
            return [below if unit < below else above if unit > above else unit for unit in units]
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


def _by_running_total(units: Sequence[Calls], share: float) -> Weighted:
    import numpy as np

    calls = np.fromiter(chain.from_iterable(units), float)
    order = calls.argsort()
    values, owners = calls[order], np.arange(len(units)).repeat(list(map(len, units)))[order]
    # A total runs over blocks of calls, and then over the one block that the rank falls in.
    block = isqrt(len(values))

    def of_draws(counts: "Counts") -> list[float | None]:
        draws = np.arange(counts.shape[1])
        weights = np.zeros((len(values) // block + 1, block, len(draws)), np.int32)
        counts.take(owners, axis=0, out=weights.reshape(-1, len(draws))[: len(values)], mode="clip")
        totals = weights.sum(axis=1, dtype=np.int32)
        ends = totals.cumsum(axis=0)

        def at(ranks: Any) -> Any:
            blocks = (ends[:-1] <= ranks).sum(axis=0)
            within = (ranks - ends[blocks, draws] + totals[blocks, draws])[:, None]
            places = (weights[blocks, :, draws].cumsum(axis=1) <= within).sum(axis=1)
            return values.take(blocks * block + places, mode="clip")

        ranks, past = np.divmod((ends[-1] - 1) * share, 1)
        below, above = at(ranks.astype(int)), at(ranks.astype(int) + (past > 0))
        found = (below + (above - below) * past).astype(object)
        found[ends[-1] == 0] = None
        return list(found)

    return of_draws


def _by_search(units: Sequence[Calls], share: float) -> Weighted:
    values = sorted(chain.from_iterable(units))

    @cache
    def up_to(value: float) -> list[int]:
        return [bisect_right(unit, value) for unit in units]

    def of_draw(counts: Sequence[int]) -> float | None:
        def count(value: float) -> int:
            return sum(map(mul, counts, up_to(value)))

        def at(rank: int) -> float:
            return values[bisect_right(values, rank, key=count)]

        return quantile(at, count(values[-1]), share)

    return lambda counts: list(map(of_draw, counts.T.tolist()))


def _stretched(calls: Calls, size: int) -> Calls:
    """The same values in the same proportions, or as near as `size` allows."""
    return tuple(calls[(2 * index + 1) * len(calls) // (2 * size)] for index in range(size))
