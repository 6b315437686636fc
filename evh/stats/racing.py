"""Racing by betting: evidence that an arm is not the best, which holds however often one looks.

Each rival bets, draw by draw, that it scores more than the arm. Against the best arm no bet is
favourable, so by Ville's inequality the rivals' mean wealth reaches `1 / ALPHA` at most `ALPHA` of
the time.
"""

import math
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import mul, sub, truediv
from typing import NamedTuple, TypeVar

from evh.stats.distributions import ALPHA

Key = TypeVar("Key", bound=Hashable)
Draw = Mapping[Key | None, float]
"""Items that are bet on together, with weights of at most 1 in all. None is no item, so a gap."""
STAKES = (0.1, 0.2, 0.4, 0.6, 0.8)
_LEAST_STEP = 8
_STEP_GROWTH = 1 / 6


class Scores(NamedTuple):
    """The least and the most that an arm scored on each draw. NaN where no bet is placed."""

    least: Sequence[float]
    most: Sequence[float]


def steps_from(strata: Sequence[Sequence[Mapping[Key, float]]]) -> Iterator[list[Draw[Key]]]:
    """The draws between one look and the next. Steps grow, as each look has a cost of its own.

    A stratum's units are in random order, and a unit has each of its items' weights in the score.
    Every step draws from every stratum, scaled so that two arms' mean difference over the step has
    the sign of the score's. Its bets together are then no more favourable than one on that mean.
    A stratum that has run out gives gaps, and the steps end when those would be half the weight.
    """
    heaviest = [max(math.fsum(unit.values()) for unit in units) for units in strata]
    sizes = [most * len(units) for most, units in zip(heaviest, strata, strict=True)]
    total = math.fsum(sizes)
    shares, taken = [size / total for size in sizes], [0] * len(strata)
    while sum(shares[at] for at, units in enumerate(strata) if taken[at] < len(units)) > 1 / 2:
        size = max(_LEAST_STEP, len(strata), int(sum(taken) * _STEP_GROWTH))
        counts = [max(1, round(size * share)) for share in shares]
        step: list[Draw[Key]] = []
        most = max(map(truediv, shares, counts))
        for at, count in enumerate(counts):
            scale, units = shares[at] / count / most, strata[at][taken[at] : taken[at] + count]
            step += ({key: w / heaviest[at] * scale for key, w in u.items()} for u in units)
            step += [{None: scale}] * (count - len(units))
            taken[at] += count
        yield step


def scores_on(
    draws: Sequence[Draw[Key]], value_of: Callable[[Key], float | None], *, skips_gaps: bool
) -> Scores:
    """Values lie from 0 to 1, and a gap could be either end.

    With `skips_gaps`, a draw that is all gaps is left out. Among several strata that would shift
    their weights.
    """
    least, most = [], []
    for draw in draws:
        values = [(w, None if key is None else value_of(key)) for key, w in draw.items()]
        gaps = [weight for weight, value in values if value is None]
        known = sum(weight * value for weight, value in values if value)
        least.append(math.nan if skips_gaps and len(gaps) == len(values) else known)
        most.append(least[-1] + sum(gaps))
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
