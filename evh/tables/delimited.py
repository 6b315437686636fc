"""CSV and its kin, with whichever separator the spreadsheet chose."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from evh import findings
from evh.errors import EvhError
from evh.tables import csv_reader
from evh.tables.grid import Record, filled, find_header, grid_table, names_among, top_of
from evh.tables.limits import MIB, too_large
from evh.tables.numbers import decimal_mark_of
from evh.tables.table import Table
from evh.tables.text import CONFLICT_MARKER, blocks, decode, merge_conflict

_LINE = re.compile(r"(?!\Z)[^\r\n]*(?:\r\n?|\n|\Z)")
_DECLARED = re.compile(r'"?sep=([^\r\n"])"?(?=[,;\t]*[\r\n])', re.IGNORECASE)


def read_delimited(name: str, file: BinaryIO, wanted: Sequence[str]) -> Table:
    text = next(_texts(name, file), "")[:MIB]
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separators = "\t,;|" if name.lower().endswith(".tsv") else ",;\t|"
        separator = max(separators, key=lambda each: _fit(name, text, each, wanted))
    start = declared.end() if declared else 0
    top = _top(name, text, separator)
    header = find_header(top, wanted)[1] if top else []
    # Someone who types "id, input" puts that space in the rows too.
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    cells = (cell for _, record in top for cell in record)
    return grid_table(
        name,
        lambda: _records(name, _texts(name, file, skip=start), separator, spaced=spaced),
        wanted,
        unit="line",
        decimal_mark=decimal_mark_of(cells, usual="," if separator == ";" else "."),
    )


def _texts(name: str, file: BinaryIO, skip: int = 0) -> Iterator[str]:
    for line, block in blocks(file, name):
        # Git and editors convert the line ends inside cells too, which must not change an input.
        yield decode(block, name, line).replace("\r\n", "\n")[skip:]
        skip = 0


def _fit(name: str, text: str, separator: str, wanted: Sequence[str]) -> tuple[int, bool, float]:
    """How well a separator explains the top of the file; greater is better."""
    top = _top(name, text, separator)
    if not top:
        return 0, False, 0
    line, header = find_header(top, wanted)
    even = sum(len(cells) == len(header) for number, cells in top if number >= line) / len(top)
    return names_among(header, wanted), len(filled(header)) > 1, even


def _top(name: str, text: str, separator: str) -> list[Record]:
    """The first records, as far as they can be read: the real pass reports what is broken."""
    records: list[Record] = []
    with suppress(EvhError):
        for record in islice(_records(name, [text], separator, strict=False), 200):
            records.append(record)
    return top_of(iter(records))


def _records(
    name: str, texts: Iterable[str], separator: str, *, spaced: bool = False, strict: bool = True
) -> Iterator[Record]:
    lines = (match[0] for text in texts for match in _LINE.finditer(text))
    reader = csv_reader.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)
    line = 1
    try:
        for cells in reader:
            if len(cells) == 1 and cells[0].startswith(CONFLICT_MARKER) and "\n" not in cells[0]:
                raise merge_conflict(f"{name} line {line}")
            yield line, cells
            line = reader.line_num + 1
    except csv_reader.Error as error:
        if "field limit" in str(error):
            raise too_large(f"{name} line {line}") from None
        raise EvhError(
            findings.BAD_QUOTE,
            f"{name} line {line} has a quoted cell that is not closed where the cell ends",
            'put double quotes round the whole cell, and write each quote inside it as ""',
        ) from None
