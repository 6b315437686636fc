"""pass@k and pass^k: the chance that any, or all, of k passes on an item succeed.

With c successes in r passes, each is the share of the ways to pick k of the r that do so. That
estimate has no bias, and uses every pass.
"""

from abc import abstractmethod
from collections.abc import Sequence
from math import comb
from typing import Any, ClassVar

from evh.stats.aggregate import Clusters, Form, Interval
from evh.stats.aggregates.mean import Mean
from evh.stats.intervals import share_interval


class _OfKPasses(Mean):
    reads: ClassVar[Form] = "passes"
    is_share = needs_binary = True

    @abstractmethod
    def chance(self, successes: int, passes: int) -> float: ...

    def numbers(self, observations: Sequence[Any]) -> Sequence[float]:
        chances = {each: self.chance(each.count(1), len(each)) for each in set(observations)}
        return [chances[each] for each in observations]

    def interval(self, observations: Sequence[Any], clusters: Clusters = None) -> Interval | None:
        return share_interval(self.numbers(observations), clusters) if observations else None


class AnyPass(_OfKPasses):
    def chance(self, successes: int, passes: int) -> float:
        ways = comb(passes, self.k)
        return (ways - comb(passes - successes, self.k)) / ways


class AllPass(_OfKPasses):
    def chance(self, successes: int, passes: int) -> float:
        return comb(successes, self.k) / comb(passes, self.k)
