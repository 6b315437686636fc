"""Ranks the eligible arms, and names the leader, its contenders and the one to recommend."""

from collections.abc import Collection, Mapping, Sequence
from functools import cmp_to_key
from itertools import combinations

from evh import stats
from evh.analysis.arm_scores import ArmScores
from evh.analysis.eligibility import is_covered, same_value
from evh.analysis.score_matrix import ScoreMatrix, found_worse, versus, within_margin
from evh.analysis.view import ArmView, Decision, Unsettled
from evh.project.goals import Axis, Goal
from evh.stats import ranking
from evh.stats.groups import GroupMean


def decide(
    arms: list[ArmView], scored_arms: Mapping[str, ArmScores], matrix: ScoreMatrix, goal: Goal
) -> Decision:
    """Also sorts the arms best first, and gives each its standing, its rank and its test."""
    axis, aggregate = goal.deciding, matrix.aggregate(goal.deciding)
    eligible = [arm for arm in arms if arm.eligible]
    columns = {arm.arm: matrix.column(scored_arms[arm.arm], axis) for arm in eligible}
    shared = matrix.shared([scored_arms[name] for name in columns], axis) if eligible else []
    has_gaps = any(len(column) > len(shared) for column in columns.values())
    comparable = not has_gaps or ranking.are_linked(list(columns.values()))
    is_fitted = has_gaps and comparable and not axis.corrected
    merits = _merits_despite_gaps(aggregate, columns) if is_fitted else {}

    def order(arm: ArmView) -> tuple[bool, float, float, str]:
        value = arm.measures[axis.key].deciding_value(axis.corrected)
        merit = merits.get(arm.arm, value)
        tie_break = 0.0 if aggregate.is_mean else _worseness(value, axis)
        return not arm.eligible, _worseness(merit, axis), tie_break, arm.arm

    arms.sort(key=order)
    # Dropped arms saw different items, so their values give no order: the last to leave is first.
    arms.sort(key=lambda arm: (bool(arm.dropped), -arm.dropped.items if arm.dropped else 0))
    for arm in eligible:
        arm.standing = "not-contender"
    candidates = arms[: len(eligible)] if comparable else []
    for leader in candidates:
        others = [arm for arm in candidates if arm is not leader]
        tests = {
            arm.arm: matrix.paired(scored_arms[arm.arm], scored_arms[leader.arm], axis)
            for arm in others
        }
        if not _is_beaten(tests.values(), axis):
            break
    else:
        return Decision(n=len(shared))

    arms[: len(eligible)] = [leader, *others]
    _rank([leader, *others], scored_arms, tests, matrix, axis)
    leader.standing = "leader"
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
        closest = contenders[0].arm
        items = matrix.shared([scored_arms[closest], scored_arms[leader.arm]], axis)
        sizes = matrix.cluster_sizes(items)
        if not axis.corrected:
            test = tests[closest]
            decision.smallest_gap = stats.smallest_gap(test, aggregate, len(others), sizes)
        _recommend(decision, leader, contenders, tests, goal)
    return decision


def undecided(arms: list[ArmView]) -> Decision:
    """A record that cannot be read might change any arm's standing."""
    for arm in arms:
        arm.rank = arm.vs_leader = None
        if arm.eligible:
            arm.standing = "not-contender"
    return Decision()


def _merits_despite_gaps(
    aggregate: stats.Aggregate, columns: Mapping[str, ranking.Column]
) -> dict[str, float]:
    """What to rank arms on whose own values are over different items, and so cannot be compared."""
    every = list(columns.values())
    if isinstance(aggregate, GroupMean):
        merits = aggregate.fitted(every) or ranking.net_wins(aggregate, every)
    elif not aggregate.is_mean:
        merits = ranking.net_wins(aggregate, every)
    else:
        merits = ranking.fitted_means(
            [
                dict(zip(column, aggregate.numbers(list(column.values())), strict=True))
                for column in every
            ]
        )
    return dict(zip(columns, merits, strict=True))


def _is_beaten(tests: Collection[stats.Paired], axis: Axis) -> bool:
    """Whether one of the arms that were tested against it is the better, after correction."""
    corrected = zip(tests, stats.holm([test.p for test in tests]), strict=True)
    return any(p < stats.ALPHA and axis.sign * (test.difference or 0) > 0 for test, p in corrected)


def _rank(
    arms: Sequence[ArmView],
    scored_arms: Mapping[str, ArmScores],
    tests: Mapping[str, stats.Paired],
    matrix: ScoreMatrix,
    axis: Axis,
) -> None:
    """`arms` begin with the leader, and `tests` are of the others against it."""
    known = {
        (0, place): (-(test.difference or 0), test.p)
        for place, test in enumerate(tests.values(), start=1)
    }
    scores = [scored_arms[arm.arm] for arm in arms]
    for i, j in combinations(range(1, len(arms)), 2) if axis.corrected else ():
        test = matrix.paired(scores[i], scores[j], axis)
        known[i, j] = (test.difference or 0, test.p)
    in_order = [matrix.column(each, axis) for each in scores]
    ranks = ranking.rank_intervals(matrix.aggregate(axis), in_order, matrix.clusters, known)
    last = len(arms) + 1
    for arm, (best, worst) in zip(arms, ranks, strict=True):
        arm.rank = (best, worst) if axis.sign > 0 else (last - worst, last - best)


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
        measures = one.measures[axis.key], other.measures[axis.key]
        mine, theirs = (each.deciding_value(axis.corrected) for each in measures)
        if mine is None or theirs is None or not all(is_covered(each, goal) for each in measures):
            continue  # An unknown cost is not a low one, nor a high one.
        if not same_value(mine, theirs):
            return axis.key if axis.sign * (mine - theirs) > 0 else None
    return None


def _worseness(value: float | None, axis: Axis) -> float:
    return float("inf") if value is None else -axis.sign * float(f"{value:.12g}")
