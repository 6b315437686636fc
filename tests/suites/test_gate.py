"""The gate on a suite, and the changes that might get a drop past it."""

import pytest
from gate_branch import refusals
from sandbox import codes
from suite_project import hits, part, scores, suite

SLIPPED, FALLEN = hits(27), hits(10)
"""From 30 of 40. No part fails on a slip alone, but two or three slips together are found."""
EVERYTHING, THE_SUITE = (), ("--goal", "s")
either_way = pytest.mark.parametrize("scope", [THE_SUITE, EVERYTHING], ids=["suite", "all"])


@pytest.fixture
def branch(box):
    for name in "xyz":
        part(box, name, a=hits(30), b=hits(20))
    suite(box, *"xyz")
    box.evh("promote", "--goal", "s", "--arm", "a")
    box.commit()
    box.git("switch", "-qc", "change")
    return box


def gate(box, scope=THE_SUITE, against=("--base", "main")):
    done = box.evh("gate", *scope, *against, "--json", code=None)
    assert done.code == ["pass", "regression", "undecided"].index(done.json["verdict"])
    return done.json


def failed(reply):
    return [(c["goal"], c["arm"]) for c in reply["checks"] if c["verdict"] == "regression"]


def slip(box, parts="xyz", arm="a"):
    for name in parts:
        scores(box, name, **{arm: SLIPPED})


def remove(box, name):
    (box.root / f"data/goals/{name}.toml").unlink()


def test_a_harmless_change_passes_with_a_check_of_the_score(branch):
    slip(branch, "x")
    reply = gate(branch)
    assert reply["verdict"] == "pass"
    (score,) = next(c["axes"] for c in reply["checks"] if (c["goal"], c["arm"]) == ("s", "a"))
    assert score["test"]["difference"] == pytest.approx(-0.025)


@pytest.mark.sweep
@either_way
def test_slips_that_no_part_shows_alone_fail_the_suite(branch, scope):
    slip(branch)
    assert failed(gate(branch, scope)) == [("s", "a")]
    assert failed(gate(branch, scope, ("--arm", "a"))) == [("s", "a")]


def test_a_fallen_part_fails_although_the_score_rose_and_is_named(branch):
    scores(branch, "x", a=hits(22))
    for name in "yz":
        scores(branch, name, a=hits(40))
    assert failed(gate(branch)) == [("x", "a")]


@pytest.mark.sweep
@either_way
def test_a_fallen_part_cannot_be_taken_out_of_the_suite(branch, scope):
    scores(branch, "z", a=FALLEN)
    suite(branch, *"xy")
    assert ("z", "a") in failed(gate(branch, scope))
    assert ("z", "a") in failed(gate(branch, THE_SUITE, ("--arm", "a")))
    remove(branch, "z")
    assert "missing-goal" in codes(refusals(gate(branch, scope)))


@pytest.mark.sweep
@either_way
@pytest.mark.parametrize("parts", ["z", "zx"])
def test_slips_cannot_be_hidden_by_taking_parts_out(branch, scope, parts):
    slip(branch, "xy")
    suite(branch, *parts)
    assert codes(refusals(gate(branch, scope))) == ["rules-changed"]


@pytest.mark.sweep
@either_way
@pytest.mark.parametrize("against", [("--base", "main"), ("--arm", "a")])
def test_slips_cannot_be_hidden_by_weights(branch, scope, against):
    slip(branch, "xy")
    suite(branch, *"xyz", x="weight = 0.001")
    scores(branch, "z", a=[*hits(30, 39), 0])
    reply = gate(branch, scope, against)
    assert reply["verdict"] != "pass"
    assert reply["rule_changes"]["s"] == [{"rule": "x.weight", "before": 1, "after": 0.001}]


def test_a_change_of_weights_alone_passes(branch):
    suite(branch, *"xyz", x="weight = 9")
    assert gate(branch)["verdict"] == "pass"


def test_slips_cannot_be_hidden_by_a_part_that_gained(box):
    for name in "xyw":
        part(box, name, a=hits(30))
    suite(box, *"xy")
    box.commit()
    slip(box, "xy")
    scores(box, "w", a=hits(40))
    suite(box, *"xyw")
    assert codes(refusals(gate(box))) == ["rules-changed"]


def test_slips_cannot_be_hidden_by_deleting_or_renaming_the_suite(branch):
    slip(branch)
    remove(branch, "s")
    assert codes(refusals(gate(branch, EVERYTHING))) == ["rules-changed"]
    suite(branch, "x", name="t")
    assert codes(refusals(gate(branch, EVERYTHING))) == ["rules-changed"]


