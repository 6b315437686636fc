"""Promoting a run, and limits that are set by it."""

import pytest
from sandbox import arms_of, codes, right, values_of
from stories import CORRECT, LENIENT, ones, ready, two_arms

from evh import stats

LIMITED = f'{CORRECT}limit = "baseline"\n'


def test_the_baseline_is_a_run_that_stays_put_and_is_rescored_along(box):
    run = arms_of(two_arms(box).view())["a"]["run"]
    (path,) = box.json("promote", "--arm", "a")["written"]
    assert path.startswith("data/choices/g/promote-")
    assert box.json("promote", "--arm", "a")["written"] == []
    box.answer("a", right(1, 10))
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore")
    view = box.view()
    assert (view["baseline"], view["baseline_run"]["run"]) == ("a", run)
    assert view["baseline_run"]["measures"]["correct"]["value"] == 0.8
    assert (values_of(view), view["decision"]["leader"]) == ({"b": 0.6, "a": 0.1}, "b")
    assert "8/10  baseline" in box.evh("goals").out


def test_a_rounds_run_can_be_promoted_after_the_arm_has_moved_on(box):
    two_arms(box).evh("round-open", "--adopt")
    box.evh("round-close", "--conclusion", "Done")
    box.answer("a", right(1, 10))
    box.evh("promote", "--arm", "a", "--round", "r1")
    assert box.view()["baseline_run"]["measures"]["correct"]["value"] == 0.6


def test_with_no_baseline_the_axis_says_so_and_limits_nothing(box):
    view = ready(box, LIMITED, {"a": {"correct": ones(0, 10)}})
    assert (view["arms"][0]["eligible"], codes(view["notes"])) == (True, ["no-baseline"])
    assert "none is promoted" in box.evh("goals").out


@pytest.mark.slow
def test_among_56_arms_one_worse_at_p_003_is_ruled_out_though_holm_would_keep_it(box):
    def arm(misses, false_alarms):
        return {"miss": ones(misses, 31), "false_alarm": ones(false_alarms, 31)}

    arms = {f"arm{n}": arm(12, 3 + n % 6) for n in range(54)}
    arms |= {"production": arm(12, 3), "noisy": arm(0, 9)}
    axes = '[[axis]]\nmeasure = "miss"\nbetter = "lower"\n'
    axes += '[[axis]]\nmeasure = "false_alarm"\nbetter = "lower"\nlimit = "baseline"\n'
    assert ready(box, axes, arms)["decision"]["leader"] == "noisy"
    box.evh("promote", "--arm", "production")
    view = box.view()
    assert [arm["arm"] for arm in view["arms"] if not arm["within_limits"]] == ["noisy"]
    assert view["decision"]["leader"] != "noisy"
    tests = [test for arm in view["arms"] if (test := arm["limits"][0]["vs_baseline"])]
    assert (len(tests), tests[-1]["n"], tests[-1]["p"]) == (55, 31, 0.03125)
    assert min(stats.holm([test["p"] for test in tests])) >= 0.05

    said = " ".join(box.evh("goals").out.split())
    assert "no worse than production (paired test)" in said
    low, high = tests[-1]["ci"]
    assert f"noisy +0.194 {low:+.3f} to {high:+.3f} 0.031 outside" in said


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("baseline", "arm", "margin", "within"),
    [
        (ones(9, 10), ones(5, 10), None, True),
        (ones(9, 10), ones(5, 10), 0.1, False),
        (ones(9, 10), ones(9, 10), 0.1, False),
        (ones(90, 100), ones(89, 100), 0.1, True),
        (ones(90, 100), ones(84, 100), 0.5, False),
        (ones(50, 100), ones(90, 100), 0, True),
        ([1, 1, None, None], [None, None, 1, 1], None, False),
    ],
    ids=[
        "small n",
        "small n, margin",
        "equal, small n",
        "shown",
        "found worse",
        "better",
        "no shared item",
    ],
)
def test_a_margin_asks_for_evidence_as_well(box, baseline, arm, margin, within):
    keys = "" if margin is None else f"margin = {margin}"
    ready(box, LIMITED + keys, {"base": {"correct": baseline}, "arm": {"correct": arm}})
    box.evh("promote", "--arm", "base")
    arms = arms_of(box.view())
    assert (arms["base"]["within_limits"], arms["arm"]["within_limits"]) == (True, within)
