"""Items that come in groups, such as several questions on one passage, and vary together."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from math import fsum
from typing import NamedTuple, TypeVar

from evh.stats.significance import fewest_to_separate

T = TypeVar("T")
_FEWEST_DF = 4
"""Below this, one or two clusters carry the result, and even the corrected variance is poor."""


class Error(NamedTuple):
    """How far a mean may be off."""

    variance: float
    df: float


def grouped(values: Iterable[T], clusters: Sequence[str]) -> list[list[T]]:
    groups = defaultdict(list)
    for value, cluster in zip(values, clusters, strict=True):
        groups[cluster].append(value)
    return list(groups.values())


def cluster_error(groups: Sequence[Sequence[float]]) -> Error:
    """The CR2 variance of the mean of all values. It takes two groups or more."""
    n = sum(map(len, groups))
    centre = fsum(map(fsum, groups)) / n
    squares = fsum(
        (fsum(group) - len(group) * centre) ** 2 / (1 - len(group) / n) for group in groups
    )
    return Error(squares / n**2, degrees_of_freedom([len(group) for group in groups]))


def are_too_few(sizes: Collection[int], tests: int = 1) -> bool:
    """Whether clusters of these sizes are too few, or too uneven, to show most gaps."""
    return len(sizes) < fewest_to_separate(tests) or degrees_of_freedom(sizes) < _FEWEST_DF


def degrees_of_freedom(sizes: Collection[int]) -> float:
    """Bell and McCaffrey's: one less than the number of clusters if they are equal, else fewer."""
    n = sum(sizes)
    shares = [size / n for size in sizes]
    weights = [share * share / (1 - share) for share in shares]
    crossed = fsum(weights) ** 2 - fsum(weight * weight for weight in weights)
    return max(1.0, round(1 / (fsum(share * share for share in shares) + crossed), 6))
