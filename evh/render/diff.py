"""Diffs and logs."""

from collections import Counter
from collections.abc import Iterable, Sequence

from evh.errors import Finding, counted, listed
from evh.evidence.attribution import Parts
from evh.evidence.diff import ArmChange, Diff, GoalDiff
from evh.evidence.history import ArmScoring, Log
from evh.evidence.view import AxisView
from evh.records.ids import short
from evh.render import words
from evh.render.doc import Doc, Row, one_line
from evh.render.scoring import draw_decisions, draw_flips, draw_rule_changes
from evh.render.views import draw_decision


def draw_diff(reply: Diff) -> Doc:
    doc = Doc()
    changed = [goal for goal in reply.goals if goal.status != "unchanged"]
    for goal in changed:
        _draw_goal(doc, goal)
    if same := [goal.goal for goal in reply.goals if goal.status == "unchanged"]:
        said = f"No result of {listed(same)} has changed since {short(reply.base)}."
        (doc.heading if changed else doc.line)(said)
    return doc if reply.goals else doc.line("Neither side has a goal to compare.")


def draw_findings(doc: Doc, title: str, findings: Iterable[Finding]) -> Doc:
    """For a comment or a file, which has no standard error beside it."""
    if every := list(dict.fromkeys(findings)):
        doc.heading(title)
        for each in every:
            doc.line(f"{each.code}: {each.message}").quote("", each.fix)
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
    rows = []
    for arm in arms:
        change = arm.measures[axis.measure]
        sides = [words.with_gaps(m) if m else arm.status for m in (change.before, change.after)]
        before, after = (m.value if m else None for m in (change.before, change.after))
        moved = "" if before is None or after is None else words.signed(after - before)
        p = words.p_value(change.test.p) if change.test and change.test.n else ""
        rows.append(Row([arm.arm, *sides, moved, p, *_parts(change.parts if moved else None)]))
    doc.table(
        ["arm", ">before", ">after", ">change", ">p", ">= scoring", ">+ outputs", ">+ items"], rows
    )


def _parts(parts: Parts | None) -> list[str]:
    if parts is None:
        return ["", "", ""]
    return [
        "?" if part is None else words.signed(part)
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
