"""Several arms side by side: each axis's items, the values with their gaps, the paired tests."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from evh import stats
from evh.analysis.arm_scores import ArmScores
from evh.analysis.view import Measure, Versus
from evh.analysis.warnings.measures import warned
from evh.project.datasets import Dataset
from evh.project.goals import Axis
from evh.records.rows import USAGE_MEASURES

ALPHA = 0.05


class ScoreMatrix:
    def __init__(
        self,
        arms: Sequence[ArmScores],
        dataset: Dataset | None = None,
        less: Collection[str] = (),
    ) -> None:
        # A baseline from an earlier dataset is compared where it can be, and adds no items.
        native = [each for each in arms if dataset and each.run.record.dataset == dataset.name]
        self.inputs = _agreed_inputs(native or arms, dataset)
        if less:
            self.inputs = {item: known for item, known in self.inputs.items() if item not in less}
        self.arms = [each.without(self._strays(each)) for each in arms]
        self._items: dict[str, Collection[str]] = {}
        self._binary: dict[str, bool] = {}

    @cached_property
    def measures(self) -> list[str]:
        """Every measure that some arm has, or has a gap in; the run's own come last."""
        names = {name for each in self.arms for name in (*each.numbers, *each.passes[0].gaps)}
        return sorted(names, key=lambda name: (name in USAGE_MEASURES, name))

    def items(self, measure: str) -> Collection[str]:
        """Those on which any arm has the measure, and those that no arm scored at all."""
        if measure in USAGE_MEASURES or measure not in self.measures:
            return self.inputs
        if measure not in self._items:
            whole = any(len(r.numbers.get(measure, ())) == len(self.inputs) for r in self.arms)
            attempted = (each.attempted(measure) for each in self.arms)
            self._items[measure] = self.inputs if whole else self._never_scored.union(*attempted)
        return self._items[measure]

    def column(self, arm_scores: ArmScores, axis: Axis) -> Mapping[str, stats.Observation]:
        if axis.aggregate in stats.CLASS_AGGREGATES:
            return arm_scores.classes.get(axis.measure, {})
        return arm_scores.numbers.get(axis.measure, {})

    def statistic(self, axis: Axis) -> stats.Statistic:
        if axis.measure not in self._binary:
            self._binary[axis.measure] = all(r.is_binary(axis.measure) for r in self.arms)
        return stats.Statistic(axis.aggregate, self._binary[axis.measure], axis.positive)

    def measure(self, arm_scores: ArmScores, axis: Axis) -> Measure:
        column, statistic = self.column(arm_scores, axis), self.statistic(axis)
        values = list(column.values())
        countable = statistic.binary and axis.aggregate == "mean" and set(values) <= {0, 1}
        found = Measure(
            hits=values.count(1) if countable and values else None,
            value=stats.value(values, statistic),
            n=len(values),
            unscored=len(self.items(axis.measure)) - len(values),
            ci=stats.interval(values, statistic),
            partial=arm_scores.partial(axis.measure),
        )
        return warned(found, arm_scores, axis.measure, column)

    def value_on(self, arm_scores: ArmScores, axis: Axis, items: Collection[str]) -> float | None:
        column = self.column(arm_scores, axis)
        return stats.value([column[item] for item in items], self.statistic(axis))

    def shared(self, arms: Sequence[ArmScores], axis: Axis) -> list[str]:
        first, *others = (self.column(each, axis) for each in arms)
        items = list(first)
        for column in others:
            if len(column) < len(self.inputs):
                items = [item for item in items if item in column]
        return items

    def paired(self, one: ArmScores, other: ArmScores, axis: Axis) -> stats.Paired:
        items = self.shared([one, other], axis)
        a, b = self.column(one, axis), self.column(other, axis)
        return stats.paired([a[i] for i in items], [b[i] for i in items], self.statistic(axis))

    def _strays(self, arm_scores: ArmScores) -> set[str]:
        """The items that it answered with another input than the panel's."""
        if arm_scores.inputs == self.inputs:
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


def within_margin(result: Versus, axis: Axis) -> bool:
    """Whether the interval excludes the first arm's being worse by more than the margin."""
    if axis.margin is None or result.ci is None:
        return False
    return min(axis.sign * end for end in result.ci) >= -axis.margin


def _agreed_inputs(arms: Sequence[ArmScores], dataset: Dataset | None) -> dict[str, str]:
    """One input for each id: the dataset's if some arm answered that, else the latest run's."""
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
