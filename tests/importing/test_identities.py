"""Which rows are about one item or one arm, and rows that lie inside a document."""

import json
import unicodedata

import pytest
from sandbox import SHARED_DATA, codes, needs_shared_data, values_of

COMPOSED, APART = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
EITHER_FIRST = pytest.mark.parametrize(("first", "then"), [(COMPOSED, APART), (APART, COMPOSED)])


def take(box, rows, *flags):
    return box.import_rows(rows, "--goal", "g", "--score", "ok", *flags)


@pytest.mark.sweep
@EITHER_FIRST
@pytest.mark.parametrize("field", ["id", "input"])
def test_an_item_in_another_unicode_form_is_the_same(box, field, first, then):
    take(box, [{field: first, "ok": 1}], "--arm", "a")
    (goal,) = take(box, [{field: then, "ok": 0}], "--arm", "b")["goals"]
    assert (goal["items"], values_of(box.view())) == (1, {"a": 1, "b": 0})


@pytest.mark.parametrize("field", ["id", "input"])
def test_both_forms_in_one_table_are_one_item(box, field):
    rows = [{field: COMPOSED, "m": "a", "ok": 1}, {field: APART, "m": "b", "ok": 0}]
    assert take(box, rows, "--arm-field", "m")["goals"][0]["items"] == 1


@EITHER_FIRST
def test_an_arm_in_another_unicode_form_is_the_same(box, first, then):
    rows = [{"id": "x", "m": first, "ok": 1}, {"id": "y", "m": then, "ok": 0}]
    take(box, rows, "--arm-field", "m")
    assert values_of(box.view()) == {COMPOSED: 0.5}
    assert take(box, rows, "--arm", then)["written"] == []


@EITHER_FIRST
def test_a_dataset_that_is_saved_in_another_form_keeps_its_runs(box, first, then):
    box.goal(1)
    box.edit("data/datasets/g.jsonl", "i0", first)
    box.import_rows([{"id": first, "output": "yes"}], "--goal", "g", "--arm", "a")
    box.edit("data/datasets/g.jsonl", first, then)
    view = box.view()
    assert (values_of(view), view["arms"][0]["stale"], view["notes"]) == ({"a": 1}, [], [])


@EITHER_FIRST
def test_a_dataset_without_ids_that_is_saved_in_another_form_keeps_its_runs(box, first, then):
    box.write("data/goals/g.toml", 'dataset = "g"\nscorer = "builtin:exact"\n')
    inputs = ["plain", first, first]
    box.write("data/datasets/g.csv", "input,expected\n" + "".join(f"{e},y\n" for e in inputs))
    box.import_rows([{"input": e, "output": "y"} for e in inputs], "--goal", "g", "--arm", "a")
    before = box.view()
    box.write("data/datasets/g.csv", f"input,expected\nplain,y\n{then},y\n{then},y\n")
    assert box.view() == before
    assert (values_of(before), before["arms"][0]["stale"]) == ({"a": 1}, [])


@EITHER_FIRST
def test_labels_in_another_unicode_form_are_about_the_same_outputs(box, first, then):
    take(box, [{"id": first, "ok": 1}, {"id": "z", "ok": 0}], "--arm", first)
    box.write("labels.csv", f"id,arm,label\n{then},{then},yes\nz,{first},no\n")
    reply = box.json("calibrate", "--measure=ok", "--labels=labels.csv", "--arm", then)
    assert (reply["n"], reply["agreed"], reply["notes"]) == (2, 2, [])


def test_a_dataset_with_an_id_in_both_forms_gets_a_note(box):
    box.goal(2)
    box.edit("data/datasets/g.jsonl", "i0", COMPOSED)
    box.edit("data/datasets/g.jsonl", "i1", APART)
    reply = box.import_rows([{"id": APART, "output": "yes"}], "--goal", "g")
    assert "duplicate-id" in codes(reply["notes"])


@pytest.mark.parametrize(
    ("other", "cause"), [("Q 1", "case"), ("q  1", "spaces"), ("q1", "spaces")]
)
def test_ids_that_differ_slightly_get_a_note(box, other, cause):
    take(box, [{"id": "q 1", "ok": 1}, {"id": "z", "ok": 1}], "--arm", "a")
    notes = take(box, [{"id": other, "ok": 1}, {"id": "z", "ok": 1}], "--arm", "b")["notes"]
    (note,) = (each for each in notes if each["code"] == "similar-items")
    assert f"only by {cause}" in note["message"]


def test_a_refusal_for_want_of_shared_items_names_the_case(box):
    take(box, [{"id": "q1", "ok": 1}])
    box.write("t.csv", "id,ok\nQ1,1\n")
    assert "only by case" in box.error("import", "t.csv", "--goal=g", "--score=ok")["fix"]


def test_custom_id_leaves_a_dataset_that_was_joined_by_input_as_it_is(box):
    take(box, [{"input": "q", "ok": 1}])
    assert take(box, [{"custom_id": "c", "input": "q", "ok": 1}])["written"] == []


def test_a_table_that_is_no_batch_keeps_its_own_id(box):
    take(box, [{"id": "own", "custom_id": "c", "ok": 1}])
    assert '"own"' in (box.root / "data/datasets/g.jsonl").read_text()


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("document", "flags", "values", "passes"),
    [
        ({"a": {"ok": 1}, "b": {"ok": 0}}, ["--rows=."], {"t": 0.5}, 1),
        ({"r": {"a": [{"ok": 1}, {"ok": 0}], "b": [{"ok": 1}]}}, ["--rows=r"], {"t": 0.75}, 2),
        ({"ok": {"1": True, "2": False}, "n": 2}, ["--rows=ok"], {"t": 0.5}, 1),
        (
            {"m": [{"id": 1, "ok": 1}, {"id": 2, "ok": 1}], "n": [{"id": 1, "ok": 0}]},
            ["--rows=.", "--arm-field=key"],
            {"m": 1, "n": 0},
            1,
        ),
    ],
)
def test_keyed_rows(box, document, flags, values, passes):
    box.write("t.json", json.dumps(document))
    box.evh("import", "t.json", "--goal=g", "--score=ok", *flags)
    view = box.view()
    assert (values_of(view), view["arms"][0]["passes"]) == (values, passes)


def test_a_wrong_path_is_answered_with_the_right_one(box):
    box.write("t.json", json.dumps({"run": {"cases": [{"id": 1, "ok": 1}]}}))
    error = box.error("import", "t.json", "--rows=cases", "--score=ok")
    assert (error["code"], error["fix"]) == ("no-field", "add --rows run.cases")


@pytest.mark.parametrize(("name", "text"), [("t.csv", "id\n1\n"), ("t.jsonl", "{}\n{}\n")])
def test_rows_is_for_one_json_document(box, name, text):
    box.write(name, text)
    assert box.error("import", name, "--rows=x", "--score=ok")["code"] == "usage"


@needs_shared_data
@pytest.mark.slow
def test_cruxeval_gives_its_own_figures(box):
    file, scores = SHARED_DATA / "cruxeval/codellama-7b-output.json", "raw_scored_generations"
    assert f"--rows {scores}" in box.error("import", file, "--score", scores)["fix"]
    box.evh(
        "import", file, "--goal=g", "--rows", scores, "--score=value", "--output=raw_generations"
    )
    assert list(values_of(box.view()).values()) == [pytest.approx(0.342125)]
    box.edit("data/goals/g.toml", "better =", 'aggregate = "pass@5"\nbetter =')
    assert list(values_of(box.view()).values()) == [pytest.approx(0.402867, abs=1e-6)]
