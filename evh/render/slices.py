"""Draws goals split by a `meta` field."""

from itertools import groupby

from evh.analysis.eligibility import same_value
from evh.analysis.overview import Goals
from evh.analysis.view import AxisView, Slice, View
from evh.phrases import counted
from evh.render import words
from evh.render.doc import Doc, Row, Tone
from evh.render.views import draw_goals

_WELL_COVERED = 0.95


def draw_sliced_goals(reply: Goals) -> Doc:
    doc = Doc()
    for view in reply.goals:
        doc.blocks += draw_goals(Goals([view], [])).blocks
        for part in view.slices:
            _draw_slice(doc, view, part)
    return doc if reply.goals else draw_goals(reply)


def by_field(view: View) -> dict[str, list[Slice]]:
    return {field: list(group) for field, group in groupby(view.slices, lambda each: each.field)}


def slice_name(part: Slice) -> str:
    return "(none)" if part.value is None else part.value


def best_in(view: View, part: Slice, axis: AxisView) -> set[str]:
    """The eligible arms with the best value, unless all have it or the view names no leader.

    An arm with many gaps in the slice counts with each of them at its worst.
    """
    sign = 1 if axis.better == "higher" else -1
    eligible = {arm.arm for arm in view.arms if arm.eligible and view.decision.leader}
    values = {}
    for arm in (arm for arm in part.arms if arm.arm in eligible):
        measure = arm.measures[axis.name]
        if measure.value is not None and measure.coverage >= _WELL_COVERED:
            values[arm.arm] = sign * measure.value
        elif measure.bounds:
            values[arm.arm] = min(sign * end for end in measure.bounds)
    best = max(values.values(), default=0)
    arms = {arm for arm, value in values.items() if same_value(value, best)}
    return arms if len(arms) < len(values) else set()


def _draw_slice(doc: Doc, view: View, part: Slice) -> None:
    deciding, *others = view.axes
    best = best_in(view, part, deciding)
    ruled_out = {arm.arm: words.standing(arm) for arm in view.arms if not arm.eligible}
    doc.heading(f"{part.field} = {slice_name(part)}: {counted(part.items, 'item')}")
    rows = []
    for arm in part.arms:
        measure = arm.measures[deciding.name]
        cells = [
            arm.arm,
            words.with_warnings(measure),
            words.interval_of(measure),
            words.count(measure),
            "best here" if arm.arm in best else ruled_out.get(arm.arm, ""),
            *(words.with_warnings(arm.measures[a.name], said=measure.warnings) for a in others),
        ]
        tone: Tone = "good" if arm.arm in best else "faint" if arm.arm in ruled_out else "plain"
        rows.append(Row(cells, tone))
    first, *rest = (f">{words.axis_name(axis)}" for axis in view.axes)
    doc.table(["arm", first, ">95% interval", ">n", "standing", *rest], rows)
