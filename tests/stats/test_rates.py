"""Seeded simulations of how often the methods err. `pytest --all -s` prints each rate.

Unless a test says otherwise, an arm solves about 70% of the items, and 15% of them differ from
one pass to the next. `docs/statistics.md` quotes these rates.
"""

import numpy as np
import pytest

from evh.stats import Spread, aggregate_named, plan
from evh.stats.intervals import t_interval
from evh.stats.ranking import rank_intervals

pytestmark = pytest.mark.slow

BINARY = aggregate_named("mean", "binary")
CHANCES, SHARES = [0, 0.5, 1], [0.15, 0.3, 0.55]
TRUTH = 0.7


def rate(name, outcomes):
    found = np.mean(list(outcomes))
    print(f"\n{name}: {found:.3f}", end="")
    return found


def covers(ci, truth):
    return ci[0] <= truth <= ci[1]


def items(rng, n):
    """Each item's chance of being solved."""
    return rng.choice(CHANCES, n, p=SHARES)


def averaged(rng, chances, passes=1):
    return (rng.binomial(passes, chances) / passes).tolist()


def passages(rng, sizes, concentration=2):
    """The questions on a passage share a chance of being solved, drawn anew for each arm."""
    chances = rng.beta(TRUTH * concentration, (1 - TRUTH) * concentration, len(sizes))
    return averaged(rng, np.repeat(chances, sizes))


def labels(sizes):
    return [str(cluster) for cluster, size in enumerate(sizes) for _ in range(size)]


def test_clusters_restore_coverage_and_the_rate_of_false_alarms():
    rng, sizes = np.random.default_rng(1), [10] * 50
    pairs = [(passages(rng, sizes), passages(rng, sizes)) for _ in range(1000)]
    found = {}
    for name, clusters in ("independent", None), ("clustered", labels(sizes)):
        tests = [BINARY.paired(a, b, clusters) for a, b in pairs]
        found[name] = (
            rate(
                f"{name}, coverage", (covers(BINARY.interval(a, clusters), TRUTH) for a, _ in pairs)
            ),
            rate(f"{name}, coverage of a difference", (covers(test.ci, 0) for test in tests)),
            rate(f"{name}, false alarms", (test.p < 0.05 for test in tests)),
        )
    assert found["independent"] == pytest.approx((0.69, 0.68, 0.31), abs=0.04)
    assert found["clustered"] == pytest.approx((0.95, 0.95, 0.05), abs=0.02)


def test_few_uneven_clusters_are_covered():
    rng, sizes = np.random.default_rng(2), [231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1]
    intervals = (BINARY.interval(passages(rng, sizes, 10), labels(sizes)) for _ in range(1000))
    assert rate("12 uneven clusters, coverage", (covers(ci, TRUTH) for ci in intervals)) > 0.9


def test_a_median_of_clustered_items_is_covered():
    rng, median, clusters = np.random.default_rng(3), aggregate_named("median"), labels([5] * 20)
    values = np.repeat(rng.normal(0, 1, (150, 20)), 5, axis=1) + rng.normal(0, 0.5, (150, 100))
    intervals = (median.interval([(v,) for v in row], clusters) for row in values.tolist())
    assert rate("clustered median, coverage", (covers(ci, 0) for ci in intervals)) > 0.91


def test_a_median_of_one_pass_against_three_raises_few_false_alarms():
    rng, median = np.random.default_rng(4), aggregate_named("median")
    arms = (
        [list(map(median.observed, rng.normal(0, 1, (8, r)).tolist())) for r in (1, 3)]
        for _ in range(200)
    )
    assert (
        rate("1 pass against 3, false alarms", (median.paired(a, b).p < 0.05 for a, b in arms))
        < 0.07
    )


@pytest.mark.parametrize("n", [10, 30, 100])
def test_ratings_that_pile_up_at_one_end_are_covered(n):
    rng, levels, shares = np.random.default_rng(n), [0.2, 0.6, 0.9, 1], [0.05, 0.05, 0.2, 0.7]
    samples, truth = rng.choice(levels, (2000, n), p=shares).tolist(), np.dot(levels, shares)
    intervals = [aggregate_named("mean", "share").interval(sample) for sample in samples]
    assert all(0 <= low <= high <= 1 for low, high in intervals)
    plain = rate(f"{n} ratings, coverage of t", (covers(t_interval(s), truth) for s in samples))
    assert rate(f"{n} ratings, coverage", (covers(ci, truth) for ci in intervals)) >= max(
        plain, 0.87
    )


@pytest.mark.parametrize(("name", "truth"), [("pass@2", 0.775), ("pass^2", 0.625)])
def test_pass_at_k_has_no_bias_and_is_covered(name, truth):
    rng, aggregate = np.random.default_rng(5), aggregate_named(name, "binary")

    def arm(chances):
        return list(map(aggregate.observed, rng.binomial(1, chances, (4, 50)).T.tolist()))

    pairs = [(arm(chances), arm(chances)) for chances in (items(rng, 50) for _ in range(1000))]
    assert np.mean([aggregate.value(a) for a, _ in pairs]) == pytest.approx(truth, abs=0.005)
    assert (
        0.93
        < rate(f"{name}, coverage", (covers(aggregate.interval(a), truth) for a, _ in pairs))
        < 0.98
    )
    assert (
        rate(f"{name}, false alarms", (aggregate.paired(a, b).p < 0.05 for a, b in pairs)) < 0.055
    )


@pytest.mark.parametrize("passes", [1, 3])
def test_the_planned_items_find_the_gap_four_times_in_five(passes):
    rng, gap = np.random.default_rng(passes), 0.05

    def pair(n):
        chances = items(rng, n)
        return averaged(rng, chances, passes), averaged(rng, chances * (1 - gap / TRUTH), passes)

    variance = BINARY.variance(*pair(100_000))
    n = plan(Spread(100_000, variance, passes, variance, stepwise=True), gap).items
    assert n == pytest.approx({1: 612, 3: 210}[passes], rel=0.1)
    power = rate(
        f"{n} items by {passes}, power", (BINARY.paired(*pair(n)).p < 0.05 for _ in range(1500))
    )
    assert power == pytest.approx(0.8, abs=0.03)


def test_the_planned_clusters_find_the_gap_four_times_in_five():
    rng, gap = np.random.default_rng(6), 0.1

    def pair(clusters):
        sizes = [10] * clusters
        worse = np.array(passages(rng, sizes)) * rng.binomial(1, 1 - gap / TRUTH, 10 * clusters)
        return passages(rng, sizes), worse.tolist(), labels(sizes)

    spread = Spread(50_000, BINARY.variance(*pair(5000)), stepwise=True, cluster_sizes=[10] * 5000)
    needed = plan(spread, gap).clusters
    power = rate(
        f"{needed} clusters, power", (BINARY.paired(*pair(needed)).p < 0.05 for _ in range(600))
    )
    assert power == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("passes", [1, 3])
@pytest.mark.parametrize("step", [0, 0.02])
def test_rank_intervals_hold_the_true_rank(step, passes):
    """Arms that are exactly alike hold every rank between them, which is the hardest case."""
    rng, held = np.random.default_rng(passes), []
    for _ in range(300):
        chances = items(rng, 200)
        arms = [averaged(rng, chances * (1 - step * place), passes) for place in range(10)]
        ranks = rank_intervals(BINARY, [dict(enumerate(arm)) for arm in arms])
        held += [
            covers(rank, place) if step else rank == (1, 10) for place, rank in enumerate(ranks, 1)
        ]
    assert rate(f"ranks of 10 arms {step} apart by {passes}, coverage", held) > 0.95
