"""Previews and re-scores: which runs they take, where they write, and when they do not."""

import pytest
from sandbox import EXACT, arms_of, codes, right, values_of
from stories import CORRECT, LENIENT, passes, running, two_arms

RAISES = "def score(item, output):\n    return {'correct': 1 / (item.id != 'i3')}\n"
STORE = "data/runs*/**/*"


def arms_in(reply):
    return [moved["arm"] for moved in reply["moved"]]


def test_a_preview_lists_flips_each_way_and_the_decision(box):
    two_arms(box).write("scorers/g.py", EXACT.replace("item.expected", "'no'"))
    untouched = box.files()
    reply = box.json("score-preview")
    assert reply["changed"]["a"] == [
        *({"id": f"i{n}", "before": 1, "after": 0} for n in range(6)),
        *({"id": f"i{n}", "before": 0, "after": 1} for n in (8, 9)),
    ]
    said = box.evh("score-preview").out
    for line in ("Leader: a -> b", "Contenders: b -> a", "a, 2 better: i8, i9", "a, 6 worse: i0"):
        assert line in said
    assert said.endswith("\n  evh rescore --goal g\n")
    assert box.files() == untouched


def test_before_is_read_with_the_committed_limits(box):
    two_arms(box).commit()
    box.edit("data/goals/g.toml", CORRECT, f"{CORRECT}limit = 0.5\n")
    reply = box.json("score-preview")
    assert reply["rule_changes"] == [{"rule": "correct.limit", "before": None, "after": 0.5}]
    assert [arms_of(reply[side])["b"]["within_limits"] for side in ("before", "after")] == [
        True,
        False,
    ]
    assert "within -> outside" in box.evh("score-preview").out
    box.commit()
    assert not arms_of(box.json("score-preview")["before"])["b"]["within_limits"]


def test_a_preview_of_a_renamed_measure_shows_both_sides(box):
    two_arms(box).commit()
    for path in ("data/goals/g.toml", "scorers/g.py"):
        box.edit(path, "correct", "right")
    reply = box.json("score-preview")
    assert values_of(reply["before"]) == values_of(reply["after"]) == {"a": 0.6, "b": 0.4}
    assert "decides: correct -> right" in box.evh("score-preview").out


def test_with_nothing_changed_nothing_is_written_and_it_says_so(box):
    stored = two_arms(box).files(STORE)
    assert box.evh("rescore").out.startswith("Nothing changed")
    assert box.files(STORE) == stored


def test_scores_that_differ_under_the_same_id_are_written(box, monkeypatch):
    scorer = "import os\ndef score(item, output):\n    return {'correct': 'KIND' in os.environ}\n"
    box.goal(scorer=scorer)
    box.answer("a", right(6, 10))
    monkeypatch.setenv("KIND", "1")
    assert box.json("rescore")["scorer"] == box.view()["arms"][0]["scorer"]
    assert values_of(box.view()) == {"a": 1}


def test_runs_are_chosen_by_goal_arm_or_id(box):
    two_arms(box).goal(name="h")
    box.answer("c", right(5, 10), goal="h")
    for scorer in ("g", "h"):
        box.write(f"scorers/{scorer}.py", LENIENT)
    assert box.error("rescore")["code"] == "ambiguous-goal"
    assert box.error("rescore", "--goal", "g", "--arm", "c")["code"] == "unknown-arm"
    assert arms_in(box.json("rescore", "--arm", "c")) == ["c"]
    assert arms_in(box.json("rescore", arms_of(box.view())["b"]["run"][:8])) == ["b"]
    assert arms_in(box.json("rescore", "--goal", "g")) == ["a"]


@pytest.mark.slow
def test_a_dataset_id_takes_every_kept_run_each_to_its_own_place(box):
    running(box, {"a": right(6, 10)}).evh("run")
    running(box, {"a": right(7, 10)}).evh("run", "--repeats", "2")
    for flags in (
        ("--smoke", "3"),
        ("--tune",),
        ("--out", "data/runs-trial"),
        ("--out", "data/runs-mine"),
    ):
        box.evh("run", "--again", *flags)
    box.write(".gitignore", "data/runs-mine/\n")
    box.write("scorers/g.py", LENIENT)
    written = box.json("rescore", "--dataset-id", "g")["written"]
    assert sorted(path.split("/")[3] for path in written) == [
        "runs",
        "runs",
        "runs-repeats",
        "runs-trial",
    ]
    assert values_of(box.view()) == {"a": 0.7}


def test_other_labels_are_scored_aside_and_never_read(box):
    rows = ({"id": f"i{n}", "input": f"q{n}", "expected": "no"} for n in range(10))
    two_arms(box).write_rows("other.jsonl", rows)
    assert "--out" in box.error("rescore", "--reference", "other.jsonl")["fix"]
    reply = box.json("rescore", "--reference", "other.jsonl", "--out", "trial")
    assert [moved["after"]["mean"] for moved in reply["moved"]] == [0.2, 0.4]
    assert all(path.startswith("trial/runs/g/") for path in reply["written"])
    assert codes(box.json("place", "trial")["notes"]) == ["other-reference"] * 2
    assert values_of(box.view()) == {"a": 0.6, "b": 0.4}


@pytest.mark.sweep
@pytest.mark.parametrize("command", ["rescore", "score-preview"])
def test_a_scorer_that_raises_shows_item_and_traceback_and_writes_nothing(box, command):
    two_arms(box).write("scorers/g.py", RAISES)
    stored = box.files(STORE)
    said = box.evh(command, code=2).err
    for part in ("'i3'", 'File "scorers/g.py", line 2', "ZeroDivisionError", "--keep-going"):
        assert part in said
    assert box.files(STORE) == stored


def test_keep_going_records_those_items_as_gaps(box):
    two_arms(box).write("scorers/g.py", RAISES)
    box.evh("rescore", "--keep-going")
    measure = box.view()["arms"][0]["measures"]["correct"]
    assert (measure["value"], measure["n"], measure["unscored"]) == (1, 9, 1)
    (item,) = box.json("show", "a", "--gaps")["items"]
    assert "ZeroDivisionError" in item["answers"][0]["judgements"][0]["scores"]["gap"]["reason"]


def test_arms_without_outputs_are_named_and_skipped(box):
    box.goal()
    passes(box, "a", right(6, 10), right(5, 10))
    rows = ({"id": f"i{n}", "correct": 1} for n in range(10))
    box.import_rows(rows, "--goal", "g", "--arm", "bare", "--score", "correct")
    box.write("scorers/g.py", LENIENT)
    reply = box.json("rescore")
    assert (arms_in(reply), reply["skipped"], codes(reply["notes"])) == (
        ["a", "a"],
        ["bare"],
        ["no-outputs"],
    )


def test_a_goal_with_no_results_does_not_make_the_goal_ambiguous(box):
    two_arms(box).goal(name="unused")
    box.write("scorers/g.py", LENIENT)
    assert len(box.json("rescore")["written"]) == 2
    assert box.error("round-open")["code"] == "ambiguous-goal"  # Either could begin a round.
    box.evh("round-open", "--adopt")
    assert [each["goal"] for each in box.json("rounds")["rounds"]] == ["g"]


def test_a_rescore_says_when_an_axis_is_left_with_no_measure(box):
    two_arms(box).write("scorers/g.py", LENIENT.replace("correct", "is_correct"))
    assert box.evh("score-preview").err.count("[unknown-measure]") == 1
    (note,) = box.json("rescore")["notes"]
    assert (note["code"], note["fix"]) == ("unknown-measure", "did you mean 'is_correct'?")
