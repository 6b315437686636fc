"""Correcting a judge's mean with a random sample of labels, by PPI++.

The method is that of Angelopoulos, Duchi and Zrnic.
The added 1 in the variance, and Wilson's form of the interval, keep small samples honest.
"""

from collections.abc import Sequence
from math import fsum, sqrt
from typing import NamedTuple

from evh.stats.aggregate import Interval, Paired
from evh.stats.distributions import t_critical, t_p
from evh.stats.intervals import clipped, mean, wilson


class Drawn(NamedTuple):
    """An output of the sample: the judge's value, and the least and the most that its label is."""

    judged: float
    low: float
    high: float
    """The same as `low`, unless the label is missing."""


class Fit(NamedTuple):
    value: float
    n: int
    squares: float
    """The sum of squares of what the judge leaves unexplained in the labels."""
    of_rest: float
    """The variance that the unlabelled outputs add."""

    def variance(self, span: float) -> float:
        """As if one more label were off by the whole `span` of the scale."""
        return (self.squares + span * span) / (self.n * (self.n - 2)) + self.of_rest


def fit(judged: Sequence[float], labels: Sequence[float], rest: Sequence[float]) -> Fit:
    """The labels' mean, moved by how the judge rates the `rest` as far as it follows the labels."""
    n, centre, judged_centre = len(labels), mean(labels), mean(judged)
    pairs = list(zip(judged, labels, strict=True))
    spread = _squares([*judged, *rest]) / (n + len(rest) - 1)
    if not (rest and spread):
        return Fit(centre, n, _squares(labels), 0.0)
    covariance = fsum((f - judged_centre) * (y - centre) for f, y in pairs) / n
    weight = min(1.0, max(0.0, covariance / ((1 + n / len(rest)) * spread)))
    return Fit(
        centre + weight * (mean(rest) - judged_centre),
        n,
        _squares([y - weight * f for f, y in pairs]),
        weight**2 * _squares(rest) / len(rest) ** 2,
    )


def corrected_mean(
    drawn: Sequence[Drawn], rest: Sequence[float], scale: Interval
) -> tuple[float, Interval]:
    """The estimate and its 95% interval. `scale` is the least and the most that a label can be."""
    fits = _fits(drawn, rest)
    if scale != (0, 1):
        return fits[0].value, _around(fits, scale[1] - scale[0])
    shares = [min(1.0, max(0.0, each.value)) for each in fits]
    ends = [
        end
        for share, each in zip(shares, fits, strict=True)
        for end in wilson(share, (share * (1 - share) + 1 / each.n) / each.variance(1))
    ]
    return shares[0], (min(ends), max(ends))


def corrected_difference(drawn: Sequence[Drawn], rest: Sequence[float], span: float) -> Paired:
    """The same for two arms, from the differences between them. `n` is that of the sample."""
    fits, known = _fits(drawn, rest), [each.low for each in drawn if each.low == each.high]
    one_sided = min(each.value for each in fits) > 0 or max(each.value for each in fits) < 0
    ps = [t_p(each.value / sqrt(each.variance(span)), each.n - 2) for each in fits]
    return Paired(
        n=len(known),
        higher=sum(difference > 0 for difference in known),
        lower=sum(difference < 0 for difference in known),
        difference=min(span, max(-span, fits[0].value)),
        ci=clipped(_around(fits, span), -span, span),
        p=max(ps) if one_sided else 1.0,
    )


def _fits(drawn: Sequence[Drawn], rest: Sequence[float]) -> list[Fit]:
    """From the labels that there are; then, if some are missing, with those at each extreme."""
    known = [each for each in drawn if each.low == each.high]
    holes = [each.judged for each in drawn if each.low != each.high]
    fits = [fit([each.judged for each in known], [each.low for each in known], [*rest, *holes])]
    if holes:
        judged, lows, highs = zip(*drawn, strict=True)
        fits += [fit(judged, lows, rest), fit(judged, highs, rest)]
    return fits


def _around(fits: Sequence[Fit], span: float) -> Interval:
    ends = [
        each.value + side * t_critical(each.n - 2) * sqrt(each.variance(span))
        for each in fits
        for side in (-1, 1)
    ]
    return min(ends), max(ends)


def _squares(values: Sequence[float]) -> float:
    centre = mean(values)
    return fsum((value - centre) ** 2 for value in values)
