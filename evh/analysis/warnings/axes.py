"""Axes of a goal that its stored scores cannot serve."""

from collections.abc import Iterator

from evh import findings
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import Selection
from evh.findings import Finding
from evh.phrases import command, hint
from evh.project.goals import Axis
from evh.records.rows import USAGE_MEASURES
from evh.stats import CLASS_AGGREGATES

_ABOUT_ONE_CLASS = ("precision", "recall", "f1")


def about_axes(reader: Reader, selection: Selection, matrix: ScoreMatrix) -> Iterator[Finding]:
    goal = reader.goal
    for axis in goal.axes:
        if axis.limit == "baseline" and selection.baseline is None:
            message = (
                f"{goal.name}: {axis.measure} is limited by the baseline, but none is promoted"
            )
            yield Finding(
                findings.NO_BASELINE,
                message,
                command("promote", "--goal", goal.name, "--arm", "ARM"),
            )
        scored = [name for name in matrix.measures if name not in USAGE_MEASURES]
        has_classes = any(axis.measure in each.classes for each in matrix.arms)
        if axis.measure not in (*scored, *USAGE_MEASURES) and scored:
            message = f"{goal.name}: no arm has the measure `{axis.measure}` that {goal.path} names"
            yield Finding(findings.UNKNOWN_MEASURE, message, hint(axis.measure, matrix.measures))
        elif scored and axis.aggregate in CLASS_AGGREGATES and not has_classes:
            message = (
                f"{goal.name}: {axis.aggregate} needs classes, and `{axis.measure}` is a number"
            )
            yield Finding(
                findings.WRONG_AGGREGATE, message, "return evh.Classes(predicted, actual)"
            )
        elif has_classes and axis.aggregate in _ABOUT_ONE_CLASS:
            yield from _unknown_class(goal.name, axis, matrix)


def _unknown_class(goal: str, axis: Axis, matrix: ScoreMatrix) -> Iterator[Finding]:
    seen: set[str] = set()
    for arm_scores in matrix.arms:
        for pairs in arm_scores.classes.get(axis.measure, {}).values():
            seen.update(*pairs)
            if axis.positive in seen:
                return
    message = f"{goal}: no item of `{axis.measure}` has the `positive` class {axis.positive!r}"
    yield Finding(findings.UNKNOWN_CLASS, message, hint(axis.positive, sorted(seen)))
