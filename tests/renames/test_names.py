"""Names that change again, change hands, or change on two branches."""

import pytest
from arms import AXIS, calls
from renaming import delete_was, measured, rename_goal, rename_records, set_arms
from sandbox import codes, right, values_of

GOAL = "data/goals/g.toml"


def settled(box, goal="g"):
    """The values, which must be the same before the rename is recorded and without `was`."""
    values = values_of(box.view(goal=goal))
    box.evh("run")
    delete_was(box)
    box.evh("run")
    assert (values_of(box.view(goal=goal)), calls(box)) == (values, [])
    box.commit()
    return values


def test_a_chain_of_renames_can_end_where_it_began(box):
    measured(box, a=9, other=2)
    for old, new in ("ab", "bc", "ca", "ab"):
        set_arms(box, **{new: (9, old)}, other=2)
        assert settled(box) == {new: 0.9, "other": 0.2}


@pytest.mark.slow
def test_a_goal_is_renamed_in_a_chain_and_back(box):
    measured(box, a=9)
    for old, new in ("gh", "hk", "kg"):
        rename_goal(box, old, new)
        assert settled(box, new) == {"a": 0.9}
        assert box.json("gate", "--base", "HEAD~")["verdict"] == "pass"
        assert [each["goal"] for each in box.json("goals")["goals"]] == [new]
    box.evh("validate", "--strict")


def test_was_may_keep_the_first_name_through_a_second_rename(box):
    set_arms(measured(box, a=9), b=(9, "a"))
    box.evh("run")
    set_arms(box, c=(9, "a"))
    assert settled(box) == {"c": 0.9}


def test_two_arms_swap_names_once(box):
    set_arms(measured(box, a=9, b=2), a=(2, "b"), b=(9, "a"))
    box.evh("run")
    assert settled(box) == {"a": 0.2, "b": 0.9}
    assert len(rename_records(box)) == 1


def test_a_new_arm_under_a_freed_name_has_nothing_of_the_old_one(box):
    set_arms(measured(box, a=9), x=(9, "a"))
    box.evh("run")
    set_arms(box, x=(9, "a"), a=3)
    box.evh("run")
    assert len(calls(box)) == 10
    assert settled(box) == {"x": 0.9, "a": 0.3}
    box.evh("retire", "--arm", "a", "--why", "Weak")
    assert values_of(box.view()) == {"x": 0.9}


def test_a_new_goal_under_a_freed_name_has_nothing_of_the_old_one(box):
    rename_goal(measured(box, a=9), "g", "h")
    box.evh("run")
    box.goal(10, AXIS)
    assert box.view()["arms"] == []
    box.answer("a", right(3, 10))
    assert (values_of(box.view()), values_of(box.view(goal="h"))) == ({"a": 0.3}, {"a": 0.9})
    box.evh("validate", "--strict")


def test_a_run_that_a_merge_brings_under_the_old_name_follows(box):
    measured(box, a=9).git("branch", "other")
    set_arms(box, x=(9, "a"))
    rename_goal(box, "g", "h")
    settled(box, "h")
    box.git("switch", "-q", "other")
    (again,) = box.json("run", "--again", "--commit")["written"]
    box.git("merge", "-q", "--no-edit", "main")
    (arm,) = box.view(goal="h")["arms"]
    assert (arm["arm"], arm["run"][:12] in again) == ("x", True)
    box.evh("validate", "--strict", "--base", "main")


@pytest.mark.sweep
@pytest.mark.parametrize(("theirs", "kept"), ["xx", "yx", "yy"])
def test_two_branches_rename_one_arm(box, theirs, kept):
    measured(box, a=9).git("branch", "other")
    for branch, name in (("main", "x"), ("other", theirs)):
        box.git("switch", "-q", branch)
        set_arms(box, **{name: (9, "a")})
        box.evh("run", "--commit")
    box.git("merge", "-q", "--no-edit", "-X", "ours", "main")
    set_arms(box, **{kept: (9, "a")})
    assert settled(box) == {kept: 0.9}
    assert box.json("gate", "--base", "main")["verdict"] == "pass"
    box.evh("validate", "--strict")


@pytest.mark.slow
def test_one_branch_renames_the_goal_and_another_its_arm(box):
    measured(box, a=9).git("branch", "other")
    rename_goal(box, "g", "h")
    settled(box, "h")
    box.git("switch", "-q", "other")
    set_arms(box, x=(9, "a"))
    settled(box)
    box.git("merge", "-q", "--no-edit", "main")
    assert settled(box, "h") == {"x": 0.9}
    assert box.json("gate", "--base", "main")["verdict"] == "pass"


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("arms", "cause"),
    [
        ({"a": 9, "x": (9, "a")}, "still has a"),
        ({"x": (9, "a"), "y": (9, "a")}, "several arms"),
        ({"b": (9, "a")}, "records of its own"),
        ({"a": (9, "a")}, "other than its `was`"),
    ],
)
def test_a_was_that_would_split_or_join_histories_is_refused(box, arms, cause):
    set_arms(measured(box, a=9, b=2), **arms)
    error = box.error("run")
    assert (error["code"], cause in error["message"]) == ("bad-rename", True)
    assert calls(box) == rename_records(box) == []
    box.evh("gate", "--base", "HEAD", code=2)


def test_a_copied_goal_file_with_was_is_refused(box):
    text = (measured(box, a=9).root / GOAL).read_text()
    box.write("data/goals/h.toml", f'was = "g"\n{text}')
    assert box.error("run", "--goal", "h")["code"] == "bad-rename"
    assert values_of(box.view()) == {"a": 0.9}


def test_a_mistyped_was_costs_no_call(box):
    set_arms(measured(box, alpha=9), x=(9, "alpah"))
    error = box.error("run")
    assert (error["code"], "'alpha'" in error["fix"], calls(box)) == ("unknown-was", True, [])
    assert "unknown-was" in codes(box.view()["notes"])


def test_a_rename_without_was_is_pointed_out(box):
    set_arms(measured(box, a=9), x=9)
    notes = {note["code"]: note for note in box.json("run", "--dry-run")["notes"]}
    assert 'was = "a"' in notes["may-be-renamed"]["fix"]


def test_a_format_1_project_is_told_that_teammates_need_a_later_evh(box):
    set_arms(measured(box, a=9), x=(9, "a"))
    assert "needs-format-2" in codes(box.json("run")["notes"])
