"""Where the data leave a decision or an interval less sure than it looks."""

from collections.abc import Iterator, Sequence

from evh import findings
from evh.analysis.eligibility import same_value
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import Selection
from evh.analysis.view import ArmView, Interval, Measure, MeasureWarning
from evh.analysis.warnings.measures import warn
from evh.analysis.warnings.scope import scope_name, scope_words
from evh.findings import Finding
from evh.phrases import command, counted, listed
from evh.project.goals import Axis, Goal


def about_uncertainty(
    goal: Goal, selection: Selection, matrix: ScoreMatrix, arms: Sequence[ArmView]
) -> Iterator[Finding]:
    """`arms` are ranked already. Too few clusters also become a warning on their values."""
    name, eligible = scope_name(goal.name, selection), [arm for arm in arms if arm.eligible]
    if rivals := could_lead(eligible, goal.deciding):
        leader = eligible[0]
        message = (
            f"{name}: {leader.arm} leads, but {listed(rivals, 3)} could, depending on how the "
            "gaps would have scored"
        )
        gapped = next(arm.arm for arm in eligible if arm.measures[goal.deciding.key].bounds)
        fix = command("show", *scope_words(goal.name, selection), "--arm", gapped, "--gaps")
        yield Finding(findings.GAPS_COULD_DECIDE, message, fix)
    for axis in goal.axes:
        measures = [arm.measures[axis.key] for arm in arms]
        tests = len(eligible) - 1 if axis.key == goal.deciding.key else 1
        yield from about_axis(name, goal, axis, matrix, measures, tests)


def about_axis(
    name: str,
    goal: Goal,
    axis: Axis,
    matrix: ScoreMatrix,
    measures: Sequence[Measure],
    tests: int = 1,
) -> Iterator[Finding]:
    """Notes on one axis's `measures`, between which `tests` paired tests are made."""
    measures = [each for each in measures if each.value is not None]
    if measures and matrix.too_few_clusters(axis, tests):
        warning = MeasureWarning(findings.TOO_FEW_CLUSTERS, "too few clusters")
        for each in measures:
            each.warnings += [] if warning in each.warnings else [warning]
        for arm in matrix.arms:  # For slices and diffs, which take their values later.
            warn(arm, warning.code, warning.label, [axis.measure])
        sizes = matrix.cluster_sizes(matrix.items(axis.measure))
        message = (
            f"{name}: too few clusters, so real gaps in {axis.key} can go unseen: the "
            f"{counted(sum(sizes), 'item')} have {counted(len(sizes), 'value')} of "
            f"`{goal.cluster}`, and the commonest has {max(sizes):,}"
        )
        yield Finding(
            findings.TOO_FEW_CLUSTERS, message, f"add items with other values of `{goal.cluster}`"
        )
    fewest = matrix.aggregate(axis).fewest_for_interval
    if fewest > 2 and any(each.ci is None for each in measures):
        units = "clusters" if goal.cluster else "items"
        message = (
            f"{name}: the {axis.aggregate} of {axis.measure} has no interval: with under {fewest} "
            f"{units}, it may lie beyond every value that was seen"
        )
        yield Finding(findings.NO_INTERVAL, message, f"add {units}, or read it as a rough figure")


def could_lead(eligible: Sequence[ArmView], axis: Axis) -> list[str]:
    """The arms that would be ahead of the leader, with their gaps at best and its gaps at worst."""
    if not eligible or eligible[0].standing != "leader" or axis.corrected:
        return []
    (worst, _), *others = (_worst_and_best(arm.measures[axis.key], axis) for arm in eligible)
    return [
        arm.arm
        for arm, (_, best) in zip(eligible[1:], others, strict=True)
        if (arm.measures[axis.key].bounds or eligible[0].measures[axis.key].bounds)
        and best > worst
        and not same_value(best, worst)
    ]


def _worst_and_best(measure: Measure, axis: Axis) -> Interval:
    ends = [axis.sign * end for end in measure.bounds or [measure.value or 0.0]]
    return min(ends), max(ends)
