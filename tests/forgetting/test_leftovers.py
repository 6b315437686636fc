"""What `evh forget` cannot clean, it names. A dataset loses one row and no other byte."""

import gzip
import json

import openpyxl
import pandas
import pytest
from customers import clone_of, kinds_left, mark, row, support

ASKED = row(1)["input"]


def places(box, *flags):
    return [each["message"].split()[0] for each in box.json("forget", *flags, code=1)["left"]]


def test_exports_pages_and_sheets_are_named_until_they_are_gone(box):
    support(box).evh("export", "--out", "rows.csv")
    box.evh("report", "--out", "site")
    box.evh("review", "--sample", 10, "--to", "sheet.xlsx")
    (box.root / "log.json.gz").write_bytes(gzip.compress(json.dumps(ASKED).encode()))
    box.write("other.txt", row(2)["input"])
    copies = ["log.json.gz", "rows.csv", "sheet.xlsx", "site/g/items.html"]
    assert sorted(places(box, "--item", "i1")) == copies
    assert sorted(places(box, "--item", "i1")) == copies
    for path in copies:
        (box.root / path).unlink()
    assert box.json("forget", "--item", "i1")["searched"] > 0


def test_a_data_frame_that_cut_the_text_short_is_named(box):
    said = 'Hello, I am Zoë Quillfeather.\nA "double" charge is on my card since last week'
    box.goal()
    box.write_rows("data/datasets/g.jsonl", [row(0), row(1) | {"input": said}])
    box.write("saved.ipynb", json.dumps(pandas.DataFrame({"input": [said]})._repr_html_()))
    assert places(box, "--item", "i1") == ["saved.ipynb"]


@pytest.mark.slow
def test_a_file_is_named_again_although_the_text_is_no_longer_known(box):
    support(box, "folder").write("copy.txt", ASKED)
    assert places(box, "--item", "i1") == places(box) == places(box) == ["copy.txt"]
    box.write("copy.txt", "Cleaned, or not")
    assert [note["fix"] for note in box.json("forget")["notes"]] == ["check it yourself"]
    assert box.json("forget")["notes"] == []


@pytest.mark.slow
def test_erasing_by_age_names_the_text_of_other_checkouts_runs(box):
    mate = clone_of(support(box, "folder"))
    mate.write_rows("data/datasets/g.jsonl", [row(7)])
    mate.evh("run", "--smoke", 1)
    notes = box.json("forget", "--older-than", "0h", code=None)["notes"]
    (note,) = [each for each in notes if each["code"] == "text-left"]
    assert "runs-smoke/g/blobs/text-inputs" in note["message"]


@pytest.mark.slow
def test_nothing_that_it_prints_or_records_has_the_text(box):
    support(box).write("notes.md", ASKED)
    done = box.evh("forget", "--item", "i1", "--commit", code=1)
    assert mark(1) not in done.out + done.err + box.git("log", "--format=%B")


def test_another_item_with_the_same_input_is_named(box):
    box.goal(2)
    box.write_rows("data/datasets/g.jsonl", [row(1), row(1) | {"id": "copy"}])
    assert places(box, "--item", "i1") == ["data/datasets/g.jsonl"]


def test_a_format_1_records_error_text_is_named(box):
    box.write("system.py", "def run(item, config):\n    return item.input\n")
    failing = "def score(item, output):\n    raise ValueError(output)\n"
    box.goal(1, '[arms.a]\nadapter = "system.py"\n', failing)
    box.write_rows("data/datasets/g.jsonl", [row(1)])
    (record,) = box.json("run", code=2)["written"]
    (left,) = box.json("forget", "--item", "i1", code=1)["left"]
    assert left["message"].startswith(f"{record} is a format 1 record")
    box.evh(*left["fix"].partition("evh ")[2].split())
    assert kinds_left(box, 1) == set()


def test_a_workbook_is_named_and_its_row_passed_over(box):
    box.goal(3)
    (box.root / "data/datasets/g.jsonl").unlink()
    book = openpyxl.Workbook()
    for cells in (row(0), *(row(n).values() for n in range(3))):
        book.active.append(list(cells))
    book.save(box.root / "data/datasets/g.xlsx")
    box.answer("a", ["yes"] * 3)
    assert places(box, "--item", "i1") == ["data/datasets/g.xlsx"]
    box.import_rows([row(n) | {"output": "no"} for n in range(3)], "--goal", "g", "--arm", "b")
    assert [each["id"] for each in box.json("export", "--arm", "b")["rows"] if each["output"]] == [
        "i0",
        "i2",
    ]


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("suffix", "before", "gone", "after"),
    [
        ("csv", "\ufeffid,input\r\na,one\r\n", 'b,"two\r\nlines, ""quoted"""\r\n', "c,three\r\n"),
        ("csv", "id;input\na;one\n\nc;three\n", "b;two", ""),
        ("tsv", "id\tinput\n", "b\ttwo\n", "\na\tone\nc\tthree\n\n"),
        (
            "jsonl",
            '{"id":"a",  "input":1}\n\n',
            '{"id":"b","input":"x\u2028y"}\n',
            '{"id":"c","input":3}',
        ),
        (
            "json",
            '[\n {"id": "a", "input": 1},\n ',
            '{"id": "b",\n "input": 2},\n ',
            '{"id": "c", "input": 3}\n]',
        ),
        ("json", '{"data": [{"id": "a", "input": 1}', ', {"id": "b", "input": 2}', '], "v": 2}'),
    ],
)
def test_only_the_items_row_leaves_the_file(box, suffix, before, gone, after):
    box.goal()
    (box.root / "data/datasets/g.jsonl").unlink()
    file = box.root / f"data/datasets/g.{suffix}"
    file.write_bytes((before + gone + after).encode())
    box.evh("forget", "--item", "b")
    assert file.read_bytes() == (before + after).encode()


def test_a_dataset_that_cannot_be_read_stops_it_and_an_emptied_one_does_not(box):
    box.goal()
    box.write_rows("data/datasets/g.jsonl", [row(1), {"id": "i2"}])
    assert box.error("forget", "--item", "i1")["code"] == "no-input"
    box.write_rows("data/datasets/g.jsonl", [row(1)])
    for _ in range(2):
        box.evh("forget", "--item", "i1")
    assert box.files("data/datasets/*") == {"data/datasets/g.jsonl": b""}


def test_a_golden_file_goes_unless_another_item_needs_it(box):
    box.goal()
    names = {0: "shared", 1: "own", 2: "shared"}
    rows = (row(n) | {"golden_output_path": f"{name}.txt"} for n, name in names.items())
    box.write_rows("data/datasets/g.jsonl", rows)
    for name in names.values():
        box.write(f"data/datasets/{name}.txt", name)
    box.evh("forget", "--item", "i0", "--item", "i1")
    assert list(box.files("data/datasets/*.txt")) == ["data/datasets/shared.txt"]
