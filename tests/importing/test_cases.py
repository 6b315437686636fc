"""Small logs and tables of kinds that are easy to misread, each with its right value."""

import json

import pytest
from sandbox import REPOSITORY, arms_of, codes, values_of

CASES = REPOSITORY / "tests/fixtures/cases"
CHOSEN = 'def score(item, output):\n    return output["choice"] == item.expected\n'


def imported(box, name, *flags):
    return box.json("import", CASES / name, "--goal", "g", *flags)


def counts(box, measure=None):
    """The only arm's value, scored items and gaps."""
    view = box.view()
    (arm,) = view["arms"]
    found = arm["measures"][measure or view["decides"]]
    return found["value"], found["n"], found["unscored"]


def said(notes, code):
    return " ".join(note["message"] for note in notes if note["code"] == code)


def items(box, name="g"):
    lines = (box.root / f"data/datasets/{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def outputs(box):
    blobs = box.files("data/runs/**/*.outputs.jsonl").values()
    return [json.loads(line).get("output") for blob in blobs for line in blob.splitlines()]


def rescore(box, scorer, goal="g"):
    box.write(f"data/goals/{goal}.toml", f'dataset = "{goal}"\nscorer = "{scorer}"\n')
    box.evh("rescore", "--goal", goal)


def test_invalidated_samples_are_gaps_to_every_scorer(box):
    imported(box, "inspect/invalidated.json")
    assert counts(box) == (1, 3, 3)
    rescore(box, "builtin:exact")
    assert counts(box) == (1, 3, 3)
    assert "3 samples (invalidated in Inspect)" in said(box.view()["notes"], "totals-differ")


def test_failed_samples_that_inspect_scored_count(box):
    notes = imported(box, "inspect/score-on-error.json")["notes"]
    assert counts(box) == (0.5, 6, 0)
    assert "totals-differ" not in codes(notes)


def test_the_headline_decides(box):
    imported(box, "inspect/headline.json")
    assert (box.view()["decides"], counts(box)) == ("exact", (0, 6, 0))


def test_a_retry_stands_for_its_run(box):
    reply = imported(box, "inspect/retry")
    assert (reply["goals"][0]["arms"], counts(box)) == (["mockllm/m"], (1, 6, 0))
    assert codes(reply["notes"]) == ["log-retried"]


def test_an_unfinished_run_says_so_until_its_retry_replaces_it(box):
    imported(box, "inspect/retry/try-1.json")
    assert "5 of 6 samples" in said(box.view()["notes"], "log-unfinished")
    imported(box, "inspect/retry", "--replace")
    assert (counts(box), box.view()["notes"]) == ((1, 6, 0), [])


def test_tool_calls_stay_in_inputs_and_outputs(box):
    imported(box, "inspect/toolcall.json")
    cities = [item["input"][1]["tool_calls"][0]["arguments"]["name"] for item in items(box)]
    assert cities == ["Rome", "Oslo"]
    assert outputs(box) == [{"tool_calls": [{"name": "city", "arguments": {"name": "Paris"}}]}] * 2


def test_an_agents_output_is_the_answer_that_it_submitted(box):
    imported(box, "inspect/agent.json", "--scorer", "builtin:contains")
    assert counts(box) == (1, 2, 0)


def test_a_reply_that_was_cut_off(box):
    imported(box, "inspect/cut-off.json")
    assert counts(box) == (0.5, 2, 0)
    assert "cut off 1 output" in said(box.view()["notes"], "cut-off")
    rescore(box, "builtin:exact")
    assert (counts(box), box.view()["arms"][0]["gaps"]) == ((1, 1, 1), {"truncated": 1})


def test_a_cut_off_reply_that_was_stored_unmarked_stays_until_it_is_replaced(box):
    log = (CASES / "inspect/cut-off.json").read_text(encoding="utf-8")
    box.write("cut-off.json", log.replace('"max_tokens"', '"stop"'))
    box.evh("import", "cut-off.json", "--goal", "g")
    reply = imported(box, "inspect/cut-off.json")
    assert (reply["written"], "cut-off" in codes(reply["notes"])) == ([], True)
    assert len(imported(box, "inspect/cut-off.json", "--replace")["written"]) == 1


def test_the_tasks_reducer_decides(box):
    notes = imported(box, "inspect/reducer")["notes"]
    view = box.view()
    assert values_of(view) == {"fake/steady": 0.5, "fake/flaky": 0}
    assert (view["arms"][0]["arm"], said(notes, "totals-differ")) == ("fake/steady", "")


def test_a_metrics_own_conversion_is_named(box):
    imported(box, "inspect/signed.json")
    note = said(box.view()["notes"], "totals-differ")
    assert "to_float" in note
    assert "missing" not in note


@pytest.mark.sweep
@pytest.mark.parametrize("paths", [["."], ["1.json", "2.json"], ["2.json", "1.json"]])
def test_shuffled_choices_pair(box, paths):
    for path in paths:
        imported(box, f"inspect/shuffled/{path}")
    assert (values_of(box.view()), len(items(box))) == ({"fake/a": 1, "fake/b": 1}, 1)
    assert "choices-reordered" in codes(box.view()["notes"])
    assert imported(box, "inspect/shuffled")["written"] == []
    rescore(box, "builtin:choice")
    assert values_of(box.view()) == {"fake/a": 1, "fake/b": 1}


def test_log_likelihoods_that_are_nan_are_gaps(box):
    box.evh("import", CASES / "lm-eval/nan", "--goal", "g")
    view = box.view()
    assert values_of(view) == {"sound": pytest.approx(1 / 3), "broken": None}
    assert "3 samples are NaN" in said(view["notes"], "totals-differ")


def test_lm_evals_repeats_are_passes(box):
    imported(box, "lm-eval/repeats")
    assert (counts(box)[0], box.view()["arms"][0]["passes"]) == (1, 3)
    rescore(box, "builtin:exact")
    assert counts(box) == (pytest.approx(2 / 3), 1, 0)


def test_lm_evals_targets_score_as_it_scores_them(box):
    box.evh("import", CASES / "lm-eval/targets")
    box.write("chosen.py", CHOSEN)
    for goal, scorer, value in [
        ("multi", "builtin:normalized", 1),
        ("genchoice", "builtin:exact", 1),
        ("wino", "chosen.py", 0.4),
    ]:
        rescore(box, scorer, goal)
        assert list(values_of(box.view(goal=goal)).values()) == [pytest.approx(value)]
    assert all(i["expected"] == int(i["input"]["answer"]) - 1 for i in items(box, "wino"))


@pytest.mark.sweep
@pytest.mark.parametrize("grader", ["exact", "normalized", "contains", "number"])
def test_a_builtin_reads_the_choice_of_lm_evals_multiple_choice(box, grader):
    box.evh("import", *(CASES / "lm-eval/targets").rglob("samples_wino*"), "--goal=g")
    box.edit("data/goals/g.toml", '# scorer = "scorers/g.py"', f'scorer = "builtin:{grader}"')
    box.edit("data/goals/g.toml", '"acc"', '"score"')
    box.evh("rescore")
    assert counts(box) == (pytest.approx(0.4), 20, 0)


def test_a_builtin_that_cannot_read_lm_evals_labels_is_noted(box):
    notes = box.json("import", CASES / "lm-eval/targets", "--scorer=builtin:exact")["notes"]
    assert list(values_of(box.view(goal="wino")).values()) == [pytest.approx(0.4)]
    assert [n["message"][:6] for n in notes if n["code"] == "listed-answers"] == ["multi:"]
    box.edit("data/goals/wino.toml", 'answer_field = "choice"', "")
    notes = box.json("import", CASES / "lm-eval/targets")["notes"]
    assert "`choice`" in said(notes, "goal-unchanged")


def test_the_tools_direction_decides(box):
    notes = imported(box, "lm-eval/lower-is-better")["notes"]
    assert box.view()["arms"][0]["arm"] == "close"
    assert "lower-is-better" not in codes(notes)


def test_a_goal_that_reads_a_measure_the_other_way_gets_a_note(box):
    notes = imported(box, "lm-eval/lower-is-better", "--better", "higher")["notes"]
    assert (box.view()["arms"][0]["arm"], "lower-is-better" in codes(notes)) == ("far", True)


def test_lm_evals_flat_arguments(box):
    imported(box, "lm-eval/flat-arguments.jsonl")
    assert counts(box, "acc") == (1, 1, 0)
    box.write("chosen.py", CHOSEN)
    rescore(box, "chosen.py")
    assert counts(box) == (1, 1, 0)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "measure", "expected"),
    [
        ("grader-outage.json", "pass", (1, 2, 2)),
        ("version-2.json", "pass", (0.5, 2, 0)),
        ("one-test-repeated.json", "pass", (0.25, 4, 0)),
        ("summed-metric.json", "facts", (pytest.approx(2 / 3), 1, 0)),
        ("rows.jsonl", "pass", (1, 4, 0)),
    ],
)
def test_promptfoos_figures(box, name, measure, expected):
    imported(box, f"promptfoo/{name}")
    assert counts(box, measure) == expected
    assert ("totals-differ" in codes(box.view()["notes"])) == (name == "grader-outage.json")


