"""Which arms are eligible: enough of their items are scored, and they keep every limit."""

import math

from evh.analysis.arm_scores import ArmScores
from evh.analysis.score_matrix import ScoreMatrix, found_worse, versus, within_margin
from evh.analysis.view import ArmView, LimitCheck, Measure
from evh.phrases import counted, listed
from evh.project.goals import Axis, Goal


def same_value(one: float, other: float) -> bool:
    """Means that differ only by how floats round are a tie."""
    return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-15)


def keeps_number(value: float | None, axis: Axis, limit: float) -> bool:
    return value is not None and (same_value(value, limit) or axis.sign * (value - limit) > 0)


def is_covered(measure: Measure, goal: Goal) -> bool:
    return _is_enough(measure.coverage, goal)


def _is_enough(coverage: float, goal: Goal) -> bool:
    return coverage > goal.min_coverage or same_value(coverage, goal.min_coverage)


def limit_words(axis: Axis, baseline: str | None) -> str | None:
    if axis.limit is None:
        return None
    if axis.limit != "baseline":
        return f"{'at least' if axis.sign > 0 else 'at most'} {axis.limit:g}"
    if baseline is None:
        return "no worse than the baseline, but none is promoted, so no limit applies"
    margin = "" if axis.margin is None else f", and shown to be within {axis.margin:g} of it"
    return f"no worse than {baseline} (paired test){margin}"


def check_limit(
    matrix: ScoreMatrix,
    arm_scores: ArmScores,
    measure: Measure,
    axis: Axis,
    baseline: ArmScores | None,
) -> LimitCheck | None:
    if axis.limit is None:
        return None
    if axis.limit != "baseline":
        value = measure.deciding_value(axis.corrected)
        return LimitCheck(measure=axis.key, within=keeps_number(value, axis, axis.limit))
    if baseline is None:
        return None
    if baseline.run.id == arm_scores.run.id:
        return LimitCheck(measure=axis.key, within=True)
    result = versus(matrix.paired(arm_scores, baseline, axis), axis)
    shown = axis.margin is None or within_margin(result, axis)
    within = result.n > 0 and not found_worse(result, axis) and shown
    return LimitCheck(measure=axis.key, within=within, vs_baseline=result)


def judge_eligibility(
    arm: ArmView, arm_scores: ArmScores, matrix: ScoreMatrix, goal: Goal, baseline: ArmScores | None
) -> None:
    for axis in goal.axes:
        measure = arm.measures[axis.key]
        check = check_limit(matrix, arm_scores, measure, axis, baseline)
        if check is None and axis.key != goal.deciding.key:
            continue
        value = measure.deciding_value(axis.corrected)
        if measure.labels_needed:
            arm.labels_needed += measure.labels_needed
            arm.ruled_out.append(f"{axis.key} needs {counted(measure.labels_needed, 'more label')}")
        elif value is None and measure.n and (empty := matrix.empty_groups(arm_scores, axis)):
            arm.ruled_out.append(f"{axis.key} has no score in {axis.average_over} {listed(empty)}")
        elif value is None:
            arm.ruled_out.append(f"no {'corrected ' * axis.corrected}value for {axis.key}")
        elif not is_covered(measure, goal):
            total = measure.n + measure.unscored
            arm.ruled_out.append(f"{axis.key} is scored on only {measure.n:,} of {total:,}")
        elif not _is_enough(share := matrix.weighted_coverage(arm_scores, axis), goal):
            arm.ruled_out.append(f"{axis.key} is scored on only {share:.1%} of its weight")
        if check:
            arm.limits.append(check)
            if not check.within and value is not None:
                arm.ruled_out.append(_breach(axis, check))
    arm.within_limits = all(check.within for check in arm.limits)
    arm.eligible = arm.within_limits and not arm.ruled_out


def _breach(axis: Axis, check: LimitCheck) -> str:
    result = check.vs_baseline
    if result is None:
        side = "under" if axis.sign > 0 else "over"
        return f"{axis.key} is {side} its limit of {axis.limit:g}"
    if result.n == 0:
        return f"shares no {'labelled ' * axis.corrected}{axis.key} item with the baseline"
    if found_worse(result, axis):
        return f"{axis.key} is worse than the baseline's"
    return f"{axis.key} is not shown to be within {axis.margin:g} of the baseline's"
