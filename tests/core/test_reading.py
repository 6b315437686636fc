"""The reading rule: which runs, which scores, which items."""

import json

import pytest
from sandbox import EXACT, arms_of, codes, right, values_of
from stories import CORRECT, LENIENT, passes, paste, running, two_arms

DATASET = "data/datasets/g.jsonl"


def counts(view, measure="correct"):
    shown = {arm["arm"]: arm["measures"][measure] for arm in view["arms"]}
    return {arm: (found["n"], found["unscored"]) for arm, found in shown.items()}


def test_a_run_is_read_from_its_current_rescore_and_otherwise_as_measured(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    assert values_of(box.view()) == {"a": 0.6, "b": 0.4}
    box.evh("rescore", "--arm", "a")
    view = box.view()
    assert values_of(view) == {"a": 0.8, "b": 0.4}
    assert [arm["read_from"] for arm in view["arms"]] == ["rescored", "measured"]


def test_a_new_run_is_not_read_with_its_predecessors_rescore(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.evh("rescore")
    box.answer("a", right(1, 10))
    assert values_of(box.view()) == {"a": 0.1, "b": 0.6}


@pytest.mark.slow
def test_mixed_scorers_make_the_decision_provisional_until_the_fix(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.answer("c", right(7, 10))
    view = box.view()
    assert (codes(view["notes"]), view["decision"]["provisional"]) == (
        ["mixed-scorers", "stale"],
        True,
    )
    assert "provisional: mixed-scorers" in box.evh("goals").out
    paste(box, view["notes"][0]["fix"])
    assert (box.view()["notes"], box.view()["decision"]["provisional"]) == ([], False)


@pytest.mark.slow
def test_differing_labels_are_mixed_references_and_other_items_are_not(box):
    two_arms(box).answer("fewer", right(5, 9))
    assert "mixed-references" not in codes(box.view()["notes"])
    box.edit(DATASET, '"q0", "expected": "yes"', '"q0", "expected": "no"')
    box.answer("c", right(7, 10))
    view = box.view()
    assert (codes(view["notes"])[0], view["decision"]["provisional"]) == ("mixed-references", True)


def test_repeats_are_averaged_by_item_so_that_n_stays(box):
    box.goal(items=4)
    passes(box, "a", right(4, 4), right(2, 4), right(1, 4))
    (arm,) = box.view()["arms"]
    assert (arm["passes"], arm["disagreement"]) == (3, 0.75)
    assert (arm["measures"]["correct"]["value"], arm["measures"]["correct"]["n"]) == (
        pytest.approx(7 / 12),
        4,
    )


@pytest.mark.slow
def test_a_pass_on_another_scorer_is_left_out_and_counted(box):
    box.goal(items=4)
    passes(box, "a", ["YES"] * 4, right(2, 4))
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore", box.view()["arms"][0]["run"][:12])
    view = box.view()
    assert (values_of(view), view["arms"][0]["passes_left_out"]) == ({"a": 1}, 1)
    (note,) = view["notes"]
    paste(box, note["fix"])
    assert values_of(box.view()) == {"a": 0.75}


def test_items_join_by_id_whatever_their_order(box):
    two_arms(box)
    lines = (box.root / DATASET).read_text().splitlines(keepends=True)
    box.write(DATASET, "".join(reversed(lines)))
    assert box.json("rescore")["written"] == []
    rows = [{"id": f"i{n}", "output": "yes" if n < 6 else "no"} for n in reversed(range(10))]
    box.import_rows(rows, "--goal", "g", "--arm", "c")
    test = box.json("compare", "a", "c")["measures"][0]["test"]
    assert (test["n"], test["wins"], test["losses"]) == (10, 0, 0)


def test_a_changed_input_is_a_gap_and_an_item_that_left_is_counted(box):
    two_arms(box).edit(DATASET, '"q0"', '"another question"')
    box.edit(DATASET, json.dumps({"id": "i9", "input": "q9", "expected": "yes"}) + "\n", "")
    box.evh("rescore")
    arm = arms_of(box.view())["a"]
    assert (arm["gaps"], arm["left_dataset"]) == ({"rehydration_error": 1}, 1)
    assert (counts(box.view())["a"], values_of(box.view())["a"]) == ((8, 1), 5 / 8)


def test_answers_to_different_inputs_under_one_id_are_not_paired(box):
    two_arms(box).edit(DATASET, '"q0"', '"another question"')
    box.answer("c", right(10, 10))
    assert counts(box.view()) == {"c": (10, 0), "a": (9, 1), "b": (9, 1)}
    assert box.json("compare", "a", "c")["measures"][0]["test"]["n"] == 9


def test_an_arm_whose_scorer_leaves_the_key_out_on_hard_items_does_not_lead(box):
    box.goal(scorer=EXACT.replace("return", "return {} if output == 'pass' else"))
    box.answer("abstains", ["yes"] * 5 + ["pass"] * 5)
    box.answer("tries", right(7, 10))
    view = box.view()
    assert (values_of(view), counts(view)["abstains"]) == ({"tries": 0.7, "abstains": 1}, (5, 5))
    assert (view["decision"]["leader"], arms_of(view)["abstains"]["eligible"]) == ("tries", False)


def test_a_measure_that_applies_to_some_items_has_no_gaps_on_the_others(box):
    scorer = "def score(item, output):\n    return {'correct' if item.id < 'i4' else 'rest': 1}\n"
    box.goal(scorer=scorer)
    box.answer("a", right(10, 10))
    assert (counts(box.view()), counts(box.view(), "rest")) == ({"a": (4, 0)}, {"a": (6, 0)})
    box.answer("a", [*right(9, 9), None])
    assert (counts(box.view()), counts(box.view(), "rest")) == ({"a": (4, 1)}, {"a": (5, 1)})


@pytest.mark.sweep
@pytest.mark.parametrize("gap", ["None", "float('nan')", "float('inf')", "evh.Unscored('Why')"])
def test_what_could_not_be_scored_is_never_a_zero(box, gap):
    scorer = (
        "import evh\ndef score(item, output):\n    return "
        f"{{'correct': output == 'yes' or {gap}}}\n"
    )
    box.goal(scorer=scorer)
    box.answer("a", right(7, 10))
    view = box.view()
    assert (values_of(view), counts(view), codes(view["notes"])) == (
        {"a": 1},
        {"a": (7, 3)},
        ["gaps"],
    )
    assert view["decision"]["leader"] is None


@pytest.mark.sweep
@pytest.mark.parametrize("flags", [("--smoke", "3"), ("--tune",), ("--out", "data/runs-trial")])
def test_only_results_are_read(box, flags):
    running(box, {"a": right(6, 10)}).evh("run")
    running(box, {"a": right(9, 10)}).evh("run", *flags)
    assert len(box.json("runs")["runs"]) == 2
    assert values_of(box.view()) == {"a": 0.6}


def test_a_goal_reads_only_its_present_dataset(box):
    two_arms(box).write("data/datasets/next.jsonl", (box.root / DATASET).read_text())
    box.write("data/goals/g.toml", f'dataset = "next"\nscorer = "scorers/g.py"\n{CORRECT}')
    box.answer("b", right(9, 10))
    assert values_of(box.view()) == {"b": 0.9}


@pytest.mark.slow
def test_views_run_no_project_code_and_rescoring_calls_no_adapter(box):
    running(box, {"a": right(6, 10), "b": right(4, 10)}).evh("run")
    box.evh("round-open", "--adopt", "--commit")
    trace = "open('ran', 'w')\n"
    box.write("says.py", trace)
    box.write("scorers/g.py", LENIENT)
    box.evh("score-preview")
    box.evh("rescore")
    box.write("scorers/g.py", trace + LENIENT)
    for words in (
        "goals",
        "rounds",
        "runs",
        "scorers",
        "show a",
        "compare a b",
        "log",
        "diff HEAD",
        "validate",
    ):
        box.evh(*words.split())
    assert not (box.root / "ran").exists()
    box.evh("score-preview")
    assert (box.root / "ran").exists()
