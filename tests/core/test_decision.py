"""Who is eligible, who leads, who contends and who is recommended."""

import pytest
from sandbox import arms_of, codes, values_of
from stories import CORRECT, ones, ready

COST = '[[axis]]\nmeasure = "cost_usd"\n'


def correct(**arms):
    return {arm: {"correct": values} for arm, values in arms.items()}


def decided(view):
    return [view["decision"][part] for part in ("leader", "contenders", "recommendation")]


@pytest.mark.parametrize(
    ("keys", "order"),
    [
        ("", ["b", "c", "a"]),
        ('better = "higher"', ["b", "c", "a"]),
        ('better = "lower"', ["a", "b", "c"]),
    ],
)
def test_arms_are_sorted_best_first_and_a_tie_goes_to_the_first_name(box, keys, order):
    view = ready(box, CORRECT + keys, correct(c=ones(7, 10), b=ones(7, 10)[::-1], a=ones(5, 10)))
    assert (list(arms_of(view)), view["decision"]["leader"]) == (order, order[0])


def test_the_first_axis_decides_unless_another_says_that_it_does(box):
    arms = {
        "good": {"correct": [1, 1], "cost_usd": [2, 2]},
        "cheap": {"correct": [1, 0], "cost_usd": [1, 1]},
    }
    assert ready(box, CORRECT + COST, arms)["decision"]["leader"] == "good"
    box.edit("data/goals/g.toml", COST, f"{COST}decides = true\n")
    assert (box.view()["decides"], box.view()["decision"]["leader"]) == ("cost_usd", "cheap")


def test_an_arm_outside_a_limit_does_not_lead_and_one_on_it_does(box):
    arms = {
        name: {"correct": ones(count, 10), "cost_usd": [cost] * 10}
        for name, count, cost in (("dear", 9, 0.31), ("just", 8, 0.1 + 0.2), ("cheap", 1, 0.1))
    }
    view = ready(box, f"{CORRECT}{COST}limit = 0.3", arms)
    assert [(arm["arm"], arm["within_limits"], arm["eligible"]) for arm in view["arms"]] == [
        ("just", True, True),
        ("cheap", True, True),
        ("dear", False, False),
    ]
    assert "Ruled out: dear (cost_usd is over its limit of 0.3)." in box.evh("goals").out


@pytest.mark.parametrize(("limit", "eligible"), [("", True), ("limit = 5", False)])
def test_coverage_counts_on_deciding_and_limiting_axes_only(box, limit, eligible):
    arms = {
        "a": {"correct": [1] * 19 + [None], "cost_usd": [1] * 10 + [None] * 10},
        "b": {"correct": [1] * 18 + [None] * 2, "cost_usd": [1] * 20},
        "c": {"correct": ones(5, 20), "cost_usd": [1] * 20},
    }
    view = ready(box, CORRECT + COST + limit, arms)
    assert {arm["arm"]: arm["eligible"] for arm in view["arms"]} == {
        "a": eligible,
        "b": False,
        "c": True,
    }


def test_the_leader_is_best_on_the_items_that_all_eligible_arms_have(box):
    arms = correct(easy=[*ones(7, 8), None, None], whole=ones(8, 10))
    view = ready(box, f"min_coverage = 0.8\n{CORRECT}", arms)
    assert values_of(view) == {"whole": 0.8, "easy": 0.875}
    assert (view["decision"]["leader"], view["decision"]["n"]) == ("whole", 8)
    assert "Some arms have gaps" in box.evh("goals").out


def test_with_no_eligible_arm_there_is_no_decision(box):
    view = ready(box, f"{CORRECT}limit = 0.9", correct(a=ones(8, 10)))
    assert decided(view) == [None, [], None]
    assert "No decision: no arm is eligible." in box.evh("goals").out


def test_contenders_are_holm_corrected_and_the_rest_are_not_called_worse(box):
    arms = correct(top=ones(30, 30), near=ones(24, 30), next=ones(24, 30), far=ones(10, 30))
    view = ready(box, CORRECT, arms)
    assert decided(view) == ["top", ["near", "next"], "top"]
    test = arms_of(view)["near"]["vs_leader"]
    assert [test[key] for key in ("wins", "losses", "p", "p_holm")] == [0, 6, 2 / 2**6, 4 / 2**6]
    assert view["decision"]["smallest_gap"] == pytest.approx(7 / 30)
    said = " ".join(box.evh("goals").out.split())
    assert "not separated from 2 contenders: near, next" in said
    assert "a gap of about 0.233" in said
    assert "worse" not in said


