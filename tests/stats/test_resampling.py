import random
from functools import partial
from random import Random

import numpy as np
import pytest
from scipy import stats
from scipy.stats import poisson
from sklearn import metrics

from evh.stats import Paired, aggregate_named, draws, smallest_gap

QUANTILES = [("median", 0.5), ("p95", 0.95)]
SCIKIT = {
    "precision": partial(metrics.precision_score, labels=["true"]),
    "recall": partial(metrics.recall_score, labels=["true"]),
    "f1": partial(metrics.f1_score, labels=["true"]),
    "macro_f1": metrics.f1_score,
}


def classified(rng, n, passes=1):
    names = ["true", "false", "other"]
    return [
        tuple(
            (actual if rng.random() < 0.5 else rng.choice(names), actual)
            for _ in range(rng.randint(1, passes))
        )
        for actual in (names[index % 3] for index in range(n))
    ]


def calls(values):
    """Each value as an item of one pass."""
    return [(float(value),) for value in values]


def assert_near(ci, expected):
    assert ci == pytest.approx(tuple(expected), abs=0.15 * (expected[1] - expected[0]))


def assert_agrees_with_scipy(a, b, statistic, of, data):
    def gap(x, y, axis):
        return of(x, axis=axis) - of(y, axis=axis)

    bootstrap = partial(stats.bootstrap, method="percentile", n_resamples=3000, rng=1)
    test = stats.permutation_test(data, gap, permutation_type="samples", n_resamples=3000, rng=1)
    result = statistic.paired(a, b)
    assert result.difference == pytest.approx(test.statistic)
    assert result.p == pytest.approx(test.pvalue, abs=0.05)
    assert_near(result.ci, bootstrap(data, gap, paired=True).confidence_interval)
    assert_near(statistic.interval(a), bootstrap(data[:1], of).confidence_interval)


@pytest.mark.parametrize("aggregate", SCIKIT)
def test_class_values(aggregate):
    items = classified(random.Random(1), 80, passes=3)
    rows = [(actual, predicted, 1 / len(item)) for item in items for predicted, actual in item]
    actual, predicted, weights = zip(*rows, strict=True)
    expected = SCIKIT[aggregate](actual, predicted, sample_weight=weights, average="macro")
    assert aggregate_named(aggregate).value(items) == pytest.approx(expected)


def test_undefined_is_not_zero():
    silent, right = [(("no", "yes"),)] * 3, [(("yes", "yes"),)] * 3
    precision = aggregate_named("precision", positive="yes")
    assert precision.value(silent) is precision.interval(silent) is None
    assert aggregate_named("recall", positive="yes").value(silent) == 0
    assert precision.paired(silent, right) == Paired(3, 0, 3, None, None, 1.0)


@pytest.mark.parametrize(("aggregate", "share"), QUANTILES)
@pytest.mark.sweep
def test_quantiles(aggregate, share):
    rng, statistic = np.random.default_rng(1), aggregate_named(aggregate)
    for n in 1, 2, 7, 100_000:
        values = rng.exponential(1, n).tolist()
        assert statistic.value(calls(values)) == pytest.approx(np.quantile(values, share))
    data = rng.normal(0, 1, 600) + rng.normal(0, 0.5, (2, 600))
    assert_agrees_with_scipy(
        *map(calls, data), statistic, partial(np.quantile, q=share), tuple(data)
    )


@pytest.mark.sweep
@pytest.mark.parametrize(("aggregate", "share"), QUANTILES)
def test_quantiles_are_over_all_calls_and_whole_items_are_drawn(aggregate, share):
    rng, statistic = np.random.default_rng(2), aggregate_named(aggregate)
    data = rng.normal(0, 1, (300, 1)) + rng.normal(0, 0.3, (300, 3))
    items = list(map(statistic.observed, data.tolist()))
    assert statistic.value(items) == pytest.approx(np.quantile(data, share))
    drawn = [np.quantile(data[rng.integers(0, 300, 300)], share) for _ in range(1000)]
    assert_near(statistic.interval(items), np.quantile(drawn, [0.025, 0.975]))


