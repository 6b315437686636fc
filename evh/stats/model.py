"""What the statistics take and give."""

from typing import Literal, NamedTuple

Aggregate = Literal["mean", "median", "p95", "precision", "recall", "f1", "macro_f1"]
CLASS_AGGREGATES: frozenset[Aggregate] = frozenset({"precision", "recall", "f1", "macro_f1"})

ClassPairs = tuple[tuple[str, str], ...]
"""One item's (predicted, actual), one pair per pass. The pairs share the item's weight of 1."""
Observation = float | ClassPairs
"""One item: classes for the class aggregates, a number for the others."""
Interval = tuple[float, float]


class Statistic(NamedTuple):
    """How a measure's items become one number."""

    aggregate: Aggregate = "mean"
    binary: bool = False
    """The measure is 0 or 1 before passes are averaged."""
    positive: str = "true"
    """The class that precision, recall and F1 are about."""


class Paired(NamedTuple):
    """Arm a against arm b, on the items that both have."""

    n: int
    higher: int
    """Items on which a is above b; for classes, on which a is right more often."""
    lower: int
    difference: float | None
    """a minus b."""
    ci: Interval | None
    p: float
    """Two-sided."""
