"""Aggregates that have no formula: a seeded bootstrap and a randomisation test stand in.

Both draw whole units, a unit being an item with all its passes, or a cluster of items. They work
on the sorted counts of distinct units, so the items' order cannot change a result.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, product
from math import fsum, hypot, prod, sqrt
from typing import TYPE_CHECKING, Any, TypeVar

from evh.stats.aggregate import Aggregate, Clusters, Interval, Paired
from evh.stats.clusters import degrees_of_freedom, grouped
from evh.stats.distributions import ALPHA, Z, heads_chance, normal_p, t_critical
from evh.stats.significance import gains_and_losses, minus

if TYPE_CHECKING:
    from evh.stats.draws import Counts

MOST_DRAWS, FEWEST_DRAWS = 1999, 199
MOST_STEPS = 1_500_000
"""Draws times the steps of one draw: where there are many of these, fewer draws are made."""

T = TypeVar("T")
Weighted = Callable[["Counts"], list[float | None]]
"""From how often each unit counts to the aggregate of each draw, or None where it is undefined."""


class Resampled(Aggregate):
    """A subclass says how to compute its value from weighted units, and gets the rest."""

    @abstractmethod
    def weighted(self, units: Sequence[Any]) -> Weighted:
        """Resampling changes only the counts, so whatever can be prepared is prepared here."""

    @abstractmethod
    def of_units(self, units: Sequence[Any]) -> float | None:
        """The value, with each unit counting once."""

    @abstractmethod
    def pooled(self, units: Sequence[Any]) -> Any:
        """One unit that stands for these together."""

    def units(self, observations: Sequence[Any]) -> Sequence[Any]:
        """The items, in a form that can be hashed and sorted."""
        return observations

    def merged(self, units: Sequence[Any]) -> Sequence[Any]:
        """The units, made equal wherever resampling could not tell them apart."""
        return units

    def swappable(self, a: Any, b: Any) -> tuple[Any, Any]:
        """Two arms' units for one item, made to weigh the same though one had more passes."""
        return a, b

    def steps(self, units: Sequence[Any]) -> int:
        """What one draw costs `weighted`'s function."""
        return len(units)

    def value(self, observations: Sequence[Any]) -> float | None:
        return self.of_units(self.units(observations)) if observations else None

    def interval(self, observations: Sequence[Any], clusters: Clusters = None) -> Interval | None:
        units = self._independent(self.units(observations), clusters)
        if len(units) < self.fewest_for_interval:
            return None
        distinct, counts = _counted(self.merged(units))
        draws = map(self.weighted(distinct), _resamples(counts, self.steps(distinct)))
        return _percentiles(chain.from_iterable(draws), clusters)

    def paired(self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters = None) -> Paired:
        n, (higher, lower) = len(a), map(len, gains_and_losses(self.numbers(a), self.numbers(b)))
        difference = _gap(self.value(a), self.value(b))
        if difference is None:
            return Paired(n, higher, lower, None, None, 1.0)
        a, b = self.units(a), self.units(b)
        ci = self._paired_interval(a, b, clusters)
        return Paired(n, higher, lower, difference, ci, self._p(a, b, clusters, difference))

    def variance(
        self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters = None
    ) -> float | None:
        ci = self._paired_interval(self.units(a), self.units(b), clusters)
        return len(a) * ((ci[1] - ci[0]) / 2 / Z) ** 2 if ci else None

    def _independent(self, units: Sequence[Any], clusters: Clusters) -> Sequence[Any]:
        return list(map(self.pooled, grouped(units, clusters))) if clusters else units

    def _paired_interval(
        self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters
    ) -> Interval | None:
        a, b = self._independent(a, clusters), self._independent(b, clusters)
        if len(a) < self.fewest_for_interval:
            return None
        a, b = self.merged(a), self.merged(b)
        forward, backward = _counted(zip(a, b, strict=True)), _counted(zip(b, a, strict=True))
        # The same draws whichever arm comes first, so that swapping the arms mirrors the interval.
        pairs, counts = min(forward, backward)
        sides = list(zip(*pairs, strict=True))
        first, second = map(self.weighted, sides)
        draws = _resamples(counts, max(map(self.steps, sides)))
        gaps = (gap for drawn in draws for gap in map(_gap, first(drawn), second(drawn)))
        ci = _percentiles(gaps, clusters)
        if ci is None:
            return None
        low, high = ci
        if forward == backward:
            low, high = (low - high) / 2, (high - low) / 2
        return (low, high) if forward <= backward else (0.0 - high, 0.0 - low)

    def _p(self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters, observed: float) -> float:
        """How often swapping the arms' results, unit by unit, gives a gap as large as this."""
        import numpy as np

        even_a, even_b = map(list, zip(*map(self.swappable, a, b), strict=True))
        if even_a != list(a) or even_b != list(b):
            even = _gap(self.of_units(even_a), self.of_units(even_b)) or 0.0
            observed = even if even * observed > 0 else 0.0
        if observed == 0:
            return 1.0
        a, b = self._independent(even_a, clusters), self._independent(even_b, clusters)
        pooled = self.merged([*a, *b])
        both = list(zip(pooled[: len(a)], pooled[len(a) :], strict=True))
        alike, fixed = _counted(x for x, y in both if x == y)
        pairs, counts = _counted((x, y) if x < y else (y, x) for x, y in both if x != y)
        differing = [x for x, _ in pairs] + [y for _, y in pairs]
        aggregate = self.weighted(differing + alike)

        def gap(swapped: "Counts") -> list[float | None]:
            kept = np.array(counts, np.int32)[:, None] - swapped
            same = np.array(fixed, np.int32)[:, None].repeat(swapped.shape[1], axis=1)
            sides = (np.concatenate([*each, same]) for each in ((kept, swapped), (swapped, kept)))
            return list(map(_gap, *map(aggregate, sides)))

        if len(counts) < MOST_DRAWS.bit_length() and prod(c + 1 for c in counts) <= MOST_DRAWS:
            return _exact_p(gap, counts, observed)
        return _drawn_p(gap, counts, observed, self.steps(differing))


