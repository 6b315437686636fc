"""Putting many arms in order: where some lack items, and with an interval for each one's rank."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import combinations, filterfalse, repeat
from math import copysign, dist, fsum, hypot, isclose, isnan, log, nan, sqrt
from operator import eq, sub
from typing import Any

from evh.stats.aggregate import Aggregate, Interval
from evh.stats.clusters import grouped
from evh.stats.distributions import ALPHA, mcnemar_p, normal_p, z_critical
from evh.stats.significance import NOISE, minus, sign_flip_p

Column = Mapping[str, Any]
"""One arm's observation of each item that it has."""
Lead = tuple[float, float]
"""A number with the sign of one arm's lead over another, and the two-sided p of that lead."""
PairTest = Callable[[int, int], Lead]
_MOST_ROUNDS = 1000
_MOST_COUNTED = 10
"""With more differences than this, counting every sign-flip for every pair takes too long."""


def are_linked(columns: Sequence[Column]) -> bool:
    """Whether shared items lead from every arm to every other, be it by way of a third."""
    reached, waiting = set(columns[0]), list(columns[1:])
    while waiting:
        near = [column for column in waiting if not reached.isdisjoint(column)]
        if not near:
            return False
        waiting = [column for column in waiting if reached.isdisjoint(column)]
        if waiting:
            reached.update(*near)
    return True


def fitted_means(columns: Sequence[Mapping[str, float]]) -> list[float]:
    """Each arm's mean over all items, by the least-squares fit of score = arm + item.

    Arm and item effects are averaged in turn. Only the gaps take part in that, as the sums over
    all the rest stay as they are.
    """
    items = set[str]().union(*columns)
    gaps = [items.difference(column) for column in columns]
    lacking = defaultdict(list)
    for arm, missed in enumerate(gaps):
        for item in missed:
            lacking[item].append(arm)
    arms, whole = len(columns), len(items) - len(lacking)
    totals = [fsum(column.values()) for column in columns]
    sums = {item: fsum(column.get(item, 0.0) for column in columns) for item in lacking}
    sum_of_whole = fsum([*totals, *(-each for each in sums.values())])
    fitted = [total / len(column) for total, column in zip(totals, columns, strict=True)]
    for _ in range(_MOST_ROUNDS):
        together = fsum(fitted)
        effects = {
            item: (sums[item] - together + fsum(map(fitted.__getitem__, without)))
            / (arms - len(without))
            for item, without in lacking.items()
        }
        all_effects = fsum([(sum_of_whole - whole * together) / arms, *effects.values()])
        before, fitted = (
            fitted,
            [
                (total - all_effects + fsum(map(effects.__getitem__, missed))) / len(column)
                + all_effects / len(items)
                for total, missed, column in zip(totals, gaps, columns, strict=True)
            ],
        )
        if dist(before, fitted) <= 1e-15 * hypot(*fitted):
            break
    return fitted


def net_wins(aggregate: Aggregate, columns: Sequence[Column]) -> list[float]:
    """For each arm, how many others it is above, less how many below, on the items they share."""
    own = [aggregate.value(list(column.values())) for column in columns]
    wins = [0.0] * len(columns)

    def value(arm: int, items: Sequence[str]) -> float | None:
        whole = len(items) == len(columns[arm])
        return own[arm] if whole else aggregate.value([columns[arm][item] for item in items])

    for one, other in combinations(range(len(columns)), 2):
        shared = [item for item in columns[one] if item in columns[other]]
        mine, theirs = value(one, shared), value(other, shared)
        if mine is not None and theirs is not None and (lead := minus(mine, theirs)):
            wins[one] += copysign(1, lead)
            wins[other] -= copysign(1, lead)
    return wins


def rank_intervals(
    aggregate: Aggregate,
    columns: Sequence[Column],
    clusters: Mapping[str, str] | None = None,
    known: Mapping[tuple[int, int], Lead] | None = None,
) -> list[tuple[int, int]]:
    """For each arm, the best and the worst rank that it may have, the highest value ranking 1.

    `known` holds the tests that were made already, by the arms' positions, the lower one first.
    """
    arms, known = len(columns), known or {}
    untested = arms * (arms - 1) // 2 > len(known)
    test = _pair_test(aggregate, columns, clusters) if untested else None
    found: list[list[tuple[float, bool]]] = [[] for _ in columns]
    for pair in combinations(range(arms), 2):
        lead, p = test(*pair) if test and pair not in known else known[pair]
        if lead and p < 2 * ALPHA:
            found[pair[0]].append((p / 2, lead > 0))
            found[pair[1]].append((p / 2, lead < 0))
    ranks = []
    for tests in found:  # Holm's steps, over the two one-sided tests against each other arm.
        best, worst = 1, arms
        for step, (p, is_above) in enumerate(sorted(tests)):
            if p * (2 * (arms - 1) - step) >= ALPHA:
                break
            best, worst = (best, worst - 1) if is_above else (best + 1, worst)
        ranks.append((best, worst))
    return ranks


