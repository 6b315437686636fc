"""The mean, whose intervals have formulas and whose test is the sign-flip."""

from collections.abc import Sequence
from math import fsum, hypot, inf
from typing import Any, ClassVar

from evh.stats import intervals
from evh.stats.aggregate import Aggregate, Clusters, Form, Interval, Paired
from evh.stats.clusters import cluster_error, grouped
from evh.stats.intervals import clipped, mean, t_interval
from evh.stats.significance import gains_and_losses, minus, sign_flip_p


class Mean(Aggregate):
    reads: ClassVar[Form] = "average"
    is_mean = True

    def numbers(self, observations: Sequence[Any]) -> Sequence[float]:
        return observations

    def value(self, observations: Sequence[Any]) -> float | None:
        return mean(self.numbers(observations)) if observations else None

    def hits(self, observations: Sequence[Any]) -> int | None:
        if self.scale != "binary" or not observations:
            return None
        numbers = self.numbers(observations)
        return numbers.count(1) if set(numbers) <= {0, 1} else None

    def interval(self, observations: Sequence[Any], clusters: Clusters = None) -> Interval | None:
        if not observations:
            return None
        if self.scale == "binary":
            return intervals.binary_interval(observations, clusters)
        ci = t_interval(observations, clusters)
        if ci and self.scale == "share" and ci != clipped(ci, 0, 1):
            # Values pile up at one end, where a symmetric interval is too short on the other side.
            return intervals.share_interval(observations, clusters)
        return clipped(ci, 0.0, inf) if ci and self.scale == "amount" else ci

    def paired(self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters = None) -> Paired:
        n, a, b = len(a), self.numbers(a), self.numbers(b)
        gains, losses = gains_and_losses(a, b)
        if not n:
            return Paired(0, 0, 0, None, None, 1.0)
        total = minus(fsum(gains), fsum(losses))
        if clusters:
            ci = self._clustered_interval(list(map(minus, a, b)), clusters)
            totals = (map(fsum, grouped(side, clusters)) for side in (a, b))
            p = sign_flip_p(*gains_and_losses(*totals))
        else:
            ci, p = self._paired_interval(n, total, gains, losses), sign_flip_p(gains, losses)
        if ci and self.scale == "share":
            ci = clipped(ci, -1.0, 1.0)
        return Paired(n, len(gains), len(losses), total / n, ci, p)

    def variance(
        self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters = None
    ) -> float | None:
        differences = list(map(minus, self.numbers(a), self.numbers(b)))
        if len(set(clusters) if clusters else differences) < 2:
            return None
        n, centre = len(differences), mean(differences)
        variance = fsum((difference - centre) ** 2 for difference in differences) / (n - 1)
        if clusters:
            return max(variance, n * cluster_error(grouped(differences, clusters)).variance)
        return variance

    def _paired_interval(
        self, n: int, total: float, gains: Sequence[float], losses: Sequence[float]
    ) -> Interval | None:
        if self.scale == "binary":
            return intervals.agresti_min(n, total, hypot(*gains, *losses) ** 2)
        ties = [0.0] * (n - len(gains) - len(losses))
        return t_interval([*gains, *[-loss for loss in losses], *ties])

    def _clustered_interval(
        self, differences: Sequence[float], clusters: Sequence[str]
    ) -> Interval | None:
        if self.scale == "binary":
            return intervals.clustered_agresti_min(differences, clusters)
        return t_interval(differences, clusters)
