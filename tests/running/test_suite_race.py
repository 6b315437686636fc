"""`evh run --race` on a suite: arms are dropped on the suite's score, and on nothing else."""

import pytest
from races import (
    AXIS,
    FAIR,
    GOOD,
    POOR,
    arm,
    call_log,
    calls_by_arm,
    dropped,
    race_goal,
    standings,
    twin,
)
from sandbox import arms_of, codes

RACE = ("run", "--goal", "s", "--race")
slow = pytest.mark.slow


def part(box, name, items, **more):
    """A goal whose items no other part asks."""
    race_goal(box, items, name=name, **more)
    box.edit(f"data/datasets/{name}.jsonl", '"input": "q', f'"input": "{name}')


def suite(box, **settings):
    tables = (f'[[part]]\ngoal = "{name}"\n{text}\n' for name, text in settings.items())
    box.write("data/goals/s.toml", "".join(tables))


def two_parts(box, items=80):
    part(box, "a", items, best=GOOD, lopsided="1", poor=POOR)
    part(box, "b", items, best=GOOD, lopsided="0", poor=POOR)
    suite(box, a="", b="")


def doubts(view):
    return [note["message"] for note in view["notes"] if note["code"] == "drop-in-doubt"]


def test_losers_are_dropped_in_every_part_and_one_command_finishes_them(box):
    two_parts(box)
    reply = box.json(*RACE)
    assert calls_by_arm(box) == {"best": 160} | (seen := dropped(reply))
    assert list(seen) == ["poor", "lopsided"]
    assert reply["race"]["calls_saved"] == 320 - sum(seen.values())
    assert reply["view"]["notes"] == []
    for goal in "sab":
        view = box.view(goal=goal)
        assert standings(view) == {"best": "leader", "lopsided": "dropped", "poor": "dropped"}
        assert arms_of(view)["lopsided"]["dropped"]["suite"] == "s"
    for words in (RACE, ("run", "--goal", "s"), ("run", "--goal", "a")):
        assert box.json(*words)["written"] == []
    view = box.json("run", "--goal", "s", "--arm", "lopsided")["view"]
    assert calls_by_arm(box) == {"lopsided": 160 - seen["lopsided"]}
    assert arms_of(view)["lopsided"]["measures"]["score"]["value"] == 0.5


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("weight", "winner", "loser"), [(5, "small", "big"), (0.2, "big", "small")]
)
def test_an_arm_that_loses_a_part_wins_by_the_weights(box, weight, winner, loser):
    part(box, "a", 60, small="1", big="0")
    part(box, "b", 150, small="0", big="1")
    suite(box, a=f"weight = {weight}", b="")
    reply = box.json(*RACE)
    assert (reply["view"]["decision"]["leader"], list(dropped(reply))) == (winner, [loser])


@pytest.mark.slow
def test_an_item_that_several_parts_ask_is_one_piece_of_evidence(box):
    """The same five items in four parts would otherwise be twenty wins."""
    for name in "abcd":
        race_goal(box, 5, name=name, good="1", poor="0")
    suite(box, a="", b="", c="", d="")
    assert dropped(box.json(*RACE)) == {}
    for name in "abcd":
        race_goal(box, 60, name=name, good="1", new="0")
    assert dropped(box.json(*RACE)) == {"new": 4 * 16}


@pytest.mark.slow
def test_each_part_counts_on_its_own_scale_and_in_its_own_direction(box):
    rating = "def score(item, output):\n    return {'correct': 5 if output == 'yes' else 1}"
    part(box, "a", 40, scorer=rating, good="1", poor="0")
    part(box, "b", 40, settings=AXIS + 'better = "lower"\n', good="0", poor="1")
    suite(box, a="", b="")
    assert "scale = [1, 10]" in box.error(*RACE)["fix"]
    suite(box, a="scale = [1, 5]", b="")
    assert dropped(box.json(*RACE)) == {"poor": 8}
    assert calls_by_arm(box) == {"good": 80, "poor": 8}