@pytest.mark.parametrize("size", [1, 3, 50])
def test_a_weighted_quantile_counts_each_unit_so_often(size):
    rng, p95 = np.random.default_rng(size), aggregate_named("p95")
    data = rng.integers(0, 40, (6, size))
    weighted = p95.weighted(list(map(p95.observed, data.tolist())))
    drawn = rng.integers(1, 4, (20, 6)) * [1, 0, 1, 1, 1, 1]
    expected = [np.quantile(np.repeat(data, counts, axis=0), 0.95) for counts in drawn]
    assert weighted(drawn.T.astype(np.int32)) == pytest.approx(expected)
    assert weighted(np.zeros((6, 1), np.int32)) == [None]


@pytest.mark.parametrize("steps", [1, 1_000_000])
def test_draws_are_those_of_pythons_own_generator(steps):
    counts = [1, 1, 2, 32, 33, 100, 5000]
    coins = Random(draws.SEED).getrandbits
    tossed = np.hstack(list(draws.heads(counts, 500, steps))).T
    assert tossed.tolist() == [[coins(n).bit_count() for n in counts] for _ in range(500)]
    uniform = Random(draws.SEED).random
    shares = [[uniform() for _ in counts] for _ in range(500)]
    drawn = np.hstack(list(draws.resamples(counts, 500, steps))).T
    assert (drawn == poisson.ppf(shares, counts)).all()


@pytest.mark.parametrize(("aggregate", "fewest"), [("median", 6), ("p95", 72)])
def test_a_quantile_has_no_interval_until_the_items_can_bound_it(aggregate, fewest):
    statistic = aggregate_named(aggregate)
    enough, short = calls(range(fewest)), [(1.0, 2.0, 3.0)] * (fewest - 1)
    assert statistic.interval(enough) is not None
    assert statistic.interval(short) is statistic.paired(short, enough[1:]).ci is None


def test_f1():
    def f1(codes, axis):  # 2 for predicted positive, plus 1 for actually so.
        return 2 * (codes == 3).sum(axis) / (codes // 2 + codes % 2).sum(axis)

    rng = random.Random(2)
    arms = classified(rng, 300), classified(rng, 300)
    data = tuple(np.array([2 * (p == "true") + (a == "true") for ((p, a),) in x]) for x in arms)
    assert_agrees_with_scipy(*arms, aggregate_named("f1"), f1, data)


def test_few_items_are_tested_exactly():
    a, b = np.random.default_rng(3).normal([[1], [0]], 1, (2, 9)).tolist()
    expected = stats.permutation_test(
        (a, b), lambda x, y: np.median(x) - np.median(y), permutation_type="samples"
    )
    assert aggregate_named("median").paired(calls(a), calls(b)).p == pytest.approx(expected.pvalue)


def test_one_item_and_no_variance():
    median = aggregate_named("median")
    assert median.interval(calls([1])) is None
    assert median.paired(calls([3]), calls([1])) == Paired(1, 1, 0, 2.0, None, 1.0)
    assert median.paired(calls([1] * 9), calls([1] * 9)) == Paired(9, 0, 0, 0.0, (0.0, 0.0), 1.0)


@pytest.mark.slow
def test_a_clear_gap_survives_many_comparisons():
    weak, f1 = classified(random.Random(1), 100_000), aggregate_named("f1")
    result = f1.paired([((actual, actual),) for ((_, actual),) in weak], weak)
    assert result.p < 0.05 / 1000
    assert 0 < smallest_gap(result, f1) < smallest_gap(result, f1, 1000) < result.ci[0]


@pytest.mark.parametrize("aggregate", ["mean", "median", "p95", *sorted(SCIKIT)])
@pytest.mark.parametrize("n", [6, 80])
@pytest.mark.sweep
def test_order_is_irrelevant_and_swapping_mirrors(aggregate, n):
    rng, statistic = random.Random(n), aggregate_named(aggregate)
    if aggregate in SCIKIT:
        a, b = classified(rng, n, passes=2), classified(rng, n, passes=2)
    else:
        a, b = ([statistic.observed([rng.random()]) for _ in range(n)] for _ in range(2))
    result = statistic.paired(a, b)
    assert statistic.paired(a[::-1], b[::-1]) == result
    assert statistic.interval(a[::-1]) == statistic.interval(a)
    _, higher, lower, difference, ci, p = result
    assert (ci is None) == (aggregate == "p95" and n == 6)
    mirrored = ci and (-ci[1], -ci[0])
    assert statistic.paired(b, a) == Paired(n, lower, higher, -difference, mirrored, p)