@pytest.mark.parametrize(
    ("cheap", "cost", "keys", "recommended", "unsettled"),
    [
        (ones(90, 100)[::-1], 1, "", "cheap", False),
        (ones(89, 100), 1, "", "best", True),
        (ones(89, 100), 1, "margin = 0.01", "best", True),
        (ones(89, 100), 1, "margin = 0.05", "cheap", False),
        (ones(89, 100), 3, "margin = 0.05", "best", False),
        (ones(89, 100), None, "margin = 0.05", "best", False),
        (ones(80, 100), 1, "margin = 0.5", "best", False),
    ],
    ids=["tie", "no margin", "narrow", "within", "dearer", "unknown cost", "no contender"],
)
@pytest.mark.sweep
def test_a_cheaper_contender_is_recommended_only_on_evidence(
    box, cheap, cost, keys, recommended, unsettled
):
    arms = {
        "best": {"correct": ones(90, 100), "cost_usd": [2] * 100},
        "cheap": {"correct": cheap, "cost_usd": [cost] * 100},
    }
    decision = ready(box, f"{CORRECT}{keys}\n{COST}", arms)["decision"]
    assert (decision["leader"], decision["recommendation"]) == ("best", recommended)
    assert bool(decision["unsettled"]) is unsettled
    if unsettled:
        assert (decision["unsettled"]["arm"], decision["unsettled"]["items_needed"] > 100) == (
            "cheap",
            True,
        )


def test_the_remaining_axes_are_taken_in_order(box):
    arms = {
        name: {"correct": [1, 0], "cost_usd": [cost] * 2, "seconds": [seconds] * 2}
        for name, cost, seconds in (
            ("a", 2, 5),
            ("fast", 3, 1),
            ("cheap", 1, 9),
            ("cheap-too", 1, 8),
        )
    }
    view = ready(box, f'{CORRECT}{COST}[[axis]]\nmeasure = "seconds"\n', arms)
    assert (view["decision"]["leader"], view["decision"]["recommendation"]) == ("a", "cheap-too")


def test_one_arms_gaps_do_not_cost_the_others_their_items(box):
    """On the four items that all have, `lucky` is ahead."""
    arms = correct(best=[0, *[1] * 9], lucky=ones(4, 10), patchy=[0, 0, 1, 1, *[None] * 6])
    view = ready(box, f"min_coverage = 0.4\n{CORRECT}", arms)
    assert (view["decision"]["leader"], view["decision"]["n"]) == ("best", 4)


def test_no_arm_leads_that_another_beats(box):
    """The fit favours `a`, which is far ahead of `c` where `b` has gaps. `b` beats it outright."""
    arms = correct(a=[5] * 10 + [90] * 10, b=[6] * 10 + [None] * 10, c=[5] * 10 + [0] * 10)
    view = ready(box, f"min_coverage = 0.5\n{CORRECT}", arms)
    assert (list(arms_of(view)), decided(view)) == (["b", "a", "c"], ["b", [], "b"])


@pytest.mark.parametrize(
    "arms",
    [
        correct(a=[1, None], b=[None, 0]),
        correct(a=[1, 0, None] * 9, b=[0, None, 1] * 9, c=[None, 1, 0] * 9),
    ],
    ids=["nothing shared", "each beats the next"],
)
def test_gaps_can_leave_no_leader(box, arms):
    view = ready(box, f"min_coverage = 0.5\n{CORRECT}", arms)
    assert decided(view) == [None, [], None]
    assert [(arm["eligible"], arm["rank"]) for arm in view["arms"]] == [(True, None)] * len(arms)


def test_a_quantile_with_gaps_is_ranked_by_wins(box):
    arms = correct(skips=[3, 4, None, None, None], whole=[2, 3, 9, 9, 9])
    keys = 'aggregate = "median"\nbetter = "lower"'
    view = ready(box, f"min_coverage = 0.4\n{CORRECT}{keys}", arms)
    assert list(values_of(view).items()) == [("whole", 9), ("skips", 3.5)]
    assert view["arms"][1]["measures"]["correct"]["bounds"] == [2, 9]


@pytest.mark.parametrize(("rival", "noted"), [(14, False), (15, False), (16, True)])
def test_bounds_say_when_gaps_could_change_the_leader(box, rival, noted):
    arms = correct(a=[*ones(17, 20)], b=[*ones(rival, 18), None, None])
    view = ready(box, f"min_coverage = 0.9\n{CORRECT}", arms)
    bounds = [arm["measures"]["correct"]["bounds"] for arm in view["arms"]]
    assert bounds == [None, [rival / 20, (rival + 2) / 20]]
    assert ("gaps-could-decide" in codes(view["notes"])) is noted


@pytest.mark.parametrize(
    ("keys", "ranks"),
    [
        ("", {"top": [1, 2], "near": [1, 2], "far": [3, 3], "out": None}),
        ('better = "lower"', {"top": [2, 3], "near": [2, 3], "far": [1, 1], "out": None}),
    ],
)
def test_each_eligible_arm_has_an_interval_for_its_rank(box, keys, ranks):
    arms = correct(top=ones(30, 30), near=ones(28, 30), far=ones(9, 30), out=[1] + [None] * 29)
    view = ready(box, CORRECT + keys, arms)
    assert {arm["arm"]: arm["rank"] for arm in view["arms"]} == ranks


def test_intervals_stay_in_the_range_of_their_measure(box):
    measures = {"correct": [1, 1, 1, 0.5], "cost_usd": [0, 0, 0, 0.9], "profit": [-1, 0, 0, 0]}
    shown = ready(box, CORRECT, {"a": measures})["arms"][0]["measures"]
    assert 0 < shown["correct"]["ci"][0] < 0.875 < shown["correct"]["ci"][1] < 1
    assert (shown["cost_usd"]["ci"][0], shown["profit"]["ci"][0] < -1) == (0, True)
