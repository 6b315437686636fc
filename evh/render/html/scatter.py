"""The layout of the deciding measure against another, with the frontier between them."""

from collections.abc import Sequence
from typing import NamedTuple

from evh.analysis.view import ArmView, AxisView, View
from evh.render.html.scales import Scale, shortened

PIXELS = 280
_LETTER_PIXELS, _LINE_PIXELS = 6.4, 14
_ANCHORS = {"start": 0, "middle": 0.5, "end": 1}
_SPOTS = [(11, 0, "start"), (-11, 0, "end"), *((0, y, a) for y in (-15, 15) for a in _ANCHORS)]
"""Where a label may go: beside its mark, else above or below it."""
_MOST_LABELS = 16
_COST = AxisView(
    name="cost_usd",
    measure="cost_usd",
    better="lower",
    aggregate="mean",
    limit=None,
    margin=None,
    limit_words=None,
)


class Point(NamedTuple):
    arm: ArmView
    x: float
    y: float


class Label(NamedTuple):
    point: Point
    text: str
    dx: int
    dy: int
    anchor: str


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def touches(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


class TradeOff(NamedTuple):
    axis: AxisView
    x: Scale
    y: Scale
    points: list[Point]
    frontier: list[Point]
    """The arms that no other matches on one measure and beats on the other."""
    limit: float | None
    left_out: int
    """Arms with too few values to be placed."""

    def labels(self, width: int) -> list[Label]:
        """As many names as fit a chart of this width, those that matter most first."""
        centres = {
            p.arm.arm: (self.x.at(p.x) * width / 100, self.y.at(p.y) * PIXELS / 100)
            for p in self.points
        }
        taken = [Box(x - 5, y - 5, x + 5, y + 5) for x, y in centres.values()]
        first = [p for p in self.points if p.arm.standing == "leader" or p.arm.is_baseline]
        placed = []
        for point in {p.arm.arm: p for p in (*first, *self.frontier, *self.points)}.values():
            text, (x, y) = shortened(point.arm.arm, 22), centres[point.arm.arm]
            length, half = len(text) * _LETTER_PIXELS, _LINE_PIXELS / 2
            for dx, dy, anchor in _SPOTS:
                left = x + dx - length * _ANCHORS[anchor]
                box = Box(left, y + dy - half, left + length, y + dy + half)
                inside = box.left >= 0 and box.right <= width + 12 and box.bottom <= PIXELS
                if inside and not any(map(box.touches, taken)):
                    taken.append(box)
                    placed.append(Label(point, text, dx, dy, anchor))
                    break
        return placed[:_MOST_LABELS]


def trade_offs(view: View) -> list[TradeOff]:
    """One for each other axis, and for cost even where it is no axis."""
    has_cost = any(axis.measure == _COST.measure for axis in view.axes)
    found = (_trade_off(view, axis) for axis in [*view.axes[1:], *([] if has_cost else [_COST])])
    return [each for each in found if len(each.points) > 1]


def _trade_off(view: View, axis: AxisView) -> TradeOff:
    def value(arm: ArmView, name: str) -> float | None:
        measure = arm.measures.get(name)
        covered = measure and measure.coverage >= view.min_coverage - 1e-12
        return measure.value if measure and covered else None

    pairs = ((arm, value(arm, axis.measure), value(arm, view.decides)) for arm in view.arms)
    points = [Point(arm, x, y) for arm, x, y in pairs if x is not None and y is not None]
    limit = None if isinstance(axis.limit, str) else axis.limit
    x = Scale([*(point.x for point in points), limit], may_be_log=True)
    y = Scale((point.y for point in points), upward=True)
    frontier = _frontier(points, axis, view.axes[0])
    return TradeOff(axis, x, y, points, frontier, limit, len(view.arms) - len(points))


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
