"""The layout of a suite's page: the heat map of arms by parts, and where two arms differ."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from evh import findings
from evh.analysis.compare import Comparison, MeasureComparison, SliceComparison
from evh.analysis.suites.compare import compare_in_suite
from evh.analysis.suites.leaderboard import SuiteLeaderboard
from evh.analysis.view import PartView, Versus, View
from evh.render.html.scales import Scale
from evh.stats import ALPHA

_ALL_PAIRS, _AGAINST_THE_FIRST = 6, 25
"""How many of the best arms are set against each other, and how many against the very best."""


class Pair(NamedTuple):
    """Two arms, part by part, on one scale."""

    compared: Comparison
    scale: Scale


def heat(view: View, part: PartView) -> dict[str, int]:
    """From 0 for the part's worst value to 100 for its best. Dropped arms saw other items."""
    sign = 1 if part.axes[0].better == "higher" else -1
    values = {
        arm.arm: sign * measure.value
        for arm in view.arms
        if arm.parts and arm.standing != "dropped"
        if (measure := arm.parts.get(part.goal)) and measure.value is not None
    }
    low, high = min(values.values(), default=0), max(values.values(), default=0)
    return {
        arm: round(100 * (value - low) / (high - low)) if high > low else 50
        for arm, value in values.items()
    }


def pairs(suite: SuiteLeaderboard) -> Iterator[Pair]:
    view = suite.view
    if findings.having(findings.INCOMPLETE, view.notes):
        return
    arms = [arm.arm for arm in view.arms if arm.measures[view.decides].value is not None]
    for first, second in combinations(range(min(len(arms), _AGAINST_THE_FIRST)), 2):
        if first == 0 or second < _ALL_PAIRS:
            compared = compare_in_suite(suite, arms[first], arms[second])
            tests = [compared.measures[0].test, *(each.test for each in compared.slices)]
            ends = [end for test in tests for end in test.ci or [test.difference]]
            yield Pair(compared, Scale([0, *ends]))


def by_difference(compared: Comparison) -> list[SliceComparison]:
    return sorted(compared.slices, key=lambda each: -(each.test.difference or 0))


def outcome(view: View, test: Versus) -> str:
    """Whether the test finds the first arm ahead, behind or neither, as a class of the page."""
    if p_of(test) >= ALPHA:
        return "not-contender"
    return (
        "ahead" if ((test.difference or 0) > 0) == (view.axes[0].better == "higher") else "behind"
    )


def p_of(test: Versus) -> float:
    return test.p if test.p_holm is None else test.p_holm


def warnings(compared: Comparison, row: MeasureComparison | SliceComparison) -> list[str]:
    sides = ((compared.a, row.a), (compared.b, row.b))
    return [f"{arm}: {each.label}" for arm, measure in sides for each in measure.warnings]
