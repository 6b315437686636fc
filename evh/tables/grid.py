"""From a grid of text cells, as in a CSV file or a sheet, to a header and rows."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import fmean, median_high

from evh import findings
from evh.errors import EvhError
from evh.phrases import counted
from evh.tables.limits import MAX_ITEM_BYTES, too_large
from evh.tables.numbers import parse_number
from evh.tables.table import Row, Table, folded

Record = tuple[int, list[str]]
"""A line or row number, and the cells that start there."""

_RECORDS_TO_LOOK_AT = 50
_TOTALS = {"total", "totals", "grand_total", "sum", "average", "mean"}
_SUMMARIES = _TOTALS | {"subtotal", "overall", "all", "avg", "gesamt", "summe", "合計", "合计"}


def top_of(records: Iterator[Record]) -> list[Record]:
    """The first records that hold anything."""
    return list(islice((r for r in records if filled(r[1])), _RECORDS_TO_LOOK_AT))


def filled(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if cell.strip()]


def names_among(cells: list[str], wanted: Sequence[str]) -> int:
    return len({folded(cell) for cell in cells if len(cell) < 200} & set(map(folded, wanted)))


def find_header(top: list[Record], wanted: Sequence[str]) -> Record:
    """The first record that is not a title, unless a later one has more of the wanted names."""
    columns = [filled(cells) for _, cells in top]
    margin = min(each[0] for each in columns)
    ends = [each[-1] for each in columns]
    usual_end = max(median_high(ends), ends[-1] if len(top) < 8 else 0)
    first_full = next(i for i, end in enumerate(ends) if end >= usual_end)

    def stands_apart(i: int) -> bool:
        return i == 0 or top[i][0] - top[i - 1][0] > 1 + "".join(top[i - 1][1]).count("\n")

    def could_be_header(i: int) -> bool:
        wider = all(len(above) < len(columns[i]) for above in columns[:i])
        return wider or stands_apart(i) or names_among(top[i][1], wanted) > 1

    best = max(
        filter(could_be_header, range(len(top))), key=lambda i: names_among(top[i][1], wanted)
    )
    if names_among(top[best][1], wanted):
        return top[best]
    if stands_apart(first_full):
        return top[first_full]
    return top[next((i for i in range(first_full) if ends[i] > margin), first_full)]


def grid_table(
    name: str,
    records: Callable[[], Iterator[Record]],
    wanted: Sequence[str],
    *,
    unit: str,
    decimal_mark: str = ".",
) -> Table:
    top = top_of(records())
    if not top:
        return Table(name, lambda: iter(()), header=[], unit=unit)
    header_line, header = find_header(top, wanted)
    keys = _keys(header, f"{name} {unit} {header_line}")
    named = filled(header)
    unnamed = [key for key, cell in zip(keys, header, strict=True) if not cell.strip()]
    # A sheet has no ragged rows: its cells cannot slip into the wrong column.
    strict = unit == "line"

    def above(last_line: int) -> Iterator[list[str]]:
        return (cells for line, cells in records() if header_line < line < last_line)

    def rows() -> Iterator[tuple[int, Row]]:
        last: Record | None = None
        for line, cells in records():
            content = "".join(cells)
            if line <= header_line or not content.strip():
                continue
            if len(content) > MAX_ITEM_BYTES:
                raise too_large(f"{name} {unit} {line}")
            if len(named) > 1 and cells == header:
                continue  # Files that were joined end to end repeat their header.
            if len(cells) != len(keys):
                if strict and (len(cells) <= named[-1] or filled(cells[len(keys) :])):
                    raise _ragged(f"{name} {unit} {line}", len(cells), len(keys), header_line)
                cells = cells + [""] * (len(keys) - len(cells))
            row = {key: cell or None for key, cell in zip(keys, cells, strict=False)}
            for key in unnamed:
                if row[key] is None:
                    del row[key]
            yield line, row
            last = line, cells
        if last and _is_total(last[1], above(last[0])):
            raise EvhError(
                findings.TOTAL_ROW,
                f"{name} {unit} {last[0]} looks like a row of totals, not an item",
                "delete that row; if it is an item, move it up",
            )

    return Table(name, rows, header=keys, unit=unit, decimal_mark=decimal_mark)


def _is_total(cells: list[str], above: Iterator[list[str]]) -> bool:
    """A word such as Total, with only figures beside it, or one that sums up its column."""
    first, *rest = (cells[column] for column in filled(cells))
    word = folded(first[:40]).rstrip(":")
    only_figures = not any(character.isalpha() for cell in rest for character in cell)
    if rest and word in _TOTALS and (only_figures or word == "grand_total"):
        return True
    if word not in _SUMMARIES:
        return False
    figures = {column: x for column, cell in enumerate(cells) if (x := _figure(cell))}
    columns: dict[int, list[float]] = {column: [] for column in figures}
    for row in above if figures else ():
        for column, values in columns.items():
            if column < len(row) and (value := _figure(row[column])) is not None:
                values.append(value)
    return any(_sums_up(figures[column], values, word) for column, values in columns.items())


def _figure(cell: str) -> float | None:
    with suppress(ValueError):
        return parse_number(cell, ".") if len(cell) < 40 else None
    return None


def _sums_up(figure: float, values: list[float], word: str) -> bool:
    if len(values) < 2 or figure in values:
        return False
    is_mean = not figure.is_integer() and abs(figure - fmean(values)) <= 0.00501
    # An item may well be called "sum", and a few whole numbers add up by chance.
    is_plain = word.startswith("total") or len(values) > 3
    return is_mean or (is_plain and math.isclose(figure, sum(values)))


def _keys(header: list[str], place: str) -> list[str]:
    keys = [cell.strip() or f"column {number}" for number, cell in enumerate(header, 1)]
    refuse_duplicates(keys, place)
    return keys


def refuse_duplicates(keys: Sequence[str], place: str) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise EvhError(
                findings.DUPLICATE_COLUMN,
                f"{place} has {count} columns named {key[:80]!r}",
                "give each column a name of its own, in a header above the rows",
            )


def _ragged(place: str, cells: int, columns: int, header_line: int) -> EvhError:
    return EvhError(
        findings.RAGGED_ROW,
        f"{place} has {counted(cells, 'cell')}, but the header on line {header_line} has {columns}",
        "give the row one cell for each column, with double quotes round any cell that holds "
        "a separator or a line break; delete it if it is not a row",
    )
