"""Precision, recall and F1: ratios of counts, over items that have a predicted and a true class."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from math import fsum
from operator import itemgetter
from typing import ClassVar

from evh.stats.aggregate import ClassPairs
from evh.stats.resampling import Resampled, Weighted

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
        tallies = {pairs: self._tally(pairs) for pairs in set(observations)}
        return list(map(tallies.__getitem__, observations))

    def pooled(self, units: Sequence[Tally]) -> Tally:
        totals: dict[str, tuple[float, float]] = {}
        for (name, hits, chances), count in sorted(Counter(chain.from_iterable(units)).items()):
            so_far = totals.get(name, (0.0, 0.0))
            totals[name] = so_far[0] + count * hits, so_far[1] + count * chances
        return tuple((name, *total) for name, total in totals.items())

    def weighted(self, units: Sequence[Tally]) -> Weighted:
        # Items that add the same to a class are put side by side, to be summed in one call.
        alike: dict[tuple[str, float, float], list[int]] = defaultdict(list)
        for index, tally in enumerate(units):
            for entry in tally:
                alike[entry].append(index)
        order: list[int] = []
        classes: dict[str, list[tuple[slice, float, float]]] = defaultdict(list)
        for (name, hits, chances), indexes in sorted(alike.items()):
            classes[name].append((slice(len(order), len(order) + len(indexes)), hits, chances))
            order += indexes
        arrange = itemgetter(*order, 0, 0)  # With fewer than two indexes it gives no tuple.

        def ratio(counts: Sequence[int]) -> float | None:
            arranged, ratios = arrange(counts), []
            for runs in classes.values():
                numerator = denominator = 0.0
                for run, hits, chances in runs:
                    count = sum(arranged[run])
                    numerator += count * hits
                    denominator += count * chances
                if denominator:
                    ratios.append(numerator / denominator)
            return fsum(ratios) / len(ratios) if ratios else None

        return ratio

    def _tally(self, pairs: ClassPairs) -> Tally:
        hits: dict[str, float] = defaultdict(float)
        chances: dict[str, float] = defaultdict(float)
        for predicted, actual in pairs:
            hits[actual] += predicted == actual
            chances[predicted] += self.of_predicted
            chances[actual] += 1 - self.of_predicted
        return tuple(
            (name, hits[name] / len(pairs), count / len(pairs))
            for name, count in sorted(chances.items())
            if count and (name == self.positive or not self.needs_positive)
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
