"""An arm that a race dropped, in views, comparisons, rounds and the gate."""

import pytest
from races import AXIS, FAIR, GOAL, GOOD, POOR, add, arm, call_log, dropped, race_goal, standings
from sandbox import arms_of, codes, right


def doubts(view):
    return [note["message"] for note in view["notes"] if note["code"] == "drop-in-doubt"]


@pytest.fixture
def seen(box):
    """After a race: how many items the dropped arm saw."""
    race_goal(box, 60, good=GOOD, near="1111111001", poor=POOR)
    count = dropped(box.json("run", "--race", "--commit"))["poor"]
    call_log(box)
    return count


def test_it_is_not_ranked_and_changes_nothing_for_the_others(box, seen):
    view = box.view()
    poor = view["arms"].pop()
    assert poor["dropped"] == {"by": "good", "items": seen, "of": 60, "suite": None, "holds": True}
    assert (poor["eligible"], poor["rank"], poor["vs_leader"]) == (False, None, None)
    assert (poor["gaps"], poor["stale"], poor["measures"]["correct"]["bounds"]) == ({}, [], None)
    box.evh("retire", "--arm", "poor", "--why", "To compare")
    assert view == box.view() | {"retired": []}
    assert view["notes"] == []


@pytest.mark.slow
def test_its_warning_travels_with_its_number(box, seen):
    label = f"dropped after {seen} items"
    assert label in box.git("log", "-1", "--format=%B")
    for words in (["goals"], ["runs"], ["compare", "good", "poor"], ["export"]):
        assert "dropped" in box.evh(*words).out, words
    compared = box.json("compare", "good", "poor")
    assert (compared["provisional"], codes(compared["notes"])) == (True, ["dropped"])
    assert box.json("compare", "good", "near")["notes"] == []
    box.edit("scorers/g.py", "==", "!=")
    box.evh("rescore", "--commit", "--why", "Turn it round")
    assert label in box.git("log", "-1", "--format=%B")
    assert label in box.evh("runs").out


@pytest.mark.slow
def test_it_cannot_be_the_baseline(box, seen):
    assert box.error("promote", "--arm", "poor")["code"] == "dropped"
    box.evh("promote", "--arm", "good")
    gate = box.json("gate", "--arm", "poor", code=2)
    assert codes(gate["checks"][0]["refusals"]) == ["dropped"]


@pytest.mark.slow
def test_only_its_record_needs_format_2(box, seen):
    records = box.files("data/runs/g/*.json")
    assert {path.split("/")[-1][:4]: b'"format": 2' in data for path, data in records.items()} == {
        "good": False,
        "near": False,
        "poor": True,
    }


@pytest.mark.slow
def test_a_new_scorer_puts_the_drop_in_doubt_until_the_race_is_run_again(box, seen):
    box.edit("scorers/g.py", "}", ", 'short': len(output) < 3}")
    assert "drop-in-doubt" in box.evh("score-preview").err
    box.evh("rescore", "--why", "Add a measure")
    view = box.view()
    assert view["decision"]["provisional"]
    assert doubts(view) == ["g: the drop of poor may no longer hold, as the scorer has changed"]
    reply = box.json("run", "--race")
    assert (len(reply["written"]), call_log(box), reply["view"]["notes"]) == (1, [], [])
    box.edit("scorers/g.py", "==", "!=")
    box.evh("rescore", "--why", "Turn it round")
    assert box.json("run", "--race")["view"]["decision"]["leader"] == "poor"


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("good is no longer among", lambda box: box.evh("retire", "--arm", "good", "--why", "X")),
        ("good is no longer ahead", lambda box: box.answer("good", right(0, 60))),
        ("the deciding axis", lambda box: box.edit(GOAL, AXIS, AXIS + 'better = "lower"\n')),
        ("good does not keep", lambda box: box.edit(GOAL, AXIS, AXIS + "limit = 0.99\n")),
    ],
)
def test_other_changes_that_put_a_drop_in_doubt(box, seen, cause, change):
    change(box)
    view = box.view()
    assert cause in doubts(view)[0]
    assert not arms_of(view)["poor"]["dropped"]["holds"]


@pytest.mark.slow
def test_items_that_come_and_go_leave_it_alone_and_give_the_others_no_gaps(box, seen):
    arms = {"good": GOOD, "near": "1111111001", "poor": POOR}
    for items in (65, 40):
        race_goal(box, items, **arms)
        box.evh("run", "--again")
        assert {name for name, _ in call_log(box)} == {"good", "near"}
        good = arms_of(box.view())["good"]["measures"]["correct"]
        assert (good["n"], good["unscored"], doubts(box.view())) == (items, 0, [])
    race_goal(box, 200, **arms)
    assert "enough items have been added" in doubts(box.json("run")["view"])[0]
    assert doubts(box.json("run", "--race")["view"]) == []


@pytest.mark.slow
def test_a_round_carries_it_as_dropped(box, seen):
    box.evh("round-open", "--adopt", "--change", "Try another")
    add(box, arm("new", "0"))
    assert list(dropped(box.json("run", "--race"))) == ["new"]
    assert {name for name, _ in call_log(box)} == {"new"}
    evidence = box.json("rounds")["rounds"][0]["evidence"]
    assert standings(evidence)["poor"] == standings(evidence)["new"] == "dropped"
    box.evh("round-close", "--conclusion", "No better")


@pytest.mark.slow
def test_the_gate_says_that_an_arm_dropped_at_the_base_is_not_compared(box, seen):
    base = box.commit()
    for _ in range(2):
        gate = box.json("gate", "--base", base)
        assert [check["arm"] for check in gate["checks"]] == ["good", "near"]
        assert "dropped from a race at the base" in gate["not_compared"][0]
        box.evh("run", "--arm", "poor")


@pytest.fixture
def base(box):
    race_goal(box, 100, best="1", second=GOOD)
    box.evh("run")
    box.evh("promote", "--arm", "best")
    return box.commit()


@pytest.mark.slow
def test_a_change_cannot_hide_behind_a_drop(box, base):
    box.edit(GOAL, 'answers = "1"', f'answers = "{POOR}"')
    assert "best" in dropped(box.json("run", "--race"))
    for flags in (["--base", base], ["--arm", "best"]):
        [check, *_] = box.json("gate", *flags, code=2)["checks"]
        assert (check["arm"], codes(check["refusals"])) == ("best", ["dropped"])
    box.evh("run", "--arm", "best")
    box.evh("gate", "--base", base, code=1)


@pytest.mark.slow
def test_nor_can_a_swapped_model(box, base):
    box.edit(GOAL, arm("best", "1"), arm("other", POOR))
    assert "other" in dropped(box.json("run", "--race"))
    checks = box.json("gate", "--base", base, code=2)["checks"]
    assert [(c["reference_arm"], codes(c["refusals"])) for c in checks if c["arm"] == "other"] == [
        ("best", ["dropped"])
    ]


@pytest.mark.slow
def test_nor_can_one_that_is_dropped_and_then_retired(box, base):
    box.edit(GOAL, 'answers = "1"', f'answers = "{POOR}"')
    box.evh("run", "--race")
    box.evh("retire", "--arm", "best", "--why", "It lost")
    box.evh("gate", "--base", base, code=1)


@pytest.mark.slow
def test_a_new_arm_that_is_dropped_fails_nothing(box, base):
    add(box, arm("new", FAIR))
    assert "new" in dropped(box.json("run", "--race"))
    box.evh("gate", "--base", base)
