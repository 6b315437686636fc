"""Diffs and logs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from evh.analysis.view import AxisView
from evh.changes.attribution import Parts
from evh.changes.diff import ArmChange, Diff, GoalDiff, MeasureChange
from evh.changes.log import ArmScoring, Log
from evh.findings import Finding
from evh.phrases import counted, listed, one_line
from evh.records.ids import short
from evh.render import words
from evh.render.doc import Doc, Row
from evh.render.scoring import draw_decisions, draw_flips, draw_rule_changes
from evh.render.views import draw_decision


def draw_diff(reply: Diff) -> Doc:
    doc = Doc()
    changed = [goal for goal in reply.goals if goal.status != "unchanged"]
    for goal in changed:
        _draw_goal(doc, goal)
    if same := [goal.goal for goal in reply.goals if goal.status == "unchanged"]:
        if changed:
            doc.heading("Other goals")
        doc.line(f"No result of {listed(same)} has changed since {short(reply.base)}.")
    return doc if reply.goals else doc.line("Neither side has a goal to compare.")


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
    state = "" if goal.status == "changed" else f" ({goal.status} goal)"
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
        _draw_axis(doc, axis, [arm for arm in moved if axis.measure in arm.measures])
    if view:
        sign = 1 if view.axes[0].better == "higher" else -1
        draw_flips(doc, {arm.arm: arm.flipped for arm in moved}, sign)


def _draw_axis(doc: Doc, axis: AxisView, arms: Sequence[ArmChange]) -> None:
    if not arms:
        return
    doc.heading(f"{words.axis_name(axis)} ({axis.better} is better)")
    changes = {arm.arm: arm.measures[axis.measure] for arm in arms}
    size = words.size_of(m.value for c in changes.values() for m in (c.before, c.after) if m)
    steady = [name for name, change in changes.items() if _is_steady(change)]
    rows = []
    for arm in (arm for arm in arms if arm.arm not in steady):
        change = changes[arm.arm]
        sides = (change.before, change.after)
        before, after = (side.value if side else None for side in sides)
        moved = "" if before is None or after is None else words.signed(after - before, size)
        p = words.p_value(change.test.p) if change.test and change.test.n else ""
        shown = (words.with_gaps(side, size) if side else arm.status for side in sides)
        rows.append(
            Row([arm.arm, *shown, moved, p, *_parts(change.parts if moved else None, size)])
        )
    doc.table(
        ["arm", ">before", ">after", ">change", ">p", ">= scoring", ">+ outputs", ">+ items"], rows
    )
    if steady:
        doc.line(f"The same on every item: {listed(steady)}.")


def _is_steady(change: MeasureChange) -> bool:
    """A scoring change touches every arm's record, and often moves only a few of them."""
    test, parts = change.test, change.parts
    if test is None or parts is None or test.wins or test.losses:
        return False
    # Scoring and outputs can cancel out, and that is worth a row.
    return change.before == change.after and parts.scoring == 0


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
        ["run", "scorer", *(f">{name}" for name in measures), "commit", "read"],
        (
            Row(
                [
                    short(each.run),
                    words.scorer_name(each.scorer),
                    *(words.with_gaps(each.measures[name]) for name in measures),
                    (each.commit or "")[:8],
                    "now" if each.is_read else "",
                ],
                "plain" if each.is_read else "faint",
            )
            for each in scorings
        ),
    )
