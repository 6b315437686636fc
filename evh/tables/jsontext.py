"""JSON as programs really write it."""

import json
import re
from typing import Any

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.tables.limits import check_nesting, check_size, too_deep
from evh.tables.text import CONFLICT_MARKER, decode, merge_conflict

_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_json(data: bytes, name: str, line: int | None = None) -> Any:
    """The value of a whole file, or of the one line whose number is given.

    Python writes NaN, Infinity and half of a surrogate pair, none of which a record can hold.
    The first two become None and the last U+FFFD.
    """
    try:
        try:
            return msgspec.json.decode(data)
        except ValueError:
            return _parse_as_python_does(data, name, line or 1)
    except RecursionError:
        raise too_deep(f"{name} line {line}" if line else name) from None


def as_json(value: Any, place: str) -> Any:
    """A Python value as JSON would hold it. Raises TypeError or ValueError where it cannot."""
    text = json.dumps(value, default=_plain).encode()
    check_size(len(text), place)
    parsed = parse_json(text, place)
    check_nesting(parsed, place)
    return parsed


def _plain(value: Any) -> Any:
    """Pydantic models, NumPy values, dataclasses and the like, as JSON values."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return value.tolist() if hasattr(value, "tolist") else msgspec.to_builtins(value)


def _parse_as_python_does(data: bytes, name: str, first_line: int) -> Any:
    text = decode(data, name, first_line)
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"{name} line {first_line + error.lineno - 1}"
        if text.startswith(CONFLICT_MARKER, error.pos):
            raise merge_conflict(place) from None
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise EvhError(
            findings.BAD_JSON,
            f"{place} is not valid JSON at column {error.colno}: {cause[0].lower()}{cause[1:]}",
            "fix it there; JSON has double quotes, no comments and no comma before ] or }",
        ) from None
    except ValueError:
        raise EvhError(
            findings.BAD_JSON,
            f"{name} has a number of thousands of digits, on or after line {first_line}",
            "put the number in quotes",
        ) from None
    storable = _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))
    return json.loads(storable, parse_constant=lambda _: None)
