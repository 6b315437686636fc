"""`evh compare --detect GAP`: how many items, or repeats, a gap needs."""

import random

import pytest
from sandbox import right
from scipy.stats import norm
from stories import CORRECT, ones, passes, ready

from evh.stats import Spread, detectable_gap, plan


def detect(box, gap):
    return box.json("compare", "a", "b", "--detect", gap)["detect"]


def said(box, gap):
    return " ".join(box.evh("compare", "a", "b", "--detect", gap).out.split())


def needed(variance, gap, alpha=0.05):
    reach = norm.isf(alpha / 2) * (variance + gap**2) ** 0.5 + norm.ppf(0.8) * variance**0.5
    return (reach / gap) ** 2


def test_one_pass_plans_items_from_how_much_the_arms_disagree(box):
    first = ones(70, 100)
    ready(box, CORRECT, {"a": {"correct": first}, "b": {"correct": first[10:] + first[:10]}})
    found = detect(box, 0.05)
    assert found["items"] == pytest.approx(needed(20 / 99, 0.05) + 20, abs=1)
    assert (found["repeats"], found["repeats_help"], found["clusters"]) == (None, None, None)
    assert detect(box, found["detectable"] + 1e-9)["items"] == 100
    assert f"takes about {found['items']} items" in said(box, 0.05)
    assert "with two passes of an arm, evh can tell" in said(box, 0.05)
    assert "are enough" in said(box, 0.2)
    assert box.json("compare", "a", "b")["detect"] is None


def test_repeats_are_offered_where_the_spread_is_between_passes(box):
    rng = random.Random(1)
    box.goal(200)
    for arm in "ab":
        passes(box, arm, *(right(110, 140) + rng.choices(["yes", "no"], k=60) for _ in range(2)))
    found = detect(box, 0.05)
    assert (found["items"] > 200, found["repeats"] in (3, 4, 5)) == (True, True)
    assert f"it takes {found['repeats']} passes of each arm" in said(box, 0.05)


def test_repeats_of_a_deterministic_arm_are_no_help(box):
    box.goal(40)
    passes(box, "a", right(30, 40), right(30, 40))
    box.answer("b", right(30, 40))
    found = detect(box, 0.05)
    assert found["items"] == pytest.approx(needed(0.05 * 0.95, 0.05) + 20, abs=1)
    assert (found["repeats"], found["repeats_help"]) == (None, False)
    assert "More passes would not do" in said(box, 0.05)


@pytest.mark.sweep
@pytest.mark.parametrize("gap", ["0", "-0.1", "nan", "inf", "1e-300", "5"])
def test_a_gap_that_cannot_be_is_refused(box, gap):
    ready(box, CORRECT, {"a": {"correct": ones(7, 10)}, "b": {"correct": ones(5, 10)}})
    assert box.error("compare", "a", "b", "--detect", gap)["code"] == "usage"


@pytest.mark.parametrize(
    ("keys", "values", "cause"),
    [("", [7], "share 1 item"), ("", [7, 8], "no spread"), ('aggregate = "p95"', [7, 8], "72")],
)
def test_with_nothing_to_work_from_there_is_no_plan(box, keys, values, cause):
    ready(box, CORRECT + keys, {arm: {"correct": values} for arm in "ab"})
    error = box.error("compare", "a", "b", "--detect", 2)
    assert error["code"] == "no-plan" and cause in error["message"] + error["fix"]


def test_uneven_clusters_take_more_items_than_even_ones():
    even, uneven = ([50] * 10, [320, *[20] * 9])
    plans = [plan(Spread(500, 0.3, cluster_sizes=sizes), 0.05) for sizes in (even, uneven)]
    assert plans[0].items == pytest.approx(needed(0.3, 0.05) + 50 * 1.96**2 / 2, abs=1)
    assert plans[1].items > plans[0].items + 100


def test_more_tests_and_few_clusters_take_more_items():
    assert plan(Spread(100, 4.0), 0.5, tests=10).items == pytest.approx(
        needed(4, 0.5, 0.005), abs=1
    )
    two_clusters = Spread(100, 0.01, cluster_sizes=[50, 50])
    assert (plan(two_clusters, 5), detectable_gap(two_clusters)) == ((300, None, 6), None)
