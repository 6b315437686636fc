"""No rename lets a fall through the gate."""

import pytest
from renaming import delete_was, measured, rename_goal, set_arms
from sandbox import right


def verdict(box, *flags):
    reply = box.json("gate", *(flags or ("--base", "main")), code=None)
    return reply.get("verdict", "undecided")


@pytest.fixture
def branch(box):
    measured(box, a=9, b=5).git("switch", "-qc", "change")
    return box


@pytest.mark.parametrize("goal", ["g", "h"])
@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([{"x": (2, "a"), "b": 5}], id="it falls"),
        pytest.param([{"a": (5, "b"), "b": (9, "a")}], id="a weaker arm swaps with it"),
        pytest.param([{"x": (9, "a"), "a": (5, "b")}], id="it is moved aside for a weaker arm"),
        pytest.param([{"x": (9, "a"), "b": 5}, {"x": 9, "a": 2, "b": 5}], id="its name is reused"),
        pytest.param([{"x": (9, "a"), "b": 5}, {"y": (2, "x"), "b": 5}], id="it falls in a chain"),
        pytest.param([{"x": (9, "a"), "b": 5}, {"y": 2, "b": 5}], id="it is then replaced"),
    ],
)
@pytest.mark.sweep
def test_a_fall_is_a_regression_whatever_the_names(branch, steps, goal):
    if goal != "g":
        rename_goal(branch, "g", goal)
    for arms in steps:
        set_arms(branch, goal, **arms)
        branch.evh("run")
        branch.commit()
    assert verdict(branch) == "regression"
    delete_was(branch)
    assert verdict(branch) == "regression"


@pytest.mark.slow
def test_a_renamed_arm_is_held_against_its_baseline(branch):
    branch.evh("promote", "--arm", "a", "--commit")
    set_arms(branch, x=(2, "a"), b=5)
    rename_goal(branch, "g", "h")
    assert verdict(branch, "--arm", "x") == verdict(branch) == "undecided"
    branch.evh("run", "--commit")
    assert verdict(branch, "--arm", "x") == "regression"


def test_a_renamed_goal_keeps_the_rules_of_the_base(branch):
    rename_goal(branch, "g", "h")
    branch.edit("data/goals/h.toml", '"correct"\n', '"correct"\nthreshold = 0.95\n')
    set_arms(branch, "h", a=2, b=5)
    branch.evh("run")
    assert verdict(branch) == "regression"


def test_a_failed_try_is_remembered_through_a_rename(box):
    box.goal()
    box.answer("a", right(9, 10))
    box.commit()
    box.git("switch", "-qc", "change")
    box.answer("a", right(2, 10))
    box.answer("a", right(9, 10))
    before = box.json("gate", "--base", "main", code=None)
    box.edit("data/goals/g.toml", "[[axis]]", '[arms.x]\nwas = "a"\n[[axis]]')
    rename_goal(box, "g", "h")
    after = box.json("gate", "--base", "main", code=None)
    assert after["verdict"] == before["verdict"]
    assert after["checks"][0]["axes"] == before["checks"][0]["axes"]


def test_a_goal_that_takes_anothers_name_does_not_pass(branch):
    rename_goal(branch, "g", "h")
    branch.evh("run")
    branch.goal()
    set_arms(branch, a=2)
    branch.evh("run", "--goal", "g")
    assert verdict(branch) == verdict(branch, "--base", "main", "--goal", "g") == "undecided"


def test_a_goal_that_is_renamed_and_then_deleted_does_not_pass(branch):
    branch.goal(name="k")
    branch.answer("a", right(9, 10), goal="k")
    base = branch.commit()
    rename_goal(branch, "g", "h")
    branch.evh("run", "--goal", "h")
    (branch.root / "data/goals/h.toml").unlink()
    assert verdict(branch, "--base", base) == "undecided"


def test_a_fall_on_a_branch_from_before_the_rename_is_seen_in_the_merge(branch):
    branch.write("system.py", "def run(item, config):\n    return 'no'\n")
    branch.evh("run", "--stale", "--commit")
    branch.git("switch", "-q", "main")
    set_arms(branch, x=(9, "a"), b=5)
    rename_goal(branch, "g", "h")
    branch.evh("run", "--commit")
    branch.git("merge", "-q", "--no-edit", "change")
    reply = branch.json("gate", "--base", "HEAD^1", code=1)
    assert {check["arm"]: check["verdict"] for check in reply["checks"]}["x"] == "regression"


def test_a_suite_sees_a_fall_in_a_renamed_part(branch):
    branch.write("data/goals/all.toml", '[[part]]\ngoal = "g"\n')
    base = branch.commit()
    rename_goal(branch, "g", "h")
    set_arms(branch, "h", x=(2, "a"), b=5)
    branch.evh("run", "--goal", "all")
    assert verdict(branch, "--base", base, "--goal", "all") == "regression"


def test_a_rename_record_that_is_lost_or_damaged_does_not_pass(branch):
    set_arms(branch, x=(9, "a"), b=5)
    rename_goal(branch, "g", "h")
    (record,) = branch.json("run")["written"]
    delete_was(branch)
    set_arms(branch, "h", x=2, b=5)
    branch.evh("run")
    branch.damaged = True
    branch.edit(record, '"a"', '"z"')
    assert verdict(branch) != "pass"
    (branch.root / record).unlink()
    assert verdict(branch) != "pass"
