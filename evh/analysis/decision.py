"""The leader, its contenders and the recommendation."""

from collections.abc import Mapping, Sequence
from functools import cmp_to_key

from evh import stats
from evh.analysis.arm_scores import ArmScores
from evh.analysis.eligibility import is_covered, same_value
from evh.analysis.score_matrix import ScoreMatrix, found_worse, versus, within_margin
from evh.analysis.view import ArmView, Decision, Unsettled
from evh.project.goals import Axis, Goal


def decide(
    arms: list[ArmView], scored_arms: Mapping[str, ArmScores], matrix: ScoreMatrix, goal: Goal
) -> Decision:
    """Also sorts the arms best first, and gives each its standing and its test."""
    axis = goal.deciding
    eligible = [scored_arms[arm.arm] for arm in arms if arm.eligible]
    shared = matrix.shared(eligible, axis) if eligible else []
    values = {arm.arm: arm.measures[axis.measure].value for arm in arms}
    for each in eligible:
        if shared and len(shared) < len(matrix.column(each, axis)):
            values[each.arm] = matrix.value_on(each, axis, shared)
    arms.sort(key=lambda arm: (not arm.eligible, _worseness(values[arm.arm], axis), arm.arm))
    if not shared or values[arms[0].arm] is None:
        for arm in arms[: len(eligible)]:
            arm.standing = "not-contender"
        return Decision()

    leader, *others = arms[: len(eligible)]
    leader.standing = "leader"
    tests = {
        arm.arm: matrix.paired(scored_arms[arm.arm], scored_arms[leader.arm], axis)
        for arm in others
    }
    for arm, p_holm in zip(others, stats.holm([test.p for test in tests.values()]), strict=True):
        arm.vs_leader = versus(tests[arm.arm], axis)
        arm.vs_leader.p_holm = p_holm
        arm.standing = "not-contender" if found_worse(arm.vs_leader, axis, p_holm) else "contender"
    contenders = [arm for arm in others if arm.standing == "contender"]
    decision = Decision(
        leader=leader.arm,
        contenders=[arm.arm for arm in contenders],
        recommendation=leader.arm,
        n=len(shared),
    )
    if contenders:
        closest = tests[contenders[0].arm]
        decision.smallest_gap = stats.smallest_gap(closest, matrix.statistic(axis), len(others))
        _recommend(decision, leader, contenders, tests, goal)
    return decision


def _recommend(
    decision: Decision,
    leader: ArmView,
    contenders: Sequence[ArmView],
    tests: Mapping[str, stats.Paired],
    goal: Goal,
) -> None:
    def order(one: ArmView, other: ArmView) -> int:
        return -1 if _better_on(one, other, goal) else 1 if _better_on(other, one, goal) else 0

    for arm in sorted(contenders, key=cmp_to_key(order)):
        better_on = _better_on(arm, leader, goal)
        if better_on is None or arm.vs_leader is None:
            continue
        if arm.vs_leader.ties or within_margin(arm.vs_leader, goal.deciding):
            decision.recommendation, decision.recommended_for = arm.arm, better_on
            return
        if decision.unsettled is None:
            needed = stats.items_to_settle(tests[arm.arm], goal.deciding.margin)
            needed = needed if needed and needed > arm.vs_leader.n else None
            decision.unsettled = Unsettled(arm=arm.arm, better_on=better_on, items_needed=needed)


def _better_on(one: ArmView, other: ArmView, goal: Goal) -> str | None:
    """The first of the remaining axes that tells the two apart, if it favours `one`."""
    for axis in goal.axes[1:]:
        mine, theirs = one.measures[axis.measure], other.measures[axis.measure]
        known = is_covered(mine, goal) and is_covered(theirs, goal)
        if mine.value is None or theirs.value is None or not known:
            continue  # An unknown cost is not a low one, nor a high one.
        if not same_value(mine.value, theirs.value):
            return axis.measure if axis.sign * (mine.value - theirs.value) > 0 else None
    return None


def _worseness(value: float | None, axis: Axis) -> float:
    return float("inf") if value is None else -axis.sign * float(f"{value:.12g}")
