import random
from itertools import combinations

import numpy as np
import pytest
from sandbox import needs_shared_data
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint
from swebench import LEADER, resolved

from evh.stats import (
    Paired,
    aggregate_named,
    holm,
    items_to_settle,
    smallest_gap,
)

MEAN, BINARY = aggregate_named("mean"), aggregate_named("mean", "binary")


def close(expected, rel=1e-8):
    return pytest.approx(expected, rel=rel, abs=0)


def arms(wins, losses, ties=0):
    return [1.0] * wins + [0.0] * (losses + ties), [0.0] * wins + [1.0] * losses + [0.0] * ties


def test_no_item_and_one_item():
    assert MEAN.value([]) is BINARY.interval([]) is MEAN.interval([2.0]) is None
    assert MEAN.paired([], []) == Paired(0, 0, 0, None, None, 1.0)
    assert MEAN.paired([3.0], [1.0]) == Paired(1, 1, 0, 2.0, None, 1.0)


def test_no_variance():
    assert MEAN.interval([2.0] * 5) == (2.0, 2.0)
    assert MEAN.paired([2.0] * 5, [1.0] * 5) == Paired(5, 5, 0, 1.0, (1.0, 1.0), 0.0625)


@pytest.mark.parametrize(("k", "n"), [(0, 1), (1, 1), (0, 9), (9, 9), (396, 500), (7, 100_000)])
def test_wilson(k, n):
    expected = proportion_confint(k, n, method="wilson")
    assert BINARY.interval([1.0] * k + [0.0] * (n - k)) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("n", [2, 3, 4, 5, 30, 199, 200, 201, 100_000])
def test_t_intervals(n):
    a, b = np.random.default_rng(n).normal(5, 2, (2, n)).tolist()
    assert MEAN.value(a) == close(np.mean(a))
    assert MEAN.interval(a) == close(tuple(stats.ttest_1samp(a, 0).confidence_interval()))
    assert MEAN.paired(a, b).ci == close(tuple(stats.ttest_rel(a, b).confidence_interval()))


def test_mcnemar_and_agresti_min():
    rng = random.Random(1)
    cases = [[rng.randrange(1, 10 ** rng.randint(1, 3)) for _ in range(3)] for _ in range(100)]
    for wins, losses, ties in [*cases, (25_400, 24_600, 50_000), (900, 0, 0), (0, 0, 9), (1, 0, 0)]:
        result = BINARY.paired(*arms(wins, losses, ties))
        expected = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
        assert (result.higher, result.lower, result.p) == (wins, losses, close(expected))
        b, c, n = wins + 0.5, losses + 0.5, wins + losses + ties + 2
        wald = stats.norm.interval(0.95, (b - c) / n, np.sqrt(b + c - (b - c) ** 2 / n) / n)
        assert result.ci == close(tuple(np.clip(wald, -1, 1)))


def test_a_share_stays_from_0_to_1_and_an_amount_above_0():
    share, amount = aggregate_named("mean", "share"), aggregate_named("mean", "amount")
    ratings, costs = [1, 1, 1, 1, 0.5], [0.001] * 9 + [3]
    assert MEAN.interval(ratings)[1] > 1 and MEAN.interval(costs)[0] < 0
    as_telling = 5 * (5 * 0.9 * 0.1 + 1) / (0.2 + 1)
    wilson = proportion_confint(0.9 * as_telling, as_telling, method="wilson")
    assert share.interval(ratings) == close(wilson)
    assert amount.interval(costs) == (0, MEAN.interval(costs)[1])
    assert share.paired([1, 0.9], [0, 0.5]).ci == (-1, 1)
    assert share.interval([0.4, 0.5, 0.6]) == MEAN.interval([0.4, 0.5, 0.6])


@pytest.mark.parametrize("k", [1, 2, 5])
def test_pass_at_k_is_the_share_of_the_ways_to_pick_k_passes(k):
    rng = random.Random(k)
    items = [tuple(sorted(rng.choices([0, 1], k=rng.randint(k, 8)))) for _ in range(30)]
    for sign, succeeds in ("@", any), ("^", all):
        shares = [np.mean(list(map(succeeds, combinations(item, k)))) for item in items]
        assert aggregate_named(f"pass{sign}{k}", "binary").numbers(items) == close(shares)


