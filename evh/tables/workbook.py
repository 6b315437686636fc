"""Excel workbooks, read as the text that the sheet would give if it were saved as CSV."""

import re
import warnings
import zipfile
from collections.abc import Sequence
from contextlib import closing
from datetime import date, datetime, time
from typing import Any, BinaryIO

from evh import findings
from evh.errors import EvhError
from evh.phrases import listed
from evh.tables.grid import Record, find_header, grid_table, names_among, top_of
from evh.tables.limits import MAX_ITEM_BYTES, MAX_WORKBOOK_BYTES, check_texts, check_unpacked
from evh.tables.table import Table

_LAST_ROW = 1_048_576
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")


def read_workbook(name: str, file: BinaryIO, wanted: Sequence[str]) -> Table:
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            check_unpacked(size, MAX_WORKBOOK_BYTES, name)
            for member in archive.infolist():
                if member.file_size > MAX_ITEM_BYTES and member.filename.endswith(".xml"):
                    with archive.open(member) as part:
                        check_texts(part, name, end=b"<")
        # openpyxl warns of each feature that it would drop on saving, which is no concern here.
        with warnings.catch_warnings(action="ignore"):
            records = _read_sheet(name, file, wanted)
    except EvhError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file.
        raise EvhError(
            findings.BAD_TABLE,
            f"{name} is damaged, has a password or is not an .xlsx workbook",
            'open it in a spreadsheet and save it again, as .xlsx or as "CSV UTF-8"',
        ) from error
    return grid_table(name, lambda: iter(records), wanted, unit="row")


def _read_sheet(name: str, file: BinaryIO, wanted: Sequence[str]) -> list[Record]:
    from openpyxl import load_workbook

    with closing(load_workbook(file, read_only=True)) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = {sheet.title: _cells(sheet) for sheet in visible}
    title = _choose_sheet(name, {t: _records(rows) for t, rows in sheets.items()}, wanted)
    if title is None:
        return []
    rows = sheets[title]
    if formulas := [
        (r, c) for r, row in rows.items() for c, x in row.items() if x.data_type == "f"
    ]:
        with closing(load_workbook(file, read_only=True, data_only=True)) as book:
            results = _cells(book[title])
        for row, column in formulas:
            if column not in results.get(row, {}):
                raise EvhError(
                    findings.BAD_TABLE,
                    f"{name} row {row}: the formula in {rows[row][column].coordinate} "
                    "has never been calculated",
                    "open the workbook in a spreadsheet and save it",
                )
        rows = results
    return _records(rows)


def _cells(sheet: Any) -> dict[int, dict[int, Any]]:
    """The cells that hold something, by row and column. A formula's result may be empty text."""
    sheet.reset_dimensions()  # Many writers state a wrong size, which would cut the sheet short.
    rows = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_ROW:
            raise ValueError("more rows than a sheet can have")
        if held := {i: x for i, x in enumerate(row) if x.value is not None or x.data_type == "str"}:
            rows[number] = held
    return rows


def _records(rows: dict[int, dict[int, Any]]) -> list[Record]:
    return [
        (number, [_shown(row[i]) if i in row else "" for i in range(max(row) + 1)])
        for number, row in rows.items()
    ]


def _choose_sheet(name: str, sheets: dict[str, list[Record]], wanted: Sequence[str]) -> str | None:
    fits = {
        title: names_among(find_header(top, wanted)[1], wanted)
        for title, records in sheets.items()
        if (top := top_of(iter(records)))
    }
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise EvhError(
            findings.AMBIGUOUS_SHEET,
            f"{name} has several sheets that could hold the rows: {listed(map(repr, best))}",
            'hide the other sheets, or save the one that you mean as "CSV UTF-8"',
        )
    return best[0] if best else None


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        return _shown_number(value, cell.number_format or "")
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, date | time):
        return value.isoformat()
    text = _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), str(value))
    return text.replace("\r\n", "\n")


def _shown_number(value: float, pattern: str) -> str:
    """With the zeros that the cell's format adds, but never rounded by it."""
    if pattern.endswith("0%"):
        return f"{_shown_number(value * 100, pattern[:-1])}%"
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    if re.fullmatch(r"0+(\.0+)?", pattern) and re.fullmatch(r"\d+(\.\d+)?", text):
        whole, _, fraction = text.partition(".")
        before, _, after = pattern.partition(".")
        return f"{whole.zfill(len(before))}.{fraction.ljust(len(after), '0')}".removesuffix(".")
    return text
