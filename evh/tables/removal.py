"""Taking rows out of a table's file, with every other row's bytes as they were."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Sequence
from io import BytesIO

import msgspec
from msgspec import Raw

from evh.tables.formats import read_table

_DELIMITED, _JSON = (".csv", ".tsv"), (".jsonl", ".ndjson", ".json")
_COMMA_AFTER, _COMMA_BEFORE = re.compile(rb"\s*,\s*"), re.compile(rb",\s*\Z")


def without_rows(
    name: str, data: bytes, wanted: Sequence[str], positions: Collection[int]
) -> bytes | None:
    """None for a file that cannot be cut, such as a workbook. Positions count rows from 0."""
    if not name.lower().endswith((*_DELIMITED, *_JSON)):
        return None
    table = read_table(name, BytesIO(data), wanted)
    starts, body = [line for line, _ in table], data.removeprefix(BOM_UTF8)
    if table.place(1).endswith("line 1"):
        kept = _without_lines(body, starts, positions)
    else:
        kept = _without_elements(body, len(starts), positions)
    return None if kept is None else data[: len(data) - len(body)] + kept


def _without_lines(data: bytes, starts: list[int], positions: Collection[int]) -> bytes | None:
    """A row ends where the next begins, as a quoted cell may have line breaks."""
    lines = data.splitlines(keepends=True)
    ends = [*starts[1:], len(lines) + 1]
    for position in sorted(positions, reverse=True):
        first, end = starts[position] - 1, ends[position] - 1
        while end > first and not lines[end - 1].strip():
            end -= 1
        del lines[first:end]
    return b"".join(lines)


def _without_elements(data: bytes, count: int, positions: Collection[int]) -> bytes | None:
    """For a JSON array, alone or under a key."""
    try:
        document = msgspec.json.decode(data, type=list[Raw] | dict[str, Raw])
    except msgspec.DecodeError:
        return None
    parts = [data.strip()] if isinstance(document, list) else map(bytes, document.values())
    arrays = ((part, _elements(part)) for part in parts if part.startswith(b"["))
    array, rows = next((each for each in arrays if len(each[1]) == count), (b"", []))
    spans, end = [], data.find(array)
    for row in rows:
        start = data.index(row, end)
        spans.append((start, end := start + len(row)))
    for start, end in (spans[position] for position in sorted(positions, reverse=True) if spans):
        if comma := _COMMA_AFTER.match(data, end):
            data = data[:start] + data[comma.end() :]
        else:
            data = _COMMA_BEFORE.sub(b"", data[:start]) + data[end:]
    return data if spans else None


def _elements(array: bytes) -> list[bytes]:
    return list(map(bytes, msgspec.json.decode(array, type=list[Raw])))