@pytest.mark.sweep
@either_way
@pytest.mark.parametrize("in_the_suite", ["z", "w"])
def test_a_renamed_part_is_held_against_its_earlier_runs(branch, scope, in_the_suite):
    text = (branch.root / "data/goals/z.toml").read_text()
    remove(branch, "z")
    branch.write("data/goals/w.toml", f'was = "z"\n{text}')
    suite(branch, "x", "y", in_the_suite)
    assert gate(branch, scope)["verdict"] == "pass"
    slip(branch, "xyw")
    assert failed(gate(branch, scope)) == [("s", "a")]


@pytest.mark.sweep
@either_way
def test_a_part_cannot_begin_anew_under_another_name(branch, scope):
    remove(branch, "z")
    part(branch, "w", dataset="z", a=FALLEN, b=hits(20))
    suite(branch, *"xyw")
    assert "missing-goal" in codes(refusals(gate(branch, scope)))


@pytest.mark.sweep
@either_way
def test_a_goal_cannot_escape_by_becoming_a_suite(box, scope):
    for name in "sx":
        part(box, name, a=hits(30))
    box.commit()
    part(box, "w", dataset="s", a=FALLEN)
    suite(box, "x", "w")
    assert "missing-goal" in codes(refusals(gate(box, scope)))


@pytest.mark.sweep
@either_way
def test_a_suite_cannot_shed_its_parts_by_becoming_a_goal(branch, scope):
    scores(branch, "z", a=FALLEN)
    text = (branch.root / "data/goals/x.toml").read_text()
    remove(branch, "x")
    branch.write("data/goals/s.toml", f'was = "x"\n{text}')
    assert gate(branch, scope)["verdict"] != "pass"


@pytest.mark.sweep
@either_way
def test_an_arm_that_replaces_the_best_is_held_against_it(branch, scope):
    slip(branch, arm="c")
    branch.evh("retire", "--goal", "s", "--arm", "a", "--why", "Replaced")
    assert failed(gate(branch, scope)) == [("s", "c")]


def test_a_replacement_that_lacks_a_part_does_not_pass(branch):
    for name in "xy":
        scores(branch, name, c=hits(35))
    branch.evh("retire", "--goal", "s", "--arm", "a", "--why", "Replaced")
    assert gate(branch)["verdict"] != "pass"
    assert gate(branch, against=("--arm", "c"))["verdict"] == "undecided"


def test_the_suites_best_arm_is_guarded_although_it_leads_no_part(box):
    part(box, "x", a=hits(30), p=hits(35), q=hits(5))
    part(box, "y", a=hits(30), p=hits(5), q=hits(35))
    suite(box, *"xy")
    box.commit()
    for name in "xy":
        scores(box, name, c=hits(22))
    box.evh("retire", "--goal", "s", "--arm", "a", "--why", "Replaced")
    assert ("s", "c") in failed(gate(box))


def test_a_fallen_arm_cannot_be_retired_from_the_one_part(branch):
    scores(branch, "z", a=FALLEN)
    branch.evh("retire", "--goal", "z", "--arm", "a", "--why", "Bad here")
    assert gate(branch)["verdict"] != "pass"


def test_a_gap_in_a_part_leaves_the_score_undecided(branch):
    scores(branch, "z", a=[*hits(30, 39), None])
    assert "part-undecided" in codes(refusals(gate(branch)))


def test_a_new_part_is_said_to_be_left_out(branch):
    part(branch, "w", a=FALLEN, b=FALLEN)
    suite(branch, *"xyzw")
    reply = gate(branch)
    assert reply["verdict"] == "pass"
    assert "s: a: w, which one side lacks" in reply["not_compared"]


def test_slips_cannot_be_hidden_by_dropping_the_items_that_slipped(branch):
    slip(branch)
    for name in "xyz":
        path = branch.root / f"data/datasets/{name}.jsonl"
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(lines[:27] + lines[30:]))
    assert gate(branch)["verdict"] != "pass"


def test_slips_cannot_be_hidden_by_turning_the_parts_around(branch):
    slip(branch)
    for name in "xyz":
        branch.edit(f"data/goals/{name}.toml", "[[axis]]", '[[axis]]\nbetter = "lower"')
    assert gate(branch)["verdict"] != "pass"


def test_a_rise_of_shares_where_lower_is_better_is_a_drop(box):
    for name in "xy":
        part(box, name, axis='better = "lower"', a=hits(10))
    suite(box, *"xy")
    box.commit()
    for name in "xy":
        scores(box, name, a=hits(13))
    assert failed(gate(box)) == [("s", "a")]
