"""Quantiles and class aggregates, as functions of how often each item counts.

Resampling changes only those counts, so the sorting and tallying are done once.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from math import fsum, sqrt
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

from evh.stats.model import ClassPairs, Statistic

Weighted = Callable[[Sequence[int]], float | None]
"""From a count for each item to the aggregate, or None where it is undefined."""
Tally = tuple[tuple[str, float, float], ...]
"""What one item adds to the numerator and the denominator of each class that it touches."""


class Aggregator(Protocol):
    def weighted(self, items: Sequence[Any]) -> Weighted: ...

    def merged(self, items: Sequence[Any]) -> Sequence[Any]:
        """The items, made equal wherever resampling could not tell them apart."""


class Quantile(NamedTuple):
    """Interpolates linearly between neighbours, as NumPy and spreadsheets do."""

    share: float

    def weighted(self, items: Sequence[float]) -> Weighted:
        order = sorted(range(len(items)), key=items.__getitem__)

        def quantile(counts: Sequence[int]) -> float | None:
            ranks = list(accumulate([counts[index] for index in order]))
            if not ranks[-1]:
                return None
            rank, past = divmod((ranks[-1] - 1) * self.share, 1)
            below = items[order[bisect_right(ranks, rank)]]
            above = items[order[bisect_right(ranks, rank + 1)]] if past else below
            return below + (above - below) * past

        return quantile

    def merged(self, items: Sequence[float]) -> Sequence[float]:
        # A resampled quantile stays within a few standard errors of its rank. Beyond six, all
        # that matters about a value is its side, which leaves about 6 * sqrt(n) distinct values.
        n, ordered = len(items), sorted(items)
        reach = 6 * sqrt(n * self.share * (1 - self.share)) + 10
        low = ordered[max(0, int(n * self.share - reach))]
        high = ordered[min(n - 1, int(n * self.share + reach))]
        return [low if item < low else high if item > high else item for item in items]


class ClassRatio:
    """The mean of a ratio over the classes that occur: over one, for all but macro F1."""

    def weighted(self, items: Sequence[Tally]) -> Weighted:
        # Items that add the same to a class are put side by side, to be summed in one call.
        alike: dict[tuple[str, float, float], list[int]] = defaultdict(list)
        for index, tally in enumerate(items):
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

    def merged(self, items: Sequence[Tally]) -> Sequence[Tally]:
        return items


def tallies(observations: Sequence[ClassPairs], statistic: Statistic) -> list[Tally]:
    # Precision divides by the predicted, recall by the actual, and F1 by the mean of the two.
    of_predicted = {"precision": 1.0, "recall": 0.0}.get(statistic.aggregate, 0.5)
    every_class = statistic.aggregate == "macro_f1"

    @cache
    def tally(pairs: ClassPairs) -> Tally:
        hits: dict[str, float] = defaultdict(float)
        chances: dict[str, float] = defaultdict(float)
        for predicted, actual in pairs:
            hits[actual] += predicted == actual
            chances[predicted] += of_predicted
            chances[actual] += 1 - of_predicted
        return tuple(
            (name, hits[name] / len(pairs), count / len(pairs))
            for name, count in sorted(chances.items())
            if count and (every_class or name == statistic.positive)
        )

    return list(map(tally, observations))


def share_right(pairs: ClassPairs) -> float:
    return sum(predicted == actual for predicted, actual in pairs) / len(pairs)
