"""Rows from JSON Lines and from JSON arrays."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import Any, BinaryIO

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.phrases import listed
from evh.tables.jsontext import parse_json
from evh.tables.limits import MAX_ITEM_BYTES, MAX_NESTING, MIB, check_nesting, check_size
from evh.tables.table import Row, Table, folded
from evh.tables.text import decode

_BOM = b"\xef\xbb\xbf"


def read_jsonl(name: str, file: BinaryIO, wanted: Sequence[str]) -> Table:
    start = file.read(4096).removeprefix(_BOM).lstrip()
    if start.startswith(b"[") and start[1:].lstrip().startswith(b"{"):
        file.seek(0)
        return read_json(name, file, wanted)
    return Table(name, lambda: _spelled_alike(_lines(name, file)))


def _spelled_alike(rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    """A row that someone added with `Expected`, among others with `expected`, keeps its label."""
    first: dict[str, str] = {}
    usual: set[str] = set()
    for number, row in rows:
        if not usual.issuperset(row):
            names: dict[str, str] = {}
            for key in row:
                earlier = first.setdefault(folded(key), key)
                if key in usual or earlier in row or earlier in names.values():
                    usual.add(key)  # Side by side in one row, they are two fields.
                else:
                    names[key] = earlier
            row = {names.get(key, key): value for key, value in row.items()} if names else row
        yield number, row


def _lines(name: str, file: BinaryIO) -> Iterator[tuple[int, Row]]:
    fast = msgspec.json.Decoder(dict[str, Any]).decode
    number = offset = 0
    while True:
        # Each pass keeps its own offset, so that a search for a field can run beside another pass.
        file.seek(offset)
        block = file.read(MIB) + file.readline(MAX_ITEM_BYTES + 1)
        if not block:
            return
        offset += len(block)
        # readlines is several times as fast, but knows only \n.
        lines = block.splitlines() if b"\r" in block else BytesIO(block).readlines()
        check_size(len(lines[-1]), f"{name} line {number + len(lines)}")
        for line in lines:
            number += 1
            try:
                row = fast(line)
            except (ValueError, RecursionError):
                if not decode(line, name, number).strip():
                    continue
                row = _object(parse_json(line.rstrip(), name, number), f"{name} line {number}")
            if line.count(b"{") + (line.find(b"[") >= 0 and line.count(b"[")) > MAX_NESTING:
                check_nesting(row, f"{name} line {number}")
            yield number, row


def read_json(name: str, file: BinaryIO, wanted: Sequence[str]) -> Table:
    data = file.read().removeprefix(_BOM)
    if not data.strip() or _is_json_lines(data):
        return Table(name, lambda: _spelled_alike(_lines(name, file)))
    rows = _rows_in(parse_json(data, name), name, wanted)
    for number, row in enumerate(rows, 1):
        place = f"{name} row {number}"
        check_nesting(_object(row, place), place)
        if len(data) > MAX_ITEM_BYTES:
            check_size(len(msgspec.json.encode(row)), place)
    return Table(name, lambda: _spelled_alike(enumerate(rows, 1)), unit="row")


def _is_json_lines(data: bytes) -> bool:
    first, _, rest = data.lstrip().partition(b"\n")
    return first.startswith(b"{") and first.rstrip().endswith(b"}") and rest.lstrip()[:1] == b"{"


def _rows_in(document: Any, name: str, wanted: Sequence[str]) -> list[Any]:
    """An array; the one array of objects in a wrapper such as {"data": [...]}; or a single row."""
    if isinstance(document, list):
        return document
    fields = _object(document, name)
    arrays = [k for k, v in fields.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    names = {folded(each) for each in wanted}
    if len(arrays) == 1:
        rows: list[Any] = fields[arrays[0]]
        if len(names & set(map(folded, rows[0]))) >= len(names & set(map(folded, fields))):
            return rows
    elif arrays and not names & set(map(folded, fields)):
        raise EvhError(
            findings.BAD_TABLE,
            f"{name} holds several lists of rows: {listed(map(repr, arrays))}",
            "save the one that you mean as a file of its own",
        )
    if all(isinstance(value, dict | list) for value in fields.values()):
        raise EvhError(
            findings.BAD_TABLE,
            f"{name} is one object of columns or of keyed rows, not a list of rows",
            'save it as [{...}, {...}] (in pandas: to_json(orient="records"))',
        )
    return [fields]


def _object(value: Any, place: str) -> Row:
    if not isinstance(value, dict):
        raise EvhError(
            findings.BAD_ROW,
            f"{place} is not a JSON object",
            'write each row as an object, such as {"id": "a", "input": "..."}',
        )
    return value
