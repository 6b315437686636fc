"""What a branch changes in each goal's results, from where it left its base."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Literal

from msgspec import Struct

from evh import findings
from evh.analysis.agreement import Agreement
from evh.analysis.arm_scores import ArmScores
from evh.analysis.compare import Flip, flips
from evh.analysis.eligibility import same_value
from evh.analysis.items.reasons import with_reasons
from evh.analysis.leaderboard import Leaderboard, agreement_of, leaderboard_of
from evh.analysis.movement import Movement, direction_of, movement
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import ScoreMatrix, versus
from evh.analysis.view import Measure, MeasureWarning, Versus, View
from evh.changes.attribution import Attribution, Parts
from evh.changes.goal_file import RuleChange, renames_since, rule_changes
from evh.changes.log import Event, events
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command, hint, listed
from evh.project.goals import Axis
from evh.project.project import Project
from evh.records.rows import USAGE_MEASURES

Status = Literal["new", "changed", "removed", "unchanged"]
Sides = tuple[Leaderboard | None, Leaderboard | None]
"""A goal before and after. None where that side lacks it."""

_LEAST_USAGE_CHANGE = 0.25


class MeasureChange(Struct, kw_only=True):
    """One measure of one arm, on both sides."""

    before: Measure | None
    after: Measure | None
    test: Versus | None = None
    """After against before, on the items that both have."""
    parts: Parts | None = None
    movement: Movement | None = None
    """None where a side has no value."""


class ArmChange(Struct, kw_only=True):
    """How one arm differs between the base and the branch."""

    arm: str
    status: Status
    measures: dict[str, MeasureChange]
    """The goal's axes."""
    others: dict[str, MeasureChange] = {}
    """Measures that are no axis, where they moved; time and tokens only if doubled or halved."""
    flipped: list[Flip] = []
    needs_rescore: bool = False
    """Whether the old run must be re-scored before `parts` can be worked out."""


class GoalDiff(Struct, kw_only=True):
    """How one goal differs between the base and the branch."""

    goal: str
    status: Status
    before: View | None
    after: View | None
    arms: list[ArmChange]
    rule_changes: list[RuleChange]
    events: list[Event]
    """The rounds, scoring changes and choices that the branch adds."""
    notes: list[Finding]
    agreement: dict[str, Agreement] = {}
    """By measure, with the branch's labels."""

    @property
    def is_suite(self) -> bool:
        return any(view and view.parts for view in (self.before, self.after))


class Diff(Struct, kw_only=True):
    base: str
    """The merge base's commit."""
    head: str | None
    """None for the work tree."""
    goals: list[GoalDiff]
    errors: list[Finding]


def diff(project: Project, base: str, only: str | None = None) -> Diff:
    """Suites come after the goals. One that is named comes with its parts."""
    then = project.at_merge_base(base)
    names = {*then.goal_names(), *project.goal_names()}
    suites = {*then.suite_names(), *project.suite_names()}
    if only is not None:
        if only not in names | suites:
            message = f"neither side has a goal {only!r}"
            raise EvhError(findings.UNKNOWN_GOAL, message, hint(only, sorted(names | suites)))
        suites &= {only}
        named = (
            s for p in (then, project) if suites for s in p.readable_suites() if s.name == only
        )
        names &= {only, *(part for suite in named for part in suite.goal_names)}
    sides: Callable[[str], Sides] = partial(_sides, then, project)
    sides = cache(sides) if suites else sides
    of_goal = cache(lambda name: _goal_diff(name, *sides(name), base))

    def of_suite(name: str) -> GoalDiff:
        from evh.changes.suite_diff import SuiteDiff

        return SuiteDiff(name, sides, of_goal).between(then, project)

    goals: list[GoalDiff] = []
    errors: dict[Finding, None] = {}
    for diff_of, chosen in ((of_goal, names), (of_suite, suites)):
        for name in sorted(chosen):
            try:
                goals.append(diff_of(name))
            except EvhError as error:
                errors[error.finding] = None
    return Diff(base=then.revision or base, head=project.revision, goals=goals, errors=[*errors])


def _sides(then: Project, now: Project, name: str) -> Sides:
    old, new = (Reader(p, p.goal(name)) if p.has_goal(name) else None for p in (then, now))
    if old and new and now.store.private and new.goal.group_fields:
        from evh.project.outlines import OutlinedDataset

        # The base is measured on today's axes too, which its outline was not made for.
        outline, later = old.dataset(old.goal.dataset), new.dataset(new.goal.dataset)
        if outline and later and isinstance(outline.whole, OutlinedDataset):
            outline.whole.learn_groups(later, new.goal)
    return leaderboard_of(old) if old else None, leaderboard_of(new) if new else None


def _goal_diff(
    name: str, before: Leaderboard | None, after: Leaderboard | None, base: str
) -> GoalDiff:
    def change_of(arm: str) -> ArmChange:
        assert before and after
        return _change(arm, before, after)

    old, new = (side.view if side else None for side in (before, after))
    arms = list(arm_changes(old, new, change_of))
    notes = list(after.view.notes) if after else []
    notes += findings.having(findings.INCOMPLETE, before.view.notes if before else ())
    if lacking := [arm.arm for arm in arms if arm.needs_rescore]:
        message = (
            f"{name}: to tell scoring from outputs for {listed(lacking)}, the old runs need the "
            "new scoring"
        )
        notes.append(
            Finding(
                findings.NEEDS_RESCORE, message, command("rescore", "--goal", name, "--base", base)
            )
        )
    added: list[Event] = []
    if after:
        ledger, known = after.reader.ledger, before.reader.ledger.by_id if before else {}
        if entries := [entry for entry in ledger.by_id.values() if entry.id not in known]:
            added = events(ledger, entries)
    rules = []
    if before and after:
        rules = renames_since(before.reader.project, name)
        rules += rule_changes(before.reader.goal, after.reader.goal)
    moved = added or rules or any(arm.status != "unchanged" for arm in arms)
    return GoalDiff(
        goal=name,
        status=status_of(old, new, moved=bool(moved)),
        before=old,
        after=new,
        arms=arms,
        rule_changes=rules,
        events=added,
        notes=notes,
        agreement=agreement_of(before, after) if before and after else {},
    )


