from collections import Counter

import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS

from evh.stats import aggregate_named
from evh.stats.groups import GroupMean
from evh.stats.ranking import rank_intervals


def members(*groups):
    return [(f"g{g}", float(x)) for g, numbers in enumerate(groups) for x in numbers]


def mean_of(items, scale="any", **weights):
    return GroupMean(scale, Counter(group for group, _ in items), weights)


def test_two_groups_give_welchs_interval():
    rng = np.random.default_rng(1)
    x, y = rng.normal(3, 1, 7), rng.normal(5, 4, 30)
    items = members(x, y)
    aggregate = mean_of(items, g0=3)
    assert aggregate.value(items) == pytest.approx(0.75 * x.mean() + 0.25 * y.mean())
    welch = stats.ttest_ind(0.75 * x, -0.25 * y, equal_var=False).confidence_interval()
    assert aggregate.interval(items) == pytest.approx(tuple(welch))
    zeros = members(0 * x, 0 * y)
    assert aggregate.paired(items, zeros).ci == pytest.approx(tuple(welch))


def test_the_test_is_scipys_permutation_test():
    rng = np.random.default_rng(2)
    a, b = (members(rng.random(4) < p, rng.random(9) < p) for p in (0.8, 0.3))
    weights = np.array([2 / 3 / 4] * 4 + [1 / 3 / 9] * 9)
    moved = weights * [x - y for (_, x), (_, y) in zip(a, b, strict=True)]
    exact = stats.permutation_test([moved], np.sum, permutation_type="samples")
    found = mean_of(a, "binary", g0=2).paired(a, b)
    assert (found.difference, found.p) == pytest.approx((exact.statistic, exact.pvalue))


def test_a_group_without_items_leaves_no_value():
    aggregate = mean_of(members([1, 1], [0, 0]), "binary")
    assert aggregate.value(members([1, 1])) is None
    assert aggregate.interval(members([1, 1])) is None


def test_one_group_is_the_plain_mean():
    a, b, plain = [1, 0, 1, 1, 1], [0, 0, 1, 0, 1], aggregate_named("mean", "binary")
    aggregate = mean_of(members(a), "binary")
    assert aggregate.interval(members(a)) == plain.interval(a)
    assert aggregate.paired(members(a), members(b)) == plain.paired(a, b)


def test_groups_of_one_item_or_one_cluster_give_the_t_interval_of_their_means():
    numbers = [3.0, 5.0, 4.0, 9.0]
    expected = tuple(stats.ttest_1samp(numbers, 0).confidence_interval())
    items = members(*([x] for x in numbers))
    assert mean_of(items).interval(items) == pytest.approx(expected)
    items = members(*([x - 1, x + 1] for x in numbers))
    assert mean_of(items).interval(items, [g for g, _ in items]) == pytest.approx(expected)


def test_clusters_that_cross_equal_groups_agree_with_statsmodels():
    rng, clusters = np.random.default_rng(3), np.tile(np.repeat(np.arange(12), 2), 3)
    values = rng.normal(0, 1, 12)[clusters] + rng.normal(0, 1, 72)
    items = members(*values.reshape(3, 24))
    fit = OLS(values, np.ones(72)).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    ci = mean_of(items).interval(items, clusters.astype(str).tolist())
    assert ci == pytest.approx(fit.conf_int()[0])


@pytest.mark.parametrize("value", [0, 1])
def test_a_share_at_its_end_keeps_a_width_within_range(value):
    items = members([value] * 5, [value] * 40)
    aggregate = mean_of(items, "binary")
    low, high = aggregate.interval(items)
    assert 0 <= low < high - 0.1 < high <= 1
    low, high = aggregate.paired(items, items).ci
    assert low < -0.1 and high > 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "rates"),
    [
        ((5, 200), (0.9, 0.6)),
        ((1, 30, 30), (0.7, 0.5, 0.9)),
        ((20, 50, 100), (0.97, 0.95, 0.99)),
        ((3,) * 30, np.linspace(0.1, 0.9, 30)),
    ],
)
def test_intervals_cover_and_tests_keep_their_level(sizes, rates):
    rng, truth, trials = np.random.default_rng(4), np.mean(rates), 1000
    covered = covered_zero = alarms = 0
    for _ in range(trials):
        a, b = (
            members(*(rng.random(n) < p for n, p in zip(sizes, rates, strict=True))) for _ in "ab"
        )
        aggregate = mean_of(a, "binary")
        (low, high), paired = aggregate.interval(a), aggregate.paired(a, b)
        covered += low <= truth <= high
        covered_zero += paired.ci[0] <= 0 <= paired.ci[1]
        alarms += paired.p < 0.05
    assert min(covered, covered_zero) >= 0.93 * trials
    assert alarms <= 0.06 * trials


def test_ranks_follow_the_weighted_mean_with_and_without_gaps():
    small, large = members([1] * 20, [0] * 30 + [1] * 170), members([0] * 20, [1] * 200)
    columns = [dict(enumerate(arm)) for arm in (small, large)]
    aggregate = mean_of(small, "binary")
    assert rank_intervals(aggregate, columns) == [(1, 1), (2, 2)]
    assert aggregate.fitted(columns) == pytest.approx([0.925, 0.5])
    del columns[0][0]
    assert rank_intervals(aggregate, columns) == [(1, 1), (2, 2)]
    assert aggregate.fitted(columns) == pytest.approx([0.925, 0.5])
