"""The 95% intervals of a mean, and of a mean difference, that have a formula."""

from collections.abc import Sequence
from math import dist, fsum, sqrt

from evh.stats.aggregate import Clusters, Interval
from evh.stats.clusters import cluster_error, grouped
from evh.stats.distributions import Z, t_critical


def mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)


def clipped(ci: Interval, low: float, high: float) -> Interval:
    return max(low, ci[0]), min(high, ci[1])


def t_interval(values: Sequence[float], clusters: Clusters = None) -> Interval | None:
    n = len(values)
    if len(set(clusters) if clusters else values) < 2:
        return None
    centre = mean(values)
    if clusters:
        error = cluster_error(grouped(values, clusters))
        reach = t_critical(error.df) * sqrt(error.variance)
    else:
        reach = t_critical(n - 1) * dist(values, [centre] * n) / sqrt(n * (n - 1))
    return centre - reach, centre + reach


def wilson(share: float, n: float, critical: float = Z) -> Interval:
    square = critical * critical
    centre = (n * share + square / 2) / (n + square)
    reach = critical * sqrt(n * share * (1 - share) + square / 4) / (n + square)
    return 0.0 if share == 0 else centre - reach, 1.0 if share == 1 else centre + reach


def binary_interval(values: Sequence[float], clusters: Clusters = None) -> Interval | None:
    """Wilson's interval, for 0s and 1s. Where passes were averaged it errs on the wide side."""
    return _wilson_at(len(values), values, clusters)


def share_interval(values: Sequence[float], clusters: Clusters = None) -> Interval | None:
    """For values from 0 to 1: Wilson's, at the number of 0s and 1s that would say as much."""
    n, share = len(values), mean(values)
    squares = fsum((value - share) ** 2 for value in values)
    return _wilson_at(n * (n * share * (1 - share) + 1) / (squares + 1), values, clusters)


def _wilson_at(n: float, values: Sequence[float], clusters: Clusters) -> Interval | None:
    share = mean(values)
    if not clusters:
        return wilson(share, n)
    groups = grouped(values, clusters)
    if len(groups) < 2:
        return None
    error = cluster_error(groups)
    if share in (0, 1):  # Nothing shows how alike a cluster's items are, so they count as one.
        n = len(values) ** 2 / sum(len(group) ** 2 for group in groups)
    elif error.variance:
        n = min(n, share * (1 - share) / error.variance)
    return wilson(share, n, t_critical(error.df))


def agresti_min(n: int, total: float, squares: float) -> Interval:
    """Wald's interval with half an item added to each of the four outcomes of a pair.

    For 0/1 values the sum of squared differences is the count of discordant pairs. Using the sum
    carries the interval over to passes that were averaged.
    """
    centre = total / (n + 2)
    reach = Z * sqrt(squares + 1 - total * centre) / (n + 2)
    return clipped((centre - reach, centre + reach), -1.0, 1.0)


def clustered_agresti_min(differences: Sequence[float], clusters: Sequence[str]) -> Interval | None:
    """As Agresti and Min add one discordant item, this adds one discordant cluster.

    Without it, arms that happen to agree on every cluster would seem to be exactly alike.
    """
    n, groups = len(differences), grouped(differences, clusters)
    if len(groups) < 2:
        return None
    totals = [total for group in groups if (total := fsum(group))]
    squares = fsum(difference * difference for difference in differences)
    usual = mean([t * t for t in totals]) if totals else 1 if squares else (n / len(groups)) ** 2
    centre, error = mean(differences), cluster_error(groups)
    independent = (squares + 1 - n * centre * centre) / n**2
    reach = t_critical(error.df) * sqrt(max(independent, error.variance + usual / n**2))
    return clipped((centre - reach, centre + reach), -1.0, 1.0)
