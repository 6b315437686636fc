import datetime
import decimal
import io
import json
import random
import sys
import zipfile

import msgspec
import openpyxl
import pytest

from evh.errors import EvhError
from evh.tables import MAX_ITEM_BYTES, MAX_NESTING, SUFFIXES, read_table, workbook

WANTED = ["id", "input", "score"]
CLEAN = [("007", "a, b", 0.5), ("NA", 'say "é"', 1.0)]
CSV = 'id,input,score\n007,"a, b",0.5\nNA,"say ""é""",1\n'
OBJECTS = [dict(zip(WANTED, row, strict=True)) for row in CLEAN]
JSONL = "".join(json.dumps(row) + "\n" for row in OBJECTS)


def table(name, data, wanted=()):
    return read_table(name, io.BytesIO(data.encode() if isinstance(data, str) else data), wanted)


def rows(name, data):
    return [row for _, row in table(name, data)]


def read(name, data, wanted=WANTED):
    found = table(name, data, wanted)
    id_, text, score = map(found.field, WANTED)
    return [
        (found.text(id_(row), line, "id"), text(row), found.number(score(row), line, "score"))
        for line, row in found
    ]


def refusal(name, data):
    with pytest.raises(EvhError) as caught:
        read(name, data)
    return caught.value.finding


def xlsx(*sheets, formats=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for cells in sheets:
        sheet = book.create_sheet()
        for row in cells:
            sheet.append(row)
    for cell, pattern in formats:
        sheet[cell].number_format = pattern
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(columns):
    pyarrow = pytest.importorskip("pyarrow")
    pytest.importorskip("pyarrow.parquet").write_table(pyarrow.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("wanted", [WANTED, []])
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("t.csv", CSV),
        ("T.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("t.csv", CSV.replace("\n", "\r")),
        ("t.csv", "\n,,\n" + CSV.replace("\n", "\n\n,,\n")),
        ("t.csv", "Results\n" + CSV),
        ("t.csv", "Results,,\nBy,me,\n,,\n" + CSV),
        ("t.csv", "Results, March\n\n" + CSV),
        ("t.csv", CSV.replace("id,input,score", "ID,Input ,\xa0SCORE")),
        ("t.csv", CSV.replace("\n", ",,\n")),
        ("t.csv", CSV.replace("\nNA", "\nid,input,score\nNA")),
        ("t.csv", ',id,input,score\n0,007,"a, b",0.5\n1,NA,"say ""é""",1\n'),
        ("t.csv", 'id, input, score\n007, "a, b", 0.5\nNA, "say ""é""", 1\n'),
        ("t.csv", 'id;input;score\n007;a, b;0,5\nNA;"say ""é""";1\n'),
        ("t.csv", 'sep=:\nid:input:score\n007:a, b:50%\nNA:say "é":TRUE\n'),
        ("t.csv", 'id\tinput\tscore\n007\ta, b\t0,5\nNA\tsay "é"\tyes'),
        ("t.tsv", 'id\tinput\tscore\n007\ta, b\t.5\nNA\tsay "é"\t1'),
        ("t.jsonl", JSONL),
        ("t.jsonl", "\ufeff" + JSONL.replace("\n", "\r\n \r\n")),
        ("t.jsonl", JSONL.replace("\n", "\r")),
        ("t.jsonl", json.dumps(OBJECTS, indent=2)),
        ("t.json", "\ufeff" + json.dumps(OBJECTS)),
        ("t.json", json.dumps({"name": "x", "data": OBJECTS}, indent=2)),
        ("t.json", JSONL),
        ("t.xlsx", xlsx([["Results"], [], WANTED, CLEAN[0], [], CLEAN[1]], [])),
    ],
    ids=lambda value: ascii(value)[:30] if isinstance(value, str) else "bytes",
)
def test_a_file_as_people_save_it_gives_the_clean_result(name, data, wanted):
    assert read(name, data, wanted) == CLEAN


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "data", "code", "place"),
    [
        ("t.csv", CSV + "x,a, b,1\n", "ragged-row", "t.csv line 4"),
        ("t.csv", CSV + "x,a\n", "ragged-row", "t.csv line 4"),
        ("t.csv", CSV + 'x,"a,1\ny,b,0\n', "bad-quote", "t.csv line 4"),
        ("t.csv", CSV + "Total,,1.5\n", "total-row", "t.csv line 4"),
        ("t.csv", CSV + 'x,"two\nlines",1\n,a,1\n', "bad-cell", "t.csv line 6"),
        ("t.csv", "sep=,\n" + CSV + "x,a,about 1\n", "bad-number", "t.csv line 5"),
        ("t.csv", "id,input,score,input\n1,2,3,4\n", "duplicate-column", "t.csv line 1"),
        ("t.csv", "id,Input,INPUT,score\n1,2,3,4\n", "ambiguous-field", "'Input', 'INPUT'"),
        ("t.csv", CSV + "<<<<<<< HEAD\n", "merge-conflict", "t.csv line 4"),
        ("t.csv", "<<<<<<< HEAD\n" + CSV, "merge-conflict", "t.csv line 1"),
        ("t.csv", CSV.encode("cp1252"), "not-utf8", "t.csv line 3"),
        ("t.csv", CSV.encode("utf-16"), "not-utf8", "t.csv line 1"),
        ("t.csv", "", "no-rows", "t.csv"),
        ("t.jsonl", JSONL.encode("utf-16-le"), "not-utf8", "t.jsonl line 1"),
        ("t.jsonl", JSONL + '\n{"id": \n', "bad-json", "t.jsonl line 4"),
        ("t.jsonl", JSONL + "[1]\n", "bad-row", "t.jsonl line 3"),
        ("t.jsonl", JSONL + "<<<<<<< HEAD\n", "merge-conflict", "t.jsonl line 3"),
        ("t.json", "[\n<<<<<<< HEAD\n", "merge-conflict", "t.json line 2"),
        ("t.json", '[{"id": 1}, 2]', "bad-row", "t.json row 2"),
        ("t.json", '{"id": {"0": 1}, "input": {"0": "a"}}', "bad-table", "columns"),
        ("t.parquet", "version https://git-lfs.github.com/spec/v1\n", "lfs-pointer", "t.parquet"),
        ("t.xlsx", CSV, "bad-table", "t.xlsx"),
        ("t.xlsx", xlsx([WANTED, ["a", "b", "=1+1"]]), "bad-table", "C2"),
        ("t.xlsx", xlsx([WANTED, CLEAN[0]], [WANTED, CLEAN[1]]), "ambiguous-sheet", "'Sheet1'"),
        ("t.xls", CSV, "unknown-format", "t.xls"),
    ],
    ids=lambda value: ascii(value)[:16] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_its_place(name, data, code, place):
    finding = refusal(name, data)
    assert (finding.code, place in finding.message) == (code, True), finding


