"""Several arms side by side: each axis's items, the values with their gaps, the paired tests."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

from evh import findings, stats
from evh.analysis import correction
from evh.analysis.arm_scores import ArmScores, Pass
from evh.analysis.view import Measure, MeasureWarning, Versus
from evh.analysis.warnings.measures import warned
from evh.phrases import counted
from evh.project.datasets import Dataset
from evh.project.goals import Axis
from evh.records.rows import USAGE_MEASURES
from evh.stats import ALPHA
from evh.stats.groups import GroupMean, Member

Column = Mapping[str, stats.Observation | Member]


class ScoreMatrix:
    """Arms by items. Every value, interval and test in a view or a gate is taken from one."""

    def __init__(
        self,
        arms: Sequence[ArmScores],
        dataset: Dataset | None = None,
        less: Collection[str] = (),
    ) -> None:
        # A baseline from an earlier dataset is compared where it can be, and adds no items.
        native = [each for each in arms if dataset and each.run.record.dataset == dataset.name]
        # Nor does an arm that a race dropped, as it is not run on later items.
        whole = [each for each in native or arms if not each.run.record.dropped]
        self.inputs = _agreed_inputs(whole or native or arms, dataset)
        if less := {*less, *_forgotten_by_some(whole or arms, self.inputs)}:
            self.inputs = {item: known for item, known in self.inputs.items() if item not in less}
        self.arms = [each.without(self._strays(each)) for each in arms]
        self.clusters = _agreed_clusters([*native, *arms], self.inputs)
        """Each item's cluster. None where the goal has no `cluster`."""
        self._only: Collection[str] | None = None
        self._groups: dict[str, dict[str, str]] = {}
        self._sizes: dict[tuple[str, str], Counter[str]] = {}
        self._items: dict[str, Collection[str]] = {}
        self._samples: dict[tuple[Pass, str], correction.Sample] = {}
        self._scales: dict[str, stats.Scale] = {}
        self._ranges: dict[str, stats.Interval | None] = {}

    def only(self, items: Collection[str]) -> "ScoreMatrix":
        """Some of the items, measured as the whole is."""
        part = copy(self)
        part._only, part._samples, part._sizes = items, {}, {}
        return part

    @cached_property
    def measures(self) -> list[str]:
        """Every measure that some arm has, or has a gap in; the run's own come last."""
        names = {name for each in self.arms for name in (*each.numbers, *each.passes[0].gaps)}
        return sorted(names, key=lambda name: (name in USAGE_MEASURES, name))

    def items(self, measure: str) -> Collection[str]:
        """Those on which any arm has the measure, and those that no arm scored at all."""
        if measure not in self._items:
            self._items[measure] = self._items_of(measure)
        every = self._items[measure]
        return every if self._only is None else [item for item in self._only if item in every]

    def groups(self, axis: Axis) -> Mapping[str, str]:
        """Each item's group in `average_over`: the first arm's, where arms differ.

        An item that no dataset has any more is in none, and does not count.
        """
        field = axis.average_over
        if field is None:
            return {}
        if field not in self._groups:
            self._groups[field] = _agreed([each.groups(field) for each in self.arms])
        return self._groups[field]

    def group_mean(self, axis: Axis) -> GroupMean | None:
        """The groups of `average_over`, with their sizes and weights. None for any other axis."""
        if axis.average_over is None:
            return None
        key, groups = (axis.measure, axis.average_over), self.groups(axis)
        if key not in self._sizes:
            self._sizes[key] = Counter(groups[i] for i in self.items(axis.measure) if i in groups)
        return GroupMean(self.item_aggregate(axis).scale, self._sizes[key], axis.weights)

    def aggregate(self, axis: Axis) -> stats.Aggregate:
        """What reads the axis's `column`."""
        return self.group_mean(axis) or self.item_aggregate(axis)

    def item_aggregate(self, axis: Axis) -> stats.Aggregate:
        """The one that the axis names. With `average_over`, it gives each item its number."""
        if axis.measure not in self._scales:
            self._scales[axis.measure] = self._scale(axis.measure)
        return stats.aggregate_named(axis.aggregate, self._scales[axis.measure], axis.positive)

    def is_share(self, axis: Axis) -> bool:
        """Whether the axis's value lies from 0 to 1."""
        aggregate = self.item_aggregate(axis)
        return aggregate.is_share or aggregate.scale in ("binary", "share")

    def value_range(self, axis: Axis) -> stats.Interval | None:
        """The lowest and the highest value that any pass of any arm has."""
        return self._range(axis.measure)

    def column(self, arm_scores: ArmScores, axis: Axis) -> Column:
        """The items that count toward the arm's value, in the form that the aggregate reads."""
        return self._in_groups(self._ungrouped_column(arm_scores, axis), axis)

    def empty_groups(self, arm_scores: ArmScores, axis: Axis) -> list[str]:
        """The groups of `average_over` in which the arm has no score."""
        return [group for group, share in self._shares_scored(arm_scores, axis) if not share]

    def weighted_coverage(self, arm_scores: ArmScores, axis: Axis) -> float:
        """The share of the groups' weight that is on scored items. 1 where there are no groups."""
        mean = self.group_mean(axis)
        return (mean.value(self._shares_scored(arm_scores, axis)) or 0) if mean else 1

    def measure(self, arm_scores: ArmScores, axis: Axis) -> Measure:
        column, aggregate = self.column(arm_scores, axis), self.aggregate(axis)
        observations, mean = list(column.values()), self.group_mean(axis)
        every = len(self.items(axis.measure))
        counting = sum(mean.sizes.values()) if mean else every
        found = Measure(
            hits=aggregate.hits(observations),
            value=aggregate.value(observations),
            n=len(column),
            unscored=counting - len(column),
            ci=aggregate.interval(observations, self._clusters_of(column)),
            partial=sum(item in column for item in arm_scores.missed_passes(axis.measure)),
        )
        if found.value is not None and (found.unscored or found.partial):
            found.bounds = self._bounds(arm_scores, axis)
        if axis.can_be_corrected and (sample := self.sample(arm_scores, axis)):
            found.corrected = sample.corrected()
            found.labels_needed = sample.needed if axis.corrected and not sample.unfit else None
        warned(found, arm_scores, axis.measure, column)
        if mean and column and found.value is None:
            empty = counted(len(self.empty_groups(arm_scores, axis)), "group")
            found.warnings.append(MeasureWarning(findings.EMPTY_GROUP, f"{empty} with no score"))
        if counting < every:
            left_out = f"{every - counting:,} with no {axis.average_over} left out"
            found.warnings.append(MeasureWarning(findings.ITEMS_LEFT_OUT, left_out))
        return found

    def sample(self, arm_scores: ArmScores, axis: Axis) -> correction.Sample | None:
        """The arm's randomly drawn labels. None where it has none, and the axis asks for none."""
        first, labels = arm_scores.passes[0], arm_scores.labels
        if axis.corrected or (labels and labels.random_on(first.calls, axis.measure)):
            return self._sample(arm_scores, axis.measure)
        return None

    def value_on(
        self, arm_scores: ArmScores, axis: Axis, items: Collection[str] | None = None
    ) -> float | None:
        part = self if items is None else self.only(items)
        return part.aggregate(axis).value(list(part.column(arm_scores, axis).values()))

    def item_values(self, arm_scores: ArmScores, axis: Axis) -> dict[str, float]:
        """One number for each item, which says which of two arms did better on it."""
        column = self.column(arm_scores, axis)
        return dict(zip(column, self.aggregate(axis).numbers(list(column.values())), strict=True))

    def shared(self, arms: Sequence[ArmScores], axis: Axis) -> list[str]:
        return self._in_all([self.column(each, axis) for each in arms])

    def paired(self, one: ArmScores, other: ArmScores, axis: Axis) -> stats.Paired:
        if axis.corrected:
            return correction.paired(*(self._sample(each, axis.measure) for each in (one, other)))
        items, a, b = self._side_by_side(one, other, axis)
        if axis.average_over and self._gaps_hide_a_group(one, other, axis, items):
            items, a, b = [], [], []
        return self.aggregate(axis).paired(a, b, self._clusters_of(items))

    def cluster_sizes(self, items: Iterable[str]) -> list[int]:
        """How many of these items each cluster has. Empty where the goal has no `cluster`."""
        return list(Counter(self._clusters_of(items)).values())

    def too_few_clusters(self, axis: Axis, tests: int = 1) -> bool:
        sizes = self.cluster_sizes(self.items(axis.measure))
        return bool(sizes) and stats.are_too_few(sizes, tests)

    def plan(
        self, one: ArmScores, other: ArmScores, axis: Axis, gap: float, tests: int = 1
    ) -> stats.Plan | None:
        """The items or passes that would find this gap. None where the data cannot tell."""
        spread = self.spread(one, other, axis)
        return stats.plan(spread, gap, tests) if spread and gap > 0 else None

    def detectable_gap(
        self, one: ArmScores, other: ArmScores, axis: Axis, tests: int = 1
    ) -> float | None:
        """The gap that the shared items find four times in five: a smaller one is often missed."""
        spread = self.spread(one, other, axis)
        return stats.detectable_gap(spread, tests) if spread else None

    def spread(self, one: ArmScores, other: ArmScores, axis: Axis) -> stats.Spread | None:
        """How much the two arms' difference varies. None where the shared items cannot tell."""
        if axis.corrected:  # It is labels that narrow such a difference, more than items do.
            return None
        items, a, b = self._side_by_side(one, other, axis)
        aggregate = self.aggregate(axis)
        variance = aggregate.variance(a, b, self._clusters_of(items))
        stepwise = self.is_share(axis) and (aggregate.scale == "binary" or not variance)
        if variance is None or not (variance or stepwise):
            return None
        passes, noise = 2 / sum(1 / len(each.passes) for each in (one, other)), None
        within = [each.pass_variance(axis.measure, items) for each in (one, other)]
        known = [v for v in within if v is not None]
        if known and self.item_aggregate(axis).reads == "average":
            # An arm that was run once is taken to be as noisy as the other.
            noise = min(variance, 2 * sum(known) / len(known) / passes)
        return stats.Spread(
            len(items), variance, passes, noise, stepwise, self.cluster_sizes(items)
        )

    def _ungrouped_column(self, arm_scores: ArmScores, axis: Axis) -> Column:
        aggregate = self.item_aggregate(axis)
        if aggregate.needs_binary and aggregate.scale != "binary":
            return {}
        column = arm_scores.column(axis.measure, aggregate)
        return column if self._only is None else {i: column[i] for i in self._only if i in column}

    def _in_groups(self, column: Column, axis: Axis) -> Column:
        if axis.average_over is None:
            return column
        groups, numbers = self.groups(axis), self.item_aggregate(axis).numbers([*column.values()])
        return {i: (groups[i], x) for i, x in zip(column, numbers, strict=True) if i in groups}

    def _shares_scored(self, arm_scores: ArmScores, axis: Axis) -> list[tuple[str, float]]:
        if (mean := self.group_mean(axis)) is None:
            return []
        scored = Counter(map(self.groups(axis).get, self._ungrouped_column(arm_scores, axis)))
        return [(group, scored[group] / size) for group, size in mean.sizes.items()]

    def _gaps_hide_a_group(
        self, one: ArmScores, other: ArmScores, axis: Axis, shared: Collection[str]
    ) -> bool:
        """Whether both ran a group and share no score in it. The rest would flatter one of them."""
        every, groups = self.items(axis.measure), self.groups(axis)
        if len(shared) == len(every):
            return False
        ran = {groups[i] for i in every if i in groups and i in one.inputs and i in other.inputs}
        return not ran.issubset(map(groups.__getitem__, shared))

    def _sample(self, arm_scores: ArmScores, measure: str) -> correction.Sample:
        key, axis = (arm_scores.passes[0], measure), Axis(measure=measure)
        if key not in self._samples:
            scale = (None if self.is_share(axis) else self._range(measure)) or (0, 1)
            items = self.column(arm_scores, axis)
            self._samples[key] = correction.sample_of(arm_scores, measure, items, scale)
        return self._samples[key]

    def _side_by_side(
        self, one: ArmScores, other: ArmScores, axis: Axis
    ) -> tuple[list[str], Sequence[Any], Sequence[Any]]:
        a, b = self.column(one, axis), self.column(other, axis)
        items = self._in_all([a, b])
        return items, list(map(a.__getitem__, items)), list(map(b.__getitem__, items))

    def _in_all(self, columns: Sequence[Column]) -> list[str]:
        items = list(columns[0])
        for column in columns[1:]:
            if len(column) < len(self.inputs):
                items = [item for item in items if item in column]
        return items

    def _clusters_of(self, items: Iterable[str]) -> stats.Clusters:
        return None if self.clusters is None else list(map(self.clusters.__getitem__, items))

    def _bounds(self, arm_scores: ArmScores, axis: Axis) -> stats.Interval | None:
        """The value with every gap, of an item or of one pass, filled with each extreme."""
        aggregate, extremes = self.item_aggregate(axis), self._range(axis.measure)
        if aggregate.reads == "classes" or extremes is None:
            return None
        column = self._ungrouped_column(arm_scores, axis)
        missed = {i: n for i, n in arm_scores.missed_passes(axis.measure).items() if i in column}

        def filled(extreme: float) -> float | None:
            partial = {
                item: aggregate.observed([*arm_scores.by_pass[axis.measure][item], *[extreme] * n])
                for item, n in missed.items()
            }
            gap = aggregate.observed([extreme] * len(arm_scores.passes))
            every = {**dict.fromkeys(self.items(axis.measure), gap), **column, **partial}
            return self.aggregate(axis).value(list(self._in_groups(every, axis).values()))

        low, high = map(filled, (0, 1) if self.is_share(axis) else extremes)
        return None if low is None or high is None else (low, high)

    def _scale(self, measure: str) -> stats.Scale:
        if measure in USAGE_MEASURES:
            return "amount"
        if all(each.is_binary(measure) for each in self.arms):
            return "binary"
        low, high = self._range(measure) or (0, 1)
        return "any" if low < 0 else "amount" if high > 1 else "share"

    def _range(self, measure: str) -> stats.Interval | None:
        if measure not in self._ranges:
            columns = (each.numbers.get(measure) for arm in self.arms for each in arm.passes)
            ends = [end(column.values()) for column in columns if column for end in (min, max)]
            self._ranges[measure] = (min(ends), max(ends)) if ends else None
        return self._ranges[measure]

    def _items_of(self, measure: str) -> Collection[str]:
        if measure in USAGE_MEASURES or measure not in self.measures:
            return self.inputs
        if any(len(each.numbers.get(measure, ())) == len(self.inputs) for each in self.arms):
            return self.inputs
        return self._never_scored.union(*(each.attempted(measure) for each in self.arms))

    def _strays(self, arm_scores: ArmScores) -> set[str]:
        """The items that it answered with another input than the agreed one."""
        if arm_scores.inputs is self.inputs or arm_scores.inputs == self.inputs:
            return set()
        return {
            item for item, digest in arm_scores.inputs.items() if self.inputs.get(item) != digest
        }

    @cached_property
    def _never_scored(self) -> set[str]:
        columns = (
            column
            for each in self.arms
            for name, column in each.numbers.items()
            if name not in USAGE_MEASURES
        )
        return set(self.inputs).difference(*columns)


