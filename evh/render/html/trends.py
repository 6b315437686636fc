"""The layout of each arm's results over its runs: a panel for each arm, on shared scales."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from evh.analysis.trends import Point, Trends
from evh.analysis.view import AxisView, Measure
from evh.render import words
from evh.render.html.scales import Scale, Tick

_MOST_MARKS = 40
"""With more runs than this, a panel has a line in a band, and marks only what stands out."""
_DATES = 5


class Placed(NamedTuple):
    """A run in a panel. Positions are percentages."""

    x: float
    point: Point
    measure: Measure

    @property
    def title(self) -> str:
        run, measure = self.point, self.measure
        return (
            f"{run.at:%Y-%m-%d %H:%M} UTC: {words.with_warnings(measure)}, "
            f"{words.interval_of(measure)}, n = {measure.n:,}, "
            f"scorer {words.scorer_name(run.scorer)}"
        )


class Panel(NamedTuple):
    """One arm's runs."""

    arm: str
    runs: list[Placed]
    lines: list[str]
    """The points of a polyline, for each stretch of whole results under one scorer."""
    bands: list[str]
    """Those of a polygon, for the intervals of such a stretch."""
    marks: list[Placed]
    changes: list[tuple[float, str]]
    """Where the scorer or the items changed, and which."""


class TrendChart(NamedTuple):
    scale: Scale
    panels: list[Panel]
    dates: list[Tick]


def chart(trends: Trends, axis: AxisView) -> TrendChart:
    """Runs are evenly spaced in the order that they were made, so that a busy day hides none."""
    points = {arm: each for arm, each in trends.points.items() if len(each) > 1}
    times = sorted(point.at for each in points.values() for point in each)
    places = [round(100 * (n + 0.5) / len(times), 3) for n in range(len(times))]
    place_of = dict(zip(times, places, strict=True))
    measures = (point.measures[axis.name] for each in points.values() for point in each)
    scale = Scale((end for m in measures for end in (m.value, *(m.ci or ()))), upward=True)
    panels = []
    for arm, each in points.items():
        xs = sorted(place_of[point.at] for point in each)
        runs = [Placed(x, p, p.measures[axis.name]) for x, p in zip(xs, each, strict=True)]
        panels.append(_panel(arm, runs, scale))
    chosen = sorted({n * (len(times) - 1) // (_DATES - 1) for n in range(_DATES)}) if times else []
    days = groupby(chosen, lambda n: f"{times[n]:%Y-%m-%d}")
    return TrendChart(scale, panels, [Tick(places[next(same)], day) for day, same in days])


def _panel(arm: str, runs: list[Placed], scale: Scale) -> Panel:
    stretches, is_dense = list(_stretches(runs)), len(runs) > _MOST_MARKS
    joined = [each for each in stretches if len(each) > 1]
    alone = {each[0].point.run for each in stretches if len(each) == 1}
    return Panel(
        arm=arm,
        runs=runs,
        lines=[_path([(run.x, run.measure.value or 0) for run in each], scale) for each in joined],
        bands=[_band(each, scale) for each in joined if is_dense],
        marks=[
            run
            for run in runs
            if run.measure.value is not None
            if not is_dense or run is runs[-1] or run.point.run in alone or run.measure.warnings
        ],
        changes=[
            (round((runs[n].x + run.x) / 2, 3), change)
            for n, run in enumerate(runs[1:])
            for change in run.point.changed
        ],
    )


def _stretches(runs: Sequence[Placed]) -> Iterator[list[Placed]]:
    """The runs that a line may join. One that is not whole stands alone."""
    for (_, is_whole), same in groupby(
        runs, lambda run: (run.point.scorer, run.point.is_whole and run.measure.value is not None)
    ):
        stretch = list(same)
        yield from [stretch] if is_whole else ([run] for run in stretch)


def _band(runs: Sequence[Placed], scale: Scale) -> str:
    ends = [(run.x, ci) for run in runs if (ci := run.measure.ci)]
    return _path([*((x, ci[0]) for x, ci in ends), *((x, ci[1]) for x, ci in ends[::-1])], scale)


def _path(corners: Sequence[tuple[float, float]], scale: Scale) -> str:
    return " ".join(f"{x:g},{scale.at(value):g}" for x, value in corners)