def test_one_column_keeps_its_first_row_and_its_semicolons():
    found = table("t.csv", "input\na;b\nc;d\n", WANTED)
    assert [row for _, row in found] == [{"input": "a;b"}, {"input": "c;d"}]


def test_a_value_that_spells_a_wanted_name_is_not_the_header():
    found = table("t.csv", "q,kind\nwhy,context\nhow,other\n", ["context"])
    assert [row["q"] for _, row in found] == ["why", "how"]


def test_a_cell_may_be_long_and_hold_conflict_markers():
    text = "x\n<<<<<<< HEAD\n" * 20_000
    assert rows("t.csv", f'id,input\n1,"{text}"\n') == [{"id": "1", "input": text}]


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
def test_what_python_writes_can_be_stored(name):
    data = json.dumps({"a": float("nan"), "b": [float("-inf"), "NaN"], "c": "\ud83d 😀"})
    assert rows(name, data) == [{"a": None, "b": [None, "NaN"], "c": "\ufffd 😀"}]


def test_lines_are_numbered_across_blocks():
    line = json.dumps({"text": "x" * 1000}) + "\n\n"
    assert [number for number, _ in table("t.jsonl", line * 2500)] == list(range(1, 5000, 2))


def test_a_sheet_gives_what_its_csv_gives():
    cells = [7, 0.1 + 0.2, 0.855, True, datetime.date(2024, 2, 1), 3.0, 1.5, "a_x000D_\nb"]
    data = xlsx([list("abcdefgh"), cells], formats=[("A2", "000"), ("C2", "0%"), ("G2", "0.00")])
    saved = 'a,b,c,d,e,f,g,h\n007,0.3,85.5%,TRUE,2024-02-01,3,1.50,"a\r\nb"\n'
    assert rows("t.xlsx", data) == rows("t.csv", saved)


def test_the_sheet_with_the_wanted_fields_is_read():
    assert read("t.xlsx", xlsx([["Notes"], ["none"]], [WANTED, *CLEAN])) == CLEAN


