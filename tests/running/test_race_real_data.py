"""Races on public results, through an adapter that replays them."""

import json

import pytest
import swebench
from races import call_log, race_goal
from sandbox import SHARED_DATA, needs_shared_data
from suite_project import bbh_rows

pytestmark = [needs_shared_data, pytest.mark.slow]


def raced(box, right_by_arm):
    """The arms that are left, and the share of calls that were not made."""
    items = len(next(iter(right_by_arm.values())))
    answers = {arm: "".join(str(int(each)) for each in row) for arm, row in right_by_arm.items()}
    race_goal(box, items, **answers)
    race, made = box.json("run", "--race")["race"], len(call_log(box))
    assert (race["calls"], race["calls_saved"]) == (made, items * len(answers) - made)
    print(f"{made:,} calls; {len(race['left'])} of {len(answers)} arms left")
    return race["left"], 1 - made / (items * len(answers))


def test_swebench_takes_under_35_percent_of_the_calls_and_keeps_both_top_arms(box):
    resolved = {arm: list(scores.values()) for arm, scores in swebench.resolved().items()}
    top = {arm for arm, row in resolved.items() if sum(row) == 396}
    left, saved = raced(box, resolved)
    assert (len(resolved), len(top)) == (134, 2)
    assert top <= set(left)
    assert saved >= 0.65
    assert box.view()["decision"]["leader"] == swebench.LEADER


def test_gsm8k_takes_under_40_percent_of_the_calls(box):
    lines = (SHARED_DATA / "gsm8k/example_model_solutions.jsonl").read_text().splitlines()
    rows = list(map(json.loads, lines))
    arms = [name for name, value in rows[0].items() if isinstance(value, dict)]
    left, saved = raced(box, {arm: [row[arm]["is_correct"] for row in rows] for arm in arms})
    assert left == ["175b_verification"]
    assert saved >= 0.6


def test_close_arms_save_almost_nothing(box):
    rows = [row for row in bbh_rows() if row["task"] == "snarks"]

    def is_right(row, arm):
        return row[arm].rpartition("the answer is ")[2].strip().removesuffix(".") == row["target"]

    left, saved = raced(
        box, {arm: [is_right(row, arm) for row in rows] for arm in ("cot", "direct")}
    )
    assert (left, saved) == (["cot", "direct"], 0)
