"""Who is eligible, who leads, who contends and who is recommended."""

import pytest
from sandbox import arms_of, values_of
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