def test_pass_at_k_of_just_k_passes_is_a_count():
    items, solved = [(0, 1)] * 7 + [(0, 0)] * 3, [1] * 7 + [0] * 3
    of_two = aggregate_named("pass@2", "binary")
    assert (of_two.hits(items), of_two.interval(items)) == (7, close(BINARY.interval(solved)))
    assert of_two.paired(items, [(0, 0)] * 10) == BINARY.paired(solved, [0] * 10)


def test_published_p():
    assert BINARY.paired(*arms(209, 152)).p == close(0.003151, rel=2e-4)


@pytest.mark.parametrize("steps", [3, 10, 10**9])
def test_exact_sign_flip(steps):
    rng = np.random.default_rng(steps)
    for n in range(2, 13):
        a, b = rng.integers(0, steps + 1, (2, n))
        expected = stats.permutation_test((a - b,), np.sum, permutation_type="samples").pvalue
        noisy = (1 - (steps - b) / steps).tolist()
        result = MEAN.paired((a / steps).tolist(), noisy)
        assert (result.higher, result.lower, result.p) == (sum(a > b), sum(a < b), close(expected))


def test_few_sizes_stay_exact_far_into_the_tail():
    differences = [1 / 3] * 150 + [2 / 3 - 1] * 30 + [2 / 3] * 60 + [1 / 3 - 1] * 10
    twos = np.arange(26)
    tail = stats.binom.pmf(twos, 70, 0.5) @ stats.binom.cdf(50 - 2 * twos, 180, 0.5)
    assert BINARY.paired(differences, [0.0] * 250).p == close(2 * tail)


@pytest.mark.parametrize("n", [60, 100_000])
def test_normal_approximation(n):
    d = np.random.default_rng(n).normal(0.03, 1, n)
    expected = 2 * stats.norm.sf(abs(d.sum()) / np.linalg.norm(d))
    assert MEAN.paired(d.tolist(), [0.0] * n).p == close(expected)


def test_holm():
    ps = [*(np.random.default_rng(1).random(30) ** 5).tolist(), 0.001, 0.001, 1.0]
    assert holm(ps) == close(multipletests(ps, method="holm")[1].tolist())
    assert holm([]) == []


@pytest.mark.parametrize("comparisons", [1, 133])
@pytest.mark.parametrize("differing", [20, 61, 500])
def test_smallest_gap_is_the_first_that_shows(differing, comparisons):
    wins = next(
        wins
        for wins in range(differing // 2, differing + 1)
        if stats.binomtest(wins, differing).pvalue < 0.05 / comparisons
    )
    result = BINARY.paired(*arms(differing - 9, 9, 500 - differing))
    assert smallest_gap(result, BINARY, comparisons) == close((2 * wins - differing) / 500)


def test_smallest_gap_with_little_to_go_on():
    assert smallest_gap(BINARY.paired(*arms(5, 0)), BINARY) is None
    assert smallest_gap(BINARY.paired(*arms(0, 0, 50)), BINARY) == 6 / 50


def test_smallest_gap_of_numbers_is_near_the_intervals_reach():
    result = MEAN.paired(*np.random.default_rng(1).normal(0, 9, (2, 2000)).tolist())
    assert smallest_gap(result, MEAN) == close(result.ci[1] - result.difference, rel=0.05)


def test_items_to_settle():
    result = BINARY.paired(*arms(12, 10, 78))
    times = items_to_settle(result, None) / 100
    for share, settled in (0.8, False), (1.2, True):
        grown = arms(*(round(count * times * share) for count in (12, 10, 78)))
        assert (BINARY.paired(*grown).ci[0] > 0) == settled
    assert items_to_settle(result, 0.01) == items_to_settle(result, None)
    assert items_to_settle(result, 0.08) == close(230, rel=0.05)
    assert items_to_settle(BINARY.paired(*arms(5, 5)), None) is None


def test_items_to_settle_without_disagreement():
    n = items_to_settle(BINARY.paired(*arms(0, 0, 20)), 0.02)
    assert BINARY.paired(*arms(0, 0, n)).ci[1] < 0.02 < BINARY.paired(*arms(0, 0, n - 1)).ci[1]


@needs_shared_data
def test_swebench_contenders():
    scores = {arm: list(column.values()) for arm, column in resolved().items()}
    leader = scores.pop(LEADER)
    assert BINARY.interval(leader) == pytest.approx((0.7543, 0.8253), abs=5e-5)
    ps = [BINARY.paired(other, leader).p for other in scores.values()]
    assert (sum(p >= 0.05 for p in ps), sum(p >= 0.05 for p in holm(ps))) == (7, 14)
