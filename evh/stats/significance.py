"""The sign-flip test, and Holm's correction for making several tests.

If two arms were alike, each difference between them could as well have had the other sign.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import floor, fsum, hypot, isclose, lcm, log2

from evh.stats.distributions import ALPHA, heads_chance, mcnemar_p, normal_p

NOISE = 1e-13
"""Numbers closer than this share of their size differ by rounding alone, as 1/3 and 1 - 2/3 do."""
MOST_SIZES = 200
MOST_STEPS = 100_000
"""Past either limit, the normal approximation takes over from exact counting."""

Group = tuple[int, int]
"""A size of difference, and how many differences have it."""


def minus(a: float, b: float) -> float:
    return 0.0 if isclose(a, b, rel_tol=NOISE) else a - b


def gains_and_losses(a: Iterable[float], b: Iterable[float]) -> tuple[list[float], list[float]]:
    """By how much a is above b, and by how much below, on the items where they differ."""
    differences = [
        x - y for x, y in zip(a, b, strict=True) if x != y and not isclose(x, y, rel_tol=NOISE)
    ]
    return [d for d in differences if d > 0], [-d for d in differences if d < 0]


def holm(ps: Sequence[float]) -> list[float]:
    """The p-values corrected for their number, in the order given."""
    corrected, least = [1.0] * len(ps), 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[index] = least = min(1.0, max(least, ps[index] * (len(ps) - rank)))
    return corrected


def fewest_to_separate(tests: int = 1) -> int:
    """With fewer items or clusters than this, even winning them all could be chance."""
    return floor(log2(2 * max(1, tests) / ALPHA)) + 1


def sign_flip_p(gains: Sequence[float], losses: Sequence[float]) -> float:
    """Two-sided. `gains` and `losses` are the sizes of the differences above and below zero."""
    sizes = [*gains, *losses]
    distinct = set(sizes)
    if len(distinct) <= 1:
        return mcnemar_p(len(gains), len(losses))
    if len(distinct) <= MOST_SIZES:
        whole = _in_whole_units(distinct).__getitem__
        groups = Counter(map(whole, sizes))
        if len(groups) == 1:
            return mcnemar_p(len(gains), len(losses))
        if halves := _halves(groups):
            smaller_side = min(sum(map(whole, gains)), sum(map(whole, losses)))
            return min(1.0, 2 * _chance_of_at_most(smaller_side, *halves))
    return normal_p((fsum(gains) - fsum(losses)) / hypot(*sizes))


def _in_whole_units(sizes: set[float]) -> dict[float, int]:
    """Whole numbers in the sizes' proportions, so that 1/3 + 1/3 ties with 1 - 1/3."""
    from fractions import Fraction

    smallest = Fraction(min(sizes))
    ratios = {size: (Fraction(size) / smallest).limit_denominator(10**6) for size in sizes}
    unit = lcm(*(ratio.denominator for ratio in ratios.values()))
    return {size: int(ratio * unit) for size, ratio in ratios.items()}


def _halves(groups: Counter[int]) -> tuple[list[Group], list[Group]] | None:
    """Two halves with about as many possible sums each; None if listing those takes too long."""
    halves: tuple[list[Group], list[Group]] = ([], [])
    sums, spans, steps = [1, 1], [0, 0], 0
    for size, count in sorted(groups.items(), key=lambda group: (-group[1], group[0])):
        side = sums.index(min(sums))
        halves[side].append((size, count))
        steps += sums[side] * (count + 1)
        if steps > MOST_STEPS:
            return None
        spans[side] += size * count
        sums[side] = min(sums[side] * (count + 1), spans[side] + 1)
    return halves


def _chance_of_at_most(limit: int, first: list[Group], second: list[Group]) -> float:
    """The chance that the sizes picked by a fair coin add up to `limit` or less."""
    totals, chances = zip(*sorted(_sums(second, limit).items()), strict=True)
    up_to: list[float] = [0.0, *accumulate(chances)]
    return fsum(
        chance * up_to[bisect_right(totals, limit - total)]
        for total, chance in _sums(first, limit).items()
    )


def _sums(groups: list[Group], limit: int) -> dict[int, float]:
    """The chance of each sum up to `limit`."""
    chances = {0: 1.0}
    for size, count in groups:
        grown: dict[int, float] = defaultdict(float)
        for picked in range(min(count, limit // size) + 1):
            added, weight = picked * size, heads_chance(count, picked)
            for total, chance in chances.items():
                if total + added <= limit:
                    grown[total + added] += chance * weight
        chances = grown
    return chances
