"""What a comparison could have shown, and how many items or passes it would take to show more."""

from bisect import bisect_left
from collections.abc import Collection
from math import ceil, floor, sqrt
from typing import NamedTuple

from evh.stats.aggregate import Aggregate, Interval, Paired
from evh.stats.clusters import are_too_few, degrees_of_freedom
from evh.stats.distributions import ALPHA, Z, mcnemar_p, t_critical, z_critical
from evh.stats.significance import fewest_to_separate

MOST_PASSES = 100
_Z_POWER = 0.8416212335729143
"""The normal distribution's 80th percentile."""


class Spread(NamedTuple):
    """How much two arms' difference varies, as measured on the items that they share."""

    n: int
    variance: float
    """Of the difference on one item, with the passes that were run and the effect of clusters."""
    passes: float = 1
    noise: float | None = None
    """The part of `variance` that more passes would shrink. None where that is not known."""
    stepwise: bool = False
    """A gap comes from whole items turning between 0 and 1."""
    cluster_sizes: Collection[int] = ()


class Plan(NamedTuple):
    """What it takes to find a gap four times in five."""

    items: int
    """In all, with the passes that were run."""
    repeats: int | None
    """The passes of each arm that would do on the present items. None if none is known to."""
    clusters: int | None
    """How many clusters of the present size those items make."""


def plan(spread: Spread, gap: float, tests: int = 1) -> Plan:
    """`tests` comparisons share the 5% chance of a false alarm."""
    items = ceil(_items_needed(spread, gap, tests, spread.passes))
    tried = range(1, MOST_PASSES + 1) if spread.noise else ()
    repeats = next((r for r in tried if _items_needed(spread, gap, tests, r) <= spread.n), None)
    clusters = ceil(items * len(spread.cluster_sizes) / spread.n) or None
    return Plan(items, repeats, clusters)


def detectable_gap(spread: Spread, tests: int = 1) -> float | None:
    """The gap that the present items find four times in five. None if they are too few for any."""
    low, high = 0.0, 1.0 if spread.stepwise else 100 * sqrt(spread.variance)
    if _items_needed(spread, high, tests, spread.passes) > spread.n:
        return None
    for _ in range(50):
        gap = (low + high) / 2
        enough = _items_needed(spread, gap, tests, spread.passes) <= spread.n
        low, high = (low, gap) if enough else (gap, high)
    return high


def _items_needed(spread: Spread, gap: float, tests: int, passes: float) -> float:
    noise = spread.noise or 0.0
    variance = spread.variance + noise * (spread.passes / passes - 1)
    continuity = 0.0
    if spread.stepwise:
        step = 1 / passes if noise else 1
        # However alike the arms are today, the items that make up the gap will differ.
        variance, continuity = max(variance, step * gap * (1 - gap)), step / gap
    relative, critical = variance / gap / gap, z_critical(ALPHA / tests)
    reach = critical * sqrt(relative + 1) + _Z_POWER * sqrt(relative)
    items = reach * reach + continuity
    if not spread.cluster_sizes:
        return max(items, fewest_to_separate(tests))
    # Uneven clusters count as fewer, larger ones. Using t for z costs z^2 / 2 more of those.
    size = spread.n / (degrees_of_freedom(spread.cluster_sizes) + 1)
    return max(items + size * critical**2 / 2, size * fewest_to_separate(tests))


def smallest_gap(
    result: Paired, aggregate: Aggregate, tests: int = 1, cluster_sizes: Collection[int] = ()
) -> float | None:
    """The smallest difference that these items could show, given how much the arms disagree.

    It must pass Holm's first step over `tests`. None where no difference could.
    """
    alpha, fewest = ALPHA / max(1, tests), fewest_to_separate(tests)
    too_few = are_too_few(cluster_sizes, tests) if cluster_sizes else result.n < fewest
    if too_few or result.ci is None or result.difference is None:
        return None
    differing, binary = result.higher + result.lower, aggregate.scale == "binary"
    if cluster_sizes or not aggregate.is_mean:
        gap = (result.ci[1] - result.ci[0]) / 2 * z_critical(alpha) / Z
        return max(gap, fewest / result.n) if aggregate.is_share else gap
    if not differing:
        return fewest / result.n if binary else 0.0
    # The lead in items that a sign test needs, times the typical size of a difference.
    squares = _sum_of_squares(result.n, result.difference, result.ci, binary)
    size = float(f"{sqrt(max(0.0, squares) / differing):.10g}")
    return _smallest_lead(max(differing, fewest), alpha) * size / result.n


def items_to_settle(result: Paired, margin: float | None) -> int | None:
    """About how many items in all would put the interval clear of 0, or else within the margin.

    It supposes that the observed difference and spread hold. None if no number would.
    """
    if result.difference is None or result.ci is None:
        return None
    difference, (low, high) = result.difference, result.ci
    below, above = max(0.0, difference - low), max(0.0, high - difference)
    too_wide_by = []
    if difference:
        too_wide_by.append((below if difference > 0 else above) / abs(difference))
    if margin is not None and abs(difference) < margin:
        too_wide_by.append(max(above / (margin - difference), below / (margin + difference)))
    if not too_wide_by:
        return None
    factor = min(too_wide_by)
    if result.higher or result.lower or difference:
        return max(2, floor(result.n * factor * factor) + 1)
    # With no disagreement the width is all Agresti-Min's two added items, and falls as 1/n.
    return max(2, floor((result.n + 2) * factor) - 1)


def _smallest_lead(differing: int, alpha: float) -> int:
    leads = range(differing % 2, differing + 1, 2)

    def shows(lead: int) -> bool:
        return mcnemar_p((differing + lead) // 2, (differing - lead) // 2) < alpha

    return leads[bisect_left(leads, True, key=shows)]


def _sum_of_squares(n: int, difference: float, ci: Interval, binary: bool) -> float:
    """The sum of squared differences, read back from the interval of their mean."""
    centre = n * difference / (n + 2) if binary else difference
    reach = max(ci[1] - centre, centre - ci[0])  # The nearer end may have been cut at 1.
    if binary:
        return (reach * (n + 2) / Z) ** 2 - 1 + n * difference * centre
    return n * (n - 1) * (reach / t_critical(n - 1)) ** 2 + n * difference * difference
