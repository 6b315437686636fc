import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint

from evh.stats import aggregate_named, are_too_few
from evh.stats.clusters import cluster_error, grouped
from evh.stats.distributions import t_critical

MEAN, BINARY = aggregate_named("mean"), aggregate_named("mean", "binary")


def sample(sizes, seed=1):
    rng, clusters = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    values = rng.normal(0, 1, len(sizes))[clusters] + rng.normal(0, 1, len(clusters))
    return values, clusters.astype(str).tolist()


def robust(values, clusters):
    groups = np.array(clusters, int)
    return OLS(values, np.ones(len(values))).fit(
        cov_type="cluster", cov_kwds={"groups": groups}, use_t=True
    )


@pytest.mark.parametrize("df", [1.01, 1.5, 3.3, 11.7, 150.5, 199.9, 200.5])
def test_fractional_degrees_of_freedom(df):
    assert t_critical(df) == pytest.approx(stats.t.isf(0.025, df), rel=1e-9)


def test_equal_clusters_agree_with_statsmodels():
    (a, clusters), (b, _) = sample([6] * 15), sample([6] * 15, 2)
    assert MEAN.interval(a.tolist(), clusters) == pytest.approx(robust(a, clusters).conf_int()[0])
    ci = MEAN.paired(a.tolist(), b.tolist(), clusters).ci
    assert ci == pytest.approx(robust(a - b, clusters).conf_int()[0])


def test_a_share_is_wilson_at_the_effective_number_of_items():
    values, clusters = sample([10] * 20)
    solved = (values > 0) * 1.0
    n = solved.var() / robust(solved, clusters).bse[0] ** 2
    alpha = 2 * stats.norm.sf(stats.t.isf(0.025, 19))
    assert n < 150
    assert BINARY.interval(solved.tolist(), clusters) == pytest.approx(
        proportion_confint(solved.mean() * n, n, alpha, "wilson")
    )


def test_uneven_clusters_agree_with_the_matrix_form_of_cr2():
    values, clusters = sample([30, 9, 4, 4, 2, 1])
    n = len(values)
    residual_maker, columns = np.eye(n) - 1 / n, []
    for name in set(clusters):
        inside = np.array(clusters) == name
        roots, vectors = np.linalg.eigh(residual_maker[np.ix_(inside, inside)])
        columns.append(residual_maker[:, inside] @ (vectors / roots**0.5) @ vectors.sum(0) / n)
    weights = np.array(columns)
    roots = np.linalg.eigvalsh(weights @ weights.T)
    assert cluster_error(grouped(values.tolist(), clusters)) == pytest.approx(
        (((weights @ values) ** 2).sum(), roots.sum() ** 2 / (roots**2).sum())
    )


def test_the_test_flips_whole_clusters():
    (a, clusters), (b, _) = sample([7, 5, 5, 3, 3, 2, 1, 1]), sample([27], 5)
    totals = [sum(group) for group in grouped(a - b, clusters)]
    expected = stats.permutation_test((totals,), np.sum, permutation_type="samples").pvalue
    result = MEAN.paired(a.tolist(), b.tolist(), clusters)
    assert (result.n, result.higher, result.p) == (27, sum(a > b), pytest.approx(expected))


@pytest.mark.parametrize("name", ["mean", "pass^1", "f1", "macro_f1"])
def test_winning_every_item_of_five_clusters_could_be_chance(name):
    aggregate, clusters = aggregate_named(name, "binary"), [str(n // 40) for n in range(200)]
    good, bad = [aggregate.observed([1])], [aggregate.observed([0])]
    if aggregate.reads == "classes":
        good, bad = [(("true", "true"),)], [(("false", "true"),)]
    assert aggregate.paired(good * 200, bad * 200).p < 1e-6
    assert aggregate.paired(good * 200, bad * 200, clusters).p == pytest.approx(2 / 2**5)
    assert aggregate.interval(good * 200, ["one"] * 200) is None
    assert aggregate.paired(good * 200, bad * 200, ["one"] * 200)[-2:] == (None, 1)


def test_a_median_swaps_whole_clusters():
    (a, clusters), median = sample([9] * 6), aggregate_named("median")
    b = a - 1

    def gap(signs):
        swapped = np.repeat(signs, 9) < 0
        return np.median(np.where(swapped, b, a)) - np.median(np.where(swapped, a, b))

    expected = stats.permutation_test((np.ones(6),), gap, permutation_type="samples").pvalue
    result = median.paired([(v,) for v in a], [(v,) for v in b], clusters)
    assert result.p == pytest.approx(expected)


def test_agreement_on_every_cluster_is_no_certainty():
    ones, clusters = [1] * 200, [str(n // 10) for n in range(200)]
    assert BINARY.interval(ones, clusters) == pytest.approx((0.82, 1), abs=0.005)
    assert BINARY.paired(ones, ones, clusters).ci == pytest.approx((-0.105, 0.105), abs=0.001)


def test_too_few_is_by_number_by_evenness_and_by_the_tests_made():
    assert [are_too_few([10] * count) for count in (1, 5, 6)] == [True, True, False]
    assert [are_too_few([10] * 12, tests) for tests in (100, 133)] == [False, True]
    assert are_too_few([500, 100, *[1] * 20])