@pytest.mark.slow
def test_an_arm_that_lacks_a_part_or_breaks_its_limit_drops_nobody(box):
    limit = AXIS + '[[axis]]\nmeasure = "cost_usd"\nlimit = 0.1\n'
    part(box, "a", 40, partial="1", dear="1", fair=POOR)
    part(box, "b", 40, settings=limit, dear=("1", 1), fair=POOR)
    suite(box, a="weight = 9", b="")
    reply = box.json(*RACE)
    assert (dropped(reply), reply["view"]["decision"]["leader"]) == ({}, "fair")


@pytest.mark.slow
def test_a_drop_in_one_part_is_taken_up_again_by_the_suites_race(box):
    part(box, "a", 60, best=FAIR, lopsided="1")
    part(box, "b", 60, best="1", lopsided="0")
    suite(box, a="", b="")
    assert "best" in dropped(box.json("run", "--goal", "a", "--race"))
    view = box.json("run", "--goal", "s")["view"]
    assert view["decision"]["provisional"]
    view = box.json(*RACE)["view"]
    assert (view["decision"]["leader"], view["notes"]) == ("best", [])
    assert calls_by_arm(box) == {"best": 120, "lopsided": 120}


@pytest.mark.slow
def test_new_weights_or_many_new_items_put_a_drop_in_doubt(box):
    two_parts(box)
    box.evh(*RACE)
    suite(box, a="weight = 1000", b="")
    assert "best is no longer ahead" in doubts(box.view(goal="s"))[0]
    suite(box, a="", b="")
    two_parts(box, 82)
    assert doubts(box.json("run", "--goal", "s")["view"]) == []
    two_parts(box, 200)
    assert "enough items have been added" in doubts(box.json("run", "--goal", "s")["view"])[0]
    assert doubts(box.json(*RACE)["view"]) == []


@slow
@pytest.mark.parametrize("flags", [[], ["--again"]], ids=["new", "again"])
def test_one_budget_holds_for_all_parts_and_the_race_goes_on(box, tmp_path, flags):
    part(box, "a", 40, best=GOOD, fair=FAIR, poor=POOR)
    part(box, "b", 40, best=(GOOD, 0.1), fair=(FAIR, 0.1), poor=(POOR, 0.1))
    suite(box, a="", b="")
    other = twin(box, tmp_path)
    whole, made = other.json(*RACE, "--concurrency", 8), call_log(other)
    if flags:
        box.evh("run", "--goal", "s")
        call_log(box)
    for _ in range(10):
        race = box.json(*RACE, "--budget", 2, *flags)["race"]
        assert race["cost_usd"] <= 2 + 1e-9
        if race["finished"]:
            break
    assert race["dropped"] == whole["race"]["dropped"] != []
    assert sorted(call_log(box)) == sorted(made)


@pytest.fixture
def base(box):
    """The suite's choice was made by a race, with `near` left beside it."""
    for name in "ab":
        part(box, name, 50, best="1", near="1" * 24 + "0", poor=POOR)
    suite(box, a="", b="")
    assert list(dropped(box.json(*RACE))) == ["poor"]
    return box.commit()


@pytest.mark.slow
def test_a_regression_cannot_hide_behind_a_suites_drop(box, base):
    box.evh("gate", "--base", base)
    box.edit("data/goals/b.toml", arm("best", "1"), arm("best", "0"))
    assert "best" in dropped(box.json(*RACE))
    for flags in ([], ["--goal", "s"], ["--goal", "b"]):
        checks = box.json("gate", "--base", base, *flags, code=2)["checks"]
        assert "dropped" in codes(each for check in checks for each in check["refusals"])
    box.evh("run", "--goal", "s", "--arm", "best")
    box.evh("gate", "--base", base, code=1)


@pytest.mark.slow
def test_nor_can_a_swap_to_an_arm_that_was_dropped(box, base):
    for name in "ab":
        part(box, name, 50, poor=POOR)
    for flags in ([], ["--goal", "s"], ["--goal", "a"]):
        box.evh("gate", "--base", base, *flags, code=2)
    box.evh("run", "--goal", "s", "--arm", "poor")
    box.evh("gate", "--base", base, code=1)
