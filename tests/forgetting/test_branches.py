"""Erasing among branches, clones and Git's history."""

import os
import subprocess

import pytest
from customers import clone_of, kinds_left, mark, numbers, support, write_items
from sandbox import PATH_WITH_TOOLS, codes, values_of

FORMATS = pytest.mark.parametrize("store", ["format-2", "format-1", "folder"])


def in_history(box, number):
    every = ["git", "cat-file", "--batch", "--batch-all-objects"]
    return mark(number).encode() in subprocess.check_output(every, cwd=box.root)


@pytest.mark.sweep
@FORMATS
def test_text_that_a_merge_brings_back_is_noticed_and_erased(box, store):
    support(box, store).git("switch", "-qc", "early")
    box.edit("adapter.py", "answered{mark}", "anew answered{mark}")
    box.evh("run", "--arm", "a", "--commit")
    box.git("switch", "-q", "main")
    box.evh("forget", "--item", "i1", "--commit")
    assert kinds_left(box, 1) == set()
    box.git("merge", "-q", "--no-edit", "early")
    if store != "folder":  # A blob store has every branch's text, so it was erased at once.
        assert "answered" in kinds_left(box, 1)
        assert "unerased" in codes(box.json("validate", code=1)["errors"])
        assert mark(1) not in box.evh("export").out
        box.evh("forget", "--commit")
    assert kinds_left(box, 1) == set()
    box.evh("validate", "--base", "early")


@pytest.mark.sweep
@pytest.mark.parametrize("store", ["format-2", "format-1"])
def test_two_branches_that_each_forget_an_item_end_with_neither(box, store):
    before = numbers(support(box, store))
    box.git("branch", "other")
    for branch, item in (("main", "i1"), ("other", "i4")):
        box.git("switch", "-q", branch)
        box.evh("forget", "--item", item, "--commit")
    # Git may take the two new versions of a file for a conflict. Keeping both is right.
    subprocess.run(["git", "merge", "--no-edit", "main"], cwd=box.root, capture_output=True)
    write_items(box, [0, 2, 3, 5])
    box.commit()
    assert box.json("validate", code=1)["errors"][0]["fix"] == "evh validate --fix"
    assert codes(box.json("validate", "--fix", code=1)["errors"]) == ["unerased"]
    box.evh("forget", "--commit")
    assert (kinds_left(box, 1) | kinds_left(box, 4), numbers(box)) == (set(), before)
    box.evh("validate", "--strict", "--base", "main")


@pytest.mark.slow
def test_a_branch_that_shares_the_blob_store_keeps_its_numbers_and_is_told_to_merge(box):
    before = numbers(support(box, "folder"))
    box.git("branch", "other")
    box.evh("forget", "--item", "i1", "--commit")
    box.git("switch", "-q", "other")
    assert values_of(box.view()) == {"a": 4 / 6, "b": 3 / 6}
    assert "merge that branch" in box.error("export")["fix"]
    box.git("merge", "-q", "main")
    assert numbers(box) == before
    box.evh("export")


@pytest.mark.sweep
@FORMATS
def test_repairs_and_views_of_earlier_commits_bring_nothing_back(box, store):
    support(box, store).evh("forget", "--item", "i1", "--commit")
    for path in box.files("data/runs*/**/*scores*.jsonl"):
        (box.root / path).unlink()
    assert box.json("validate", "--fix", "--base", "HEAD~")["restored"]
    assert kinds_left(box, 1) == set()
    assert mark(1) not in box.evh("diff", "HEAD~", "--format", "html").out


@pytest.mark.sweep
@pytest.mark.parametrize("store", ["format-2", "format-1"])
def test_the_printed_commands_take_it_out_of_gits_history(box, store):
    before = numbers(support(box, store))
    notes = box.json("forget", "--item", "i1", "--commit")["notes"]
    (note,) = [each for each in notes if each["code"] == "text-in-history"]
    assert in_history(box, 1)
    line = note["fix"].partition("then: ")[2]
    with_tools = os.environ | {"PATH": PATH_WITH_TOOLS}
    subprocess.run(line, shell=True, check=True, env=with_tools, cwd=box.root)
    assert not in_history(box, 1) and in_history(box, 2)
    clone = clone_of(box)
    clone.evh("validate", "--strict")
    assert numbers(clone) == before


def test_with_a_blob_store_there_is_no_history_to_rewrite(box):
    done = support(box, "folder").json("forget", "--item", "i1", "--commit")
    assert ("text-in-history" in codes(done["notes"]), in_history(box, 1)) == (False, False)


def test_a_clone_without_the_dataset_says_that_the_row_may_be_left(box):
    clone = clone_of(support(box, "folder"))
    (left,) = clone.json("forget", "--item", "i1", code=1)["left"]
    assert "not in this checkout" in left["message"]
    assert kinds_left(box, 1) == {"asked"}


@pytest.mark.sweep
@FORMATS
@pytest.mark.parametrize("order", [1, -1], ids=["run first", "forget first"])
def test_forgetting_the_items_that_fell_does_not_pass_the_gate(box, store, order):
    support(box, store).git("switch", "-qc", "change")
    box.edit("data/goals/g.toml", "right = 4", "right = 1")
    for line in ("run", "forget --item i1 --item i2 --item i3")[::order]:
        box.evh(*line.split(), "--commit")
    assert box.json("gate", "--base", "main", code=None)["verdict"] != "pass"


@pytest.mark.slow
def test_nor_does_it_once_another_arm_was_run_without_them(box):
    support(box).git("switch", "-qc", "change")
    box.edit("data/goals/g.toml", "right = 4", "right = 1")
    for line in ("run", "forget --item i1 --item i2 --item i3", "run --again --arm b"):
        box.evh(*line.split(), "--commit")
    checks = box.json("gate", "--base", "main", code=None)["checks"]
    assert {each["arm"]: each["verdict"] for each in checks}["a"] != "pass"
