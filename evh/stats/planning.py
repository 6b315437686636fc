"""What a comparison that settled nothing could have shown, and how many items it would take."""

from bisect import bisect_left
from math import floor, log2, sqrt

from evh.stats.distributions import ALPHA, Z, mcnemar_p, z_critical
from evh.stats.means import sum_of_squares
from evh.stats.model import CLASS_AGGREGATES, Paired, Statistic


def smallest_gap(result: Paired, statistic: Statistic, comparisons: int = 1) -> float | None:
    """The smallest difference that these items could show, given how much the arms disagree.

    It must pass Holm's first step over `comparisons`. None where no difference could.
    """
    alpha = ALPHA / max(1, comparisons)
    fewest = floor(log2(2 / alpha)) + 1  # With fewer, even a clean sweep could be chance.
    if result.n < fewest or result.ci is None or result.difference is None:
        return None
    differing = result.higher + result.lower
    if statistic.aggregate != "mean":
        gap = (result.ci[1] - result.ci[0]) / 2 * z_critical(alpha) / Z
        return max(gap, fewest / result.n) if statistic.aggregate in CLASS_AGGREGATES else gap
    if not differing:
        return fewest / result.n if statistic.binary else 0.0
    # The lead in items that a sign test needs, times the typical size of a difference.
    squares = sum_of_squares(result.n, result.difference, result.ci, statistic.binary)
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
