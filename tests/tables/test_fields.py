import io
import json

import pytest

from evh.errors import EvhError
from evh.tables import read_table


def csv(text):
    return read_table("t.csv", io.BytesIO(text.encode()))


def jsonl(*rows):
    return read_table("t.jsonl", io.BytesIO("\n".join(map(json.dumps, rows)).encode()))


def column(table, name, **options):
    get = table.field(name, **options)
    return [get(row) for _, row in table]


@pytest.mark.parametrize(
    ("name", "value"),
    [("a.b", "literal"), ("a.c.1", 6), ("a.c.-1", 6), ("A.C.0", 5), ("gpt-4.1.score", 1)],
)
def test_dots_reach_inside(name, value):
    row = {"a.b": "literal", "a": {"b": "inner", "c": [5, 6]}, "gpt-4.1": {"score": 1}}
    assert column(jsonl(row, {"a": "text"}, {}), name) == [value, None, None]


@pytest.mark.parametrize("required", [True, False])
@pytest.mark.parametrize(("name", "value"), [("late", {"x": 1}), ("late.x", 1)])
def test_a_field_that_appears_late_is_read(name, value, required):
    table = jsonl(*[{"id": 1}] * 500, {"late": {"x": 1}})
    assert column(table, name, required=required) == [None] * 500 + [value]


def test_an_absent_field_names_the_nearest():
    with pytest.raises(EvhError, match=r"t.jsonl has no field 'a.scor'.*'a.score'"):
        jsonl({"a": {"score": 1}}).field("a.scor")


def test_absence_is_certain_only_under_a_header():
    assert csv("id\n1\n").field("x", required=False) is None
    assert column(jsonl({"id": 1}), "x", required=False) == [None]


def test_names_resolve_to_row_keys():
    table = csv("Item ID,x\n1,\n")
    assert (table.key("item_id"), table.key("y")) == ("Item ID", None)
    assert (table.has("X"), table.has("y")) == (True, False)
    assert column(table, "x") == [None]


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *[("0.125", 0.125), ("0,125", 0.125), ("1.234", 1.234), ("-1e-3", -0.001), (" 2 ", 2)],
        *[("0.7%", 0.007), ("85 %", 0.85), ("1,234.5", 1234.5), ("1.234,5", 1234.5)],
        *[("1\xa0234", 1234), ("1,234,567", 1234567), ("\u22122", -2), ("FALSE", 0), (True, 1)],
        *[(cell, None) for cell in (None, "", "NA", "#N/A", "nan", "-inf", "1e999", float("inf"))],
    ],
)
def test_numbers(cell, number):
    assert csv("a,b\n").number(cell, 2, "a") == number


@pytest.mark.parametrize("cell", ["1,234", "1_000", "1.2.3", "3/5", "#DIV/0!", [1], 10**400])
def test_what_is_not_plainly_a_number_is_refused(cell):
    with pytest.raises(EvhError, match=r"t.csv line 2: a is "):
        csv("a,b\n").number(cell, 2, "a")


def test_the_file_settles_the_decimal_mark():
    assert csv("a;b\n").number("1,234", 2, "a") == 1.234
    assert csv("a;b\n0.5;1\n").number("1.234", 2, "a") == 1.234
    with pytest.raises(EvhError, match="could be 1234"):
        csv("a;b\n0,5;1\n").number("1.234", 2, "a")


def test_ids():
    cells = ["007", 7, 7.0, "7", "1.10", 1.5]
    assert [jsonl().text(c, 1, "id") for c in cells] == ["007", "7", "7", "7", "1.10", "1.5"]
    for cell in (None, " ", [], {}):
        with pytest.raises(EvhError, match=r"t.jsonl line 3: id is"):
            jsonl().text(cell, 3, "id")


def test_json_rows_that_spell_a_key_in_two_ways_have_one_field():
    lines = b'{"label": 1, "A": 2, "a": 3}\n{"Label ": 4, "a": 5}\n{"LABEL": 6, "A": 7}\n'
    assert [row for _, row in read_table("t.jsonl", io.BytesIO(lines))] == [
        {"label": 1, "A": 2, "a": 3},
        {"label": 4, "a": 5},
        {"label": 6, "A": 7},
    ]