def status_of(before: View | None, after: View | None, *, moved: bool) -> Status:
    if after is None:
        return "removed"
    if before is None:
        return "new"
    return "changed" if moved else "unchanged"


def arm_changes(
    before: View | None, after: View | None, change_of: Callable[[str], ArmChange]
) -> Iterator[ArmChange]:
    """`change_of` is asked for each arm that both sides have."""
    old_arms = {arm.arm: arm for arm in before.arms} if before else {}
    new_arms = {arm.arm: arm for arm in after.arms} if after else {}
    for name in {**new_arms, **old_arms}:
        if name in old_arms and name in new_arms:
            yield change_of(name)
        elif after and name in new_arms:
            measures = new_arms[name].measures
            changes = {
                a.name: MeasureChange(before=None, after=measures[a.name]) for a in after.axes
            }
            yield ArmChange(arm=name, status="new", measures=changes)
        elif before:
            measures = old_arms[name].measures
            changes = {
                a.name: MeasureChange(before=measures[a.name], after=None) for a in before.axes
            }
            yield ArmChange(arm=name, status="removed", measures=changes)


def _change(name: str, before: Leaderboard, after: Leaderboard) -> ArmChange:
    """Both sides are measured on today's axes, so that a changed aggregate is no moved number."""
    old, new, axes = before.arms[name], after.arms[name], after.reader.goal.axes
    measures = {axis.key: measure_change(name, before, after, axis, axis.sign) for axis in axes}
    if _records(old) == _records(new):
        return ArmChange(arm=name, status="unchanged", measures=measures)
    pair, why = ScoreMatrix([new, old]), Attribution(old, before.reader, new, after.reader)
    for axis in axes:
        measures[axis.key].test = versus(pair.paired(pair.arms[0], pair.arms[1], axis), axis)
        measures[axis.key].parts = why.parts(axis)
        if axis.corrected:
            _go_by_corrected(measures[axis.key], axis.sign)
    was, now = (each.numbers.get(axes[0].measure, {}) for each in (old, new))
    flipped = [
        flip for flip in flips(was, now) if old.inputs.get(flip.id) == new.inputs.get(flip.id)
    ]
    if after.reader.project.store.private is None:  # A diff is for sharing.
        flipped = with_reasons(flipped, old, new, axes[0].measure)
    return ArmChange(
        arm=name,
        status="changed",
        measures=measures,
        others=other_changes(name, before, after),
        flipped=flipped,
        needs_rescore=why.needs_rescore,
    )


def _go_by_corrected(change: MeasureChange, sign: int) -> None:
    """The judge may take a drop for a gain, so the raw change is never called better or worse."""
    if not (change.before and change.after and change.movement):
        return
    was, now = (side.deciding_value(corrected=True) for side in (change.before, change.after))
    if was is None or now is None:
        change.movement.direction = "unclear"
        change.movement.warnings.append(MeasureWarning(findings.TOO_FEW_LABELS, "not corrected"))
        return
    if change.movement.direction != "unclear":
        change.movement.direction = direction_of(was, now, sign)
    change.movement.warnings.append(MeasureWarning("corrected", f"corrected {now - was:+.3f}"))


def measure_change(
    arm: str, before: Leaderboard, after: Leaderboard, axis: Axis, sign: int | None
) -> MeasureChange:
    old, new = before.arms[arm], after.arms[arm]
    was, now = before.matrix.measure(old, axis), after.matrix.measure(new, axis)
    return MeasureChange(before=was, after=now, movement=movement(old, new, was, now, axis, sign))


def other_changes(arm: str, before: Leaderboard, after: Leaderboard) -> dict[str, MeasureChange]:
    of_axes = {axis.measure for axis in after.view.axes}
    found = {}
    for name in (name for name in after.matrix.measures if name not in of_axes):
        was, now = (side.arms[arm].numbers.get(name) for side in (before, after))
        if was and now and _is_worth_showing(name, *(sum(c.values()) / len(c) for c in (was, now))):
            sign = -1 if name in USAGE_MEASURES else None
            found[name] = measure_change(arm, before, after, Axis(measure=name), sign)
    return found


def _is_worth_showing(measure: str, before: float, after: float) -> bool:
    """Time and tokens differ a little between any two runs."""
    if measure not in ("seconds", "tokens"):
        return not same_value(before, after)
    low, high = sorted((before, after))
    return high >= 2 * low and high - low >= _LEAST_USAGE_CHANGE


def _records(arm_scores: ArmScores) -> list[str]:
    return [each.scored.id for each in arm_scores.passes]


def sides_of(project: Project, diff: Diff) -> dict[str, Sides]:
    """For each goal that a diff finds changed, the items behind its two views."""
    then = project.before(diff.base)
    changed = (goal.goal for goal in diff.goals if goal.status != "unchanged" and not goal.is_suite)
    return {name: _sides(then, project, name) for name in changed}
