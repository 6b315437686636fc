"""Precision, recall and F1: ratios of counts, over items that have a predicted and a true class."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from math import fsum
from typing import TYPE_CHECKING, ClassVar

from evh.stats.aggregate import ClassPairs
from evh.stats.resampling import Resampled, Weighted

if TYPE_CHECKING:
    from evh.stats.draws import Counts

Tally = tuple[tuple[str, float, float], ...]
"""What one item adds to the numerator and the denominator of each class that it touches."""


class ClassRatio(Resampled):
    """The mean of a ratio over the classes that count. An item's passes share its weight of 1."""

    reads = "classes"
    is_share = needs_positive = True
    of_predicted: ClassVar[float]
    """The denominator counts predictions by this weight, and true classes by the rest."""

    def numbers(self, observations: Sequence[ClassPairs]) -> Sequence[float]:
        right = {
            pairs: sum(predicted == actual for predicted, actual in pairs) / len(pairs)
            for pairs in set(observations)
        }
        return list(map(right.__getitem__, observations))

    def rank_scores(self, observations: Sequence[ClassPairs]) -> Sequence[float]:
        """The value, plus how far each item pulls it from there, to the first order."""
        tallies = self.units(observations)
        totals = {name: (hits / chances, chances) for name, hits, chances in self.pooled(tallies)}
        value = fsum(ratio for ratio, _ in totals.values()) / len(totals)

        def pull(tally: Tally) -> float:
            pulls = ((hits - totals[c][0] * chances) / totals[c][1] for c, hits, chances in tally)
            return len(tallies) * fsum(pulls) / len(totals)

        scores = {tally: value + pull(tally) for tally in set(tallies)}
        return list(map(scores.__getitem__, tallies))

    def units(self, observations: Sequence[ClassPairs]) -> Sequence[Tally]:
        positive = self.positive if self.needs_positive else None
        tallies = {pairs: _tally(pairs, self.of_predicted, positive) for pairs in set(observations)}
        return list(map(tallies.__getitem__, observations))

    def pooled(self, units: Sequence[Tally]) -> Tally:
        totals: dict[str, tuple[float, float]] = {}
        for (name, hits, chances), count in sorted(Counter(chain.from_iterable(units)).items()):
            so_far = totals.get(name, (0.0, 0.0))
            totals[name] = so_far[0] + count * hits, so_far[1] + count * chances
        return tuple((name, *total) for name, total in totals.items())

    def of_units(self, units: Sequence[Tally]) -> float | None:
        ratios = [hits / chances for _, hits, chances in self.pooled(units)]
        return fsum(ratios) / len(ratios) if ratios else None

    def weighted(self, units: Sequence[Tally]) -> Weighted:
        import numpy as np

        # Units that add the same to a class are counted together.
        alike: dict[tuple[str, float, float], list[int]] = defaultdict(list)
        for index, tally in enumerate(units):
            for entry in tally:
                alike[entry].append(index)
        rows = {name: row for row, name in enumerate(sorted({name for name, _, _ in alike}))}

        def ratio(counts: "Counts") -> list[float | None]:
            above, below = np.zeros((2, len(rows), counts.shape[1]))
            for (name, hits, chances), indexes in sorted(alike.items()):
                count = counts[indexes].sum(axis=0, dtype=np.int32)
                above[rows[name]] += count * hits
                below[rows[name]] += count * chances
            totals = sum(above / np.where(below, below, 1), np.zeros(counts.shape[1])).tolist()
            classes = np.count_nonzero(below, axis=0).tolist()
            return [total / n if n else None for total, n in zip(totals, classes, strict=True)]

        return ratio


@lru_cache(maxsize=1 << 14)  # Every arm, interval and test has much the same pairs.
def _tally(pairs: ClassPairs, of_predicted: float, only: str | None) -> Tally:
    hits: dict[str, float] = defaultdict(float)
    chances: dict[str, float] = defaultdict(float)
    for predicted, actual in pairs:
        hits[actual] += predicted == actual
        chances[predicted] += of_predicted
        chances[actual] += 1 - of_predicted
    return tuple(
        (name, hits[name] / len(pairs), count / len(pairs))
        for name, count in sorted(chances.items())
        if count and only in (None, name)
    )


class Precision(ClassRatio):
    of_predicted = 1.0


class Recall(ClassRatio):
    of_predicted = 0.0


class F1(ClassRatio):
    of_predicted = 0.5


class MacroF1(F1):
    """Over every class that is predicted or true."""

    needs_positive = False
