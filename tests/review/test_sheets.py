"""Sheets that go out to someone with a spreadsheet, and come back changed."""

import csv

import pytest
from labelling import label, stored
from openpyxl import load_workbook
from sandbox import codes, right

from evh.analysis.labels import sample_order

CLASSES = """
import evh
def score(item, output):
    return {"topic": evh.Classes(output, item.expected), "length": len(output)}
"""


@pytest.fixture
def two(box):
    box.git("config", "user.name", "Ada")
    box.goal(12)
    box.answer("alpha", right(8, 12))
    box.answer("beta", right(4, 12))
    return box


def read(box, name="sheet.csv"):
    with (box.root / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(box, rows, name="sheet.csv", **dialect):
    with (box.root / name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def drawn(box, count=5, *flags, name="sheet.csv"):
    box.evh("review", "--arm", "alpha", "--sample", count, "--to", name, *flags)
    return read(box, name) if name.endswith(".csv") else load_workbook(box.root / name)


def values(box):
    return {each.id: each.value for each in stored(box)}


def with_items(box, outputs):
    """`outputs` has alpha's output for each id."""
    box.git("config", "user.name", "Ada")
    box.goal()
    items = ({"id": item, "input": f"Say {item}", "expected": "yes"} for item in outputs)
    box.write_rows("data/datasets/g.jsonl", items)
    rows = ({"id": item, "output": output} for item, output in outputs.items())
    box.import_rows(rows, "--goal", "g", "--arm", "alpha")


def test_a_sheet_is_the_beginning_of_the_sample_with_no_arm_and_no_score(two):
    before = two.files("data/[!.]*/**/*")
    rows = drawn(two, 5, "--measure", "correct")
    assert [row["id"] for row in rows] == sample_order(f"i{n}" for n in range(12))[:5]
    assert list(rows[0]) == [
        "id",
        "input",
        "expected",
        "output",
        "question",
        "label",
        "note",
        "ref",
    ]
    assert {row["label"] for row in rows} == {""}
    assert "alpha" not in (two.root / "sheet.csv").read_text()
    assert drawn(two) == rows
    assert two.files("data/[!.]*/**/*") == before


def test_a_sorted_and_part_filled_sheet_loads_with_no_flags(two):
    rows = drawn(two)
    for row, typed in zip(rows, ["Yes", " no", "TRUE", "0", ""], strict=True):
        row["label"] = typed
    rows[1]["note"] = "too short"
    save(two, sorted(rows, key=lambda row: row["id"]), delimiter=";")
    reply = two.json("review", "--from", "sheet.csv")
    assert (reply["labels"], reply["random"], reply["stored"]) == (4, 4, 4)
    assert codes(reply["notes"]) == ["unlabelled-rows"]
    assert values(two) == dict(
        zip((r["id"] for r in rows), [True, False, True, False], strict=False)
    )
    assert {(each.who, each.random, each.note) for each in stored(two)} == {
        ("Ada", True, None),
        ("Ada", True, "too short"),
    }
    assert two.json("review", "--from", "sheet.csv")["written"] == []
    assert drawn(two, 3)[0]["id"] == rows[4]["id"]


def test_a_filled_sheet_corrects_the_score(box):
    box.git("config", "user.name", "Ada")
    box.goal(200)
    box.answer("alpha", right(120, 200))
    rows = drawn(box, 80)
    save(box, [row | {"label": int(row["id"][1:]) < 60} for row in reversed(rows)])
    box.evh("review", "--from", "sheet.csv")
    corrected = box.view()["arms"][0]["measures"]["correct"]["corrected"]
    assert corrected["labels"] == 80
    assert corrected["ci"][0] < 0.3 < corrected["ci"][1] < 0.6


def test_an_output_with_a_picked_label_is_still_drawn(two):
    first = drawn(two)[0]["id"]
    label(two, "alpha", {first: True})
    assert drawn(two)[0]["id"] == first


def test_two_people_fill_in_one_sheet(two):
    rows = drawn(two, 12)
    for who, typed in (("Bo", "yes"), ("Cy", "no")):
        save(two, [row | {"label": typed} for row in rows])
        two.evh("review", "--from", "sheet.csv", "--who", who)
    assert len(stored(two)) == 24
    assert {(each.who, each.value) for each in stored(two)} == {("Bo", True), ("Cy", False)}
    again = two.json("review", "--arm", "alpha", "--sample", 2, "--to", "more.csv")
    assert (again["rows"], codes(again["notes"])) == (2, ["all-drawn"])


def test_several_arms_share_the_rows_of_equal_outputs(two):
    assert two.json("review", "--sample", 12, "--to", "sheet.csv")["rows"] == 12 + 4


def test_bad_rows_are_named_and_nothing_is_stored(two):
    rows = sorted(drawn(two, 12), key=lambda row: int(row["id"][1:]))
    # beta still has the old output of i0.
    two.answer("alpha", ["changed", *right(7, 11)])
    rows = [row | {"label": "yes"} for row in rows]
    rows[2]["label"], rows[3]["label"], rows[4]["output"] = "maybe", "7", "edited"
    rows[5]["ref"] = rows[5]["ref"][:-1]
    save(two, [*rows, rows[6] | {"label": "no"}])
    error = two.error("review", "--from", "sheet.csv")
    assert error["code"] == "bad-sheet"
    for said in (
        "6 rows",
        "line 2: the output of item 'i0' has changed",
        "line 4: the label 'maybe' of item 'i2' cannot be read",
        "line 5: the label '7'",
        "line 6: item 'i4' has another output",
        "line 7: the ref",
        "line 14: this output of item 'i6' has another label in sheet.csv line 8",
    ):
        assert said in error["message"]
    assert stored(two) == []


def test_columns_that_were_sorted_apart_from_the_ref_are_refused(two):
    rows = drawn(two)
    refs = [row["ref"] for row in reversed(rows)]
    save(two, [row | {"label": "yes", "ref": ref} for row, ref in zip(rows, refs, strict=True)])
    assert "4 rows" in two.error("review", "--from", "sheet.csv")["message"]


RESPELLED = {
    "007": "7",
    "7": "7",
    "1e5": "1.00E+05",
    "100000": "100000",
    "123456789012345678": "1.23457E+17",
    "1-2": "02-Jan",
    "SEPT2": "2-Sep",
    "true": "TRUE",
    "0.50": "0,5",
    "café": "caf?",
}


def test_a_row_keeps_its_output_whatever_a_spreadsheet_makes_of_its_cells(box):
    with_items(box, {item: item for item in RESPELLED})
    rows = drawn(box, 20)
    wanted = {row["id"]: number % 2 == 0 for number, row in enumerate(rows)}
    respelled = [
        row | dict.fromkeys(("id", "output"), RESPELLED[row["id"]]) | {"label": wanted[row["id"]]}
        for row in rows
    ]
    for row in respelled:
        row["input"] = row["input"].replace("é", "?")
    save(box, respelled)
    box.evh("review", "--from", "sheet.csv")
    assert values(box) == wanted


HOSTILE = [
    "=1+1",
    "+SUM(A1)",
    "@cmd",
    "-2+3",
    "a\x00b\x1b[31m",
    "x" * 40_000,
    "\U0001f600" * 20_000,
]


def test_text_stays_text_in_csv(box):
    with_items(box, {f"=i{n}": text for n, text in enumerate(HOSTILE)})
    rows = drawn(box, 20)
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    save(box, [row | {"label": "y"} for row in rows])
    assert box.json("review", "--from", "sheet.csv")["stored"] == len(HOSTILE)


def test_a_workbook_holds_text_and_loads_after_it_is_saved_again(box):
    with_items(box, {f"00{n}": text for n, text in enumerate(HOSTILE)})
    book = drawn(box, 20, name="sheet.xlsx")
    header, *rows = book.active.iter_rows()
    rows = [{name.value: cell for name, cell in zip(header, row, strict=True)} for row in rows]
    cells = [cell for row in rows for cell in row.values() if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert max(len(cell.value.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    assert {"=1+1", "a\\x00b\\x1b[31m"} <= {row["output"].value for row in rows}
    assert book.active.data_validations.dataValidation[0].formula1 == '"yes,no"'
    for row in rows:
        row["label"].value, row["id"].value = row["id"].value == "003", int(row["id"].value)
    book.save(box.root / "sheet.xlsx")
    box.evh("review", "--from", "sheet.xlsx")
    assert values(box) == {f"00{n}": n == 3 for n in range(len(HOSTILE))}


def test_a_sheet_with_labels_that_are_not_stored_is_not_overwritten(two):
    save(two, [row | {"label": "yes"} for row in drawn(two)])
    two.write("other.csv", "a,b\n1,2\n")
    for name in ("sheet.csv", "other.csv"):
        assert two.error("review", "--to", name)["code"] == "file-exists"
    two.evh("review", "--from", "sheet.csv")
    assert {row["label"] for row in drawn(two)} == {""}


ELSEWHERE = "review", "--from", "x.csv", "--measure", "correct"


def test_labels_from_elsewhere_are_picked_and_need_a_measure_and_an_arm(two):
    two.write("x.csv", "id,label\ni0,yes\ni9,no\ni3,\n")
    assert "--measure" in two.error(*ELSEWHERE[:3])["fix"]
    assert "--arm" in two.error(*ELSEWHERE)["fix"]
    reply = two.json(*ELSEWHERE, "--arm", "beta", "--commit")
    assert (reply["labels"], reply["random"], reply["notes"]) == (2, 0, [])
    assert values(two) == {"i0": True, "i9": False}
    assert "data/labels/" in two.git("show", "--stat=200", reply["commit"])


def test_a_file_may_name_arms_and_people(two):
    two.write("x.csv", "id,arm,who,label\ni5,alpha,Bo,1\ni5,beta,Bo,0\ni5,beta,gpt-5,1\n")
    assert two.json(*ELSEWHERE, "--arm", "alpha")["stored"] == 1
    assert two.json(*ELSEWHERE)["stored"] == 2
    assert sorted(each.who for each in stored(two)) == ["Bo", "Bo", "gpt-5"]


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("ids", "typed", "meant"),
    [
        (["007", "1e5", "x"], ["7", "1.00E+05"], ["007", "1e5"]),
        (["007", "7"], ["007", "7"], ["007", "7"]),
        (["007", "7"], ["'7"], ["7"]),
        (["007", "7"], ["7"], "could be '007', '7'"),
        (["123456789012345678"], ["1.23457E+17"], "has no item"),
    ],
)
def test_respelled_ids_from_elsewhere_are_matched_only_where_that_is_safe(box, ids, typed, meant):
    with_items(box, dict.fromkeys(ids, "yes"))
    box.write("x.csv", "id,label\n" + "".join(f"{each},yes\n" for each in typed))
    if isinstance(meant, str):
        assert meant in box.error(*ELSEWHERE)["message"]
    else:
        box.evh(*ELSEWHERE)
        assert sorted(values(box)) == meant


def test_a_label_is_on_the_scale_of_its_measure(box):
    box.git("config", "user.name", "Ada")
    box.goal(3, '[[axis]]\nmeasure = "topic"\n', CLASSES)
    box.answer("alpha", ["Sport", "Law", "yes"])

    def load(measure, typed, code=0):
        box.write("x.csv", f"id;label\ni0;{typed}\n")
        return box.json("review", "--from", "x.csv", "--measure", measure, code=code)

    assert "one of Law, Sport, yes" in load("topic", "Spot", 2)["error"]["fix"]
    assert "a number" in load("length", "yes", 2)["error"]["fix"]
    assert load("lenght", "1", 2)["error"]["fix"] == "did you mean 'length'?"
    load("topic", "LAW")
    load("length", "4,5")
    assert {each.measure: each.value for each in stored(box)} == {"topic": "law", "length": 4.5}


def test_a_sheet_finds_its_goal_among_several(two):
    two.goal(3, name="h")
    two.answer("alpha", right(1, 3), goal="h")
    save(two, [row | {"label": "no"} for row in drawn(two, 2, "--goal", "h")])
    assert two.json("review", "--from", "sheet.csv")["goal"] == "h"


def test_scores_alone_cannot_be_labelled(box):
    box.import_rows([{"id": 1, "input": "q", "s": 1}], "--goal", "g", "--arm", "a", "--score", "s")
    assert box.error("review", "--to", "sheet.csv")["code"] == "no-outputs"
