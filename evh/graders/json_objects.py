"""The JSON objects that stand in a text."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_START = re.compile(r'(?:\[\s*+)?\{\s*+"')
_UNINDENTED = re.compile(r'(?<=\n)\{\s*+"')
_PART = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}\[\]]', re.DOTALL)
_MOST_UNCLOSED = 4
"""Each costs a pass over the rest of the text."""


class Found(NamedTuple):
    value: dict[str, Any]
    start: int
    end: int


def objects_in(text: str) -> Iterator[Found]:
    """Only outermost ones: an object inside a list, or inside a broken one, is a piece."""
    start, unclosed = _START.search(text), 0
    while start and unclosed < _MOST_UNCLOSED:
        end = _end_of_value(text, start.start())
        if end is None:
            start, unclosed = _UNINDENTED.search(text, start.end()), unclosed + 1
            continue
        if (value := parse_object(text[start.start() : end])) is not None:
            yield Found(value, start.start(), end)
        start = _START.search(text, end)


def parse_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text, strict=False)  # Models break lines inside strings.
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _end_of_value(text: str, start: int) -> int | None:
    depth = 0
    for part in _PART.finditer(text, start):
        depth += (part[0] in "{[") - (part[0] in "}]")
        if depth == 0:
            return part.end()
    return None
