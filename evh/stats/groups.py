"""The weighted mean of groups' means: a suite's parts, or the groups of `average_over`.

The groups are taken as given, and the items within each as a sample. So an item counts for its
group's weight over its group's size, and only the spread within groups makes the mean uncertain.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from math import dist, fsum, inf, sqrt
from operator import itemgetter, mul
from typing import Any, ClassVar

from evh.stats.aggregate import Aggregate, Clusters, Form, Interval, Paired, Scale
from evh.stats.aggregates.mean import Mean
from evh.stats.clusters import Error, degrees_of_freedom, grouped
from evh.stats.distributions import t_critical
from evh.stats.intervals import clipped, mean, wilson
from evh.stats.ranking import are_linked, fitted_means
from evh.stats.significance import gains_and_losses, minus, sign_flip_p

Member = tuple[str, float]
"""One item: its group, and its number."""


class GroupMean(Aggregate):
    """Its observations are `Member`s. A cluster may reach over several groups."""

    reads: ClassVar[Form] = "average"

    def __init__(
        self, scale: Scale, sizes: Mapping[str, int], weights: Mapping[str, float]
    ) -> None:
        """`sizes` has every group's number of items, gaps included. A weight left out is 1."""
        super().__init__(scale)
        self.sizes = sizes
        self.weights = {group: weights.get(group, 1.0) for group in sizes}

    def numbers(self, observations: Sequence[Any]) -> Sequence[float]:
        return [number for _, number in observations]

    def value(self, observations: Sequence[Any]) -> float | None:
        """None if a group has no item: the mean of the others would be another number."""
        groups = _by_group(observations)
        if not groups or len(groups) < len(self.sizes):
            return None
        return self._weighted({group: mean(numbers) for group, numbers in groups.items()})

    def interval(self, observations: Sequence[Any], clusters: Clusters = None) -> Interval | None:
        if (centre := self.value(observations)) is None:
            return None
        if len(self.sizes) == 1:
            return Mean(self.scale).interval(self.numbers(observations), clusters)
        if (error := self._error(observations, clusters)) is None:
            return None
        ci = _around(centre, error)
        if self.scale == "binary" or (self.scale == "share" and ci != clipped(ci, 0, 1)):
            step = self._step(observations, clusters)
            n = (centre * (1 - centre) + step) / (error.variance + step * step)
            return wilson(centre, n, t_critical(error.df))
        return clipped(ci, 0.0, inf) if self.scale == "amount" else ci

    def paired(self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters = None) -> Paired:
        """Over the groups that these items have, which may be fewer than all."""
        differences = _differences(a, b)
        groups = _by_group(differences)
        if len(groups) < 2:
            return Mean(self.scale).paired(self.numbers(a), self.numbers(b), clusters)
        higher, lower = map(len, gains_and_losses(self.numbers(a), self.numbers(b)))
        centre = self._weighted({group: mean(numbers) for group, numbers in groups.items()})
        ci = None
        if error := self._error(differences, clusters):
            if self.scale == "binary":  # As Agresti and Min do, suppose one more disagreement.
                error = Error(error.variance + self._step(a, clusters) ** 2, error.df)
            ci = _around(centre, error)
            if self.scale in ("binary", "share"):
                ci = clipped(ci, -1.0, 1.0)
        sides = [self._contributions(side) for side in (a, b)]
        if clusters:
            sides = [list(map(fsum, grouped(side, clusters))) for side in sides]
        if not minus(*map(fsum, sides)):
            centre = 0.0
        return Paired(len(a), higher, lower, centre, ci, sign_flip_p(*gains_and_losses(*sides)))

    def variance(
        self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters = None
    ) -> float | None:
        differences = _differences(a, b)
        error, independent = self._error(differences, clusters), self._error(differences, None)
        return len(a) * max(error.variance, independent.variance) if error and independent else None

    def rank_scores(self, observations: Sequence[Any]) -> Sequence[float] | None:
        """With gaps, what an item counts for depends on the items that the other arm has."""
        whole = len(observations) == sum(self.sizes.values())
        return self._contributions(observations) if whole else None

    def rank_differences(
        self, arms: Sequence[Sequence[Any]]
    ) -> Callable[[int, int], Sequence[float]]:
        def differences(one: int, other: int) -> Sequence[float]:
            is_shared = list(map(all, zip(arms[one], arms[other], strict=True)))
            a, b = (list(compress(arms[each], is_shared)) for each in (one, other))
            found = iter(self._contributions(_differences(a, b)))
            return [next(found) if each else 0.0 for each in is_shared]

        return differences

    def fitted(self, columns: Sequence[Mapping[str, Member]]) -> list[float] | None:
        """Each arm's value with its gaps filled by the fit of score = arm + item, group by group.

        None unless, in every group, shared items link all the arms.
        """
        parts: dict[str, list[dict[str, float]]] = {g: [{} for _ in columns] for g in self.sizes}
        for arm, column in enumerate(columns):
            for item, (group, number) in column.items():
                parts[group][arm][item] = number
        if not all(all(part) and are_linked(part) for part in parts.values()):
            return None
        by_arm = zip(*map(fitted_means, parts.values()), strict=True)
        return [self._weighted(dict(zip(parts, means, strict=True))) for means in by_arm]

    def _weighted(self, means: Mapping[str, float]) -> float:
        weights = [self.weights[group] for group in means]
        return fsum(map(mul, weights, means.values())) / fsum(weights)

    def _item_weights(self, members: Sequence[Member]) -> dict[str, float]:
        """What one item of each group counts for. Over all the items, that adds up to 1."""
        sizes = Counter(map(itemgetter(0), members))
        total = fsum(map(self.weights.__getitem__, sizes))
        return {group: self.weights[group] / total / size for group, size in sizes.items()}

    def _contributions(self, members: Sequence[Member]) -> list[float]:
        weights = self._item_weights(members)
        return [weights[group] * number for group, number in members]

    def _step(self, members: Sequence[Member], clusters: Clusters) -> float:
        """How far the mean moves when one typical item or cluster turns from 0 to 1."""
        steps = self._contributions([(group, 1.0) for group, _ in members])
        if clusters:
            steps = list(map(fsum, grouped(steps, clusters)))
        squares = list(map(mul, steps, steps))
        return sqrt(fsum(map(mul, squares, squares)) / fsum(squares))

    def _error(self, members: Sequence[Member], clusters: Clusters) -> Error | None:
        """Welch's variance and degrees of freedom; with clusters, each group's are CR2's."""
        if len(set(clusters) if clusters else members) < 2:
            return None
        weights = self._item_weights(members)
        if clusters:
            return _clustered_error(members, clusters, weights)
        groups = _by_group(members)
        parts = [
            Error(weights[group] ** 2 * len(numbers) * _spread(numbers), len(numbers) - 1)
            for group, numbers in groups.items()
            if len(numbers) > 1
        ]
        if lone := [weights[group] for group, numbers in groups.items() if len(numbers) == 1]:
            parts.append(_borrowed_error(lone, self.numbers(members)))
        return Error(fsum(part.variance for part in parts), _welch_df(parts))


