"""A round's scoring changes, with the warnings that its records do not hold.

A record keeps each arm's value on either side of the change. What those values rest on is read
from the scorings that gave them.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, structs

from evh.analysis.arm_scores import ArmScores
from evh.analysis.eligibility import same_value
from evh.analysis.movement import Movement, direction_of, movement
from evh.analysis.reader import Reader
from evh.analysis.rounds import Round
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.scorings import scores_under, scorings_of
from evh.analysis.selection import repeats_of
from evh.analysis.view import Measure, MeasureWarning
from evh.analysis.warnings.measures import summary_warnings
from evh.project.goals import Axis
from evh.records.runs import Run, Scored
from evh.records.steps import Shift
from evh.store.entry import DamagedError, Entry


class ShiftView(Struct, kw_only=True):
    """An arm's deciding measure before and after a change."""

    arm: str
    measure: str
    before: float | None
    after: float | None
    scorer_before: str | None
    scorer_after: str | None
    warnings_before: list[MeasureWarning] = []
    warnings_after: list[MeasureWarning] = []
    movement: Movement | None = None
    """None where a side has no value."""


class _Side(NamedTuple):
    scores: ArmScores
    measure: Measure


def shift_views(
    reader: Reader, chosen: Round, at: datetime, shifts: Sequence[Shift]
) -> list[ShiftView]:
    """`at` is the time of the round's record that holds the shifts."""
    runs = {arm: reader.ledger.get(run, Run) for arm, run in chosen.open.record.carried.items()}
    for run in reader.ledger.of(Run) if shifts else ():
        record = run.record
        is_first_pass = record.role == "result" and not record.repeats
        if is_first_pass and record.round_id == chosen.id and record.at <= at:
            runs[record.arm] = run
    return [_shift_view(reader, runs.get(shift.arm), shift) for shift in shifts]


def _shift_view(reader: Reader, run: Entry[Run] | None, shift: Shift) -> ShiftView:
    view = ShiftView(**structs.asdict(shift))
    axis = next((axis for axis in reader.goal.axes if axis.key == shift.measure), None)
    sign = axis.sign if axis else None
    if shift.before is not None and shift.after is not None:
        view.movement = Movement(direction=direction_of(shift.before, shift.after, sign))
    axis = axis or Axis(measure=shift.measure)
    if run is None or _is_clean(reader, run, axis.measure):
        return view
    try:
        old = _side(reader, run, axis, shift.scorer_before, shift.before)
        new = _side(reader, run, axis, shift.scorer_after, shift.after)
    except DamagedError:  # An earlier scoring's rows are gone, which must not hide the round.
        old = new = None
    view.warnings_before = old.measure.warnings if old else []
    view.warnings_after = new.measure.warnings if new else []
    if old and new:
        view.movement = movement(old.scores, new.scores, old.measure, new.measure, axis, sign)
    elif view.movement and view.movement.direction != "same":
        unknown = MeasureWarning("unchecked", "the scores behind it cannot be read")
        view.movement = Movement(direction="unclear", warnings=[unknown])
    return view


def _is_clean(reader: Reader, run: Entry[Run], measure: str) -> bool:
    """Whether every scoring has all items scored and none flagged, so that no row need be read."""

    def is_whole(scored: Scored) -> bool:
        tally = scored.summary.measures.get(measure)
        all_scored = tally is not None and tally.n == run.record.summary.items
        return all_scored and not summary_warnings(scored, measure)

    passes = [run, *repeats_of(reader.ledger, run)]
    return all(is_whole(scored.record) for each in passes for scored in scorings_of(reader, each))


def _side(
    reader: Reader, run: Entry[Run], axis: Axis, scorer: str | None, value: float | None
) -> _Side | None:
    """The run under this scorer. Of several sets of labels, the one that gives the value."""
    sides = []
    for scored in scorings_of(reader, run):
        if scored.record.role == "result" and scored.record.scorer_id == scorer:
            matrix = ScoreMatrix([scores_under(reader, run, scored)])
            measure = matrix.measure(matrix.arms[0], axis)
            sides.append(_Side(matrix.arms[0], measure))
    giving = (
        side
        for side in sides
        if value is not None
        and side.measure.value is not None
        and same_value(side.measure.value, value)
    )
    return next(giving, sides[-1] if sides else None)
