"""The betting rule keeps the best arm, however the items are weighted, clustered or missing."""

import random

import pytest

from evh.stats import racing


def singles(items, weight=1):
    return [{item: weight / len(items)} for item in items]


def race(strata, values, counting=None):
    """The arms that are dropped, each with the draws that it saw."""
    left, gone, seen, skips = list(values), {}, 0, len(strata) == 1
    bets = racing.Bets(left, left)
    for draws in racing.steps_from(strata):
        bets.settle(
            {arm: racing.scores_on(draws, values[arm].get, skips_gaps=skips) for arm in left}
        )
        seen += len(draws)
        gone |= dict.fromkeys(bets.losers(left, counting or values), seen)
        left = [arm for arm in left if arm not in gone]
    return gone


def answers(chance, rate, hardness):
    """Items are easy or hard for all arms alike, and 30% of answers are the arm's own."""
    return {
        item: float((chance.random() if chance.random() < 0.3 else hard) < rate)
        for item, hard in hardness.items()
    }


def test_the_threshold_is_that_of_the_formula():
    def wealth(wins):
        return sum((1 + stake) ** wins for stake in (0.1, 0.2, 0.4, 0.6, 0.8)) / 5

    assert wealth(6) < 20 < wealth(7)
    for wins, others, expected in ((6, [], {}), (7, [], {"b": "a"}), (7, ["c"], {})):
        bets = racing.Bets(["a", "b", *others], ["b"])
        high, low = (racing.Scores([v] * wins, [v] * wins) for v in (1, 0))
        bets.settle({"a": high, "b": low} | dict.fromkeys(others, low))
        assert bets.losers(["a", "b", *others], ["a", "b", *others]) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "rates", [[0.7, 0.7], [0.7] * 5, [0.7, 0.69, 0.69, 0.68, 0.68, 0.67]], ids=str
)
def test_among_close_arms_the_best_is_dropped_at_most_one_time_in_twenty(rates):
    chance, trials, items = random.Random(18), 600, range(400)
    lost = 0
    for _ in range(trials):
        hardness = {item: chance.random() for item in items}
        values = {str(n): answers(chance, rate, hardness) for n, rate in enumerate(rates)}
        lost += "0" in race([singles(items)], values)
    print(f"{rates}: the best is dropped in {lost / trials:.1%}")
    assert lost / trials <= 0.05


@pytest.mark.slow
def test_the_best_on_weighted_strata_is_kept_though_it_loses_most_items():
    chance, small, large = random.Random(1), range(60), range(100, 700)
    lost = 0
    for _ in range(300):
        best = {i: float(chance.random() < (0.9 if i in small else 0.4)) for i in (*small, *large)}
        other = {i: float(chance.random() < (0.5 if i in small else 0.8)) for i in best}
        lost += "best" in race([singles(small), singles(large)], {"best": best, "other": other})
    assert lost / 300 <= 0.05
    assert "best" in race([singles(chance.sample(list(best), 660))], {"best": best, "other": other})


def test_clusters_that_move_together_are_one_draw_each():
    chance, lost = random.Random(2), {"clusters": 0, "items": 0}
    clusters = [{(c, n): 1 / 600 for n in range(20)} for c in range(30)]
    for _ in range(60):
        luck = {(arm, c): float(chance.random() < 0.5) for arm in "ab" for c in range(30)}
        values = {arm: {key: luck[arm, key[0]] for c in clusters for key in c} for arm in "ab"}
        lost["clusters"] += "a" in race([clusters], values)
        lost["items"] += "a" in race([singles(chance.sample(list(values["a"]), 600))], values)
    assert lost["clusters"] <= 3 < lost["items"]


def test_every_step_has_each_stratum_at_its_weight_and_no_item_comes_twice():
    parts = [range(3000), range(5000, 9000), range(-90, 0)]
    steps = list(racing.steps_from(list(map(singles, parts, [3, 1, 0.01]))))
    items = [item for step in steps for draw in step for item in draw if item is not None]
    assert len(set(items)) == len(items) > 3000
    for step in steps[:-1]:
        drawn = [pair for draw in step for pair in draw.items()]
        weights = [sum(weight for item, weight in drawn if item in part) for part in parts]
        assert [each / weights[1] for each in weights] == pytest.approx([3, 1, 0.01])
        assert max(sum(draw.values()) for draw in step) == pytest.approx(1)


def test_a_stratum_that_has_run_out_counts_against_the_rival():
    small, large = range(1), range(10, 410)
    strata = [singles(small), singles(large, 4)]
    hidden = {"a": dict.fromkeys(large, 0.2) | {0: 0.0}, "b": dict.fromkeys(large, 0.0) | {0: 1.0}}
    assert "b" not in race(strata, hidden)
    assert "b" in race(strata, hidden | {"a": dict.fromkeys(large, 0.5) | {0: 0.0}})


def test_a_gap_is_never_evidence():
    items = range(200)
    perfect = dict.fromkeys(items, 1.0)
    assert race([singles(items)], {"a": perfect, "b": {}}) == {}
    halves = [singles(items[:100]), singles(items[100:])]
    assert race(halves, {"a": perfect, "b": dict.fromkeys(items[:100], 1.0)}) == {}


def test_only_rivals_that_count_give_evidence():
    items = range(100)
    values = {"a": dict.fromkeys(items, 1.0), "b": dict.fromkeys(items, 0.0)}
    assert race([singles(items)], values) == {"b": 8}
    assert race([singles(items)], values, counting=["b"]) == {}


def test_one_arm_always_stays():
    bets, (high, low) = racing.Bets("abc", "abc"), (racing.Scores([v] * 9, [v] * 9) for v in (1, 0))
    for winner, loser in ("ab", "ab", "bc", "bc", "ca"):
        bets.settle({winner: high, loser: low})
    assert bets.losers("abc", "abc") == {"b": "a", "c": "b"}
