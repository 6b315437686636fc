"""The few tails and critical values that the tests and intervals need."""

from collections.abc import Callable
from functools import cache
from math import atan, comb, cos, erfc, exp, lgamma, log, pi, sin, sqrt

ALPHA = 0.05
Z = 1.959963984540054
"""The normal distribution's two-sided critical value at ALPHA."""


def normal_p(z: float) -> float:
    return erfc(abs(z) / sqrt(2))


def t_p(t: float, df: int) -> float:
    """Two-sided. Beyond 1,000 degrees of freedom the normal tail is as good, and quicker."""
    return normal_p(t) if df > 1000 else max(normal_p(t), _t_p(abs(t), df))


def z_critical(alpha: float) -> float:
    return _critical(normal_p, alpha)


@cache
def t_critical(df: float) -> float:
    """Student's two-sided critical value at ALPHA."""
    if df < 200:
        return _critical(lambda t: _fractional_t_p(t, df) if df % 1 else _t_p(t, int(df)), ALPHA)
    # The Cornish-Fisher expansion in 1/df is good to 11 digits from here on.
    terms = (
        Z,
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return sum(term / float(df) ** power for power, term in enumerate(terms))


def heads_chance(tosses: int, heads: int) -> float:
    """The chance of exactly so many heads from a fair coin."""
    if tosses <= 1000:  # Exact, while whole numbers are also quick.
        return comb(tosses, heads) / (1 << tosses)
    ways = lgamma(tosses + 1) - lgamma(heads + 1) - lgamma(tosses - heads + 1)
    return exp(ways - tosses * log(2))


def mcnemar_p(wins: int, losses: int) -> float:
    """Exact and two-sided. Only the small tail is summed, so a tiny p keeps its digits."""
    if abs(wins - losses) <= 1:
        return 1.0
    tosses, heads = wins + losses, min(wins, losses)
    tail, term = 0.0, heads_chance(tosses, heads)
    while tail + term > tail:
        tail += term
        term = term * heads / (tosses - heads + 1)
        heads -= 1
    return 2 * tail


def _t_p(t: float, df: int) -> float:
    """For whole degrees of freedom, the t distribution is a finite series in a cosine."""
    angle, odd = atan(t / sqrt(df)), df % 2
    cosine = cos(angle)
    series, term = 0.0, cosine if odd else 1.0
    for k in range(2 + odd, df + 1, 2):
        series += term
        term *= cosine * cosine * (k - 1) / k
    inside = sin(angle) * series
    return 1 - (2 / pi * (angle + inside) if odd else inside)


def _fractional_t_p(t: float, df: float) -> float:
    """The middle of the distribution is an incomplete beta function, summed as its series."""
    x, half = t * t / (df + t * t), df / 2
    log_front = log(x) / 2 + half * log(1 - x) + lgamma(half + 0.5) - lgamma(half) - lgamma(1.5)
    series, term, k = 0.0, exp(log_front), 0
    while series + term > series:
        series += term
        term *= x * (half + 0.5 + k) / (1.5 + k)
        k += 1
    return 1 - series


def _critical(p: Callable[[float], float], alpha: float) -> float:
    low, high = 0.0, 40.0
    for _ in range(52):
        middle = (low + high) / 2
        low, high = (middle, high) if p(middle) > alpha else (low, middle)
    return high
