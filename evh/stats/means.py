"""Means: Wilson, Agresti-Min and t intervals, and the paired comparison."""

from collections.abc import Sequence
from math import dist, fsum, hypot, isclose, sqrt

from evh.stats.distributions import Z, t_critical
from evh.stats.model import Interval, Paired
from evh.stats.signflip import sign_flip_p

NOISE = 1e-13
"""Numbers closer than this share of their size differ by rounding alone, as 1/3 and 1 - 2/3 do."""


def mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)


def minus(a: float, b: float) -> float:
    return 0.0 if isclose(a, b, rel_tol=NOISE) else a - b


def gains_and_losses(a: Sequence[float], b: Sequence[float]) -> tuple[list[float], list[float]]:
    """By how much a is above b, and by how much below, on the items where they differ."""
    differences = [
        x - y for x, y in zip(a, b, strict=True) if x != y and not isclose(x, y, rel_tol=NOISE)
    ]
    return [d for d in differences if d > 0], [-d for d in differences if d < 0]


def wilson(values: Sequence[float]) -> Interval:
    n, share = len(values), mean(values)
    centre = (n * share + Z * Z / 2) / (n + Z * Z)
    reach = Z * sqrt(n * share * (1 - share) + Z * Z / 4) / (n + Z * Z)
    return 0.0 if share == 0 else centre - reach, 1.0 if share == 1 else centre + reach


def t_interval(values: Sequence[float]) -> Interval | None:
    n = len(values)
    if n < 2:
        return None
    centre = mean(values)
    reach = t_critical(n - 1) * dist(values, [centre] * n) / sqrt(n * (n - 1))
    return centre - reach, centre + reach


def paired_means(a: Sequence[float], b: Sequence[float], binary: bool) -> Paired:
    n = len(a)
    gains, losses = gains_and_losses(a, b)
    total = minus(fsum(gains), fsum(losses))
    ci: Interval | None
    if binary:
        ci = _agresti_min(n, total, hypot(*gains, *losses) ** 2)
    else:
        ties = [0.0] * (n - len(gains) - len(losses))
        ci = t_interval([*gains, *[-loss for loss in losses], *ties])
    return Paired(n, len(gains), len(losses), total / n, ci, sign_flip_p(gains, losses))


def _agresti_min(n: int, total: float, squares: float) -> Interval:
    """Wald's interval with half an item added to each of the four outcomes of a pair.

    For 0/1 values the sum of squared differences is the count of discordant pairs. Using the sum
    carries the interval over to passes that were averaged.
    """
    centre = total / (n + 2)
    reach = Z * sqrt(squares + 1 - total * centre) / (n + 2)
    return max(-1.0, centre - reach), min(1.0, centre + reach)


def sum_of_squares(n: int, difference: float, ci: Interval, binary: bool) -> float:
    """The sum of squared differences, read back from the interval that `paired_means` gave."""
    if not binary:
        error = (ci[1] - ci[0]) / 2 / t_critical(n - 1)
        return n * (n - 1) * error * error + n * difference * difference
    centre = n * difference / (n + 2)
    reach = max(ci[1] - centre, centre - ci[0])  # The nearer end may have been cut at 1.
    return (reach * (n + 2) / Z) ** 2 - 1 + n * difference * centre
