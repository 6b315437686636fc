"""Axes of a goal that its stored scores cannot serve."""

from collections.abc import Iterator, Sequence

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import Selection
from evh.findings import Finding
from evh.phrases import command, hint, listed
from evh.project.goals import Axis, Goal
from evh.records.rows import USAGE_MEASURES


def about_axes(reader: Reader, selection: Selection, matrix: ScoreMatrix) -> Iterator[Finding]:
    goal = reader.goal
    scored = [name for name in matrix.measures if name not in USAGE_MEASURES]
    for axis in goal.axes:
        if axis.limit == "baseline" and selection.baseline is None:
            message = f"{goal.name}: {axis.key} is limited by the baseline, but none is promoted"
            fix = command("promote", "--goal", goal.name, "--arm", "ARM")
            yield Finding(findings.NO_BASELINE, message, fix)
        if axis.measure not in (*scored, *USAGE_MEASURES) and scored:
            message = f"{goal.name}: no arm has the measure `{axis.measure}` that {goal.path} names"
            yield Finding(findings.UNKNOWN_MEASURE, message, hint(axis.measure, matrix.measures))
        elif scored:
            whole = [each for each in matrix.arms if not each.run.record.dropped]
            yield from about_aggregate(goal, axis, matrix, whole)


def about_aggregate(
    goal: Goal, axis: Axis, matrix: ScoreMatrix, arms: Sequence[ArmScores]
) -> Iterator[Finding]:
    """Why the axis's aggregate gives no value for these arms on the scores that they have."""
    if axis.measure not in matrix.measures:
        return
    aggregate, needs = matrix.item_aggregate(axis), f"{goal.name}: {axis.aggregate} needs"
    if aggregate.reads == "classes" and all(axis.measure not in a.classes for a in matrix.arms):
        message = f"{needs} classes, and `{axis.measure}` is a number"
        yield Finding(findings.WRONG_AGGREGATE, message, "return evh.Classes(predicted, actual)")
    elif aggregate.needs_binary and aggregate.scale != "binary":
        message = f"{needs} a measure that is 0 or 1, and `{axis.measure}` has other values"
        fix = "have the scorer return whether the pass succeeded, such as `reward >= 0.9`"
        yield Finding(findings.WRONG_AGGREGATE, message, fix)
    elif aggregate.needs_positive:
        yield from _unknown_class(goal.name, axis, matrix)
    elif short := sorted({each.arm for each in arms if len(each.passes) < aggregate.k}):
        message = f"{needs} {aggregate.k:,} passes, and these arms have fewer: {listed(short)}"
        fix = command("run", "--goal", goal.name, "--repeats", str(aggregate.k))
        if not any(arm in goal.arms for arm in short):
            fix = f"import more passes, or lower the number in {goal.path}"
        yield Finding(findings.TOO_FEW_PASSES, message, fix)


def _unknown_class(goal: str, axis: Axis, matrix: ScoreMatrix) -> Iterator[Finding]:
    seen: set[str] = set()
    for arm_scores in matrix.arms:
        for pairs in arm_scores.classes.get(axis.measure, {}).values():
            seen.update(*pairs)
            if axis.positive in seen:
                return
    message = f"{goal}: no item of `{axis.measure}` has the `positive` class {axis.positive!r}"
    yield Finding(findings.UNKNOWN_CLASS, message, hint(axis.positive, sorted(seen)))