def versus(result: stats.Paired, axis: Axis) -> Versus:
    wins, losses = (result.higher, result.lower) if axis.sign > 0 else (result.lower, result.higher)
    return Versus(
        n=result.n, wins=wins, losses=losses, difference=result.difference, ci=result.ci, p=result.p
    )


def found_worse(result: Versus, axis: Axis, p: float | None = None) -> bool:
    """Whether the paired test finds the first arm the worse; `p` is a corrected one."""
    return (result.p if p is None else p) < ALPHA and axis.sign * (result.difference or 0) < 0


def worse_p(result: Versus, axis: Axis) -> float:
    """The one-sided p that the first arm is the worse. The tests are symmetric, so it is half."""
    return result.p / 2 if axis.sign * (result.difference or 0) < 0 else 1.0


def within_margin(result: Versus, axis: Axis) -> bool:
    """Whether the interval excludes the first arm's being worse by more than the margin."""
    if axis.margin is None:
        return False
    if result.ci is None:  # Too few items for a quantile's interval, but they may all be equal.
        return result.n > 1 and result.ties and not (result.wins or result.losses)
    return min(axis.sign * end for end in result.ci) >= -axis.margin


def _agreed_inputs(arms: Sequence[ArmScores], dataset: Dataset | None) -> dict[str, str]:
    """One input for each id: the dataset's if some arm answered that, else the latest run's."""
    if arms and all(each.inputs is arms[0].inputs for each in arms):
        return arms[0].inputs
    agreed: dict[str, str] = {}
    for arm_scores in sorted(arms, key=lambda each: (each.run.record.at, each.run.id)):
        if not agreed:
            agreed.update(arm_scores.inputs)
        elif arm_scores.inputs != agreed:
            for item, digest in arm_scores.inputs.items():
                disputed = agreed.setdefault(item, digest) != digest
                if disputed and (dataset is None or agreed[item] != dataset.input_digest(item)):
                    agreed[item] = digest
    return agreed


def _forgotten_by_some(arms: Sequence[ArmScores], inputs: Mapping[str, str]) -> list[str]:
    """A forgotten item counts while every arm has its score. A later run could only have a gap."""
    forgotten = {key for each in arms for key in each.run.erasures.forgotten}
    return [
        item
        for item, digest in forgotten
        if inputs.get(item) == digest
        if any(each.inputs.get(item) != digest or item in each.dropped for each in arms)
    ]


def _agreed_clusters(arms: Sequence[ArmScores], items: Iterable[str]) -> dict[str, str] | None:
    """The first arm's, where arms differ. An item that no dataset has any more stands alone."""
    named = [each.clusters for each in arms if each.clusters is not None]
    if not named:
        return None
    known = _agreed(named)
    # No cluster's name begins with a space.
    return {item: known.get(item) or f" {item}" for item in items}


def _agreed(mappings: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Each item's value in the first of these that has one. Most are one and the same."""
    distinct = {id(each): each for each in mappings}
    return {item: value for each in reversed(distinct.values()) for item, value in each.items()}