def _clustered_error(
    members: Sequence[Member], clusters: Sequence[str], weights: Mapping[str, float]
) -> Error:
    cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (group, number), cluster in zip(members, clusters, strict=True):
        cells[group][cluster].append(number)
    residuals: dict[str, float] = defaultdict(float)
    lone: dict[str, float] = defaultdict(float)
    parts = []
    for group, own in cells.items():
        sizes = list(map(len, own.values()))
        n, weight = sum(sizes), weights[group]
        if len(own) == 1:
            lone[next(iter(own))] += weight * n
            continue
        centre, squares = fsum(map(fsum, own.values())) / n, 0.0
        for cluster, numbers in own.items():
            residual = weight * (fsum(numbers) - len(numbers) * centre) / sqrt(1 - len(numbers) / n)
            residuals[cluster] += residual
            squares += residual * residual
        parts.append(Error(squares, degrees_of_freedom(sizes)))
    variance = fsum(residual * residual for residual in residuals.values())
    whole = grouped((number for _, number in members), clusters)
    if lone:
        parts.append(_borrowed_error(lone.values(), list(map(mean, whole))))
        variance += parts[-1].variance
    return Error(variance, min(_welch_df(parts), len(whole) - 1))


def _borrowed_error(weights: Iterable[float], every: Sequence[float]) -> Error:
    """A group of one item or one cluster shows no spread, so it is given that of them all."""
    return Error(fsum(weight * weight for weight in weights) * _spread(every), len(every) - 1)


def _welch_df(parts: Sequence[Error]) -> float:
    total = fsum(part.variance for part in parts)
    if not total:
        return sum(part.df for part in parts)
    return round(1 / fsum((part.variance / total) ** 2 / part.df for part in parts), 6)


def _spread(numbers: Sequence[float]) -> float:
    return dist(numbers, [mean(numbers)] * len(numbers)) ** 2 / (len(numbers) - 1)


def _around(centre: float, error: Error) -> Interval:
    reach = t_critical(error.df) * sqrt(error.variance)
    return centre - reach, centre + reach


def _by_group(members: Iterable[Member]) -> dict[str, list[float]]:
    groups = defaultdict(list)
    for group, number in members:
        groups[group].append(number)
    return groups


def _differences(a: Sequence[Member], b: Sequence[Member]) -> list[Member]:
    return [(group, minus(x, y)) for (group, x), (_, y) in zip(a, b, strict=True)]
