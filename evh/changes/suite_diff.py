"""What a branch changes in a suite's score, from what it changes in the parts."""

from collections.abc import Callable, Mapping
from math import fsum

from evh import findings
from evh.analysis.compare import flips
from evh.analysis.movement import movement
from evh.analysis.score_matrix import ScoreMatrix, versus
from evh.analysis.suites.leaderboard import SuiteLeaderboard, joined
from evh.analysis.suites.terms import SCORE
from evh.changes.attribution import Parts
from evh.changes.diff import ArmChange, GoalDiff, MeasureChange, Sides, arm_changes, status_of
from evh.changes.goal_file import suite_rule_changes
from evh.errors import EvhError
from evh.project.project import Project

_BEFORE, _AFTER = 0, 1


class SuiteDiff:
    """Its two views are each side's own. The arms are measured with today's parts and weights on
    both sides, so that a changed weight is no moved number.
    """

    def __init__(
        self, name: str, sides_of: Callable[[str], Sides], diff_of: Callable[[str], GoalDiff]
    ) -> None:
        """The two functions take a part's name."""
        self._name, self._sides_of, self._diff_of = name, sides_of, diff_of

    def between(self, then: Project, now: Project) -> GoalDiff:
        after = self._side(now, _AFTER)
        try:
            before = self._side(then, _BEFORE)
        except EvhError:
            if after is None:
                raise
            before = None  # The branch may be what repairs it.
        old, new = (side.view if side else None for side in (before, after))
        rules = suite_rule_changes(before.suite, after.suite) if before and after else []
        arms = list(arm_changes(old, new, self._changes(before, after).__getitem__))
        moved = bool(rules) or any(arm.status != "unchanged" for arm in arms)
        return GoalDiff(
            goal=self._name,
            status=status_of(old, new, moved=moved),
            before=old,
            after=new,
            arms=arms,
            rule_changes=rules,
            events=[],
            notes=[
                *(new.notes if new else ()),
                *findings.having(findings.INCOMPLETE, old.notes if old else ()),
            ],
        )

    def _side(self, project: Project, side: int) -> SuiteLeaderboard | None:
        if not project.is_suite(self._name):
            return None
        suite = project.suite(self._name)
        names = [goal.name for goal in project.parts(suite)]
        return joined(suite, {n: part for n in names if (part := self._sides_of(n)[side])})

    def _changes(
        self, before: SuiteLeaderboard | None, after: SuiteLeaderboard | None
    ) -> dict[str, ArmChange]:
        if before is None or after is None:
            return {}
        # A part that had no results at the base counts as new items.
        had = {n: p for n in after.parts if (p := self._sides_of(n)[_BEFORE]) and p.arms}
        terms = [term for term in after.terms if term.goal.name in had]
        earlier = joined(after.suite, had, terms) if terms else None
        in_parts: dict[str, dict[str, ArmChange]] = {arm: {} for arm in after.arms}
        for part in after.parts:
            for change in self._diff_of(part).arms:
                in_parts.get(change.arm, {})[part] = change
        return {arm: _change(arm, earlier, after, own) for arm, own in in_parts.items()}


def _change(
    arm: str,
    before: SuiteLeaderboard | None,
    after: SuiteLeaderboard,
    in_parts: Mapping[str, ArmChange],
) -> ArmChange:
    was = before.view.arm(arm) if before else None
    measures = {
        axis.key: MeasureChange(
            before=was.measures.get(axis.key) if was else None,
            after=after.arm(arm).measures[axis.key],
        )
        for axis in after.goal.axes
    }
    is_same = all(each.status == "unchanged" for each in in_parts.values())
    found = ArmChange(
        arm=arm,
        status="unchanged" if is_same else "changed",
        measures=measures,
        needs_rescore=any(each.needs_rescore for each in in_parts.values()),
    )
    if before is None or was is None:
        return found
    old, new = before.arms[arm], after.arms[arm]
    pair = ScoreMatrix([new, old])
    for axis in after.goal.axes:
        change = measures[axis.key]
        if change.before and change.after:
            change.movement = movement(old, new, change.before, change.after, axis, axis.sign)
        if change.movement and not is_same:
            change.test = versus(pair.paired(pair.arms[0], pair.arms[1], axis), axis)
    if measures[SCORE].test:
        measures[SCORE].parts = _causes(measures[SCORE], before, in_parts)
        every = flips(old.numbers[SCORE], new.numbers[SCORE])
        found.flipped = [f for f in every if old.inputs.get(f.id) == new.inputs.get(f.id)]
    return found


def _causes(
    score: MeasureChange, before: SuiteLeaderboard, in_parts: Mapping[str, ArmChange]
) -> Parts:
    """The weighted mean of the parts' own. What is left over comes from items, or a new part."""
    total = fsum(term.weight for term in before.terms)
    own = [
        (term.weight * term.slope / total, parts)
        for term in before.terms
        if (parts := in_parts[term.goal.name].measures[term.goal.deciding.key].parts)
    ]

    def summed(amounts: list[float | None]) -> float | None:
        each = zip(own, amounts, strict=True)
        return None if None in amounts else fsum(share * (x or 0) for (share, _), x in each)

    scoring, outputs = summed([p.scoring for _, p in own]), summed([p.outputs for _, p in own])
    items = summed([p.items for _, p in own])
    if len(before.terms) < len(in_parts):
        whole = (score.after and score.after.value) or 0, (score.before and score.before.value) or 0
        items = (
            None if scoring is None or outputs is None else whole[0] - whole[1] - scoring - outputs
        )
    return Parts(scoring=scoring, outputs=outputs, items=items)
