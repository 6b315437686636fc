"""The interface of an aggregate: how a measure's items become one number, with its uncertainty."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import fsum
from typing import Any, ClassVar, Literal, NamedTuple

ClassPairs = tuple[tuple[str, str], ...]
"""One item's (predicted, actual), one pair per pass."""
Observation = float | tuple[float, ...] | ClassPairs
"""One item, in the form that its aggregate reads."""
Interval = tuple[float, float]
Clusters = Sequence[str] | None
"""The cluster of each observation, in their order. None where the items are independent."""
Scale = Literal["binary", "share", "amount", "any"]
"""What one pass can give: 0 or 1; from 0 to 1; 0 or more; any number."""
Form = Literal["average", "passes", "classes"]
"""The mean of an item's passes; their values, in rising order; or its `ClassPairs`."""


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


class Aggregate(ABC):
    """One way to sum up a measure. `a` and `b` are always of the same items, in the same order."""

    reads: ClassVar[Form]
    is_mean: ClassVar[bool] = False
    """Its value is the mean of `numbers`."""
    is_share: ClassVar[bool] = False
    """Its value lies from 0 to 1, whatever the measure's scale."""
    needs_binary: ClassVar[bool] = False
    needs_positive: ClassVar[bool] = False

    def __init__(self, scale: Scale = "any", positive: str = "true", k: int = 1) -> None:
        self.scale = scale
        self.positive = positive
        """The class that precision, recall and F1 are about."""
        self.k = k
        """The number in a name such as `pass@5`. An item with fewer passes is a gap."""

    @property
    def fewest_for_interval(self) -> int:
        """With fewer independent items than this, the data put no limit on the value."""
        return 2

    def observed(self, passes: Sequence[float]) -> Observation:
        """The observation of an item whose passes gave these numbers."""
        return fsum(passes) / len(passes) if self.reads == "average" else tuple(sorted(passes))

    @abstractmethod
    def numbers(self, observations: Sequence[Any]) -> Sequence[float]:
        """One number for each item, which says which of two arms did better on it."""

    @abstractmethod
    def value(self, observations: Sequence[Any]) -> float | None:
        """None with no items, or where undefined, as precision is with no predicted positive."""

    @abstractmethod
    def interval(self, observations: Sequence[Any], clusters: Clusters = None) -> Interval | None:
        """The 95% interval of the value."""

    @abstractmethod
    def paired(self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters = None) -> Paired:
        """The difference between two arms, with its interval and its test."""

    @abstractmethod
    def variance(
        self, a: Sequence[Any], b: Sequence[Any], clusters: Clusters = None
    ) -> float | None:
        """The variance of that difference, times the number of items."""

    def hits(self, observations: Sequence[Any]) -> int | None:
        """Where the value is a count of items over their number: that count."""
        return None

    def rank_scores(self, observations: Sequence[Any]) -> Sequence[float] | None:
        """Per-item numbers whose mean moves as the value does, to test many pairs quickly.

        None where that depends on the other arm, and `rank_differences` says it instead.
        """
        return self.numbers(observations)

    def rank_differences(
        self, arms: Sequence[Sequence[Any]]
    ) -> Callable[[int, int], Sequence[float]]:
        """For two of the arms, what each item adds to the first one's lead. A gap is `()`."""
        raise NotImplementedError
