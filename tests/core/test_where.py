"""With `where`, a goal is on part of a dataset: the other items are as if they were not there."""

import pytest
from sandbox import arms_of, codes, right, values_of
from stories import CORRECT

GOAL, DATASET = "data/goals/g.toml", "data/datasets/g.jsonl"
TEST, DEV, BOTH = 'split = "test"', 'split = "dev"', 'split = ["dev", "test"]'
ADAPTER = """
def run(item, config):
    with open("calls.log", "a") as log:
        log.write(item.input + "\\n")
    return "yes"
"""


def splits(box, where=TEST, more=""):
    """Items i0 to i29 are `test`, and i30 to i39 `dev`."""
    box.goal(40, f"where = {{ {where} }}\n{CORRECT}{more}")
    write_items(box, 30)
    return box


def write_items(box, tests):
    box.write_rows(
        DATASET,
        (
            {"id": f"i{n}", "input": f"q{n}", "expected": "yes"}
            | {"split": "test" if n < tests else "dev"}
            for n in range(40)
        ),
    )


def measure(box, arm="a"):
    return arms_of(box.view())[arm]["measures"]["correct"]


@pytest.mark.slow
def test_no_item_is_paid_for_twice(box):
    splits(box, DEV, '[arms.a]\nadapter = "a.py"\n')
    box.write("a.py", ADAPTER)
    box.write(".gitignore", "calls.log")
    before = DEV
    for where, items, calls in [(DEV, 10, 20), (TEST, 30, 80), (DEV, 10, 80), (BOTH, 40, 80)]:
        box.edit(GOAL, before, where)
        box.evh("run", "--repeats", 2)
        assert len((box.root / "calls.log").read_text().split()) == calls
        (arm,) = box.view()["arms"]
        assert (measure(box)["n"], arm["passes"], arm["stale"]) == (items, 2, [])
        before = where


def test_an_import_leaves_the_other_items_out(box):
    reply = splits(box).answer("a", right(15, 40))
    assert "left out 10 items" in str(reply["notes"])
    assert (measure(box)["value"], measure(box)["n"], measure(box)["unscored"]) == (0.5, 30, 0)
    table = box.write_rows("dev.jsonl", [{"id": "i35", "output": "yes"}])
    assert box.error("import", table, "--goal", "g", "--arm", "b")["code"] == "no-shared-items"


@pytest.mark.slow
def test_narrowing_counts_at_once_and_widening_takes_a_rescore_at_most(box):
    splits(box, BOTH).write(
        "scorers/g.py", "def score(item, output):\n    return {'correct': output[0] == 'y'}\n"
    )
    box.answer("a", right(29, 30) + [7] * 10, "--keep-going")
    box.edit(GOAL, BOTH, TEST)
    for _ in ("as scored on all", "as scored on these"):
        view = box.view()
        assert (values_of(view), view["notes"]) == ({"a": 29 / 30}, [])
        assert [item["id"] for item in box.json("show", "--arm", "a", "--wrong")["items"]] == [
            "i29"
        ]
        assert box.json("show", "--arm", "a", "--gaps")["items"] == []
        assert box.error("show", "--item", "i35")["code"] == "unknown-item"
        assert "i35" not in box.evh("export", "--format", "jsonl").out
        box.evh("review", "--sample", 40, "--to", "sheet.csv")
        sheet = box.root / "sheet.csv"
        assert "q29" in sheet.read_text()
        assert "q35" not in sheet.read_text()
        sheet.unlink()
        box.evh("rescore")
        box.evh("validate", "--strict")

    box.edit(GOAL, TEST, BOTH)
    assert "stale" in codes(box.view()["notes"])
    box.evh("rescore", "--keep-going")
    assert (measure(box)["n"], measure(box)["unscored"]) == (30, 10)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("where", "items"),
    [
        ("level = 1", 2),
        ('level = "1"', 1),
        ("level = [2.5, 1]", 3),
        ("hard = true", 2),
        ("hard = false, level = 1", 1),
    ],
)
def test_numbers_and_booleans_match_a_csv_files_text(box, where, items):
    splits(box, where)
    (box.root / DATASET).unlink()
    box.write(
        "data/datasets/g.csv",
        """
        id,input,expected,level,hard
        i0,q0,yes,1,TRUE
        i1,q1,yes,1.0,false
        i2,q2,yes,2.50,true
        i3,q3,yes,,
        """,
    )
    box.answer("a", right(1, 4))
    assert measure(box)["n"] == items


def test_a_list_or_an_inner_field_can_match(box):
    splits(box, '"about.tags" = "x"').write_rows(
        DATASET,
        (
            {"id": f"i{n}", "input": n, "expected": "yes", "about": {"tags": tags}}
            for n, tags in enumerate([["x", "y"], ["y"], "x", []])
        ),
    )
    box.answer("a", right(1, 4))
    assert (measure(box)["value"], measure(box)["n"]) == (0.5, 2)


@pytest.mark.parametrize(
    ("where", "code", "said"),
    [
        ('spilt = "test"', "unknown-field", "did you mean 'split'?"),
        ('split = "tset"', "no-match", "did you mean 'test'?"),
        ('split = ["dev", "xyz"]', "no-match", "choose from test, dev"),
        ("split = []", "bad-value", "where"),
        ("split = 2024-01-01", "bad-value", "where"),
    ],
)
@pytest.mark.sweep
def test_what_matches_nothing_is_refused(box, where, code, said):
    splits(box).answer("a", right(15, 40))
    box.edit(GOAL, TEST, where)
    error = box.error("goals")
    assert error["code"] == code and said in str(error)
    box.edit(GOAL, where, TEST)


@pytest.mark.parametrize("rescored", [False, True])
@pytest.mark.parametrize("fall_first", [False, True])
@pytest.mark.parametrize("hidden_by", ["where", "items"])
@pytest.mark.slow
def test_a_fall_cannot_be_hidden_by_narrowing(box, hidden_by, fall_first, rescored):
    splits(box, BOTH if hidden_by == "where" else TEST)
    write_items(box, 30 if hidden_by == "where" else 40)
    box.answer("a", right(39, 40))
    box.evh("promote", "--arm", "a")
    box.commit()
    outputs = right(29, 29) + ["no"] * 11
    if fall_first:
        box.answer("a", outputs)
    box.edit(GOAL, BOTH, TEST) if hidden_by == "where" else write_items(box, 30)
    if not fall_first:
        box.answer("a", outputs)
    if rescored:
        box.evh("rescore", "--base", "HEAD")
    assert box.evh("gate", "--base", "HEAD", code=None).code in (1, 2)
    assert box.evh("gate", "--arm", "a", code=None).code in (1, 2)


def test_narrowing_alone_passes_the_gate_and_shows_in_the_diff(box):
    splits(box, BOTH).answer("a", right(35, 40))
    box.commit()
    box.edit(GOAL, BOTH, TEST)
    box.evh("gate", "--base", "HEAD")
    (goal,) = box.json("diff", "HEAD")["goals"]
    assert goal["rule_changes"] == [
        {"rule": "where", "before": 'split = "dev" or "test"', "after": TEST}
    ]
    box.commit()
    box.answer("a", right(30, 30) + ["changed"] * 10)
    box.answer("a", ["no", *right(29, 39)])
    box.evh("gate", "--base", "HEAD")
