"""The layout of the deciding measure against another, with the frontier between them."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from evh.analysis.numerals import Figure
from evh.analysis.view import ArmView, AxisView, View
from evh.render import words
from evh.render.html.scales import Scale, shortened
from evh.stats import DEFAULT_AGGREGATE

PIXELS = 280
_LETTER_PIXELS, _LINE_PIXELS = 6.4, 14
_ANCHORS = {"start": 0, "middle": 0.5, "end": 1}
_SPOTS = [
    *((11, 0, "start"), (-11, 0, "end")),
    *((0, y * way, anchor) for y in (15, 30, 45, 60, 75) for way in (-1, 1) for anchor in _ANCHORS),
]
"""Where a name may go: beside its mark, else ever further above or below it."""
_CLEARANCE = 14
"""A name keeps this far from other arms' marks, and so lies nearer to its own or has a line."""
_MOST_LABELS = 16
_COST = AxisView(
    name="cost_usd",
    measure="cost_usd",
    better="lower",
    aggregate=DEFAULT_AGGREGATE,
    limit=None,
    margin=None,
    limit_words=None,
)


class Point(NamedTuple):
    """An arm's mark: its two values, and each as text with its warnings."""

    arm: ArmView
    x: float
    y: float
    across: Figure
    up: Figure

    @property
    def is_warned(self) -> bool:
        return bool(self.across.warnings or self.up.warnings)


class Label(NamedTuple):
    """An arm's name, and its offset in pixels from the arm's mark."""

    point: Point
    text: str
    dx: int
    dy: int
    anchor: str

    @property
    def has_line(self) -> bool:
        return abs(self.dy) > 2 * _LINE_PIXELS


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def touches(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


def _around(x: float, y: float, reach: float) -> Box:
    return Box(x - reach, y - reach, x + reach, y + reach)


class TradeOff(NamedTuple):
    """A scatter chart of the deciding measure against one other."""

    axis: AxisView
    x: Scale
    y: Scale
    points: list[Point]
    frontier: list[Point]
    """The arms that no other matches on one measure and beats on the other."""
    limit: float | None
    left_out: int
    """Arms with too few values to be placed."""
    recommended: str | None

    def labels(self, width: int) -> list[Label]:
        """As many names as fit a chart of this width, those that matter most first."""
        first = [
            *(p for p in self.points if p.arm.arm == self.recommended),
            *(p for p in self.points if p.arm.standing == "leader"),
        ]
        rest = (*(p for p in self.points if p.arm.is_baseline), *self.frontier, *self.points)
        placer, placed = _Placer(self, width), []
        for point in {p.arm.arm: p for p in (*first, *rest)}.values():
            if label := placer.place(point, must=point in first):
                placed.append(label)
            if len(placed) == _MOST_LABELS:
                break
        return placed


class _Placer:
    """Finds each name a spot where it covers nothing, and cannot be taken for another mark's."""

    def __init__(self, chart: TradeOff, width: int) -> None:
        self._width = width
        self._centres = {
            p.arm.arm: (chart.x.at(p.x) * width / 100, chart.y.at(p.y) * PIXELS / 100)
            for p in chart.points
        }
        self._taken: list[Box] = []

    def place(self, point: Point, *, must: bool) -> Label | None:
        """A name that `must` be there lies over other marks if it has to, with a line."""
        text = shortened(point.arm.arm, 22)
        free = list(filter(self._is_free, (Label(point, text, *spot) for spot in _SPOTS)))
        forced = (label for label in free if must and label.has_line)
        label = next(chain(filter(self._is_plain, free), forced), None)
        if label:
            self._taken += self._boxes(label)
        return label

    def _boxes(self, label: Label) -> tuple[Box, Box]:
        """The name's, and that of the way from its mark to it."""
        x, y = self._centres[label.point.arm.arm]
        length, half = len(label.text) * _LETTER_PIXELS, _LINE_PIXELS / 2
        left, middle = x + label.dx - length * _ANCHORS[label.anchor], y + label.dy
        way = Box(x - 1, min(y, middle), x + 1, max(y, middle))
        return Box(left, middle - half, left + length, middle + half), way

    def _is_free(self, label: Label) -> bool:
        name, way = self._boxes(label)
        across = name.left >= 0 and name.right <= self._width + 12
        inside = across and name.top >= -_LINE_PIXELS / 2 and name.bottom <= PIXELS
        return inside and not any(name.touches(each) or way.touches(each) for each in self._taken)

    def _is_plain(self, label: Label) -> bool:
        """Whether no other mark lies at the name, or on the line to it."""
        (name, way), own = self._boxes(label), label.point.arm.arm
        level = self._centres[own][1]
        return not any(
            name.touches(_around(x, y, _CLEARANCE))
            or (abs(y - level) > 4 and way.touches(_around(x, y, 4)))
            for arm, (x, y) in self._centres.items()
            if arm != own
        )


def trade_offs(view: View) -> list[TradeOff]:
    """One for each other axis, and for cost even where it is no axis."""
    has_cost = any(axis.measure == _COST.measure for axis in view.axes)
    found = (_trade_off(view, axis) for axis in [*view.axes[1:], *([] if has_cost else [_COST])])
    return [each for each in found if len(each.points) > 1]


def _trade_off(view: View, axis: AxisView) -> TradeOff:
    points = []
    for arm in view.arms:
        across, up = arm.measures.get(axis.name), arm.measures[view.decides]
        if across is None or across.value is None or up.value is None:
            continue
        across, up = across.plotted(axis.corrected), up.plotted(view.axes[0].corrected)
        if view.covers(across) and view.covers(up):
            texts = words.with_warnings(across, said=up.warnings), words.with_warnings(up)
            points.append(Point(arm, across.value or 0, up.value or 0, *texts))
    limit = None if isinstance(axis.limit, str) else axis.limit
    x = Scale([*(point.x for point in points), limit], may_be_log=True)
    y = Scale((point.y for point in points), upward=True)
    frontier = _frontier(points, axis, view.axes[0])
    left_out = len(view.arms) - len(points)
    return TradeOff(axis, x, y, points, frontier, limit, left_out, view.decision.recommendation)


def _frontier(points: Sequence[Point], across: AxisView, up: AxisView) -> list[Point]:
    def worseness(point: Point) -> tuple[float, float]:
        x, y = (float(f"{value:.12g}") for value in (point.x, point.y))
        return -x if across.better == "higher" else x, -y if up.better == "higher" else y

    kept: list[Point] = []
    for point in sorted(points, key=worseness):
        mine, last = worseness(point), worseness(kept[-1]) if kept else None
        if last is None or mine == last or mine[1] < last[1]:
            kept.append(point)
    return kept