def _pair_test(
    aggregate: Aggregate, columns: Sequence[Column], clusters: Mapping[str, str] | None
) -> PairTest:
    """The quickest test that suits the data: the pairs grow with the square of the arms."""
    items = list(columns[0])
    same_order = all(list(column) == items for column in columns[1:])
    if not same_order:
        items = sorted(set[str]().union(*columns))
    rows = []
    for column in columns:
        scores = aggregate.rank_scores(list(column.values()))
        if scores is None:
            return _test_by_differences(aggregate, columns, items, clusters)
        if not same_order:
            by_item = dict(zip(column, scores, strict=True))
            scores = [by_item.get(item, nan) for item in items]
        rows.append(scores)
    if clusters is None and all(map({0, 1, nan}.issuperset, rows)):
        return _test_by_bits(rows)
    labels = [clusters[item] for item in items] if clusters else None
    if labels and all(len(column) == len(items) for column in columns):
        rows, labels = [list(map(fsum, grouped(row, labels))) for row in rows], None
    return _test_by_sums([tuple(map(float, row)) for row in rows], labels)


def _test_by_bits(rows: Sequence[Sequence[float]]) -> PairTest:
    """McNemar's exact test, on one whole number that holds an arm's 1s and one for its 0s."""
    ones, zeros = (
        [int.from_bytes(bytes(map(eq, row, repeat(bit)))) for row in rows] for bit in (1, 0)
    )
    (hopeless, certain), p_of = _close_calls(len(rows)), cache(mcnemar_p)

    def test(i: int, j: int) -> Lead:
        wins, losses = (ones[i] & zeros[j]).bit_count(), (zeros[i] & ones[j]).bit_count()
        z = abs(wins - losses) / sqrt(wins + losses or 1)
        return wins - losses, 1.0 if z < hopeless else 0.0 if z > certain else p_of(wins, losses)

    return test


def _test_by_sums(rows: Sequence[tuple[float, ...]], labels: Sequence[str] | None) -> PairTest:
    """A gap is a NaN in its row."""
    totals = list(map(fsum, rows))
    rounding = [NOISE * max(map(abs, filterfalse(isnan, row))) for row in rows]
    hopeless, certain = _close_calls(len(rows))

    def test(i: int, j: int) -> Lead:
        lead, noise = totals[i] - totals[j], rounding[i] + rounding[j]
        if labels is None and not isnan(lead):
            spread = dist(rows[i], rows[j])
            if abs(lead) <= max(hopeless * spread, noise * len(rows[i])):
                return lead, 1.0
            if abs(lead) > certain * spread:
                return lead, 0.0
        return _sign_flip([d if abs(d) > noise else 0 for d in map(sub, rows[i], rows[j])], labels)

    return test


def _test_by_differences(
    aggregate: Aggregate,
    columns: Sequence[Column],
    items: Sequence[str],
    clusters: Mapping[str, str] | None,
) -> PairTest:
    rows = [list(map(column.get, items, repeat(()))) for column in columns]
    differences = aggregate.rank_differences(rows)
    labels = [clusters[item] for item in items] if clusters else None
    return lambda i, j: _sign_flip(differences(i, j), labels)


def _sign_flip(differences: Sequence[float], labels: Sequence[str] | None) -> Lead:
    """Exact where that is quick, and otherwise the normal tail, corrected for continuity."""
    totals = map(fsum, grouped(differences, labels)) if labels else differences
    differing = list(filter(None, totals))
    lead, spread, length = fsum(differing), hypot(*differing), sum(map(abs, differing))
    of_one_size = isclose(length, spread * sqrt(len(differing)))
    if of_one_size or len(differing) <= _MOST_COUNTED:
        gains, losses = [d for d in differing if d > 0], [-d for d in differing if d < 0]
        return lead, sign_flip_p(gains, losses)
    usual_size = spread * spread / length
    return lead, normal_p(max(0.0, abs(lead) - usual_size / 2) / spread)


def _close_calls(arms: int) -> Interval:
    """The range of z in which a pair's exact p can matter.

    Below it, p is well short of Holm's last step. Above it, Hoeffding's bound passes the first.
    """
    return 0.85 * z_critical(2 * ALPHA / arms), sqrt(2 * log(2 * (arms - 1) / ALPHA))
