"""Racing by betting: evidence that an arm is not the best, which holds however often one looks.

Each rival bets, draw by draw, that it scores more than the arm. Against the best arm no bet is
favourable, so by Ville's inequality the rivals' mean wealth reaches `1 / ALPHA` at most `ALPHA` of
the time.
"""

import math
import random
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import mul, sub
from typing import NamedTuple, TypeVar

from evh.stats.distributions import ALPHA

Key = TypeVar("Key", bound=Hashable)
STAKES = (0.1, 0.2, 0.4, 0.6, 0.8)
_LEAST_STEP = 8
_STEP_GROWTH = 1 / 6


class Scores(NamedTuple):
    """The least and the most that an arm scored on each draw. NaN where no bet is placed."""

    least: Sequence[float]
    most: Sequence[float]


def draws_from(strata: Sequence[Sequence[Mapping[Key, float]]]) -> list[Mapping[Key, float] | None]:
    """Units of items, drawn so that the mean difference of two arms has the sign of the score's.

    A unit has each of its items' weights in the score, and a stratum's units are in random order.
    A draw has those weights scaled to at most 1 in all. It is None where its stratum has run out,
    and the draws end when half of them would be.
    """
    heaviest = [max(math.fsum(unit.values()) for unit in units) for units in strata]
    chances = [most * len(units) for most, units in zip(heaviest, strata, strict=True)]
    limits, chance = list(accumulate(chances)), random.Random(0)
    taken, spent = [0] * len(strata), 0.0
    draws: list[Mapping[Key, float] | None] = []
    while spent < limits[-1] / 2:
        [at] = chance.choices(range(len(strata)), cum_weights=limits)
        if taken[at] == len(strata[at]):
            draws.append(None)
            continue
        draws.append({key: w / heaviest[at] for key, w in strata[at][taken[at]].items()})
        taken[at] += 1
        spent += chances[at] * (taken[at] == len(strata[at]))
    return draws


def steps_over(count: int) -> Iterator[slice]:
    """The draws between one look and the next. Steps grow, as each look has a cost of its own."""
    start = 0
    while start < count:
        stop = start + max(_LEAST_STEP, int(start * _STEP_GROWTH))
        yield slice(start, stop)
        start = stop


def scores_on(
    draws: Sequence[Mapping[Key, float] | None], values: Mapping[Key, float], *, skips_gaps: bool
) -> Scores:
    """`values` lie from 0 to 1, and a gap could be either end.

    With `skips_gaps`, a draw that is all gaps is left out. Among several strata that would shift
    their weights.
    """
    least, most = [], []
    for draw in draws:
        weights = draw or {}
        known = sum(weight * values[key] for key, weight in weights.items() if key in values)
        unknown = sum(weight for key, weight in weights.items() if key not in values)
        if skips_gaps and not any(key in values for key in weights):
            known = math.nan
        least.append(known)
        most.append(known + unknown if draw else 1)
    return Scores(least, most)


class Bets:
    """What each rival has won against each arm that may be dropped."""

    def __init__(self, arms: Collection[str], droppable: Collection[str]) -> None:
        start = (1.0,) * len(STAKES)
        self._wealth = {arm: {r: start for r in arms if r != arm} for arm in droppable}

    def settle(self, scores: Mapping[str, Scores]) -> None:
        """The next draws, for each arm that is left. A dropped rival keeps what it had won."""
        for arm, wealth in self._wealth.items():
            for rival in scores.keys() - {arm} if arm in scores else ():
                leads = map(sub, scores[rival].least, scores[arm].most)
                gains = _gains(tuple(sorted([lead for lead in leads if abs(lead) > 0])))
                wealth[rival] = tuple(map(mul, wealth[rival], gains))

    def losers(self, left: Collection[str], counting: Collection[str]) -> dict[str, str]:
        """The arms to drop, each with the rival that has won the most from it.

        Only rivals that are `counting` give evidence, and one of those always stays.
        """
        evidence, losers = {}, {}
        for arm in (arm for arm in left if arm in self._wealth):
            wealth = self._wealth[arm]
            won = {r: sum(each) / len(STAKES) for r, each in wealth.items() if r in counting}
            if won and (total := sum(won.values()) / len(wealth)) >= 1 / ALPHA:
                evidence[arm], losers[arm] = total, max(won, key=won.__getitem__)
        able = [arm for arm in left if arm in counting]
        if not able:
            return {}
        if all(arm in losers for arm in able):
            del losers[min(able, key=evidence.__getitem__)]
        return losers


@lru_cache(maxsize=4096)
def _gains(leads: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(math.prod([1 + stake * lead for lead in leads]) for stake in STAKES)
