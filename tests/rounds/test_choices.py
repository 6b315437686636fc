"""Placing what was set aside, and retiring arms."""

import pytest
from sandbox import arms_of, codes, right, values_of
from stories import LENIENT, one, passes, running, two_arms


@pytest.mark.sweep
@pytest.mark.parametrize("out", ["data/runs-trial", "../trial"])
def test_rescores_made_with_out_are_read_once_they_are_placed(box, out):
    box.goal()
    passes(box, "a", ["YES"] * 10, right(6, 10))
    box.write("scorers/g.py", LENIENT)
    reply = box.json("rescore", "--out", out)
    assert [path.rpartition("/")[0] for path in reply["written"]] == [
        f"{out}/runs/g",
        f"{out}/runs-repeats/g",
    ]
    assert values_of(box.view()) == {"a": 0.3}

    home = f"data/runs-rescored/{reply['scorer'][:12]}"
    placed = box.json("place", out)["written"]
    assert [path.rpartition("/")[0] for path in placed] == [
        f"{home}/runs/g",
        f"{home}/runs-repeats/g",
    ]
    assert values_of(box.view()) == {"a": 0.8}
    assert box.json("place", out)["written"] == box.json("rescore")["written"] == []


def test_runs_are_placed_with_their_repeats(box):
    running(box, {"a": right(6, 10)}).evh("run", "--repeats", "2", "--out", "trial")
    assert box.view()["arms"] == []
    box.evh("place", "trial")
    assert (values_of(box.view()), box.view()["arms"][0]["passes"]) == ({"a": 0.6}, 2)


def test_place_takes_all_or_nothing(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    assert box.error("place", "scorers")["code"] == "nothing-to-place"
    box.evh("rescore", "--out", "trial")
    one(box, f"trial/runs/g/blobs/{one(box, 'trial/runs/g/b-*').stem[2:]}.*").unlink()
    assert box.error("place", "trial")["code"] == "missing-blob"
    assert box.files("data/runs-rescored/**/*") == {}


@pytest.mark.sweep
@pytest.mark.parametrize("out", ["data", "data/runs", "data/runs-rescored", "data/goals"])
def test_out_cannot_be_a_folder_that_views_read(box, out):
    assert two_arms(box).error("rescore", "--out", out)["code"] == "bad-out"


def test_a_retired_arm_leaves_decisions_and_gates_until_it_is_brought_back(box):
    two_arms(box).evh("promote", "--arm", "b")
    box.evh("retire", "--arm", "a", "--why", "Too dear")
    view = box.view()
    assert (list(arms_of(view)), view["retired"], view["decision"]["leader"]) == (["b"], ["a"], "b")
    assert codes(box.json("gate", "--arm", "a", code=2)["refusals"]) == ["unknown-arm"]
    assert box.error("promote", "--arm", "a")["fix"] == "evh retire --goal g --arm a --undo"
    assert box.json("retire", "--arm", "a")["written"] == []
    box.evh("retire", "--arm", "a", "--undo")
    assert box.view()["decision"]["leader"] == "a"
    assert box.error("retire", "--arm", "aa")["fix"] == "did you mean 'a'?"


def test_closed_rounds_keep_a_retired_arm_and_open_ones_do_not(box):
    def arms_by_round():
        return [list(arms_of(each["evidence"])) for each in box.json("rounds")["rounds"]]

    two_arms(box).evh("round-open", "--adopt")
    box.evh("round-close", "--conclusion", "a leads")
    box.evh("round-open", "--from", "r1")
    box.evh("retire", "--arm", "a", "--why", "Too dear")
    assert arms_by_round() == [["a", "b"], ["b"]]
    box.evh("round-close", "--conclusion", "b is left")
    box.evh("retire", "--arm", "a", "--undo")
    assert arms_by_round() == [["a", "b"], ["b"]]