def quantile(at: Callable[[int], float], n: int, share: float) -> float | None:
    """Of n values, `at` giving each by its rank. Interpolates linearly, as spreadsheets do."""
    if not n:
        return None
    rank, past = divmod((n - 1) * share, 1)
    below = at(int(rank))
    return below + ((at(int(rank) + 1) if past else below) - below) * past


def _exact_p(gap: Weighted, counts: Sequence[int], observed: float) -> float:
    import numpy as np

    swaps = list(product(*(range(count + 1) for count in counts)))
    outcomes = [
        (found, prod(map(heads_chance, counts, swapped)))
        for swapped, found in zip(swaps, gap(np.array(swaps, np.int32).T), strict=True)
        if found is not None
    ]
    extreme = fsum(chance for found, chance in outcomes if _reaches(found, observed))
    return extreme / fsum(chance for _, chance in outcomes)


def _drawn_p(gap: Weighted, counts: Sequence[int], observed: float, steps: int) -> float:
    from evh.stats.draws import heads

    swaps = heads(counts, _draws(steps), steps)
    gaps = [found for swapped in swaps for found in gap(swapped) if found is not None]
    hits = sum(_reaches(found, observed) for found in gaps)
    p = (hits + 1) / (len(gaps) + 1)
    if hits:
        return p
    # Draws alone cannot go below 1 in 2,000, which Holm's correction over 100 arms would undo.
    tail = normal_p(observed * sqrt(len(gaps)) / hypot(*gaps)) if any(gaps) else p
    return max(min(p, tail), 2 * 0.5 ** sum(counts))


def _reaches(found: float, observed: float) -> bool:
    return abs(found) >= abs(observed) * (1 - 1e-9)


def _counted(items: Iterable[T]) -> tuple[list[T], list[int]]:
    counts = Counter(items)
    distinct = sorted(sorted(counts), key=counts.__getitem__)  # type: ignore[type-var]
    return distinct, [counts[item] for item in distinct]


def _draws(steps: int) -> int:
    return max(FEWEST_DRAWS, min(MOST_DRAWS, MOST_STEPS // steps))


def _gap(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else minus(a, b)


def _resamples(counts: Sequence[int], steps: int) -> Iterator["Counts"]:
    from evh.stats.draws import resamples

    return resamples(counts, _draws(steps), steps)


def _percentiles(draws: Iterable[float | None], clusters: Clusters) -> Interval | None:
    tail = ALPHA / 2
    if clusters:  # Few clusters understate their own spread, so reach as far as a t interval would.
        sizes = Counter(clusters).values()
        widening = sqrt(len(sizes) / (len(sizes) - 1))
        tail = normal_p(t_critical(degrees_of_freedom(sizes)) * widening) / 2
    ordered = sorted(draw for draw in draws if draw is not None)
    low, high = (quantile(ordered.__getitem__, len(ordered), share) for share in (tail, 1 - tail))
    return None if low is None or high is None else (low, high)
