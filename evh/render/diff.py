"""Draws diffs and logs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from evh.analysis.view import AxisView, cause_names
from evh.changes.attribution import Parts
from evh.changes.diff import ArmChange, Diff, GoalDiff, MeasureChange
from evh.changes.log import ArmScoring, Log
from evh.findings import Finding
from evh.phrases import counted, listed, one_line
from evh.records.ids import short
from evh.records.rows import USAGE_MEASURES
from evh.render import words
from evh.render.agreement import draw_agreement
from evh.render.doc import Doc, Row
from evh.render.scoring import draw_decisions, draw_flips, draw_rule_changes
from evh.render.views import draw_decision

_MOST_OTHER_CHANGES = 20


def draw_diff(reply: Diff) -> Doc:
    doc = Doc()
    changed = changed_in_order(reply)
    for goal in changed:
        _draw_goal(doc, goal)
    if same := [goal.goal for goal in reply.goals if goal.status == "unchanged"]:
        if changed:
            doc.heading("Other goals")
        doc.line(f"No result of {listed(same)} has changed since {short(reply.base)}.")
    return doc if reply.goals else doc.line("Neither side has a goal to compare.")


def changed_in_order(reply: Diff) -> list[GoalDiff]:
    """A suite sums up its parts, so it comes first."""
    changed = (goal for goal in reply.goals if goal.status != "unchanged")
    return sorted(changed, key=lambda goal: not goal.is_suite)


def draw_findings(doc: Doc, title: str, findings: Iterable[Finding]) -> Doc:
    """For a comment or a file, which has no standard error beside it."""
    alike = defaultdict(list)
    for each in dict.fromkeys(findings):
        alike[each.code, each.fix].append(each.message)
    if alike:
        doc.heading(title)
    for (code, fix), (first, *others) in alike.items():
        more = f", and {len(others):,} more like it" if others else ""
        doc.line(f"{code}: {first}{more}. Fix:").quote("", f"  {fix}")
    return doc


def draw_log(reply: Log) -> Doc:
    doc = Doc()
    for event in reply.events:
        by = f"{event.commit[:8]} by {event.author}" if event.commit else "no commit"
        doc.line(event.summary, "strong").quote(
            "", f"  {event.at:%Y-%m-%d %H:%M} UTC, {one_line(by)}"
        )
        doc.bullets(event.reasons)
    if reply.scorings:
        _draw_scorings(doc, reply.scorings)
    return doc if doc.blocks else doc.line("No round, scoring change or promotion yet.")


def _draw_goal(doc: Doc, goal: GoalDiff) -> None:
    moved = [arm for arm in goal.arms if arm.status != "unchanged"]
    tally = Counter(arm.status for arm in goal.arms)
    summary = ", ".join(f"{count} {status}" for status, count in tally.items())
    state = (
        ""
        if goal.status == "changed"
        else f" ({goal.status} {'suite' if goal.is_suite else 'goal'})"
    )
    doc.heading(
        f"{goal.goal}{state}: {counted(len(goal.arms), 'arm')}"
        + (f", {summary}" if summary else "")
    )
    if goal.before and goal.after:
        draw_decisions(doc, goal.before, goal.after)
    elif goal.after:
        draw_decision(doc, goal.after)
    if goal.events:
        doc.line("Steps taken:")
        doc.bullets("; ".join([event.summary, *event.reasons]) for event in goal.events)
    draw_rule_changes(doc, "Changed in the goal file:", goal.rule_changes)
    view = goal.after or goal.before
    for axis in view.axes if view else ():
        _draw_axis(doc, axis, [arm for arm in moved if axis.name in arm.measures])
    draw_other_changes(doc, moved)
    if view and not goal.is_suite:  # Its parts list their own.
        sign = 1 if view.axes[0].better == "higher" else -1
        draw_flips(doc, {arm.arm: arm.flipped for arm in moved}, sign)
    draw_agreement(doc, goal.agreement)


def _draw_axis(doc: Doc, axis: AxisView, arms: Sequence[ArmChange]) -> None:
    if not arms:
        return
    doc.heading(f"{words.axis_name(axis)} ({axis.better} is better)")
    changes = {arm.arm: arm.measures[axis.name] for arm in arms}
    steady = [name for name, change in changes.items() if _is_steady(change)]
    rows = []
    for arm in (arm for arm in arms if arm.arm not in steady):
        change = changes[arm.arm]
        sides = (change.before, change.after)
        moved = words.change_between(*sides, change.movement)
        p = words.p_value(change.test.p) if change.test and change.test.n else ""
        absent = words.NONE if arm.status == "changed" else arm.status
        shown = (words.with_warnings(side) if side else absent for side in sides)
        parts = _parts(change.parts if moved else None, words.scale_of(*sides))
        rows.append(Row([arm.arm, *shown, moved, p, *parts]))
    doc.table(
        ["arm", ">before", ">after", ">change", ">p", ">= scoring", ">+ outputs", ">+ items"], rows
    )
    if steady:
        doc.line(f"The same on every item: {listed(steady)}.")


def draw_other_changes(doc: Doc, arms: Sequence[ArmChange]) -> None:
    changes = other_changes_in_order(arms)
    if not changes:
        return
    doc.heading("Measures that are no axis").table(
        ["arm", "measure", ">before", ">after", ">change", ">that is"],
        (
            Row(
                [
                    arm,
                    name,
                    *(words.with_warnings(side) for side in (each.before, each.after) if side),
                    words.change_between(each.before, each.after, each.movement),
                    words.factor(name, each.before, each.after),
                ]
            )
            for arm, name, each in changes[:_MOST_OTHER_CHANGES]
        ),
    )
    if len(changes) > _MOST_OTHER_CHANGES:
        doc.line(f"--json has the other {len(changes) - _MOST_OTHER_CHANGES:,}.")


def other_changes_in_order(arms: Sequence[ArmChange]) -> list[tuple[str, str, MeasureChange]]:
    """Each arm, measure and change. Cost and time come first, as a scorer did not cause them."""
    found = [(arm.arm, name, change) for arm in arms for name, change in arm.others.items()]
    return sorted(found, key=lambda each: each[1] not in USAGE_MEASURES)


def _is_steady(change: MeasureChange) -> bool:
    """A scoring change touches every arm's record, and often moves only a few of them."""
    before, after, test, parts = change.before, change.after, change.test, change.parts
    if not (before and after and test and parts) or test.wins or test.losses:
        return False
    if set(after.warnings) - set(before.warnings) or (change.movement and change.movement.warnings):
        return False
    # Scoring and outputs can cancel out, and that is worth a row.
    return before.value == after.value and parts.scoring == 0


def _parts(parts: Parts | None, size: float) -> list[str]:
    if parts is None:
        return ["", "", ""]
    return [
        "?" if part is None else words.signed(part, size)
        for part in (parts.scoring, parts.outputs, parts.items)
    ]


def _draw_scorings(doc: Doc, scorings: Sequence[ArmScoring]) -> None:
    measures = list(scorings[0].measures)
    doc.heading(f"{scorings[0].arm} under each scorer")
    doc.table(
        ["run", "scorer", *(f">{name}" for name in measures), "what changed", "commit", "read"],
        (
            Row(
                [
                    short(each.run),
                    words.scorer_name(each.scorer),
                    *(words.with_warnings(each.measures[name]) for name in measures),
                    _changed(each) if any("labels" in one.changed for one in scorings) else "",
                    (each.commit or "")[:8],
                    "now" if each.is_read else "",
                ],
                "plain" if each.is_read else "faint",
            )
            for each in scorings
        ),
    )


def _changed(scoring: ArmScoring) -> str:
    only = "only the " if scoring.changed == ["labels"] else ""
    return only + " and ".join(cause_names(scoring.changed))
