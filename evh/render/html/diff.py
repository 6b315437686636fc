"""The pages that set two sides against each other: a diff, and a preview."""

from collections.abc import Sequence
from typing import NamedTuple

from evh.actions.preview import Previewed, SuitePreviewed
from evh.analysis.items.outcomes import Outcomes
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.shifts import ShiftView
from evh.analysis.view import View
from evh.analysis.warnings.measures import STALE
from evh.changes.diff import ArmChange, Diff, GoalDiff, MeasureChange, measure_change, other_changes
from evh.render.diff import changed_in_order
from evh.render.html.arms import ArmRow, rows, suite_rows
from evh.render.html.explorer import ROOM, Explorer, single_file_explorer
from evh.render.html.page import page


class Sides(NamedTuple):
    """What the template draws of one goal."""

    before: View | None
    after: View | None
    arms: Sequence[ArmChange]
    ranking: list[ArmRow]
    shifts: list[ShiftView]
    explorer: Explorer | None


def diff_page(reply: Diff, sides: dict[str, tuple[Leaderboard | None, Leaderboard | None]]) -> str:
    """`sides` has the leaderboards before and after for each goal that changed."""
    room = ROOM // max(len(sides), 1)
    # A diff is for sharing, so it shows no item where the project keeps their text out of Git.
    if any(side and side.reader.project.store.private for pair in sides.values() for side in pair):
        room = 0
    drawn = [
        (goal, _suite_sides(goal) if goal.is_suite else _sides(*sides[goal.goal], goal.arms, room))
        for goal in changed_in_order(reply)
    ]
    return page("diff.html", reply=reply, changed=drawn, revision=reply.head)


def preview_page(previewed: Previewed | SuitePreviewed) -> str:
    """A suite's has its decision, and then each part that would change."""
    if isinstance(previewed, Previewed):
        goals = [previewed]
    else:
        goals = [p for p in previewed.parts if p.preview.would_write or p.preview.rule_changes]
    drawn = [(each.preview, _previewed_sides(each, ROOM // len(goals))) for each in goals]
    return page("preview.html", reply=previewed.preview, goals=drawn, revision=None)


def _previewed_sides(previewed: Previewed, room: int) -> Sides:
    reply, before, after = previewed
    arms = [
        ArmChange(
            arm=arm,
            status="changed",
            measures={
                axis.key: _less_stale(measure_change(arm, before, after, axis, axis.sign))
                for axis in after.reader.goal.axes
            },
            others={
                name: _less_stale(change)
                for name, change in other_changes(arm, before, after).items()
            },
            flipped=flipped,
        )
        for arm, flipped in reply.changed.items()
    ]
    return _sides(before, after, arms, room)


def _less_stale(change: MeasureChange) -> MeasureChange:
    """What a preview replaces is stale as a matter of course."""
    if change.before:
        change.before.warnings = [each for each in change.before.warnings if each != STALE]
    return change


def _sides(
    before: Leaderboard | None, after: Leaderboard | None, arms: Sequence[ArmChange], room: int
) -> Sides:
    old, new = (side.view if side else None for side in (before, after))
    ranking = rows(after) if after and after.arms else []
    if before is None or after is None:
        return Sides(old, new, arms, ranking, [], None)
    measure = after.view.decides
    shifts = [
        ShiftView(
            arm=arm.arm,
            measure=measure,
            before=change.before.value,
            after=change.after.value,
            scorer_before=before.arms[arm.arm].scored.record.scorer_id,
            scorer_after=after.arms[arm.arm].scored.record.scorer_id,
            warnings_before=change.before.warnings,
            warnings_after=change.after.warnings,
            movement=change.movement,
        )
        for arm in arms
        if (change := arm.measures.get(measure)) and change.before and change.after
    ]
    outcomes = Outcomes(after, before)
    explorer = single_file_explorer(outcomes, room) if outcomes.items and room else None
    return Sides(old, new, arms, ranking, shifts, explorer)


def _suite_sides(suite: GoalDiff) -> Sides:
    ranking = suite_rows(suite.after) if suite.after else []
    return Sides(suite.before, suite.after, suite.arms, ranking, [], None)
