"""The layout of the forest plot, the slope chart and the best result by round."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from evh.analysis.movement import Direction
from evh.analysis.numerals import Figure
from evh.analysis.overview import RoundView
from evh.analysis.shifts import ShiftView
from evh.analysis.view import ArmView, AxisView, Interval, Measure, Slice, View
from evh.render import words
from evh.render.html.arms import ArmRow, scorers
from evh.render.html.scales import Scale

_ROWS_IN_SIGHT = 20
_FEW_SLOPES, _MOST_SLOPE_LABELS = 5, 12
_LINE_PIXELS = 17


class ScaledRows(NamedTuple):
    """Rows on one scale."""

    scale: Scale
    rows: list[ArmRow]


class Forest(NamedTuple):
    """A forest plot: a row for each arm, with its value and interval on a shared scale."""

    in_sight: ScaledRows
    folded: ScaledRows
    leader: Interval | None
    limit: float | None
    has_bounds: bool
    name_letters: int
    value_letters: int


def forest(rows: Sequence[ArmRow], view: View) -> Forest:
    """With many arms, the best get a scale of their own and the rest are folded away."""
    axis = view.axes[0]
    measures = [row.arm.measures[axis.name].plotted(axis.corrected) for row in rows]
    leader = measures[0].ci if rows[0].arm.standing == "leader" else None
    limit = None if isinstance(axis.limit, str) else axis.limit

    def scaled_rows(*, in_sight: bool) -> ScaledRows:
        most = _ROWS_IN_SIGHT if len(rows) > _ROWS_IN_SIGHT + 5 else len(rows)
        own = [r for n, r in enumerate(rows) if (n < most or r.arm.is_baseline) == in_sight]
        drawn = [row.arm.measures[axis.name].plotted(axis.corrected) for row in own]
        ends = [*_ends(drawn), *(end for each in drawn for end in each.bounds or ())]
        return ScaledRows(Scale([*ends, *(leader or ()), limit]), own)

    has_bounds = any(measure.bounds for measure in measures)
    names = max(22, *(_letters(row.arm, view) for row in rows))
    values = max(18, *(len(words.with_warnings(m).number + words.interval_of(m)) for m in measures))
    in_sight, folded = scaled_rows(in_sight=True), scaled_rows(in_sight=False)
    return Forest(in_sight, folded, leader, limit, has_bounds, names, values)


def _letters(arm: ArmView, view: View) -> int:
    """About how wide an arm's name is, with its tags."""
    broken = [check.measure for check in arm.limits if not check.within]
    tags = [words.standing(arm), "baseline" if arm.is_baseline else "", *broken]
    if view.decision.recommended_for and arm.arm == view.decision.recommendation:
        tags.append("recommended")
    return len(arm.arm) + sum(len(tag) + 1 for tag in tags)


class Slope(NamedTuple):
    """One arm's line in the chart of before and after."""

    arm: str
    before: float
    after: float
    way: Direction
    texts: tuple[Figure, Figure, Figure]
    """Before, after and the change."""

    @property
    def is_warned(self) -> bool:
        return any(text.warnings for text in self.texts)


class Slopes(NamedTuple):
    """The chart of before and after."""

    scale: Scale
    pixels: int
    lines: list[Slope]
    left: list[tuple[float, Slope]]
    """The labelled lines, each with its label's place."""
    right: list[tuple[float, Slope]]


def slopes(shifts: Sequence[ShiftView]) -> Slopes:
    lines = [
        Slope(each.arm, each.before, each.after, each.movement.direction, words.shift_sides(each))
        for each in shifts
        if each.before is not None and each.after is not None and each.movement
    ]
    lines.sort(key=lambda line: abs(line.after - line.before))  # The steepest are drawn on top.
    moved = [line for line in lines if line.way != "same"]
    labelled = (lines if len(lines) <= _FEW_SLOPES or not moved else moved)[-_MOST_SLOPE_LABELS:]
    scale = Scale((end for line in lines for end in (line.before, line.after)), upward=True)
    pixels = max(240, len(labelled) * (_LINE_PIXELS + 7))
    starts = {line.texts[0]: line for line in labelled}.values()
    left = _spread([(scale.at(line.before), line) for line in starts], pixels)
    right = _spread([(scale.at(line.after), line) for line in labelled], pixels)
    return Slopes(scale, pixels, lines, left, right)


def _spread(wanted: list[tuple[float, Slope]], pixels: int) -> list[tuple[float, Slope]]:
    """Labels keep their order, and move apart until none covers another."""
    wanted, gap = sorted(wanted), 100 * _LINE_PIXELS / pixels
    # Each label less its share of the gaps, pushed down and pushed up; it goes midway between.
    bare = [place - n * gap for n, (place, _) in enumerate(wanted)]
    down, up = accumulate(bare, max), reversed(list(accumulate(reversed(bare), min)))
    lowest = 100 - gap * (len(wanted) - 1)
    middle = (min(max((a + b) / 2, 0), lowest) for a, b in zip(down, up, strict=True))
    return [(round(place + n * gap, 2), wanted[n][1]) for n, place in enumerate(middle)]


def slice_scale(slices: Sequence[Slice], axis: AxisView) -> Scale:
    measures = (arm.measures[axis.name] for part in slices for arm in part.arms)
    return Scale(_ends(measures))


def _ends(measures: Iterable[Measure]) -> Iterator[float | None]:
    return (end for each in measures for end in (each.value, *(each.ci or ())))


class Step(NamedTuple):
    """One round's leader, in the chart by round."""

    at: float
    round: str
    leader: ArmView
    measure: Measure
    follows: bool
    """Whether the step before has the same dataset and scorers, so that a line may join them."""


class Trend(NamedTuple):
    """The chart of each round's best result."""

    scale: Scale
    steps: list[Step]


def trend(rounds: Sequence[RoundView]) -> Trend:
    views = [each.evidence for each in rounds if each.evidence.decision.leader is not None]
    terms = [(view.dataset, set(scorers(view))) for view in views]
    steps = [
        Step(
            at=round(100 * (n + 0.5) / len(views), 2),
            round=view.round or words.NONE,
            leader=view.arms[0],
            measure=view.arms[0].measures[view.decides],
            follows=n > 0 and terms[n] == terms[n - 1],
        )
        for n, view in enumerate(views)
    ]
    return Trend(Scale(_ends(step.measure for step in steps), upward=True), steps)
