"""Arms that a race dropped: what they saw, and whether the drop still holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import Selection
from evh.analysis.view import ArmView, DropView
from evh.analysis.warnings.scope import scope_name
from evh.findings import Finding
from evh.phrases import command, listed
from evh.project.goals import Axis, Goal
from evh.records.rows import USAGE_MEASURES
from evh.records.runs import Drop, Run
from evh.stats import DEFAULT_AGGREGATE


def can_race_on(axis: Axis) -> bool:
    """Whether it is a mean of the scorer's own values. Their scale shows only in the scores."""
    is_mean = axis.aggregate == DEFAULT_AGGREGATE and not axis.corrected
    return is_mean and axis.measure not in USAGE_MEASURES


def mark_dropped(arm: ArmView, scores: ArmScores, drop: Drop) -> None:
    arm.standing = "dropped"
    arm.dropped = DropView(by=drop.by, items=len(scores.inputs), of=drop.of, suite=drop.suite)


def drops_in_doubt(
    goal: Goal,
    selection: Selection,
    matrix: ScoreMatrix,
    scored_arms: Mapping[str, ArmScores],
    arms: Sequence[ArmView],
) -> Iterator[Finding]:
    """One note for each cause. `arms` have had their limits checked, and are told of a doubt."""
    doubted = defaultdict(list)
    breaking = {arm.arm for arm in arms if not arm.within_limits}
    for arm in arms:
        if arm.dropped and (cause := _doubt(goal, matrix, scored_arms, arm.arm, breaking)):
            arm.dropped.holds = False
            doubted[cause, arm.dropped.suite or goal.name].append(arm.arm)
    for (cause, raced), names in doubted.items():
        message = (
            f"{scope_name(goal.name, selection)}: the drop of {listed(names)} may no longer hold, "
            f"as {cause}"
        )
        named = [word for name in names for word in ("--arm", name)] if selection.round else []
        fix = command("run", "--goal", raced, "--race", *named)
        yield Finding(findings.DROP_IN_DOUBT, message, fix)


def not_whole(runs: Iterable[Run], so: str) -> Iterator[Finding]:
    """For each of these runs that was dropped. `so` is what follows from that."""
    for run in runs:
        if drop := run.dropped:
            message = (
                f"{run.goal}: {run.arm} was dropped from a race after {run.summary.items:,} of "
                f"{drop.of:,} items, so {so}"
            )
            fix = command("run", "--goal", drop.suite or run.goal, "--arm", run.arm)
            yield Finding(findings.DROPPED, message, fix)


def _doubt(
    goal: Goal, matrix: ScoreMatrix, arms: Mapping[str, ArmScores], name: str, breaking: set[str]
) -> str | None:
    arm, axis = arms[name], goal.deciding
    then, now, drop = arm.run.record, arm.scored.record, arm.run.record.dropped
    assert drop
    if then.scorer_id != now.scorer_id:
        return "the scorer has changed"
    if then.reference != now.reference:
        return "expected values or items have changed"
    if (drop.measure, drop.better) != (axis.measure, axis.direction) or not can_race_on(axis):
        return "the deciding axis has changed"
    if drop.by in breaking:
        return f"{drop.by} does not keep its limits"
    if drop.by not in arms:
        return f"{drop.by} is no longer among the arms"
    if drop.suite:  # It may have lost on other parts.
        return None
    behind = matrix.paired(arms[drop.by], arm, axis).difference
    added = max(0, len(matrix.inputs) - drop.of)
    if behind is not None and axis.sign * behind <= 0:
        return f"{drop.by} is no longer ahead"
    if behind is not None and axis.sign * behind * drop.of <= added:
        return "enough items have been added to turn it"
    return None
