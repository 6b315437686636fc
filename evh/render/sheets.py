"""Rows as CSV, JSON Lines or Parquet, and a sheet to label as CSV or a workbook."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase
from types import SimpleNamespace
from typing import Any, Literal

import msgspec

from evh.analysis.export import ExportRows
from evh.errors import missing_extra
from evh.records.ids import as_text

Format = Literal["csv", "jsonl", "parquet"]

# A spreadsheet acts on these, in their full-width forms too. A negative number is just that.
_FORMULA = re.compile(r"[\t\r]|[\s\0]*(?!-[0-9]+(\.[0-9]+)?\Z)[=+\-@\uff1d\uff0b\uff0d\uff20]")
_EXACT_IN_A_FLOAT = 2**53
_WIDTHS = {"id": 12, "expected": 30, "question": 20, "label": 12, "note": 30, "ref": 10}
"""In characters. The other columns of a sheet hold long text."""


def text_lines(exported: ExportRows, kind: Format) -> Iterator[str]:
    """Each row with its line end, after the header if the format has one."""
    if kind == "csv":
        # The writer returns what its file's `write` does, and this one gives the line back.
        line = csv.writer(SimpleNamespace(write=str)).writerow
        yield line(map(_cell, exported.columns))
        yield from (line(map(_cell, row.values())) for row in exported.rows)
    else:
        yield from (msgspec.json.encode(row).decode() + "\n" for row in exported.rows)


def write_rows(exported: ExportRows, kind: Format, path: Path) -> int:
    """Returns the number of rows."""
    if kind == "parquet":
        return _write_parquet(exported, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Without the byte-order mark, Excel takes UTF-8 for the system's code page.
    with path.open("w", encoding="utf-8-sig" if kind == "csv" else "utf-8", newline="") as file:
        return sum(1 for _ in map(file.write, text_lines(exported, kind))) - (kind == "csv")


def write_sheet(rows: list[dict[str, str]], choices: Sequence[str], path: Path) -> None:
    """In a workbook, the column `label` offers the choices in a list."""
    if path.suffix.lower() == ".csv":
        write_rows(ExportRows(dict.fromkeys(rows[0], str), rows), "csv", path)
        return
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "labels", "A2"
    wrapped = Alignment(wrap_text=True, vertical="top")
    for number, texts in enumerate([list(rows[0]), *(row.values() for row in rows)], 1):
        for column, text in enumerate(texts, 1):
            cell = sheet.cell(number, column, text or None)
            cell.alignment = wrapped
            if text:  # Text, whatever it begins with, also after someone edits the cell.
                cell.data_type, cell.quotePrefix = "s", True
    sheet.auto_filter.ref = sheet.dimensions  # Its arrows sort whole rows.
    letters = dict(zip(rows[0], ascii_uppercase, strict=False))
    for name, letter in letters.items():
        sheet[f"{letter}1"].font = Font(bold=True)
        sheet.column_dimensions[letter].width = _WIDTHS.get(name, 60)
    to_fill = f"{letters['label']}2:{letters['label']}{len(rows) + 1}"
    for (cell,) in sheet[to_fill]:
        cell.fill = PatternFill("solid", fgColor="FFF6D5")
    # The list is a formula of at most 255 characters, so only plain words go in.
    offered = ",".join(choices)
    if 0 < len(offered) < 254 and all(re.fullmatch(r"[\w ]+", each) for each in choices):
        sheet.add_data_validation(DataValidation("list", f'"{offered}"', sqref=to_fill))
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None else as_text(value)


def _write_parquet(exported: ExportRows, path: Path) -> int:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("parquet", f"writing {path}") from None

    types = {
        str: pyarrow.string(),
        bool: pyarrow.bool_(),
        int: pyarrow.int64(),
        float: pyarrow.float64(),
        list: pyarrow.list_(pyarrow.string()),
    }
    rows, arrays = list(exported.rows), {}
    for name, stated in exported.columns.items():
        values = [row[name] for row in rows]
        kind = _shared_type(values) if stated is object else stated
        if kind in (str, float):
            convert = as_text if kind is str else float
            values = [None if value is None else convert(value) for value in values]
        arrays[name] = pyarrow.array(values, types[kind])
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:  # Given a name, pyarrow would take `s3://...` for an address.
        pyarrow.parquet.write_table(pyarrow.table(arrays), file)
    return len(rows)


def _shared_type(values: list[Any]) -> type:
    """A Parquet column has one type. Text holds whatever no other type holds without loss."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return bool
    huge = any(type(value) is int and abs(value) > _EXACT_IN_A_FLOAT for value in values)
    if not kinds or huge or not kinds <= {int, float}:
        return str
    return float if float in kinds else int