def test_a_formula_gives_its_saved_result():
    with (
        zipfile.ZipFile(io.BytesIO(xlsx([WANTED, ["a", "b", "=1+1"]]))) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w") as saved,
    ):
        for name in source.namelist():
            saved.writestr(name, source.read(name).replace(b"</f>", b"</f><v>2</v>"))
    assert read("t.xlsx", file.getvalue()) == [("a", "b", 2.0)]


def test_parquet_gives_json_values():
    columns = {
        "day": [datetime.date(2024, 2, 1)],
        "price": [decimal.Decimal("1.50")],
        "score": [float("nan")],
        "inner": [{"list": [1, 2]}],
    }
    expected = {"day": "2024-02-01", "price": 1.5, "score": None, "inner": {"list": [1, 2]}}
    assert rows("t.parquet", parquet(columns)) == [expected]


def test_parquet_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert refusal("t.parquet", b"PAR1").code == "missing-extra"


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
def test_nesting_is_limited(name):
    def nested(depth):
        return '{"id": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"

    data = "[{}]" if name == "t.json" else "{}"
    assert len(rows(name, data.format(nested(MAX_NESTING)))) == 1
    for depth in (MAX_NESTING + 1, 100_000):
        assert refusal(name, data.format(nested(depth))).code == "too-deep"


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "form"),
    [("t.jsonl", '{"id": "%s"}'), ("t.json", '[{"id": "%s"}]'), ("t.csv", "id,input\n1,%s")],
)
def test_an_items_size_is_limited(name, form):
    with pytest.raises(EvhError, match="32 MiB"):
        rows(name, form % ("x" * (MAX_ITEM_BYTES + 1)))


def test_what_a_workbook_unpacks_to_is_limited(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 1000)
    assert refusal("t.xlsx", xlsx([WANTED])).code == "too-large"


@pytest.mark.sweep
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_bytes_give_rows_or_a_refusal(suffix):
    seeds = {
        ".csv": CSV.encode,
        ".tsv": CSV.replace(",", "\t").encode,
        ".json": json.dumps(OBJECTS).encode,
        ".xlsx": lambda: xlsx([WANTED, *CLEAN]),
        ".parquet": lambda: parquet({key: [row[key] for row in OBJECTS] for key in WANTED}),
    }
    seed, draw, refused = seeds.get(suffix, JSONL.encode)(), random.Random(7), set()
    pieces = [bytes([byte]) for byte in b'",;\t\r\n{}[]:\\\0\xff 0e-%']
    pieces += [b"", b"\\ud800", b"NaN", b"1e999", b"9" * 5000, b"sep=", b"\xef\xbb\xbf"]
    for _ in range(60 if suffix == ".xlsx" else 400):
        data = bytearray(seed)
        for _ in range(draw.randrange(4)):
            at = draw.randrange(len(data) + 1)
            data[at : at + draw.choice([0, 1, 1, 9])] = draw.choice(pieces)
        try:
            msgspec.json.encode(read("t" + suffix, bytes(data)))
            refused.add(False)
        except EvhError:
            refused.add(True)
    assert refused == {True, False}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_csv_file_of_several_blocks(end):
    cell = "é" * 500 + end + "z"
    text = f"id,input{end}" + "".join(f'{n},"{cell}"{end}' for n in range(3000))
    rows = list(read_table("t.csv", io.BytesIO(text.encode())))
    assert [(line, row["id"]) for line, row in rows] == [(2 + 2 * n, str(n)) for n in range(3000)]
    assert {row["input"] for _, row in rows} == {cell.replace("\r\n", "\n")}


@pytest.mark.parametrize(
    ("last", "is_total"),
    [
        ("Grand Total,all models,7", True),
        ("Total,all,1.75", True),
        ("Average,all,0.58", True),
        ("Overall,,0.583", True),
        ("total,a word to define,1", False),
        ("mean,a word to define,0.3", False),
    ],
)
def test_a_last_row_of_totals_is_told_from_an_item(last, is_total):
    text = f"id,model,score\na,m,1\nb,m,0.5\nc,m,0.25\n{last}\n"
    table = read_table("t.csv", io.BytesIO(text.encode()))
    if is_total:
        with pytest.raises(EvhError, match="line 5 looks like a row of totals"):
            list(table)
    else:
        assert len(list(table)) == 4
