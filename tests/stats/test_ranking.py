import random
from itertools import permutations

import numpy as np
import pytest
from sandbox import needs_shared_data
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests
from swebench import LEADER, resolved

from evh.stats import aggregate_named
from evh.stats.ranking import are_linked, fitted_means, net_wins, rank_intervals


def with_gaps(rng, columns, share):
    return [{i: v for i, v in column.items() if rng.random() >= share} for column in columns]


@pytest.mark.parametrize("share", [0, 0.05, 0.6])
def test_the_fit_is_least_squares(share):
    rng = random.Random(1)
    full = [{str(item): rng.gauss(arm + item, 1) for item in range(30)} for arm in range(5)]
    columns = with_gaps(rng, full, share)
    items = sorted(set().union(*columns))
    cells = [(arm, item, v) for arm, column in enumerate(columns) for item, v in column.items()]
    design = [[*np.eye(5)[arm], *(item == each for each in items[1:])] for arm, item, _ in cells]
    effects = OLS([v for *_, v in cells], np.array(design, float)).fit().params
    assert fitted_means(columns) == pytest.approx(effects[:5] + effects[5:].sum() / len(items))


def test_arms_are_linked_by_way_of_others():
    first, last, between = {"a": 1}, {"b": 1}, {"a": 1, "b": 1}
    assert (are_linked([first, last]), are_linked([first, last, between])) == (False, True)


def test_wins_are_on_the_items_that_each_pair_shares():
    whole, skips = {"a": (2,), "b": (9,), "c": (9,)}, {"a": (3,)}
    assert net_wins(aggregate_named("median"), [whole, skips, whole]) == [-1, 2, -1]


def ranks_by_every_test(aggregate, columns, clusters):
    above, arms = {}, len(columns)
    for i, j in permutations(range(arms), 2):
        shared = [item for item in columns[i] if item in columns[j]]
        sides = ([columns[arm][item] for item in shared] for arm in (i, j))
        test = aggregate.paired(*sides, clusters and [clusters[item] for item in shared])
        above[i, j] = test.p / 2 if test.difference > 0 else 1
    for i in range(arms):
        others = [j for j in range(arms) if j != i]
        ps = [above[j, i] for j in others] + [above[i, j] for j in others]
        found = multipletests(ps, method="holm")[1] < 0.05
        yield 1 + sum(found[: arms - 1]), arms - sum(found[arms - 1 :])


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("passes", [1, 3])
@pytest.mark.sweep
def test_ranks_of_means_agree_with_holm_over_the_paired_tests(passes, clustered, gaps):
    rng, mean = np.random.default_rng(passes), aggregate_named("mean", "binary")
    scores = rng.binomial(passes, np.linspace(0.9, 0.3, 8)[:, None], (8, 120)) / passes
    columns = with_gaps(rng, [dict(enumerate(row)) for row in scores.tolist()], gaps)
    clusters = {item: str(item // 4) for item in range(120)} if clustered else None
    ranks = np.array(rank_intervals(mean, columns, clusters))
    off_by = abs(ranks - list(ranks_by_every_test(mean, columns, clusters)))
    is_exact = passes == 1 and not clustered
    assert off_by.max() <= (0 if is_exact else 1) and off_by.mean() < 0.25
    assert ranks[0][1] < 5 < ranks[-1][0]


@pytest.mark.parametrize("name", ["median", "p95", "f1", "macro_f1"])
def test_other_aggregates_tell_far_arms_apart_and_not_near_ones(name):
    rng, aggregate = random.Random(1), aggregate_named(name)

    def observation(quality, item):
        if aggregate.reads == "passes":
            return (rng.gauss(quality * 10, 1),)
        actual, other = ("true", "false") if item % 3 else ("false", "true")
        return ((actual if rng.random() < quality else other, actual),)

    columns = [{i: observation(q, i) for i in range(300)} for q in (0.9, 0.6, 0.6, 0.3)]
    assert rank_intervals(aggregate, columns) == [(1, 1), (2, 3), (2, 3), (4, 4)]


def test_rounding_separates_no_arms():
    columns = [dict.fromkeys(range(99), value) for value in (0.3, 0.1 + 0.2, 0.3)]
    assert rank_intervals(aggregate_named("mean"), columns) == [(1, 3)] * 3


@needs_shared_data
@pytest.mark.slow
def test_with_3_percent_gaps_a_top_arm_of_swebench_leads():
    rng, scores = random.Random(1), resolved()
    totals = {arm: sum(column.values()) for arm, column in scores.items()}
    by_fit, by_shared = [], []
    for _ in range(100):
        columns = with_gaps(rng, scores.values(), 0.03)
        shared = set(columns[0]).intersection(*columns)
        on_shared = [sum(column[item] for item in shared) for column in columns]
        by_fit.append(list(totals.values())[np.argmax(fitted_means(columns))])
        by_shared.append(list(totals.values())[np.argmax(on_shared)])
    rates = [leaders.count(totals[LEADER]) / 100 for leaders in (by_fit, by_shared)]
    print(f"\na best arm leads: {rates[0]} by the fit, {rates[1]} on shared items")
    assert rates[0] > 0.85 and rates[1] < 0.1
    assert min(by_fit) >= sorted(totals.values())[-5]
