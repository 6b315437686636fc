"""Rows from JSON Lines and from JSON arrays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import SEEK_END, BytesIO
from typing import Any, BinaryIO

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.phrases import listed
from evh.tables.jsontext import parse_json
from evh.tables.limits import (
    MAX_ITEM_BYTES,
    MAX_NESTING,
    check_nesting,
    check_size,
    check_texts,
)
from evh.tables.nested import KEY, rows_advice, rows_at
from evh.tables.table import Row, Table, folded
from evh.tables.text import blocks, decode

_BOM = b"\xef\xbb\xbf"
_TWO_OBJECTS = re.compile(rb"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")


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
    number = 0
    for _, block in blocks(file, name):
        # readlines is several times as fast, but knows only \n.
        lines = block.splitlines() if b"\r" in block else BytesIO(block).readlines()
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
    data = _whole(name, file)
    if not data.strip() or _is_json_lines(data):
        return Table(name, lambda: _spelled_alike(_lines(name, file)))
    rows = _rows_in(_parsed(data, name), name, wanted)
    return _table(name, rows, len(data))


def read_json_at(name: str, file: BinaryIO, wanted: Sequence[str], path: str) -> Table:
    """The rows that a dotted path points at, in one JSON document."""
    data = _whole(name, file)
    if _is_json_lines(data):
        message = f"--rows looks inside one JSON document, and {name} has one on each line"
        raise EvhError(findings.USAGE, message, "drop --rows; dots in a field reach inside a row")
    rows, is_keyed = rows_at(_parsed(data, name), path, name, wanted)
    return _table(name, rows, len(data), key_field=KEY if is_keyed else None)


def advice_on_rows(name: str, file: BinaryIO, wanted: Sequence[str]) -> str | None:
    """Where rows may lie in a document that has none at its top."""
    data = _whole(name, file)
    if data.lstrip()[:1] != b"{" or _is_json_lines(data):
        return None
    return rows_advice(_parsed(data, name), wanted)


def _whole(name: str, file: BinaryIO) -> bytes:
    if file.seek(0, SEEK_END) > MAX_ITEM_BYTES:
        file.seek(0)
        check_texts(file, name)
    file.seek(0)
    return file.read().removeprefix(_BOM)


def _parsed(data: bytes, name: str) -> Any:
    with suppress(ValueError, RecursionError):  # The real parse says what is wrong.
        _check_rows(data, name)
    return parse_json(data, name)


def _check_rows(data: bytes | msgspec.Raw, name: str) -> None:
    """Measure a large document's rows as slices of it, before any becomes a value."""
    if len(data) <= MAX_ITEM_BYTES:
        return
    parts = msgspec.json.decode(data, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
    if isinstance(parts, dict):
        for part in parts.values():
            _check_rows(part, name)
    else:
        for number, row in enumerate(parts, 1):
            check_size(len(row), f"{name} row {number}")


def _table(name: str, rows: list[Any], size: int, key_field: str | None = None) -> Table:
    for number, row in enumerate(rows, 1):
        place = f"{name} row {number}"
        check_nesting(_object(row, place), place)
        if size > MAX_ITEM_BYTES:
            check_size(len(msgspec.json.encode(row)), place)
    return Table(name, lambda: _spelled_alike(enumerate(rows, 1)), unit="row", key_field=key_field)


def _is_json_lines(data: bytes) -> bool:
    return _TWO_OBJECTS.match(data) is not None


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