@pytest.mark.parametrize("name", ["contains-all.json", "summed-metric.json"])
def test_texts_that_are_all_required_do_not_become_alternatives(box, name):
    imported(box, f"promptfoo/{name}", "--scorer", "builtin:contains")
    assert box.view()["arms"][0]["gaps"] == {"no_expected": 1}


def test_twin_providers_are_named_by_their_settings(box):
    imported(box, "promptfoo/twin-providers.json")
    assert values_of(box.view()) == {"m temperature=0": 1, "m temperature=1": 0}


def test_promptfoos_rows_are_still_a_table_to_whoever_names_their_fields(box):
    imported(box, "promptfoo/rows.jsonl", "--input", "vars.q", "--score", "success")
    assert counts(box, "success") == (1, 4, 0)


def test_promptfoos_csv_gets_advice(box):
    assert "export JSON" in box.error("import", CASES / "promptfoo/table.csv")["fix"]


@pytest.mark.parametrize(
    ("name", "path", "score"),
    [
        ("deepeval-nested-rows.json", "testRunData.testCases", "success"),
        ("evalplus-keyed-rows.json", "eval", "base_status"),
    ],
)
def test_rows_inside_a_document(box, name, path, score):
    fix = box.error("import", CASES / "tables" / name, "--score", score)["fix"]
    assert fix.split(",")[0] == f"add --rows {path}"
    imported(box, f"tables/{name}", "--rows", path, "--score", score)
    assert counts(box) == (0.5, 2, 0)


def test_batches_pair_on_custom_id(box):
    for name in ("batch-1", "batch-2"):
        field = "response.body.choices.0.message.content"
        imported(box, f"tables/{name}.jsonl", "--output", field, "--arm", name)
    assert ([item["id"] for item in items(box)], len(arms_of(box.view()))) == (["q1"], 2)


def test_several_fields_make_one_id(box):
    imported(box, "tables/two-part-id.jsonl", "--id=question_id", "--id=turn", "--score=score")
    assert [item["id"] for item in items(box)] == ["1/1", "1/2", "2/1", "2/2"]


def test_a_trailing_space_is_named(box):
    imported(box, "tables/trailing-space-1.jsonl")
    note = said(imported(box, "tables/trailing-space-2.jsonl")["notes"], "similar-items")
    assert '"Name a bird. " differs from "Name a bird." only by spaces' in note


def test_an_ordinary_field_is_not_redacted(box):
    imported(box, "tables/redaction-ordinary-field.jsonl", "--scorer", "builtin:json_fields")
    assert counts(box) == (0.5, 2, 0)
